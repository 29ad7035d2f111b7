//! A part of the terminal that is drawn again in place.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

pub struct LiveArea(ProgressBar);

impl LiveArea {
    /// These give `None` if the stream is no terminal.
    pub fn on_stdout() -> Option<Self> {
        Self::on(ProgressDrawTarget::stdout())
    }

    pub fn on_stderr() -> Option<Self> {
        Self::on(ProgressDrawTarget::stderr())
    }

    /// Forced, because the last of a burst of updates must not be lost to the rate limit.
    pub fn show(&self, text: String) {
        self.0.set_message(text);
        self.0.force_draw();
    }

    /// Leaves what it shows on the screen.
    pub fn keep(&self) {
        self.0.finish();
        eprintln!();
    }

    fn on(target: ProgressDrawTarget) -> Option<Self> {
        let bar = ProgressBar::with_draw_target(None, target)
            .with_style(ProgressStyle::with_template("{msg}").ok()?);
        (!bar.is_hidden()).then_some(Self(bar))
    }
}
