//! Each row's part in a metric of its query, with its part in the query's weight.
//!
//! The settings are the number of top rows that count, whether gains are exponential, and the score of a
//! query with no relevant row.

use std::f32::consts::LN_2;

use crate::math::{Real, divide, indicator, ln};
use crate::train::scoring::{Place, weigh};

/// What a row is worth at the top.
#[inline(always)]
pub fn gain<R: Real>(place: Place<R>) -> R {
    // The sum has the whole label in its low bits, which become an exponent.
    let power = (place.label.lesser(31.0.into()).greater(0.0.into()) + 8_388_608.0.into()).map_bits(
        0,
        1 << 23,
        127 << 23,
    );
    R::select(R::from(0.0).less(place.settings[1]), power - 1.0.into(), place.label)
}

/// `1 / log2(rank + 2)`.
#[inline(always)]
pub fn discount<R: Real>(rank: R) -> R {
    ln(rank + 2.0.into()).reciprocal() * LN_2.into()
}

#[inline(always)]
fn in_top<R: Real>(place: Place<R>, value: R) -> R {
    R::select(place.rank.less(place.settings[0]), value, 0.0.into())
}

/// A row's part in a score that adds up to `best` at most. The first row stands for the query.
#[inline(always)]
fn part<R: Real>(place: Place<R>, value: R, best: R) -> [R; 2] {
    let once = indicator(place.rank.at_most(0.0.into()));
    let part =
        R::select(R::from(0.0).less(best), divide(in_top(place, value), best), place.settings[2] * once);
    weigh([part, once], place.weight)
}

#[inline(always)]
pub fn discounted_gain<R: Real>(place: Place<R>) -> [R; 2] {
    [in_top(place, gain(place) * discount(place.rank)), 0.0.into()]
}

#[inline(always)]
pub fn ndcg<R: Real>(place: Place<R>) -> [R; 2] {
    part(place, discounted_gain(place)[0], place.aside)
}

/// Whether the row is relevant, and that over its place counted from 1.
#[inline(always)]
pub fn hits<R: Real>(place: Place<R>) -> [R; 2] {
    [place.label, place.label * (place.rank + 1.0.into()).reciprocal()]
}

#[inline(always)]
pub fn average_precision<R: Real>(place: Place<R>) -> [R; 2] {
    part(place, place.last[0] * hits(place)[1], place.end[0].lesser(place.settings[0]))
}

#[inline(always)]
pub fn precision<R: Real>(place: Place<R>) -> [R; 2] {
    part(place, place.label, place.size.lesser(place.settings[0]))
}

/// The share of all pairs that the predictions order as the labels do, with a tie as half. As in XGBoost,
/// equal labels stand in the order of their rows, and queries of three rows or more count equally.
#[inline(always)]
pub fn concordance<R: Real>(place: Place<R>) -> [R; 2] {
    let (one, share) = (R::from(1.0), place.size.reciprocal());
    let wrong = place.passed + place.passed + (place.tied - one) * 0.5.into();
    let counts = R::from(3.0).at_most(place.size) & R::from(0.0).less(place.weight);
    weigh([share * (one - divide(wrong, place.size - one)), share], indicator(counts))
}
