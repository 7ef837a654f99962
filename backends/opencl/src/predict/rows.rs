//! Feature values in a device's memory.

use std::ops::Range;

use bytemuck::Pod;
use clboost_core::backend::KeptRows;
use clboost_core::data::{Matrix, Number, Storage, Values};
use clboost_core::{Error, Result, with_values};

use crate::OpenCl;
use crate::runtime::{Buffer, Queue, copy_for_device};

/// A page of kept rows takes at most this many bytes, so that its offsets fit 32 bits.
const PAGE_BYTES: usize = 1 << 30;

/// Rows are kept only if they leave this many times their size free, for training and other jobs.
const SPARE_ROOM: usize = 2;

/// Some consecutive rows on a device. NaN is their only missing value.
#[derive(Debug)]
pub struct Page {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// A number in double precision takes two elements.
    pub(crate) values: Buffer<f32>,
    pub(super) double: bool,
    pub(crate) arrangement: Arrangement,
}

/// Where each cell of a [`Page`] lies among its values.
#[derive(Debug)]
pub(crate) enum Arrangement {
    RowMajor,
    ColumnMajor,
    /// Where each row starts, and the column of each entry.
    Csr(Box<[Buffer<u32>; 2]>),
}

impl Page {
    /// The first `rows` rows of `columns` values in a buffer, laid end to end.
    pub fn dense(values: Buffer<f32>, rows: usize, columns: usize) -> Result<Self> {
        if rows.checked_mul(columns).is_none_or(|cells| cells > values.len()) {
            let found = values.len();
            return Err(Error::Data(format!("{found} values do not fill {rows} rows of {columns} columns")));
        }
        Ok(Self { rows, columns, values, double: false, arrangement: Arrangement::RowMajor })
    }

    /// Queues the upload of `matrix`, which is one of the pieces that [`pieces`] cuts. With `single`, the
    /// values are rounded to single precision.
    pub(crate) fn upload(queue: &Queue, matrix: &Matrix<'_>, single: bool) -> Result<Self> {
        let double = is_double(matrix, single);
        let values = with_values!(matrix, |values| match double {
            true => upload_values::<_, f64>(queue, matrix, values),
            false => upload_values::<_, f32>(queue, matrix, values),
        })?;
        let arrangement = match matrix.storage() {
            Storage::RowMajor => Arrangement::RowMajor,
            Storage::ColumnMajor { .. } => Arrangement::ColumnMajor,
            Storage::Csr { offsets, indices } => {
                let (all, own): (&[usize], _) = (offsets, queue.device().buffer(offsets.len())?);
                queue.upload(&own, .., 1, |start, part: &mut [u32]| {
                    part.iter_mut().zip(&all[start..]).for_each(|(to, from)| *to = (from - all[0]) as u32);
                })?;
                let indices = queue.buffer_from(&indices[all[0]..all[matrix.rows()]])?;
                Arrangement::Csr(Box::new([own, indices]))
            }
        };
        Ok(Self { rows: matrix.rows(), columns: matrix.columns(), values, double, arrangement })
    }
}

fn is_double(matrix: &Matrix<'_>, single: bool) -> bool {
    !single && matches!(matrix.values(), Values::F64(_))
}

/// Uploads the stored cells of `matrix`, with no gaps, as numbers of the type `To`.
fn upload_values<From: Number + Pod, To: Number + Pod>(
    queue: &Queue,
    matrix: &Matrix<'_>,
    values: &[From],
) -> Result<Buffer<f32>> {
    // The cells are runs of `run` values, which start `stride` apart.
    let (rows, missing) = (matrix.rows(), matrix.missing());
    let (values, cells, run, stride) = match matrix.storage() {
        Storage::RowMajor => (values, rows * matrix.columns(), usize::MAX, 0),
        Storage::ColumnMajor { stride } => (values, rows * matrix.columns(), rows, *stride),
        Storage::Csr { offsets, .. } => (&values[offsets[0]..], offsets[rows] - offsets[0], usize::MAX, 0),
    };
    let elements = size_of::<To>() / size_of::<f32>();
    let buffer = queue.device().buffer(cells * elements)?;
    queue.upload(&buffer, .., elements, |start, part| {
        let (mut cell, mut rest) = (start / elements, bytemuck::cast_slice_mut::<f32, To>(part));
        while !rest.is_empty() {
            let to;
            (to, rest) = rest.split_at_mut(rest.len().min(run - cell % run));
            convert(&values[cell / run * stride + cell % run..][..to.len()], missing, to);
            cell += to.len();
        }
    })?;
    Ok(buffer)
}

fn convert<From: Number + Pod, To: Number + Pod>(from: &[From], missing: f32, to: &mut [To]) {
    if missing.is_nan() && size_of::<From>() == size_of::<To>() {
        return copy_for_device(bytemuck::cast_slice(from), to);
    }
    for (to, &from) in to.iter_mut().zip(from) {
        *to = To::nearest(if from.single() == missing { f64::NAN } else { from.into() });
    }
}

/// The bytes that some rows of `matrix` take on a device.
pub(crate) fn bytes_of(matrix: &Matrix<'_>, rows: Range<usize>, single: bool) -> usize {
    let size = if is_double(matrix, single) { size_of::<f64>() } else { size_of::<f32>() };
    match matrix.storage() {
        Storage::Csr { offsets, .. } => {
            (offsets[rows.end] - offsets[rows.start]) * (size + 4) + 4 * rows.len()
        }
        Storage::RowMajor | Storage::ColumnMajor { .. } => rows.len() * matrix.columns() * size,
    }
}

/// Cuts `matrix` into pieces of at most `most_rows` rows and `most_bytes` bytes, but at least one row.
pub(crate) fn pieces<'a>(
    matrix: &'a Matrix<'a>,
    single: bool,
    most_rows: usize,
    most_bytes: usize,
) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let (mut fits, mut most) = (1, most_rows.min(matrix.rows() - start));
        if most == 0 {
            return None;
        }
        while fits < most {
            let middle = (fits + most).div_ceil(2);
            if bytes_of(matrix, start..start + middle, single) <= most_bytes {
                fits = middle;
            } else {
                most = middle - 1;
            }
        }
        start += fits;
        Some(start - fits..start)
    })
}

/// Rows that stay on a device.
pub(super) struct Pages(pub Vec<Page>);

impl KeptRows for Pages {}

impl Pages {
    /// A copy of `matrix`, if the device has room to spare.
    pub fn keep(device: &OpenCl, matrix: &Matrix<'_>) -> Result<Option<Self>> {
        if bytes_of(matrix, 0..matrix.rows(), false) > device.available_memory() / (1 + SPARE_ROOM) {
            return Ok(None);
        }
        let queue = device.queue()?;
        let pieces = pieces(matrix, false, usize::MAX, PAGE_BYTES.min(device.capabilities().max_allocation));
        let pages = pieces.map(|rows| Page::upload(&queue, &matrix.slice(rows), false));
        let pages = pages.collect::<Result<_>>()?;
        queue.finish()?;
        Ok(Some(Self(pages)))
    }
}
