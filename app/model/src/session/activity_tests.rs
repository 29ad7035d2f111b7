use super::ProgressState::*;
use super::*;
use crate::card::{Content, ItemStatus, PlanItem};

fn session() -> Session {
    Session::new(Address::named("main", "claude:1"), "id".into(), Source::Hook, 0)
}

fn observe(session: &mut Session, activity: Activity) -> Option<Cue> {
    session.observe(activity, format!("run-{}", session.runs.len()), 1)
}

fn tool(plan: Option<PlanChange>) -> Activity {
    Activity::ToolUsed { plan, is_card_write: false }
}

fn plan(status: ItemStatus) -> Activity {
    tool(Some(PlanChange::Whole {
        items: vec![PlanItem { text: "Work".into(), status }],
        explanation: None,
    }))
}

fn waiting(is_subagent: bool) -> Activity {
    Activity::Waiting { reason: Some("Bash".into()), is_subagent }
}

const ANSWER: Activity = Activity::Answered { can_continue: true, wants_self_check: false };
const CHECKED_ANSWER: Activity = Activity::Answered { can_continue: true, wants_self_check: true };

#[test]
fn events_give_the_true_state() {
    use Activity::{Cleared, Opened, Prompted, SubagentToolUsed};
    for (events, state) in [
        (vec![Opened], Idle),
        (vec![Prompted], Working),
        (vec![Prompted, waiting(false)], NeedsYou),
        (vec![Prompted, waiting(false), tool(None)], Working),
        (vec![Prompted, waiting(false), SubagentToolUsed], NeedsYou),
        (vec![Prompted, waiting(true), SubagentToolUsed], Working),
        (vec![Prompted, waiting(true), tool(None), ANSWER], NeedsYou),
        (vec![Prompted, waiting(false), Prompted], Working),
        (vec![Prompted, ANSWER], Done),
        (vec![Prompted, SubagentToolUsed, Activity::SubagentEnded], Working),
        (vec![Prompted, ANSWER, SubagentToolUsed], Working),
        (vec![Prompted, ANSWER, SubagentToolUsed, Activity::SubagentEnded], Done),
        (vec![Prompted, plan(ItemStatus::InProgress), ANSWER], Paused),
        (vec![Prompted, plan(ItemStatus::Completed), ANSWER, Activity::Stopped], Done),
        (vec![Prompted, plan(ItemStatus::Cancelled), ANSWER], Done),
        (vec![Prompted, Activity::Stopped], Stopped),
        (vec![Prompted, Activity::Failed { reason: None }, ANSWER], Failed),
        (vec![Prompted, plan(ItemStatus::Pending), Cleared], Idle),
    ] {
        let mut session = session();
        events.iter().for_each(|event| _ = observe(&mut session, event.clone()));
        assert_eq!(session.progress_state(), state, "{events:?}");
    }
}

#[test]
fn a_native_plan_yields_to_the_card_tool_for_one_run() {
    let mut session = session();
    observe(&mut session, Activity::Prompted);
    let own = Content::new(Some("Mine".into()), None).expect("it is short");
    session.write_card(
        own,
        Writer::Outside { run_id: "mcp".into(), is_final: false, takes_requests: true },
        1,
    );
    observe(&mut session, plan(ItemStatus::Pending));
    assert_eq!(session.revision(), 1);
    observe(&mut session, Activity::Prompted);
    observe(&mut session, plan(ItemStatus::Pending));
    assert_eq!(
        session.card().map(|card| (card.markdown.clone(), card.steps.len())),
        Some((None, 1))
    );
}

#[test]
fn only_a_run_that_left_its_own_steps_open_is_checked_and_only_once() {
    let mut session = session();
    observe(&mut session, plan(ItemStatus::InProgress));
    assert_eq!(
        (observe(&mut session, CHECKED_ANSWER), session.progress_state()),
        (Some(Cue::SelfCheck), Working)
    );
    assert_eq!((observe(&mut session, CHECKED_ANSWER), session.progress_state()), (None, Paused));
    observe(&mut session, Activity::Prompted);
    assert_eq!(observe(&mut session, CHECKED_ANSWER), None);
}

#[test]
fn a_refresh_is_relayed_once_and_ends_with_the_run() {
    let mut session = session();
    observe(&mut session, plan(ItemStatus::InProgress));
    assert_eq!(session.request_refresh("refresh".into(), 1), Ok(()));
    assert_eq!((observe(&mut session, Activity::SubagentToolUsed), session.turn()), (None, None));
    assert_eq!(
        [tool(None), tool(None)].map(|event| observe(&mut session, event)),
        [Some(Cue::Refresh), None]
    );
    assert!(session.is_in_flight("refresh"));
    observe(&mut session, ANSWER);
    session.drop_unanswerable_refreshes();
    assert!(!session.is_in_flight("refresh"));
}
