//! Gauss-Legendre quadrature on [0, 1].

use std::f64::consts::PI;

use bytemuck::{Pod, Zeroable};

/// The points that one pass over a tree takes at once.
pub const POINTS: usize = 4;

/// Some points of a quadrature rule.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Rule {
    /// Chances that a feature is present, all above 0 and below 1.
    pub points: [f32; POINTS],
    /// Their weights in the integral.
    pub weights: [f32; POINTS],
    /// Their weights in the bias, which takes the value of the root.
    pub bias: [f32; POINTS],
}

impl Rule {
    /// Adds to the bias the value of a tree with no feature present, and to the integral nothing.
    pub(super) const ORIGIN: Self =
        Self { points: [1e-12; POINTS], weights: [0.0; POINTS], bias: [1.0 / POINTS as f32; POINTS] };

    /// The passes that a tree needs if a path tests at most this many different features.
    ///
    /// `n` points are exact for `2n` features. Past 64 features, `4 sqrt(features)` points leave an error
    /// far below rounding: the integrand is an average of bounded numbers over that many coin tosses, so
    /// its Chebyshev coefficients fall as `exp(-k² / (2 features))`.
    pub(super) fn passes(features: usize) -> usize {
        features.div_ceil(2).min(4 * (features.isqrt() + 1)).div_ceil(POINTS)
    }

    /// The rule of `passes * POINTS` points.
    pub(super) fn all(passes: usize) -> impl Iterator<Item = Self> {
        (0..passes).map(move |pass| {
            let pairs: [_; POINTS] = std::array::from_fn(|at| point(passes * POINTS, pass * POINTS + at));
            Self { points: pairs.map(|pair| pair.0), weights: pairs.map(|pair| pair.1), bias: [0.0; POINTS] }
        })
    }
}

/// A root of the Legendre polynomial of this degree, by Newton's method, and its weight.
fn point(degree: usize, index: usize) -> (f32, f32) {
    let n = degree as f64;
    let (mut x, mut slope) = (libm::cos(PI * (index as f64 + 0.75) / (n + 0.5)), 0.0);
    for _ in 0..6 {
        let (mut lower, mut value) = (1.0, x);
        for k in (1..degree).map(|k| k as f64) {
            (lower, value) = (value, ((2.0 * k + 1.0) * x * value - k * lower) / (k + 1.0));
        }
        slope = n * (lower - x * value) / (1.0 - x * x);
        x -= value / slope;
    }
    (((1.0 - x) / 2.0) as f32, (1.0 / ((1.0 - x * x) * slope * slope)) as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_integrates_the_powers_of_as_many_features_as_it_is_chosen_for() {
        for features in [1, 8, 9, 16, 17, 64, 100, 1000] {
            for power in [0, features / 2, features - 1] {
                let terms = Rule::all(Rule::passes(features))
                    .flat_map(|rule| rule.points.into_iter().zip(rule.weights));
                let integral: f64 =
                    terms.map(|(t, w)| f64::from(w) * libm::pow(t.into(), power as f64)).sum();
                assert!(
                    (integral - 1.0 / (power + 1) as f64).abs() < 1e-7,
                    "{features}, {power}: {integral}"
                );
            }
        }
    }
}
