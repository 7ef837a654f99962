//! Data frames as Arrow record batches, and those as data sets.

use std::panic::AssertUnwindSafe;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::types::*;
use arrow_array::{
    ArrayRef, DictionaryArray, LargeStringArray, PrimitiveArray, RecordBatch, RecordBatchReader,
};
use arrow_buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow_schema::{ArrowError, Field};
use clboost::table::{self, Roles};
use clboost::{Dataset, Error, Matrix, Model, Result};
use numpy::{Element, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use crate::array::Held;
use crate::error::Outcome;

/// Columns that never change. They are kept, since a model decides how they are read.
#[derive(Clone)]
pub struct Frame {
    batches: Vec<RecordBatch>,
    missing: f32,
    threads: usize,
}

/// A name, the values or codes, and for codes what they stand for.
pub type NumpyColumn<'py> = (String, Bound<'py, PyAny>, Option<Bound<'py, PyAny>>);

impl Frame {
    /// Takes the stream out of an `arrow_array_stream` capsule.
    pub fn of_stream(capsule: &Bound<'_, PyCapsule>, missing: f32, threads: usize) -> Outcome<Self> {
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: by Arrow's PyCapsule interface, a capsule of this name holds an `ArrowArrayStream`, which
        // a consumer may move out.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) }.map_err(refused)?;
        let schema = reader.schema();
        let mut batches = capsule.py().detach(|| reader.collect::<Result<Vec<_>, _>>()).map_err(refused)?;
        if batches.is_empty() {
            batches.push(RecordBatch::new_empty(schema));
        }
        Ok(Self { batches, missing, threads })
    }

    pub fn of_columns(columns: Vec<NumpyColumn<'_>>, missing: f32, threads: usize) -> Outcome<Self> {
        let column = |(name, values, levels): NumpyColumn<'_>| {
            let array = match levels {
                Some(levels) => {
                    let codes = with_nulls(primitive::<Int32Type>(&values)?, |code| code >= 0);
                    Arc::new(DictionaryArray::try_new(codes, array(&levels)?).map_err(refused)?)
                }
                None => array(&values)?,
            };
            Ok((name, array))
        };
        let columns = columns.into_iter().map(column).collect::<Outcome<Vec<_>>>()?;
        Ok(Self { batches: vec![RecordBatch::try_from_iter(columns).map_err(refused)?], missing, threads })
    }

    /// The same columns under other names, one for each.
    pub fn renamed(&self, names: &[&str]) -> Result<Self> {
        let rename = |batch: &RecordBatch| {
            let fields = batch.schema_ref().fields().iter().zip(names);
            let fields: Vec<_> = fields.map(|(field, &name)| Field::clone(field).with_name(name)).collect();
            RecordBatch::try_new(arrow_schema::Schema::new(fields).into(), batch.columns().into())
        };
        let batches = self.batches.iter().map(rename).collect::<Result<_, _>>().map_err(refused)?;
        Ok(Self { batches, ..*self })
    }

    pub fn names(&self) -> Vec<&str> {
        self.batches[0].schema_ref().fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// The rows as they are, or with a model's columns, categories and precision.
    pub fn read(&self, model: Option<&Model>) -> Result<Dataset<'static>> {
        let (table, roles) = (table::of_batches(&self.batches)?.with_threads(self.threads), Roles::default());
        let data = match model {
            Some(model) => table.read_for(model, &roles)?,
            None => table.read(&roles)?.data,
        };
        let Some(matrix) = data.matrix().filter(|_| !self.missing.is_nan()) else { return Ok(data) };
        // A matrix's own missing value would also hit the category with that code.
        let (categorical, mut values) = (data.schema().categorical(), Vec::new());
        for row in 0..matrix.rows() {
            matrix.visit_row(row, |column, value| {
                let is_missing = value as f32 == self.missing && !categorical[column];
                values.push(if is_missing { f64::NAN } else { value });
            });
        }
        Dataset::new(Matrix::dense(values, data.columns())?).with_schema(data.schema().clone())
    }
}

fn refused(cause: ArrowError) -> Error {
    Error::Data(format!("the data frame cannot be read: {cause}"))
}

/// A list of strings, or an array of float32, float64, int64, or times in microseconds.
fn array(values: &Bound<'_, PyAny>) -> PyResult<ArrayRef> {
    if values.is_instance_of::<PyList>() {
        return Ok(Arc::new(LargeStringArray::from(values.extract::<Vec<String>>()?)));
    }
    let times = || {
        let counts = primitive::<Int64Type>(&values.call_method1("view", ("int64",))?)?;
        PyResult::Ok(with_nulls(counts, |count| count != i64::MIN))
    };
    let kind = values.cast::<PyUntypedArray>()?.dtype();
    Ok(match (kind.kind(), kind.itemsize()) {
        (b'M', _) => Arc::new(times()?.reinterpret_cast::<TimestampMicrosecondType>()),
        (b'm', _) => Arc::new(times()?.reinterpret_cast::<DurationMicrosecondType>()),
        (b'i', _) => Arc::new(primitive::<Int64Type>(values)?),
        (_, 4) => Arc::new(primitive::<Float32Type>(values)?),
        _ => Arc::new(primitive::<Float64Type>(values)?),
    })
}

fn primitive<T: ArrowPrimitiveType<Native: Element>>(
    array: &Bound<'_, PyAny>,
) -> PyResult<PrimitiveArray<T>> {
    let held = Held::<T::Native>::of(array)?;
    let (start, bytes) = (NonNull::from(held.as_ref()).cast(), size_of_val(held.as_ref()));
    // SAFETY: these bytes are the slice that `held` keeps alive, and the buffer owns `held`.
    let buffer = unsafe { Buffer::from_custom_allocation(start, bytes, Arc::new(AssertUnwindSafe(held))) };
    Ok(PrimitiveArray::new(ScalarBuffer::from(buffer), None))
}

fn with_nulls<T: ArrowPrimitiveType>(
    array: PrimitiveArray<T>,
    is_present: impl Fn(T::Native) -> bool,
) -> PrimitiveArray<T> {
    let present: NullBuffer = array.values().iter().map(|&value| is_present(value)).collect();
    PrimitiveArray::new(array.values().clone(), Some(present))
}
