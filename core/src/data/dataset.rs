//! Feature rows with what is known of each.

use std::sync::Arc;

use super::align::Alignment;
use super::batches::Source;
use super::binned::Caches;
use super::targets::{check_bounds, check_finite_rows, check_weights, offsets_of};
use super::{Matrix, Schema, Shared, Targets};
use crate::predict::Memory;
use crate::{Error, Result};

/// Where the feature values are.
#[derive(Clone, Debug)]
pub(super) enum Features<'a> {
    Matrix(Matrix<'a>),
    Batches(Source),
}

/// Rows to train on or to evaluate. Cloning copies no rows, and clones share their cuts, bins and margins.
///
/// ```
/// use clboost_core::data::{Dataset, Matrix};
///
/// let values = [1.5f32, 0.0, 2.5, f32::NAN, 4.0, 1.0];
/// let data = Dataset::new(Matrix::dense(&values, 2)?).with_labels(&[0.0, 1.0, 1.0])?;
/// assert_eq!((data.rows(), data.columns()), (3, 2));
/// # Ok::<(), clboost_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    pub(super) features: Features<'a>,
    pub(super) schema: Arc<Schema>,
    pub(super) targets: Targets<'a>,
    /// The first and the last query id, by which a query may go on in the next batch.
    pub(super) query_ids: Option<[i64; 2]>,
    pub(super) feature_weights: Option<Shared<'a, f32>>,
    pub(super) caches: Caches,
    /// What predictors remember of these feature values.
    pub(crate) memory: Arc<Memory>,
}

impl<'a> Dataset<'a> {
    /// Rows of unnamed numeric columns, with no labels yet.
    pub fn new(matrix: Matrix<'a>) -> Self {
        let targets = Targets { rows: matrix.rows(), ..Targets::default() };
        Self::of(Arc::new(Schema::numeric(matrix.columns())), Features::Matrix(matrix), targets)
    }

    pub(super) fn of(schema: Arc<Schema>, features: Features<'a>, targets: Targets<'a>) -> Self {
        let (caches, memory) = Default::default();
        Self { features, schema, targets, query_ids: None, feature_weights: None, caches, memory }
    }

    /// Names the columns, and says which are categorical.
    pub fn with_schema(mut self, schema: impl Into<Arc<Schema>>) -> Result<Self> {
        let schema = schema.into();
        let (old, new) = (self.columns(), schema.columns().len());
        if new != old {
            return Err(Error::Data(format!("{new} columns are described, but the rows have {old}")));
        }
        if !self.schema.categories().eq(schema.categories()) {
            self.caches = Caches::default();
        }
        Ok(Self { schema, ..self })
    }

    /// Gives each row a label, or several, row after row.
    pub fn with_labels(mut self, labels: impl Into<Shared<'a, f32>>) -> Result<Self> {
        let labels = labels.into();
        check_finite_rows(&labels, self.rows(), "label")?;
        self.targets.labels = Some(labels);
        Ok(self)
    }

    /// Gives each row a weight, or each query if the queries have been given.
    ///
    /// Weights that are all zero are refused by training and not here, since these rows may be one batch
    /// of many.
    pub fn with_weights(mut self, weights: impl Into<Shared<'a, f32>>) -> Result<Self> {
        self.targets.set_weights(weights.into())?;
        self.caches.forget_cuts();
        Ok(self)
    }

    /// Gives each row a margin to start from, or one for each output, row after row.
    pub fn with_base_margin(mut self, margins: impl Into<Shared<'a, f32>>) -> Result<Self> {
        let margins = margins.into();
        check_finite_rows(&margins, self.rows(), "base margin")?;
        self.targets.base_margin = Some(margins);
        Ok(self)
    }

    /// Divides the rows into consecutive queries of these sizes.
    pub fn with_groups(mut self, sizes: &[usize]) -> Result<Self> {
        if let Some(query) = sizes.iter().position(|&size| size == 0) {
            return Err(Error::Data(format!("query {query} has no rows; leave it out of the group sizes")));
        }
        let groups = offsets_of(sizes.iter().copied());
        if groups[sizes.len()] != self.rows() {
            return Err(Error::Data(format!(
                "the group sizes add up to {}, but there are {} rows",
                groups[sizes.len()],
                self.rows()
            )));
        }
        self.targets.set_groups(groups)?;
        Ok(Self { query_ids: None, ..self })
    }

    /// Divides the rows into queries by each row's query id. The ids must not fall.
    pub fn with_query_ids(self, ids: &[i64]) -> Result<Self> {
        if ids.len() != self.rows() {
            return Err(Error::Data(format!("there are {} query ids for {} rows", ids.len(), self.rows())));
        }
        if let Some(before) = ids.windows(2).position(|pair| pair[0] > pair[1]) {
            return Err(falling_query_id(before + 1, ids[before + 1], ids[before]));
        }
        let sizes: Vec<_> = ids.chunk_by(PartialEq::eq).map(<[_]>::len).collect();
        let query_ids = ids.first().zip(ids.last()).map(|(&first, &last)| [first, last]);
        Ok(Self { query_ids, ..self.with_groups(&sizes)? })
    }

