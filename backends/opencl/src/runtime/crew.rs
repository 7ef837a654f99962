//! Threads that help to copy to and from pinned memory.
//!
//! Waking a thread can take longer than copying some megabytes does. So a copy never waits for a helper
//! that has not started on it, and helpers stay awake for a moment after their last piece.
//!
//! The CPU backend's helpers stay awake too, but serve one call at a time, which blocks until it is done.
//! Here several chunks of several callers are under way while those callers wait for their drivers.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::time::{Duration, Instant};

use clboost_core::Threads;
use parking_lot::{Condvar, Mutex, RwLock};

/// Memory bandwidth runs out before this many threads do.
pub(super) const MOST_THREADS: usize = 16;

/// A helper is wanted for each so many pieces.
const PIECES_EACH: usize = 4;

/// How long a helper looks for more work before it sleeps. On an H100 that bridges the kernels and the
/// download between one batch's upload and the next one's.
const LINGER: Duration = Duration::from_micros(500);

/// All devices share one, as they share the host's memory bandwidth.
static CREW: Crew = Crew {
    open: RwLock::new(Vec::new()),
    posted: AtomicUsize::new(0),
    wanted: AtomicUsize::new(0),
    awake: Mutex::new(0),
    bell: Condvar::new(),
};

struct Crew {
    /// The tasks under way, oldest first.
    open: RwLock<Vec<Arc<Task>>>,
    /// The number of tasks that there have been, which idle helpers watch.
    posted: AtomicUsize,
    /// The helpers that the latest task has work for.
    wanted: AtomicUsize,
    awake: Mutex<usize>,
    bell: Condvar,
}

impl Crew {
    /// Wakes or starts one helper, if more are wanted.
    fn recruit(&'static self) {
        let mut awake = self.awake.lock();
        if *awake < self.wanted.load(Relaxed) {
            let start = || std::thread::Builder::new().spawn(|| self.serve()).is_ok();
            *awake += usize::from(self.bell.notify_one() || start());
        }
    }

    fn serve(&'static self) {
        loop {
            // Helpers wake each other, which leaves the caller free to copy.
            self.recruit();
            self.recruit();

            let (mut seen, mut last_piece) = (0, Instant::now());
            while last_piece.elapsed() < LINGER {
                let posted = self.posted.load(Acquire);
                if std::mem::replace(&mut seen, posted) == posted {
                    pause();
                    continue;
                }
                let open = self.open.read().clone();
                if open.iter().map(|task| task.help()).sum::<usize>() > 0 {
                    last_piece = Instant::now();
                }
            }
            let mut awake = self.awake.lock();
            *awake -= 1;
            self.bell.wait(&mut awake);
        }
    }
}

/// Leaves the core to its other hardware thread, and to any thread that waits for it.
fn pause() {
    (0..32).for_each(|_| std::hint::spin_loop());
    std::thread::yield_now();
}

/// Numbered pieces of work, which go to whichever thread is free.
struct Task {
    /// It may borrow from the caller, so it is only called for a piece that has been claimed.
    work: Box<dyn Fn(usize) + Send + Sync>,
    pieces: usize,
    claimed: AtomicUsize,
    done: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Task {
    /// Works on pieces until all are claimed, and returns how many it did.
    fn help(&self) -> usize {
        let claims = std::iter::repeat_with(|| self.claimed.fetch_add(1, Relaxed));
        let work_on = |&piece: &usize| {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (self.work)(piece))) {
                *self.panic.lock() = Some(panic);
            }
            self.done.fetch_add(1, Release);
        };
        claims.take_while(|&piece| piece < self.pieces).inspect(work_on).count()
    }
}

/// A slice that is being filled. Dropping it abandons the pieces that nobody has started on.
pub(super) struct Filling<'a> {
    task: Arc<Task>,
    borrows: PhantomData<&'a mut ()>,
}

impl<'a> Filling<'a> {
    /// Starts to fill `target`, in pieces of `piece` elements. `fill` is given each one's position, counted
    /// from `first`.
    ///
    /// # Safety
    /// The result is completed or dropped, not leaked.
    pub unsafe fn start<T: bytemuck::Pod>(
        target: &'a mut [T],
        first: usize,
        piece: usize,
        fill: &'a (impl Fn(usize, &mut [T]) + Sync),
    ) -> Self {
        let (start, len) = (AtomicPtr::new(target.as_mut_ptr()), target.len());
        let work: Box<dyn Fn(usize) + Send + Sync + 'a> = Box::new(move |index| {
            let (offset, start) = (index * piece, start.load(Relaxed));
            // SAFETY: the piece lies in `target`, and only this thread has claimed it.
            let part = unsafe { std::slice::from_raw_parts_mut(start.add(offset), piece.min(len - offset)) };
            fill(first + offset, part);
        });
        // SAFETY: `drop` ends all calls before `'a` ends, and dropping the closure touches nothing.
        let work = unsafe { std::mem::transmute::<Box<_>, Box<dyn Fn(usize) + Send + Sync>>(work) };
        let (pieces, (claimed, done, panic)) = (len.div_ceil(piece), Default::default());
        let task = Arc::new(Task { work, pieces, claimed, done, panic });
        let helpers = (pieces / PIECES_EACH).min(Threads::cores().min(MOST_THREADS) - 1);
        if helpers > 0 {
            CREW.open.write().push(task.clone());
            CREW.posted.fetch_add(1, Release);
            CREW.wanted.store(helpers, Relaxed);
            CREW.recruit();
        }
        Self { task, borrows: PhantomData }
    }

    /// Fills what is left, and waits for the pieces that helpers have started on.
    pub fn complete(self) {
        let task = self.task.clone();
        task.help();
        drop(self);
        if let Some(panic) = task.panic.lock().take() {
            resume_unwind(panic);
        }
    }
}

impl Drop for Filling<'_> {
    fn drop(&mut self) {
        let Task { pieces, claimed, done, .. } = &*self.task;
        let started = claimed.swap(*pieces, Relaxed).min(*pieces);
        CREW.open.write().retain(|task| !Arc::ptr_eq(task, &self.task));
        while done.load(Acquire) < started {
            pause();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(target: &mut [usize], fill: impl Fn(usize, &mut [usize]) + Sync) {
        // SAFETY: it is completed at once.
        unsafe { Filling::start(target, 5, 7, &fill) }.complete();
    }

    #[test]
    fn several_callers_each_get_every_piece_once() {
        std::thread::scope(|scope| {
            for len in [0, 6, 7, 100, 20_000, 20_001] {
                scope.spawn(move || {
                    let mut sums = vec![0; len];
                    for _ in 0..50 {
                        fill(&mut sums, |start, part| {
                            part.iter_mut().zip(start..).for_each(|(sum, at)| *sum += at)
                        });
                    }
                    assert!(sums.into_iter().eq((5..5 + len).map(|at| 50 * at)));
                });
            }
        });
    }

    #[test]
    fn a_panic_in_any_piece_reaches_the_caller() {
        let fail = |start, _: &mut [usize]| assert!(start < 9000, "a late piece");
        let panic = catch_unwind(|| fill(&mut [0; 9100], fail)).unwrap_err();
        assert_eq!(panic.downcast_ref(), Some(&"a late piece"));
    }
}
