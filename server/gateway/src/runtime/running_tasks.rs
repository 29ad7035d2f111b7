//! The tasks that this process is working on, and the way to ask each to stop.

use std::collections::HashMap;

use headway_model::wire::Error;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

const MAX_AT_ONCE: usize = 256;

#[derive(Default)]
pub struct RunningTasks(Mutex<HashMap<String, CancellationToken>>);

impl RunningTasks {
    pub fn add(&self, task_id: &str) -> CancellationToken {
        self.0.lock().entry(task_id.to_owned()).or_default().clone()
    }

    pub fn stop(&self, task_id: &str) {
        self.0.lock().get(task_id).inspect(|stop| stop.cancel());
    }

    pub fn remove(&self, task_id: &str) {
        self.0.lock().remove(task_id);
    }

    pub fn ids(&self) -> Vec<String> {
        self.0.lock().keys().cloned().collect()
    }

    pub fn check_room(&self) -> Result<(), Error> {
        if self.0.lock().len() >= MAX_AT_ONCE {
            return Err(Error::temporary(format!(
                "the gateway is running {MAX_AT_ONCE} tasks already; try again when one has ended"
            )));
        }
        Ok(())
    }
}
