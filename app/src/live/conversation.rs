//! One session's transcript, streaming reply and open prompts, kept current.

use headway_model::address::Address;
use headway_model::chat::{Body, Prompt};
use headway_model::session::SessionRow;
use headway_model::viewer::transcript::Transcript;
use headway_model::wire::events::*;
use headway_model::wire::methods::*;
use leptos::prelude::*;

use super::{Connection, Notices, Preloaded, Query, watch_requests};
use crate::snapshot::FIRST_MESSAGES;

const EARLIER_MESSAGES: i64 = 100;

#[derive(Clone, Copy)]
pub struct Conversation {
    pub transcript: RwSignal<Transcript>,
    pub latest_read: Query<ChatHistory>,
    /// The reply that is being written.
    pub draft: Memo<Option<String>>,
    /// The oldest that can be answered here. The rest of those wait their turn.
    pub question: Memo<Option<Prompt>>,
    pub other_requests: Memo<Vec<Prompt>>,
    pub row: Memo<Option<SessionRow>>,
    address: StoredValue<Address>,
    is_reading_earlier: StoredValue<bool>,
    connection: Connection,
    notices: Notices,
}

impl Conversation {
    pub fn watch(address: &Address, row: Memo<Option<SessionRow>>) -> Self {
        let (connection, address) =
            (expect_context::<Connection>(), StoredValue::new(address.clone()));
        let preloaded = expect_context::<Preloaded>().take(|page| &mut page.chat);
        let is_ours = move |other: &Address| *other == *address.read_value();

        let transcript = RwSignal::new(Transcript::default());
        let take_latest = move |page: &Option<ChatHistory>| match page {
            Some(page) => transcript.write().merge(page.clone(), true),
            None => transcript.set(Transcript::default()),
        };
        let history = preloaded.as_ref().map(|chat| chat.history.clone());
        take_latest(&history);
        let latest_read = Query::new(history, move || {
            Some(GetChatHistory::of(&address.read_value(), FIRST_MESSAGES))
        });
        Effect::watch(move || latest_read.value.get(), move |page, _, _| take_latest(page), false);

        let streamed = RwSignal::new(None::<(String, String)>);
        connection.on(move |MessageAdded { about, message }| {
            if is_ours(&about.address) {
                if matches!(message.body, Body::Assistant { .. }) {
                    streamed.set(None);
                }
                if !transcript.write().add(message) {
                    latest_read.read_again();
                }
            }
        });
        connection.on(move |chat: Chat| match chat.state {
            _ if !is_ours(&chat.about.address) => {}
            ChatState::Delta { message, .. } => streamed.set(Some((chat.run_id, message.text()))),
            _ => streamed.set(None),
        });
        connection.on(move |change: SessionChanged| {
            if change.reason == ChangeReason::Delete && is_ours(&change.row.address) {
                transcript.set(Transcript::default());
            }
        });
        let is_active = move |run_id: &String| {
            row.read().as_ref().is_some_and(|row| row.active_run_ids.contains(run_id))
        };
        let draft = Memo::new(move |_| {
            streamed.get().filter(|(run_id, _)| is_active(run_id)).map(|(_, text)| text)
        });

        let is_asking =
            Memo::new(move |_| row.read().as_ref().is_some_and(|row| row.asks.is_some()));
        let open = watch_requests(
            Some(&address.read_value()),
            is_asking,
            preloaded.map(|chat| chat.requests),
        );
        let those = move |is_meant: fn(&Prompt) -> bool| open.get().into_iter().filter(is_meant);
        let question =
            Memo::new(move |_| those(|it| it.can_answer && !it.ask.is_approval()).next());
        let other_requests =
            Memo::new(move |_| those(|it| !it.can_answer || it.ask.is_approval()).collect());
        let is_reading_earlier = StoredValue::new(false);
        Self {
            transcript,
            latest_read,
            draft,
            question,
            other_requests,
            row,
            address,
            is_reading_earlier,
            connection,
            notices: expect_context(),
        }
    }

    /// `before_showing` runs just before the older messages are put in.
    pub fn read_earlier(self, before_showing: impl FnOnce() + 'static) {
        let Some(before) = self
            .transcript
            .read_untracked()
            .earlier_before()
            .filter(|_| !self.is_reading_earlier.get_value())
        else {
            return;
        };
        self.is_reading_earlier.set_value(true);
        let params = GetChatHistory {
            before: Some(before),
            ..GetChatHistory::of(&self.address.read_value(), EARLIER_MESSAGES)
        };
        self.notices.attempt(async move {
            let page = self.connection.call(params).await;
            let is_still_shown = self.is_reading_earlier.try_set_value(false).is_none();
            page.map(|page| {
                if is_still_shown {
                    before_showing();
                    self.transcript.write().merge(page, false);
                }
            })
        });
    }
}
