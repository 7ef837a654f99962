//! What is asked of an explainer.

use std::ops::Range;

use crate::data::Matrix;
use crate::forest::Model;
use crate::{Error, Result};

/// How a margin is shared out.
#[derive(Clone, Debug, Default)]
pub enum Method<'a> {
    /// Shapley values, where a feature that is left out follows both sides of its splits in proportion to
    /// their covers. This is what XGBoost and LightGBM compute.
    #[default]
    Exact,
    /// Saabas's method: each split on the row's own path gets the change that it makes to the mean leaf.
    /// As in XGBoost, its interactions are these values on the diagonal and zeros elsewhere.
    Approximate,
    /// Shapley values, where a feature that is left out takes its value from each of these rows in turn.
    /// The bias is their mean margin. Time grows with their number; a hundred is usual.
    Interventional(Matrix<'a>),
}

/// A column that takes no share, because it is never or always left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conditioning {
    /// The row's value is always used. What that changes by itself goes into the bias.
    Present(usize),
    /// The row's value is never used, so the explanation adds up to the margin averaged over the column.
    Absent(usize),
}

/// The settings of one explanation.
#[derive(Clone, Debug, Default)]
pub struct ExplainOptions<'a> {
    /// How the margin is shared out.
    pub method: Method<'a>,
    /// Whether each pair of columns gets a value.
    pub interactions: bool,
    /// A column that is held fixed. Only for [`Method::Exact`].
    pub condition: Option<Conditioning>,
    /// The rounds to use. `None` is all up to the model's best iteration, if it has one.
    pub rounds: Option<Range<usize>>,
    /// `rows × outputs` margins to start from, row-major, in place of the model's base score.
    pub base_margin: Option<&'a [f32]>,
}

impl ExplainOptions<'_> {
    pub(super) fn check(&self, model: &Model, rows: usize) -> Result<()> {
        if let Some(margins) = self.base_margin {
            model.check_base_margin(margins, rows)?;
        }
        if let Some(Conditioning::Present(column) | Conditioning::Absent(column)) = self.condition {
            let columns = model.schema().columns().len();
            if column >= columns {
                return Err(Error::parameter(
                    "condition",
                    format!("there is no column {column} among {columns}"),
                ));
            }
            if !matches!(self.method, Method::Exact) {
                return Err(Error::parameter("condition", "it needs the exact method"));
            }
        }
        match &self.method {
            Method::Interventional(_) if self.interactions => {
                Err(Error::parameter("interactions", "they are not computed against background rows"))
            }
            Method::Interventional(background) if background.rows() == 0 => {
                Err(Error::Data("the background has no rows; give it at least one".into()))
            }
            Method::Interventional(background) => model
                .check_columns(background)
                .map_err(|error| Error::Data(format!("in the background, {error}"))),
            Method::Exact | Method::Approximate => Ok(()),
        }
    }
}
