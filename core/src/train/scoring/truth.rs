//! Labels and weights as a backend takes them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::data::{Shared, Targets};
use crate::math::ExactSum;
use crate::train::Numbering;
use crate::{Error, Result};

/// The most rows in one shard. Kernels number rows in 32 bits, and step past the last.
const MOST_ROWS: usize = 1 << 31;

/// What some consecutive rows have.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Their numbers among all the rows, on every machine.
    pub numbering: Numbering,
    /// How many there are.
    pub rows: usize,
    /// The margins of each.
    pub outputs: usize,
    /// The labels of each; 0 if there are none.
    pub label_columns: usize,
    /// Whether they have weights.
    pub weighted: bool,
    /// Whether they have bounds on a survival time.
    pub bounded: bool,
    /// Query `q` has the rows `queries[q]..queries[q + 1]`, at least one.
    pub queries: Option<Arc<[u32]>>,
    /// The sum of the queries' weights.
    pub query_weight: ExactSum,
}

impl Shape {
    /// The starts of the queries, or of all the rows as one, and then the number of rows.
    pub fn segments(&self, by_query: bool) -> Arc<[u32]> {
        self.queries.clone().filter(|_| by_query).unwrap_or_else(|| Arc::new([0, self.rows as u32]))
    }

    /// Where the labels that go with a column of predictions start.
    pub fn label_offset(&self, column: usize) -> usize {
        if self.label_columns > 1 { column * self.rows } else { 0 }
    }
}

/// What is known of some consecutive rows. An array that they lack is empty.
#[derive(Clone, Debug)]
pub struct Truth<'a> {
    /// What they have.
    pub shape: Shape,
    /// By column and then row.
    pub labels: Cow<'a, [f32]>,
    /// One for each row, even where they were given for each query.
    pub weights: Cow<'a, [f32]>,
    /// The least survival times, and the greatest.
    pub bounds: [Cow<'a, [f32]>; 2],
}

impl<'a> Truth<'a> {
    /// The given rows of `targets`, which must be whole queries. `first_row` numbers the first of them.
    pub fn new(targets: &'a Targets<'_>, rows: Range<usize>, first_row: u64, outputs: usize) -> Result<Self> {
        if rows.len() > MOST_ROWS {
            return Err(Error::Limit(format!("one device takes {MOST_ROWS} rows, not {}", rows.len())));
        }
        let part = |values: &'a Option<Shared<'_, f32>>, width: usize| {
            values.as_deref().map_or(&[][..], |values| &values[rows.start * width..rows.end * width])
        };
        let label_columns = targets.labels_per_row();
        let (mut queries, mut query_weight) = (None, ExactSum::ZERO);
        let weights = match targets.groups.as_deref() {
            None => part(&targets.weights, 1).into(),
            Some(groups) => {
                let (mut starts, mut weights) = (vec![0], Vec::new());
                for (query, ends) in groups.windows(2).enumerate() {
                    if ends[0] < ends[1] && rows.contains(&ends[0]) {
                        starts.push((ends[1] - rows.start) as u32);
                        let weight = targets.weights.as_ref().map(|weights| weights[query]);
                        query_weight.add(weight.unwrap_or(1.0));
                        weights.extend(weight.into_iter().cycle().take(ends[1] - ends[0]));
                    }
                }
                queries = Some(starts.into());
                weights.into()
            }
        };
        let bounded = targets.lower_bounds.is_some() && targets.upper_bounds.is_some();
        let weighted = targets.weights.is_some();
        let shape = Shape {
            numbering: Numbering::starting_at(first_row),
            rows: rows.len(),
            outputs,
            label_columns,
            weighted,
            bounded,
            queries,
            query_weight,
        };
        Ok(Self {
            shape,
            labels: transpose(part(&targets.labels, label_columns), label_columns),
            weights,
            bounds: [&targets.lower_bounds, &targets.upper_bounds].map(|bounds| part(bounds, 1).into()),
        })
    }
}

/// Turns rows of `width` values into `width` runs, one for each column.
pub fn transpose<T: Copy + Default>(values: &[T], width: usize) -> Cow<'_, [T]> {
    /// The side of a square that stays in the cache.
    const TILE: usize = 64;
    if width <= 1 || values.len() <= width {
        return values.into();
    }
    let height = values.len() / width;
    let mut turned = vec![T::default(); values.len()];
    for top in (0..height).step_by(TILE) {
        for left in (0..width).step_by(TILE) {
            for column in left..width.min(left + TILE) {
                for row in top..height.min(top + TILE) {
                    turned[column * height + row] = values[row * width + column];
                }
            }
        }
    }
    turned.into()
}
