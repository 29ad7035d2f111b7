//! The keyboard's way to a stand-in for the terminal.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::termios::*;

use super::relay::{GLANCE, write_all};
use super::terminal::{StandIn, is_in_foreground};

/// Takes keys only in the foreground. Dropping it leaves the real terminal as it was.
pub struct Keyboard(Arc<Mutex<Keys>>);

#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// The real terminal is raw, and the stand-in echoes, edits and raises signals.
    Always,
    /// Only while the command has put the stand-in out of line mode, as a pager does that reads
    /// keys where it writes. Others in its pipeline may need the terminal until then.
    OnDemand,
}

struct Keys {
    real: Arc<OwnedFd>,
    master: Arc<OwnedFd>,
    claim: Claim,
    /// The real terminal's own modes, while it has ours.
    usual: Option<Termios>,
    is_over: bool,
    interrupted_at: Option<Instant>,
}

impl Keyboard {
    pub fn connect(to: &StandIn, claim: Claim) -> io::Result<Self> {
        let (real, master) = (Arc::new(to.real.try_clone()?), Arc::new(to.master.try_clone()?));
        let mut keys =
            Keys { real, master, claim, usual: None, is_over: false, interrupted_at: None };
        keys.follow_need();
        let keys = Arc::new(Mutex::new(keys));
        let shared = keys.clone();
        std::thread::spawn(move || pass_keys(&shared));
        Ok(Self(keys))
    }

    /// When the user pressed Ctrl-C as an interrupt, unless they have entered a line since.
    pub fn interrupted_at(&self) -> Option<Instant> {
        self.0.lock().interrupted_at
    }

    /// Gives the terminal back for the time of `act`.
    pub fn set_aside(&self, act: impl FnOnce()) {
        let mut keys = self.0.lock();
        keys.give_back();
        act();
        keys.follow_need();
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let mut keys = self.0.lock();
        keys.give_back();
        keys.is_over = true;
    }
}

impl Keys {
    fn follow_need(&mut self) {
        let is_by_line = |modes: &Termios| modes.local_modes.contains(LocalModes::ICANON);
        let is_needed =
            self.claim == Claim::Always || tcgetattr(&self.master).is_ok_and(|it| !is_by_line(&it));
        if !is_needed || !is_in_foreground(&self.real) {
            return self.give_back();
        }
        // A shell puts its own modes back when it stops a job.
        let Ok(current) = tcgetattr(&self.real) else { return };
        if self.usual.is_none() || is_by_line(&current) {
            let mut raw = current.clone();
            raw.make_raw();
            if self.claim == Claim::OnDemand {
                (raw.output_modes, raw.local_modes) =
                    (current.output_modes, current.local_modes & LocalModes::ISIG);
            }
            _ = tcsetattr(&self.real, OptionalActions::Drain, &raw);
            self.usual = Some(current);
        }
    }

    fn give_back(&mut self) {
        if let Some(usual) = self.usual.take().filter(|_| is_in_foreground(&self.real)) {
            _ = tcsetattr(&self.real, OptionalActions::Drain, &usual);
        }
    }

    fn note(&mut self, typed: &[u8]) {
        let is_interrupt = tcgetattr(&self.master).is_ok_and(|modes| {
            modes.local_modes.contains(LocalModes::ISIG)
                && typed.contains(&modes.special_codes[SpecialCodeIndex::VINTR])
        });
        if is_interrupt || typed.contains(&b'\r') {
            self.interrupted_at = is_interrupt.then(Instant::now);
        }
    }
}

fn pass_keys(keys: &Mutex<Keys>) {
    let (real, master) = {
        let keys = keys.lock();
        (keys.real.clone(), keys.master.clone())
    };
    let mut typed = [0; 4096];
    loop {
        let mut held = keys.lock();
        if held.is_over {
            return;
        }
        // A shell brings a running job to the foreground without any signal.
        held.follow_need();
        let is_ours = held.usual.is_some();
        let has_keys =
            is_ours && rustix::io::ioctl_fionread(&real).is_ok_and(|waiting| waiting > 0);
        if has_keys {
            let Ok(length @ 1..) = rustix::io::read(&real, &mut typed) else { return };
            held.note(&typed[..length]);
            drop(held);
            _ = write_all(&master, &typed[..length]);
        } else {
            drop(held);
            let watched = &mut [PollFd::new(&real, PollFlags::IN)];
            _ = poll(&mut watched[..usize::from(is_ours)], Some(&GLANCE));
        }
    }
}
