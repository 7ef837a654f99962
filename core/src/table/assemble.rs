//! Chunks of columns copied into one matrix.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Cells, Chunk, Coded, Notes, Precision, Slots, SparseRows};
use crate::data::{Categories, Codebook, ColumnKind, Dataset, Matrix, Schema, Values, offsets_of};
use crate::{Result, memory};

/// Makes data sets of one schema from chunks.
pub(super) struct Assembler {
    schema: Arc<Schema>,
    /// One for each column of a chunk; `None` for numbers.
    books: Vec<Option<Codebook>>,
    precision: Precision,
    notes: Notes,
}

impl Assembler {
    /// `columns` is how many the chunks have: those of the schema, or none if they are sparse.
    pub fn new(schema: Schema, columns: usize, precision: Precision, notes: Notes) -> Self {
        let books = schema.columns().take(columns).map(|column| match &column.kind {
            ColumnKind::Categorical(categories) => categories.names().map(Codebook::new),
            ColumnKind::Numeric => None,
        });
        Self { books: books.collect(), schema: Arc::new(schema), precision, notes }
    }

    /// The rows of these chunks, with no targets.
    pub fn dataset(&self, chunks: Vec<Chunk>) -> Result<Dataset<'static>> {
        let matrix = if self.books.is_empty() { self.sparse(chunks)? } else { self.dense(chunks)? };
        Dataset::new(matrix).with_schema(self.schema.clone())
    }

    fn dense(&self, chunks: Vec<Chunk>) -> Result<Matrix<'static>> {
        let rows: usize = chunks.iter().map(|chunk| chunk.rows).sum();
        let bytes = rows * self.books.len() * if self.precision == Precision::Single { 4 } else { 8 };
        memory::require(
            bytes,
            format_args!("{rows} rows of {} columns", self.books.len()),
            "give them in batches",
        )?;
        let values: Values<'_> = match self.precision {
            Precision::Single => self.columns(&chunks, rows, |slots| Slots::Single(slots)).into(),
            Precision::Double => self.columns(&chunks, rows, |slots| Slots::Double(slots)).into(),
        };
        chunks.into_par_iter().for_each(drop);
        Matrix::column_major(values, self.books.len())
    }

    /// The columns, end to end.
    fn columns<T>(&self, chunks: &[Chunk], rows: usize, slots: fn(&mut [T]) -> Slots<'_>) -> Vec<T>
    where
        T: Clone + Default + Send,
    {
        let mut values = vec![T::default(); rows * self.books.len()];
        let (mut rest, mut pieces) = (&mut values[..], Vec::new());
        for column in 0..self.books.len() {
            for chunk in chunks {
                let piece;
                (piece, rest) = rest.split_at_mut(chunk.rows);
                pieces.push((column, &chunk.columns[column], piece));
            }
        }
        let unseen: Vec<_> = (pieces.into_par_iter())
            .filter_map(|(column, cells, piece)| {
                Some((column, write(cells, self.books[column].as_ref(), slots(piece))?))
            })
            .collect();
        for (column, name) in unseen {
            let column = self.schema.describe(column);
            let note = format!("{column} has categories that training did not see, such as {name:?}");
            self.notes.add_about(column, note);
        }
        values
    }

    /// Entries in columns that a model does not have cannot matter to it, and are dropped.
    fn sparse(&self, chunks: Vec<Chunk>) -> Result<Matrix<'static>> {
        let columns = self.schema.columns().len();
        let (mut all, mut dropped) = (SparseRows::default(), false);
        for rows in chunks.into_iter().filter_map(|chunk| chunk.sparse) {
            let mut entries = rows.indices.into_iter().zip(rows.values);
            for length in rows.lengths {
                let before = all.indices.len();
                for (index, value) in
                    entries.by_ref().take(length).filter(|entry| (entry.0 as usize) < columns)
                {
                    all.indices.push(index);
                    all.values.push(value);
                }
                all.lengths.push(all.indices.len() - before);
                dropped |= all.indices.len() - before < length;
            }
        }
        if dropped {
            self.notes.add(format!("left out the entries beyond the {columns} columns of the model"));
        }
        let values: Values<'_> = match self.precision {
            Precision::Single => all.values.into_iter().map(|value| value as f32).collect::<Vec<_>>().into(),
            Precision::Double => all.values.into(),
        };
        Matrix::csr(offsets_of(all.lengths), all.indices, values, columns)
    }
}

/// Writes numbers, or the codes of categories. Returns the first name in use that the book lacks.
pub(super) fn write(cells: &Cells, book: Option<&Codebook>, mut out: Slots<'_>) -> Option<String> {
    let (Coded { names, keys }, book) = match cells {
        Cells::Numbers(numbers) => {
            numbers.write(out);
            return None;
        }
        Cells::Coded(coded) => (coded, book?),
    };
    let names = match names {
        Categories::Text(names) => names,
        numbers => &numbers.names()?,
    };
    let codes: Vec<f64> = names.iter().map(|name| book.code(name).into()).collect();
    let code = |&key: &u32| codes.get(key as usize).copied().unwrap_or(f64::NAN);
    out.fill(keys.iter().map(code));
    let unknown = book.unknown().into();
    let unseen = codes.contains(&unknown).then(|| keys.iter().find(|key| code(key) == unknown))??;
    Some(names[*unseen as usize].clone())
}
