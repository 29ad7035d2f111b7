//! The tasks that this process is working on, and the way to ask each to stop.

use std::collections::HashMap;
use std::sync::Arc;

use headway_model::wire::Error;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

const MAX_AT_ONCE: usize = 256;

#[derive(Default)]
pub struct RunningTasks {
    stops: Mutex<HashMap<String, CancellationToken>>,
    places: Arc<()>,
}

/// Counts against the limit from the write that starts a task, which others in its batch cannot see.
pub struct Place(#[expect(dead_code, reason = "held until dropped")] Arc<()>);

impl RunningTasks {
    pub fn take_place(&self) -> Place {
        Place(self.places.clone())
    }

    pub fn add(&self, task_id: &str) -> CancellationToken {
        self.stops.lock().entry(task_id.to_owned()).or_default().clone()
    }

    pub fn stop(&self, task_id: &str) {
        self.stops.lock().get(task_id).inspect(|stop| stop.cancel());
    }

    pub fn remove(&self, task_id: &str) {
        self.stops.lock().remove(task_id);
    }

    pub fn ids(&self) -> Vec<String> {
        self.stops.lock().keys().cloned().collect()
    }

    /// Exact only within a write.
    pub fn check_room(&self) -> Result<(), Error> {
        if Arc::strong_count(&self.places) > MAX_AT_ONCE {
            return Err(Error::temporary(format!(
                "the gateway is running {MAX_AT_ONCE} tasks already; try again when one has ended"
            )));
        }
        Ok(())
    }
}
