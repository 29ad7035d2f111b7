use proptest::prelude::*;

use super::*;
use crate::address::Address;
use crate::card::{ItemStatus, PlanItem};
use crate::session::ProgressState::{self, *};
use crate::session::{JOB_LEASE, PlanChange, Session, Source};
use crate::{Millis, SECOND};

/// A tracker, and the session that it reports to.
struct Followed {
    tracker: Tracker,
    session: Session,
    now: Millis,
}

#[derive(Debug, Clone)]
enum Step {
    Is(Event),
    After(Millis),
}

use Step::{After, Is};

impl Followed {
    fn after(steps: &[Step]) -> Self {
        let session =
            Session::new(Address::named("main", "claude:1"), "id".into(), Source::Hook, 0);
        let mut followed = Self { tracker: Tracker::new("job".into()), session, now: 0 };
        for step in steps {
            followed.take(step.clone());
            followed.deliver();
        }
        followed
    }

    fn take(&mut self, step: Step) {
        self.now += 1;
        match step {
            Is(event) => self.tracker.apply(event, self.now),
            After(time) => self.now += time,
        }
        self.tracker.settle(self.now);
    }

    /// Sends one report, whose answer may get lost.
    fn send(&mut self, is_confirmed: bool) {
        let Some((report, receipt)) = self.tracker.report() else { return };
        self.session.sync_job(report, Some("1".into()), self.now).unwrap();
        if is_confirmed {
            self.tracker.confirm(&receipt);
        }
    }

    fn deliver(&mut self) {
        while self.tracker.has_news() {
            self.send(true);
        }
    }

    fn state(&self) -> ProgressState {
        self.session.progress_state()
    }
}

fn call(agent: &str, id: &str) -> Call {
    Call {
        agent: agent.into(),
        id: Some(id.into()),
        name: "Bash".into(),
        line: format!("run {id}"),
    }
}

fn starts(agent: &str, id: &str) -> Step {
    Is(Event::ToolStarted(call(agent, id)))
}

fn ends(agent: &str, id: &str) -> Step {
    Is(Event::ToolEnded { call: call(agent, id), is_card_write: false })
}

/// As in the real clients, the request does not have its call's id.
fn asks(agent: &str, id: &str) -> Step {
    let requests = vec![Request::question(format!("May I run {id}?"), Vec::new(), false)];
    Is(Event::Asked(Dialog {
        call: Call { id: None, ..call(agent, id) },
        requests,
        ..Dialog::default()
    }))
}

fn seen(sight: Sight) -> Step {
    Is(Event::Seen { agent: None, sight: Some(sight) })
}

fn replies(text: &str) -> Step {
    Is(Event::Replied(Some(text.into())))
}

fn plans(status: ItemStatus) -> Step {
    let items = vec![PlanItem { text: "Work".into(), status }];
    Is(Event::Planned(PlanChange::Whole { items, explanation: None }))
}

const PROMPT: Step = Is(Event::Prompted(None));
const WHILE: Step = After(3 * SECOND);
const UNSEEN: Step = Is(Event::Seen { agent: None, sight: None });

fn check(cases: &[(&[Step], ProgressState)]) {
    for (steps, state) in cases {
        let steps = [&[PROMPT][..], steps].concat();
        assert_eq!(Followed::after(&steps).state(), *state, "{steps:#?}");
    }
}

#[test]
fn a_wait_lasts_until_the_one_who_asked_goes_on() {
    let ended = |agent: &str| Is(Event::SubagentEnded(agent.into()));
    check(&[
        (&[starts("", "1"), asks("", "1"), ends("", "1")], Working),
        (&[starts("", "1"), starts("", "2"), asks("", "1"), ends("", "2")], NeedsYou),
        (&[starts("", "1"), asks("", "1"), WHILE, starts("", "2")], Working),
        (&[asks("a", "1"), ends("b", "2"), ends("", "3"), replies("Bye.")], NeedsYou),
        (&[asks("a", "1"), asks("b", "2"), ends("a", "1")], NeedsYou),
        (&[asks("a", "1"), asks("b", "2"), ends("a", "1"), ended("b")], Working),
        (&[asks("", "1"), Is(Event::Stopped)], Stopped),
        (&[asks("a", "1"), PROMPT], Working),
    ]);
}

