//! Sharing a margin among the features that led to it.

use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::backend::Base;
use crate::data::{Dataset, Matrix};
use crate::forest::Model;
use crate::predict::Assignment;
use crate::{Error, Placement, Result};

mod options;
pub use options::{Conditioning, ExplainOptions, Method};

mod plan;
use plan::Purpose;
pub use plan::{Job, Plan};

mod quadrature;
pub use quadrature::{POINTS, Rule};

mod steps;
pub use steps::{Move, Step};

mod task;
pub use task::Task;

mod view;

/// A plan, after the rounds and the purpose that it was made for.
type Planned = (Range<usize>, Purpose, Arc<Plan>);

/// A model that is ready to explain its margins. Several threads may use it at once.
///
/// For each row and output, an explanation has a value for each column and then the bias. They add up to
/// the margin. With [`ExplainOptions::interactions`] it is a square of that size, whose rows add up to
/// those values. Results repeat exactly on one device, whatever the batch, and agree closely on others.
pub struct Explainer {
    model: Model,
    device: Arc<dyn Placement>,
    latest: Mutex<Option<Planned>>,
}

impl Model {
    /// Prepares to explain this model's margins on `device`.
    pub fn explainer(&self, device: &(impl Placement + Clone + 'static)) -> Result<Explainer> {
        if self.members().iter().any(|member| !member.tree.linear.is_empty()) {
            return Err(Error::Model(
                "a model with linear leaves cannot be explained; train it without".into(),
            ));
        }
        Ok(Explainer { model: self.clone(), device: Arc::new(device.clone()), latest: Mutex::default() })
    }
}

impl Explainer {
    /// The number of values for each row.
    pub fn columns(&self, options: &ExplainOptions<'_>) -> usize {
        let side = self.model.schema().columns().len() + 1;
        self.model.outputs().saturating_mul(side).saturating_mul(if options.interactions { side } else { 1 })
    }

    /// Explains rows: `[row][output][column]`, or `[row][output][column][column]` with interactions.
    pub fn explain(&self, rows: &Matrix<'_>, options: &ExplainOptions<'_>) -> Result<Vec<f32>> {
        self.model.check_columns(rows)?;
        self.explain_batches(rows.rows(), options, |visit| visit(0, rows))
    }

    /// Explains a data set, matching its columns and categories to the model's. Its own base margin is
    /// used unless `options` give one.
    pub fn explain_data(&self, data: &Dataset<'_>, options: &ExplainOptions<'_>) -> Result<Vec<f32>> {
        let data = data.aligned_to(self.model.schema())?;
        let base_margin = options.base_margin.or(data.targets().base_margin.as_deref());
        let options = ExplainOptions { base_margin, ..options.clone() };
        self.explain_batches(data.rows(), &options, |visit| data.visit_batches(visit))
    }

    fn explain_batches(
        &self,
        rows: usize,
        options: &ExplainOptions<'_>,
        batches: impl FnOnce(&mut dyn FnMut(usize, &Matrix<'_>) -> Result<()>) -> Result<()>,
    ) -> Result<Vec<f32>> {
        options.check(&self.model, rows)?;
        let columns = self.columns(options);
        let too_many =
            || Error::Limit(format!("{rows} rows of {columns} values do not fit in memory; pass fewer rows"));
        let values = rows.checked_mul(columns).and_then(|len| bytemuck::try_zeroed_vec(len).ok());
        let mut values = values.ok_or_else(too_many)?;

        let (plan, base_score) = (self.plan(options)?, self.model.base_margin());
        let base = options.base_margin.map_or(Base::Shared(&base_score), Base::PerRow);
        let task = Task::new(&plan, options, base, self.model.schema().columns().len());
        let job = Assignment::new(&*self.device, task.work(rows), rows)?;
        batches(&mut |first, batch| {
            let out = &mut values[first * columns..][..batch.rows() * columns];
            job.run(columns, out, |backend, piece, out| {
                backend.explain(&task.starting_at(first + piece.start), &batch.slice(piece), out)
            })
        })?;
        Ok(values)
    }

    fn plan(&self, options: &ExplainOptions<'_>) -> Result<Arc<Plan>> {
        let rounds = options.rounds.clone().unwrap_or(self.model.default_rounds());
        let purpose = match options.method {
            Method::Exact => Purpose::Exact(options.condition),
            Method::Approximate => Purpose::Approximate,
            Method::Interventional(_) => Purpose::Interventional,
        };
        let mut latest = self.latest.lock();
        if let Some((.., plan)) = latest.as_ref().filter(|old| (&old.0, old.1) == (&rounds, purpose)) {
            return Ok(plan.clone());
        }
        let members = self.model.members_of(rounds.clone())?;
        let prepare = || Plan::new(&self.model, members, purpose);
        let plan = Arc::new(match self.device.host()? {
            Some(host) => host.threads()?.install(prepare)?,
            None => prepare()?,
        });
        *latest = Some((rounds, purpose, plan.clone()));
        Ok(plan)
    }
}

impl Debug for Explainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Explainer of {} rounds on {:?}", self.model.rounds(), self.device)
    }
}
