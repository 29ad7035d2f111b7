//! The form that makes a job or edits one. It opens on a click, so the server never renders it.

use headway_model::schedule::Job;
use headway_model::viewer::job_form::JobForm;
use headway_model::viewer::route::Route;
use headway_model::wire::methods::{AddJob, UpdateJob};
use leptos::ev::SubmitEvent;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::live::browser::{focus, storage};
use crate::live::{Connection, Navigation};

type Field = fn(&mut JobForm) -> &mut String;
type Options = &'static [(&'static str, &'static str)];

const WHEN: Options =
    &[("every", "At an interval"), ("cron", "By cron expression"), ("at", "Once")];
const WHAT: Options = &[
    ("command", "Run a command"),
    ("message", "Message an agent"),
    ("pipeline", "Run a pipeline"),
];
const DELIVERY: Options = &[
    ("none", "None"),
    ("telegram", "A Telegram chat"),
    ("slack", "A Slack chat"),
    ("discord", "A Discord chat"),
    ("webhook", "A webhook"),
];
const ALERTS: Options =
    &[("none", "Default"), DELIVERY[1], DELIVERY[2], DELIVERY[3], DELIVERY[4], ("off", "Off")];

/// Filled once, when the form opens, so nothing that arrives later replaces what is typed.
#[derive(Clone, Copy)]
struct Draft(RwSignal<JobForm>);

