//! Elementary functions made of [`Real`]'s operations, within a few units in the last place.
//!
//! Each takes any input, treats NaN and the infinities as the standard function does, and gives the same
//! result whether or not a device flushes subnormal numbers. The price is that magnitudes below [`TINY`]
//! may count as zero.

use std::f32::consts::LOG2_E;

use super::Real;

/// 2^-100. Adding a subnormal number cannot change a number of this size.
pub const TINY: f32 = f32::from_bits(27 << 23);

/// `ln 2` in two parts. The first is short, so that its product with an exponent is exact.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];

/// `x`, or zero if its magnitude is below [`TINY`].
#[inline(always)]
pub fn flush<R: Real>(x: R) -> R {
    R::select(x.abs().less(TINY.into()), 0.0.into(), x)
}

/// Whether `a == b`.
#[inline(always)]
pub fn equal<R: Real>(a: R, b: R) -> R::Bool {
    a.at_most(b) & b.at_most(a)
}

/// 1 where `condition` holds, otherwise 0.
#[inline(always)]
pub fn indicator<R: Real>(condition: R::Bool) -> R {
    R::select(condition, 1.0.into(), 0.0.into())
}

/// `x`, moved into `low..=high`. NaN stays NaN.
#[inline(always)]
pub fn clamp<R: Real>(x: R, low: f32, high: f32) -> R {
    R::from(high).lesser(R::from(low).greater(x))
}

/// The polynomial with these coefficients, the highest power's first.
#[inline(always)]
pub fn polynomial<R: Real, const N: usize>(x: R, coefficients: [f32; N]) -> R {
    let mut sum = R::from(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum * x + coefficient.into();
    }
    sum
}

/// `a / b`.
#[inline(always)]
pub fn divide<R: Real>(a: R, b: R) -> R {
    let size = b.abs();
    // Brings the divisor into the range of `reciprocal`.
    let factor = R::select(size.less(1e30.into()), 1.0.into(), (1.0 / 256.0).into());
    let inverse = R::select(size.less(TINY.into()), f32::INFINITY.into(), (size * factor).reciprocal());
    let inverse = R::select(R::from(f32::MAX).less(size), 0.0.into(), inverse);
    let quotient = flush(flush(a) * inverse * factor);
    R::select(b.at_most((-TINY).into()), -quotient, quotient)
}

/// The square root.
#[inline(always)]
pub fn sqrt<R: Real>(x: R) -> R {
    let half = R::from(0.5);
    // Halving and negating the bits gives 1/sqrt(x) to within 4%. Each Newton step squares that error.
    let mut inverse = x.map_bits(1, -1, 0x5f37_5a86);
    for _ in 0..2 {
        inverse = inverse * (R::from(1.5) - x * inverse * inverse * half);
    }
    let root = x * inverse;
    let root = root + root * (half - root * inverse * half);
    let special = R::select(x.at_most((-TINY).into()), f32::NAN.into(), flush(x));
    R::select(R::from(TINY).at_most(x) & x.at_most(f32::MAX.into()), root, special)
}

/// The least argument for which [`exp`] is not zero.
const LEAST_EXPONENT: f32 = -86.0;

/// `[p, q]` with `exp(x) = 2 p (1 + q)`, where `p` is a power of two and `|q| < 0.42`.
#[inline(always)]
fn exp_parts<R: Real>(x: R) -> [R; 2] {
    let x = clamp(x, LEAST_EXPONENT, 89.0);
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
    let rounder = R::from(12_582_912.0);
    let shifted = x * LOG2_E.into() + rounder;
    let n = shifted - rounder;
    let r = x - n * LN_2[0].into() - n * LN_2[1].into();
    let series = polynomial(r, [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5]);
    [shifted.map_bits(0, 1 << 23, 126 << 23), r + r * r * series]
}

/// `e^x`; zero below -86.
#[inline(always)]
pub fn exp<R: Real>(x: R) -> R {
    let [power, rest] = exp_parts(x);
    R::select(x.less(LEAST_EXPONENT.into()), 0.0.into(), (rest + rest + 2.0.into()) * power)
}

/// `e^x - 1`.
#[inline(always)]
pub fn exp_m1<R: Real>(x: R) -> R {
    let [power, rest] = exp_parts(flush(x));
    (power * rest + (power - 0.5.into())) * 2.0.into()
}

/// The natural logarithm.
#[inline(always)]
pub fn ln<R: Real>(x: R) -> R {
    // x = 2^n m, with m between sqrt(1/2) and sqrt(2).
    let least = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let shifted = x.map_bits(0, 1, 1f32.to_bits() - least);
    let n = shifted.map_bits(23, 1, 8_388_608f32.to_bits()) - (8_388_608.0 + 127.0).into();
    let f = shifted.mask_bits((1 << 23) - 1).map_bits(0, 1, least) - 1.0.into();
    // ln(1 + f) = 2 atanh(s), and 2s = f - sf.
    let s = f * (f + 2.0.into()).reciprocal();
    let series = s * s * polynomial(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0]);
    let value = n * LN_2[0].into() + (f - (s * (f - series) - n * LN_2[1].into()));

    let special = R::select(x.less(f32::MIN_POSITIVE.into()), f32::NEG_INFINITY.into(), x);
    let special = R::select(x.at_most((-f32::MIN_POSITIVE).into()), f32::NAN.into(), special);
    R::select(R::from(f32::MIN_POSITIVE).at_most(x) & x.at_most(f32::MAX.into()), value, special)
}

