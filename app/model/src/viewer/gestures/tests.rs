use proptest::prelude::*;

use super::Input::*;
use super::Opening::*;
use super::ReadingInput::*;
use super::*;

const FULL: f64 = 200.0;

/// The machine on a simulated clock, woken at each deadline that it asks for.
struct Visit {
    gestures: Gestures,
    output: Output,
    now: Millis,
}

fn visit(opening: Opening) -> Visit {
    let output = Output { opening, deadline: None, was_pulled: false };
    Visit { gestures: Gestures::default(), output, now: 1000 }.input(Resized { full: FULL })
}

impl Visit {
    fn input(mut self, input: Input) -> Self {
        self.output = self.gestures.handle(self.output.opening, input, self.now);
        self
    }

    fn wait(mut self, time: Millis) -> Self {
        let until = self.now + time;
        if let Some(deadline) = self.output.deadline.filter(|deadline| *deadline <= until) {
            self.now = deadline;
            self = self.input(DeadlineReached);
        }
        Self { now: until, ..self }
    }

    fn scrolled(self, up: f64) -> Self {
        self.input(Reading(Scrolled { up, is_at_end: false }))
    }

    /// Wheel events `gap` apart, each consumed by the transcript.
    fn wheel(self, gap: Millis, distances: &[f64]) -> Self {
        distances
            .iter()
            .fold(self, |visit, &up| visit.wait(gap).input(Reading(Wheel { up })).scrolled(up))
    }

    fn swipe(self, up: f64) -> Self {
        self.wait(50).input(Reading(TouchStarted)).input(Reading(TouchMoved)).scrolled(up)
    }

    fn drag(self, ys: &[f64]) -> Self {
        ys.iter()
            .fold(self.input(Grabbed { y: 500.0 }), |visit, &y| visit.input(Dragged { y }))
            .input(Released)
            .input(Clicked)
    }

    fn reopened(self) -> Self {
        self.input(Toggled).input(Toggled)
    }

    fn after(self, time: Millis) -> Opening {
        self.wait(time).output.opening
    }
}

#[test]
fn each_threshold_holds_on_both_sides() {
    for (reopens, gap, distances, pause, expected) in [
        (0, 201, &[160.0, 160.0][..], 300, Closed),
        (0, 200, &[160.0, 160.0], 300, Full),
        (0, 201, &[160.0, 159.0], 300, Full),
        (0, 201, &[160.0, 160.0], 299, Full),
        (0, 201, &[900.0], 300, Full),
        (1, 201, &[200.0, 200.0, 240.0], 300, Closed),
        (1, 201, &[200.0, 200.0, 239.0], 300, Full),
        (1, 201, &[900.0, 900.0], 300, Full),
        (2, 201, &[900.0; 9], 300, Full),
    ] {
        let visit = (0..reopens).fold(visit(Full), |visit, _| visit.reopened());
        assert_eq!(
            visit.wheel(gap, distances).after(pause),
            expected,
            "{reopens} {gap} {distances:?} {pause}"
        );
    }
    assert_eq!(visit(Partial(50.0)).wheel(201, &[160.0, 160.0]).after(300), Closed);
}

#[test]
fn a_touch_with_its_inertia_is_one_gesture_and_a_resting_finger_holds_the_card() {
    let lift = |visit: Visit| visit.input(Reading(TouchEnded));
    let flung =
        || (0..10).fold(lift(visit(Full).swipe(100.0)), |visit, _| visit.wait(250).scrolled(100.0));
    assert_eq!(flung().after(999), Full);
    assert_eq!(flung().swipe(1.0).after(999), Full);
    assert_eq!(lift(flung().swipe(1.0)).after(300), Closed);
    assert_eq!(flung().swipe(500.0).input(Reading(TouchCancelled)).after(999), Full);
}

