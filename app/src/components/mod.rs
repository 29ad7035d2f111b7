//! The parts that pages are made of. Each returns `AnyView`, which keeps types shallow and builds quick.

mod bar;
pub mod card;
pub mod chat;
mod dialog;
mod disclosure;
mod empty;
mod flow_status;
mod history;
mod hovercard;
mod icon;
mod menu;
mod notices;
mod place;
mod request;
mod results;
mod session_line;
mod session_select;
mod state;
mod time;

pub use bar::BarView;
pub use dialog::Dialog;
pub use disclosure::Disclosure;
pub use empty::{Empty, NoAccess, ReadFailure};
pub use flow_status::{badge, capitalised, flow_badge, task_badge};
pub use history::{Activity, History};
pub use hovercard::Hovercard;
pub use icon::{Icon, IconButton, icon};
pub use menu::{Menu, MenuItem};
pub use notices::{ConnectionNotice, Toasts};
pub use place::Place;
pub use request::RequestView;
pub use results::{DiffText, Results};
pub use session_line::{SessionLine, UnseenMark, headline};
pub use session_select::SessionSelect;
pub use state::{Reason, StateBadge, state_icon, state_name};
pub use time::{Age, LocalTime};
