//! Arrow record batches as a table.

mod cells;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, cast::AsArray};
use clboost_core::data::{Column, Dataset, Schema};
use clboost_core::forest::Model;
use clboost_core::table::{Chunk, Chunks, Notes, Precision, Reading, Request, Roles, Source, Table};
use clboost_core::{Error, Result};
use rayon::prelude::*;

pub(super) use cells::{cells, holds_text};

/// A data set whose features are all the columns of these batches.
///
/// ```
/// use std::sync::Arc;
/// use arrow_array::{ArrayRef, Float64Array, RecordBatch, StringArray};
///
/// let mass: ArrayRef = Arc::new(Float64Array::from(vec![Some(3750.0), None, Some(5200.0)]));
/// let island: ArrayRef = Arc::new(StringArray::from(vec!["Dream", "Dream", "Biscoe"]));
/// let batch = RecordBatch::try_from_iter([("mass", mass), ("island", island)])?;
/// let data = clboost::table::from_arrow(&[batch])?.with_labels(vec![0.0, 0.0, 1.0])?;
/// assert_eq!(data.schema().names(), Some(vec!["mass", "island"]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn from_arrow(batches: &[RecordBatch]) -> Result<Dataset<'static>> {
    from_arrow_with(batches, Precision::Single)
}

/// Like [`from_arrow`], in a given precision: double for rows that a LightGBM model may read.
pub fn from_arrow_with(batches: &[RecordBatch], precision: Precision) -> Result<Dataset<'static>> {
    Ok(of_batches(batches)?.with_precision(precision).read(&Roles::default())?.data)
}

/// The rows of these batches with a model's columns, categories and precision.
pub fn from_arrow_for(model: &Model, batches: &[RecordBatch]) -> Result<Dataset<'static>> {
    of_batches(batches)?.read_for(model, &Roles::default())
}

/// These batches as a table, from which labels and the like can be read too.
pub fn of_batches(batches: &[RecordBatch]) -> Result<Table> {
    let first =
        batches.first().ok_or_else(|| Error::Data("there is no record batch; give at least one".into()))?;
    let header = header(first.schema_ref())?;
    for (at, batch) in batches.iter().enumerate() {
        let (ours, theirs) = (first.schema_ref().fields(), batch.schema_ref().fields());
        if !ours.iter().map(|field| field.name()).eq(theirs.iter().map(|field| field.name())) {
            return Err(Error::Data(format!("record batch {at} has other columns than the first")));
        }
    }
    Ok(Table::new(Arc::new(Batches { header, batches: batches.to_vec() }), None, Notes::default()))
}

/// The names of an Arrow schema's fields.
pub(super) fn header(schema: &arrow_schema::Schema) -> Result<Schema> {
    let columns =
        schema.fields().iter().map(|field| Column { name: Some(field.name().clone()), ..Column::default() });
    Schema::new(columns.collect())
}

struct Batches {
    header: Schema,
    batches: Vec<RecordBatch>,
}

impl Source for Batches {
    fn header(&self) -> &Schema {
        &self.header
    }

    fn holds_text(&self, columns: &[usize]) -> Result<Vec<Option<bool>>> {
        let of = |column| self.batches.iter().find_map(|batch| holds_text(batch.column(column).data_type()));
        Ok(columns.iter().copied().map(of).collect())
    }

    fn chunks(self: Arc<Self>, requests: Arc<[Request]>) -> Result<Chunks> {
        let chunk = |batch: &RecordBatch| {
            let columns = requests.par_iter().map(|&Request { column, ref reading }| {
                cells(&own_codes(batch.column(column), reading), reading)
                    .map_err(|problem| Error::Data(format!("{} {problem}", self.header.describe(column))))
            });
            let columns = columns.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
            Ok(Chunk { rows: batch.num_rows(), columns, sparse: None })
        };
        Ok(Box::new(self.batches.par_iter().map(chunk).collect::<Vec<_>>().into_iter()))
    }
}

/// A model that stores no names was trained on the codes of a data frame, which are a dictionary's keys.
fn own_codes(array: &ArrayRef, reading: &Reading) -> ArrayRef {
    match (array.as_any_dictionary_opt(), reading) {
        (Some(dictionary), Reading::Codes) => dictionary.keys().slice(0, array.len()),
        _ => array.clone(),
    }
}