#[test]
fn only_what_the_transcript_consumed_of_a_gesture_counts() {
    let once = || visit(Full).wheel(201, &[300.0]);
    let unconsumed = || once().wait(201).input(Reading(Wheel { up: 300.0 }));
    assert_eq!(unconsumed().after(999), Full);
    assert_eq!(unconsumed().wait(300).scrolled(300.0).after(999), Full);
    assert_eq!(once().wheel(201, &[10.0]).scrolled(900.0).after(999), Full);
    assert_eq!(
        once()
            .input(Reading(Scrolled { up: -300.0, is_at_end: true }))
            .wheel(201, &[300.0])
            .after(999),
        Full
    );
}

#[test]
fn a_question_or_a_hand_on_the_header_drops_the_tally() {
    let due = || visit(Full).wheel(201, &[300.0, 300.0]);
    assert_eq!(
        due().input(Covered(true)).wheel(201, &[300.0, 300.0]).input(Covered(false)).after(999),
        Full
    );
    assert_eq!(due().input(Grabbed { y: 0.0 }).input(Released).after(999), Full);
}

#[test]
fn the_panel_follows_a_drag_which_is_no_click() {
    for (from, ys, expected) in [
        (Closed, &[450.0][..], Partial(50.0)),
        (Closed, &[400.0, 430.0], Partial(70.0)),
        (Closed, &[0.0], Full),
        (Closed, &[0.0, 10.0], Partial(190.0)),
        (Full, &[560.0], Partial(140.0)),
        (Full, &[900.0], Closed),
        (Full, &[503.0], Closed),
    ] {
        assert_eq!(visit(from).drag(ys).after(999), expected, "{from:?} {ys:?}");
    }
}

#[test]
fn a_toggle_opens_fully_unless_the_whole_panel_shows() {
    for (from, expected) in
        [(Closed, Full), (Partial(199.0), Full), (Partial(250.0), Closed), (Full, Closed)]
    {
        assert_eq!(visit(from).input(Toggled).after(0), expected);
    }
}

#[test]
fn one_pull_is_one_reopen() {
    let wheeled = [30.0, -60.0, 30.0]
        .into_iter()
        .fold(visit(Closed), |visit, up| visit.wait(200).input(HeaderWheel { up }));
    for pulled in [visit(Closed).drag(&[450.0, 600.0, 450.0]), wheeled] {
        assert_eq!(pulled.gestures.reopens, 1);
    }
}

#[test]
fn lines_and_pages_become_pixels() {
    assert_eq!([0, 1, 2].map(|mode| wheel_pixels_up(-3.0, mode, 500.0)), [3.0, 48.0, 1500.0]);
}

fn any_input() -> impl Strategy<Value = Input> {
    let distance = || -500.0..500.0;
    prop_oneof![
        proptest::sample::select(
            &[Toggled, Released, Clicked, DeadlineReached, Covered(true), Covered(false)][..]
        ),
        proptest::sample::select(&[TouchStarted, TouchMoved, TouchEnded, TouchCancelled][..])
            .prop_map(Reading),
        (0.0..400.0).prop_map(|full| Resized { full }),
        distance().prop_map(|y| Grabbed { y }),
        distance().prop_map(|y| Dragged { y }),
        distance().prop_map(|up| HeaderWheel { up }),
        distance().prop_map(|up| Reading(Wheel { up })),
        (distance(), any::<bool>()).prop_map(|(up, is_at_end)| Reading(Scrolled { up, is_at_end })),
    ]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_height_stays_in_bounds_and_only_a_hand_opens(inputs in proptest::collection::vec((0..400_i64, any_input()), 0..60)) {
        let mut visit = visit(Full);
        for (pause, input) in inputs {
            visit = visit.wait(pause);
            let before = visit.output.opening;
            visit = visit.input(input);
            let after = visit.output.opening;
            prop_assert!((0.0..=visit.gestures.full).contains(&visit.gestures.height(after)));
            prop_assert!(after == before || matches!(input, Toggled | Clicked | Dragged { .. } | HeaderWheel { .. }), "{:?}", input);
        }
    }
}
