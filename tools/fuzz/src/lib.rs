//! One target for each parser that Headway has of its own. A target panics on a finding.

use std::path::Path;

use headway_companion::clients::{CLIENTS, Context, Sign};
use headway_companion::script::Reading;
use headway_model::access::{Pattern, SessionPatterns};
use headway_model::address::Address;
use headway_model::card::{Bar, Content};
use headway_model::flow::StepResult;
use headway_model::outside::{MAX_OUTPUT_BYTES, Tracker};
use headway_model::session::{Session, Source};
use headway_model::viewer::route::Route;
use headway_model::wire::frame::{self, Incoming, Request};
use headway_model::wire::handshake::Connect;
use headway_model::wire::json;
use headway_model::wire::methods::{PutCard, SyncJob};
use headway_pipeline_language::condition::Condition;
use headway_pipeline_language::references::{self, Piece};
use headway_pipeline_language::stages::{Order, Stages};
use headway_pipeline_language::{Json, Results, Values, check_text};
use serde_json::{Value, json};

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 9] = [
    ("notes", |input| as_text(input, note)),
    ("addresses", |input| as_text(input, address)),
    ("frames", frame),
    ("hooks", |input| as_text(input, hook_events)),
    ("progress", progress),
    ("conditions", |input| as_text(input, condition)),
    ("references", |input| as_text(input, reference)),
    ("stages", |input| as_text(input, stage)),
    ("workflows", |input| as_text(input, workflow)),
];

fn as_text(input: &[u8], target: fn(&str)) {
    target(&String::from_utf8_lossy(input));
}

fn note(text: &str) {
    let html = headway_markdown::to_html(text);
    assert!(html.len() <= 200 * text.len() + 200_000, "the output outgrows the input");
    assert!(!html.contains("<script") && !html.contains("<img"));
    headway_markdown::to_plain_text(text);
    headway_markdown::to_prose(text);
    headway_markdown::split_task_list(text);
    _ = Bar::leading(text).map(|(bar, _)| bar.to_html());
    _ = Content::new(Some(text.to_owned()), None);
}

fn address(text: &str) {
    let (path, query) = text.split_once('?').unwrap_or((text, ""));
    Route::parse(path, query, "main").href();
    _ = SessionPatterns::parse(&[text.to_owned()]);
    let Ok(address) = Address::parse(text, None, Some("main")) else { return };
    let again = Address::parse(address.key(), address.agent_param().as_deref(), None);
    assert_eq!(again.as_ref(), Ok(&address), "a canonical key names another session");
    let key = address.display_key();
    let link =
        SessionPatterns::parse(&[Pattern::exactly(&key)]).expect("any session can be shared");
    assert!(link.matches(&key) && !link.matches(&format!("{key}x")));
}

fn frame(input: &[u8]) {
    _ = serde_json::from_slice::<Incoming>(input);
    let Ok(request) = Request::parse(input) else { return };
    _ = json::params::<Connect>("", request.params());
    if let Ok(card) = json::params::<PutCard>("", request.params()) {
        _ = Content::new(card.markdown, card.plan);
    }
    if let Ok(SyncJob { job: Some(job), sent_at, .. }) = json::params("", request.params()) {
        let mut session = session();
        _ = session.sync_job(job.at_time(sent_at, 1000), None, 1000);
        session.row(0);
    }
    let response = frame::response(&request.id, &Ok("{}".to_owned()));
    serde_json::from_str::<Value>(&response).expect("any id makes a response that is JSON");
}

/// A sign on each line, as a recording has them, shown to every client.
fn hook_events(text: &str) {
    let sign = |line| serde_json::from_value(json::parse(line).ok()?.get_mut("sign")?.take()).ok();
    let signs: Vec<Sign> = text.lines().filter_map(sign).collect();
    for client in CLIENTS {
        let (mut tracker, mut session) = (Tracker::new("job".into()), session());
        for (now, sign) in (0..).step_by(700).zip(&signs) {
            if let Sign::Hook(event) = sign {
                (client.heading)(event);
                (client.answer)(event, Some("words"));
            }
            let context = Context { conversation: "c", folder: "/f", tracker: &tracker };
            client.events(sign, &context).into_iter().for_each(|event| tracker.apply(event, now));
            tracker.settle(now);
            while let Some((report, receipt)) = tracker.report().filter(|_| tracker.has_news()) {
                session
                    .sync_job(report, Some("c".into()), now)
                    .expect("a gateway takes any report");
                tracker.confirm(&receipt);
            }
        }
    }
}

fn progress(output: &[u8]) {
    let mut reading = Reading::new(None);
    output.chunks(97).for_each(|chunk| reading.add(0, chunk, false));
    assert!(reading.bar().and_then(Bar::fraction).is_none_or(|it| (0.0..=1.0).contains(&it)));
    assert!(reading.output().stdout.len() <= MAX_OUTPUT_BYTES);
    reading.cause();
}

fn condition(text: &str) {
    let (expression, values) = with_values(text);
    _ = Condition::parse(expression).map(|condition| condition.holds(&values));
}

fn reference(text: &str) {
    let (template, values) = with_values(text);
    let written = references::pieces(template).map(|piece| match piece {
        Piece::Text(it) | Piece::Argument(_, it) | Piece::Reference(_, it) => it,
    });
    assert_eq!(written.collect::<String>(), template);
    _ = (values.fill(template), values.input(Some(&json!(template))));
    Results::new("a", StepResult::printed(template.to_owned())).items();
}

fn stage(text: &str) {
    let (pipeline, values) = with_values(text);
    let items = vec![Json::parse(r#"{"a": [1, "x"]}"#).unwrap_or(Json::Null)];
    for stage in Stages::parse(pipeline.to_owned()).iter().flat_map(|stages| &stages.list) {
        if let Ok(Order::Reshape(reshape)) = stage.order(&values) {
            _ = reshape.apply(items.clone());
        }
    }
}

fn workflow(text: &str) {
    check_text(Path::new("fuzzed.lobster"), Ok(text.to_owned()));
}

/// The first line, and the rest as the output of the step `a`.
fn with_values(text: &str) -> (&str, Values) {
    let (first, stdout) = text.split_once('\n').unwrap_or((text, "{}"));
    let mut values = Values::new([("name".to_owned(), json!("x"))].into_iter().collect());
    values.add(
        "a".to_owned(),
        StepResult { stdout: Some(stdout.to_owned()), ..StepResult::default() },
    );
    (first, values)
}

fn session() -> Session {
    Session::new(Address::named("main", "fuzzed"), String::new(), Source::Hook, 0)
}
