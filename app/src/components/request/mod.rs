//! Anything that waits for a person, whole, with the ways to answer it.

mod form;

use headway_model::access::Scope;
use headway_model::chat::{Ask, Decision, Prompt};
use headway_model::outside::Identity;
use headway_model::text::{is_blank, is_right_to_left, reveal_invisible};
use headway_model::wire::Error;
use headway_model::wire::methods::{AnswerQuestion, Method, ResolveApproval};
use leptos::prelude::*;

use super::{Dialog, DiffText, Icon, icon};
use crate::live::browser::storage::draft;
use crate::live::{ClickGuard, Connection, Notices};

/// Longer evidence may not fit its box.
const SHORT_LINES: usize = 8;
const SHORT_BYTES: usize = 400;

#[derive(Clone, Copy)]
struct Answering {
    id: StoredValue<String>,
    guard: ClickGuard,
    is_sending: RwSignal<bool>,
    connection: Connection,
    notices: Notices,
}

/// `children` go at the end of its heading.
#[component]
pub fn RequestView(
    prompt: Prompt,
    identity: Identity,
    #[prop(optional)] children: Option<Children>,
) -> AnyView {
    let answering = Answering {
        id: StoredValue::new(prompt.id.clone()),
        guard: ClickGuard::watch(),
        is_sending: RwSignal::new(false),
        connection: expect_context(),
        notices: expect_context(),
    };
    let host = identity.host.as_ref().map(|host| format!(" on {host}")).unwrap_or_default();
    let place = match &prompt.ask {
        Ask::Approval { folder, .. } if !folder.is_empty() => Some(format!("In {folder}{host}")),
        _ => None,
    };
    let needs_admin = prompt.ask.is_approval() || prompt.is_gate() || identity.client.is_some();
    let scope = if needs_admin { Scope::Admin } else { Scope::Write };
    let (label, heading) = (
        if prompt.ask.is_approval() { "Approval" } else { "Question" },
        prompt.heading(identity.client_name.as_deref()),
    );
    let (evidence, hint) = (evidence(&prompt), identity.terminal_hint());
    let may_answer = Memo::new(move |_| answering.connection.may(scope));
    let controls = move || match (prompt.can_answer, may_answer.get(), needs_admin) {
        (true, true, _) if prompt.ask.is_approval() => decisions(&prompt, answering),
        (true, true, _) if let Some(form) = &prompt.form => form::fields(&prompt, form, answering),
        (true, true, _) => answers(&prompt, answering),
        (false, ..) => to_read(&prompt, hint.clone(), answering),
        (true, false, true) => to_read(&prompt, "An admin can answer this.".into(), answering),
        (true, false, false) => {
            to_read(&prompt, "Someone with write access can answer this.".into(), answering)
        }
    };
    view! {
        <div class="request" role="group" aria-label=label tabindex="-1">
            <div class="ask">
                <b class="state" data-state="needs-you">
                    {icon(Icon::Attention)}
                    {heading}
                </b>
                {place.map(|place| view! { <span class="hint">{place}</span> })}
                {children.map(|children| children())}
            </div>
            {evidence}
            {controls}
        </div>
    }
    .into_any()
}

/// Neighbouring words of a right-to-left script would swap places, and so would what `cp` copies.
fn in_typed_order(command: &str) -> Vec<AnyView> {
    let letters = Vec::from_iter(command.chars());
    let runs = letters.chunk_by(|one, next| is_right_to_left(*one) == is_right_to_left(*next));
    let isolated = |run: &[char]| match (is_right_to_left(run[0]), String::from_iter(run)) {
        (true, word) => view! { <bdi>{word}</bdi> }.into_any(),
        (false, rest) => rest.into_any(),
    };
    runs.map(isolated).collect()
}

fn evidence(prompt: &Prompt) -> AnyView {
    let text = reveal_invisible(prompt.ask.text());
    let detail = prompt.detail.as_deref().map(reveal_invisible);
    let all = || std::iter::once(&text).chain(&detail);
    let lines: usize = all().map(|text| text.lines().count()).sum();
    let is_long = lines > SHORT_LINES || all().any(|text| text.len() > SHORT_BYTES);
    let caveat = match (prompt.is_cut, is_long) {
        (true, _) => Some("This is cut short, so it can only be refused from here.".to_owned()),
        (false, true) if prompt.ask.is_approval() => Some(format!(
            "{lines} {}, {} characters in all",
            if lines == 1 { "line" } else { "lines" },
            all().map(|text| text.chars().count()).sum::<usize>()
        )),
        _ => None,
    };
    let asked = match prompt.ask.is_approval() && !prompt.is_gate() {
        true => view! {
            <pre class="evidence" tabindex="0">
                {in_typed_order(&text)}
            </pre>
        }
        .into_any(),
        false => view! {
            <p class="request-text" dir="auto">
                {text}
            </p>
        }
        .into_any(),
    };
    let detail = detail.map(|text| match prompt.is_gate() {
        true => view! {
            <pre class="evidence" tabindex="0">
                {text}
            </pre>
        }
        .into_any(),
        false => view! { <DiffText text /> }.into_any(),
    });
    view! {
        {asked}
        {detail}
        {caveat.map(|caveat| view! { <p class="hint">{caveat}</p> })}
    }
    .into_any()
}

