//! Parts of a forest that go to the device only when they are first needed.

use std::sync::OnceLock;

use clboost_core::Result;
use parking_lot::Mutex;

use crate::runtime::Queue;

/// Buffers that are filled once, and then only read, from any queue.
pub(crate) struct Lazy<T> {
    value: OnceLock<T>,
    filling: Mutex<()>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { value: OnceLock::new(), filling: Mutex::new(()) }
    }
}

impl<T> Lazy<T> {
    /// The value, which the first call makes with `fill`, whose writes are on `queue`.
    pub fn get(&self, queue: &Queue, fill: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _filling = self.filling.lock();
        if let Some(value) = self.value.get() {
            return Ok(value);
        }
        let value = fill()?;
        queue.finish()?;
        Ok(self.value.get_or_init(|| value))
    }
}
