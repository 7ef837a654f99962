//! The loss of one row in each metric that is a weighted mean, with the row's count.

use crate::math::{Real, TINY, divide, equal, exp, hypot, indicator, ln, ln_1p, polynomial};
use crate::train::objective::derivatives;
use crate::train::scoring::Cell;

/// The floor under a probability or a rate, inside a logarithm.
const LEAST_CHANCE: f32 = 1e-16;

#[inline(always)]
fn once<R: Real>(loss: R) -> [R; 2] {
    [loss, 1.0.into()]
}

#[inline(always)]
fn surprise<R: Real>(chance: R) -> R {
    -ln(R::from(LEAST_CHANCE).greater(chance))
}

/// The cell with its label and prediction multiplied by the second setting, a power of two that keeps the
/// loss within single precision.
#[inline(always)]
fn scaled<R: Real>(cell: Cell<R>) -> Cell<R> {
    Cell { prediction: cell.prediction * cell.settings[1], label: cell.label * cell.settings[1], ..cell }
}

#[inline(always)]
fn residual<R: Real>(cell: Cell<R>) -> R {
    let cell = scaled(cell);
    cell.label - cell.prediction
}

#[inline(always)]
pub fn squared<R: Real>(cell: Cell<R>) -> [R; 2] {
    let residual = residual(cell);
    once(residual * residual)
}

#[inline(always)]
pub fn squared_log<R: Real>(cell: Cell<R>) -> [R; 2] {
    squared(Cell { prediction: ln_1p(cell.prediction), label: ln_1p(cell.label), ..cell })
}

#[inline(always)]
pub fn absolute<R: Real>(cell: Cell<R>) -> [R; 2] {
    once(residual(cell).abs())
}

#[inline(always)]
pub fn relative<R: Real>(cell: Cell<R>) -> [R; 2] {
    // The difference of the halves cannot overflow.
    let half = R::from(0.5);
    once(divide(cell.label * half - cell.prediction * half, cell.label).abs() * 2.0.into())
}

/// `slope^2 (sqrt(1 + (residual / slope)^2) - 1)` for the slope in the first setting, with no cancellation.
#[inline(always)]
pub fn pseudo_huber<R: Real>(cell: Cell<R>) -> [R; 2] {
    let (residual, slope) = (residual(cell), cell.settings[0].abs());
    let knee = (slope * cell.settings[1]).greater(TINY.into());
    once(divide(residual, hypot(knee, residual) + knee) * residual * slope)
}

#[inline(always)]
pub fn log<R: Real>(cell: Cell<R>) -> [R; 2] {
    let one = R::from(1.0);
    once(cell.label * surprise(cell.prediction) + (one - cell.label) * surprise(one - cell.prediction))
}

/// The first setting is the threshold.
#[inline(always)]
pub fn error<R: Real>(cell: Cell<R>) -> [R; 2] {
    once(R::select(cell.settings[0].less(cell.prediction), R::from(1.0) - cell.label, cell.label))
}

/// The prediction is a class.
#[inline(always)]
pub fn class_error<R: Real>(cell: Cell<R>) -> [R; 2] {
    once(indicator(!equal(cell.prediction, cell.label)))
}

/// A row counts in its label's column alone.
#[inline(always)]
pub fn class_log<R: Real>(cell: Cell<R>) -> [R; 2] {
    let counts = equal(cell.label, cell.column);
    [R::select(counts, surprise(cell.prediction), 0.0.into()), indicator(counts)]
}

/// `ln(n!)` for any `n >= 0`, by Stirling's series at `n + 4`.
#[inline(always)]
fn ln_factorial<R: Real>(n: R) -> R {
    let x = n + 4.0.into();
    let inverse = x.lesser(1e30.into()).reciprocal();
    let series = inverse * polynomial(inverse * inverse, [1.0 / 1260.0, -1.0 / 360.0, 1.0 / 12.0]);
    // (n + 1)(n + 2)(n + 3) / x^3, which cannot overflow.
    let steps = (n + 1.0.into()) * inverse * ((n + 2.0.into()) * inverse) * ((n + 3.0.into()) * inverse);
    (n + 0.5.into()) * ln(x) - x + (series + 0.918_938_5.into() - ln(steps))
}

#[inline(always)]
pub fn poisson<R: Real>(cell: Cell<R>) -> [R; 2] {
    once(
        ln_factorial(cell.label)
            + cell.prediction.greater(0.0.into())
            + cell.label * surprise(cell.prediction),
    )
}

#[inline(always)]
pub fn gamma<R: Real>(cell: Cell<R>) -> [R; 2] {
    let mean = R::from(1e-6).greater(cell.prediction);
    once(divide(cell.label, mean) + ln(mean))
}

#[inline(always)]
pub fn gamma_deviance<R: Real>(cell: Cell<R>) -> [R; 2] {
    let ratio = divide(cell.label + 1e-6.into(), cell.prediction + 1e-6.into());
    once((ratio - 1.0.into() - ln(ratio)) * 2.0.into())
}

/// The first setting is the variance power.
#[inline(always)]
pub fn tweedie<R: Real>(cell: Cell<R>) -> [R; 2] {
    let (falling, rising) = (R::from(1.0) - cell.settings[0], R::from(2.0) - cell.settings[0]);
    let margin = ln(cell.prediction);
    // At the power 1 the term has an infinite constant, and what is left is Poisson's.
    let seen = R::select(falling.less(0.0.into()), divide(exp(falling * margin), falling), margin);
    // A label of 0 has no such term, though a prediction of 0 makes it infinite.
    let seen = R::select(equal(cell.label, 0.0.into()), 0.0.into(), cell.label * seen);
    once(divide(exp(rising * margin), rising) - seen)
}

/// The first setting is the level.
#[inline(always)]
pub fn quantile<R: Real>(cell: Cell<R>) -> [R; 2] {
    once(derivatives::expectile(scaled(cell))[0].abs())
}

/// The first setting is the level.
#[inline(always)]
pub fn expectile<R: Real>(cell: Cell<R>) -> [R; 2] {
    once(derivatives::expectile(scaled(cell))[0] * -residual(cell))
}