fn decisions(prompt: &Prompt, answering: Answering) -> AnyView {
    let ([yes, no], words) = (prompt.decision_labels(), draft(&prompt.id, String::new()));
    let decide = move |decision| {
        let message = Some(words.get_untracked()).filter(|_| decision == Decision::Deny);
        answering.send(ResolveApproval { id: answering.id.get_value(), decision, message });
    };
    let field = (!prompt.is_gate()).then(|| {
        view! { <input aria-label="Reason for the agent" placeholder="If not, say why" bind:value=words /> }
    });
    let allow = move || decide(Decision::Allow);
    view! {
        <div class="actions">
            {field} {answering.button("button", no, move || decide(Decision::Deny))}
            {(!prompt.is_cut).then(|| answering.button("button primary", yes, allow))}
        </div>
    }
    .into_any()
}

fn answers(prompt: &Prompt, answering: Answering) -> AnyView {
    let (typed, chosen) = (draft(&prompt.id, String::new()), RwSignal::new(Vec::<String>::new()));
    let is_multiple = prompt.multiple;
    let option = move |option: String| {
        if !is_multiple {
            let label = option.clone();
            return answering.button("option", &label, move || answering.say(Some(option.clone())));
        }
        let label = option.clone();
        let toggle = move |change| {
            chosen.write().retain(|other| *other != option);
            chosen.write().extend(event_target_checked(&change).then(|| option.clone()));
        };
        view! {
            <label class="option choice">
                <input type="checkbox" on:change=toggle />
                {label}
            </label>
        }
        .into_any()
    };
    let options = prompt.ask.options();
    let placeholder = if options.is_empty() { "" } else { "Your own answer" };
    let options = (!options.is_empty() && !prompt.is_cut).then(|| {
        view! { <div class="options">{options.iter().cloned().map(option).collect_view()}</div> }
    });
    let submit = move |submit: leptos::ev::SubmitEvent| {
        submit.prevent_default();
        let typed = Some(typed.get()).filter(|typed| !is_blank(typed));
        let answer = Vec::from_iter(chosen.get().into_iter().chain(typed)).join(", ");
        if !answer.is_empty() {
            answering.say(Some(answer));
        }
    };
    let is_off =
        move || answering.is_off() || (is_blank(&typed.read()) && chosen.read().is_empty());
    view! {
        {options}
        <form class="actions" on:submit=submit>
            <input aria-label="Your answer" placeholder=placeholder dir="auto" bind:value=typed />
            {skip(prompt, answering)}
            <button
                class="button primary"
                type="submit"
                aria-disabled=move || is_off().then_some("true")
            >
                "Answer"
            </button>
        </form>
    }
    .into_any()
}

/// For one that cannot be answered here, or not by this viewer.
fn to_read(prompt: &Prompt, why: String, answering: Answering) -> AnyView {
    let options = prompt.ask.options();
    let list = (!options.is_empty()).then(|| {
        let items = options.iter().cloned().map(|option| view! { <li dir="auto">{option}</li> });
        view! { <ul class="request-options">{items.collect_view()}</ul> }
    });
    let dismiss = (prompt.can_dismiss && answering.connection.may(Scope::Write))
        .then(|| skip(prompt, answering));
    view! {
        {list}
        <div class="actions">
            <p class="hint">{why}</p>
            {dismiss}
        </div>
    }
    .into_any()
}

fn skip(prompt: &Prompt, answering: Answering) -> AnyView {
    if !prompt.is_gate() {
        return answering.button("button", prompt.skip_label(), move || answering.say(None));
    }
    let is_asking = RwSignal::new(false);
    view! {
        {answering
            .button("button", prompt.skip_label(), move || is_asking.set(!answering.is_off()))}
        <Show when=move || is_asking.get()>
            <Dialog
                title="Cancel this run?"
                action="Cancel the run"
                dismissal="Keep it"
                on_action=move || answering.say(None)
                on_close=move || is_asking.set(false)
            >
                <p>"Its remaining steps will not run. A cancelled run cannot be resumed."</p>
            </Dialog>
        </Show>
    }
    .into_any()
}

impl Answering {
    fn is_off(self) -> bool {
        !self.guard.is_open() || self.is_sending.get() || !self.connection.is_ready()
    }

    /// It keeps the focus while it is off, which a disabled button would lose.
    fn button(self, class: &'static str, label: &str, press: impl Fn() + 'static) -> AnyView {
        view! {
            <button
                class=class
                type="button"
                dir="auto"
                aria-disabled=move || self.is_off().then_some("true")
                on:click=move |_| press()
            >
                {label.to_owned()}
            </button>
        }
        .into_any()
    }

    fn say(self, answer: Option<String>) {
        self.send(AnswerQuestion { id: self.id.get_value(), answer });
    }

    fn send(self, params: impl Method) {
        self.send_then(params, |outcome| outcome);
    }

    /// An error that `then` passes on is told as a notice.
    fn send_then(
        self,
        params: impl Method,
        then: impl FnOnce(Result<(), Error>) -> Result<(), Error> + 'static,
    ) {
        if untrack(|| self.is_off()) {
            return;
        }
        self.is_sending.set(true);
        self.guard.hold();
        let call = self.connection.call(params);
        self.notices.attempt(async move {
            let outcome = call.await;
            self.is_sending.try_set(false);
            then(outcome.map(drop))
        });
    }
}
