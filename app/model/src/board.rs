//! A session's dashboard: read-only live cards, pinned as widgets.

use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::text::short_field;
use crate::wire::Error;

const MAX_WIDGETS: usize = 48;
const MAX_TITLE_BYTES: usize = 256;
const TAB: &str = "main";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Board {
    pub session_key: String,
    pub revision: i64,
    pub tabs: Vec<Tab>,
    pub widgets: Vec<Widget>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tab {
    tab_id: String,
    title: String,
    position: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Widget {
    pub name: String,
    tab_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    content_kind: ContentKind,
    plugin_kind: PluginKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub props: Option<Props>,
    pub size_w: u8,
    pub size_h: u8,
    position: usize,
    pub revision: i64,
    pub instance_id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ContentKind {
    Plugin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PluginKind {
    #[serde(rename = "session:progress")]
    SessionProgress,
}

/// The session that a widget follows, if not the dashboard's own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Props {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    Sm,
    Md,
    Lg,
    Xl,
    Full,
}

/// A widget to add, or the changes to the one of that name. What is left out stays as it is.
#[derive(Debug, Clone)]
pub struct Pin {
    pub name: String,
    pub title: Option<String>,
    pub size: Option<Size>,
    pub follows: Option<Address>,
}

impl Board {
    pub fn empty(owner: &Address) -> Self {
        Self {
            session_key: owner.display_key(),
            revision: 0,
            tabs: Vec::new(),
            widgets: Vec::new(),
        }
    }

    /// `instance_id` is used only if the widget is new.
    pub fn pin(&mut self, pin: Pin, instance_id: String) -> Result<(), Error> {
        check_name(&pin.name)?;
        let title = short_field("title", pin.title.as_deref(), MAX_TITLE_BYTES)?;
        let position = self
            .widgets
            .iter()
            .position(|widget| widget.name == pin.name)
            .unwrap_or(self.widgets.len());
        if position >= MAX_WIDGETS {
            return Err(Error::invalid(format!("a dashboard holds at most {MAX_WIDGETS} widgets")));
        }
        if position == self.widgets.len() {
            let (size_w, size_h) = Size::Md.cells();
            self.widgets.push(Widget {
                name: pin.name,
                tab_id: TAB.to_owned(),
                title: None,
                content_kind: ContentKind::Plugin,
                plugin_kind: PluginKind::SessionProgress,
                props: None,
                size_w,
                size_h,
                position,
                revision: 0,
                instance_id,
            });
        }
        let widget = &mut self.widgets[position];
        if pin.title.is_some() {
            widget.title = title;
        }
        if let Some(size) = pin.size {
            (widget.size_w, widget.size_h) = size.cells();
        }
        if let Some(address) = pin.follows {
            widget.props = Some(Props::of(&address));
        }
        widget.revision += 1;
        self.tabs = vec![Tab { tab_id: TAB.to_owned(), title: "Main".to_owned(), position: 0 }];
        self.revision += 1;
        Ok(())
    }

    pub fn unpin(&mut self, name: &str) -> Result<(), Error> {
        let position = self.widgets.iter().position(|widget| widget.name == name);
        self.widgets.remove(
            position.ok_or_else(|| Error::invalid(format!("there is no widget named {name:?}")))?,
        );
        self.widgets
            .iter_mut()
            .enumerate()
            .for_each(|(position, widget)| widget.position = position);
        self.revision += 1;
        Ok(())
    }
}

impl Widget {
    /// The session whose card it shows.
    pub fn followed(&self, owner: &Address) -> Address {
        self.props
            .as_ref()
            .and_then(|props| props.address(owner).ok())
            .unwrap_or_else(|| owner.clone())
    }
}

impl Props {
    pub fn of(address: &Address) -> Self {
        Self { session_key: Some(address.key().to_owned()), agent_id: address.agent_param() }
    }

    /// A bare key belongs to the agent of the dashboard's `owner`.
    pub fn address(&self, owner: &Address) -> Result<Address, Error> {
        let Some(key) = &self.session_key else { return Ok(owner.clone()) };
        Address::parse(key, self.agent_id.as_deref(), Some(owner.agent_id()))
    }
}

impl Size {
    /// Columns of twelve, and rows.
    pub fn cells(self) -> (u8, u8) {
        match self {
            Self::Sm => (3, 3),
            Self::Md => (6, 4),
            Self::Lg => (8, 6),
            Self::Xl | Self::Full => (12, 8),
        }
    }
}

fn check_name(name: &str) -> Result<(), Error> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if name.len() > 64
        || !name.starts_with(is_plain)
        || !name.chars().all(|c| is_plain(c) || "._-".contains(c))
    {
        return Err(Error::invalid("name must match ^[a-z0-9][a-z0-9._-]{0,63}$"));
    }
    Ok(())
}
