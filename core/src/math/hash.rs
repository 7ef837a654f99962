//! Randomness as a pure function, so that it does not depend on the order of work.

/// Mixes `value` into `key` with the SplitMix64 finaliser. Chain calls to mix in several values.
#[inline(always)]
pub fn hash(key: u64, value: u64) -> u64 {
    let mut x = key.wrapping_add(value.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// A hash as a number in (0, 1).
pub fn unit_interval(hash: u64) -> f64 {
    ((hash >> 12) as f64 + 0.5) / (1u64 << 52) as f64
}
