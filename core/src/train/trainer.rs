//! The boosting loop.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::adopt::{adopt, set_objective};
use super::cost::training_work;
use super::grow::{BinForest, ColumnRules, Grower, TreeSizes};
use super::set::{Set, metrics};
use super::site::{Lodging, Site};
use super::{Alone, EarlyStopping, Exponents, Params, Peers, Sampling, Team};
use crate::backend::Shard;
use crate::data::Dataset;
use crate::forest::{Maker, Member, Model};
use crate::math::hash;
use crate::{Error, Placement, Result};

/// One metric's value on one evaluation set.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    /// The name under which the set is watched.
    pub set: String,
    /// The metric's name.
    pub metric: String,
    /// Its value.
    pub value: f64,
    /// Whether a higher value is better.
    pub higher_is_better: bool,
}

/// How a [`Trainer`] starts. The default is a new model, on this machine's rows, for about 100 rounds.
#[derive(Clone, Default)]
pub struct Setup<'m> {
    /// A model to go on from.
    pub model: Option<&'m Model>,
    /// About how many rounds will follow, which helps `auto` to choose a device.
    pub rounds: Option<usize>,
    /// The other processes that hold rows of the same data set.
    pub peers: Option<Arc<dyn Peers>>,
}

/// The separate streams of a round's randomness.
#[derive(Clone, Copy)]
enum Draw {
    Rows,
    Columns,
    Drops,
}

/// A model in training, with its data on the devices. After an error it can go on as before the call.
pub struct Trainer<'a> {
    params: Params,
    columns: ColumnRules,
    model: Model,
    lodging: Lodging,
    training: Set<'a>,
    watched: Vec<Watched<'a>>,
}

/// An evaluation set.
struct Watched<'a> {
    name: String,
    /// As it was given, before its categories were matched to the model's.
    data: Dataset<'a>,
    /// `None` if it is the training set.
    set: Option<Set<'a>>,
}

impl<'a> Trainer<'a> {
    /// Starts a new model.
    pub fn new(params: &Params, data: &Dataset<'a>, device: &impl Placement) -> Result<Self> {
        Self::start(params, data, device, Setup::default())
    }

    /// Goes on from any model. With the same data and parameters, this equals never having stopped.
    pub fn resume(
        model: &Model,
        params: &Params,
        data: &Dataset<'a>,
        device: &impl Placement,
    ) -> Result<Self> {
        Self::start(params, data, device, Setup { model: Some(model), ..Setup::default() })
    }

    /// Starts in any way.
    pub fn start(
        params: &Params,
        data: &Dataset<'a>,
        device: &impl Placement,
        setup: Setup<'_>,
    ) -> Result<Self> {
        params.validate()?;
        let backends = device.backends(training_work(params, data, setup.rounds.unwrap_or(100)))?;
        Self::at(
            Site { backends, host: device.host()?, peers: setup.peers.unwrap_or_else(|| Arc::new(Alone)) },
            params,
            data,
            setup.model,
        )
    }

    fn at(site: Site, params: &Params, data: &Dataset<'a>, model: Option<&Model>) -> Result<Self> {
        let (model, data) = match model {
            Some(model) => adopt(model, params, data).map(|(model, data)| (Some(model), data))?,
            None => (None, data.clone()),
        };
        let columns = ColumnRules::new(params, data.schema(), data.feature_weights())?;
        let mut lodging = Lodging::new(site, params);
        let mut training = Set::training(data, params, &mut lodging)?;
        super::check_labels(&mut training.team, &params.objective)?;
        let model = match model {
            Some(model) => model,
            None => first_model(params, &mut training)?,
        };
        check_parallel_trees(&model, params)?;
        training.refresh(&model)?;

        Ok(Self { params: params.clone(), columns, model, lodging, training, watched: Vec::new() })
    }

    /// Adds an evaluation set, which may be the training set.
    pub fn watch(&mut self, name: impl Into<String>, data: &Dataset<'a>) -> Result<()> {
        let differs = self.lodging.site.gather(usize::from(!self.training.holds(data)))?.contains(&1);
        let mut set = None;
        if differs {
            let data = data.aligned_to(self.model.schema())?;
            set = Some(Set::beside(&mut self.training, data, &self.params, &mut self.lodging)?);
        }
        set.as_mut().unwrap_or(&mut self.training).check_metrics(&self.params)?;
        self.watched.push(Watched { name: name.into(), data: data.clone(), set });
        Ok(())
    }

    /// Runs one round.
    pub fn step(&mut self) -> Result<()> {
        self.boost(|team, params, sampling| {
            super::compute_gradients(team, &params.objective, params.scale_pos_weight, sampling)
        })
    }

