//! Formulas over the rows in sorted order.
//!
//! A walk lines the rows up within each segment, which is a query or all the rows. Each position holds a
//! pair, at first unset, and each step replaces all the pairs. Sums of floats are taken in an order that
//! depends on the segment alone, and so are the same on every backend.

use crate::math::{Real, flush};
use crate::train::metric::{curves, queries};
use crate::train::objective::{RankingMeasure, cox, ranking};

/// The blocks that each round of a [`Scan`] joins.
pub const SCAN_RADIX: usize = 32;

/// The partial sums of a top row in [`Pairing::Top`].
pub const PAIR_LANES: usize = 16;

/// The fixed-point scale of [`Pairing::Drawn`], 2^36. A pair's derivatives are at most 100.
pub const PAIR_UNITS: f32 = 68_719_476_736.0;

/// What rows are sorted by, greatest first. Equal rows keep the order that they had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The prediction.
    Prediction,
    /// The label, and then again the prediction. Only this order gives [`Place::passed`].
    LabelThenPrediction,
    /// The label.
    Label,
    /// The label's magnitude, least first, with rows of weight zero last.
    Time,
}

impl Order {
    /// All of them, in the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Prediction, Self::LabelThenPrediction, Self::Label, Self::Time];

    /// Whether it stays the same as the margins change.
    pub fn is_fixed(self) -> bool {
        matches!(self, Self::Label | Self::Time)
    }

    /// The number that a row is sorted by: never NaN, subnormal or `-0.0`.
    #[inline(always)]
    pub fn key<R: Real>(self, prediction: R, label: R, weight: R) -> R {
        let key = match self {
            Self::Prediction | Self::LabelThenPrediction => prediction,
            Self::Label => label,
            Self::Time => R::select(R::from(0.0).less(flush(weight)), -label.abs(), f32::NEG_INFINITY.into()),
        };
        flush(key).greater(f32::NEG_INFINITY.into())
    }
}

/// How the rows are lined up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lineup {
    /// What they are sorted by.
    pub order: Order,
    /// Whether each query is a segment.
    pub by_query: bool,
    /// Whether rows with equal keys form a run. Otherwise each row is a run.
    pub ties: bool,

    /// The column of the predictions.
    pub column: usize,
}

impl Lineup {
    /// A lineup of the first column, with no ties.
    pub fn new(order: Order, by_query: bool) -> Self {
        Self { order, by_query, ties: false, column: 0 }
    }
}

/// What a [`PlaceFormula`] sees of one position.
#[derive(Clone, Copy, Debug)]
pub struct Place<R> {
    /// The row's prediction, flushed.
    pub prediction: R,
    /// Its label, flushed.
    pub label: R,
    /// Its weight, flushed.
    pub weight: R,
    /// Its position in the segment, from 0.
    pub rank: R,
    /// The rows in the segment.
    pub size: R,
    /// The rows in its run.
    pub tied: R,
    /// The rows that were behind it by label and are ahead of it by prediction.
    pub passed: R,
    /// The position's pair.
    pub own: [R; 2],
    /// The pair just before its run; zeros at the start of the segment.
    pub before: [R; 2],
    /// The first pair of its run.
    pub first: [R; 2],
    /// The last pair of its run.
    pub last: [R; 2],
    /// The last pair of the segment.
    pub end: [R; 2],
    /// The segment's figure from [`Walk::ideal`], or from [`Pairing::Top`] once that has run.
    pub aside: R,
    /// The walk's settings.
    pub settings: [R; 4],
}

formulas! {
    /// A function of a [`Place`]. Its results are flushed.
    PlaceFormula(Place) {
        Classes => curves::classes,
        Roc => curves::roc,
        PrecisionRecall => curves::precision_recall,
        Signal => curves::signal,
        Significance => curves::significance,
        End => curves::end,
        Concordance => queries::concordance,
        DiscountedGain => queries::discounted_gain,
        Ndcg => queries::ndcg,
        Hits => queries::hits,
        AveragePrecision => queries::average_precision,
        Precision => queries::precision,
        NdcgEntry => ranking::ndcg_entry,
        MapEntry => ranking::map_entry,
        Normalize => ranking::normalize,
        Risk => cox::risk,
        Hazard => cox::hazard,
        Cox => cox::derivatives,
        CoxLoss => cox::loss,
    }
}

