//! Feature values as integers of the same order, which every device compares alike.

/// A single-precision value as an integer: its bits if it is positive, and minus its magnitude's if not.
/// So both zeros have one key, and subnormal numbers keep theirs on a device that would flush them.
pub type Key = i32;

/// The key of a missing value. It is below every other.
pub const MISSING: Key = Key::MIN;

/// The key of `value`, or [`MISSING`] if it is NaN or equals `missing`.
#[inline(always)]
pub fn key_of(value: f32, missing: f32) -> Key {
    let magnitude = value.abs().to_bits() as Key;
    let key = if value.is_sign_negative() { -magnitude } else { magnitude };
    if value.is_nan() | (value == missing) { MISSING } else { key }
}

/// The value that has this key, which is not [`MISSING`].
#[inline(always)]
pub fn value_of(key: Key) -> f32 {
    f32::from_bits(key.unsigned_abs() | (key & Key::MIN) as u32)
}