    /// Runs one round on the caller's gradients and hessians of [`Trainer::round_margins`], row-major.
    pub fn step_with(&mut self, gradients: &[f32], hessians: &[f32]) -> Result<()> {
        self.boost(|team, _, sampling| super::take_gradients(team, gradients, hessians, sampling))
    }

    /// Runs up to `rounds` rounds, and after each shows its evaluations to `after_round`.
    ///
    /// Early stopping records the best round in the model, and keeps the rounds after it.
    pub fn run(
        &mut self,
        rounds: usize,
        mut stopping: Option<EarlyStopping>,
        mut after_round: impl FnMut(&mut Self, &[Evaluation]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        for _ in 0..rounds {
            self.step()?;
            let evaluations = self.evaluate()?;
            let mut stop = false;
            if let Some(stopping) = &mut stopping {
                stop = stopping.observe(self.model.rounds() - 1, &evaluations)?;
                self.model.set_best_iteration(stopping.best.map(|(round, _)| round));
                self.model.set_best_score(stopping.best.map(|(_, score)| score));
            }
            if after_round(self, &evaluations)?.is_break() || stop {
                break;
            }
        }
        Ok(())
    }

    fn boost(
        &mut self,
        gradients: impl Fn(&mut Team<Box<dyn Shard>>, &Params, Sampling) -> Result<Vec<Exponents>>,
    ) -> Result<()> {
        let dropped = self.leave_trees_out()?;
        let (params, parallel) = (&self.params, self.params.num_parallel_tree);
        let grower = Grower {
            params,
            cuts: &self.training.cuts,
            columns: &self.columns,
            rows: self.training.all_rows,
            histogram_budget: self.training.histogram_budget,
            convoys: &self.training.convoys,
            rate: params.eta / parallel as f32,
            update_margins: parallel == 1 && dropped.is_empty(),
        };
        let (shrink, weight) = params.dart.weights(dropped.len(), params.eta);

        self.training.is_current = false;
        let mut members = Vec::new();
        for tree in 0..parallel.into() {
            let (rows, columns) = (hash(self.key(Draw::Rows), tree), hash(self.key(Draw::Columns), tree));
            let sampling = Sampling { method: params.sampling_method, rate: params.subsample, key: rows };
            let exponents = gradients(&mut self.training.team, params, sampling)?;
            let trees = grower.grow(&mut self.training.team, &exponents, columns)?;
            members.extend(trees.into_iter().zip(0..).map(|(tree, output)| Member {
                tree: tree.into(),
                output,
                weight,
            }));
        }
        members.sort_by_key(|member| member.output);
        self.training.is_current = dropped.is_empty();

        // Dropping changes the weights of earlier trees, and then all margins are added up anew.
        let updated = usize::from(grower.update_margins);
        let watched = self.watched.iter_mut().filter_map(|watched| watched.set.as_mut());
        let behind: Vec<_> = std::iter::once(&mut self.training).chain(watched).skip(updated).collect();
        let forest =
            behind.first().filter(|_| dropped.is_empty()).and_then(|set| BinForest::of(&members, &set.cuts));
        for set in behind {
            // A failure here is met again, and reported, when the margins are next needed.
            set.is_current = set.is_current && forest.as_ref().is_some_and(|forest| set.add(forest).is_ok());
        }
        dropped.iter().for_each(|&member| self.model.members_mut()[member].weight *= shrink);
        self.model.push_round(members);
        Ok(())
    }

    /// Sets the training margins that this round is fitted to, and returns the members that they lack.
    fn leave_trees_out(&mut self) -> Result<Vec<usize>> {
        let dropped = self.params.dart.draw(self.model.members(), self.key(Draw::Drops));
        if dropped.is_empty() {
            self.training.refresh(&self.model)?;
        } else {
            let mut thinned = self.model.clone();
            dropped.iter().for_each(|&member| thinned.members_mut()[member].weight = 0.0);
            self.training.predict(&thinned)?;
        }
        Ok(dropped)
    }

    fn key(&self, draw: Draw) -> u64 {
        hash(hash(hash(0, self.params.seed), self.model.rounds() as u64), draw as u64)
    }

    /// Every metric on every watched set, set by set.
    pub fn evaluate(&mut self) -> Result<Vec<Evaluation>> {
        let mut evaluations = Vec::new();
        for Watched { name, set, .. } in &mut self.watched {
            let set = set.as_mut().unwrap_or(&mut self.training);
            set.refresh(&self.model)?;
            for metric in metrics(&self.params) {
                evaluations.push(Evaluation {
                    set: name.clone(),
                    metric: metric.to_string(),
                    value: super::evaluate(&mut set.team, &metric, &self.params.objective)?,
                    higher_is_better: metric.higher_is_better(),
                });
            }
        }
        Ok(evaluations)
    }

    /// The model's margins on the training rows, row-major.
    pub fn margins(&mut self) -> Result<Vec<f32>> {
        self.training.refresh(&self.model)?;
        self.training.margins()
    }

    /// The margins that the next round is fitted to. They lack the trees that DART leaves out of it.
    pub fn round_margins(&mut self) -> Result<Vec<f32>> {
        self.leave_trees_out()?;
        self.training.margins()
    }

    /// The model's margins on a watched set, by its position among them.
    pub fn watched_margins(&mut self, position: usize) -> Result<Vec<f32>> {
        let count = self.watched.len();
        let missing = || Error::Data(format!("there is no evaluation set {position} among {count}"));
        let set =
            self.watched.get_mut(position).ok_or_else(missing)?.set.as_mut().unwrap_or(&mut self.training);
        set.refresh(&self.model)?;
        set.margins()
    }

    /// The parameters of the next round.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// Changes the parameters of later rounds. Rows that fit their device are binned again only for a new
    /// `max_bin`.
    pub fn set_params(&mut self, params: &Params) -> Result<()> {
        params.validate()?;
        let lodged_for = |params: &Params| {
            (
                params.max_bin,
                params.device_memory,
                TreeSizes::of(params, self.model.outputs(), self.training.all_rows),
            )
        };
        if lodged_for(params) != lodged_for(&self.params) {
            return self.rebuild(params, self.training.data.clone());
        }

        check_parallel_trees(&self.model, params)?;
        let columns = ColumnRules::new(params, self.model.schema(), self.training.data.feature_weights())?;
        if params.objective != self.params.objective || metrics(params) != metrics(&self.params) {
            super::check_labels(&mut self.training.team, &params.objective)?;
            for Watched { set, .. } in &mut self.watched {
                set.as_mut().unwrap_or(&mut self.training).check_metrics(params)?;
            }
            set_objective(&mut self.model, params, &self.training.data)?;
        }
        (self.params, self.columns) = (params.clone(), columns);
        Ok(())
    }

    /// Trains later rounds on other rows. Rows that were binned before are not binned again.
    pub fn set_data(&mut self, data: &Dataset<'a>) -> Result<()> {
        self.rebuild(&self.params.clone(), data.clone())
    }

    fn rebuild(&mut self, params: &Params, data: Dataset<'a>) -> Result<()> {
        let mut rebuilt = Self::at(self.lodging.site.clone(), params, &data, Some(&self.model))?;
        self.watched.iter().try_for_each(|watched| rebuilt.watch(&watched.name, &watched.data))?;
        *self = rebuilt;
        Ok(())
    }

    /// The model so far.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The text that is saved with the model.
    pub fn attributes_mut(&mut self) -> &mut std::collections::BTreeMap<String, String> {
        self.model.attributes_mut()
    }

    /// The model, giving up the devices' memory.
    pub fn into_model(self) -> Model {
        self.model
    }

    /// The devices that do the work.
    pub fn device_ids(&self) -> Vec<String> {
        self.lodging.site.backends.iter().map(|backend| backend.id()).collect()
    }
}

/// A model with no trees, whose base score is given or estimated.
fn first_model(params: &Params, training: &mut Set<'_>) -> Result<Model> {
    let outputs = training.outputs();
    let base_score = match params.base_score.as_deref() {
        None => super::estimate_base_score(&mut training.team, &params.objective, params.scale_pos_weight)?,
        Some(&[for_all]) => vec![for_all; outputs],
        Some(each) if each.len() == outputs => each.to_vec(),
        Some(each) => {
            let problem =
                format!("it has {} values; give 1, or one for each of {outputs} outputs", each.len());
            return Err(Error::parameter("base_score", problem));
        }
    };
    params.objective.base_margin(&base_score)?;
    let maker = Maker::Xgboost { objective: params.objective.clone(), base_score };
    Model::new(maker, training.data.schema().clone(), outputs, params.num_parallel_tree as usize)
}

fn check_parallel_trees(model: &Model, params: &Params) -> Result<()> {
    if model.parallel_trees() != params.num_parallel_tree as usize {
        let problem = format!("the model has {0} in each round, so it must stay {0}", model.parallel_trees());
        return Err(Error::parameter("num_parallel_tree", problem));
    }
    Ok(())
}
