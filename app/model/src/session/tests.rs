use proptest::prelude::*;

use self::Act::*;
use super::ProgressState::*;
use super::*;
use crate::card::{Content, Step, StepStatus};
use crate::{DAY, MINUTE};

#[derive(Debug, Clone, Copy)]
enum Act {
    Put(&'static str),
    Set(&'static str),
    SetFinal(&'static str),
    Tell(&'static str, ReportedState),
    TellFinal(&'static str),
    Reset,
    Pass(Millis),
}

const RUN: Act = Tell("a", ReportedState::Running);
const WAIT: Act = Tell("a", ReportedState::Waiting);
const END: Act = Tell("a", ReportedState::Done);
const FAIL: Act = Tell("a", ReportedState::Failed);
const STOP: Act = Tell("a", ReportedState::Stopped);
const RUN_ANOTHER: Act = Tell("b", ReportedState::Running);
const CONTENTS: [&str; 7] =
    ["open", "ticked", "note", "half bar", "full bar", "vague bar", "clear"];

fn content(name: &str) -> Content {
    let plan = |status| Some(vec![Step { step: "Build".into(), status }]);
    let (markdown, plan) = match name {
        "open" => (None, plan(StepStatus::InProgress)),
        "ticked" => (None, plan(StepStatus::Completed)),
        "note" => (Some("A note"), None),
        "half bar" => (Some("<progress value=1 max=2></progress>"), None),
        "full bar" => (Some("<progress value=2 max=2></progress>"), None),
        "vague bar" => (Some("<progress value=2></progress>"), plan(StepStatus::Completed)),
        "clear" => (None, None),
        _ => panic!("no content named {name}"),
    };
    Content::new(markdown.map(Into::into), plan).unwrap()
}

fn after(acts: &[Act]) -> (Session, Millis) {
    let mut session = Session::new(Address::named("main", "job"), "id".into(), Source::Cli, 0);
    let mut now = 0;
    for act in acts {
        now += 1;
        let outside = |is_final| Writer::Outside {
            takes_requests: false,
            run_id: format!("implicit-{now}"),
            is_final,
        };
        let report = |id: &str, state, is_final| Report {
            run_id: id.into(),
            state,
            reason: None,
            lease_ms: None,
            is_final,
        };
        match *act {
            Put(name) => session.write_card(content(name), Writer::Plain, now),
            Set(name) => session.write_card(content(name), outside(false), now),
            SetFinal(name) => session.write_card(content(name), outside(true), now),
            Tell(id, state) => session.report_run(report(id, state, false), now).unwrap(),
            TellFinal(id) => {
                session.report_run(report(id, ReportedState::Done, true), now).unwrap()
            }
            Reset => session.reset(now),
            Pass(time) => {
                now += time - 1;
                session.expire_leases(now);
            }
        }
    }
    (session, now)
}

#[test]
fn a_session_has_the_first_state_that_applies() {
    let cases: &[(&[Act], ProgressState)] = &[
        (&[], Idle),
        (&[Put("open")], Paused),
        (&[Put("half bar")], Paused),
        (&[Put("vague bar")], Paused),
        (&[Put("ticked")], Done),
        (&[Put("full bar")], Idle),
        (&[Put("note")], Idle),
        (&[Set("open")], Working),
        (&[Set("half bar")], Working),
        (&[Set("note")], Idle),
        (&[Set("open"), Set("ticked")], Done),
        (&[Set("half bar"), Set("full bar")], Idle),
        (&[Set("open"), Put("clear")], Idle),
        (&[Set("open"), Reset], Idle),
        (&[Set("open"), Pass(30 * MINUTE - 1)], Working),
        (&[Set("open"), Pass(30 * MINUTE)], Paused),
        (&[Set("open"), Pass(29 * MINUTE), Put("open"), Pass(29 * MINUTE)], Working),
        (&[SetFinal("note")], Done),
        (&[SetFinal("open")], Paused),
        (&[SetFinal("note"), Set("note")], Idle),
        (&[RUN, Set("ticked")], Working),
        (&[RUN, WAIT], NeedsYou),
        (&[WAIT, RUN_ANOTHER], NeedsYou),
        (&[RUN, WAIT, Pass(DAY - 1)], NeedsYou),
        (&[RUN, WAIT, Pass(DAY)], Idle),
        (&[WAIT, RUN, Pass(30 * MINUTE)], Idle),
        (&[RUN, Pass(DAY), RUN], Working),
        (&[RUN, Set("note"), END], Idle),
        (&[RUN, Set("note"), TellFinal("a")], Done),
        (&[RUN, Set("half bar"), TellFinal("a")], Paused),
        (&[RUN, TellFinal("a")], Idle),
        (&[RUN, Set("ticked"), FAIL], Failed),
        (&[RUN, SetFinal("note")], Done),
        (&[RUN, SetFinal("note"), RUN], Working),
        (&[RUN, SetFinal("note"), Set("open"), FAIL], Failed),
        (&[RUN, SetFinal("note"), Set("open"), END], Paused),
        (&[RUN, Pass(DAY), Set("open"), RUN, FAIL], Failed),
        (&[RUN, Set("note"), FAIL, RUN_ANOTHER, TellFinal("b")], Idle),
        (&[RUN, END, RUN], Idle),
        (&[RUN, SetFinal("note"), FAIL], Failed),
        (&[Set("open"), RUN, FAIL], Failed),
        (&[RUN, STOP], Stopped),
        (&[RUN, FAIL, RUN], Failed),
        (&[RUN, FAIL, END], Failed),
        (&[RUN, FAIL, Put("open")], Paused),
        (&[RUN, FAIL, Put("clear")], Idle),
        (&[RUN, FAIL, Reset], Idle),
        (&[RUN, FAIL, RUN_ANOTHER, Pass(DAY)], Idle),
        (&[RUN, RUN_ANOTHER, Tell("b", ReportedState::Done)], Working),
        (&[RUN, RUN_ANOTHER, Tell("b", ReportedState::Done), FAIL], Failed),
    ];
    for (acts, expected) in cases {
        assert_eq!(after(acts).0.progress_state(), *expected, "{acts:?}");
    }
}

#[test]
fn only_the_cards_own_run_vouches_for_it() {
    let cases: &[(&[Act], ProgressState)] = &[
        (&[RUN, Put("open")], Working),
        (&[Put("open"), RUN], Paused),
        (&[Set("open"), RUN], Paused),
        (&[RUN, Put("open"), END, RUN_ANOTHER], Paused),
        (&[RUN, Put("open"), FAIL, RUN_ANOTHER], Failed),
        (&[RUN, Put("open"), STOP], Stopped),
        (&[Put("open"), RUN, FAIL], Paused),
    ];
    for (acts, expected) in cases {
        assert_eq!(after(acts).0.card_state(), *expected, "{acts:?}");
    }
}

#[test]
fn a_working_card_admits_silence() {
    let warning = |acts: &[Act]| {
        let (session, now) = after(acts);
        session.row(10 * MINUTE).quiet_warning(now)
    };
    assert_eq!(warning(&[Set("open"), Pass(10 * MINUTE - 1)]), None);
    assert_eq!(warning(&[Set("open"), Pass(12 * MINUTE)]).unwrap(), "No update for 12 min");
    assert_eq!(warning(&[Put("open"), Pass(12 * MINUTE)]), None);
    assert_eq!(warning(&[RUN, Put("ticked"), Pass(DAY)]).unwrap(), "Stopped reporting");

    let (mut session, now) = after(&[Set("open"), Pass(2 * MINUTE)]);
    for (calls, expected) in [(19, None), (20, Some("No update for 2 min · 20 tool calls"))] {
        session.runs[0].tool_calls_since_write = calls;
        assert_eq!(session.row(10 * MINUTE).quiet_warning(now).as_deref(), expected);
    }
}

#[test]
fn clears_take_a_revision_once_there_was_a_card() {
    let (session, _) =
        after(&[Put("clear"), Reset, Put("note"), Put("clear"), Reset, Put("note"), Put("note")]);
    let card = session.card().unwrap();
    assert_eq!((card.first_revision, card.revision, card.created_at), (4, 5, 6));
}

fn any_act() -> impl Strategy<Value = Act> {
    use ReportedState as State;
    let content = || proptest::sample::select(&CONTENTS[..]);
    let id = proptest::sample::select(&["a", "b", "c", "d", "e", "f", "g"][..]);
    let state = proptest::sample::select(
        &[State::Running, State::Waiting, State::Done, State::Failed, State::Stopped][..],
    );
    prop_oneof![
        content().prop_map(Put),
        content().prop_map(Set),
        content().prop_map(SetFinal),
        (id, state).prop_map(|(id, state)| Tell(id, state)),
        Just(Reset),
        (1..40 * MINUTE).prop_map(Pass),
    ]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_history_makes_a_session_lie(acts in proptest::collection::vec(any_act(), 1..30)) {
        let (session, now) = after(&acts);
        prop_assert!(session.revision() >= after(&acts[..acts.len() - 1]).0.revision());
        prop_assert!(session.next_lease_end().is_none_or(|end| end > now));
        prop_assert_eq!(session.progress_state().is_active(), session.active_run().is_some());
        for state in [session.progress_state(), session.card_state()] {
            prop_assert!(state != Done || session.card().is_some_and(|card| !card.is_unfinished()));
            prop_assert!(state != Working || session.active_run().is_some());
        }
    }
}
