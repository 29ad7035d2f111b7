//! What this browser's user prefers. `public/boot.js` reads the same record before the first paint.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::browser::storage::stored;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Preferences {
    pub hides_cards: bool,
    pub collapses_cards: bool,
    pub notifies: bool,
    pub theme: Theme,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

impl Preferences {
    pub fn signal() -> RwSignal<Self> {
        expect_context()
    }

    pub(super) fn start() -> RwSignal<Self> {
        let preferences = stored::<Self>("headway.preferences");
        Effect::new(move || {
            if let Some(root) = document().document_element() {
                _ = root.set_attribute("data-theme", preferences.read().theme.label());
            }
        });
        preferences
    }
}

impl Theme {
    pub fn label(self) -> &'static str {
        match self {
            Self::System => "System",
            Self::Light => "Light",
            Self::Dark => "Dark",
        }
    }
}
