//! Predicting a data set again and again: its rows stay on the device, and its margins are remembered.

use std::fmt::{self, Debug};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::plan::Plan;
use super::{Assignment, PredictOptions, Predictions, Predictor, Request, upload_bytes};
use crate::Result;
use crate::backend::{Answer, Backend, Base, Finish, KeptRows, Rows};
use crate::data::{Dataset, Matrix};
use crate::forest::Member;
use crate::train::{Alone, Team};

/// What predictors remember of one set of feature values.
#[derive(Default)]
pub(crate) struct Memory {
    sums: Mutex<Option<Arc<Sums>>>,
    residence: Mutex<Residence>,
}

/// The margins after some trees. Holding the trees keeps any other from taking one's address.
struct Sums {
    members: Vec<Member>,
    outputs: usize,
    base: Vec<f32>,
    margins: Vec<f32>,
}

/// Where the rows are, besides in the data set.
#[derive(Clone, Default)]
enum Residence {
    /// They have not been walked. Rows that are walked only once are not worth a device's memory.
    #[default]
    Unwalked,
    /// The next walk tries to keep them.
    Wanted,
    /// One of these backends would not keep its share.
    Refused(Vec<Arc<dyn Backend>>),
    /// These pages are all the rows, in order.
    Kept(Arc<[KeptPage]>),
}

struct KeptPage {
    rows: Range<usize>,
    backend: Arc<dyn Backend>,
    values: Box<dyn KeptRows>,
}

impl Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").finish_non_exhaustive()
    }
}

impl Predictor {
    /// Predicts a data set, matching its columns and categories to the model's. Its own base margin is
    /// used unless `options` give one.
    ///
    /// The data set remembers its latest margins, so a model with more rounds, even in another predictor,
    /// walks only the new trees. From the second walk on, its rows stay on the device if there is room.
    pub fn predict_data(&self, data: &Dataset<'_>, options: &PredictOptions<'_>) -> Result<Predictions> {
        let data = data.aligned_to(self.model.schema())?;
        let request = self.request_for(&data, options)?;
        let mut predictions = Predictions::zeros(request.rows, request.columns)?;
        match request.answer {
            Answer::Leaves => self.walk_request(&data, &request, &mut predictions.values)?,
            Answer::Sums(base, finish) => {
                let sums =
                    self.sums(&data, self.model.members_of(request.rounds.clone())?, base, &request)?;
                finish_rows(&sums.margins, sums.outputs, finish, &mut predictions.values);
            }
        }
        Ok(predictions)
    }

    /// [`Predictor::predict_data`] into the caller's memory, with no margins remembered: it walks every tree.
    pub fn predict_data_into(
        &self,
        data: &Dataset<'_>,
        options: &PredictOptions<'_>,
        out: &mut [f32],
    ) -> Result<()> {
        let data = data.aligned_to(self.model.schema())?;
        let request = self.request_for(&data, options)?;
        request.check_room(out)?;
        self.walk_request(&data, &request, out)
    }

    fn request_for<'a>(&'a self, data: &'a Dataset<'_>, options: &PredictOptions<'a>) -> Result<Request<'a>> {
        let base_margin = options.base_margin.or(data.targets().base_margin.as_deref());
        self.request(data.rows(), &PredictOptions { base_margin, ..options.clone() })
    }

    fn walk_request(&self, data: &Dataset<'_>, request: &Request<'_>, out: &mut [f32]) -> Result<()> {
        self.walk(data, &*self.plan(&request.rounds)?, request.answer, out)
    }

    /// The margins after `members`, from those remembered if they are a beginning of the same sum.
    fn sums(
        &self,
        data: &Dataset<'_>,
        members: &[Member],
        base: Base<'_>,
        request: &Request<'_>,
    ) -> Result<Arc<Sums>> {
        let (outputs, Base::Shared(start) | Base::PerRow(start)) = (self.model.outputs(), base);
        let earlier = data.memory.sums.lock().clone().filter(|sums| sums.begin(members, outputs, start));
        let (plan, base) = match &earlier {
            Some(earlier) if earlier.members.len() == members.len() => return Ok(earlier.clone()),
            Some(earlier) => {
                let plan = Plan::new(&self.model, &members[earlier.members.len()..])?;
                (Arc::new(plan), Base::PerRow(&earlier.margins))
            }
            None => (self.plan(&request.rounds)?, base),
        };
        let mut margins = Predictions::zeros(data.rows(), outputs)?.into_vec();
        self.walk(data, &plan, Answer::Sums(base, Finish::MARGINS), &mut margins)?;
        let sums = Arc::new(Sums { members: members.to_vec(), outputs, base: start.to_vec(), margins });
        *data.memory.sums.lock() = Some(sums.clone());
        Ok(sums)
    }

