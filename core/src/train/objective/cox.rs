//! Cox's partial likelihood. A negative label is a censored time.
//!
//! The rows are lined up from the earliest time, so a sum of their risks from the end is the risk of all who
//! are still there. As in XGBoost, rows with the same time are all at risk for each other's events, but a
//! row's derivatives only count those events up to its own place; and a weight scales its own row's
//! derivatives and no one's risk.

use crate::math::{Real, clamp, exp, indicator, ln};
use crate::train::scoring::{Lineup, Order, Place, PlaceFormula, Scan, Step, Walk};

/// A margin beyond this counts as this, so that sums of squared risks stay in range.
const FARTHEST: f32 = 40.0;

/// The walk that finds the risk at each time, and goes on with `formula`.
fn at_risk(formula: PlaceFormula) -> Walk {
    let lineup = Lineup { ties: true, ..Lineup::new(Order::Time, false) };
    Walk::new(lineup, &[PlaceFormula::Risk], [0.0; 4])
        .then([Step::Scan(Scan::SumBackward), Step::Map(formula)])
}

/// The walk that ends in gradients.
pub(super) fn gradient_walk() -> Walk {
    at_risk(PlaceFormula::Hazard).then([Step::Scan(Scan::Sum), Step::Map(PlaceFormula::Cox)])
}

/// The walk that ends in the loss of each event.
pub(crate) fn loss_walk() -> Walk {
    at_risk(PlaceFormula::CoxLoss)
}

#[inline(always)]
fn is_event<R: Real>(place: Place<R>) -> R::Bool {
    R::from(0.0).less(place.label) & R::from(0.0).less(place.weight)
}

#[inline(always)]
pub fn risk<R: Real>(place: Place<R>) -> [R; 2] {
    let risk = exp(clamp(place.prediction, -FARTHEST, FARTHEST));
    [R::select(R::from(0.0).less(place.weight), risk, 0.0.into()), 0.0.into()]
}

/// What an event adds to the baseline hazard, and its square.
#[inline(always)]
pub fn hazard<R: Real>(place: Place<R>) -> [R; 2] {
    let hazard = R::select(is_event(place), place.first[0].reciprocal(), 0.0.into());
    [hazard, hazard * hazard]
}

#[inline(always)]
pub fn derivatives<R: Real>(place: Place<R>) -> [R; 2] {
    let ([risk, _], [hazards, squares]) = (risk(place), place.own);
    let curvature = (risk * (hazards - risk * squares)).greater(0.0.into());
    [(risk * hazards - indicator(is_event(place))) * place.weight, curvature * place.weight]
}

#[inline(always)]
pub fn loss<R: Real>(place: Place<R>) -> [R; 2] {
    let loss = ln(place.first[0]) - clamp(place.prediction, -FARTHEST, FARTHEST);
    [R::select(is_event(place), loss, 0.0.into()), indicator(is_event(place))]
}
