//! Names that a release exported, and that have plainer ones now. They stay for the programs that
//! use them; Headway's own code does not.

use crate::channel::{Chat, Destination};
pub use crate::wire::methods::MAX_RECORDS_PER_PAGE as MAX_LEDGER_PAGE;

impl Chat {
    pub fn lane(&self) -> String {
        self.queue()
    }
}

impl Destination {
    pub fn lane(&self) -> String {
        self.queue()
    }
}
