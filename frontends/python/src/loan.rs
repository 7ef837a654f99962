//! Noticing that the user has changed an array that a `DMatrix` reads in place.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clboost::{Error, Result};
use clboost_core::Threads;
use clboost_core::data::Values;
use rayon::prelude::*;

/// Values are hashed in blocks of this size, and the hashes are added up.
const BLOCK_BYTES: usize = 1 << 20;

/// Values that their owner can still write to.
pub struct Loan {
    values: Values<'static>,
    threads: usize,
    fingerprint: OnceLock<u64>,
    /// Stays set even if the values change back, since caches may have been filled in between.
    spoiled: AtomicBool,
}

impl Loan {
    /// A loan that is hashed on `threads` threads or, with 0, on all cores. It must be sealed before the
    /// owner has the chance to write.
    pub fn new(values: Values<'static>, threads: usize) -> Self {
        Self { values, threads, fingerprint: OnceLock::new(), spoiled: AtomicBool::new(false) }
    }

    /// Takes the fingerprint, unless that has been done, while this thread does `work`.
    pub fn seal(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.fingerprint.get().is_some() {
            return work();
        }
        Threads::new(self.threads)?.pool().in_place_scope(|scope| {
            scope.spawn(|_| _ = self.fingerprint.set(hash_blocks(&self.values, blocks(&self.values))));
            work()
        })
    }

    /// An error if the values have been found changed.
    pub fn verdict(&self) -> Result<()> {
        if self.spoiled.load(Relaxed) {
            let advice = "make a new DMatrix after a change, or give it a copy of the array";
            return Err(Error::Data(format!(
                "the array that a DMatrix reads in place has changed; {advice}"
            )));
        }
        Ok(())
    }

    /// Hashes the values again: on this thread alone, and once there is a `hurry` on all.
    fn check(&self, hurry: &AtomicBool) -> Result<()> {
        let (mut rest, mut sum) = (blocks(&self.values), 0u64);
        while !hurry.load(Relaxed)
            && let Some(block) = rest.next()
        {
            sum = sum.wrapping_add(hash_block(&self.values, block));
        }
        let others = Threads::new(self.threads)?.pool().install(|| hash_blocks(&self.values, rest));
        self.spoiled.fetch_or(self.fingerprint.get() != Some(&sum.wrapping_add(others)), Relaxed);
        self.verdict()
    }
}

/// Does `work`, and meanwhile checks that the values are those that were lent. The check takes only one
/// thread from the work.
pub fn checking<'a, T>(
    loans: impl IntoIterator<Item = &'a Loan>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut loans: Vec<&Loan> = loans.into_iter().collect();
    loans.dedup_by(|a, b| std::ptr::eq(*a, *b));
    if loans.is_empty() {
        return work();
    }
    let (mut verdict, hurry) = (Ok(()), AtomicBool::new(false));
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| verdict = loans.iter().try_for_each(|loan| loan.check(&hurry)));
        let outcome = work();
        hurry.store(true, Relaxed);
        outcome
    });
    verdict.and(outcome)
}

/// A hash of all the values, taken on this many threads; 0 means one for each core.
pub fn fingerprint(values: &Values<'_>, threads: usize) -> Result<u64> {
    Ok(Threads::new(threads)?.pool().install(|| hash_blocks(values, blocks(values))))
}

fn bytes<'a>(values: &'a Values<'_>) -> &'a [u8] {
    match values {
        Values::F32(values) => bytemuck::cast_slice(values),
        Values::F64(values) => bytemuck::cast_slice(values),
    }
}

fn blocks(values: &Values<'_>) -> Range<usize> {
    0..bytes(values).len().div_ceil(BLOCK_BYTES)
}

fn hash_block(values: &Values<'_>, block: usize) -> u64 {
    let rest = &bytes(values)[block * BLOCK_BYTES..];
    xxhash_rust::xxh3::xxh3_64_with_seed(&rest[..rest.len().min(BLOCK_BYTES)], block as u64)
}

/// It runs in the caller's pool.
fn hash_blocks(values: &Values<'_>, blocks: Range<usize>) -> u64 {
    blocks.into_par_iter().map(|block| hash_block(values, block)).reduce(|| 0, u64::wrapping_add)
}
