//! The distinct values of columns that have few.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::backend::RawRows;
use clboost_core::data::{Key, MISSING};

use super::Job;

/// A piece is visited once for each of these, taking one row in so many. Each visit leaves the next few
/// new keys to find.
const VISITS: [usize; 3] = [4096, 64, 1];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Sets {
    count: u32,
    slots: u32,
    limit: u32,
    every: u32,
}

impl Job {
    pub(super) fn distinct(
        &self,
        rows: RawRows<'_>,
        weights: Option<&[f32]>,
        columns: &[usize],
        limit: usize,
    ) -> Result<Vec<Option<Vec<Key>>>> {
        let slots = (4 * limit).next_power_of_two();
        let mut found = Vec::with_capacity(columns.len());
        for columns in columns.chunks((self.room_for(4) / size_of::<Key>() / (slots + 1)).max(1)) {
            let plan =
                Sets { count: columns.len() as u32, slots: slots as u32, limit: limit as u32, every: 1 };
            found.extend(self.fill_sets(rows, weights, columns, plan)?.chunks(slots + 1).map(|set| {
                let keys: Vec<_> = set[..slots].iter().copied().filter(|&key| key != MISSING).collect();
                (keys.len() <= limit).then_some(keys)
            }));
        }
        Ok(found)
    }

    fn fill_sets(
        &self,
        rows: RawRows<'_>,
        weights: Option<&[f32]>,
        columns: &[usize],
        plan: Sets,
    ) -> Result<Vec<Key>> {
        let (queue, len) = (&self.queue, columns.len() * (plan.slots as usize + 1));
        let (known, sets) = (self.device().buffer(len)?, self.device().buffer(len)?);
        queue.fill(&sets, .., MISSING)?;
        let (mut kernel, table) = if rows.matrix.is_sparse() {
            let mut set_of = vec![u32::MAX; rows.matrix.columns()];
            columns.iter().zip(0..).for_each(|(&column, set)| set_of[column] = set);
            (self.kernel("distinct_sparse")?, set_of)
        } else {
            (self.kernel("distinct_dense")?, columns.iter().map(|&column| column as u32).collect())
        };
        let table = queue.buffer_from(&table)?;

        self.each_piece(rows, |piece| {
            let ((shape, values, offsets, indices), weights) =
                (piece.cells(), self.weights_of(piece, weights)?);
            for every in VISITS.into_iter().filter(|&every| every <= piece.rows.len()) {
                let (grid, lanes) = self.sweep(rows.matrix, piece.rows.len().div_ceil(every), columns.len());
                let plan = Sets { every: every as u32, ..plan };
                queue.copy(&sets, .., &known, 0)?;
                let arguments =
                    (shape, values, offsets, indices, &weights, &table, plan, &known, &sets, lanes);
                queue.launch(&mut kernel, grid, arguments)?;
            }
            Ok(())
        })?;
        queue.read_vec(&sets, ..)
    }
}