    /// Gives each row the least and the greatest survival time that it may have.
    pub fn with_bounds(
        mut self,
        lower: impl Into<Shared<'a, f32>>,
        upper: impl Into<Shared<'a, f32>>,
    ) -> Result<Self> {
        let (lower, upper) = (lower.into(), upper.into());
        check_bounds(&lower, &upper, self.rows())?;
        (self.targets.lower_bounds, self.targets.upper_bounds) = (Some(lower), Some(upper));
        Ok(self)
    }

    /// Gives each column a weight, in proportion to which column sampling draws it.
    pub fn with_feature_weights(self, weights: impl Into<Shared<'a, f32>>) -> Result<Self> {
        let weights = weights.into();
        if weights.len() != self.columns() {
            return Err(Error::Data(format!(
                "there are {} feature weights for {} columns",
                weights.len(),
                self.columns()
            )));
        }
        check_weights(&weights, "column")?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::Data("all feature weights are zero; at least one must be positive".into()));
        }
        Ok(Self { feature_weights: Some(weights), ..self })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.targets.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.schema.columns().len()
    }

    /// The entries of a sparse matrix, and otherwise rows times columns.
    pub(crate) fn stored_cells(&self) -> usize {
        self.matrix().map_or(self.rows() * self.columns(), Matrix::cells)
    }

    /// The feature values, unless they come in batches. [`Self::visit_batches`] serves both cases.
    pub fn matrix(&self) -> Option<&Matrix<'a>> {
        match &self.features {
            Features::Matrix(matrix) => Some(matrix),
            Features::Batches(_) => None,
        }
    }

    /// Calls `visit(first_row, matrix)` for all rows in order: once, or once for each batch that has rows.
    pub fn visit_batches(&self, mut visit: impl FnMut(usize, &Matrix<'_>) -> Result<()>) -> Result<()> {
        match &self.features {
            Features::Matrix(matrix) => visit(0, matrix),
            Features::Batches(source) => source.visit(&mut visit),
        }
    }

    /// The columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Labels, weights and the like.
    pub fn targets(&self) -> &Targets<'a> {
        &self.targets
    }

    /// Each column's weight in column sampling.
    pub fn feature_weights(&self) -> Option<&[f32]> {
        self.feature_weights.as_deref()
    }

    /// A copy of these rows, in this order. A row may be named more than once.
    pub fn select_rows(&self, rows: &[usize]) -> Result<Dataset<'static>> {
        if let Some(row) = rows.iter().find(|&&row| row >= self.rows()) {
            return Err(Error::Data(format!("row {row} was asked for, of only {} rows", self.rows())));
        }
        let matrix = self.matrix().ok_or_else(|| {
            Error::Data("rows cannot be selected from data in batches; select them in the source".into())
        })?;
        let features = Features::Matrix(matrix.select_rows(rows));
        let selected = Dataset::of(self.schema.clone(), features, self.targets.select(rows)?);
        Ok(Dataset { feature_weights: self.feature_weights().map(|all| all.to_vec().into()), ..selected })
    }

    /// The same rows with the columns and category codes of `schema`, such as a model's.
    ///
    /// Where both sides have names, columns are found by name and the rest are dropped. A name with no
    /// exact match may differ in case and in the spaces around it. Otherwise columns go by position, and
    /// sparse rows may have fewer. A category that `schema` lacks gets the code after its last, which no
    /// split lists. Values are copied only if some must change.
    pub fn aligned_to(&self, schema: &Schema) -> Result<Self> {
        if *self.schema == *schema {
            return Ok(self.clone());
        }
        let sparse = match &self.features {
            Features::Matrix(matrix) => matrix.is_sparse(),
            Features::Batches(source) => source.is_sparse(),
        };
        let alignment = Alignment::between(&self.schema, schema, sparse)?;
        if alignment.changes_nothing() {
            return self.clone().with_schema(schema.clone());
        }
        let feature_weights = self.feature_weights().map(|weights| alignment.reorder(weights).into());
        let features = match &self.features {
            Features::Matrix(matrix) => Features::Matrix(alignment.apply(matrix)),
            Features::Batches(source) => Features::Batches(source.aligned(alignment)),
        };
        let aligned = Self::of(Arc::new(schema.clone()), features, self.targets.clone());
        Ok(Self { query_ids: self.query_ids, feature_weights, ..aligned })
    }
}

pub(super) fn falling_query_id(row: usize, id: i64, before: i64) -> Error {
    Error::Data(format!("row {row} has the query id {id}, after {before}; sort the rows by query id"))
}
