//! Counts the scrolling by which a user reads earlier messages. A scroll event does not say who
//! caused it, so it counts only against movement that a gesture asked for just before.

use super::{BURST_GAP, PAUSE};
use crate::Millis;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ReadingInput {
    /// A wheel event, or a scrolling key, over the transcript.
    Wheel {
        up: f64,
    },
    TouchStarted,
    TouchMoved,
    TouchEnded,
    TouchCancelled,
    /// The transcript itself moved.
    Scrolled {
        up: f64,
        is_at_end: bool,
    },
}

#[derive(Debug, Clone, Default)]
pub struct Tally {
    /// Of the gestures before the current one.
    gestures: u32,
    distance: f64,
    current: Gesture,
    is_touching: bool,
    last_wheel_at: Option<Millis>,
    last_motion_at: Millis,
}

#[derive(Debug, Clone, Default)]
struct Gesture {
    /// Upward movement that was asked for and has not happened yet. A touch's inertia has no bound.
    unspent: f64,
    consumed: f64,
}

impl Tally {
    pub fn handle(&mut self, input: ReadingInput, now: Millis) {
        if !self.is_touching && now - self.last_motion_at >= PAUSE {
            self.current.unspent = 0.0;
        }
        match input {
            ReadingInput::Wheel { up } => {
                if self.last_wheel_at.replace(now).is_none_or(|last| now - last > BURST_GAP) {
                    self.close_gesture();
                }
                self.current.unspent = if up > 0.0 { self.current.unspent + up } else { 0.0 };
            }
            ReadingInput::TouchStarted if !self.is_touching => {
                self.close_gesture();
                (self.is_touching, self.last_wheel_at) = (true, None);
            }
            ReadingInput::TouchStarted => {}
            ReadingInput::TouchMoved => {
                (self.is_touching, self.current.unspent) = (true, f64::INFINITY)
            }
            ReadingInput::TouchEnded => self.is_touching = false,
            ReadingInput::TouchCancelled => {
                (self.is_touching, self.current) = (false, Gesture::default())
            }
            ReadingInput::Scrolled { is_at_end: true, .. } => {
                (self.gestures, self.distance, self.current.consumed) = (0, 0.0, 0.0)
            }
            ReadingInput::Scrolled { up, .. } => {
                let credited = up.clamp(0.0, self.current.unspent);
                self.current.unspent -= credited;
                self.current.consumed += credited;
            }
        }
        self.last_motion_at = now;
    }

    /// When scrolling stopped, if it has reached both thresholds and no finger is down.
    pub fn at_rest_since(&self, gestures: u32, distance: f64) -> Option<Millis> {
        let (counted, covered) = self.totals();
        (counted >= gestures && covered >= distance && !self.is_touching)
            .then_some(self.last_motion_at)
    }

    fn close_gesture(&mut self) {
        (self.gestures, self.distance) = self.totals();
        self.current = Gesture::default();
    }

    fn totals(&self) -> (u32, f64) {
        (
            self.gestures + u32::from(self.current.consumed > 0.0),
            self.distance + self.current.consumed,
        )
    }
}
