//! The accelerated failure time model: `ln(time) = margin + scale * noise`.
//!
//! The chance of an interval is a difference of two tails of the noise. Working with their logarithms, on
//! the side where they are small, keeps single precision accurate however far off the margin is.

use super::derivatives::LEAST_HESSIAN;
use crate::math::{Real, clamp, divide, exp, exp_m1, indicator, ln, ln_1p, polynomial, sigmoid, softplus};
use crate::train::scoring::Cell;

/// The bound on gradients and hessians.
const STEEPEST: f32 = 15.0;

/// `-ln(1e-12)`, the bound on a row's loss.
const GREATEST_LOSS: f32 = 27.631_021;

/// An interval of noise narrower than this has the chance of its middle, times its width.
const NARROW: f32 = 0.01;

/// Noise beyond this counts as this.
const FARTHEST: f32 = 1e9;

/// The negative logarithm of a chance or a density, with its first two derivatives.
pub type Surprise<R> = [R; 3];

/// A distribution of the noise.
pub trait Noise {
    /// The density at `z`.
    fn density<R: Real>(z: R) -> Surprise<R>;

    /// The chance of more than `z`.
    fn above<R: Real>(z: R) -> Surprise<R>;

    /// The chance of more than `z` where `upper` holds, and otherwise of less. By default, symmetric.
    #[inline(always)]
    fn tail<R: Real>(z: R, upper: R::Bool) -> Surprise<R> {
        let [value, slope, curvature] = Self::above(R::select(upper, z, -z));
        [value, R::select(upper, slope, -slope), curvature]
    }
}

#[inline(always)]
fn choose<R: Real>(condition: R::Bool, yes: Surprise<R>, no: Surprise<R>) -> Surprise<R> {
    [
        R::select(condition, yes[0], no[0]),
        R::select(condition, yes[1], no[1]),
        R::select(condition, yes[2], no[2]),
    ]
}

pub struct Normal;

/// With `t = 4 / (4 + z)`, the normal hazard at `z >= 0` is `z + t * this polynomial of (2t - 1)`. The
/// coefficients are a least-squares fit, within 7e-7 of the second term.
const HAZARD_EXCESS: [f32; 10] = [
    -0.000_900_224_5,
    -0.001_018_491,
    0.004_304_876_6,
    0.007_756_648,
    -0.008_082_164,
    -0.034_491_107,
    -0.016_934_084,
    0.100_480_594,
    0.295_553_5,
    0.451_214_46,
];

impl Noise for Normal {
    #[inline(always)]
    fn density<R: Real>(z: R) -> Surprise<R> {
        [z * z * 0.5.into() + 0.918_938_5.into(), z, 1.0.into()]
    }

    #[inline(always)]
    fn above<R: Real>(z: R) -> Surprise<R> {
        let (one, size) = (R::from(1.0), z.abs());
        let t = (size * 0.25.into() + one).reciprocal();
        let excess = t * polynomial(t + t - one, HAZARD_EXCESS);
        let (hazard, peak) = (size + excess, Self::density(z)[0]);
        let far = [peak + ln(hazard), hazard, hazard * excess];

        let density = exp(-peak);
        let below = density * hazard.reciprocal();
        let hazard = density * (one - below).reciprocal();
        choose(z.less(0.0.into()), [-ln_1p(-below), hazard, hazard * (hazard - z)], far)
    }
}

pub struct Logistic;

impl Noise for Logistic {
    #[inline(always)]
    fn density<R: Real>(z: R) -> Surprise<R> {
        let [value, slope, curvature] = Self::above(z);
        [value + value - z, slope + slope - 1.0.into(), curvature + curvature]
    }

    #[inline(always)]
    fn above<R: Real>(z: R) -> Surprise<R> {
        let small = sigmoid(-z.abs());
        [softplus(z), sigmoid(z), small * (R::from(1.0) - small)]
    }
}

pub struct Extreme;

