//! Formulas over each row alone.

use crate::forest::Transform;
use crate::math::{Real, flush, sigmoid};
use crate::train::metric::losses;
use crate::train::objective::{CustomObjective, Distribution, derivatives, statistics, survival};

/// What a [`Formula`] sees of one row and one column of predictions.
#[derive(Clone, Copy, Debug)]
pub struct Cell<R> {
    /// The transformed margin.
    pub prediction: R,
    /// The label, or the lower bound.
    pub label: R,
    /// The upper bound, where the formula reads bounds.
    pub upper: R,
    /// The number of the column.
    pub column: R,
    /// The column's settings.
    pub settings: [R; 2],
}

impl<R: Real> Cell<R> {
    /// A cell from values as they are stored, which may be subnormal.
    #[inline(always)]
    pub fn new(prediction: R, [label, upper]: [R; 2], column: R, settings: [R; 2]) -> Self {
        Self { prediction: flush(prediction), label: flush(label), upper: flush(upper), column, settings }
    }
}

formulas! {
    /// A built-in function of a [`Cell`]: a gradient and a hessian, or a term and the count of it.
    Formula(Cell) {
        SquaredError => derivatives::squared_error,
        SquaredLogError => derivatives::squared_log_error,
        Logistic => derivatives::logistic,
        Hinge => derivatives::hinge,
        PseudoHuber => derivatives::pseudo_huber,
        AbsoluteError => derivatives::absolute_error,
        Quantile => derivatives::quantile,
        Expectile => derivatives::expectile,
        Poisson => derivatives::poisson,
        Gamma => derivatives::gamma,
        Tweedie => derivatives::tweedie,
        Softmax => derivatives::softmax,
        Label => statistics::label,
        InClass => statistics::in_class,
        RootResidual => statistics::root_residual,
        AtMost => statistics::at_most,
        Outside => statistics::outside,
        NotWhole => statistics::not_whole,
        SquaredLoss => losses::squared,
        SquaredLogLoss => losses::squared_log,
        AbsoluteLoss => losses::absolute,
        RelativeLoss => losses::relative,
        PseudoHuberLoss => losses::pseudo_huber,
        LogLoss => losses::log,
        ErrorLoss => losses::error,
        ClassErrorLoss => losses::class_error,
        ClassLogLoss => losses::class_log,
        PoissonLoss => losses::poisson,
        GammaLoss => losses::gamma,
        GammaDevianceLoss => losses::gamma_deviance,
        TweedieLoss => losses::tweedie,
        QuantileLoss => losses::quantile,
        ExpectileLoss => losses::expectile,
        BadBounds => survival::bad_bounds,
        InInterval => survival::in_interval,
        AftNormal => survival::derivatives::<_, survival::Normal>,
        AftLogistic => survival::derivatives::<_, survival::Logistic>,
        AftExtreme => survival::derivatives::<_, survival::Extreme>,
        AftNormalLoss => survival::loss::<_, survival::Normal>,
        AftLogisticLoss => survival::loss::<_, survival::Logistic>,
        AftExtremeLoss => survival::loss::<_, survival::Extreme>,
    }
}

impl Formula {
    /// Whether it reads a row's bounds in place of its label.
    pub fn reads_bounds(self) -> bool {
        self as u32 >= Self::BadBounds as u32
    }

    /// The derivatives, and the loss, of an accelerated failure time model.
    pub(crate) fn of_noise(distribution: Distribution) -> [Self; 2] {
        match distribution {
            Distribution::Normal => [Self::AftNormal, Self::AftNormalLoss],
            Distribution::Logistic => [Self::AftLogistic, Self::AftLogisticLoss],
            Distribution::Extreme => [Self::AftExtreme, Self::AftExtremeLoss],
        }
    }
}

/// Where a [`Pass`] gets its pairs.
#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// One of ours.
    Formula(Formula),
    /// The user's.
    Custom(CustomObjective),
}

impl Rule {
    /// Whether it reads a row's bounds in place of its label.
    pub fn reads_bounds(&self) -> bool {
        matches!(self, Self::Formula(formula) if formula.reads_bounds())
    }
}

/// A rule applied to every row, in each of the first few columns of the predictions.
#[derive(Clone, Debug)]
pub struct Pass {
    /// What is computed.
    pub rule: Rule,
    /// What makes predictions of the margins.
    pub transform: Transform,
    /// The settings of each column.
    pub settings: Vec<[f32; 2]>,
}

impl Pass {
    /// A pass over the margins themselves.
    pub(crate) fn new(formula: Formula, settings: Vec<[f32; 2]>) -> Self {
        Self { rule: Rule::Formula(formula), transform: Transform::Identity, settings }
    }

    /// The same over transformed margins.
    pub(crate) fn through(self, transform: Transform) -> Self {
        Self { transform, ..self }
    }
}

/// A pair times a weight. A weight of zero gives zeros, whatever the pair.
#[inline(always)]
pub fn weigh<R: Real>([first, second]: [R; 2], weight: R) -> [R; 2] {
    let counts = R::from(0.0).less(flush(weight));
    [
        R::select(counts, flush(flush(first) * weight), 0.0.into()),
        R::select(counts, flush(flush(second) * weight), 0.0.into()),
    ]
}

/// The derivatives by a margin that enters the predictions through a softplus.
#[inline(always)]
pub fn chained<R: Real>([gradient, hessian]: [R; 2], margin: R) -> [R; 2] {
    let slope = sigmoid(margin);
    [slope * gradient, slope * (slope * hessian)]
}
