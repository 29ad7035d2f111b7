use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::address::Address;
use crate::chat::{Prompt, Request};
use crate::outside::Identity;
use crate::session::{RunKind, RunState, Session, Source};
use crate::{MINUTE, SECOND};

fn rule(mut params: Value) -> Result<Rule, String> {
    for (field, usual) in [("channel", "telegram"), ("to", "1001")] {
        params.as_object_mut().unwrap().entry(field).or_insert(usual.into());
    }
    let params = serde_json::from_value(params).unwrap();
    Rule::new("r".into(), params, "owner".into(), "main", 0).map_err(|error| error.message)
}

fn session(name: &str, states: &[(RunState, i64)]) -> Session {
    let mut session = Session::new(Address::named("main", name), "s".into(), Source::Cli, 0);
    for (state, at) in states {
        session.mark_run("run", RunKind::Reported, *state, Some("hunter2".into()), *at);
    }
    session
}

fn notice(rule: &Rule, request: Request) -> Notice {
    let mut session = session("claude:1", &[(RunState::Waiting, 0)]);
    let [client, title, project] = ["claude", "hunter2", "billing"].map(|it| Some(it.to_owned()));
    session.identify(Identity { client, title, project, ..Identity::default() });
    let prompt = Prompt::new("id".into(), String::new(), "run".into(), 0, request);
    Notice::of(rule, &session, &Occasion::Request("id".into()), Some(&prompt)).unwrap()
}

#[test]
fn a_rule_that_could_never_alert_is_refused() {
    for (params, cause) in [
        (json!({ "on": [] }), "empty"),
        (json!({ "sessions": [] }), "empty"),
        (json!({ "sessions": ["a*b"] }), "prefix"),
        (json!({ "delayMs": -1 }), "delayMs"),
        (json!({ "channel": "slack", "canAnswer": true }), "telegram"),
        (json!({ "channel": "push", "to": "{}" }), "subscription"),
    ] {
        assert!(rule(params).unwrap_err().contains(cause), "{cause}");
    }
}

#[test]
fn a_route_names_no_secret_of_its_url() {
    let rule = rule(json!({ "channel": "ntfy", "to": "https://me:pw@ntfy.sh/topic?auth=x" }));
    assert_eq!(rule.unwrap().route(), "ntfy ntfy.sh");
}

#[test]
fn only_a_long_run_in_a_covered_session_is_told_of() {
    let rule = rule(json!({ "sessions": ["CI-*"], "on": ["failed"] })).unwrap();
    for (name, state, length, is_told) in [
        ("ci-7", RunState::Failed, MINUTE, true),
        ("ci-7", RunState::Failed, MINUTE - 1, false),
        ("ci-7", RunState::Done, MINUTE, false),
        ("ci-7", RunState::Stopped, MINUTE, false),
        ("other", RunState::Failed, MINUTE, false),
    ] {
        let session = session(name, &[(RunState::Running, 0), (state, length)]);
        let begun = Occasion::begun(None, &session);
        assert_eq!(begun.iter().any(|it| rule.delay_for(it, &session).is_some()), is_told);
    }
}

#[test]
fn a_rule_follows_a_conversation_through_any_number_of_clears() {
    let rule = rule(json!({ "sessions": ["claude:0"] })).unwrap();
    let last = (1..100).fold(session("claude:0", &[]), |earlier, number| {
        let mut next = session(&format!("claude:{number}"), &[]);
        assert!(next.succeed(&earlier) && !next.succeed(&earlier));
        next
    });
    assert_eq!(rule.delay_for(&Occasion::Wait("run".into()), &last), Some(10 * SECOND));
}

#[test]
fn an_end_that_is_reported_again_is_no_news_and_one_that_is_taken_back_is_over() {
    let states =
        [(RunState::Running, 0), (RunState::Done, 1), (RunState::Done, 2), (RunState::Running, 3)];
    let [done, again, resumed] = [2, 3, 4].map(|count| session("job", &states[..count]));
    assert_eq!(
        (Occasion::begun(Some(&done), &again), Occasion::ended(&done, &again)),
        (vec![], vec![])
    );
    assert_eq!(Occasion::ended(&again, &resumed)[0].kind(), AlertKind::Done);
}

#[test]
fn allow_is_offered_only_under_all_of_a_request() {
    let rule = rule(json!({ "canAnswer": true })).unwrap();
    for (detail, labels) in [("+a".into(), &["Allow", "Deny"][..]), ("+a".repeat(1500), &["Deny"])]
    {
        let notice =
            notice(&rule, Request::approval("Edit", "Edit \u{202e}a", Some(&detail), "/p"));
        assert_eq!(Vec::from_iter(notice.choices.iter().map(|it| &it.label)), labels);
        assert_eq!(notice.text.contains(&detail), labels.len() == 2);
        assert!(notice.text.contains(r"Edit \u{202e}a"));
    }
}

#[test]
fn without_text_only_project_and_state_are_told() {
    let rule = rule(json!({ "canAnswer": true, "text": false })).unwrap();
    let notice = notice(&rule, Request::approval("Bash", "hunter2", None, "/p"));
    assert_eq!((&*notice.title, &*notice.text), ("billing · Needs you", "Needs you"));
    assert_eq!(notice.choices, []);
}

#[test]
fn five_go_alone_and_six_as_one() {
    assert_eq!(Pace::default().admit(5, 0), Verdict::SendEach);
    assert_eq!(Pace::default().admit(6, 0), Verdict::Summarise);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_ten_seconds_hold_more_than_five_messages_and_none_waits_longer(
        arrivals in prop::collection::vec(prop_oneof![4 => Just(0), 1 => 1..8_usize], 60),
    ) {
        let (mut pace, mut waiting, mut sent) = (Pace::default(), Vec::new(), Vec::new());
        for (now, count) in (0..).map(|second| second * SECOND).zip(arrivals) {
            waiting.extend(std::iter::repeat_n(now, count));
            prop_assert!(waiting.iter().all(|since| now - since <= 10 * SECOND));
            match pace.admit(waiting.len(), now) {
                Verdict::SendEach => sent.extend(waiting.drain(..).map(|_| now)),
                Verdict::Summarise => {
                    waiting.clear();
                    sent.push(now);
                }
                Verdict::HoldUntil(time) => prop_assert!(time > now),
            }
        }
        prop_assert!(sent.windows(6).all(|six| six[5] - six[0] >= 10 * SECOND));
    }
}
