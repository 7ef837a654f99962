//! Parquet files, with a decoder for each column so that all work at once.

use std::io::{BufReader, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_select::dictionary::garbage_collect_any_dictionary;
use bytes::Bytes;
use clboost_core::data::Schema;
use clboost_core::table::{Cells, Chunk, Chunks, Notes, Request, Source};
use clboost_core::{Error, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::file::reader::{ChunkReader, Length};
use rayon::prelude::*;

use super::input::{Cursor, Input};
use crate::table::arrow::{cells, header, holds_text};

/// The cells in a chunk.
const CHUNK_CELLS: usize = 1 << 20;

/// A Parquet file.
pub(super) struct Parquet {
    input: Input,
    header: Schema,
    /// For each column of the header, its position in the file and whether it holds text.
    fields: Vec<(usize, Option<bool>)>,
}

impl Parquet {
    pub(super) fn open(input: &Input, notes: &Notes) -> Result<Self> {
        let schema = metadata(input, &input.raw()?)?.schema().clone();
        // pandas saves a row index under such a name, and would not show it as a column.
        let is_column = |&field: &usize| !schema.field(field).name().starts_with("__index_level_");
        let kept: Vec<_> = (0..schema.fields().len()).filter(is_column).collect();
        if kept.len() < schema.fields().len() {
            notes.add(format!("{input}: left out the row index that pandas saved"));
        }
        let columns = schema.project(&kept).map_err(|error| input.fault(error))?;
        Ok(Self {
            input: input.clone(),
            header: header(&columns).map_err(|error| input.fault(error))?,
            fields: kept.into_iter().map(|at| (at, holds_text(schema.field(at).data_type()))).collect(),
        })
    }

    fn cells(&self, array: &ArrayRef, request: &Request) -> Result<Cells> {
        // A row group's dictionary may list values that no row has, and which a CSV file would not show.
        let used = array.as_any_dictionary_opt().map(garbage_collect_any_dictionary).transpose();
        let used = used.map_err(|error| self.input.fault(error))?;
        cells(used.as_ref().unwrap_or(array), &request.reading).map_err(|problem| {
            self.input.fault(format_args!("{} {problem}", self.header.describe(request.column)))
        })
    }

    /// The next rows, from one reader for each request.
    fn chunk(&self, readers: &mut [ParquetRecordBatchReader], requests: &[Request]) -> Result<Option<Chunk>> {
        let parts = readers.par_iter_mut().zip(requests).map(|(reader, request)| {
            let Some(batch) = guarded(&self.input, || reader.next().transpose())? else { return Ok(None) };
            Ok(Some((batch.num_rows(), self.cells(batch.column(0), request)?)))
        });
        let parts = parts.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
        let rows = |part: &Option<(usize, Cells)>| part.as_ref().map(|part| part.0);
        if parts.windows(2).any(|pair| rows(&pair[0]) != rows(&pair[1])) {
            return Err(damaged(&self.input, "its columns differ in length"));
        }
        let rows = parts.first().and_then(rows);
        let columns = parts.into_iter().flatten().map(|part| part.1).collect();
        Ok(rows.map(|rows| Chunk { rows, columns, sparse: None }))
    }
}

impl Source for Parquet {
    fn header(&self) -> &Schema {
        &self.header
    }

    fn holds_text(&self, columns: &[usize]) -> Result<Vec<Option<bool>>> {
        Ok(columns.iter().map(|&column| self.fields[column].1).collect())
    }

    fn chunks(self: Arc<Self>, requests: Arc<[Request]>) -> Result<Chunks> {
        let file = self.input.raw()?;
        let metadata = metadata(&self.input, &file)?;
        let reader = |request: &Request| {
            let column = ProjectionMask::roots(metadata.parquet_schema(), [self.fields[request.column].0]);
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone());
            let rows = (CHUNK_CELLS / requests.len().max(1)).max(1024);
            guarded(&self.input, || builder.with_projection(column).with_batch_size(rows).build())
        };
        let mut readers = requests.par_iter().map(reader).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(std::iter::from_fn(move || self.chunk(&mut readers, &requests).transpose())))
    }
}

fn metadata(input: &Input, file: &Cursor) -> Result<ArrowReaderMetadata> {
    guarded(input, || ArrowReaderMetadata::load(file, ArrowReaderOptions::new()))
}

/// Runs the decoder, which panics on some damaged files.
fn guarded<T, E: std::fmt::Display>(input: &Input, decode: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(decode)).map_err(|_| damaged(input, "it is damaged"))?;
    result.map_err(|error| damaged(input, error))
}

fn damaged(input: &Input, cause: impl std::fmt::Display) -> Error {
    input.fault(format_args!("cannot read this Parquet file: {cause}"))
}

impl Length for Cursor {
    fn len(&self) -> u64 {
        self.len
    }
}

impl ChunkReader for Cursor {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::with_capacity(1024, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        if length as u64 > self.len.saturating_sub(start) {
            return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
