//! From margins to predictions.

use crate::math::{Real, exp, flush, indicator, sigmoid, softplus};

/// The function that turns a row's margins into its prediction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transform {
    /// The margin itself.
    Identity,
    /// `1 / (1 + exp(-slope * margin))`.
    Sigmoid {
        /// 1, except in some LightGBM models.
        slope: f32,
    },
    /// `exp(margin)`.
    Exp,
    /// `ln(1 + exp(margin))`.
    Softplus,
    /// `margin * |margin|`.
    SignedSquare,
    /// 1 for a positive margin, otherwise 0.
    Step,
    /// Class probabilities.
    Softmax,
    /// The number of the first class with the greatest margin: one value for each row.
    ArgMax,
    /// The margins in ascending order, so that quantiles never cross.
    Sort,
    /// The first margin, and then each value before plus `1e-6 + softplus(margin)`: expectiles.
    Ascend,
}

impl Transform {
    /// The number of values that come of a row's `outputs` margins.
    pub fn columns(self, outputs: usize) -> usize {
        if self == Self::ArgMax { 1 } else { outputs }
    }

    /// Turns one row's margins into its prediction, which is the returned start of the slice.
    pub fn apply(self, margins: &mut [f32]) -> &mut [f32] {
        self.apply_rows(margins, margins.len().max(1))
    }

    /// [`Transform::apply`] for rows of `outputs` margins, laid end to end.
    #[inline(always)]
    pub fn apply_rows(self, margins: &mut [f32], outputs: usize) -> &mut [f32] {
        match self {
            Self::Identity => {}
            // Each arm names its variant again, so that its loop is compiled for that formula alone.
            Self::Sigmoid { slope } => Self::Sigmoid { slope }.map(margins),
            Self::Exp => Self::Exp.map(margins),
            Self::Softplus => Self::Softplus.map(margins),
            Self::SignedSquare => Self::SignedSquare.map(margins),
            Self::Step => Self::Step.map(margins),
            Self::Softmax => softmax(margins, outputs),
            Self::ArgMax => {
                let rows = margins.len() / outputs;
                for row in 0..rows {
                    margins[row] = first_greatest(&margins[row * outputs..][..outputs]) as f32;
                }
                return &mut margins[..rows];
            }
            Self::Sort => margins.chunks_mut(outputs).for_each(|row| row.sort_unstable_by(f32::total_cmp)),
            Self::Ascend => {
                for row in margins.chunks_mut(outputs) {
                    (1..row.len()).for_each(|output| row[output] = row[output - 1] + self.each(row[output]));
                }
            }
        }
        margins
    }

    /// The part of the transform that acts on each margin alone.
    #[inline(always)]
    pub fn each<R: Real>(self, margin: R) -> R {
        match self {
            Self::Identity | Self::ArgMax | Self::Sort => margin,
            Self::Sigmoid { slope } => sigmoid(margin * slope.into()),
            Self::Exp => exp(margin),
            // A later product of a smaller power might be subnormal.
            Self::Softmax => flush(exp(margin)),
            Self::Softplus => softplus(margin),
            Self::SignedSquare => flush(margin * margin.abs()),
            Self::Step => indicator(R::from(0.0).less(margin)),
            Self::Ascend => softplus(margin) + 1e-6.into(),
        }
    }

    #[inline(always)]
    fn map(self, margins: &mut [f32]) {
        for margin in margins {
            *margin = self.each(*margin);
        }
    }
}

#[inline(always)]
fn first_greatest(row: &[f32]) -> usize {
    (1..row.len()).fold(0, |best, output| if row[best] < row[output] { output } else { best })
}

#[inline(always)]
fn softmax(margins: &mut [f32], outputs: usize) {
    for row in margins.chunks_mut(outputs) {
        let greatest = row.iter().fold(row[0], |greatest, margin| margin.greater(greatest));
        row.iter_mut().for_each(|margin| *margin -= greatest);
    }
    Transform::Softmax.map(margins);
    for row in margins.chunks_mut(outputs) {
        let share = row.iter().fold(0.0, |sum, power| sum + power).reciprocal();
        row.iter_mut().for_each(|power| *power *= share);
    }
}
