//! Sketching and binning.

use clboost_core::Result;
use clboost_core::backend::{Binning, PagePlan, PageWriter, RawCopy, RawRows, TakeSample};
use clboost_core::data::sketch::{Draw, Tally};
use clboost_core::data::{Key, Matrix};

use crate::Cpu;

mod cells;

mod distinct;

mod page;

mod sample;

mod search;

mod tally;

impl Binning for Cpu {
    fn threads(&self) -> Result<&rayon::ThreadPool> {
        Ok(self.pool())
    }

    fn tally(
        &self,
        matrix: &Matrix<'_>,
        weights: Option<&[f32]>,
        categorical: &[bool],
    ) -> Result<(Vec<Tally>, Option<RawCopy>)> {
        Ok((self.pool().install(|| tally::tally(matrix, weights, categorical)), None))
    }

    fn sample(&self, rows: RawRows<'_>, draw: &Draw<'_>, take: &TakeSample<'_>) -> Result<()> {
        self.pool().install(|| sample::sample(rows.matrix, draw, take));
        Ok(())
    }

    fn distinct(
        &self,
        rows: RawRows<'_>,
        weights: Option<&[f32]>,
        columns: &[usize],
        limit: usize,
    ) -> Result<Vec<Option<Vec<Key>>>> {
        Ok(self.pool().install(|| distinct::distinct(rows.matrix, weights, columns, limit)))
    }

    fn page_writer(&self, plan: PagePlan) -> Result<Box<dyn PageWriter>> {
        Ok(Box::new(page::Writer::new(self.clone(), plan)))
    }
}