    fn walk(&self, data: &Dataset<'_>, plan: &Plan, answer: Answer<'_>, out: &mut [f32]) -> Result<()> {
        if out.is_empty() {
            return Ok(());
        }
        let residence = data.memory.residence.lock().clone();
        let upload = match residence {
            Residence::Kept(_) => 0,
            _ => data.matrix().map_or(4 * data.rows() * data.columns(), upload_bytes),
        };
        let job =
            Assignment::new(&*self.device, plan.work(data.rows(), upload + size_of_val(out)), data.rows())?;
        let chosen = |backend: &Arc<dyn Backend>| job.backends.iter().any(|own| Arc::ptr_eq(own, backend));
        let walk = Walk { plan, answer, columns: answer.columns(&plan.forest) };
        let keep = match &residence {
            Residence::Kept(pages) if pages.iter().all(|page| chosen(&page.backend)) => {
                return walk.kept(pages, out);
            }
            Residence::Unwalked => false,
            Residence::Refused(refusers) => !refusers.iter().all(chosen),
            Residence::Wanted | Residence::Kept(_) => true,
        };
        let pages = walk.streamed(data, &job, keep, out)?;
        *data.memory.residence.lock() = match (pages, residence) {
            (Some(pages), _) => Residence::Kept(pages.into()),
            (None, Residence::Unwalked) => Residence::Wanted,
            // A small job on the CPU must not cost the rows their place on a device.
            (None, kept @ Residence::Kept(_)) => kept,
            (None, _) => Residence::Refused(job.backends),
        };
        Ok(())
    }
}

impl Sums {
    /// Whether `members`, added to `base`, would pass through these margins.
    fn begin(&self, members: &[Member], outputs: usize, base: &[f32]) -> bool {
        let same = |(a, b): (&Member, &Member)| {
            Arc::ptr_eq(&a.tree, &b.tree) && a.output == b.output && a.weight.to_bits() == b.weight.to_bits()
        };
        self.outputs == outputs
            && self.members.len() <= members.len()
            && self.members.iter().zip(members).all(same)
            && bytemuck::cast_slice::<_, u32>(&self.base) == bytemuck::cast_slice::<_, u32>(base)
    }
}

/// Finishes a copy of the margins, a piece at a time so that it stays in the cache.
fn finish_rows(margins: &[f32], outputs: usize, finish: Finish, out: &mut [f32]) {
    let (rows, mut sums) = (4096usize.div_ceil(outputs), Vec::new());
    let pieces = margins.chunks(rows * outputs).zip(out.chunks_mut(rows * finish.transform.columns(outputs)));
    for (margins, out) in pieces {
        margins.clone_into(&mut sums);
        out.copy_from_slice(finish.apply(&mut sums, outputs));
    }
}

/// One pass of a forest over a data set.
struct Walk<'a> {
    plan: &'a Plan,
    answer: Answer<'a>,
    columns: usize,
}

impl Walk<'_> {
    fn piece(
        &self,
        backend: &Arc<dyn Backend>,
        rows: Rows<'_>,
        place: Range<usize>,
        out: &mut [f32],
    ) -> Result<()> {
        self.plan.walker(backend)?.predict(rows, self.answer.of_rows(place, self.plan.forest.outputs()), out)
    }

    /// Has each backend walk its own pages.
    fn kept(&self, pages: &[KeptPage], mut out: &mut [f32]) -> Result<()> {
        let mut shares: Vec<Vec<(&KeptPage, &mut [f32])>> = Vec::new();
        for page in pages {
            let own;
            (own, out) = out.split_at_mut(page.rows.len() * self.columns);
            match shares.iter_mut().find(|share| Arc::ptr_eq(&share[0].0.backend, &page.backend)) {
                Some(share) => share.push((page, own)),
                None => shares.push(vec![(page, own)]),
            }
        }
        let each = Team::new(shares, Arc::new(Alone)).each(|_, share| {
            share.iter_mut().try_for_each(|(page, out)| {
                self.piece(&page.backend, Rows::Kept(&*page.values), page.rows.clone(), out)
            })
        });
        each.map(drop)
    }

    /// Walks the rows from the host. Returns their pages if they were to be kept, and all of them were.
    fn streamed(
        &self,
        data: &Dataset<'_>,
        job: &Assignment<'_>,
        keep: bool,
        out: &mut [f32],
    ) -> Result<Option<Vec<KeptPage>>> {
        let (keeping, pages) = (AtomicBool::new(keep), Mutex::new(Vec::new()));
        data.visit_batches(|first, batch: &Matrix<'_>| {
            let out = &mut out[first * self.columns..][..batch.rows() * self.columns];
            job.run(self.columns, out, |backend, piece, out| {
                let (rows, matrix) = (first + piece.start..first + piece.end, batch.slice(piece));
                let kept = if keeping.load(Ordering::Relaxed) { backend.keep_rows(&matrix)? } else { None };
                let Some(values) = kept else {
                    keeping.store(false, Ordering::Relaxed);
                    pages.lock().clear();
                    return self.piece(backend, Rows::Host(&matrix), rows, out);
                };
                self.piece(backend, Rows::Kept(&*values), rows.clone(), out)?;
                pages.lock().push(KeptPage { rows, backend: backend.clone(), values });
                Ok(())
            })
        })?;
        let mut pages = pages.into_inner();
        pages.sort_by_key(|page| page.rows.start);
        Ok(keeping.into_inner().then_some(pages))
    }
}
