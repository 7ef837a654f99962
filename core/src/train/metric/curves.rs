//! Metrics of a threshold that sweeps down the predictions.

use crate::math::{Real, clamp, divide, equal, indicator, ln_1p, sqrt};
use crate::train::scoring::Place;

/// The row's weight as a positive and as a negative. The first setting is the positive class, or is
/// negative where the label itself is the share that is positive.
#[inline(always)]
pub fn classes<R: Real>(place: Place<R>) -> [R; 2] {
    let class = place.settings[0];
    let share = R::select(class.less(0.0.into()), place.label, indicator(equal(place.label, class)));
    let share = R::select(R::from(0.0).less(place.weight), share, 0.0.into());
    [place.weight * share, place.weight * (R::from(1.0) - share)]
}

/// `[share * height, share]`, for the row's share of one side's weight. Zeros if the segment lacks a side.
#[inline(always)]
fn strip<R: Real>(place: Place<R>, side: usize, height: R) -> [R; 2] {
    let (zero, share) = (R::from(0.0), divide(classes(place)[side], place.end[side]));
    let counts = zero.less(place.end[0]) & zero.less(place.end[1]) & zero.less(share);
    [R::select(counts, share * height, zero), R::select(counts, share, zero)]
}

/// A negative's strip of the area under the ROC curve.
#[inline(always)]
pub fn roc<R: Real>(place: Place<R>) -> [R; 2] {
    let behind = place.end[0] - (place.before[0] + place.last[0]) * 0.5.into();
    strip(place, 1, R::from(1.0) - divide(behind, place.end[0]))
}

/// A positive's strip of the area under the precision-recall curve. Across a run of ties, true and false
/// positives grow in proportion (Davis and Goadrich, 2006).
#[inline(always)]
pub fn precision_recall<R: Real>(place: Place<R>) -> [R; 2] {
    let (zero, one) = (R::from(0.0), R::from(1.0));
    let (ahead, false_tied) = (place.before[0] + place.before[1], place.last[1] - place.before[1]);
    let tied = place.last[0] - place.before[0] + false_tied;
    let false_in_run = R::select(zero.less(tied), clamp(divide(false_tied, tied), 0.0, 1.0), zero);
    // The mean, across the run, of the part that the rows ahead have in all the rows so far.
    let growth = clamp(divide(tied, ahead), 1e-9, 1e30);
    let part = divide(ln_1p(growth), growth);
    let mixed = false_in_run + (divide(place.before[1], ahead) - false_in_run) * part;
    strip(place, 0, one - R::select(zero.less(ahead), mixed, false_in_run))
}

/// The row's weight as signal and as background.
#[inline(always)]
pub fn signal<R: Real>(place: Place<R>) -> [R; 2] {
    classes(Place { label: indicator(R::from(0.5).less(place.label)), settings: [1.0.into(); 4], ..place })
}

/// The approximate median significance of the rows up to the end of the run, or zero unless the row is at
/// the rank in the first setting. If that is negative, any run but the last will do.
#[inline(always)]
pub fn significance<R: Real>(place: Place<R>) -> [R; 2] {
    let (zero, cut) = (R::from(0.0), place.settings[0]);
    let (signal, background) = (place.last[0], place.last[1] + 10.0.into());
    let half_square = (signal + background) * ln_1p(divide(signal, background)) - signal;
    let has_more = place.last[0].less(place.end[0]) | place.last[1].less(place.end[1]);
    let counts = equal(place.rank, cut) | (cut.less(zero) & has_more);
    [R::select(counts, sqrt((half_square + half_square).greater(zero)), zero), zero]
}

/// The segment's last number, counted once.
#[inline(always)]
pub fn end<R: Real>(place: Place<R>) -> [R; 2] {
    let once = indicator(place.rank.at_most(0.0.into()));
    [place.end[0] * once, once]
}
