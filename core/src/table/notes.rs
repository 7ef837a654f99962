//! What a user should be told about how a table was read.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

/// Remarks on a table, each made once however often the table is read. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Notes(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    topics: HashSet<String>,
    fresh: Vec<String>,
}

impl Notes {
    /// Makes a remark.
    pub fn add(&self, note: String) {
        self.add_about(note.clone(), note);
    }

    /// Makes a remark, unless one was made on the same topic.
    pub(super) fn add_about(&self, topic: String, note: String) {
        let mut state = self.0.lock();
        if state.topics.insert(topic) {
            state.fresh.push(note);
        }
    }

    /// The remarks made since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().fresh)
    }
}
