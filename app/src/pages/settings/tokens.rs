//! Share links and tokens. A secret is shown once, when it is made.

use headway_model::access::{Pattern, Scope};
use headway_model::viewer::route::Route;
use headway_model::wire::methods::{CreateToken, ListTokens, RevokeToken, TokenInfo, TokenList};
use leptos::prelude::*;

use crate::components::{Dialog, LocalTime, ReadFailure, SessionSelect};
use crate::live::browser::random_id;
use crate::live::browser::storage::draft;
use crate::live::{Connection, Notices, Preloaded, Query};

/// A share link is a view token with a name like this.
const LINK_PREFIX: &str = "link-";

#[derive(Clone, Copy)]
struct Tokens {
    list: Query<TokenList>,
    connection: Connection,
    notices: Notices,
}

/// A token's name, and its secret in the form to hand on.
type Made = RwSignal<Option<(String, String)>>;

#[component]
pub fn Access() -> AnyView {
    let list = Query::new(expect_context::<Preloaded>().take(|page| &mut page.tokens), || {
        Some(ListTokens {})
    });
    let tokens = Tokens { list, connection: expect_context(), notices: expect_context() };
    view! {
        <section>
            <h2>"Share links"</h2>
            <ShareLinks tokens />
        </section>
        <section>
            <h2>"Tokens"</h2>
            <ReadFailure title="The tokens cannot be shown" query=list />
            <OtherTokens tokens />
        </section>
    }
    .into_any()
}

#[component]
fn ShareLinks(tokens: Tokens) -> AnyView {
    let (chosen, made) = (RwSignal::new(None), Made::default());
    let create = move |_| {
        let Some(address): Option<headway_model::address::Address> = chosen.get() else { return };
        let params = CreateToken {
            name: format!("{LINK_PREFIX}{}", &random_id()[..8]),
            scope: Scope::View,
            sessions: Some(vec![Pattern::exactly(&address.display_key())]),
        };
        let page =
            window().location().origin().unwrap_or_default() + &Route::EmbeddedCard(address).href();
        tokens.create(params, made, format!("{page}#token="));
    };
    view! {
        <div class="panel">
            <div>
                <div class="actions">
                    <SessionSelect label="Session to share" chosen />
                    <button class="button" disabled=move || chosen.read().is_none() on:click=create>
                        "Create link"
                    </button>
                </div>
                <p class="hint">
                    "Anyone with the link sees that one session's current card, and nothing else, until you revoke it."
                </p>
                <Secret label="Share link" made />
            </div>
            <TokenTable tokens made shows_links=true />
        </div>
    }
    .into_any()
}

#[component]
fn OtherTokens(tokens: Tokens) -> AnyView {
    let (name, sessions) =
        (draft("token.name", String::new()), draft("token.sessions", String::new()));
    let (scope, made) = (draft("token.scope", Scope::Read), Made::default());
    let create = move |submit: leptos::ev::SubmitEvent| {
        submit.prevent_default();
        let sessions: Vec<_> = sessions
            .read()
            .split([',', ' '])
            .filter(|key| !key.is_empty())
            .map(str::to_owned)
            .collect();
        tokens.create(
            CreateToken {
                name: name.get(),
                scope: scope.get(),
                sessions: (!sessions.is_empty()).then_some(sessions),
            },
            made,
            String::new(),
        );
    };
    let choose = move |change| {
        _ = Scope::ALL
            .into_iter()
            .find(|scope| scope.name() == event_target_value(&change))
            .map(|chosen| scope.set(chosen))
    };
    let option = move |it: Scope| {
        view! {
            <option selected=it == Scope::Read prop:selected=move || scope.get() == it>
                {it.name()}
            </option>
        }
    };
    view! {
        <div class="panel">
            <div>
                <form class="actions" on:submit=create>
                    <label class="field">
                        "Token name"<input required maxlength="64" bind:value=name />
                    </label>
                    <span class="field narrow">
                        <label for="scope">"Scope"</label>
                        <select id="scope" on:change=choose>
                            {Scope::ALL.map(option)}
                        </select>
                    </span>
                    <label class="field">
                        "Sessions"
                        <input placeholder="All, or agent:main:ci-*" bind:value=sessions />
                    </label>
                    <button class="button" type="submit">
                        "Create token"
                    </button>
                </form>
                <Secret label="New token" made />
            </div>
            <TokenTable tokens made shows_links=false />
        </div>
    }
    .into_any()
}

#[component]
fn Secret(label: &'static str, made: Made) -> AnyView {
    let show = move |(_, secret): (String, String)| {
        // It is shown once, so it must not appear out of sight.
        let field = NodeRef::<leptos::html::Input>::new();
        field.on_load(|field| _ = field.focus());
        view! {
            <label class="field secret">
                {label}
                <input
                    readonly
                    node_ref=field
                    value=secret
                    on:focus:target=|focus| focus.target().select()
                />
            </label>
            <p class="hint">"Copy it now; it is not shown again."</p>
        }
    };
    (move || made.get().map(show)).into_any()
}

#[component]
fn TokenTable(tokens: Tokens, made: Made, shows_links: bool) -> AnyView {
    let is_link =
        |token: &TokenInfo| token.scope == Scope::View && token.name.starts_with(LINK_PREFIX);
    let rows = Memo::new(move |_| {
        tokens
            .list
            .value
            .get()
            .into_iter()
            .flat_map(|list| list.tokens)
            .filter(|token| is_link(token) == shows_links)
            .collect::<Vec<_>>()
    });
    let doomed = RwSignal::new(None::<String>);
    let question = move |name: String| {
        let words = format!("Whoever holds {name} loses access at once. This cannot be undone.");
        view! {
            <Dialog
                title=if shows_links { "Revoke this link?" } else { "Revoke this token?" }
                action="Revoke"
                on_action=move || tokens.revoke(name.clone(), made)
                on_close=move || doomed.set(None)
            >
                <p>{words}</p>
            </Dialog>
        }
    };
    let row = move |token: TokenInfo| {
        let (name, sessions) = (token.name.clone(), token.sessions_in_words());
        view! {
            <tr>
                <th scope="row">{token.name.clone()}</th>
                <td>{token.scope.name()}</td>
                <td>{sessions}</td>
                <td class="wide-only">
                    <LocalTime at=token.created_at />
                </td>
                <td>
                    <button
                        class="link"
                        aria-label=format!("Revoke {}", token.name)
                        on:click=move |_| doomed.set(Some(name.clone()))
                    >
                        "Revoke"
                    </button>
                </td>
            </tr>
        }
    };
    view! {
        <Show when=move || !rows.read().is_empty()>
            <div>
                <table>
                    <thead>
                        <tr>
                            <th>"Name"</th>
                            <th>"Access"</th>
                            <th>"Limited to"</th>
                            <th class="wide-only">"Created"</th>
                            <td></td>
                        </tr>
                    </thead>
                    <tbody>{move || rows.get().into_iter().map(row).collect_view()}</tbody>
                </table>
            </div>
        </Show>
        {move || doomed.get().map(question)}
    }
    .into_any()
}

impl Tokens {
    fn create(self, params: CreateToken, made: Made, before_secret: String) {
        let name = params.name.clone();
        self.notices.attempt(async move {
            self.connection.call(params).await.map(|created| {
                made.try_set(Some((name, before_secret + &created.token)));
                self.list.read_again();
            })
        });
    }

    fn revoke(self, name: String, made: Made) {
        made.write().take_if(|(shown, _)| *shown == name);
        self.notices.attempt(async move {
            self.connection.call(RevokeToken { name }).await.map(|_| self.list.read_again())
        });
    }
}
