//! A pseudo-terminal that stands in for the user's.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::process::getpgrp;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::*;

pub struct StandIn {
    pub master: OwnedFd,
    pub real: OwnedFd,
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
        // From the background we would see the modes of the shell's line editor.
        let is_behind = tcgetpgrp(&real).is_ok_and(|group| group != getpgrp());
        let mut modes = tcgetattr(if is_behind { &slave } else { &real })?;
        if is_output_only {
            modes.output_modes.remove(OutputModes::OPOST);
        }
        tcsetattr(&slave, OptionalActions::Now, &modes)?;
        let stand_in = Self { master, real };
        stand_in.copy_size();
        Ok((stand_in, slave))
    }

    pub fn copy_size(&self) {
        _ = tcgetwinsize(&self.real).and_then(|size| tcsetwinsize(&self.master, size));
    }
}

pub fn is_in_foreground(terminal: impl AsFd) -> bool {
    tcgetpgrp(terminal) == Ok(getpgrp())
}
