//! Leaf weights and gains, in fixed-point units. A pair is `[gradient, hessian]`.

use crate::math::Real;

/// Which formula for gain a grove needs. Each later form costs more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Only the L2 penalty.
    Plain,
    /// Also the L1 penalty and bounds on weights. A split against a monotone constraint is refused.
    Bounded,
    /// As `Bounded`, but children against a monotone constraint share one weight. For vector leaves.
    Pooled,
}

/// The penalties on one output's leaf, and the range that its weight must lie in.
#[derive(Clone, Copy, Debug)]
pub struct Penalty<R> {
    /// The L2 penalty.
    pub lambda: R,
    /// The L1 penalty.
    pub alpha: R,
    /// The least and the greatest weight.
    pub bounds: [R; 2],
}

/// The weight that minimises a leaf's loss.
#[inline(always)]
pub fn weight<R: Real>([gradient, hessian]: [R; 2], penalty: Penalty<R>) -> R {
    let zero = R::from(0.0);
    let pull = gradient.greater(-penalty.alpha).lesser(penalty.alpha) - gradient;
    let free = R::select(zero.less(hessian), pull * (hessian + penalty.lambda).reciprocal(), zero);
    free.greater(penalty.bounds[0]).lesser(penalty.bounds[1])
}

/// Twice the loss that a leaf of this weight saves.
#[inline(always)]
fn gain_at<R: Real>([gradient, hessian]: [R; 2], weight: R, penalty: Penalty<R>) -> R {
    let two = R::from(2.0);
    -(weight * (two * gradient + (hessian + penalty.lambda) * weight) + two * penalty.alpha * weight.abs())
}

/// Twice the loss that a leaf saves.
#[inline(always)]
pub fn leaf_gain<R: Real>(form: Form, pair: [R; 2], penalty: Penalty<R>) -> R {
    let gain = match form {
        Form::Plain => pair[0] * (pair[0] * (pair[1] + penalty.lambda).reciprocal()),
        Form::Bounded | Form::Pooled => gain_at(pair, weight(pair, penalty), penalty),
    };
    R::select(R::from(0.0).less(pair[1]), gain, R::from(0.0))
}

#[inline(always)]
fn is_ordered<R: Real>([left, right]: [R; 2], direction: R) -> R::Bool {
    (direction * left).at_most(direction * right)
}

/// The weights of two children, split on a feature whose monotone `direction` is -1, 0 or 1.
#[inline(always)]
pub fn child_weights<R: Real>(
    form: Form,
    [left, right]: [[R; 2]; 2],
    penalty: Penalty<R>,
    direction: R,
) -> [R; 2] {
    let weights = [weight(left, penalty), weight(right, penalty)];
    if form != Form::Pooled {
        return weights;
    }
    // The shared weight still stands in two leaves, so it pays both penalties twice.
    let twice =
        Penalty { lambda: penalty.lambda + penalty.lambda, alpha: penalty.alpha + penalty.alpha, ..penalty };
    let shared = weight([left[0] + right[0], left[1] + right[1]], twice);
    let ordered = is_ordered(weights, direction);
    [R::select(ordered, weights[0], shared), R::select(ordered, weights[1], shared)]
}

/// The gains of two children together; −∞ if they break a monotone constraint.
#[inline(always)]
pub fn children_gain<R: Real>(form: Form, sides: [[R; 2]; 2], penalty: Penalty<R>, direction: R) -> R {
    if form == Form::Plain {
        return leaf_gain(form, sides[0], penalty) + leaf_gain(form, sides[1], penalty);
    }
    let weights = child_weights(form, sides, penalty, direction);
    let gain = gain_at(sides[0], weights[0], penalty) + gain_at(sides[1], weights[1], penalty);
    R::select(is_ordered(weights, direction), gain, R::from(f32::NEG_INFINITY))
}

/// The value of a leaf of this weight. A value so small that sums of it could be subnormal becomes zero.
#[inline(always)]
pub fn leaf_value<R: Real>(weight: R, factors: [R; 2]) -> R {
    let value = weight * factors[0] * factors[1];
    R::select(value.abs().less(R::from(1e-30)), R::from(0.0), value)
}
