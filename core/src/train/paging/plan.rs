//! What goes where, within a device's memory.

use std::ops::Range;

use crate::backend::{Hold, Room};
use crate::data::{Cuts, Dataset, Layout, Storage};
use crate::train::grow::{Convoy, Sums, TreeSizes};
use crate::train::{Metric, Objective, Params};
use crate::{Error, Result, memory};

/// A hold, or a page, takes one part in this many of a device, unless it would then be shorter than the least.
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
    outputs: usize,
    /// For each row: labels, margins, gradients and the partition.
    state: usize,
    /// For each row, in the longest of those arrays.
    widest_state: usize,
    /// For each shard: tables of features and of nodes.
    fixed: usize,
    histogram: usize,
    /// A histogram with its task.
    slot: usize,
    /// Those that are searched.
    features: usize,
    is_budgeted: bool,
    wanted_slots: usize,
}

/// The places of one backend's rows.
#[derive(Debug, Default)]
pub struct Plan {
    /// The rows of each shard that stays on the device. Rows that trees are fitted to have at least one.
    pub resident: Vec<Range<usize>>,
    /// The rows after them.
    pub rest: Range<usize>,
    /// The shards of those that stay in host memory.
    pub kept: Vec<Range<usize>>,
    /// The pages of the others, on disk.
    pub pages: Vec<Range<usize>>,
    /// The bytes of a hold; 0 if none of the rest ever comes to the device.
    pub hold_bytes: usize,
    /// The same, in rows.
    pub hold: Hold,
    /// The bytes that each shard's histograms may take.
    pub histogram_budget: usize,
    /// What remains of the room.
    pub left: usize,
}

impl Plan {
    /// The convoys of its shards: the last resident one carries the rest.
    pub fn convoys(&self) -> impl Iterator<Item = Convoy> {
        let last = Convoy { guests: self.kept.len() + usize::from(!self.pages.is_empty()), hold: self.hold };
        (1..=self.resident.len())
            .map(move |count| if count == self.resident.len() { last } else { Convoy::default() })
    }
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
        // Transforms that need all of a row's margins are stored.
        let transformed = if is_sorted || outputs > 1 { outputs } else { 0 };
        let scores = 4 * (data.targets().labels_per_row() + outputs + transformed + 3)
            + if is_sorted { 64 } else { 0 };
        let histogram = trees.map_or(0, |trees| trees.planes * cuts.total_bins().max(1) * size_of::<Sums>());
        // A sprint has room for its task at each step.
        let task = 160 * cuts.category_words() + 2560;
        Self {
            data,
            stride: if let Layout::Dense(dense) = layout { Some(dense.stride()) } else { None },
            entries: data.present_values(),
            outputs,
            state: scores + trees.map_or(0, |_| 4 + 16 * outputs),
            widest_state: 8 * outputs,
            fixed: 68 * cuts.features() + outputs * (16384 + trees.map_or(0, |trees| 96 * trees.nodes)),
            histogram,
            slot: trees.map_or(0, |trees| histogram + task + 128 * trees.planes),
            features: trees.map_or(0, |_| cuts.features()),
            is_budgeted: params.device_memory.is_some(),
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
        let is_whole = resident.last()?.end == rows.end && free >= 2 * self.slot(room) * resident.len();
        let slots = self.slots_in(free / resident.len(), room);
        is_whole.then(|| Plan {
            left: free - slots * self.slot(room) * resident.len(),
            histogram_budget: slots * self.histogram,
            resident,
            ..Plan::default()
        })
    }

