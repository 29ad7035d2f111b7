use self::Act::*;
use super::*;
use crate::chat::Body;

#[derive(Debug, Clone)]
enum Act {
    Send(&'static str),
    Refresh(&'static str),
    Boundary,
    End(Outcome),
    Reset,
}

const DONE: Act = End(Outcome::Done);

/// The turn after `acts`, the ids still in flight, and the transcript's length.
fn after(acts: &[Act]) -> (Option<(String, TurnKind)>, String, i64) {
    let mut session = Session::new(Address::named("main", "job"), "id".into(), Source::Gateway, 0);
    for act in acts.iter().cloned() {
        match act {
            Send(id) => session.send(id, Body::user("text".into()), 0).unwrap(),
            Refresh(id) => session.request_refresh(id.into(), 0).unwrap(),
            Boundary => drop(session.take_steering()),
            End(outcome) => session.end_turn(Ending::silent(outcome), String::new(), 0),
            Reset => session.reset(0),
        }
        assert_eq!(
            session.active_run().is_some(),
            session.turn().is_some_and(|turn| turn.kind == TurnKind::Reply)
        );
    }
    let in_flight =
        ["a", "b", "r", "s"].into_iter().filter(|id| session.is_in_flight(id)).collect();
    (
        session.turn().map(|turn| (turn.id.clone(), turn.kind)),
        in_flight,
        session.conversation().length,
    )
}

#[test]
fn what_arrives_is_steered_into_the_run_or_gets_a_turn_of_its_own() {
    let (reply, status) = (
        |id: &str| Some((id.to_owned(), TurnKind::Reply)),
        |id: &str| Some((id.to_owned(), TurnKind::Status)),
    );
    for (acts, turn, in_flight, length) in [
        (vec![Send("a")], reply("a"), "a", 1),
        (vec![Send("a"), Send("b")], reply("a"), "ab", 1),
        (vec![Send("a"), Send("b"), Boundary], reply("a"), "ab", 2),
        (vec![Send("a"), Send("b"), Boundary, DONE], None, "", 2),
        (vec![Send("a"), Send("b"), DONE], reply("b"), "b", 2),
        (vec![Send("a"), Send("b"), End(Outcome::Stopped)], None, "", 2),
        (vec![Refresh("r")], status("r"), "r", 0),
        (vec![Refresh("r"), Refresh("s"), DONE], status("s"), "s", 0),
        (vec![Refresh("r"), Send("a")], reply("a"), "ar", 1),
        (vec![Send("a"), Refresh("r"), Boundary, DONE], None, "", 1),
        (vec![Send("a"), Refresh("r"), DONE], status("r"), "r", 1),
        (vec![Send("a"), Refresh("r"), End(Outcome::Interrupted)], None, "", 1),
        (vec![Send("a"), Send("b"), Refresh("r"), Reset], None, "", 3),
    ] {
        assert_eq!(after(&acts), (turn, in_flight.to_owned(), length), "{acts:?}");
    }
}
