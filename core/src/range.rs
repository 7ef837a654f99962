//! Ranges with open ends.

use std::ops::{Bound, Range, RangeBounds};

/// `range` with both ends filled in, among `len` items. It is the error if it runs backwards or past them.
pub fn range_within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>, Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start <= end && end <= len { Ok(start..end) } else { Err(start..end) }
}
