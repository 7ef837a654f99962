//! Cutting a large transfer into chunks that travel one by one, and those into pieces for threads.

use std::ops::Range;

/// On an H100, chunks of 2 MB made a large batch a fifth slower. Chunks of 8 MB made it up to a seventh
/// quicker, but take twice as long to pin.
const CHUNK_BYTES: usize = 4 << 20;
const PIECE_BYTES: usize = 32 << 10;

/// The chunks of `range`, each a whole number of `unit`s.
pub(super) fn chunks<T>(range: Range<usize>, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let chunk = elements::<T>(CHUNK_BYTES, unit);
    range.clone().step_by(chunk).map(move |start| start..range.end.min(start + chunk))
}

/// The elements that one thread takes at a time, a whole number of `unit`s.
pub(super) fn piece_len<T>(unit: usize) -> usize {
    elements::<T>(PIECE_BYTES, unit)
}

/// The elements in as many whole units as fit in `bytes`, but in at least one.
fn elements<T>(bytes: usize, unit: usize) -> usize {
    let unit = unit.max(1);
    (bytes / size_of::<T>() / unit).max(1) * unit
}
