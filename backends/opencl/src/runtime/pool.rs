//! Idle memory, kept because drivers are slow to allocate.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::driver;

/// Keeps searches short.
const MOST_ITEMS: usize = 512;

/// Items with their sizes, oldest first, up to a bound on the total.
pub(super) struct Pool<T> {
    bound: usize,
    idle: Mutex<VecDeque<(usize, T)>>,
}

impl<T> Pool<T> {
    pub fn new(bound: usize) -> Self {
        Self { bound, idle: Mutex::default() }
    }

    /// The smallest item that `suits`, which is told each one's size; among equals, the newest.
    pub fn take(&self, suits: impl Fn(usize, &T) -> bool) -> Option<T> {
        let mut idle = self.idle.lock();
        let suitable = idle.iter().enumerate().rev().filter(|(_, (bytes, item))| suits(*bytes, item));
        let (position, _) = suitable.min_by_key(|(_, (bytes, _))| *bytes)?;
        idle.remove(position).map(|(_, item)| item)
    }

    /// Keeps an item, at the cost of the oldest if need be.
    pub fn put(&self, bytes: usize, item: T) {
        if bytes <= self.bound && driver::alive().is_ok() {
            self.idle.lock().push_back((bytes, item));
            self.shrink_to(self.bound);
        }
    }

    /// Frees the oldest items until no more than `bytes` are kept.
    pub fn shrink_to(&self, bytes: usize) {
        let mut idle = self.idle.lock();
        let mut total: usize = idle.iter().map(|(size, _)| size).sum();
        let mut evicted = Vec::new();
        while (total > bytes || idle.len() > MOST_ITEMS)
            && let Some((size, item)) = idle.pop_front()
        {
            total -= size;
            evicted.push(item);
        }
        // Freeing may wait for the device, so it happens outside the lock.
        drop(idle);
    }
}

#[cfg(test)]
mod tests {
    use super::Pool;

    #[test]
    fn a_full_pool_gives_up_its_oldest_items() {
        let pool = Pool::new(10);
        for (bytes, name) in [(4, "old"), (5, "large"), (3, "small"), (11, "past the bound")] {
            pool.put(bytes, name);
        }
        let left: Vec<_> = std::iter::from_fn(|| pool.take(|_, _| true)).collect();
        assert_eq!(left, ["small", "large"]);
    }
}
