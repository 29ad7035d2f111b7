//! What a command's output says: its progress, its last line, and why it failed.

use headway_model::card::Bar;
use headway_model::outside::{Output, line};

use super::cause;
use super::lines::Lines;
use super::progress::{Pattern, Progress};

const KEY_ECHOES: [&str; 3] = ["^C", "^Z", "^\\"];

/// Stream 0 is stdout, or both streams if they go to one place. Stream 1 is stderr.
pub struct Reading {
    streams: [Lines; 2],
    progress: Progress,
    last_line: Option<String>,
}

impl Reading {
    pub fn new(pattern: Option<Pattern>) -> Self {
        Self {
            streams: [Lines::new(), Lines::new()],
            progress: Progress::new(pattern),
            last_line: None,
        }
    }

    /// `is_after_gap`: output came faster than it is worth reading, and some was skipped.
    pub fn add(&mut self, stream: usize, bytes: &[u8], is_after_gap: bool) {
        let lines = &mut self.streams[stream];
        if is_after_gap {
            lines.restart();
        }
        lines.add(bytes, |piece| self.progress.hear(piece));
        self.last_line = lines
            .all()
            .rev()
            .filter(|it| !KEY_ECHOES.contains(it))
            .find_map(line)
            .or(self.last_line.take());
    }

    pub fn bar(&self) -> Option<&Bar> {
        self.progress.bar.as_ref()
    }

    pub fn last_line(&self) -> Option<&String> {
        self.last_line.as_ref()
    }

    pub fn cause(&self) -> Option<String> {
        let [stdout, stderr] = &self.streams;
        line(cause::find(&[stderr.all().collect(), stdout.all().collect()])?)
    }

    pub fn output(&self) -> Output {
        Output { stdout: self.streams[0].tail(), stderr: self.streams[1].tail() }
    }
}
