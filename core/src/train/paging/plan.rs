//! What goes where, within a device's memory.

use std::ops::Range;

use crate::backend::Room;
use crate::data::{Cuts, Dataset, Layout, Storage};
use crate::train::grow::{Sums, TreeSizes};
use crate::train::{Metric, Objective, Params};
use crate::{Error, Result, memory};

/// The pages that are on a device at once, so that one travels while another is worked on.
pub const PAGES_IN_FLIGHT: usize = 2;

/// A page takes one part in this many of a device, unless it would then be shorter than the least.
const PAGE_SHARE: usize = 10;
const LEAST_PAGE_ROWS: usize = 256;
const MOST_PAGE_BYTES: usize = 256 << 20;

/// The most rows in one shard, which keeps the work of a step countable in 32 bits.
const MOST_SHARD_ROWS: usize = 1 << 30;

/// Left free for what comes and goes, besides a sixteenth of the room: trees being applied, and sums.
const SPARE_BYTES: usize = 256 << 10;

/// Upper bounds on the memory that some rows need on a backend.
pub struct Needs<'a> {
    data: &'a Dataset<'a>,
    /// The bytes of a dense row's bins; `None` for sparse rows.
    stride: Option<usize>,
    entries: usize,
    /// For each row: labels, margins, gradients and the partition.
    state: usize,
    /// For each row, in the longest of those arrays.
    widest_state: usize,
    /// For each shard: tables of features and of nodes.
    fixed: usize,
    histogram: usize,
    /// A histogram with its task and its candidates.
    slot: usize,
    wanted_slots: usize,
}

/// The places of one backend's rows.
#[derive(Debug, Default)]
pub struct Plan {
    /// The rows of each shard that stays on the device. Rows that trees are fitted to have at least one.
    pub resident: Vec<Range<usize>>,
    /// The pages of the rows after them.
    pub pages: Vec<Range<usize>>,
    /// The bytes that each shard's histograms may take.
    pub histogram_budget: usize,
    /// What remains of the room.
    pub left: usize,
}

impl<'a> Needs<'a> {
    /// For rows that are stored as `layout`. `trees` is `None` if they are only evaluated.
    pub fn new(
        data: &'a Dataset<'a>,
        (cuts, layout): (&Cuts, &Layout),
        params: &Params,
        outputs: usize,
        trees: Option<TreeSizes>,
    ) -> Self {
        // The metrics for which higher is better are those that rank the rows.
        let is_sorted = matches!(params.objective, Objective::Rank(_) | Objective::Cox)
            || params
                .eval_metric
                .iter()
                .any(|metric| metric.higher_is_better() || *metric == Metric::CoxNLogLik);
        let scores = 4 * (data.targets().labels_per_row() + outputs + 3)
            + if is_sorted { 64 + 4 * outputs } else { 0 };
        let histogram = trees.map_or(0, |trees| trees.planes * cuts.total_bins().max(1) * size_of::<Sums>());
        let task = 192 * cuts.features() + 32 * cuts.category_words() + 1024;
        Self {
            data,
            stride: if let Layout::Dense(dense) = layout { Some(dense.stride()) } else { None },
            entries: data.present_values(),
            state: scores + trees.map_or(0, |_| 4 + 16 * outputs),
            widest_state: 8 * outputs,
            fixed: 64 * cuts.features() + outputs * (16384 + trees.map_or(0, |trees| 96 * trees.nodes)),
            histogram,
            slot: trees.map_or(0, |trees| histogram + task + 128 * trees.planes),
            wanted_slots: trees.map_or(0, |trees| trees.slots * outputs / trees.width),
        }
    }

    /// The bytes of some rows' bins.
    pub fn bins(&self, rows: &Range<usize>) -> usize {
        let entries = || match self.data.matrix().map(|matrix| matrix.storage()) {
            Some(Storage::Csr { offsets, .. }) => offsets[rows.end] - offsets[rows.start],
            // Nothing says where the entries are, so allow for these rows being twice as full as the mean.
            _ => (2 * rows.len())
                .saturating_mul(self.entries.div_ceil(self.data.rows().max(1)))
                .min(self.entries),
        };
        self.stride.map_or_else(|| 4 * entries() + 8 * rows.len(), |stride| stride * rows.len())
    }

    fn of_rows(&self, rows: &Range<usize>, room: Room) -> usize {
        self.bins(rows) * room.copies[usize::from(self.stride.is_none())] + self.state * rows.len()
    }

    /// The longest start of `rows` that takes no more than `bytes`, and whose arrays can each be allocated.
    fn fitting(&self, rows: Range<usize>, bytes: usize, room: Room) -> Range<usize> {
        let fits = |end: usize| {
            let part = rows.start..end;
            self.of_rows(&part, room) <= bytes
                && self.bins(&part).max(self.widest_state * part.len()) <= room.largest
        };
        let (mut end, mut too_far) = (rows.start, rows.end.min(rows.start + MOST_SHARD_ROWS) + 1);
        while too_far - end > 1 {
            let middle = end.midpoint(too_far);
            *(if fits(middle) { &mut end } else { &mut too_far }) = middle;
        }
        rows.start..end
    }

