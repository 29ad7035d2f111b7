//! Pseudo-terminals that stand in for the user's, and the keyboard's way to one.

use std::io::{self, stdin};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::getpgrp;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::*;

use super::relay::{GLANCE, write_all};

pub struct StandIn {
    master: OwnedFd,
    real: OwnedFd,
}

/// While it lives and is in the foreground, the real terminal is raw and each key goes to the
/// stand-in, which then echoes, edits and raises signals as the command has set it to.
pub struct Keyboard(Arc<Mutex<Keys>>);

struct Keys {
    usual: Termios,
    is_raw: bool,
    is_over: bool,
    was_interrupted: bool,
}

impl StandIn {
    /// Also returns the end for the command. `is_output_only`: the real terminal stays as it is,
    /// and does its own work on line ends.
    pub fn open(real: OwnedFd, is_output_only: bool) -> io::Result<(Self, OwnedFd)> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        rustix::io::fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        pty::grantpt(&master)?;
        pty::unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(pty::ptsname(&master, Vec::new())?, flags, Mode::empty())?;
        let mut modes = tcgetattr(&real)?;
        if is_output_only {
            modes.output_modes.remove(OutputModes::OPOST);
        }
        tcsetattr(&slave, OptionalActions::Now, &modes)?;
        let stand_in = Self { master, real };
        stand_in.copy_size();
        Ok((stand_in, slave))
    }

    pub fn master(&self) -> io::Result<OwnedFd> {
        self.master.try_clone()
    }

    pub fn copy_size(&self) {
        _ = tcgetwinsize(&self.real).and_then(|size| tcsetwinsize(&self.master, size));
    }
}

impl Keyboard {
    pub fn connect(to: &StandIn) -> io::Result<Self> {
        let usual = tcgetattr(stdin())?;
        let mut keys = Keys { usual, is_raw: false, is_over: false, was_interrupted: false };
        keys.take_terminal();
        let (keys, master) = (Arc::new(Mutex::new(keys)), to.master()?);
        let shared = keys.clone();
        std::thread::spawn(move || pass_keys(&shared, &master));
        Ok(Self(keys))
    }

    /// Whether the user pressed Ctrl-C, and the command had that mean an interrupt.
    pub fn was_interrupted(&self) -> bool {
        self.0.lock().was_interrupted
    }

    /// Gives the terminal back as it was for the time of `act`.
    pub fn set_aside(&self, act: impl FnOnce()) {
        let mut keys = self.0.lock();
        keys.give_back_terminal();
        act();
        keys.take_terminal();
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let mut keys = self.0.lock();
        keys.give_back_terminal();
        keys.is_over = true;
    }
}

impl Keys {
    fn take_terminal(&mut self) {
        let was_raw = std::mem::replace(&mut self.is_raw, is_in_foreground(stdin()));
        if self.is_raw && !was_raw {
            let mut raw = self.usual.clone();
            raw.make_raw();
            _ = tcsetattr(stdin(), OptionalActions::Drain, &raw);
        }
    }

    fn give_back_terminal(&mut self) {
        if std::mem::take(&mut self.is_raw) && is_in_foreground(stdin()) {
            _ = tcsetattr(stdin(), OptionalActions::Drain, &self.usual);
        }
    }
}

pub fn is_in_foreground(terminal: impl AsFd) -> bool {
    tcgetpgrp(terminal) == Ok(getpgrp())
}

fn pass_keys(keys: &Mutex<Keys>, master: &OwnedFd) {
    let (input, mut typed) = (stdin(), [0; 4096]);
    loop {
        let is_ready = poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&GLANCE)) == Ok(1);
        let mut keys = keys.lock();
        if keys.is_over {
            return;
        }
        // A shell brings a running job to the foreground without any signal.
        keys.take_terminal();
        if !keys.is_raw {
            drop(keys);
            _ = poll(&mut [], Some(&GLANCE));
        } else if is_ready && rustix::io::ioctl_fionread(&input).is_ok_and(|waiting| waiting > 0) {
            let Ok(length @ 1..) = rustix::io::read(&input, &mut typed) else { return };
            keys.was_interrupted |= tcgetattr(master).is_ok_and(|modes| {
                modes.local_modes.contains(LocalModes::ISIG)
                    && typed[..length].contains(&modes.special_codes[SpecialCodeIndex::VINTR])
            });
            drop(keys);
            _ = write_all(master, &typed[..length]);
        }
    }
}
