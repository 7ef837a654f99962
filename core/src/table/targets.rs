//! Labels, weights and queries from their columns.

use std::collections::HashSet;

use super::assemble::write;
use super::plan::{Plan, Side};
use super::{Cells, Chunk, Slots};
use crate::data::{Codebook, Dataset, Schema, canonical};
use crate::{Error, Result};

/// The columns that are not features, of consecutive rows.
pub(super) struct SideColumns<'a> {
    plan: &'a Plan,
    header: &'a Schema,
    first_row: usize,
    chunks: Vec<Chunk>,
}

impl<'a> SideColumns<'a> {
    pub fn new(plan: &'a Plan, header: &'a Schema, first_row: usize) -> Self {
        Self { plan, header, first_row, chunks: Vec::new() }
    }

    /// Moves them out of the next chunk, which keeps its features.
    pub fn take_from(&mut self, chunk: &mut Chunk) {
        let columns = chunk.columns.split_off(self.plan.features());
        self.chunks.push(Chunk { rows: chunk.rows, columns, sparse: None });
    }

    /// Gives them to the features of the same rows. Labels that are names become their place in `classes`.
    pub fn attach(&self, mut data: Dataset<'static>, classes: Option<&[String]>) -> Result<Dataset<'static>> {
        let book = classes.map(|classes| Codebook::new(classes.to_vec()));
        let values = |side| self.values(side, data.rows(), book.as_ref());
        let (labels, weights, margins) =
            (values(Side::Label)?, values(Side::Weight)?, values(Side::BaseMargin)?);
        let bounds = values(Side::Lower)?.zip(values(Side::Upper)?);
        if let Some(labels) = labels {
            data = data.with_labels(labels)?;
        }
        if let Some(weights) = weights {
            data = data.with_weights(weights)?;
        }
        if let Some(margins) = margins {
            data = data.with_base_margin(margins)?;
        }
        if let Some((lower, upper)) = bounds {
            data = data.with_bounds(lower, upper)?;
        }
        match self.of(Side::Group).next() {
            Some(column) => data.with_groups(&self.query_sizes(column)?),
            None => Ok(data),
        }
    }

    fn of(&self, side: Side) -> impl Iterator<Item = usize> {
        (0..self.plan.sides.len()).filter(move |&column| self.plan.sides[column] == side)
    }

    fn describe(&self, column: usize) -> String {
        self.header.describe(self.plan.requests[self.plan.features() + column].column)
    }

    fn empty(&self, column: usize, row: usize) -> Error {
        Error::Data(format!(
            "{} has no value in row {} (the first row is 0); fill it in or remove the row",
            self.describe(column),
            self.first_row + row
        ))
    }

    /// The values of all columns with one role, row after row.
    fn values(&self, side: Side, rows: usize, book: Option<&Codebook>) -> Result<Option<Vec<f32>>> {
        let columns = self.of(side).map(|column| self.column(column, rows, book));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        if columns.len() < 2 {
            return Ok(columns.pop());
        }
        Ok(Some((0..rows).flat_map(|row| columns.iter().map(move |column| column[row])).collect()))
    }

    fn column(&self, column: usize, rows: usize, book: Option<&Codebook>) -> Result<Vec<f32>> {
        let (mut values, mut start) = (vec![0.0; rows], 0);
        for chunk in &self.chunks {
            let slots = Slots::Single(&mut values[start..start + chunk.rows]);
            if let Some(name) = write(&chunk.columns[column], book, slots) {
                return Err(Error::Data(format!(
                    "{} has the class {name:?}, which training did not see; remove those rows, or train \
                     with them",
                    self.describe(column)
                )));
            }
            start += chunk.rows;
        }
        values.iter().position(|value| value.is_nan()).map_or(Ok(values), |row| Err(self.empty(column, row)))
    }

    /// The lengths of the runs of equal ids. The ids may come in any order, but none may come back.
    fn query_sizes(&self, column: usize) -> Result<Vec<usize>> {
        let (mut sizes, mut seen, mut current, mut row) = (Vec::new(), HashSet::new(), None, 0);
        for chunk in &self.chunks {
            let Cells::Coded(coded) = &chunk.columns[column] else { continue };
            let names = coded.names.names().unwrap_or_default();
            for run in coded.keys.chunk_by(PartialEq::eq) {
                let id = canonical(names.get(run[0] as usize).ok_or_else(|| self.empty(column, row))?);
                match sizes.last_mut() {
                    Some(size) if current.as_deref() == Some(&*id) => *size += run.len(),
                    _ if seen.insert(id.to_string()) => sizes.push(run.len()),
                    _ => {
                        return Err(Error::Data(format!(
                            "the query {id:?} comes back in row {row}, after others; sort the rows by {}",
                            self.describe(column)
                        )));
                    }
                }
                current = Some(id.into_owned());
                row += run.len();
            }
        }
        Ok(sizes)
    }
}
