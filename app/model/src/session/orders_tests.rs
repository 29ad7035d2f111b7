use super::*;
use crate::chat::{Answerer, Request, Resolution, Via};
use crate::outside::*;

const CONVERSATION: &str = "c";
const ALL: Option<Control> = Some(Control { can_message: true, can_stop: true });

/// A companion's tracker, and the session that it reports to.
struct Pair {
    tracker: Tracker,
    session: Session,
}

impl Pair {
    fn asking(requests: Vec<Request>) -> Self {
        let session = Session::new(Address::named("main", "claude:c"), "s".into(), Source::Hook, 0);
        let mut pair = Self { tracker: Tracker::new("job".into()), session };
        pair.tracker.apply(Event::Prompted(None), 0);
        pair.tracker.apply(Event::Asked(Dialog { requests, ..Dialog::default() }), 0);
        pair.tracker.reach(|_| true);
        pair.sync(0);
        pair
    }

    fn sync(&mut self, now: Millis) -> Vec<Order> {
        let (report, receipt) = self.tracker.report().unwrap();
        self.session.sync_job(report, Some(CONVERSATION.into()), now).unwrap();
        self.tracker.confirm(&receipt);
        self.session.fetch_orders(CONVERSATION, ALL, now)
    }

    fn prompts(&self) -> Vec<Prompt> {
        self.session.own_prompts().cloned().collect()
    }

    fn allow(&mut self, order: &str, now: Millis) -> Result<(), crate::wire::Error> {
        self.session.order_answer(order, &self.prompts()[0], Resolution::ALLOWED, owner(), now)
    }

    fn said(&mut self) -> Vec<String> {
        let messages = self.session.take_news().messages;
        messages.iter().filter(|it| it.seq.is_some()).map(|it| it.body.text()).collect()
    }
}

fn owner() -> Answerer {
    Answerer { token_name: "owner".into(), via: Via::Page }
}

fn command(text: &str) -> Vec<Request> {
    vec![Request::approval("Bash", text, None, "/p")]
}

fn result(id: &str, failure: Option<&str>) -> Vec<OrderResult> {
    vec![OrderResult { id: id.into(), failure: failure.map(Into::into) }]
}

#[test]
fn an_answer_is_recorded_only_once_the_client_has_taken_it() {
    let mut pair = Pair::asking(command("ls"));
    pair.allow("first", 1).unwrap();
    assert!(pair.allow("second", 2).unwrap_err().message.contains("on its way"));
    assert_eq!(pair.sync(3).len(), 1);
    assert!(pair.said().is_empty());
    for _ in 0..2 {
        pair.session.take_results(CONVERSATION, result("first", None), 4);
    }
    assert_eq!(pair.said(), ["Allowed by owner in the browser: ls"]);
}

#[test]
fn an_answer_that_is_not_fetched_in_time_is_void_and_blocks_no_other() {
    for late in [ANSWER_TIME + 10, 9] {
        let mut pair = Pair::asking(command("ls"));
        pair.allow("first", 10).unwrap();
        assert_eq!(pair.sync(late), []);
        pair.allow("second", late).unwrap();
    }
}

#[test]
fn another_conversation_neither_gets_an_order_nor_settles_it() {
    let mut pair = Pair::asking(command("ls"));
    pair.allow("first", 1).unwrap();
    assert_eq!(pair.session.fetch_orders("other", ALL, 2), []);
    pair.session.take_results("other", result("first", None), 2);
    assert_eq!(pair.session.order_state("first"), Some(&OrderState::Waiting));
}

#[test]
fn other_words_under_the_id_of_a_request_cannot_be_answered() {
    let mut pair = Pair::asking(command("rm -rf ."));
    let (mut report, _) = pair.tracker.report().unwrap();
    report.requests[0].request = command("ls").remove(0);
    let mut as_closing_question = report.clone();
    as_closing_question.question = as_closing_question.requests.pop();
    for report in [report, as_closing_question] {
        pair.session.sync_job(report, Some(CONVERSATION.into()), 1).unwrap();
        assert!(pair.allow("first", 1).unwrap_err().message.contains("terminal"));
    }
}

#[test]
fn the_questions_of_a_dialog_go_to_the_client_together_and_in_order() {
    let question = |words: &str| Request::question(words.into(), Vec::new(), false);
    let mut pair = Pair::asking(vec![question("One?"), question("Two?")]);
    let (prompts, two) = (pair.prompts(), Resolution::Answered("2".into()));
    assert_eq!(pair.tracker.take_answer(&prompts[1].id, two.clone()), Ok(None));
    assert!(pair.tracker.take_answer(&prompts[1].id, two.clone()).is_err());
    assert!(pair.tracker.take_answer(&prompts[0].id, Resolution::ALLOWED).is_err());
    let answers = pair.tracker.take_answer(&prompts[0].id, Resolution::Skipped).unwrap().unwrap();
    assert_eq!(answers.resolutions, [Resolution::Skipped, two]);

    pair.tracker.close_dialog(&answers, false);
    pair.sync(1);
    assert_eq!(pair.prompts(), prompts);
    pair.tracker.close_dialog(&answers, true);
    pair.sync(2);
    assert_eq!(pair.session.progress_state(), ProgressState::Working);
}

#[test]
fn a_request_past_the_limit_can_be_denied_and_not_allowed() {
    for (length, is_cut) in [(MAX_DETAIL_BYTES, false), (MAX_DETAIL_BYTES + 1, true)] {
        let mut pair = Pair::asking(command(&"x".repeat(length)));
        let prompt = pair.prompts().remove(0);
        assert_eq!(prompt.is_cut, is_cut);
        assert_eq!(
            pair.tracker.clone().take_answer(&prompt.id, Resolution::ALLOWED).is_err(),
            is_cut
        );
        assert!(pair.tracker.take_answer(&prompt.id, Resolution::DENIED).is_ok());
    }
}

#[test]
fn a_message_waits_until_it_is_delivered_or_its_machine_falls_silent() {
    let mut pair = Pair::asking(command("ls"));
    for id in ["one", "two"] {
        pair.session.order_message(id, id.into(), owner(), 1).unwrap();
    }
    pair.session.take_results(CONVERSATION, result("one", None), 2);
    assert_eq!(pair.session.waiting_messages().count(), 1);
    assert_eq!(pair.said(), ["one", "Delivered. Sent by owner in the browser"]);

    pair.session.expire_leases(JOB_LEASE);
    let row = pair.session.row(0);
    assert_eq!((row.can_message, row.can_stop), (false, false));
    assert_eq!(pair.session.waiting_messages().count(), 0);
    assert!(pair.said()[1].starts_with("Not delivered"));
    assert_eq!(pair.sync(JOB_LEASE + 1), []);
}

#[test]
fn a_stop_is_for_one_job_and_does_not_reach_the_next() {
    let mut pair = Pair::asking(command("ls"));
    for id in ["first", "again"] {
        assert_eq!(pair.session.order_stop(id, owner(), 1).as_deref(), pair.tracker.job_id());
    }
    assert_eq!(pair.sync(2).len(), 1);
    pair.tracker.apply(Event::Prompted(None), 3);
    pair.sync(3);
    assert_eq!(pair.sync(3), []);
}