    /// Refuses rows whose labels, margins and gradients, which are never paged, do not fit the host.
    pub fn require_state(&self, rows: &Range<usize>) -> Result<()> {
        let what = format!("the margins and gradients of {} rows of {} outputs", rows.len(), self.outputs);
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

    /// The plan in which some rows do not fit. If the device `is_host`, a page needs slots of its own.
    pub fn paged(&self, rows: &Range<usize>, room: Room, is_host: bool) -> Result<Plan> {
        let usable = usable(room);
        let shards = usable.div_ceil(room.largest).max(1);
        let (fixed, pools) = ((shards + Hold::COUNT) * self.fixed, shards + usize::from(is_host));
        let short_pages = cut(rows.clone(), |rest| rest.start..rest.end.min(rest.start + LEAST_PAGE_ROWS));
        let least_hold = short_pages.map(|page| self.of_rows(&page, room)).max().unwrap_or(0);
        let least = fixed + pools * 2 * self.slot(room) + Hold::COUNT * least_hold;
        let Some(spare) = usable.checked_sub(least) else {
            let place = if is_host { "host" } else { "device" };
            let remedy =
                if self.is_budgeted { "raise `device_memory`" } else { "use fewer columns or outputs" };
            return Err(Error::Limit(format!(
                "training has {} bytes of {place} memory, but {} columns and {} outputs need at least {}; {remedy}, or \
                 lower `max_bin` or `max_depth`",
                room.available,
                self.features,
                self.outputs,
                (least + SPARE_BYTES).div_ceil(15) * 16
            )));
        };
        let slots = self.slots_in(2 * self.slot(room) + spare / 3 / pools, room);
        let free = usable - fixed - pools * slots * self.slot(room);
        let hold_bytes = (free / PAGE_SHARE).min(MOST_PAGE_BYTES).min(room.largest).max(least_hold);

        let mut resident = self.shards(rows, free - Hold::COUNT * hold_bytes, room);
        resident.truncate(shards);
        let rest = resident.last().map_or(rows.start, |last| last.end)..rows.end;
        let (hold, histogram_budget) = (self.hold(hold_bytes), slots * self.histogram);
        Ok(Plan { resident, rest, hold_bytes, hold, histogram_budget, ..Plan::default() })
    }

    /// A hold of `bytes`, for rows of the mean length. `fixed` allows for one that is full.
    fn hold(&self, bytes: usize) -> Hold {
        let words = self.stride.map_or(self.entries.div_ceil(self.data.rows().max(1)), |stride| stride / 4);
        let rows = (bytes / (4 * words + self.state + self.stride.map_or(8, |_| 0))).max(1);
        Hold { rows, words: rows * words + self.stride.map_or(self.features, |_| 0) }
    }

    /// Places the rest of a plan's rows: in the `lobby` while that has room, and then in pages.
    pub fn lodge_rest(&self, plan: &mut Plan, lobby: Option<&mut Room>, host: Room) {
        if let Some(lobby) = lobby {
            let for_bins = lobby.available.saturating_sub(self.state * plan.rest.len());
            plan.kept = self.shards(&plan.rest, for_bins, host);
            plan.kept.retain(|rows| !rows.is_empty());
            lobby.available = for_bins - plan.kept.iter().map(|rows| self.of_rows(rows, host)).sum::<usize>();
        }
        if plan.resident.is_empty() && plan.rest.is_empty() {
            // A team needs a member, even for no rows.
            plan.kept = vec![plan.rest.clone()];
        }
        let most = (host.available / PAGE_SHARE).min(MOST_PAGE_BYTES);
        let bytes = if plan.hold_bytes == 0 { most } else { most.min(plan.hold_bytes) };
        let on_disk = plan.kept.last().map_or(plan.rest.start, |last| last.end)..plan.rest.end;
        let first =
            |rest: Range<usize>| rest.start..self.fitting(rest.clone(), bytes, host).end.max(rest.start + 1);
        plan.pages = cut(on_disk, first).collect();
    }

    fn slot(&self, room: Room) -> usize {
        self.slot + room.search * self.features
    }

    fn slots_in(&self, bytes: usize, room: Room) -> usize {
        let allowed = (room.histograms / self.histogram.max(1)).max(2);
        (bytes / self.slot(room).max(1)).min(allowed).min(self.wanted_slots)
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
