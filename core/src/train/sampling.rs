//! Which rows a round trains on.

use super::SamplingMethod;
use super::scoring::{MAGNITUDE_SHIFT, Magnitudes, Sample};

/// How a round draws its rows. A row's fate depends on the key and its number among all rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    /// How rows are drawn.
    pub method: SamplingMethod,
    /// The expected share of the rows.
    pub rate: f32,
    /// The round's random key.
    pub key: u64,
}

impl Sampling {
    /// Every row.
    pub const ALL: Self = Self { method: SamplingMethod::Uniform, rate: 1.0, key: 0 };

    /// Minimal variance sampling (Ibragimov and Gusev, 2019): chances in proportion to the magnitudes, capped
    /// at 1, that add up to the wanted number of rows. Each magnitude counts as the middle of its bin.
    pub(crate) fn by_importance(self, counts: &Magnitudes) -> Sample {
        let middle = |bin: usize| {
            let bits = (2 * bin as u32 + 1) << (MAGNITUDE_SHIFT - 1);
            f64::from(f32::from_bits(bits.min(f32::MAX.to_bits())))
        };
        let mut above = counts[1..].iter().sum::<i64>() as f64;
        let wanted = above * f64::from(self.rate);
        let (mut mass, mut rate) = (0.0, 0.0f64);
        // Capping the bins above any one overstates the sample, so the greatest such rate is the right one.
        for (bin, &count) in counts.iter().enumerate().skip(1).filter(|(_, count)| **count > 0) {
            mass += count as f64 * middle(bin);
            above -= count as f64;
            rate = rate.max((wanted - above) / mass);
        }
        Sample::Important { key: self.key, rate: (rate as f32).clamp(f32::MIN_POSITIVE, f32::MAX) }
    }
}