/// `ln(1 + x)`.
#[inline(always)]
pub fn ln_1p<R: Real>(x: R) -> R {
    let (x, one) = (flush(x), R::from(1.0));
    let sum = one + x;
    let rounded_off = (x - (sum - one)) * sum.reciprocal();
    ln(sum) + R::select(R::from(0.0).less(sum) & sum.less(1e7.into()), rounded_off, 0.0.into())
}

/// `1 / (1 + e^-x)`.
#[inline(always)]
pub fn sigmoid<R: Real>(x: R) -> R {
    let small = exp(-x.abs());
    R::select(x.less(0.0.into()), small, 1.0.into()) * (small + 1.0.into()).reciprocal()
}

/// `ln(1 + e^x)`.
#[inline(always)]
pub fn softplus<R: Real>(x: R) -> R {
    x.greater(0.0.into()) + ln_1p(exp(-x.abs()))
}

/// The hyperbolic tangent.
#[inline(always)]
pub fn tanh<R: Real>(x: R) -> R {
    let x = clamp(flush(x), -10.0, 10.0);
    let grown = exp_m1(x + x);
    grown * (grown + 2.0.into()).reciprocal()
}

/// `sqrt(a^2 + b^2)` for finite numbers, with no overflow on the way.
#[inline(always)]
pub fn hypot<R: Real>(a: R, b: R) -> R {
    let (small, large) = (a.abs().lesser(b.abs()), flush(b.abs().greater(a.abs())));
    let ratio = divide(small, large.greater(TINY.into()));
    large * sqrt(ratio * ratio + 1.0.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Floats of both signs and every size from `TINY` up, with the special ones.
    fn inputs() -> impl Iterator<Item = f32> {
        let sizes = (TINY.to_bits()..f32::MAX.to_bits()).step_by(20_011).map(f32::from_bits);
        sizes.chain([1.0, f32::MAX, f32::INFINITY, f32::NAN]).flat_map(|x| [x, -x]).chain([0.0])
    }

    fn assert_close(name: &str, x: f32, found: f32, exact: f64) {
        let close = (f64::from(found) - exact).abs() <= 3e-7 * exact.abs();
        let vanished = found == 0.0 && exact.abs() < 1.001 * f64::from(TINY);
        let same = found == exact as f32 || (found.is_nan() && exact.is_nan());
        assert!((close && exact.is_finite()) || vanished || same, "{name}({x:e}) = {found:e}, not {exact:e}");
        assert!(!found.is_subnormal(), "{name}({x:e}) is subnormal");
    }

    #[test]
    fn functions_match_double_precision_on_every_kind_of_input() {
        for x in inputs() {
            let wide = f64::from(x);
            assert_close("sqrt", x, sqrt(x), wide.sqrt());
            assert_close("exp", x, exp(x), wide.exp());
            assert_close("exp_m1", x, exp_m1(x), wide.exp_m1());
            assert_close("ln", x, ln(x), wide.ln());
            assert_close("ln_1p", x, ln_1p(x), wide.ln_1p());
            assert_close("sigmoid", x, sigmoid(x), 1.0 / (1.0 + (-wide).exp()));
            assert_close("softplus", x, softplus(x), wide.max(0.0) + (-wide.abs()).exp().ln_1p());
            assert_close("tanh", x, tanh(x), wide.tanh());
            for other in [0.0, -3.0, 1e-20, 3e37] {
                assert_close("divide", x, divide(other, x), f64::from(other) / wide);
                assert_close("divide", x, divide(x, other), wide / f64::from(other));
                if x.abs() < 1e38 {
                    assert_close("hypot", x, hypot(x, other), wide.hypot(other.into()));
                }
            }
        }
    }

    #[test]
    fn a_subnormal_input_gives_the_result_of_zero() {
        let all: [fn(f32) -> f32; 8] = [sqrt, exp, exp_m1, ln, ln_1p, sigmoid, softplus, tanh];
        for (function, x) in all.into_iter().flat_map(|function| [(function, 1e-40), (function, -1e-40)]) {
            assert_eq!(function(x).to_bits(), function(0.0).to_bits());
        }
    }

    #[test]
    fn the_landmarks_are_exact() {
        assert_eq!(
            [exp(0.0), ln(1.0), sigmoid(0.0), sigmoid(99.0), sigmoid(-99.0)],
            [1.0, 0.0, 0.5, 1.0, 0.0]
        );
    }
}