#[test]
fn the_clients_own_status_decides_while_it_can_be_read() {
    use Sight::{Busy, Waiting};
    check(&[
        (&[seen(Busy), asks("", "1"), WHILE], Working),
        (&[seen(Busy), asks("", "1"), seen(Waiting)], NeedsYou),
        (&[seen(Busy), asks("", "1"), UNSEEN], NeedsYou),
        (&[seen(Waiting), asks("", "1"), seen(Busy), UNSEEN], Working),
        (&[seen(Waiting), WHILE], NeedsYou),
        (&[seen(Waiting), starts("", "1"), asks("", "1"), WHILE, starts("", "2")], NeedsYou),
        (&[seen(Sight::Idle)], Working),
        (&[seen(Sight::Idle), WHILE], Stopped),
        (&[seen(Sight::Idle), WHILE, seen(Busy)], Working),
        (&[replies("Bye."), seen(Waiting), WHILE], Done),
    ]);
}

#[test]
fn a_job_is_over_when_its_turn_and_its_subagents_are() {
    let (begun, ended) =
        (Is(Event::SubagentStarted("a".into())), Is(Event::SubagentEnded("a".into())));
    let failed = Is(Event::Failed(None));
    check(&[
        (&[begun.clone(), replies("Bye."), WHILE], Working),
        (&[begun.clone(), replies("Bye."), ended.clone()], Done),
        (&[begun.clone(), replies("Bye."), Is(Event::Unsettled), ended.clone()], Working),
        (&[begun.clone(), replies("Bye."), Is(Event::Unsettled), ended, WHILE], Done),
        (&[begun.clone(), replies("Bye."), Is(Event::Gone)], Stopped),
        (&[begun, PROMPT, replies("Bye.")], Done),
        (&[Is(Event::Shells(vec!["serve".into()])), replies("Bye.")], Done),
        (&[Is(Event::Unsettled), Is(Event::Replied(None)), failed.clone()], Failed),
        (&[failed, Is(Event::Replied(None))], Failed),
        (&[starts("", "1"), Is(Event::Stopped), ends("", "1")], Stopped),
        (&[starts("", "1"), ends("", "1"), replies("Bye."), starts("", "1"), ends("", "1")], Done),
    ]);
}

#[test]
fn only_its_own_card_and_its_reply_decide_how_a_job_ends() {
    use ItemStatus::{Completed, InProgress};
    check(&[
        (&[plans(InProgress), replies("Later.")], Paused),
        (&[plans(InProgress), replies("Later."), PROMPT, replies("Hello.")], Done),
        (&[replies("Drop it?"), WHILE], NeedsYou),
        (&[plans(InProgress), replies("Drop it?"), WHILE], NeedsYou),
        (&[plans(Completed), replies("Anything else?"), WHILE], Done),
        (&[plans(Completed), replies("Bye."), PROMPT, replies("Drop it?"), WHILE], NeedsYou),
        (&[replies("Drop it?"), WHILE, Is(Event::Gone)], Done),
        (&[replies("Drop it?"), WHILE, PROMPT], Working),
    ]);
}

#[test]
fn a_prompt_within_a_turn_that_the_client_vouches_for_joins_its_job() {
    use Sight::{Busy, Waiting};
    let (open, begun) = (plans(ItemStatus::InProgress), Is(Event::SubagentStarted("a".into())));
    check(&[
        (&[seen(Busy), open.clone(), PROMPT, replies("Later.")], Paused),
        (&[seen(Busy), open.clone(), seen(Sight::Idle), seen(Busy), PROMPT, replies("Hi.")], Done),
        (&[open, PROMPT, replies("Hi.")], Done),
        (&[begun, replies("Bye."), seen(Waiting), asks("a", "1"), PROMPT], NeedsYou),
    ]);
}

#[test]
fn a_turn_may_end_twice_and_a_request_may_never_be_shown() {
    use Sight::{Busy, Waiting};
    let ended_twice =
        Followed::after(&[PROMPT, replies("Go on?"), replies("Bye."), replies("Bye."), WHILE]);
    assert_eq!((ended_twice.state(), ended_twice.session.conversation().length), (Done, 2));
    check(&[
        (&[seen(Busy), Is(Event::Unsettled), replies("Bye."), WHILE], Working),
        (&[Is(Event::Stopped), ends("", "1")], Stopped),
    ]);
    let decided = [PROMPT, seen(Busy), starts("", "1"), asks("", "1"), WHILE];
    let shown =
        Followed::after(&[&decided[..], &[starts("", "2"), asks("", "2"), seen(Waiting)]].concat());
    assert_eq!(
        Vec::from_iter(shown.session.prompts().map(|it| it.ask.summary())),
        ["May I run 2?"]
    );
}