    /// Shards for as many of `rows` as `bytes` hold. They end where queries do.
    fn shards(&self, rows: &Range<usize>, mut bytes: usize, room: Room) -> Vec<Range<usize>> {
        let mut shards = Vec::new();
        let mut start = rows.start;
        loop {
            let end = self.data.targets().query_start(self.fitting(start..rows.end, bytes, room).end);
            if end == start && !shards.is_empty() {
                return shards;
            }
            bytes -= self.of_rows(&(start..end), room);
            shards.push(start..end);
            start = end;
        }
    }

    /// The plan in which all of `rows` stay on the device, if they can.
    pub fn resident(&self, rows: &Range<usize>, room: Room) -> Option<Plan> {
        let usable = usable(room);
        let resident = self.shards(rows, usable, room);
        let free = usable.checked_sub(self.of_rows(rows, room) + resident.len() * self.fixed)?;
        let is_whole = resident.last()?.end == rows.end && free >= 2 * self.slot * resident.len();
        let slots = self.slots_in(free / resident.len(), room);
        is_whole.then(|| Plan {
            left: free - slots * self.slot * resident.len(),
            histogram_budget: slots * self.histogram,
            pages: Vec::new(),
            resident,
        })
    }

    /// Refuses rows whose labels, margins and gradients, which are never paged, do not fit the host.
    pub fn require_state(&self, rows: &Range<usize>, outputs: usize) -> Result<()> {
        let what = format!("the margins and gradients of {} rows of {outputs} outputs", rows.len());
        memory::require(
            self.state.saturating_mul(rows.len()),
            what,
            "use fewer rows or classes, or several machines",
        )
    }

    /// The room of a host that also keeps the state of the rows that it streams to itself.
    pub fn beside_state(&self, rows: &Range<usize>, room: Room) -> usize {
        room.available.saturating_sub(self.state * rows.len()).max(room.available / 4)
    }

    /// The plan in which the rows that do not fit are streamed.
    pub fn paged(&self, rows: &Range<usize>, room: Room) -> Result<Plan> {
        let usable = usable(room);
        let shards = PAGES_IN_FLIGHT + usable.div_ceil(room.largest).max(1);
        let short_pages = cut(rows.clone(), |rest| rest.start..rest.end.min(rest.start + LEAST_PAGE_ROWS));
        let least_page = short_pages.map(|page| self.of_rows(&page, room)).max().unwrap_or(0);
        let least = shards * (self.fixed + 2 * self.slot) + PAGES_IN_FLIGHT * least_page;
        let Some(spare) = usable.checked_sub(least) else {
            return Err(Error::Limit(format!(
                "training has {} bytes of device memory, but needs at least {}; raise `device_memory`, or lower \
                 `max_bin`",
                room.available,
                (least + SPARE_BYTES).div_ceil(15) * 16
            )));
        };
        let slots = self.slots_in(2 * self.slot + spare / 3 / shards, room);
        let free = usable - shards * (self.fixed + slots * self.slot);
        let page = (free / PAGE_SHARE).min(MOST_PAGE_BYTES).max(least_page);

        let mut resident = self.shards(rows, free - PAGES_IN_FLIGHT * page, room);
        resident.truncate(shards - PAGES_IN_FLIGHT);
        let streamed = resident.last().map_or(rows.start, |last| last.end)..rows.end;
        let pages = self.pages(streamed, page, room);
        Ok(Plan { resident, pages, histogram_budget: slots * self.histogram, left: 0 })
    }

    /// Cuts `rows` into pages of at most `bytes`, or of one row.
    fn pages(&self, rows: Range<usize>, bytes: usize, room: Room) -> Vec<Range<usize>> {
        cut(rows, |rest| rest.start..self.fitting(rest.clone(), bytes, room).end.max(rest.start + 1))
            .collect()
    }

    /// The pages of rows that are only evaluated, on the host.
    pub fn host_pages(&self, rows: Range<usize>, room: Room) -> Vec<Range<usize>> {
        self.pages(rows, (room.available / PAGE_SHARE).min(MOST_PAGE_BYTES), room)
    }

    fn slots_in(&self, bytes: usize, room: Room) -> usize {
        let allowed = (room.histograms / self.histogram.max(1)).max(2);
        (bytes / self.slot.max(1)).min(allowed).min(self.wanted_slots)
    }
}

fn usable(room: Room) -> usize {
    (room.available / 16 * 15).saturating_sub(SPARE_BYTES)
}

/// Cuts `rest` into consecutive parts. `first` is given what is left, and returns a start of it.
fn cut(
    mut rest: Range<usize>,
    first: impl Fn(Range<usize>) -> Range<usize>,
) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let part = (!rest.is_empty()).then(|| first(rest.clone()))?;
        rest.start = part.end;
        Some(part)
    })
}
