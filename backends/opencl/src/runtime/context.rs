//! What all users of one device share.

use std::ptr::{null, null_mut};
use std::sync::{Arc, OnceLock};

use clboost_core::Threads;
use opencl3::device::Device;
use parking_lot::Mutex;

use super::account::Account;
use super::block::Block;
use super::cache::DiskCache;
use super::driver::{Handle, Outcome, create, take_turns};
use super::lane::Lane;
use super::pinned::Region;
use super::pool::Pool;
use super::profile::Profile;
use super::program::Programs;
use super::quirks::Quirks;
use super::usm::Usm;
use super::{Description, switched_on};

/// Enough for several jobs' staging buffers.
const IDLE_PINNED_BYTES: usize = 256 << 20;
/// What a device that takes its memory from the host may keep idle.
const IDLE_HOST_BYTES: usize = 256 << 20;

/// An OpenCL context of one device, with everything that is kept for reuse in it.
pub(super) struct Context {
    pub device: Device,
    pub usm: Option<Usm>,
    pub account: Arc<Account>,
    pub blocks: Pool<Block>,
    pub pinned: Pool<Region>,
    pub idle_lanes: Mutex<Vec<Arc<Lane>>>,
    pub programs: Programs,
    pub disk_cache: Option<DiskCache>,
    pub profile: Option<Arc<Profile>>,
    pub threads: OnceLock<Threads>,
    /// Last, so that it is released after all that was made in it.
    pub handle: Handle,
}

impl Context {
    pub fn create(description: &Description) -> Outcome<Self> {
        let id = description.device.id();
        let raw = create!(clCreateContext(null(), 1, &raw const id, None, null_mut()))?;
        let handle = Handle::new(raw, cl3::OpenCl::clReleaseContext);
        let usm = Usm::find(description, &handle)?;
        Ok(Self::around(handle, description, usm))
    }

    pub fn around(handle: Handle, description: &Description, usm: Option<Usm>) -> Self {
        let Description { name, platform, driver, version, kind, reported, .. } = description;
        let most_idle = if *kind == super::Kind::DiscreteGpu { usize::MAX } else { IDLE_HOST_BYTES };
        let quirks = Quirks::of(description);
        if quirks.one_call_at_a_time {
            take_turns();
        }
        let compiler = format!("{name}\n{platform}\n{driver}\n{version}");
        Self {
            device: description.device,
            usm,
            account: Account::new(None, None),
            blocks: Pool::new(most_idle.min(reported.global_memory / 8)),
            pinned: Pool::new(IDLE_PINNED_BYTES),
            idle_lanes: Mutex::default(),
            programs: Programs::default(),
            disk_cache: quirks.binaries_pay.then(|| DiskCache::of_user(compiler)).flatten(),
            profile: switched_on("CLBOOST_PROFILE").then(Arc::default),
            threads: OnceLock::new(),
            handle,
        }
    }
}