#[test]
fn the_next_prompt_shows_no_end_of_the_last_job() {
    let mut followed = Followed::after(&[PROMPT, replies("Drop it?"), WHILE]);
    followed.take(PROMPT);
    followed.send(true);
    assert_eq!((followed.state(), followed.tracker.has_news()), (Working, false));
}

#[test]
fn what_is_not_renewed_is_no_longer_claimed() {
    let finished = [PROMPT, plans(ItemStatus::Completed), replies("Bye.")];
    for (steps, state, warning) in [
        (vec![PROMPT, asks("", "1")], Idle, Some("Stopped reporting")),
        ([&finished[..], &[PROMPT, starts("", "1")]].concat(), Idle, Some("Stopped reporting")),
        (vec![PROMPT, replies("Drop it?"), WHILE], Done, None),
    ] {
        let mut followed = Followed::after(&steps);
        let before = followed.state();
        followed.now += JOB_LEASE;
        followed.session.expire_leases(followed.now);
        let row = followed.session.row(0);
        assert_eq!(
            (row.progress_state, row.quiet_warning(followed.now).as_deref()),
            (state, warning)
        );
        assert_eq!((row.asks, row.activity), (None, None));
        followed.send(true);
        assert_eq!(followed.state(), before);
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    let agent = || prop::sample::select(vec!["", "", "a", "b"]);
    let with_call = |step: fn(&str, &str) -> Step| {
        (agent(), "[123]").prop_map(move |(agent, id)| step(agent, &id))
    };
    let sights =
        prop::option::of(prop::sample::select(vec![Sight::Busy, Sight::Waiting, Sight::Idle]));
    let plain = vec![
        Is(Event::Prompted(Some("Go".into()))),
        Is(Event::Resumed),
        Is(Event::Asked(Dialog::default())),
        Is(Event::Answered { id: None, at: None, is_refusal: true }),
        Is(Event::Said("Which one?".into())),
        Is(Event::Replied(None)),
        Is(Event::Failed(None)),
        Is(Event::Stopped),
        Is(Event::Unsettled),
        Is(Event::Subagents(vec!["a".into()])),
        Is(Event::Gone),
        replies("Bye."),
        plans(ItemStatus::Pending),
        After(SECOND),
        WHILE,
    ];
    prop_oneof![
        6 => prop::sample::select(plain),
        1 => with_call(starts),
        1 => with_call(ends),
        2 => with_call(asks),
        1 => agent().prop_map(|agent| Is(Event::SubagentStarted(agent.into()))),
        1 => agent().prop_map(|agent| Is(Event::SubagentEnded(agent.into()))),
        2 => (prop::option::of(agent()), sights)
            .prop_map(|(agent, sight)| Is(Event::Seen { agent: agent.map(Into::into), sight })),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..crate::seeded() })]

    /// Any list of events is some true list with its order, repeats and losses.
    #[test]
    fn nothing_stands_once_its_evidence_is_gone(steps in prop::collection::vec(any_step(), 0..40)) {
        for end in [
            &[Is(Event::Gone)][..],
            &[UNSEEN, PROMPT, replies("Bye.")],
            &[UNSEEN, PROMPT, Is(Event::Stopped)],
            &[UNSEEN, seen(Sight::Idle), WHILE],
        ] {
            let followed = Followed::after(&[&steps[..], end].concat());
            // An idle client is all the evidence that a reply's question needs.
            let is_question = end.len() == 3 && matches!(end[2], After(_))
                && followed.session.prompts().next().is_some_and(|prompt| prompt.can_dismiss);
            prop_assert!(!followed.state().is_active() || is_question, "{end:?}");
            prop_assert_eq!(followed.session.prompts().count(), usize::from(is_question));
        }
    }

    #[test]
    fn late_and_repeated_reports_end_in_the_same_session(
        steps in prop::collection::vec((any_step(), prop::option::of(any::<bool>())), 0..40),
    ) {
        let mut late = Followed::after(&[]);
        for (step, sending) in &steps {
            late.take(step.clone());
            sending.iter().for_each(|is_confirmed| late.send(*is_confirmed));
        }
        late.deliver();
        let prompt = Followed::after(&Vec::from_iter(steps.into_iter().map(|(step, _)| step)));
        let outline = |it: &Followed| {
            let row = it.session.row(0);
            (row.progress_state, row.asks, row.activity, row.last_reply, it.session.conversation().length)
        };
        prop_assert_eq!(outline(&late), outline(&prompt));
    }
}
