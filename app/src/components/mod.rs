//! The parts that pages are made of. Each returns `AnyView`, which keeps types shallow and builds quick.

mod bar;
pub mod card;
mod connection_notice;
mod disclosure;
mod empty;
mod history;
mod icon;
mod session_summary;
mod sidebar;
mod state;
mod time;

pub use bar::BarView;
pub use connection_notice::ConnectionNotice;
pub use disclosure::Disclosure;
pub use empty::Empty;
pub use history::History;
pub use icon::{Icon, icon};
pub use session_summary::{SessionTile, headline};
pub use sidebar::{Brand, Sidebar};
pub use state::{StateBadge, state_name};
pub use time::{Age, LocalTime};
