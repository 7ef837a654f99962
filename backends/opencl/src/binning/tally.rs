//! Each column's counts and extremes, taken as the rows arrive.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::RawCopy;
use clboost_core::data::Matrix;
use clboost_core::data::sketch::Tally;

use super::Job;

/// Few columns get copies of their tallies, up to this many in all, which spreads the atomics.
const SPREAD_TALLIES: usize = 1024;

impl Job {
    pub(super) fn tally(
        &self,
        matrix: &Matrix<'_>,
        weights: Option<&[f32]>,
        categorical: &[bool],
    ) -> Result<(Vec<Tally>, Option<RawCopy>)> {
        let (queue, columns) = (&self.queue, matrix.columns());
        let copies = (SPREAD_TALLIES / columns).max(1);
        let tallies = self.device().buffer(copies * columns)?;
        queue.fill(&tallies, .., Tally::EMPTY)?;
        let categorical = queue.buffer_from::<u8>(bytemuck::cast_slice(categorical))?;
        let mut kernel = self.kernel(if matrix.is_sparse() { "tally_sparse" } else { "tally_dense" })?;

        let mut kept = self.can_keep(matrix).then(Vec::new);
        for rows in self.cut(matrix) {
            let (grid, lanes) = self.sweep(matrix, rows.len(), columns);
            let piece = self.upload(matrix, rows)?;
            let (shape, values, offsets, indices) = piece.cells();
            let weights = self.weights_of(&piece, weights)?;
            let arguments =
                (shape, values, offsets, indices, &weights, &categorical, &tallies, copies as u32, lanes);
            queue.launch(&mut kernel, grid, arguments)?;
            if let Some(kept) = &mut kept {
                kept.push(piece);
            }
        }

        let mut merged = queue.read_vec(&tallies, ..)?;
        merged.split_off(columns).chunks(columns).for_each(|copy| Tally::merge_columns(&mut merged, copy));
        Ok((merged, kept.map(|pieces| Arc::new(pieces) as RawCopy)))
    }
}
