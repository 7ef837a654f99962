//! A data set shared out over the backends, with its margins.

use std::ops::Range;
use std::sync::Arc;

use super::grow::{BinForest, Convoy};
use super::site::{Lodging, Shards};
use super::{Metric, Params, Team};
use crate::backend::{Backend, Shard, Start};
use crate::data::{Cuts, Dataset, Targets};
use crate::forest::Model;
use crate::predict::{PredictKind, PredictOptions};
use crate::{Error, Result};

pub(super) struct Set<'a> {
    pub data: Dataset<'a>,
    pub cuts: Arc<Cuts>,
    pub team: Team<Box<dyn Shard>>,
    pub convoys: Vec<Convoy>,
    /// The rows of all processes.
    pub all_rows: usize,
    pub histogram_budget: usize,
    /// Whether the margins are those of the whole model.
    pub is_current: bool,
    /// Walks trees that need the values themselves.
    reader: Arc<dyn Backend>,
    shards: Vec<Range<usize>>,
}

impl<'a> Set<'a> {
    /// Bins the rows to train on. Their margins are not yet set.
    pub fn training(data: Dataset<'a>, params: &Params, lodging: &mut Lodging) -> Result<Self> {
        let outputs = params.objective.outputs(data.targets().labels_per_row())?;
        let cuts = data.cuts(params.max_bin as usize, &lodging.reader(&data), &lodging.site.peers)?;
        Self::new(data, cuts, params, outputs, lodging, true)
    }

    /// Bins rows to evaluate, with the cuts of `training`. Their margins are not yet set.
    pub fn beside(
        training: &mut Self,
        data: Dataset<'a>,
        params: &Params,
        lodging: &mut Lodging,
    ) -> Result<Self> {
        Self::new(data, training.cuts.clone(), params, training.outputs(), lodging, false)
    }

    fn new(
        data: Dataset<'a>,
        cuts: Arc<Cuts>,
        params: &Params,
        outputs: usize,
        lodging: &mut Lodging,
        grows: bool,
    ) -> Result<Self> {
        let Shards { members, convoys, rows, all_rows, histogram_budget } =
            lodging.lodge(&data, &cuts, params, outputs, grows)?;
        let (team, reader) = (Team::new(members, lodging.site.peers.clone()), lodging.reader(&data));
        Ok(Self {
            data,
            cuts,
            team,
            convoys,
            all_rows,
            histogram_budget,
            is_current: false,
            reader,
            shards: rows,
        })
    }

    /// The margins of each row.
    pub fn outputs(&mut self) -> usize {
        self.team.lead().scores().shape().outputs
    }

    /// Checks that the labels suit the metrics of `params`.
    pub fn check_metrics(&mut self, params: &Params) -> Result<()> {
        metrics(params)
            .iter()
            .try_for_each(|metric| super::check_metric(&mut self.team, metric, &params.objective))
    }

    /// Whether `other` is a clone of this set's data, labels and all.
    pub fn holds(&self, other: &Dataset<'_>) -> bool {
        fn place<T>(values: Option<&[T]>) -> Option<Range<*const u8>> {
            values.map(<[T]>::as_ptr_range).map(|range| range.start.cast()..range.end.cast())
        }
        let places = |data: &Dataset<'_>| {
            let Targets { labels, weights, base_margin, groups, lower_bounds, upper_bounds, .. } =
                data.targets();
            let floats = [labels, weights, base_margin, lower_bounds, upper_bounds];
            (
                Arc::as_ptr(&data.memory),
                floats.map(|values| place(values.as_deref())),
                place(groups.as_deref()),
            )
        };
        places(&self.data) == places(other) && self.data.schema() == other.schema()
    }

    /// Brings the margins up to date with the model.
    pub fn refresh(&mut self, model: &Model) -> Result<()> {
        if !self.is_current {
            self.predict(model)?;
            self.is_current = true;
        }
        Ok(())
    }

    /// Sets the margins to this model's prediction.
    pub fn predict(&mut self, model: &Model) -> Result<()> {
        self.is_current = false;
        let Some(forest) = BinForest::of(model.members(), &self.cuts) else {
            // The trees were grown on other bins, so they need the values themselves.
            let options = PredictOptions {
                kind: PredictKind::Margin,
                rounds: Some(0..model.rounds()),
                ..Default::default()
            };
            let margins = model.predictor(&self.reader)?.predict_data(&self.data, &options)?;
            return self.set_margins(&margins, model.outputs());
        };
        match self.data.targets().base_margin.clone() {
            Some(margins) => self.set_margins(&margins, model.outputs())?,
            None => drop(self.team.each(|_, shard| shard.scores().fill_margins(&model.base_margin()))?),
        }
        self.add(&forest)
    }

    pub fn add(&mut self, forest: &BinForest) -> Result<()> {
        if !forest.trees.is_empty() {
            self.team.each(|_, shard| shard.add_trees(forest, Start::Roots))?;
        }
        Ok(())
    }

    fn set_margins(&mut self, margins: &[f32], outputs: usize) -> Result<()> {
        let (rows, shards) = (self.data.rows(), &self.shards);
        if margins.len() != rows * outputs {
            return Err(Error::Data(format!(
                "there are {} base margins, but {rows} rows of {outputs} outputs need {}",
                margins.len(),
                rows * outputs
            )));
        }
        let part = |shard: usize| &margins[shards[shard].start * outputs..shards[shard].end * outputs];
        self.team.each(|position, shard| shard.scores().set_margins(part(position))).map(drop)
    }

    pub fn margins(&mut self) -> Result<Vec<f32>> {
        let mut parts = self.team.each(|_, shard| shard.scores().margins())?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { parts.concat() })
    }
}

/// The metrics that evaluation sets get.
pub(super) fn metrics(params: &Params) -> Vec<Metric> {
    if params.eval_metric.is_empty() && !params.disable_default_eval_metric {
        return vec![params.objective.default_metric()];
    }
    params.eval_metric.clone()
}
