//! The log, on stderr.

use std::io::{IsTerminal, stderr};

use clap::ValueEnum;
use headway_model::text::one_line;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    /// One object on each line
    Json,
}

impl LogFormat {
    pub fn start(self) {
        let lines = fmt::layer().with_writer(stderr);
        let lines = match self {
            Self::Text => lines.with_ansi(stderr().is_terminal()).boxed(),
            Self::Json => lines.json().flatten_event(true).with_current_span(false).boxed(),
        };
        // Only our own messages: a library's may quote a provider's answer, and with it a key.
        let own = Targets::new().with_target("headway", tracing::Level::INFO);
        tracing_subscriber::registry().with(lines).with(own).init();
    }

    /// Tells of the error that ends the program.
    pub fn report_fatal(self, error: &anyhow::Error) {
        let cause = one_line(&format!("{error:#}"));
        match self {
            Self::Text => eprintln!("headway: {cause}"),
            Self::Json => tracing::error!("{cause}"),
        }
    }
}
