//! How the card above the embedded composer answers gestures. Inputs with timestamps go in; an
//! opening and the next deadline come out. Distances are pixels, and up is positive.

mod reading;
#[cfg(test)]
mod tests;

pub use reading::ReadingInput;
use reading::Tally;

use super::card_choice::Opening;
use crate::Millis;

/// Wheel events further apart than this are separate gestures.
const BURST_GAP: Millis = 200;
/// The pause in scrolling after which the card gets out of the way.
const PAUSE: Millis = 300;
/// The gestures and distance that collapse the card, by how often it was reopened. After that, none do.
const THRESHOLDS: [(u32, f64); 2] = [(2, 320.0), (3, 640.0)];
/// A press that moves less than this is a click.
const DRAG_SLOP: f64 = 4.0;
const LINE_HEIGHT: f64 = 16.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Input {
    /// The panel's whole height now: its content's, or the room that the viewport leaves if less.
    Resized {
        full: f64,
    },
    /// A key, or a click that no press came before.
    Toggled,
    Grabbed {
        y: f64,
    },
    Dragged {
        y: f64,
    },
    Released,
    /// The click that follows a release.
    Clicked,
    HeaderWheel {
        up: f64,
    },
    /// Whether a question has taken the place of the composer and the card.
    Covered(bool),
    Reading(ReadingInput),
    DeadlineReached,
}

/// One visit to one chat. The opening outlives it, so the caller keeps that.
#[derive(Debug, Clone, Default)]
pub struct Gestures {
    full: f64,
    reopens: usize,
    is_covered: bool,
    tally: Tally,
    hold: Option<Hold>,
    /// This drag or wheel burst has been counted as a reopen.
    has_counted_pull: bool,
    header_wheel_at: Option<Millis>,
    swallows_click: bool,
}

#[derive(Debug, Clone, Copy)]
struct Hold {
    y: f64,
    is_drag: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Output {
    pub opening: Opening,
    /// When to send `DeadlineReached`.
    pub deadline: Option<Millis>,
    /// The user moved the panel by hand, so the transcript stops following its end.
    pub was_pulled: bool,
}

impl Gestures {
    pub fn handle(&mut self, opening: Opening, input: Input, now: Millis) -> Output {
        let pull = self.pull_of(input, now);
        let next = match input {
            Input::Clicked if std::mem::take(&mut self.swallows_click) => opening,
            Input::Toggled | Input::Clicked => self.toggled(opening),
            Input::DeadlineReached
                if self.deadline(opening).is_some_and(|deadline| deadline <= now) =>
            {
                Opening::Closed
            }
            _ => pull.map_or(opening, |up| self.pulled(opening, up)),
        };
        match input {
            Input::Resized { full } => self.full = full.max(0.0),
            Input::Covered(is_covered) => self.is_covered = is_covered,
            Input::Reading(input) => self.tally.handle(input, now),
            _ => {}
        }
        let has_hold = self.hold.is_some() || pull.is_some();
        if has_hold || self.is_covered || next != opening || !next.is_open() {
            self.tally = Tally::default();
        }
        Output { opening: next, deadline: self.deadline(next), was_pulled: pull.is_some() }
    }

    /// What `opening` comes to on screen.
    pub fn height(&self, opening: Opening) -> f64 {
        match opening {
            Opening::Closed => 0.0,
            Opening::Partial(height) => height.min(self.full),
            Opening::Full => self.full,
        }
    }

    fn deadline(&self, opening: Opening) -> Option<Millis> {
        let (gestures, distance) = THRESHOLDS.get(self.reopens).filter(|_| opening.is_open())?;
        Some(self.tally.at_rest_since(*gestures, *distance)? + PAUSE)
    }

    fn toggled(&mut self, opening: Opening) -> Opening {
        self.reopens += usize::from(!opening.is_open());
        Opening::when(!opening.is_open() || self.height(opening) < self.full)
    }

    /// How far an input moves the panel.
    fn pull_of(&mut self, input: Input, now: Millis) -> Option<f64> {
        match input {
            Input::Grabbed { y } => {
                (self.hold, self.has_counted_pull, self.swallows_click) =
                    (Some(Hold { y, is_drag: false }), false, false)
            }
            Input::Released => {
                self.swallows_click = self.hold.take().is_some_and(|hold| hold.is_drag)
            }
            Input::Dragged { y } => {
                let hold = self
                    .hold
                    .as_mut()
                    .filter(|hold| hold.is_drag || (hold.y - y).abs() >= DRAG_SLOP)?;
                return Some(std::mem::replace(hold, Hold { y, is_drag: true }).y - y);
            }
            Input::HeaderWheel { up } => {
                self.has_counted_pull &=
                    self.header_wheel_at.replace(now).is_some_and(|last| now - last <= BURST_GAP);
                return Some(up);
            }
            _ => {}
        }
        None
    }

    fn pulled(&mut self, opening: Opening, up: f64) -> Opening {
        let next = match self.height(opening) + up {
            _ if up == 0.0 => opening,
            ..=0.0 => Opening::Closed,
            height if height >= self.full => Opening::Full,
            height => Opening::Partial(height),
        };
        if !opening.is_open()
            && next.is_open()
            && !std::mem::replace(&mut self.has_counted_pull, true)
        {
            self.reopens += 1;
        }
        next
    }
}

/// A wheel event's `deltaY` and `deltaMode` as pixels upwards.
pub fn wheel_pixels_up(delta_y: f64, delta_mode: u32, page_height: f64) -> f64 {
    -delta_y
        * match delta_mode {
            1 => LINE_HEIGHT,
            2 => page_height,
            _ => 1.0,
        }
}
