//! The first pass over a table, which finds its schema.

use rayon::prelude::*;

use super::levels::{Levels, lookalikes};
use super::plan::{Plan, Side};
use super::{Cells, Chunk, Notes, Reading, Request};
use crate::data::{Categories, Column, ColumnKind, Schema};
use crate::{Error, Result};

/// What must be known of all rows before any can be coded.
pub(super) struct Survey<'a> {
    plan: &'a Plan,
    /// For the features and then the labels.
    levels: Vec<Levels>,
    sparse_columns: usize,
}

impl<'a> Survey<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let labels = plan.sides.iter().filter(|&&side| side == Side::Label).count();
        let levels = (0..plan.features() + labels).map(|_| Levels::default()).collect();
        Self { plan, levels, sparse_columns: 0 }
    }

    /// Takes in the next chunks. Threads share the columns, and the search for chunks that have new names.
    pub fn add(&mut self, chunks: &[Chunk], header: &Schema) -> Result<()> {
        let last = chunks.iter().filter_map(|chunk| chunk.sparse.as_ref()?.indices.iter().max()).max();
        self.sparse_columns = self.sparse_columns.max(last.map_or(0, |&last| last as usize + 1));
        let add = |(at, levels): (usize, &mut Levels)| {
            let coded: Vec<_> = (chunks.iter())
                .filter_map(|chunk| match &chunk.columns[at] {
                    Cells::Coded(coded) => Some(&coded.names),
                    Cells::Numbers(_) => None,
                })
                .collect();
            let new: Vec<_> = coded.into_par_iter().filter(|names| !levels.has_all(names)).collect();
            new.into_iter()
                .try_for_each(|names| levels.add(names, || header.describe(self.plan.requests[at].column)))
        };
        self.levels.par_iter_mut().enumerate().map(add).collect::<Vec<_>>().into_iter().collect()
    }

    /// The features' schema, and the names of the classes.
    pub fn finish(self, header: &Schema, notes: &Notes) -> Result<(Schema, Option<Vec<String>>)> {
        let column = |(levels, request): (Levels, &Request)| {
            let name = header.column(request.column).name.clone();
            let categories = match &request.reading {
                Reading::Numbers(_) => return Column { name, kind: ColumnKind::Numeric },
                Reading::Codes => Categories::Unnamed,
                Reading::Words => levels.finish(false),
                Reading::Categories(known) => {
                    levels.finish(!matches!(known.as_deref(), Some(Categories::Text(_))))
                }
            };
            if let Some([one, other]) = lookalikes(&categories) {
                let column = header.describe(request.column);
                notes.add(format!("{column} has both {one:?} and {other:?}, which count as different"));
            }
            Column { name, kind: ColumnKind::Categorical(categories) }
        };
        let mut features: Vec<_> =
            self.levels.into_iter().zip(self.plan.requests.iter()).map(column).collect();
        let labels = features.split_off(self.plan.features());
        let classes = labels.iter().find_map(|label| match &label.kind {
            ColumnKind::Categorical(names) => Categories::names(names),
            ColumnKind::Numeric => None,
        });
        if let Some(classes) = classes.as_ref().filter(|_| labels.len() > 1) {
            return Err(Error::Data(format!(
                "a label column holds classes such as {:?}; with several label columns, all must hold \
                 numbers",
                classes.first().map_or("", String::as_str)
            )));
        }
        let schema =
            if features.is_empty() { Schema::numeric(self.sparse_columns) } else { Schema::new(features)? };
        Ok((schema, classes))
    }
}
