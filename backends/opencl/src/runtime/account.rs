//! Counting device memory, and holding it to a budget.

use std::sync::Arc;

use parking_lot::Mutex;

/// Bytes in device buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryUse {
    /// In buffers that exist now.
    pub live: usize,
    /// The most that `live` has been.
    pub peak: usize,
}

/// The count for a device, or for a budget within it.
pub(super) struct Account {
    budget: usize,
    whole: Option<Arc<Account>>,
    usage: Mutex<MemoryUse>,
}

/// Bytes that count against an account until this is dropped.
pub(super) struct Charge {
    account: Arc<Account>,
    bytes: usize,
    _on_whole: Option<Box<Charge>>,
}

impl Account {
    pub fn new(budget: Option<usize>, whole: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { budget: budget.unwrap_or(usize::MAX), whole, usage: Mutex::default() })
    }

    pub fn usage(&self) -> MemoryUse {
        *self.usage.lock()
    }

    /// What is left of the budget.
    pub fn headroom(&self) -> usize {
        self.budget - self.usage().live
    }

    /// Counts `bytes`, unless that would pass the budget.
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Option<Charge> {
        let mut usage = self.usage.lock();
        usage.live = usage.live.checked_add(bytes).filter(|&live| live <= self.budget)?;
        usage.peak = usage.peak.max(usage.live);
        let on_whole = self.whole.as_ref().and_then(|whole| whole.charge(bytes)).map(Box::new);
        Some(Charge { account: self.clone(), bytes, _on_whole: on_whole })
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.account.usage.lock().live -= self.bytes;
    }
}
