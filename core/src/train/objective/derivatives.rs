//! The gradient and hessian of each objective that looks at one row at a time.

use crate::math::{Real, TINY, clamp, divide, equal, exp, hypot, indicator, ln_1p, tanh};
use crate::train::scoring::Cell;

/// The floor of a hessian that would otherwise vanish.
pub(super) const LEAST_HESSIAN: f32 = 1e-16;

/// The width of the smoothing of the quantile loss, as a share of the residuals' scale.
const QUANTILE_SMOOTHING: f32 = 0.04;

/// Applies the first setting, `scale_pos_weight`, to a row labelled 1.
#[inline(always)]
fn favour_positive<R: Real>(cell: Cell<R>, [gradient, hessian]: [R; 2]) -> [R; 2] {
    let factor = R::select(equal(cell.label, 1.0.into()), cell.settings[0], 1.0.into());
    [gradient * factor, hessian * factor]
}

#[inline(always)]
pub fn squared_error<R: Real>(cell: Cell<R>) -> [R; 2] {
    favour_positive(cell, [cell.prediction - cell.label, 1.0.into()])
}

#[inline(always)]
pub fn squared_log_error<R: Real>(cell: Cell<R>) -> [R; 2] {
    let (one, prediction) = (R::from(1.0), clamp(cell.prediction, -1.0 + 1e-6, 1e30));
    let (residual, slope) = (ln_1p(prediction) - ln_1p(cell.label), (prediction + one).reciprocal());
    [residual * slope, ((one - residual) * slope * slope).greater(1e-6.into())]
}

/// The prediction is a probability.
#[inline(always)]
pub fn logistic<R: Real>(cell: Cell<R>) -> [R; 2] {
    let variance = cell.prediction * (R::from(1.0) - cell.prediction);
    favour_positive(cell, [cell.prediction - cell.label, variance.greater(LEAST_HESSIAN.into())])
}

#[inline(always)]
pub fn hinge<R: Real>(cell: Cell<R>) -> [R; 2] {
    let sign = cell.label + cell.label - 1.0.into();
    let pulls = (cell.prediction * sign).less(1.0.into());
    [R::select(pulls, -sign, 0.0.into()), R::select(pulls, 1.0.into(), LEAST_HESSIAN.into())]
}

/// The residual, and `1 / sqrt(1 + (residual / width)^2)` for the width in the first setting.
#[inline(always)]
fn softened<R: Real>(cell: Cell<R>) -> [R; 2] {
    let (residual, width) = (cell.prediction - cell.label, cell.settings[0].abs());
    let length = hypot(width, residual);
    [residual, R::select(length.less(TINY.into()), 1.0.into(), divide(width, length))]
}

/// The first setting is the slope.
#[inline(always)]
pub fn pseudo_huber<R: Real>(cell: Cell<R>) -> [R; 2] {
    let [residual, share] = softened(cell);
    [residual * share, share * share * share]
}

/// The first setting is the residuals' scale. The hessian is that of a parabola above the smoothed loss.
#[inline(always)]
pub fn absolute_error<R: Real>(cell: Cell<R>) -> [R; 2] {
    let [residual, share] = softened(cell);
    [residual * share, share]
}

/// The settings are the residuals' scale and the level.
#[inline(always)]
pub fn quantile<R: Real>(cell: Cell<R>) -> [R; 2] {
    let ([scale, level], zero, half) = (cell.settings, R::from(0.0), R::from(0.5));
    let x = divide(cell.prediction - cell.label, scale * QUANTILE_SMOOTHING.into());
    let side = tanh(x);
    let secant = R::select(x.abs().less(1e-4.into()), 1.0.into(), divide(side, x)).greater(3e-4.into());
    let pair = [scale * (side * half + half - level), secant * (0.5 / QUANTILE_SMOOTHING).into()];
    // With no scale the fit is already perfect.
    let fits = (scale * QUANTILE_SMOOTHING.into()).less(TINY.into());
    [R::select(fits, zero, pair[0]), R::select(fits, zero, pair[1])]
}

/// By the prediction, for the level in the first setting.
#[inline(always)]
pub fn expectile<R: Real>(cell: Cell<R>) -> [R; 2] {
    let (residual, level) = (cell.prediction - cell.label, cell.settings[0]);
    let share = R::select(residual.less(0.0.into()), level, R::from(1.0) - level);
    [share * residual, share]
}

/// The first setting is `max_delta_step`, which damps the steps.
#[inline(always)]
pub fn poisson<R: Real>(cell: Cell<R>) -> [R; 2] {
    [exp(cell.prediction) - cell.label, exp(cell.prediction + cell.settings[0])]
}

#[inline(always)]
pub fn gamma<R: Real>(cell: Cell<R>) -> [R; 2] {
    let ratio = cell.label * exp(-cell.prediction);
    favour_positive(cell, [R::from(1.0) - ratio, ratio])
}

/// The first setting is the variance power.
#[inline(always)]
pub fn tweedie<R: Real>(cell: Cell<R>) -> [R; 2] {
    let (falling, rising) = (R::from(1.0) - cell.settings[0], R::from(2.0) - cell.settings[0]);
    let (seen, expected) = (cell.label * exp(falling * cell.prediction), exp(rising * cell.prediction));
    [expected - seen, rising * expected - falling * seen]
}

/// The prediction is the probability of the column's class.
#[inline(always)]
pub fn softmax<R: Real>(cell: Cell<R>) -> [R; 2] {
    let chance = cell.prediction;
    let curvature = (chance + chance) * (R::from(1.0) - chance);
    [chance - indicator(equal(cell.label, cell.column)), curvature.greater(LEAST_HESSIAN.into())]
}
