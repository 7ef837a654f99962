//! Between the units of parameters and models, and a round's fixed-point units.

use super::{PlaneRules, TreeRules};
use crate::forest::Transform;
use crate::train::{Exponents, Objective, Params, Scale};

/// XGBoost makes no split that gains this much or less.
const LEAST_GAIN: f32 = 1e-6;

/// Rounding errors this far below the regularisation of a leaf cannot move it.
const NEGLIGIBLE: f64 = 1.0 / (1 << 20) as f64;

/// The fixed-point scales of one output.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scales {
    gradient: Scale,
    hessian: Scale,
}

impl Scales {
    pub fn fit(exponents: &Exponents, params: &Params) -> Self {
        let negligible = f64::from(params.lambda + params.min_child_weight) * NEGLIGIBLE;
        // Behind a link function a margin of 1 is large; otherwise only the labels say what is small.
        let has_link = params.objective.transform() != Transform::Identity
            || matches!(params.objective, Objective::LogitRaw | Objective::Rank(_));
        let gradient = Scale::fit(&exponents[0], if has_link { negligible } else { 0.0 });
        let mut hessian = Scale::fit(&exponents[1], negligible);
        if params.lambda > 0.0 {
            // Keeps `1 / (hessian + lambda)` far from the subnormal numbers.
            hessian.shift = hessian.shift.min(80 - libm::ilogbf(params.lambda));
        }
        Self { gradient, hessian }
    }

    pub fn is_wide(self) -> bool {
        self.gradient.wide || self.hessian.wide
    }

    pub fn hessian_shift(self) -> i32 {
        self.hessian.shift
    }

    pub fn weight_shift(self) -> i32 {
        self.gradient.shift - self.hessian.shift
    }

    fn gain_shift(self) -> i32 {
        self.gradient.shift + self.weight_shift()
    }
}

/// The units of one tree: the coarsest among its outputs'.
#[derive(Clone, Copy, Debug)]
pub(super) struct TreeUnits {
    pub gain_shift: i32,
    hessian_shift: i32,
    weight_shift: i32,
}

impl TreeUnits {
    pub fn of(outputs: &[Scales]) -> Self {
        let least = |shift: fn(Scales) -> i32| outputs.iter().copied().map(shift).min().unwrap_or(0);
        Self {
            gain_shift: least(Scales::gain_shift),
            hessian_shift: least(Scales::hessian_shift),
            weight_shift: least(Scales::weight_shift),
        }
    }

    /// A vector leaf's hessian is the mean over its `width` outputs.
    pub fn tree_rules(self, params: &Params, width: usize) -> TreeRules {
        TreeRules {
            min_hessian: positive(params.min_child_weight * width as f32, self.hessian_shift),
            min_gain: positive(params.gamma.max(LEAST_GAIN.next_up()), self.gain_shift),
        }
    }

    pub fn plane_rules(self, params: &Params, scales: Scales, rate: f32) -> PlaneRules {
        let or_zero = |value: f32, shift| if value > 0.0 { positive(value, shift) } else { 0.0 };
        let share = |tree: i32, own: i32| libm::scalbnf(1.0, (tree - own).max(-40));
        let to_real = -scales.weight_shift();
        let at_once = to_real.clamp(-126, 127);
        PlaneRules {
            factors: [scales.gradient.factor(), scales.hessian.factor()],
            lambda: or_zero(params.lambda, scales.hessian.shift),
            alpha: or_zero(params.alpha, scales.gradient.shift),
            max_step: if params.max_delta_step > 0.0 {
                positive(params.max_delta_step, scales.weight_shift())
            } else {
                f32::INFINITY
            },
            gain_share: share(self.gain_shift, scales.gain_shift()),
            hessian_share: share(self.hessian_shift, scales.hessian_shift()),
            weight_share: share(self.weight_shift, scales.weight_shift()),
            leaf_factors: [libm::scalbnf(1.0, at_once), or_zero(rate, to_real - at_once)],
        }
    }
}

/// `value * 2^shift`, kept positive and well inside the normal numbers.
fn positive(value: f32, shift: i32) -> f32 {
    libm::scalbn(value.into(), shift).clamp(1e-30, 1e37) as f32
}

/// A fixed-point number as a model holds it: in single precision, and finite.
pub(super) fn real(value: f64, shift: i32) -> f64 {
    (libm::scalbn(value, -shift) as f32).clamp(f32::MIN, f32::MAX).into()
}
