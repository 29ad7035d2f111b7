//! How a viewer has chosen to see one card. A choice lasts for that card's lifetime.

use crate::card::Lifetime;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Opening {
    Closed,
    /// A height in pixels.
    Partial(f64),
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CardChoice {
    lifetime: Lifetime,
    pub opening: Opening,
    pub is_dismissed: bool,
}

impl Opening {
    pub fn when(is_open: bool) -> Self {
        if is_open { Self::Full } else { Self::Closed }
    }

    pub fn is_open(self) -> bool {
        self != Self::Closed
    }
}

impl CardChoice {
    /// The choice for a card that is on show: the earlier one, unless this is a new card.
    pub fn for_card(earlier: Option<Self>, lifetime: Lifetime, default: Opening) -> Self {
        earlier.filter(|earlier| earlier.lifetime == lifetime).unwrap_or(Self {
            lifetime,
            opening: default,
            is_dismissed: false,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::address::Address;
    use crate::card::Content;
    use crate::chat::Body;
    use crate::session::{Ending, Outcome, Session, Source, Writer};

    fn write(session: &mut Session, now: i64) -> Lifetime {
        session.write_card(Content::new(Some(now.to_string()), None).unwrap(), Writer::Plain, now);
        session.card().unwrap().lifetime()
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_a_card_after_a_clear_takes_the_default(
            opening in prop_oneof![Just(Opening::Closed), Just(Opening::Full), (1.0..300.0).prop_map(Opening::Partial)],
            is_dismissed: bool,
            events in proptest::collection::vec((0..4, any::<bool>()), 0..20),
        ) {
            let mut session = Session::new(Address::named("main", "job"), "id".into(), Source::Gateway, 0);
            let chosen = CardChoice { lifetime: write(&mut session, 0), opening, is_dismissed };
            for (now, (event, opens_by_default)) in (1..).zip(events) {
                match event {
                    0 => _ = write(&mut session, now),
                    1 => session.send(&now.to_string(), Body::user("text".into()), now).unwrap(),
                    2 => session.end_turn(Ending::silent(Outcome::Done), String::new(), now),
                    _ => session.reset_conversation(now),
                }
                let lifetime = session.card().unwrap().lifetime();
                prop_assert_eq!(CardChoice::for_card(Some(chosen), lifetime, Opening::when(opens_by_default)), chosen);
            }
            session.clear_card(99);
            let fresh = CardChoice::for_card(Some(chosen), write(&mut session, 99), Opening::Full);
            prop_assert_eq!((fresh.opening, fresh.is_dismissed), (Opening::Full, false));
        }
    }
}
