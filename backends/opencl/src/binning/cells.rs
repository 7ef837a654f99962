//! The pieces in which a matrix lies on a device.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::backend::RawRows;
use clboost_core::data::Matrix;

use super::{Job, ROW_THREADS, THREADS, by_rows};
use crate::predict::rows::{Arrangement, Page, bytes_of, pieces};
use crate::runtime::{Buffer, Grid};

/// Kernels run on one piece while the next travels, and cells are numbered with 32 bits.
const PIECE_BYTES: usize = 256 << 20;

/// A step needs at most this many buffers of a piece's size at once, as sorting a weighted sample does.
const BUFFERS_PER_PIECE: usize = 8;

/// A step needs at most this many bytes for each row, in any one buffer.
const BYTES_PER_ROW: usize = 16;

/// The threads for each compute unit that share the columns of a dense piece.
const THREADS_PER_UNIT: usize = 1024;

/// A thread that ends with atomics first reads at least this many cells.
const LEAST_CELLS: usize = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    rows: u32,
    columns: u32,
    row_step: u32,
    column_step: u32,
}

/// The row offsets or the column indices, which a dense piece lacks.
type IfSparse<'a> = Option<&'a Buffer<u32>>;

/// Some rows of a matrix, on the device.
pub struct Piece {
    pub rows: Range<usize>,
    page: Page,
}

impl Piece {
    /// The kernels' `CELLS`.
    pub fn cells(&self) -> (Shape, &Buffer<f32>, IfSparse<'_>, IfSparse<'_>) {
        let (rows, columns) = (self.page.rows as u32, self.page.columns as u32);
        let (row_step, column_step, compressed) = match &self.page.arrangement {
            Arrangement::RowMajor => (columns, 1, None),
            Arrangement::ColumnMajor => (1, rows, None),
            Arrangement::Csr(buffers) => (0, 0, Some((&buffers[0], &buffers[1]))),
        };
        let (offsets, indices) = compressed.unzip();
        (Shape { rows, columns, row_step, column_step }, &self.page.values, offsets, indices)
    }
}

/// The pieces that the device kept of these rows.
pub fn kept<'a>(rows: RawRows<'a>) -> Option<&'a [Piece]> {
    rows.copy?.downcast_ref::<Vec<Piece>>().map(Vec::as_slice)
}

impl Job {
    /// Whether all of `matrix` can stay, and leave room for its binned rows.
    pub(super) fn can_keep(&self, matrix: &Matrix<'_>) -> bool {
        let bytes = bytes_of(matrix, 0..matrix.rows(), true) + BYTES_PER_ROW * matrix.rows();
        bytes <= self.device().available_memory() / 3
    }

    /// The rows of each piece of `matrix`.
    pub(super) fn cut(&self, matrix: &Matrix<'_>) -> Vec<Range<usize>> {
        let bytes = PIECE_BYTES.min(self.room_for(BUFFERS_PER_PIECE));
        pieces(matrix, true, (bytes / BYTES_PER_ROW).max(1), bytes).collect()
    }

    pub(super) fn upload(&self, matrix: &Matrix<'_>, rows: Range<usize>) -> Result<Piece> {
        Ok(Piece { page: Page::upload(&self.queue, &matrix.slice(rows.clone()), true)?, rows })
    }

    /// Visits the kept pieces, or else uploads one after another.
    pub(super) fn each_piece(
        &self,
        rows: RawRows<'_>,
        mut visit: impl FnMut(&Piece) -> Result<()>,
    ) -> Result<()> {
        match kept(rows) {
            Some(pieces) => pieces.iter().try_for_each(visit),
            None => {
                self.cut(rows.matrix).into_iter().try_for_each(|part| visit(&self.upload(rows.matrix, part)?))
            }
        }
    }

    /// The weights of a piece's rows; a null pointer if there are none.
    pub(super) fn weights_of(&self, piece: &Piece, weights: Option<&[f32]>) -> Result<Buffer<f32>> {
        self.queue.buffer_from(weights.map_or(&[], |all| &all[piece.rows.clone()]))
    }

    /// The grid and the `lanes` of a kernel that visits some columns in some rows of `matrix`.
    pub(super) fn sweep(&self, matrix: &Matrix<'_>, rows: usize, columns: usize) -> (Grid, u32) {
        if matrix.is_sparse() {
            return (by_rows(rows), ROW_THREADS as u32);
        }
        let threads = THREADS_PER_UNIT * self.device().capabilities().compute_units;
        let lanes = threads.div_ceil(columns).min(rows.div_ceil(LEAST_CELLS));
        (Grid::covering(lanes * columns, THREADS), lanes as u32)
    }
}