/// Without `job` it makes a new one, and goes to its page.
pub fn job_form(job: Option<Memo<Job>>, close: Callback<()>) -> AnyView {
    let (connection, navigation) = (expect_context::<Connection>(), expect_context::<Navigation>());
    let current = move || job.map(|job| job.get_untracked());
    let opened = JobForm::new(current().as_ref());
    // A reload closes the form. It opens again as it was.
    let name = StoredValue::new(format!("job.{}", current().map(|job| job.id).unwrap_or_default()));
    let draft = Draft(storage::draft(&name.read_value(), opened.clone()));
    let forget = move || storage::forget_draft(&name.read_value());
    let close = Callback::new(move |()| {
        forget();
        close.run(())
    });
    let (problem, is_busy) = (RwSignal::new(None::<String>), RwSignal::new(false));
    Effect::new(move || focus(".job-form input"));
    let save = move |submit: SubmitEvent| {
        submit.prevent_default();
        if is_busy.get_untracked() {
            return;
        }
        let job = current();
        let patch = match draft.0.get_untracked().changes(&opened, job.as_ref()) {
            Ok(patch) => patch,
            Err(why) => return problem.set(Some(why.to_owned())),
        };
        problem.set(None);
        is_busy.set(true);
        spawn_local(async move {
            let is_new = job.is_none();
            let saved = match job {
                Some(job) => connection.call(UpdateJob { id: job.id, patch }).await,
                None => connection.call(AddJob(patch)).await,
            };
            // It stays busy after a success, until it is gone.
            match saved {
                _ if is_busy.is_disposed() => {}
                Ok(job) if is_new => {
                    forget();
                    navigation.go(Route::Job(job.id))
                }
                Ok(_) => close.run(()),
                Err(error) => {
                    problem.set(Some(error.message));
                    is_busy.set(false);
                }
            }
        });
    };
    let when = Memo::new(move |_| draft.0.read().when.clone());
    let what = Memo::new(move |_| draft.0.read().what.clone());
    let delivery = Memo::new(move |_| draft.0.read().delivery.kind.clone());
    let alert = Memo::new(move |_| draft.0.read().alert.kind.clone());
    let timing = move || match when.get().as_str() {
        "cron" => vec![
            draft.line("Expression", "0 7 * * 1-5", true, |it| &mut it.cron),
            draft.line("Time zone", "The gateway's, or Europe/Berlin", false, |it| &mut it.zone),
        ],
        "at" => vec![draft.moment()],
        _ => vec![draft.line("Every", "15m, 6h or 1d", true, |it| &mut it.every)],
    };
    let work = move || match what.get().as_str() {
        "message" => vec![draft.text("Message", |it| &mut it.message)],
        "pipeline" => vec![
            draft.line("Pipeline file", "Its full path", true, |it| &mut it.file),
            draft.line("Arguments", r#"Optional, such as {"days": 7}"#, false, |it| &mut it.args),
        ],
        _ => vec![draft.text("Command", |it| &mut it.command)],
    };
    let target = move || {
        let chat: Field = |it| &mut it.delivery.chat;
        draft.address(&delivery.get(), ("Chat", chat), ("URL", |it| &mut it.delivery.webhook))
    };
    let alerting = move || {
        let (kind, chat): (_, Field) = (alert.get(), |it| &mut it.alert.chat);
        let after = || {
            draft.line("Failures before an alert", "Optional, such as 1", false, |it| {
                &mut it.alert_after
            })
        };
        (
            draft.address(&kind, ("Alert chat", chat), ("Alert URL", |it| &mut it.alert.webhook)),
            (kind != "off").then(after),
        )
    };
    let once = move || {
        let words = "A time that has passed runs at once. After success the job is deleted.";
        (job.is_none() && when.get() == "at").then(|| view! { <p class="hint">{words}</p> })
    };
    let refusal = move || {
        problem.get().map(|why| {
            view! {
                <p class="problem" role="alert">
                    {why}
                </p>
            }
        })
    };
    let name = draft.line("Name", "Back up the database", true, |it| &mut it.name);
    let folder = draft.line("Folder", "The gateway's, or a full path", false, |it| &mut it.folder);
    let limit = draft.line("Time limit", "Optional, such as 10m", false, |it| &mut it.time_limit);
    let schedule = draft.choice("job-when", "Schedule", WHEN, |it| &mut it.when);
    let kind = draft.choice("job-what", "What it does", WHAT, |it| &mut it.what);
    let route = draft.choice("job-delivery", "Delivery", DELIVERY, |it| &mut it.delivery.kind);
    let alerts = draft.choice("job-alerts", "Failure alerts", ALERTS, |it| &mut it.alert.kind);
    let (title, action) = if job.is_some() { ("Edit job", "Save") } else { ("New job", "Add job") };
    view! {
        <form class="job-form" aria-label=title on:submit=save>
            <h2>{title}</h2>
            <div class="actions">{name}</div>
            <div class="actions">{schedule} {timing}</div>
            {once}
            <div class="actions">{kind} {work}</div>
            <div class="actions">{folder} {limit}</div>
            <div class="actions">{route} {target}</div>
            <div class="actions">{alerts} {alerting}</div>
            {refusal}
            <div class="actions">
                <button
                    class="button primary"
                    type="submit"
                    disabled=move || !connection.is_ready()
                >
                    {action}
                </button>
                <button class="button" type="button" on:click=move |_| close.run(())>
                    "Cancel"
                </button>
            </div>
        </form>
    }
    .into_any()
}

impl Draft {
    fn value(self, field: Field) -> String {
        field(&mut self.0.get_untracked()).clone()
    }

    fn put(self, field: Field, text: String) {
        self.0.update(|form| *field(form) = text);
    }

    fn line(
        self,
        label: &'static str,
        hint: &'static str,
        is_needed: bool,
        field: Field,
    ) -> AnyView {
        view! {
            <label class="field">
                {label}
                <input
                    dir="auto"
                    autocapitalize="off"
                    required=is_needed
                    placeholder=hint
                    prop:value=move || field(&mut self.0.get()).clone()
                    on:input=move |input| self.put(field, event_target_value(&input))
                />
            </label>
        }
        .into_any()
    }

    /// The one of the two fields that a place of this kind needs, if any.
    fn address(
        self,
        kind: &str,
        chat: (&'static str, Field),
        webhook: (&'static str, Field),
    ) -> Option<AnyView> {
        match kind {
            "none" | "off" => None,
            "webhook" => Some(self.line(webhook.0, "https://example.org/hook", true, webhook.1)),
            _ => Some(self.line(chat.0, "The id of the chat", true, chat.1)),
        }
    }

    fn text(self, label: &'static str, field: Field) -> AnyView {
        view! {
            <label class="field job-text">
                {label}
                <textarea
                    required
                    rows="3"
                    dir="auto"
                    autocapitalize="off"
                    spellcheck="false"
                    prop:value=move || field(&mut self.0.get()).clone()
                    on:input=move |input| self.put(field, event_target_value(&input))
                ></textarea>
            </label>
        }
        .into_any()
    }

    fn choice(self, id: &'static str, label: &'static str, all: Options, field: Field) -> AnyView {
        let options = Vec::from_iter(all.iter().map(|&(value, words)| {
            let is_chosen = move || field(&mut self.0.get()) == value;
            view! {
                <option value=value prop:selected=is_chosen>
                    {words}
                </option>
            }
        }));
        view! {
            <span class="field">
                <label for=id>{label}</label>
                <select id=id on:change=move |change| self.put(field, event_target_value(&change))>
                    {options}
                </select>
            </span>
        }
        .into_any()
    }

    /// The control speaks the browser's local time, and the gateway wants an offset.
    fn moment(self) -> AnyView {
        let field: Field = |it| &mut it.at;
        let local = date(&self.value(field)).map(|at| {
            let (year, month, day) = (at.get_full_year(), at.get_month() + 1, at.get_date());
            format!("{year:04}-{month:02}-{day:02}T{:02}:{:02}", at.get_hours(), at.get_minutes())
        });
        let local = local.unwrap_or_default();
        view! {
            <label class="field">
                "Date and time"
                <input
                    type="datetime-local"
                    required
                    prop:value=local
                    on:input=move |input| {
                        let at = date(&event_target_value(&input));
                        let at = at.map(|at| String::from(at.to_iso_string()));
                        self.put(field, at.unwrap_or_default());
                    }
                />
            </label>
        }
        .into_any()
    }
}

fn date(text: &str) -> Option<js_sys::Date> {
    Some(js_sys::Date::new(&text.into())).filter(|date| !date.get_time().is_nan())
}