/// A running total along each segment.
///
/// It takes rounds, with blocks of 1, [`SCAN_RADIX`], `SCAN_RADIX²`, ... positions. In a round, each pair is
/// joined to a carry: zero, joined in order with the last pair of each earlier block of its `SCAN_RADIX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// Sums from the start.
    Sum,
    /// Sums from the end.
    SumBackward,
    /// The greatest so far, of numbers that are not negative.
    Greatest,
}

impl Scan {
    /// Joins a number to the carry.
    #[inline(always)]
    pub fn join<R: Real>(self, carry: R, value: R) -> R {
        if self == Self::Greatest { value.greater(carry) } else { carry + value }
    }
}

/// What [`lambda`](super::lambda) sees of one position.
#[derive(Clone, Copy, Debug)]
pub struct Entry<R> {
    /// The row's prediction.
    pub prediction: R,
    /// Its label.
    pub label: R,
    /// The position's pair.
    pub pair: [R; 2],
}

/// Which positions meet in [`Step::Lambdas`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pairing {
    /// Each of this many top rows meets every row below it.
    ///
    /// A position first adds up its meetings with the rows above, from the top. A top row adds to that
    /// one sum for the rows below: that of [`PAIR_LANES`] partial sums in order, where the row of rank `r`
    /// goes to lane `r % PAIR_LANES`. The magnitudes of the gradients from above are added up likewise,
    /// and their [`Scan::Sum`] over the segment becomes [`Place::aside`].
    Top(u32),
    /// Each row meets some of another label, chosen by [`draw_partner`](super::draw_partner). The results
    /// are multiplied by [`PAIR_UNITS`], cut to integers, and added up.
    Drawn {
        /// The partners that each row draws.
        count: u32,
        /// The key of the draws.
        key: u64,
    },
}

/// What replaces the pairs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// A formula's results.
    Map(PlaceFormula),
    /// Their running totals.
    Scan(Scan),
    /// For each position, the sum of [`lambda`](super::lambda) over the positions that it meets.
    Lambdas {
        /// What weighs a meeting.
        measure: RankingMeasure,
        /// Who meets.
        pairing: Pairing,
        /// Whether meetings are damped, in a segment whose first and last predictions differ.
        damped: bool,
    },
}

/// A lineup and the steps along it.
#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    /// How the rows are lined up.
    pub lineup: Lineup,
    /// What is done, in order.
    pub steps: Vec<Step>,
    /// What the formulas get as [`Place::settings`].
    pub settings: [f32; 4],
    /// A walk in a fixed order over the same segments, whose result a backend keeps. The first number of
    /// each segment's last pair is [`Place::aside`].
    pub ideal: Option<Box<Walk>>,
}

impl Walk {
    /// A walk that applies these formulas, with running sums between them.
    pub(crate) fn new(lineup: Lineup, formulas: &[PlaceFormula], settings: [f32; 4]) -> Self {
        let steps = formulas.iter().flat_map(|&formula| [Step::Scan(Scan::Sum), Step::Map(formula)]);
        Self { lineup, steps: steps.skip(1).collect(), settings, ideal: None }
    }

    /// The fixed order that it needs, and that is worth keeping: its own, or else that of the labels.
    pub fn fixed_order(&self) -> Option<Order> {
        let draws = |step: &Step| matches!(step, Step::Lambdas { pairing: Pairing::Drawn { .. }, .. });
        match self.lineup.order {
            Order::Prediction => self.steps.iter().any(draws).then_some(Order::Label),
            Order::LabelThenPrediction => Some(Order::Label),
            fixed => Some(fixed),
        }
    }

    /// The same with more steps.
    pub(crate) fn then(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.extend(steps);
        self
    }

    /// The same with each query's greatest possible discounted gain aside.
    pub(crate) fn with_ideal_gain(self) -> Self {
        let settings = [self.settings[0], self.settings[1], 0.0, 0.0];
        let gains = Self::new(Lineup::new(Order::Label, true), &[PlaceFormula::DiscountedGain], settings);
        Self { ideal: Some(Box::new(gains.then([Step::Scan(Scan::Sum)]))), ..self }
    }
}
