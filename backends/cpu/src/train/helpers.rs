//! Threads that stay awake from one step of growth to the next.
//!
//! A step on a small table takes less time than waking a thread does. So the caller posts its work and
//! starts on it at once, and never waits for a helper that has not joined. Helpers are the pool's own
//! threads: they watch for more work for a while, doing the pool's other jobs meanwhile, and then go back.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rayon::ThreadPool;

/// How long a thread waits on its feet. It covers the host's work between two steps.
const PATIENCE: Duration = Duration::from_micros(400);

/// A helper goes back when it is idle after this long, since it may have interrupted another job of the pool.
const SHIFT: Duration = Duration::from_millis(20);

/// Work that any number of threads may join. Each is told its number, which is 0 for the caller.
type Work<'a> = &'a (dyn Fn(usize) + Sync);

thread_local! {
    static IS_WATCHING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
struct Board {
    /// Callers take turns.
    turn: Mutex<()>,
    /// A helper holds the lock for reading while it works.
    posted: RwLock<Option<Work<'static>>>,
    /// How many times work has been posted.
    serial: AtomicUsize,
    /// How many more helpers the posted work is worth.
    seats: AtomicUsize,
    /// The helpers that watch the board, or have been sent for.
    awake: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

/// The helpers in one pool. Clones share them.
#[derive(Clone)]
pub struct Helpers {
    /// The pool's address, by which the new pool of a forked process is noticed.
    pool: usize,
    board: Arc<Board>,
}

impl std::fmt::Debug for Helpers {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Helpers").finish_non_exhaustive()
    }
}

impl Helpers {
    pub fn new(pool: &ThreadPool) -> Self {
        Self { pool: std::ptr::from_ref(pool).addr(), board: Arc::default() }
    }

    /// Calls `work` on this thread, and on up to `count` of the pool's that come before that call returns.
    pub fn share(&mut self, pool: &ThreadPool, count: usize, work: Work<'_>) {
        if self.pool != std::ptr::from_ref(pool).addr() {
            *self = Self::new(pool);
        }
        let board = &self.board;
        let _turn = board.turn.lock();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            // SAFETY: helpers use the reference only while they hold the lock, and it is taken back under
            // that lock before this function returns or unwinds.
            board.post(Some(unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) }));
            board.seats.store(count, SeqCst);
            board.serial.fetch_add(1, SeqCst);
            for _ in board.awake.fetch_max(count, SeqCst)..count {
                let board = board.clone();
                pool.spawn(move || board.arrive());
            }
            work(0);
        }));
        board.seats.store(0, SeqCst);
        board.post(None);
        if let Some(panic) = board.panic.lock().take().or(outcome.err()) {
            resume_unwind(panic);
        }
    }
}

impl Board {
    /// Replaces the posted work, once no helper is at it.
    fn post(&self, work: Option<Work<'static>>) {
        let start = Instant::now();
        while self.posted.is_locked() && start.elapsed() < PATIENCE {
            std::thread::yield_now();
        }
        *self.posted.write() = work;
    }

    fn arrive(self: Arc<Self>) {
        if IS_WATCHING.replace(true) {
            // This thread took the job while it watched, so the job is left for another.
            rayon::spawn(move || self.arrive());
        } else {
            self.watch();
            IS_WATCHING.set(false);
        }
    }

    fn watch(&self) {
        let arrival = Instant::now();
        let (mut seen, mut busy) = (0, arrival);
        loop {
            let serial = self.serial.load(SeqCst);
            if serial != seen {
                seen = serial;
                self.help();
                busy = Instant::now();
            } else if busy.elapsed() > PATIENCE || arrival.elapsed() > SHIFT {
                break;
            } else {
                rayon::yield_now();
                std::thread::yield_now();
            }
        }
        self.awake.fetch_sub(1, SeqCst);
        // Work that was posted just now has counted on this helper.
        self.help();
    }

    fn help(&self) {
        if self.seats.fetch_update(SeqCst, SeqCst, |seats| seats.checked_sub(1)).is_err() {
            return;
        }
        let posted = self.posted.read();
        let number = 1 + rayon::current_thread_index().unwrap_or(0);
        if let Some(Err(panic)) = posted.map(|work| catch_unwind(AssertUnwindSafe(|| work(number)))) {
            *self.panic.lock() = Some(panic);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::Cpu;

    #[test]
    fn all_helpers_that_joined_have_finished_when_the_call_returns() {
        let cpu = Cpu::new(4).unwrap();
        let (mut helpers, barrier) = (Helpers::new(cpu.pool()), Barrier::new(3));
        for pause in [0, 0, 1, 0, 30] {
            let finished = AtomicUsize::new(0);
            helpers.share(cpu.pool(), 2, &|number| {
                barrier.wait();
                std::thread::sleep(Duration::from_millis(number as u64));
                finished.fetch_add(1, SeqCst);
            });
            assert_eq!(finished.into_inner(), 3);
            std::thread::sleep(Duration::from_millis(pause));
        }
    }

    #[test]
    fn a_panic_in_a_helper_reaches_the_caller() {
        let cpu = Cpu::new(2).unwrap();
        let (mut helpers, barrier) = (Helpers::new(cpu.pool()), Barrier::new(2));
        let work = |number| {
            barrier.wait();
            assert_eq!(number, 0);
        };
        assert!(catch_unwind(AssertUnwindSafe(|| helpers.share(cpu.pool(), 1, &work))).is_err());
        helpers.share(cpu.pool(), 1, &|_| ());
    }
}
