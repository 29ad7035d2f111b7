use proptest::prelude::*;
use serde_json::json;

use super::audit::{self, Code, Severity};
use super::*;
use crate::MINUTE;

fn flow() -> Flow {
    Flow::new("f".into(), "agent:main:job".into(), Some("test".into()), "Goal".into(), 0)
}

fn task() -> Task {
    Task::new("t".into(), Runtime::Subagent, "agent:main:job".into(), "Work".into(), 0)
}

fn after(transition: Transition) -> Flow {
    let mut flow = flow();
    flow.apply(0, transition, Patch::default(), 0).unwrap();
    flow
}

fn waiting(wait: serde_json::Value) -> Transition {
    Transition::SetWaiting { wait_json: Some(wait), blocker: Blocker::default() }
}

fn blocked() -> Transition {
    Transition::SetWaiting { wait_json: None, blocker: Blocker::on("t", None) }
}

fn reported(report: TaskReport) -> Task {
    let mut task = task();
    assert!(task.report(report, 0));
    task
}

#[derive(Debug, Clone)]
enum Input {
    Control { is_stale: bool, transition: Transition },
    Cancel,
    CompleteCancel(bool),
    Wake,
    LoseBlocker,
}

fn input() -> impl Strategy<Value = Input> {
    let transition = prop_oneof![
        4 => Just(waiting(json!({ "kind": "timer", "at": 5 }))),
        2 => Just(waiting(json!("own"))),
        2 => Just(blocked()),
        4 => any::<bool>().prop_map(|is_running| Transition::Resume { is_running }),
        1 => prop_oneof![Just(Transition::Finish), Just(Transition::Fail(Blocker::default())), Just(Transition::RequestCancel)],
    ];
    prop_oneof![
        12 => (any::<bool>(), transition).prop_map(|(is_stale, transition)| Input::Control { is_stale, transition }),
        1 => Just(Input::Cancel),
        2 => any::<bool>().prop_map(Input::CompleteCancel),
        6 => Just(Input::Wake),
        1 => Just(Input::LoseBlocker),
    ]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_sequence_of_inputs_breaks_a_flow(inputs in prop::collection::vec((input(), 0..100 * MINUTE), 0..40)) {
        let (mut flow, mut unmet_waits) = (flow(), 0);
        for (input, now) in inputs {
            let before = flow.clone();
            let wrote = match input.clone() {
                Input::Control { is_stale, transition } => flow.apply(flow.revision - i64::from(is_stale), transition, Patch::default(), now).is_ok(),
                Input::Cancel => flow.request_cancel(now),
                Input::CompleteCancel(has_active_child) => flow.complete_cancel(has_active_child, now),
                Input::Wake => flow.wake(Wake::new(WakeReason::Timer, now)),
                Input::LoseBlocker => flow.lose_blocker(now),
            };
            prop_assert_eq!(flow.revision, before.revision + i64::from(wrote));
            prop_assert!(wrote || flow == before);
            prop_assert!(!(wrote && before.is_terminal()));
            prop_assert_eq!(flow.is_terminal(), flow.ended_at.is_some());
            prop_assert!(flow.updated_at >= before.updated_at);
            if before.cancel_requested_at.is_some() {
                prop_assert_eq!(flow.cancel_requested_at, before.cancel_requested_at);
                prop_assert!(!wrote || flow.status == FlowStatus::Cancelled);
            }
            match input {
                Input::Control { transition: Transition::SetWaiting { .. }, .. } if wrote => unmet_waits = 1,
                Input::Wake if wrote => unmet_waits -= 1,
                _ => {}
            }
            prop_assert!(unmet_waits >= 0);
        }
    }

    #[test]
    fn a_task_ends_once_and_its_mirror_follows(statuses in prop::collection::vec(prop::sample::select(TaskStatus::ALL), 1..8)) {
        let mut task = task();
        let mut mirror = Flow::mirror_of("f".into(), &task);
        for (now, status) in (1..).zip(statuses) {
            let before = task.clone();
            task.report(TaskReport::of(status), now);
            mirror.follow(&task);
            prop_assert!(before.status.is_active() || task == before);
            prop_assert_eq!(mirror.status.as_str(), task.status.as_str().replace("timed_out", "failed"));
            prop_assert_eq!((mirror.ended_at, mirror.updated_at), (task.ended_at, task.updated_at()));
        }
    }
}

