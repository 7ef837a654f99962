//! Sharing a list of work among as many threads as it is worth.

use parking_lot::Mutex;

use crate::Cpu;

/// The work, in nanoseconds, that pays for one more thread.
const WORK_PER_THREAD: usize = 15_000;

/// One thread's scratch memory, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Desk<S>(Mutex<S>);

/// The threads of a backend, each with scratch memory of type `S` that lasts from call to call.
pub struct Crew<S> {
    cpu: Cpu,
    /// The caller's, and then one for each thread of the pool.
    desks: Vec<Desk<S>>,
}

impl<S: Default + Send> Crew<S> {
    pub fn new(cpu: &Cpu) -> Self {
        Self { cpu: cpu.clone(), desks: (0..=cpu.threads.count()).map(|_| Desk::default()).collect() }
    }

    /// The threads that `cost` nanoseconds of work get, the caller's included.
    pub fn threads_for(&self, cost: usize) -> usize {
        (cost / WORK_PER_THREAD).clamp(1, self.cpu.threads.count())
    }

    /// Does `work` on every item. Together they take about `cost` nanoseconds.
    pub fn run<I>(
        &mut self,
        cost: usize,
        items: impl ExactSizeIterator<Item = I> + Send,
        work: impl Fn(&mut S, I) + Sync,
    ) {
        let helpers = self.threads_for(cost).min(items.len()).saturating_sub(1);
        if helpers == 0 {
            return items.for_each(|item| work(self.desks[0].0.get_mut(), item));
        }
        let items = Mutex::new(items);
        self.cpu.helpers.share(self.cpu.threads.pool(), helpers, &|thread| {
            let mut scratch = self.desks[thread].0.lock();
            std::iter::from_fn(|| items.lock().next()).for_each(|item| work(&mut scratch, item));
        });
    }

    /// What `make` returns for each of `0..count`.
    pub fn map<T: Default + Send>(
        &mut self,
        cost: usize,
        count: usize,
        make: impl Fn(&mut S, usize) -> T + Sync,
    ) -> Vec<T> {
        let mut made: Vec<T> = (0..count).map(|_| T::default()).collect();
        self.run(cost, made.iter_mut().enumerate(), |scratch, (index, made)| *made = make(scratch, index));
        made
    }
}
