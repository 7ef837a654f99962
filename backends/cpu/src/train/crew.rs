//! Sharing a list of work among as many threads as it is worth.

use parking_lot::Mutex;

use crate::Cpu;

/// The work, in nanoseconds, that pays for waking one more thread.
const WORK_PER_THREAD: usize = 40_000;

/// The threads of a backend, each with scratch memory of type `S` that lasts from call to call.
pub struct Crew<S> {
    cpu: Cpu,
    scratch: Vec<S>,
}

impl<S: Default + Send> Crew<S> {
    pub fn new(cpu: &Cpu) -> Self {
        let scratch = (0..cpu.threads.count()).map(|_| S::default()).collect();
        Self { cpu: cpu.clone(), scratch }
    }

    /// The threads that `cost` nanoseconds of work get.
    pub fn threads_for(&self, cost: usize) -> usize {
        (cost / WORK_PER_THREAD).clamp(1, self.scratch.len())
    }

    /// Does `work` on every item. Together they take about `cost` nanoseconds.
    ///
    /// The caller is one of the threads, so it starts at once, and a small job wakes nobody.
    pub fn run<I>(
        &mut self,
        cost: usize,
        items: impl ExactSizeIterator<Item = I> + Send,
        work: impl Fn(&mut S, I) + Sync,
    ) {
        let helpers = self.threads_for(cost).min(items.len()).saturating_sub(1);
        if helpers == 0 {
            return items.for_each(|item| work(&mut self.scratch[0], item));
        }
        let items = Mutex::new(items);
        let next = || items.lock().next();
        let drain = &|scratch: &mut S| std::iter::from_fn(next).for_each(|item| work(scratch, item));
        let (own, others) = self.scratch.split_at_mut(1);
        self.cpu.pool().in_place_scope(|scope| {
            others[..helpers].iter_mut().for_each(|scratch| scope.spawn(move |_| drain(scratch)));
            drain(&mut own[0]);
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
