//! Data sets whose feature values are read again whenever they are needed.

use std::sync::Arc;

use parking_lot::Mutex;

use super::align::Alignment;
use super::dataset::{Features, falling_query_id};
use super::{Categories, Column, ColumnKind, Dataset, Matrix, Schema, Shared, Targets};
use crate::{Error, Result};

type Pass = dyn FnMut(&mut dyn FnMut(Dataset<'static>) -> Result<()>) -> Result<()> + Send;

/// A restartable source of batches.
#[derive(Clone)]
pub(super) struct Source {
    /// Locked for a whole pass, since the caller's reader has one position.
    pass: Arc<Mutex<Pass>>,
    /// What the first pass found.
    schema: Arc<Schema>,
    rows: usize,
    sparse: bool,
    /// Applied in turn, once a batch has that schema.
    alignments: Vec<Arc<Alignment>>,
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{} rows in batches]", self.rows)
    }
}

impl Source {
    pub(super) fn is_sparse(&self) -> bool {
        self.sparse
    }

    pub(super) fn aligned(&self, alignment: Alignment) -> Self {
        let mut aligned = self.clone();
        aligned.alignments.push(Arc::new(alignment));
        aligned
    }

    pub(super) fn visit(&self, visit: &mut dyn FnMut(usize, &Matrix<'_>) -> Result<()>) -> Result<()> {
        let changed = |found: &str, rows: usize| {
            Error::Data(format!(
                "the batches had {} rows when first read, and now have {found}{rows}; a source must give \
                 the same rows each time",
                self.rows
            ))
        };
        let mut next_row = 0;
        (self.pass.lock())(&mut |batch| {
            if next_row + batch.rows() > self.rows {
                return Err(changed("at least ", next_row + batch.rows()));
            }
            if batch.rows() == 0 {
                return Ok(());
            }
            batch.aligned_to(&self.schema)?.visit_batches(|first_row, matrix| {
                let aligned = self.alignments.iter().fold(matrix.clone(), |rows, next| next.apply(&rows));
                visit(next_row + first_row, &aligned)
            })?;
            next_row += batch.rows();
            Ok(())
        })?;
        if next_row == self.rows { Ok(()) } else { Err(changed("", next_row)) }
    }
}

impl Dataset<'static> {
    /// The rows of all the batches that `start()` yields, one after another.
    ///
    /// Labels and the like are kept, and feature values are not: `start` is called again for each pass
    /// over them, and must yield the same rows. Cuts, bins and models are those of the rows in one piece.
    /// Batches may list different categories, and a query may go on in the next batch under the same id.
    ///
    /// ```
    /// use clboost_core::data::{Dataset, Matrix};
    ///
    /// let batch = |at| Dataset::new(Matrix::dense(vec![at as f32; 6], 2)?).with_labels(vec![1.0; 3]);
    /// assert_eq!(Dataset::from_batches(move || (0..4).map(batch))?.rows(), 12);
    /// # Ok::<(), clboost_core::Error>(())
    /// ```
    pub fn from_batches<I>(mut start: impl FnMut() -> I + Send + 'static) -> Result<Self>
    where
        I: IntoIterator<Item = Result<Dataset<'static>>>,
    {
        let mut whole = Whole::default();
        for batch in start() {
            whole.append(&batch?)?;
        }
        let schema = whole.schema.ok_or_else(|| Error::Data("the source gave no rows".into()))?;
        let pass = move |each: &mut dyn FnMut(Dataset<'static>) -> Result<()>| {
            start().into_iter().try_for_each(|batch| each(batch?))
        };
        let source = Source {
            pass: Arc::new(Mutex::new(pass)),
            schema: schema.clone(),
            rows: whole.rows,
            sparse: !whole.some_dense,
            alignments: Vec::new(),
        };
        let shared = |values: Vec<f32>| (!values.is_empty()).then(|| Shared::from(values));
        let [labels, weights, base_margin, lower_bounds, upper_bounds] = whole.values.map(shared);
        let rows = whole.rows;
        let mut targets =
            Targets { rows, labels, weights, base_margin, groups: None, lower_bounds, upper_bounds };
        if !whole.query_starts.is_empty() {
            whole.query_starts.push(rows);
            targets.set_groups(whole.query_starts)?;
        }
        let mut data = Self::of(schema, Features::Batches(source), targets);
        data.feature_weights = whole.feature_weights.map(Shared::from);
        Ok(data)
    }
}

/// What is kept of the batches so far.
#[derive(Default)]
struct Whole {
    rows: usize,
    schema: Option<Arc<Schema>>,
    some_dense: bool,
    /// Labels, row weights, base margins, and lower and upper bounds.
    values: [Vec<f32>; 5],
    query_starts: Vec<usize>,
    last_query_id: Option<i64>,
    feature_weights: Option<Vec<f32>>,
}

impl Whole {
    fn append(&mut self, batch: &Dataset<'_>) -> Result<()> {
        if batch.rows() == 0 {
            return Ok(());
        }
        let first_row = self.rows;
        let unlike = |what: &str| {
            Error::Data(format!(
                "the batch that starts at row {first_row} differs from those before in its {what}; give \
                 every batch the same kinds of values"
            ))
        };
        let (targets, weights) = (batch.targets(), batch.targets().row_weights());
        let parts = [
            ("labels", targets.labels.as_deref()),
            ("weights", weights.as_deref()),
            ("base margins", targets.base_margin.as_deref()),
            ("lower bounds", targets.lower_bounds.as_deref()),
            ("upper bounds", targets.upper_bounds.as_deref()),
        ];
        for (all, (what, part)) in self.values.iter_mut().zip(parts) {
            let part = part.unwrap_or_default();
            if first_row > 0 && all.len() / first_row != part.len() / batch.rows() {
                return Err(unlike(what));
            }
            all.extend_from_slice(part);
        }

        if first_row > 0 && self.query_starts.is_empty() == targets.groups.is_some() {
            return Err(unlike("queries"));
        }
        let goes_on = match (self.last_query_id, batch.query_ids) {
            (Some(last), Some([first, _])) if first < last => {
                return Err(falling_query_id(first_row, first, last));
            }
            (Some(last), Some([first, _])) => first == last,
            _ => false,
        };
        self.query_starts.extend(targets.queries().skip(goes_on.into()).map(|rows| first_row + rows.start));
        self.last_query_id = batch.query_ids.map(|[_, last]| last);

        self.some_dense |= !batch.matrix().is_some_and(Matrix::is_sparse);
        self.schema = Some(match self.schema.take() {
            Some(schema) if schema != batch.schema => {
                Arc::new(unite(&schema, &batch.schema, !self.some_dense).ok_or_else(|| unlike("columns"))?)
            }
            _ => batch.schema.clone(),
        });
        self.feature_weights = self.feature_weights.take().or(batch.feature_weights().map(<[_]>::to_vec));
        self.rows += batch.rows();
        Ok(())
    }
}

/// The columns that both schemas describe, with the categories of both, sorted where they differ.
fn unite(a: &Schema, b: &Schema, sparse: bool) -> Option<Schema> {
    fn union<T: Clone + Ord>(a: &[T], b: &[T]) -> Vec<T> {
        let mut all = [a, b].concat();
        all.sort();
        all.dedup();
        all
    }
    let (wider, other) = if a.columns().len() >= b.columns().len() { (a, b) } else { (b, a) };
    let shared = other.columns().len();
    if wider.columns().len() != shared && !sparse {
        return None;
    }
    let column = |(at, column): (usize, &Column)| {
        use {Categories::*, ColumnKind::Categorical};
        let other = if at < shared { other.column(at) } else { column };
        let kind = match (&column.kind, &other.kind) {
            (a, b) if a == b => a.clone(),
            (Categorical(Text(a)), Categorical(Text(b))) => Categorical(Text(union(a, b))),
            (Categorical(Integers(a)), Categorical(Integers(b))) => Categorical(Integers(union(a, b))),
            _ => return None,
        };
        (column.name == other.name).then(|| Column { name: column.name.clone(), kind })
    };
    Schema::new(wider.columns().enumerate().map(column).collect::<Option<_>>()?).ok()
}
