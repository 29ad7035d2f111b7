//! Short-lived messages: a toast in the page, or a system notification if the user asked for those.

use std::time::Duration;

use headway_model::session::{ProgressState, SessionRow};
use headway_model::wire::Error;
use leptos::prelude::*;
use leptos::task::spawn_local;
use web_sys::{Notification, NotificationOptions, NotificationPermission};

const TOAST_TIME: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, Default)]
pub struct Notices {
    pub toast: RwSignal<Option<Toast>>,
    shown: StoredValue<u64>,
}

#[derive(Clone)]
pub struct Toast {
    pub text: String,
    pub undo: Option<std::sync::Arc<dyn Fn() + Send + Sync>>,
}

impl Notices {
    pub fn say(self, text: impl Into<String>) {
        self.show(Toast { text: text.into(), undo: None });
    }

    pub fn say_with_undo(self, text: &str, undo: impl Fn() + Send + Sync + 'static) {
        self.show(Toast { text: text.to_owned(), undo: Some(std::sync::Arc::new(undo)) });
    }

    /// Starts `work`, and says why if it fails.
    pub fn attempt<T>(self, work: impl Future<Output = Result<T, Error>> + 'static) {
        spawn_local(async move {
            if let Err(error) = work.await {
                self.say(error.message);
            }
        });
    }

    fn show(self, toast: Toast) {
        *self.shown.write_value() += 1;
        let number = self.shown.get_value();
        self.toast.set(Some(toast));
        set_timeout(
            move || _ = (self.shown.get_value() == number).then(|| self.toast.set(None)),
            TOAST_TIME,
        );
    }
}

/// Tells the system that a session has just come to need its user, failed or finished.
pub(super) fn notify_of(row: &SessionRow) {
    let is_news = matches!(
        row.progress_state,
        ProgressState::NeedsYou | ProgressState::Failed | ProgressState::Done
    );
    if is_news && can_notify() && Notification::permission() == NotificationPermission::Granted {
        let options = NotificationOptions::new();
        options.set_body(row.reason().or(row.last_reply.as_deref()).unwrap_or_default());
        // Several open tabs then show one notification.
        options.set_tag(&format!("{} {}", row.session_id, row.updated_at));
        _ = Notification::new_with_options(
            &format!("{}: {}", row.progress_state.label(), row.display_name),
            &options,
        );
    }
}

/// Whether the user allows notifications, asking if they have not said.
pub async fn ask_to_notify() -> bool {
    let Some(asking) = can_notify().then(Notification::request_permission).and_then(Result::ok)
    else {
        return false;
    };
    wasm_bindgen_futures::JsFuture::from(asking).await.is_ok_and(|answer| answer == "granted")
}

fn can_notify() -> bool {
    js_sys::Reflect::has(&window(), &"Notification".into()).unwrap_or(false)
}
