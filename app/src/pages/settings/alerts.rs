//! Alerts: this device's own, and every rule.

use headway_model::SECOND;
use headway_model::alert::{AlertChannel, AlertKind, Rule};
use headway_model::wire::Error;
use headway_model::wire::methods::*;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::components::ReadFailure;
use crate::live::browser::storage::draft;
use crate::live::{Clock, Connection, Notices, Query, push};

/// No event tells of a route that begins to fail.
const READ_AGAIN: i64 = 5 * SECOND;

#[derive(Clone, Copy)]
struct Rules {
    list: Query<AlertList>,
    connection: Connection,
    notices: Notices,
}

#[component]
pub fn Alerts() -> AnyView {
    let clock = expect_context::<Clock>();
    let round = Memo::new(move |_| clock.now() / READ_AGAIN);
    let list = Query::new(None, move || {
        round.get();
        Some(ListAlerts {})
    });
    let rules = Rules { list, connection: expect_context(), notices: expect_context() };
    let all = Memo::new(move |_| list.value.get().map(|list| list.alerts).unwrap_or_default());
    view! {
        <section>
            <h2>"Alerts"</h2>
            <ReadFailure title="The alert rules cannot be shown" query=list />
            <div class="panel">
                <ThisDevice rules />
                <NewRule rules />
                <Show when=move || !all.read().is_empty()>
                    <ul class="rules" aria-label="Alert rules">
                        {move || all.get().into_iter().map(|rule| line(rule, rules)).collect_view()}
                    </ul>
                </Show>
            </div>
        </section>
    }
    .into_any()
}

#[component]
fn ThisDevice(rules: Rules) -> AnyView {
    let (own, is_busy) = (RwSignal::new(None::<String>), RwSignal::new(false));
    Effect::new(move || spawn_local(async move { _ = own.try_set(push::subscription().await) }));
    let rule = Memo::new(move |_| {
        let (own, list) = (own.get()?, rules.list.value.get()?);
        list.alerts.into_iter().find(|rule| rule.to == own)
    });
    let switch = move |_| {
        let Some(AlertList { vapid_public_key, .. }) = rules.list.value.get() else { return };
        if let Some(rule) = rule.get() {
            return rules.remove(rule);
        }
        is_busy.set(true);
        spawn_local(async move {
            match push::subscribe(&vapid_public_key).await {
                Ok(subscription) => {
                    own.try_set(Some(subscription.clone()));
                    rules.add(AddAlert::new(AlertChannel::Push, subscription), || ());
                }
                Err(why) => rules.notices.say(why),
            }
            is_busy.try_set(false);
        });
    };
    let words = move |on, off| move || if rule.read().is_some() { on } else { off };
    view! {
        <div class="actions">
            <p class="field">
                {words(
                    "This device gets alerts, also while Headway is closed.",
                    "Get an alert on this device when a session needs you, fails or finishes.",
                )}
            </p>
            <button
                class="button"
                class:primary=move || rule.read().is_none()
                disabled=move || is_busy.get() || rules.list.value.read().is_none()
                on:click=switch
            >
                {words("Switch alerts off", "Switch alerts on")}
            </button>
        </div>
    }
    .into_any()
}

