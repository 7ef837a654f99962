//! Where a trainer's rows live, and how they are put there.

use std::ops::Range;
use std::sync::Arc;

use super::grow::{Convoy, TreeSizes};
use super::paging::{Needs, Plan, Shelf, Streamed};
use super::scoring::Truth;
use super::{Numbering, Params, Peers};
use crate::backend::{Backend, Bins, Room, Shard};
use crate::data::{Cuts, Dataset, Page};
use crate::{Error, Result};

/// With less room than this beside the bins, a device would sketch in batches too small to be quick.
const SKETCH_BYTES: usize = 256 << 20;

/// The backends of this process, and the other processes.
#[derive(Clone)]
pub(super) struct Site {
    pub backends: Vec<Arc<dyn Backend>>,
    /// The CPU, which looks after rows that do not fit their device.
    pub host: Option<Arc<dyn Backend>>,
    pub peers: Arc<dyn Peers>,
}

impl Site {
    /// Every process's `value`, in order.
    pub fn gather(&self, value: usize) -> Result<Vec<usize>> {
        let mut values = vec![0; self.peers.count()];
        values[self.peers.rank()] = value as i64;
        self.peers.sum(&mut values)?;
        Ok(values.into_iter().map(|value| value as usize).collect())
    }
}

/// A data set's shards in this process.
#[derive(Default)]
pub(super) struct Shards {
    pub members: Vec<Box<dyn Shard>>,
    pub convoys: Vec<Convoy>,
    /// The rows of each member.
    pub rows: Vec<Range<usize>>,
    /// The rows of all processes.
    pub all_rows: usize,
    /// The bytes that the histograms of any shard, in any process, may take.
    pub histogram_budget: usize,
}

/// A site's backends under their budgets, with the room that each has left.
pub(super) struct Lodging {
    pub site: Site,
    places: Vec<(Arc<dyn Backend>, Room)>,
    /// The room that the host still has for rows that do not fit their device.
    lobby: Option<Room>,
}

impl Lodging {
    pub fn new(site: Site, params: &Params) -> Self {
        let budget = params.device_memory.map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
        let place = |backend: &Arc<dyn Backend>| {
            let namings = site.backends.iter().filter(|other| other.id() == backend.id()).count();
            let room = backend.room();
            let available = room.available.min(budget.unwrap_or(usize::MAX)) / namings;
            let backend = budget.and_then(|_| backend.within(available)).unwrap_or_else(|| backend.clone());
            (backend, Room { available, ..room })
        };
        // A host that trains needs its memory for that.
        let idle_host =
            site.host.iter().find(|host| site.backends.iter().all(|other| other.id() != host.id()));
        let lobby = idle_host.map(|host| host.room());
        Self { places: site.backends.iter().map(place).collect(), lobby, site }
    }

    /// The backend that reads the values of `data`: the first, unless it is short of room for them.
    pub fn reader(&self, data: &Dataset<'_>) -> Arc<dyn Backend> {
        let (first, room) = &self.places[0];
        let is_short = room.available < SKETCH_BYTES + data.stored_cells();
        self.site.host.as_ref().filter(|_| is_short).unwrap_or(first).clone()
    }

