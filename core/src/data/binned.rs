//! A data set's cuts and bins.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Cuts;

/// What has been worked out from a data set. Its clones share it.
#[derive(Clone, Debug, Default)]
pub(super) struct Caches {
    cuts: Arc<Mutex<Option<Arc<Cuts>>>>,
}

impl Caches {
    /// Parts from the clones' cuts, which hold for other weights.
    pub(super) fn forget_cuts(&mut self) {
        self.cuts = Arc::default();
    }
}
