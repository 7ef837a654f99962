//! Applying a model to rows: the checks, the choice of backends, and what is kept between calls.

mod assignment;
pub(crate) use assignment::Assignment;

mod dataset;
pub(crate) use dataset::Memory;

mod options;
pub use options::{PredictKind, PredictOptions, Predictions};

mod plan;

mod row;
pub use row::{Cell, NamedRow};

mod share;

use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use self::plan::Plan;
use crate::backend::{Answer, Backend, Base, Finish, Rows, Walker};
use crate::data::{Matrix, Storage};
use crate::forest::{Maker, Model, Transform};
use crate::{Error, Placement, Result};

/// How many ranges of rounds, besides the default one, stay ready.
const RECENT_PLANS: usize = 4;

/// A model that is ready to predict. It keeps its trees on each device that it has used, and many threads
/// may share it.
///
/// Predictions are the same, to the bit, on every device and in batches of any size.
pub struct Predictor {
    model: Model,
    device: Box<dyn Placement>,
    base_margin: Vec<f32>,
    transform: Transform,
    default_rounds: Range<usize>,
    default_plan: OnceLock<Arc<Plan>>,
    /// Other ranges of rounds, the latest last.
    recent_plans: Mutex<Vec<(Range<usize>, Arc<Plan>)>>,
}

/// A checked request.
struct Request<'a> {
    rounds: Range<usize>,
    answer: Answer<'a>,
    rows: usize,
    /// The number of values for each row.
    columns: usize,
}

impl Model {
    /// A predictor on `device`. Making one costs little: the trees are prepared by its first prediction.
    pub fn predictor(&self, device: &(impl Placement + Clone + 'static)) -> Result<Predictor> {
        Ok(Predictor {
            model: self.clone(),
            device: Box::new(device.clone()),
            base_margin: self.base_margin(),
            transform: self.transform(),
            default_rounds: self.round_range(self.default_rounds())?,
            default_plan: OnceLock::new(),
            recent_plans: Mutex::default(),
        })
    }
}

impl Predictor {
    /// The model.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The value of each row, from the rounds up to the model's best iteration.
    pub fn predict(&self, rows: &Matrix<'_>) -> Result<Predictions> {
        self.predict_with(rows, &PredictOptions::default())
    }

    /// Values, margins or leaves.
    pub fn predict_with(&self, rows: &Matrix<'_>, options: &PredictOptions<'_>) -> Result<Predictions> {
        let mut predictions = Predictions::zeros(rows.rows(), self.columns(options)?)?;
        self.predict_into(rows, options, &mut predictions.values)?;
        Ok(predictions)
    }

    /// [`Predictor::predict_with`] into the caller's memory: [`Predictor::columns`] values for each row.
    pub fn predict_into(
        &self,
        rows: &Matrix<'_>,
        options: &PredictOptions<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        self.model.check_columns(rows)?;
        let request = self.request(rows.rows(), options)?;
        request.check_room(out)?;
        let plan = self.plan(&request.rounds)?;
        let work = plan.work(rows.rows(), upload_bytes(rows) + size_of_val(out));
        Assignment::new(&*self.device, work, rows.rows())?.run(request.columns, out, |backend, piece, out| {
            let answer = request.answer.of_rows(piece.clone(), self.model.outputs());
            plan.walker(backend)?.predict(Rows::Host(&rows.slice(piece)), answer, out)
        })
    }

    /// The number of values that a prediction with these options has for each row.
    pub fn columns(&self, options: &PredictOptions<'_>) -> Result<usize> {
        Ok(match options.kind {
            PredictKind::Value => self.transform.columns(self.model.outputs()),
            PredictKind::Margin => self.model.outputs(),
            PredictKind::Leaf => self.model.member_range(self.rounds(options)?)?.len(),
        })
    }

    /// The trees on `backend` and the answer that `options` ask of them, for a caller whose rows are in
    /// that backend's memory already.
    pub fn walker_on<'a>(
        &'a self,
        backend: &Arc<dyn Backend>,
        rows: usize,
        options: &PredictOptions<'a>,
    ) -> Result<(Arc<dyn Walker>, Answer<'a>)> {
        let request = self.request(rows, options)?;
        Ok((self.plan(&request.rounds)?.walker(backend)?, request.answer))
    }

