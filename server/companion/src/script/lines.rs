//! One stream of output as the lines that a terminal would be left showing.

use std::collections::VecDeque;

use headway_model::outside::MAX_OUTPUT_BYTES;
use headway_model::text::strip_invisible;
use vte::{Params, Perform};

/// What a stream says as it goes.
pub enum Piece<'a> {
    /// A line, or one state of a line that is drawn again and again.
    Text(&'a str),
    /// The terminal's own progress sequence.
    Percent(f64),
}

/// The sequences that it holds on to are of bounded length.
pub struct Lines {
    parser: vte::Parser,
    screen: Screen,
}

#[derive(Default)]
struct Screen {
    ended: VecDeque<String>,
    ended_bytes: usize,
    current: String,
    /// The cursor is back at the start, so the next text replaces the line.
    is_returned: bool,
}

struct Feed<'a, Hear>(&'a mut Screen, Hear);

impl Lines {
    pub fn new() -> Self {
        Self { parser: vte::Parser::default(), screen: Screen::default() }
    }

    pub fn add(&mut self, bytes: &[u8], hear: impl FnMut(Piece)) {
        let mut feed = Feed(&mut self.screen, hear);
        self.parser.advance(&mut feed, bytes);
        // The newest state of a bar has nothing after it yet.
        feed.tell();
    }

    /// After bytes were skipped, what came before them is no longer the end.
    pub fn restart(&mut self) {
        *self = Self::new();
    }

    /// Oldest first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &str> {
        let current = Some(self.screen.current.as_str()).filter(|line| !line.trim().is_empty());
        self.screen.ended.iter().map(String::as_str).chain(current)
    }

    pub fn tail(&self) -> String {
        let text = strip_invisible(&self.all().map(str::trim_end).collect::<Vec<_>>().join("\n"));
        text[text.ceil_char_boundary(text.len().saturating_sub(MAX_OUTPUT_BYTES))..].to_owned()
    }
}

impl<Hear: FnMut(Piece)> Feed<'_, Hear> {
    fn tell(&mut self) {
        if !self.0.is_returned && !self.0.current.is_empty() {
            self.1(Piece::Text(&self.0.current));
        }
    }

    fn go_back(&mut self) {
        self.tell();
        self.0.is_returned = true;
    }
}

impl<Hear: FnMut(Piece)> Perform for Feed<'_, Hear> {
    fn print(&mut self, c: char) {
        let Screen { current, is_returned, .. } = self.0;
        if std::mem::take(is_returned) {
            current.clear();
        }
        if current.len() > 2 * MAX_OUTPUT_BYTES {
            current.drain(..current.ceil_char_boundary(MAX_OUTPUT_BYTES));
        }
        current.push(c);
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\t' => self.print('\t'),
            0x08 => _ = self.0.current.pop(),
            b'\r' => self.go_back(),
            b'\n' => {
                self.go_back();
                let Screen { ended, ended_bytes, current, .. } = self.0;
                *ended_bytes += current.len() + 1;
                ended.push_back(std::mem::take(current));
                while let Some(oldest) =
                    ended.pop_front_if(|oldest| *ended_bytes - oldest.len() - 1 > MAX_OUTPUT_BYTES)
                {
                    *ended_bytes -= oldest.len() + 1;
                }
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: char) {
        let number = params.iter().next().and_then(|first| first.first()).copied().unwrap_or(0);
        match action {
            'G' if number <= 1 => self.go_back(),
            'K' if number == 2 || self.0.is_returned => {
                self.go_back();
                self.0.current.clear();
            }
            // Up again from a bar within a bar, which is left untold.
            'A' | 'F' => {
                for _ in 0..number.max(1) {
                    let Some(above) = self.0.ended.pop_back() else { break };
                    self.0.ended_bytes -= above.len() + 1;
                    self.0.current = above;
                }
                self.0.is_returned = true;
            }
            _ => {}
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], _: bool) {
        // The other states clear the bar, or give it no amount.
        if let [b"9", b"4", b"1" | b"2" | b"4", percent] = params
            && let Some(percent) = str::from_utf8(percent).ok().and_then(|it| it.parse().ok())
        {
            self.1(Piece::Percent(percent));
        }
    }
}
