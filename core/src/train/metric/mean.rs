//! The weighted mean of a loss, whose terms may lie outside single precision.

use super::Metric;
use crate::Result;
use crate::train::scoring::{Pass, total};
use crate::train::{HasScores, Team};

/// The powers of two by which residuals shrink in turn, until no term overflows. The steps are short, so
/// that the greatest term is still far from underflow under any weight.
const SHRINKING: [i32; 7] = [-18, -36, -54, -72, -90, -108, -126];

/// A mean below this may have lost terms to underflow, and is taken again with residuals grown by 2^50.
const FAINT: f64 = 1e-20;
const GROWTH: i32 = 50;

/// The ratio of the pass's two sums, over all its columns.
pub(super) fn mean(team: &mut Team<impl HasScores>, pass: &Pass, metric: &Metric) -> Result<f64> {
    let mut mean_of = |pass: &Pass| -> Result<f64> {
        let sums = total(team, pass)?;
        let sum = |side: usize| sums.iter().map(|pair| pair[side]).sum::<f64>();
        Ok(sum(0) / sum(1))
    };
    let plain = mean_of(pass)?;
    // The power of the second setting by which the loss is multiplied.
    let degree = match metric {
        Metric::Rmse | Metric::Expectile { .. } => 2,
        Metric::Mae | Metric::Mphe { .. } | Metric::Quantile { .. } => 1,
        _ => return Ok(plain),
    };
    let exponents = match plain {
        _ if !plain.is_finite() => &SHRINKING[..],
        _ if plain < FAINT => &[GROWTH],
        _ => &[],
    };
    for &exponent in exponents {
        let settings = pass.settings.iter().map(|&[first, _]| [first, libm::scalbnf(1.0, exponent)]);
        let scaled = mean_of(&Pass { settings: settings.collect(), ..pass.clone() })?;
        if scaled.is_finite() {
            return Ok(libm::scalbn(scaled, -degree * exponent));
        }
    }
    Ok(plain)
}
