//! The stretch of a transcript that a client holds, joined from pages and events in any order.

use std::collections::BTreeMap;

use crate::chat::{Body, Message};
use crate::outside::KEPT_TOOL_CALLS;
use crate::wire::methods::ChatHistory;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Transcript {
    session_id: Option<String>,
    /// By `seq`, with no gap but those of a coding agent's oldest tool calls, which are dropped.
    settled: BTreeMap<i64, Message>,
    /// The `seq` of the oldest message that there is, once a page has told.
    first: Option<i64>,
    /// Sent, and not yet taken by the run.
    waiting: Vec<Message>,
}

impl Transcript {
    /// Takes a page of history: the latest, or one from before what is held.
    pub fn merge(&mut self, page: ChatHistory, is_latest: bool) {
        if self.session_id.is_some() && self.session_id != page.session_id {
            *self = Self::default();
        }
        self.session_id = page.session_id;
        if is_latest {
            self.waiting.clear();
        }
        if !page.has_more {
            self.first = page.messages.first().and_then(|message| message.seq);
        }
        page.messages.into_iter().for_each(|message| self.insert(message));
        self.drop_all_before_a_gap();
    }

    /// Takes an event's message. False if messages before it were missed.
    pub fn add(&mut self, message: Message) -> bool {
        let follows = message.seq.is_none_or(|seq| {
            seq <= self.settled.last_key_value().map_or(0, |(last, _)| *last) + 1
        });
        self.insert(message);
        self.drop_all_before_a_gap();
        follows
    }

    pub fn settled(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.settled.values()
    }

    pub fn waiting(&self) -> &[Message] {
        &self.waiting
    }

    pub fn get(&self, seq: i64) -> Option<&Message> {
        self.settled.get(&seq)
    }

    /// The result of the message `seq`'s call at `index`. Results follow their calls in order.
    pub fn result_of(&self, seq: i64, index: usize) -> Option<&Message> {
        let later = self.settled.range(seq + 1..).map(|(_, message)| message);
        let without_notices = later.filter(|message| !matches!(message.body, Body::System { .. }));
        without_notices
            .take_while(|message| matches!(message.body, Body::ToolResult { .. }))
            .nth(index)
    }

    /// The `before` of the next older page, if there is one.
    pub fn earlier_before(&self) -> Option<i64> {
        self.settled.keys().next().copied().filter(|first| *first > self.first.unwrap_or(1))
    }

    fn insert(&mut self, message: Message) {
        let is_same = |other: &Message| {
            matches!((&other.body, &message.body), (Body::User { .. }, Body::User { .. }))
                && other.run_id == message.run_id
        };
        self.waiting.retain(|other| !is_same(other));
        match message.seq {
            Some(seq) => drop(self.settled.insert(seq, message)),
            None if self.settled.values().rev().any(is_same) => {}
            None => self.waiting.push(message),
        }
    }

    fn drop_all_before_a_gap(&mut self) {
        let seqs = || self.settled.keys().rev().copied();
        let whole_after = seqs().next().unwrap_or(0) - KEPT_TOOL_CALLS;
        let is_gap = |(later, earlier): &(i64, i64)| later - earlier > 1 && later - 1 > whole_after;
        if let Some((start, _)) = seqs().zip(seqs().skip(1)).find(is_gap) {
            self.settled = self.settled.split_off(&start);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message(seq: Option<i64>, id: i64) -> Message {
        Message { seq, ..Message::new(Body::user(String::new()), Some(id.to_string()), 0) }
    }

    fn page(session_id: &str, seqs: &[i64]) -> ChatHistory {
        let messages = seqs.iter().map(|seq| message(Some(*seq), *seq)).collect();
        ChatHistory {
            session_key: String::new(),
            session_id: Some(session_id.into()),
            messages,
            has_more: seqs[0] > 2,
            total_messages: 0,
        }
    }

    fn held(transcript: &Transcript) -> Vec<i64> {
        transcript.settled().filter_map(|message| message.seq).collect()
    }

    #[test]
    fn pages_and_events_join_and_a_gap_is_never_hidden() {
        let mut transcript = Transcript::default();
        assert!(!transcript.add(message(Some(5), 5)));
        transcript.merge(page("a", &[3, 4]), true);
        assert_eq!((held(&transcript), transcript.earlier_before()), (vec![3, 4, 5], Some(3)));
        transcript.merge(page("a", &[1, 2]), false);
        assert_eq!(transcript.earlier_before(), None);
        transcript.merge(page("a", &[8, 9]), true);
        assert_eq!(held(&transcript), [8, 9]);
        transcript.merge(page("made anew", &[1]), true);
        assert_eq!(held(&transcript), [1]);
    }

    #[test]
    fn dropped_tool_calls_leave_no_gap_to_fill() {
        let mut transcript = Transcript::default();
        transcript.merge(page("a", &Vec::from_iter(101..=600)), true);
        transcript.merge(page("a", &[2, 50]), false);
        assert_eq!(
            (&held(&transcript)[..3], transcript.earlier_before()),
            (&[2, 50, 101][..], None)
        );
    }

    #[test]
    fn a_waiting_message_shows_once_whichever_word_of_it_comes_first() {
        for order in [[None, Some(1)], [Some(1), None]] {
            let mut transcript = Transcript::default();
            assert!(order.iter().all(|seq| transcript.add(message(*seq, 7))));
            assert_eq!((held(&transcript), transcript.waiting().len()), (vec![1], 0));
        }
    }
}