impl Noise for Extreme {
    #[inline(always)]
    fn density<R: Real>(z: R) -> Surprise<R> {
        let [power, ..] = Self::above(z);
        [power - z, power - 1.0.into(), power]
    }

    #[inline(always)]
    fn above<R: Real>(z: R) -> Surprise<R> {
        [exp(clamp(z, -60.0, 30.0)); 3]
    }

    #[inline(always)]
    fn tail<R: Real>(z: R, upper: R::Bool) -> Surprise<R> {
        let above = Self::above(z);
        let chance = -exp_m1(-above[0]);
        let slope = above[0] * exp(-above[0]) * chance.reciprocal();
        let value = R::select(z.less((-20.0).into()), -z, -ln(chance));
        choose(upper, above, [value, -slope, slope * (slope - 1.0.into() + above[0])])
    }
}

/// The loss of a row, with its derivatives by the noise. The first setting is the scale, and the second
/// is its inverse.
#[inline(always)]
fn surprise<R: Real, N: Noise>(cell: Cell<R>) -> Surprise<R> {
    let (zero, one, [scale, inverse]) = (R::from(0.0), R::from(1.0), cell.settings);
    let (low, high) =
        ((ln(cell.label) - cell.prediction) * inverse, (ln(cell.upper) - cell.prediction) * inverse);
    let (low, high) = (clamp(low, -FARTHEST, FARTHEST), clamp(high, -FARTHEST, FARTHEST));

    let is_exact = cell.upper.at_most(cell.label);
    let width = ln_1p(divide(cell.upper - cell.label, cell.label)) * inverse;
    let mut point = N::density((low + high) * 0.5.into());
    point[0] = point[0] + ln(R::select(is_exact, scale * cell.label, divide(one, width)));

    let upper = zero.less(low + high);
    let near = N::tail(R::select(upper, low, high), upper);
    let far = N::tail(R::select(upper, high, low), upper);
    // The far tail as a share of the near one. Where both were clamped alike, the far one is nothing.
    let gap = R::select(near[0].less(far[0]), near[0] - far[0], f32::NEG_INFINITY.into());
    let (share, rest) = (exp(gap), -exp_m1(gap));
    let stretch = divide(one, rest);
    let spread = (near[1] - far[1]) * stretch;
    let interval = [
        near[0] - ln(rest),
        (near[1] - share * far[1]) * stretch,
        (near[2] - share * far[2]) * stretch + share * spread * spread,
    ];
    choose(is_exact | width.less(NARROW.into()), point, interval)
}

#[inline(always)]
pub fn derivatives<R: Real, N: Noise>(cell: Cell<R>) -> [R; 2] {
    let ([_, slope, curvature], inverse) = (surprise::<R, N>(cell), cell.settings[1]);
    [
        clamp(-slope * inverse, -STEEPEST, STEEPEST),
        clamp(curvature * inverse * inverse, LEAST_HESSIAN, STEEPEST),
    ]
}

#[inline(always)]
pub fn loss<R: Real, N: Noise>(cell: Cell<R>) -> [R; 2] {
    [R::from(GREATEST_LOSS).lesser(surprise::<R, N>(cell)[0]), 1.0.into()]
}

/// Whether the predicted time is within the bounds.
#[inline(always)]
pub fn in_interval<R: Real>(cell: Cell<R>) -> [R; 2] {
    let time = exp(cell.prediction);
    [indicator(cell.label.at_most(time) & time.at_most(cell.upper)), 1.0.into()]
}

/// Whether the bounds hold no positive time.
#[inline(always)]
pub fn bad_bounds<R: Real>(cell: Cell<R>) -> [R; 2] {
    let (zero, Cell { label: lower, upper, .. }) = (R::from(0.0), cell);
    let sound =
        zero.at_most(lower) & lower.at_most(f32::MAX.into()) & lower.at_most(upper) & zero.less(upper);
    [indicator(!sound), 1.0.into()]
}