    /// Bins `data` and shares it out. `grows` says whether trees are to be fitted to it.
    pub fn lodge(
        &mut self,
        data: &Dataset<'_>,
        cuts: &Arc<Cuts>,
        params: &Params,
        outputs: usize,
        grows: bool,
    ) -> Result<Shards> {
        // No metric depends on the order of the rows.
        let (peers, rows) = (self.site.peers.as_ref(), data.rows());
        let (numbering, all_rows) =
            Numbering::among(peers, if grows { peers.turns() } else { &[] }, rows, |rows| rows.len())?;
        let all_rows = all_rows as usize;
        let reader = self.reader(data);
        let trees = grows.then(|| TreeSizes::of(params, outputs, all_rows));
        let needs = Needs::new(data, (cuts, &data.layout(cuts, &reader)?), params, outputs, trees);

        let shards = Shards { all_rows, histogram_budget: isize::MAX as usize, ..Shards::default() };
        let mut mover = Mover { data, cuts, outputs, numbering, shards };
        let boundary = |part: usize, parts: usize| data.targets().query_start(data.rows() * part / parts);
        for index in 0..self.places.len() {
            let rows = boundary(index, self.places.len())..boundary(index + 1, self.places.len());
            let (backend, mut room) = self.places[index].clone();
            if params.device_memory.is_none() && data.has_bins(cuts, &rows, backend.as_ref()) {
                room.available += needs.bins(&rows);
            }
            let mut plan = match (needs.resident(&rows, room), &self.site.host) {
                (Some(plan), _) => plan,
                (None, host) if grows => {
                    let host = host.as_ref().filter(|host| host.id() == backend.id());
                    let beside = host.map_or(usize::MAX, |host| needs.beside_state(&rows, host.room()));
                    needs.paged(
                        &rows,
                        Room { available: room.available.min(beside), ..room },
                        host.is_some(),
                    )?
                }
                (None, _) => Plan { rest: rows, left: room.available, ..Plan::default() },
            };
            needs.require_state(&plan.rest)?;
            self.places[index].1.available = plan.left;
            mover.shards.histogram_budget = mover.shards.histogram_budget.min(plan.histogram_budget);
            let is_read_here = reader.id() == self.places[0].0.id();
            match &self.site.host {
                _ if plan.rest.is_empty() && !plan.resident.is_empty() && is_read_here => {
                    mover.settle(&plan, &backend)?
                }
                Some(host) => {
                    needs.lodge_rest(&mut plan, self.lobby.as_mut(), host.room());
                    mover.settle_through(&plan, &backend, host)?;
                }
                None => return Err(Error::Limit(format!("the rows do not fit in device {}", backend.id()))),
            }
            mover.shards.convoys.extend(plan.convoys());
        }
        let budgets = self.site.gather(mover.shards.histogram_budget)?;
        Ok(Shards { histogram_budget: budgets.into_iter().min().unwrap_or(0), ..mover.shards })
    }
}

/// Carries out plans.
struct Mover<'a> {
    data: &'a Dataset<'a>,
    cuts: &'a Arc<Cuts>,
    outputs: usize,
    numbering: Numbering,
    shards: Shards,
}

impl<'a> Mover<'a> {
    fn truth(&self, rows: &Range<usize>) -> Result<Truth<'a>> {
        let mut truth = Truth::new(self.data.targets(), rows.clone(), 0, self.outputs)?;
        truth.shape.numbering = self.numbering.part(rows);
        Ok(truth)
    }

    fn add(&mut self, rows: &Range<usize>, bins: Arc<dyn Bins>, backend: &dyn Backend) -> Result<()> {
        self.shards.members.push(backend.shard(bins, backend.scores(&self.truth(rows)?)?)?);
        self.shards.rows.push(rows.clone());
        Ok(())
    }

    /// The device bins its own rows, and the data set keeps them for the next training.
    fn settle(&mut self, plan: &Plan, backend: &Arc<dyn Backend>) -> Result<()> {
        let (data, cuts) = (self.data, self.cuts);
        plan.resident
            .iter()
            .try_for_each(|rows| self.add(rows, data.bins(cuts, rows.clone(), backend)?, backend.as_ref()))
    }

    /// The host bins all rows in one pass, and hands each part to the device, keeps it, or puts it on disk.
    fn settle_through(
        &mut self,
        plan: &Plan,
        device: &Arc<dyn Backend>,
        host: &Arc<dyn Backend>,
    ) -> Result<()> {
        let (mut resident, mut kept, mut shelf) = (plan.resident.iter(), plan.kept.iter(), None);
        let parts = [&plan.resident[..], &plan.kept, &plan.pages].concat();
        self.data.visit_pages(self.cuts, &parts, host, |bins| {
            let bins: Arc<dyn std::any::Any + Send + Sync> = bins;
            let page = bins
                .downcast::<Page>()
                .map_err(|_| Error::device(host.id(), "keep pages", "it is no CPU"))?;
            if let Some(rows) = resident.next() {
                self.add(rows, device.import(page)?, device.as_ref())
            } else if let Some(rows) = kept.next() {
                self.add(rows, page, host.as_ref())
            } else {
                let open = shelf.take().map_or_else(Shelf::new, Ok)?;
                shelf.insert(open).push(&page)
            }
        })?;
        if let (Some(shelf), Some(first)) = (shelf, plan.pages.first()) {
            let rows = first.start..plan.rest.end;
            let scores = host.scores(&self.truth(&rows)?)?;
            self.shards.members.push(Box::new(Streamed::new(host.clone(), shelf, rows.start, scores)?));
            self.shards.rows.push(rows);
        }
        Ok(())
    }
}