    fn rounds(&self, options: &PredictOptions<'_>) -> Result<Range<usize>> {
        self.model.round_range(options.rounds.as_ref().unwrap_or(&self.default_rounds).clone())
    }

    fn request<'a>(&'a self, rows: usize, options: &PredictOptions<'a>) -> Result<Request<'a>> {
        let rounds = self.rounds(options)?;
        let base = match options.base_margin {
            None => Base::Shared(&self.base_margin),
            Some(given) => self.model.check_base_margin(given, rows).map(|()| Base::PerRow(given))?,
        };
        let answer = match options.kind {
            PredictKind::Value => Answer::Sums(base, self.finish(&rounds)),
            PredictKind::Margin => Answer::Sums(base, Finish::MARGINS),
            PredictKind::Leaf => Answer::Leaves,
        };
        Ok(Request { rounds, answer, rows, columns: self.columns(options)? })
    }

    /// What turns the sums of some rounds into values.
    fn finish(&self, rounds: &Range<usize>) -> Finish {
        let averaged = matches!(self.model.maker(), Maker::Lightgbm { average_output: true, .. });
        let scale = if averaged { 1.0 / rounds.len().max(1) as f32 } else { 1.0 };
        Finish { scale, transform: self.transform }
    }

    fn default_plan(&self) -> Result<&Arc<Plan>> {
        if let Some(plan) = self.default_plan.get() {
            return Ok(plan);
        }
        // The lock makes other threads wait for this plan, not build their own.
        let _building = self.recent_plans.lock();
        let plan = match self.default_plan.get() {
            Some(plan) => plan.clone(),
            None => self.new_plan(&self.default_rounds)?,
        };
        Ok(self.default_plan.get_or_init(|| plan))
    }

    fn plan(&self, rounds: &Range<usize>) -> Result<Arc<Plan>> {
        if *rounds == self.default_rounds {
            return self.default_plan().cloned();
        }
        let mut recent = self.recent_plans.lock();
        let plan = match recent.iter().position(|(known, _)| known == rounds) {
            Some(at) => recent.remove(at).1,
            None => self.new_plan(rounds)?,
        };
        if recent.len() == RECENT_PLANS {
            recent.remove(0);
        }
        recent.push((rounds.clone(), plan.clone()));
        Ok(plan)
    }

    fn new_plan(&self, rounds: &Range<usize>) -> Result<Arc<Plan>> {
        Ok(Arc::new(Plan::new(&self.model, self.model.members_of(rounds.clone())?)?))
    }
}

impl Debug for Predictor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Predictor of rounds {:?} on {:?}", self.default_rounds, self.device)
    }
}

impl Request<'_> {
    fn check_room(&self, out: &[f32]) -> Result<()> {
        let Self { rows, columns, .. } = *self;
        if Some(out.len()) != rows.checked_mul(columns) {
            return Err(Error::Data(format!(
                "the output has room for {} values; {rows} rows need {columns} each",
                out.len()
            )));
        }
        Ok(())
    }
}

impl Model {
    /// Checks that the model can read `rows`. Sparse rows may stop short of its last columns.
    pub fn check_columns(&self, rows: &Matrix<'_>) -> Result<()> {
        if rows.is_sparse() && rows.columns() < self.schema().columns().len() {
            return Ok(());
        }
        self.check_width(rows.columns())
    }

    /// Checks that there is a base margin for each of `rows` rows and each output.
    pub(crate) fn check_base_margin(&self, given: &[f32], rows: usize) -> Result<()> {
        let (given, outputs) = (given.len(), self.outputs());
        if Some(given) != rows.checked_mul(outputs) {
            return Err(Error::Data(format!(
                "the base margin has {given} values; {rows} rows need {outputs} each"
            )));
        }
        Ok(())
    }

    /// Checks that the model reads rows of this many columns.
    pub fn check_width(&self, columns: usize) -> Result<()> {
        let wanted = self.schema().columns().len();
        if columns != wanted {
            return Err(Error::Data(format!(
                "the rows have {columns} columns, but the model reads {wanted}"
            )));
        }
        Ok(())
    }
}

/// About the bytes that a device needs of `rows`.
fn upload_bytes(rows: &Matrix<'_>) -> usize {
    match rows.storage() {
        Storage::Csr { offsets, .. } => 8 * (offsets[rows.rows()] - offsets[0]),
        Storage::RowMajor | Storage::ColumnMajor { .. } => 4 * rows.rows() * rows.columns(),
    }
}