#[test]
fn refusals_come_in_order() {
    let mirror = Flow::mirror_of("f".into(), &task());
    let mut cancelled = after(Transition::RequestCancel);
    assert_eq!(cancelled.check_control(1), Err(Refusal::CancelRequested));
    cancelled.complete_cancel(false, 0);
    assert_eq!(mirror.check_control(9), Err(Refusal::NotManaged));
    assert_eq!(cancelled.check_control(9), Err(Refusal::RevisionConflict));
    assert_eq!(cancelled.check_control(2), Err(Refusal::Terminal));
}

#[test]
fn only_well_formed_waits_of_the_three_kinds_are_armed() {
    for (wait, is_armed) in [
        (json!({ "kind": "timer", "at": 1, "note": "mine" }), Some(true)),
        (json!({ "kind": "event", "name": "go" }), Some(true)),
        (json!({ "kind": "tasks", "taskIds": ["t"], "timeoutAt": 5 }), Some(true)),
        (json!({ "kind": "reply" }), Some(false)),
        (json!([1]), Some(false)),
        (json!({ "kind": "timer", "at": "soon" }), None),
        (json!({ "kind": "event", "name": " " }), None),
        (json!({ "kind": "tasks", "taskIds": [] }), None),
    ] {
        assert_eq!(Wait::parse(&wait).ok().map(|wait| wait.is_some()), is_armed, "{wait}");
    }
    let timer = Wait::Timer { at: 10 };
    assert_eq!((timer.due(9), timer.due(10)), (None, Some(Wake::new(WakeReason::Timer, 10))));
}

#[test]
fn a_blocked_mirror_reopens_only_into_success() {
    let mut task = reported(TaskReport {
        terminal_outcome: Some(TerminalOutcome::Blocked),
        ..TaskReport::of(TaskStatus::Succeeded)
    });
    let mut mirror = Flow::mirror_of("f".into(), &self::task());
    assert!(mirror.follow(&task) && mirror.is_terminal());
    assert_eq!(
        (mirror.status, mirror.blocked_task_id.as_deref()),
        (FlowStatus::Blocked, Some("t"))
    );
    task.terminal_outcome = Some(TerminalOutcome::Succeeded);
    assert!(mirror.follow(&task));
    assert_eq!((mirror.status, mirror.blocked_task_id), (FlowStatus::Succeeded, None));
}

#[test]
fn findings_start_exactly_at_their_thresholds() {
    let running = || after(Transition::Resume { is_running: true });
    let of_flow = |flow: Flow| {
        Box::new(move |now| audit::of_flow(&flow, &[], now))
            as Box<dyn Fn(i64) -> Vec<audit::Finding>>
    };
    let of_task = |task: Task| {
        Box::new(move |now| audit::of_task(&task, now)) as Box<dyn Fn(i64) -> Vec<audit::Finding>>
    };
    for (audit, minutes, code, severity) in [
        (of_task(task()), 10, Code::StaleQueued, Severity::Warn),
        (
            of_task(reported(TaskReport::of(TaskStatus::Running))),
            30,
            Code::StaleRunning,
            Severity::Error,
        ),
        (of_task(reported(TaskReport::of(TaskStatus::Lost))), 24 * 60, Code::Lost, Severity::Error),
        (of_flow(running()), 30, Code::StaleRunning, Severity::Error),
        (of_flow(running()), 30, Code::MissingLinkedTasks, Severity::Error),
        (of_flow(after(waiting(json!(null)))), 30, Code::MissingLinkedTasks, Severity::Warn),
        (of_flow(after(waiting(json!("own")))), 30, Code::StaleWaiting, Severity::Warn),
        (
            of_flow(after(waiting(json!({ "kind": "timer", "at": 90 * MINUTE })))),
            90,
            Code::StaleWaiting,
            Severity::Warn,
        ),
        (of_flow(after(blocked())), 30, Code::StaleBlocked, Severity::Warn),
        (of_flow(after(Transition::RequestCancel)), 5, Code::CancelStuck, Severity::Warn),
    ] {
        let is_found = |now| {
            audit(now).iter().any(|finding| (finding.code, finding.severity) == (code, severity))
        };
        assert!(!is_found(minutes * MINUTE - 1) && is_found(minutes * MINUTE), "{code}");
    }
    let child = Task { last_event_at: Some(MINUTE), ..task() };
    assert_eq!(audit::of_flow(&running(), &[child], 30 * MINUTE), []);
    assert_eq!(audit::of_flow(&after(blocked()), &[], 0)[0].code, Code::BlockedTaskMissing);
}
