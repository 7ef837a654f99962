//! From margins to predictions.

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
