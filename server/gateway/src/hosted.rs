//! The tasks that this process is working on, and the way to ask each to stop.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub struct HostedTasks(Mutex<HashMap<String, CancellationToken>>);

impl HostedTasks {
    pub fn add(&self, task_id: &str) -> CancellationToken {
        self.0.lock().entry(task_id.to_owned()).or_default().clone()
    }

    pub fn stop(&self, task_id: &str) {
        self.0.lock().get(task_id).inspect(|stop| stop.cancel());
    }

    pub fn remove(&self, task_id: &str) {
        self.0.lock().remove(task_id);
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }
}
