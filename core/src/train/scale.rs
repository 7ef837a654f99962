//! The fixed-point scale of each round's gradients.
//!
//! The scale follows the bulk of the rows and not the largest, so one wild label costs the others no
//! precision. Most rounds need 20 bits for the bulk. When the magnitudes are spread too widely for
//! that, as with weights from 1e-6 to 1e6, they get 41. Backends are exact for any value, and quick
//! for the bulk.

/// The number of values that the exponent field of an `f32` can take.
pub const EXPONENTS: usize = 256;

/// The bits of the bulk's magnitudes in a narrow scale, and in a wide one.
const BULK_BITS: [i32; 2] = [20, 41];

/// All but one row in this many belong to the bulk.
const ROWS_PER_OUTLIER: i64 = 1024;

/// A narrow scale must leave this many bits to all but the smallest sixteenth of the rows.
const LEAST_BITS: i32 = 8;

/// How many rows have each exponent field, for one output's gradients and then its hessians.
///
/// Field 0 (zero and subnormal numbers, which count as zero) is never read, so it need not be counted.
pub type Exponents = [[i64; EXPONENTS]; 2];

/// A value is `2^-shift` times its integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    /// The power of two by which values are multiplied.
    pub shift: i32,
    /// Whether the bulk needs more than 20 bits.
    pub wide: bool,
}

impl Scale {
    /// The scale for values with these exponents. Errors below `negligible` need no wide scale.
    pub fn fit(counts: &[i64; EXPONENTS], negligible: f64) -> Self {
        let rows: i64 = counts[1..].iter().sum();
        if rows == 0 {
            return Self { shift: 0, wide: false };
        }
        // The least power of two that all but `above` rows are below.
        let ceiling = |above: i64| {
            let mut seen = 0;
            let field = (1..EXPONENTS).rev().find(|&field| {
                seen += counts[field];
                seen > above
            });
            field.unwrap_or(1) as i32 - 126
        };
        let (bulk, small) = (ceiling(rows / ROWS_PER_OUTLIER), ceiling(rows - 1 - rows / 16));
        let narrow = BULK_BITS[0] - bulk;
        let wants_wide = small + narrow <= LEAST_BITS && libm::exp2(f64::from(-narrow)) > negligible;

        // Every sum must fit 62 bits, and the factor must be a normal `f32`.
        let bound: f64 =
            (1..EXPONENTS).map(|field| libm::scalbn(counts[field] as f64, field as i32 - 126)).sum();
        let shift = (BULK_BITS[usize::from(wants_wide)] - bulk).min(61 - libm::ilogb(bound)).clamp(-126, 100);
        Self { shift, wide: shift > narrow }
    }

    /// What values are multiplied by.
    pub fn factor(self) -> f32 {
        libm::scalbnf(1.0, self.shift)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit(values: impl IntoIterator<Item = f32>) -> Scale {
        let mut counts = [0; EXPONENTS];
        values.into_iter().for_each(|value| counts[(value.abs().to_bits() >> 23) as usize] += 1);
        Scale::fit(&counts, 0.0)
    }

    #[test]
    fn one_wild_value_leaves_the_scale_to_the_rest() {
        let rest = || (0..10_000).map(|i| 1.0 + i as f32 / 20_000.0);
        assert_eq!(fit(rest()), Scale { shift: 19, wide: false });
        assert_eq!(fit(rest().chain([1e9])), fit(rest()));
    }

    #[test]
    fn widely_spread_values_get_a_wide_scale() {
        let scale = fit((0..10_000).map(|i| 10f32.powf(i as f32 * 12e-4 - 6.0)));
        assert_eq!(scale, Scale { shift: 21, wide: true });
    }

    #[test]
    fn sums_fit_62_bits_whatever_the_outliers() {
        for outlier in [1e15, 1e30, f32::MAX] {
            let scale = fit(std::iter::repeat_n(1.0, 10_000).chain([outlier; 3]));
            assert!(3.0 * f64::from(outlier) * f64::from(scale.factor()) < 2f64.powi(62));
        }
    }
}