#[component]
fn NewRule(rules: Rules) -> AnyView {
    let (channel, to) =
        (draft("rule.channel", AlertChannel::Ntfy), draft("rule.to", String::new()));
    let sessions = draft("rule.sessions", String::new());
    let (on, has_text) = (draft("rule.on", AlertKind::ALL.to_vec()), draft("rule.text", true));
    let can_answer = RwSignal::new(false);
    let channels = Memo::new(move |_| {
        let usable = rules.list.value.get().map_or(vec![AlertChannel::Ntfy], |list| list.channels);
        Vec::from_iter(usable.into_iter().filter(|channel| *channel != AlertChannel::Push))
    });
    let is_telegram = move || channel.get() == AlertChannel::Telegram;
    let add = move |submit: leptos::ev::SubmitEvent| {
        submit.prevent_default();
        let keys = sessions.get().replace(',', " ");
        let keys = Vec::from_iter(keys.split_whitespace().map(str::to_owned));
        let params = AddAlert {
            on: Some(on.get()),
            sessions: Some(keys).filter(|keys| !keys.is_empty()),
            text: Some(has_text.get()),
            can_answer: Some(can_answer.get() && is_telegram()),
            ..AddAlert::new(channel.get(), to.get())
        };
        rules.add(params, move || _ = to.try_set(String::new()));
    };
    let option = move |it: AlertChannel| {
        view! { <option prop:selected=move || channel.get() == it>{it.as_str()}</option> }
    };
    let kind = move |&kind: &AlertKind| {
        let toggle = move |change| {
            on.write().retain(|other| *other != kind);
            on.write().extend(event_target_checked(&change).then_some(kind));
        };
        view! {
            <label class="choice">
                <input
                    type="checkbox"
                    checked
                    prop:checked=move || on.read().contains(&kind)
                    on:change=toggle
                />
                {kind.label()}
            </label>
        }
    };
    let example = move || match channel.get() {
        AlertChannel::Ntfy => "https://ntfy.sh/your-topic",
        AlertChannel::Webhook => "https://example.org/hook",
        _ => "The id of the chat",
    };
    view! {
        <form class="new-rule" on:submit=add>
            <div class="actions">
                <span class="field narrow">
                    <label for="alert-channel">"Channel"</label>
                    <select
                        id="alert-channel"
                        on:change=move |change| {
                            _ = event_target_value(&change).parse().map(|it| channel.set(it));
                        }
                    >
                        {move || channels.get().into_iter().map(option).collect_view()}
                    </select>
                </span>
                <label class="field">
                    "Send to"<input required placeholder=example bind:value=to />
                </label>
                <label class="field">
                    "Only for"<input placeholder="All, or claude:*" bind:value=sessions />
                </label>
            </div>
            <div class="actions">
                {AlertKind::ALL.iter().map(kind).collect_view()} <label class="choice">
                    <input type="checkbox" bind:checked=has_text />
                    "With text"
                </label> <Show when=is_telegram>
                    <label class="choice">
                        <input type="checkbox" bind:checked=can_answer />
                        "Can answer"
                    </label>
                </Show>
                <button class="button" type="submit" disabled=move || !rules.connection.is_ready()>
                    "Add rule"
                </button>
            </div>
        </form>
    }
    .into_any()
}

fn line(rule: Rule, rules: Rules) -> AnyView {
    let name = match rule.channel {
        AlertChannel::Push => format!("push to a device of {}", rule.token_name),
        _ => rule.route(),
    };
    let (id, terms) = (rule.id.clone(), rule.terms());
    let error = (rule.last_error.clone())
        .map(|why| view! { <p class="problem">"Alerts do not arrive: "{why}</p> });
    view! {
        <li class="actions">
            <div class="field">
                <b>{name.clone()}</b>
                <span class="hint">{terms}</span>
                {error}
            </div>
            <button
                class="link"
                aria-label=format!("Test {name}")
                on:click=move |_| rules.test(id.clone())
            >
                "Test"
            </button>
            <button
                class="link"
                aria-label=format!("Remove {name}")
                on:click=move |_| rules.remove(rule.clone())
            >
                "Remove"
            </button>
        </li>
    }
    .into_any()
}

impl Rules {
    fn add(self, params: AddAlert, then: impl FnOnce() + 'static) {
        self.change(async move { self.connection.call(params).await.map(|_| then()) });
    }

    fn test(self, id: String) {
        self.change(async move {
            let error = self.connection.call(TestAlert { id }).await?.error;
            let words = error.map(|why| format!("The test alert was not delivered: {why}."));
            self.notices.say(words.unwrap_or("The test alert was delivered.".to_owned()));
            Ok(())
        });
    }

    fn remove(self, rule: Rule) {
        self.change(async move {
            self.connection.call(RemoveAlert { id: rule.id.clone() }).await?;
            let undo = move || self.add(AddAlert::from(rule.clone()), || ());
            self.notices.say_with_undo("Alert rule removed", undo);
            Ok(())
        });
    }

    fn change(self, work: impl Future<Output = Result<(), Error>> + 'static) {
        self.notices.attempt(async move { work.await.map(|()| self.list.read_again()) });
    }
}
