//! Noticing that the user has changed an array that a `DMatrix` reads in place.

use std::sync::atomic::{AtomicBool, Ordering};

use clboost::{Error, Result};
use clboost_core::Threads;
use clboost_core::data::Values;
use rayon::prelude::*;

/// Values that their owner can still write to.
pub struct Loan {
    values: Values<'static>,
    fingerprint: u64,
    threads: usize,
    /// Stays set even if the values change back, since caches may have been filled in between.
    spoiled: AtomicBool,
}

impl Loan {
    pub fn new(values: Values<'static>, threads: usize) -> Result<Self> {
        Ok(Self {
            fingerprint: fingerprint(&values, threads)?,
            values,
            threads,
            spoiled: AtomicBool::new(false),
        })
    }

    fn check(&self) -> Result<()> {
        let changed = fingerprint(&self.values, self.threads)? != self.fingerprint;
        if self.spoiled.fetch_or(changed, Ordering::Relaxed) || changed {
            let advice = "make a new DMatrix after a change, or give it a copy of the array";
            return Err(Error::Data(format!(
                "the array that a DMatrix reads in place has changed; {advice}"
            )));
        }
        Ok(())
    }
}

/// Does `work`, and meanwhile checks that the values are those that were lent.
pub fn checking<'a, T>(
    loans: impl IntoIterator<Item = &'a Loan>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let mut loans: Vec<&Loan> = loans.into_iter().collect();
    loans.dedup_by(|a, b| std::ptr::eq(*a, *b));
    if loans.is_empty() {
        return work();
    }
    let mut verdict = Ok(());
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| verdict = loans.iter().try_for_each(|loan| loan.check()));
        work()
    });
    verdict.and(outcome)
}

/// A hash of all the values, taken on this many threads; 0 means one for each core.
pub fn fingerprint(values: &Values<'_>, threads: usize) -> Result<u64> {
    let bytes: &[u8] = match values {
        Values::F32(values) => bytemuck::cast_slice(values),
        Values::F64(values) => bytemuck::cast_slice(values),
    };
    let hash = |(position, piece)| xxhash_rust::xxh3::xxh3_64_with_seed(piece, position as u64);
    let pieces = bytes.par_chunks(1 << 20).enumerate();
    Ok(Threads::new(threads)?.pool().install(|| pieces.map(hash).reduce(|| 0, u64::wrapping_add)))
}
