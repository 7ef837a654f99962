//! LambdaMART: a logistic loss on pairs of rows, weighed by what a swap would do to a ranking metric.

use std::f32::consts::LOG2_E;
use std::ops::Range;

use super::derivatives::LEAST_HESSIAN;
use super::{PairMethod, Ranking, RankingMeasure};
use crate::math::{Real, divide, equal, flush, hash, ln_1p, sigmoid};
use crate::train::metric::queries::{discount, gain};
use crate::train::scoring::{Entry, Lineup, Order, Pairing, Place, PlaceFormula, Step, Walk};

impl Ranking {
    /// The walk that ends in gradients. `query_norm` is the inverse of the queries' mean weight.
    pub(super) fn gradient_walk(&self, query_norm: f32, key: u64) -> Walk {
        let count = self.pairs();
        let (pairing, damp_sum, factor) = match self.pair_method {
            PairMethod::TopK => (Pairing::Top(count), self.normalization, query_norm),
            PairMethod::Mean => {
                let draws = if self.normalization { count as f32 } else { 1.0 };
                (Pairing::Drawn { count, key }, false, query_norm / draws)
            }
        };
        let settings = [self.top() as f32, self.exponential_gain.into(), damp_sum.into(), factor];
        let entries = |formulas| Walk::new(Lineup::new(Order::Prediction, true), formulas, settings);
        let entries = match self.measure {
            RankingMeasure::Pairwise => entries(&[]),
            RankingMeasure::Ndcg => entries(&[PlaceFormula::NdcgEntry]).with_ideal_gain(),
            RankingMeasure::Map => entries(&[PlaceFormula::Hits, PlaceFormula::MapEntry]),
        };
        let lambdas = Step::Lambdas { measure: self.measure, pairing, damped: self.score_normalization };
        entries.then([lambdas, Step::Map(PlaceFormula::Normalize)])
    }
}

/// A swap changes NDCG by the product of the differences in these two.
#[inline(always)]
pub fn ndcg_entry<R: Real>(place: Place<R>) -> [R; 2] {
    let share = R::select(R::from(0.0).less(place.aside), divide(gain(place), place.aside), 0.0.into());
    [share, discount(place.rank)]
}

/// A swap changes average precision by the difference in the first where it moves the relevant row down,
/// and in the second where it moves it up.
#[inline(always)]
pub fn map_entry<R: Real>(place: Place<R>) -> [R; 2] {
    let (share, inverse_rank) =
        (place.end[0].greater(1.0.into()).reciprocal(), (place.rank + 1.0.into()).reciprocal());
    let down = place.last[0] * inverse_rank - place.last[1];
    [down * share, (down + inverse_rank) * share]
}

/// The derivatives that two rows give the one placed `above`. The other gets the opposite gradient and the
/// same hessian. With `damped`, a wide gap between the predictions counts for less.
#[inline(always)]
pub fn lambda<R: Real>(measure: RankingMeasure, above: Entry<R>, below: Entry<R>, damped: R::Bool) -> [R; 2] {
    let (zero, one) = (R::from(0.0), R::from(1.0));
    let in_order = below.label.less(above.label);
    let [first, second] = [above.pair[0] - below.pair[0], above.pair[1] - below.pair[1]];
    let change = match measure {
        RankingMeasure::Pairwise => one,
        RankingMeasure::Ndcg => (first * second).abs(),
        RankingMeasure::Map => R::select(in_order, first, second).abs(),
    };
    let gap = above.prediction - below.prediction;
    let change = change * R::select(damped, (gap.abs() + 0.01.into()).lesser(1e30.into()).reciprocal(), one);
    let change = R::select(equal(above.label, below.label), zero, change);
    let wrong = sigmoid(R::select(in_order, -gap, gap));
    let curvature = (wrong * (one - wrong)).greater(LEAST_HESSIAN.into());
    [flush(R::select(in_order, -wrong, wrong) * change), flush((curvature + curvature) * change)]
}

/// The partner that a row draws for the `nth` time, as a rank by label within a query of `size` rows. It is
/// never among `alike`, the ranks of the row's own label, which must not be all.
#[inline(always)]
pub fn draw_partner(key: u64, row: u64, nth: u32, alike: Range<u32>, size: u32) -> u32 {
    let others = u64::from(size - (alike.end - alike.start));
    let pick = (((hash(hash(key, row), nth.into()) >> 32) * others) >> 32) as u32;
    if pick < alike.start { pick } else { pick + (alike.end - alike.start) }
}

/// Applies the query's weight and the fourth setting. With the third, a query whose gradients add up to
/// `s` in magnitude is scaled to `log2(1 + s)`.
#[inline(always)]
pub fn normalize<R: Real>(place: Place<R>) -> [R; 2] {
    let (zero, sum) = (R::from(0.0), place.aside + place.aside);
    let damps = zero.less(place.settings[2]) & zero.less(sum);
    let norm = R::select(damps, divide(ln_1p(sum), sum) * LOG2_E.into(), 1.0.into());
    let factor = flush(place.weight * place.settings[3]) * norm;
    [place.own[0] * factor, place.own[1] * factor]
}
