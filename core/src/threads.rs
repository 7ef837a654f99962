//! Thread pools that are reused between jobs, and renewed after a fork.
//!
//! All parallel work runs inside one of these. A forked child has none of its parent's threads, so work
//! sent to rayon's global pool would wait for ever.

use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// A pool of threads. Clones share it.
#[derive(Clone, Debug)]
pub struct Threads(Arc<Started>);

#[derive(Debug)]
struct Started {
    process: u32,
    pool: ThreadPool,
    /// What takes its place in a forked child.
    successor: OnceLock<Threads>,
}

static STARTED: Mutex<Vec<Threads>> = Mutex::new(Vec::new());
/// A lock held longer than this was held at the moment of a fork, and will never be released.
const PATIENCE: Duration = Duration::from_millis(200);

impl Threads {
    /// The number of cores that this process may use.
    pub fn cores() -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        *CORES
    }

    /// A pool of `count` threads; 0 means one for each core.
    ///
    /// Callers get pools of their own while there are cores for them, and then share the least used.
    pub fn new(count: usize) -> Result<Self> {
        let (count, process) = (if count == 0 { Self::cores() } else { count }, std::process::id());
        let mut started = STARTED.try_lock_for(PATIENCE);
        let all = started.iter().flat_map(|started| started.iter());
        let alike = all.filter(|other| other.0.process == process && other.count() == count);
        let users = |threads: &&Self| Arc::strong_count(&threads.0) - 1;
        if let Some(least_used) = alike.clone().min_by_key(users)
            && (users(&least_used) == 0 || (alike.count() + 1) * count > Self::cores())
        {
            return Ok(least_used.clone());
        }
        let pool = ThreadPoolBuilder::new().num_threads(count).build();
        let pool = pool.map_err(|cause| Error::device("cpu", format!("start {count} threads"), cause))?;
        let threads = Self(Arc::new(Started { process, pool, successor: OnceLock::new() }));
        started.iter_mut().for_each(|started| started.push(threads.clone()));
        Ok(threads)
    }

    /// Runs work that has no device: in the rayon pool that calls this, or else on all cores.
    pub fn ambient<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
        Ok(if rayon::current_thread_index().is_some() { work() } else { Self::new(0)?.pool().install(work) })
    }

    /// The number of threads.
    pub fn count(&self) -> usize {
        self.0.pool.current_num_threads()
    }

    /// The pool, to [`install`](ThreadPool::install) work in.
    ///
    /// # Panics
    /// In a forked child that the system allows no threads.
    pub fn pool(&self) -> &ThreadPool {
        if self.0.process == std::process::id() {
            return &self.0.pool;
        }
        self.0.successor.get_or_init(|| Self::new(self.count()).expect("threads for a forked process")).pool()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pool_is_reused_rather_than_started_again() {
        let worker =
            || Threads::new(Threads::cores() + 5).unwrap().pool().broadcast(|_| std::thread::current().id());
        assert_eq!(worker(), worker());
        assert_eq!(worker().len(), Threads::cores() + 5);
    }
}
