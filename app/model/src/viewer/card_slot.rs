//! What a client shows of one session's card. Events are only hints: the card changes
//! when the gateway answers, and a late answer never replaces a newer one.

use crate::card::Card;
use crate::wire::{Cause, Error};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct CardSlot {
    card: Option<Card>,
    status: ReadStatus,
    issued: u64,
    applied: u64,
    reading: Option<Ticket>,
    hinted_while_reading: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ReadStatus {
    #[default]
    Loading,
    Current,
    /// The last read failed; the card before it stays.
    Failed,
    /// The viewer does not participate in the session.
    Denied,
}

/// Places an answer by when its request left.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u64);

impl CardSlot {
    pub fn answered(answer: Result<Option<Card>, Error>) -> Self {
        let mut slot = Self::default();
        let ticket = slot.ticket();
        slot.answer(ticket, answer);
        slot
    }

    pub fn card(&self) -> Option<&Card> {
        self.card.as_ref()
    }

    pub fn status(&self) -> ReadStatus {
        self.status
    }

    /// The card may have changed. Returns the read to send, unless one is on its way already.
    pub fn hint(&mut self) -> Option<Ticket> {
        if self.reading.is_some() {
            self.hinted_while_reading = true;
            return None;
        }
        self.reading = Some(self.ticket());
        self.reading
    }

    /// For a request other than a read whose answer is the current card, such as a clear.
    pub fn ticket(&mut self) -> Ticket {
        self.issued += 1;
        Ticket(self.issued)
    }

    /// Takes an answer, and returns the next read to send if a hint came meanwhile.
    pub fn answer(
        &mut self,
        ticket: Ticket,
        answer: Result<Option<Card>, Error>,
    ) -> Option<Ticket> {
        if ticket.0 > self.applied {
            self.apply(ticket, answer);
        }
        self.reading.take_if(|reading| *reading == ticket)?;
        std::mem::take(&mut self.hinted_while_reading).then(|| self.hint()).flatten()
    }

    fn apply(&mut self, ticket: Ticket, answer: Result<Option<Card>, Error>) {
        let (card, status) = match answer {
            Ok(card) => (card, ReadStatus::Current),
            Err(error) if error.cause() == Some(Cause::SessionParticipationRequired) => {
                (None, ReadStatus::Denied)
            }
            Err(_) if self.status == ReadStatus::Denied => return,
            Err(_) => return self.status = ReadStatus::Failed,
        };
        let is_older = |(new, shown): (&Card, &Card)| {
            new.lifetime() == shown.lifetime() && new.revision < shown.revision
        };
        if !card.as_ref().zip(self.card.as_ref()).is_some_and(is_older) {
            self.card = card;
        }
        self.status = status;
        self.applied = ticket.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::Code;

    fn card(created_at: i64, revision: i64) -> Result<Option<Card>, Error> {
        let (session_key, markdown) = ("agent:main:job".into(), Some("note".into()));
        Ok(Some(Card {
            session_key,
            revision,
            updated_at: 0,
            markdown,
            steps: vec![],
            first_revision: 1,
            created_at,
            run_id: None,
        }))
    }

    fn shown(slot: &CardSlot) -> (Option<i64>, ReadStatus) {
        (slot.card().map(|card| card.revision), slot.status())
    }

    fn read(slot: &mut CardSlot, answer: Result<Option<Card>, Error>) -> (Option<i64>, ReadStatus) {
        let ticket = slot.hint().unwrap();
        slot.answer(ticket, answer);
        shown(slot)
    }

    #[test]
    fn hints_change_nothing_and_share_one_more_read() {
        let mut slot = CardSlot::answered(card(1, 1));
        let first = slot.hint().unwrap();
        assert_eq!((slot.hint(), slot.hint(), shown(&slot).0), (None, None, Some(1)));
        let second = slot.answer(first, card(1, 2)).unwrap();
        assert_eq!((slot.answer(second, card(1, 4)), shown(&slot).0), (None, Some(4)));
    }

    #[test]
    fn a_read_from_before_a_clear_does_not_bring_the_card_back() {
        let mut slot = CardSlot::answered(card(1, 1));
        let (read, clear) = (slot.hint().unwrap(), slot.ticket());
        slot.answer(clear, Ok(None));
        slot.answer(read, card(1, 1));
        assert_eq!(shown(&slot), (None, ReadStatus::Current));
    }

    #[test]
    fn revisions_compare_only_within_a_lifetime() {
        let mut slot = CardSlot::answered(card(1, 5));
        assert_eq!(read(&mut slot, card(1, 4)).0, Some(5));
        assert_eq!(read(&mut slot, card(2, 1)).0, Some(1));
    }

    #[test]
    fn a_failure_keeps_the_card_and_lost_access_hides_it() {
        let denied = Error::new(Code::Forbidden, "no").because(Cause::SessionParticipationRequired);
        let mut slot = CardSlot::answered(card(1, 1));
        assert_eq!(read(&mut slot, Err(Error::temporary("down"))), (Some(1), ReadStatus::Failed));
        assert_eq!(read(&mut slot, Err(denied)), (None, ReadStatus::Denied));
        assert_eq!(read(&mut slot, Err(Error::temporary("down"))), (None, ReadStatus::Denied));
        assert_eq!(read(&mut slot, card(1, 2)), (Some(2), ReadStatus::Current));
    }
}
