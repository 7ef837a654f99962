//! Tree growth.

use std::any::Any;
use std::sync::Arc;

use clboost_core::backend::{Bins, Cargo, Hold, Room, Scores, Shard, Start, Training};
use clboost_core::data::Page;
use clboost_core::train::grow::{BinForest, Found, Grove, Step, Sums};
use clboost_core::{Error, Result};

use crate::Cpu;
use crate::scores::CpuScores;

mod blocks;
use blocks::Blocks;

mod column;
use column::Columns;

mod crew;
use crew::Crew;

mod fixed;
use fixed::Gradients;

mod handover;

mod helpers;
pub use helpers::Helpers;

mod histogram;
use histogram::{Histograms, Pass, Work};

mod memory;

mod owners;

mod partition;
use partition::Partition;

mod score;
use score::Walker;

mod sort;

mod split;

impl Training for Cpu {
    fn shard(&self, bins: Arc<dyn Bins>, scores: Box<dyn Scores>) -> Result<Box<dyn Shard>> {
        let (bins, scores): (Arc<dyn Any + Send + Sync>, Box<dyn Any>) = (bins, scores);
        let (Ok(page), Ok(scores)) = (bins.downcast::<Page>(), scores.downcast::<CpuScores>()) else {
            return Err(Error::device("cpu", "train", "the rows are held by another device"));
        };
        if u32::try_from(page.rows).is_err() {
            return Err(Error::Limit(format!(
                "the CPU trains on at most {} rows, not {}",
                u32::MAX,
                page.rows
            )));
        }
        let blocks = Blocks::new(page.rows, self.threads.count());
        Ok(Box::new(CpuShard {
            cpu: self.clone(),
            columns: Columns::new(page, blocks),
            scores: *scores,
            walkers: Crew::new(self),
            growth: None,
            handed: Vec::new(),
        }))
    }

    fn import(&self, page: Arc<Page>) -> Result<Arc<dyn Bins>> {
        Ok(page)
    }

    fn room(&self) -> Room {
        crate::room::room()
    }
}

struct CpuShard {
    cpu: Cpu,
    columns: Columns,
    scores: CpuScores,
    walkers: Crew<Walker>,
    /// Made when the first grove is planted.
    growth: Option<Growth>,
    /// Room for the rows that are handed over.
    handed: Vec<u32>,
}

struct Growth {
    grove: Arc<Grove>,
    partition: Partition,
    histograms: Histograms,
}

impl Growth {
    fn new(cpu: &Cpu, grove: &Arc<Grove>, columns: &Columns) -> Self {
        let histograms = Histograms::new(cpu, columns.page.clone(), columns.blocks);
        Self { grove: grove.clone(), partition: Partition::new(cpu, columns.blocks), histograms }
    }

    fn run(&mut self, gradients: Gradients<'_>, step: &Step, pass: Pass) -> Found {
        self.histograms.run(Work { gradients, partition: &self.partition, step }, pass)
    }

    fn run_own(&mut self, scores: &CpuScores, step: &Step, pass: Pass) -> Found {
        self.run(Gradients::new(&self.grove.clone(), &scores.gradients, scores.shape.rows), step, pass)
    }

    fn built(&self, step: &Step) -> Vec<Sums> {
        let Self { grove, histograms, .. } = self;
        let mut all = vec![Sums::default(); histograms.built_len(grove, step)];
        histograms.visit_built(grove, step, |at, sums| all[at..][..sums.len()].copy_from_slice(sums));
        all
    }
}

fn planted(growth: &mut Option<Growth>) -> Result<&mut Growth> {
    growth.as_mut().ok_or_else(|| Error::device("cpu", "grow trees", "none have been planted"))
}

impl Shard for CpuShard {
    fn scores(&mut self) -> &mut dyn Scores {
        &mut self.scores
    }

    fn add_trees(&mut self, forest: &BinForest, start: Start) -> Result<()> {
        let reached =
            if start == Start::Reached { Some(&planted(&mut self.growth)?.partition) } else { None };
        score::add_trees(&mut self.walkers, &self.columns, forest, reached, &mut self.scores.margins);
        Ok(())
    }

    fn plant(&mut self, grove: &Arc<Grove>) -> Result<Vec<Sums>> {
        let Self { cpu, columns, .. } = self;
        let growth = self.growth.get_or_insert_with(|| {
            columns.transpose(&mut Crew::new(cpu));
            Growth::new(cpu, grove, columns)
        });
        growth.grove = grove.clone();
        growth.histograms.reset();
        Ok(growth.partition.plant(Gradients::new(grove, &self.scores.gradients, columns.page.rows)))
    }

    fn build(&mut self, step: &Step) -> Result<()> {
        let growth = planted(&mut self.growth)?;
        growth.partition.split(step, &self.columns);
        // With no other shard to add up with, histograms wait for the search, which finds them in the cache.
        if !growth.grove.alone {
            growth.run_own(&self.scores, step, Pass::Build);
        }
        Ok(())
    }

    fn hand_over(&mut self, step: &Step, take: &mut dyn FnMut(Cargo<'_>) -> Result<()>) -> Result<()> {
        let partition = &mut planted(&mut self.growth)?.partition;
        partition.split(step, &self.columns);
        let rows = handover::built_rows(&mut Crew::new(&self.cpu), partition, step, &mut self.handed);
        take(Cargo { page: &self.columns.page, gradients: &self.scores.gradients, rows })
    }

    /// The page is in this memory already, so all its rows find their nodes again where they are.
    fn carry(&mut self, steps: &[Step], cargo: Cargo<'_>, _hold: Hold) -> Result<()> {
        let (Growth { grove, histograms, .. }, Some(step)) = (planted(&mut self.growth)?, steps.last())
        else {
            return Ok(());
        };
        let columns =
            Columns::new(cargo.page.clone(), Blocks::new(cargo.page.rows, self.cpu.threads.count()));
        let (mut visit, gradients) = (
            Growth::new(&self.cpu, grove, &columns),
            Gradients::new(grove, cargo.gradients, cargo.page.rows),
        );
        visit.partition.plant(gradients);
        steps.iter().for_each(|step| visit.partition.split(step, &columns));
        visit.run(gradients, step, Pass::Build);
        let terms = visit.built(step);
        histograms.visit_built(grove, step, |at, sums| {
            sums.iter_mut().zip(&terms[at..]).for_each(|(sum, &term)| *sum += term)
        });
        Ok(())
    }

    fn read_built(&mut self, step: &Step) -> Result<Vec<Sums>> {
        Ok(planted(&mut self.growth)?.built(step))
    }

    fn write_built(&mut self, step: &Step, all: &[Sums]) -> Result<()> {
        let Growth { grove, histograms, .. } = planted(&mut self.growth)?;
        histograms.visit_built(grove, step, |at, sums| sums.copy_from_slice(&all[at..][..sums.len()]));
        Ok(())
    }

    fn search(&mut self, step: &Step) -> Result<Found> {
        let growth = planted(&mut self.growth)?;
        let pass = if growth.grove.alone { Pass::Both } else { Pass::Search };
        Ok(growth.run_own(&self.scores, step, pass))
    }
}
