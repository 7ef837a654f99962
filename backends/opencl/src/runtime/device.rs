//! An open device.

use std::fmt::{self, Debug, Display};
use std::sync::Arc;

use clboost_core::backend::Backend;
use clboost_core::{Result, Threads};

use super::account::Account;
use super::context::Context;
use super::crew::MOST_THREADS;
use super::driver::{Outcome, alive};
use super::quirks::Quirks;
use super::{Capabilities, Description, Grid, MemoryUse, Timing, switched_on};

/// One OpenCL device, as a backend. Clones share its context, programs and memory pool.
#[derive(Clone)]
pub struct OpenCl {
    pub(super) id: Arc<str>,
    pub(super) context: Arc<Context>,
    pub(super) account: Arc<Account>,
    capabilities: Capabilities,
}

impl OpenCl {
    pub(super) fn open(description: &Description) -> Result<Self> {
        let context =
            Context::create(description).map_err(|failure| failure.on(&description.id, "open it"))?;
        Ok(Self::around(context, description))
    }

    pub(super) fn around(context: Context, description: &Description) -> Self {
        let mut device = Self {
            id: description.id.as_str().into(),
            account: context.account.clone(),
            context: Arc::new(context),
            capabilities: description.reported,
        };
        if switched_on("CLBOOST_PORTABLE") {
            device.capabilities = device.capabilities.portable();
        } else if let Some(bytes) = Quirks::of(description).hidden_local_memory
            && device.has_local_memory(bytes).unwrap_or(false)
        {
            device.capabilities.local_memory = bytes;
        }
        device
    }

    /// Whether a small kernel builds and gives the right answer.
    pub fn runs_kernels(&self) -> bool {
        let passed_at_opening = self.capabilities.local_memory > self.capabilities.dynamic_local_memory;
        passed_at_opening || self.has_local_memory(1024).unwrap_or(false)
    }

    fn has_local_memory(&self, bytes: usize) -> Result<bool> {
        let words = bytes / size_of::<u32>();
        let program = self.program(&[clboost_kernels::LOCAL_MEMORY_PROBE], &[("WORDS", words)])?;
        let (queue, result, last) = (self.queue()?, self.buffer::<u32>(1)?, words as u32 - 1);
        queue.launch(&mut program.kernel("local_memory_probe")?, Grid::linear(1, 256), (last, &result))?;
        Ok(queue.read_vec(&result, ..)? == [last])
    }

    /// The limits that kernels must keep to.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// The same device, offering only what all do: 32-bit atomics, 32 KB of local memory, groups of 256.
    pub fn portable(&self) -> Self {
        let id = format!("{}/portable", self.id.trim_end_matches("/portable")).into();
        Self { id, capabilities: self.capabilities.portable(), ..self.clone() }
    }

    /// The same device, refusing to hold more than `bytes` in the buffers made through the result, and
    /// counting them apart from all others.
    pub fn with_budget(&self, bytes: usize) -> Self {
        Self { account: Account::new(Some(bytes), Some(self.context.account.clone())), ..self.clone() }
    }

    /// The bytes in buffers on the device: all of this process's, or those under this budget.
    pub fn memory_use(&self) -> MemoryUse {
        self.account.usage()
    }

    /// The bytes that further buffers may take, if no other process uses the device.
    pub fn available_memory(&self) -> usize {
        // The driver, the programs and the desktop need some too.
        let usable = self.capabilities.global_memory / 10 * 9;
        usable.saturating_sub(self.context.account.usage().live).min(self.account.headroom())
    }

    /// The threads that do this device's work on the host.
    pub fn host_threads(&self) -> Result<&rayon::ThreadPool> {
        self.check("start threads", alive())?;
        if let Some(threads) = self.context.threads.get() {
            return Ok(threads.pool());
        }
        let threads = Threads::new(Threads::cores().min(MOST_THREADS))?;
        Ok(self.context.threads.get_or_init(|| threads).pool())
    }

    /// Frees the memory that is kept for reuse.
    pub fn release_idle_memory(&self) {
        self.context.blocks.shrink_to(0);
        self.context.pinned.shrink_to(0);
    }

    /// The device time of each kernel and kind of transfer since the last call, longest first. It is empty
    /// unless the variable `CLBOOST_PROFILE` was set when the device was opened.
    pub fn take_profile(&self) -> Result<Vec<Timing>> {
        let timings = self.context.profile.as_ref().map_or(Ok(Vec::new()), |profile| profile.take());
        self.check("read the profile", timings)
    }

    pub(super) fn check<T>(&self, operation: impl Display, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|failure| failure.on(&self.id, operation))
    }
}

impl Backend for OpenCl {
    fn id(&self) -> String {
        self.id.to_string()
    }
}

impl Debug for OpenCl {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "OpenCl({})", self.id)
    }
}
