//! Launching the kernels of split search.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::math::{Symbol, print_function};
use clboost_core::train::grow::gain::{self, Form, Penalty};
use clboost_core::train::grow::{Grove, NONE, Sums};
use clboost_kernels::train as source;

use super::board::Map;
use super::rows::Rows;
use super::shape::THREADS;
use crate::runtime::{Buffer, Grid, Kernel};

/// A bound on the candidates of one task and feature: three for each child, in a buffer up to half empty.
pub const BYTES_PER_FEATURE: usize = 2 * 3 * 2 * size_of::<[u32; 4]>();

/// `Search` of search.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Settings {
    features: u32,
    categorical_features: u32,
    category_words: u32,
    min_rows: u32,
    max_cat_to_onehot: u32,
    max_cat_threshold: u32,
}

/// `Next` of advance.cl.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Next {
    pub tasks: u32,
    pub totals: u32,
    pub least_gains: u32,
    pub first_node: u32,
    pub cleared_cells: u32,
    pub nodes: u32,
    pub values: u32,
    pub trees: u32,
    pub masks: u32,
    pub mask_words: u32,
    pub task_of: u32,
    pub tallies: u32,
    pub capacity: u32,
    pub slots: u32,
    pub slot_count: u32,
    pub first_child: u32,
}

impl Next {
    /// Leaves the next step to the host.
    pub fn none() -> Self {
        Self { tasks: NONE, task_of: NONE, ..Self::zeroed() }
    }
}

/// The kernels that search histograms, for one form of grove.
pub struct Search {
    numbers: Kernel,
    categories: Kernel,
    choose: Kernel,
    categorical: Buffer<u32>,
    category_words: usize,
    /// `Candidate`s of search.cl.
    candidates: Buffer<[u32; 4]>,
}

impl Search {
    pub fn new(rows: &Rows, grove: &Grove) -> Result<Self> {
        let (device, cuts) = (rows.queue().device(), &rows.page.cuts);
        let formulas = formulas(grove.form);
        let sources = [
            source::BOARD,
            &formulas,
            source::SEARCH,
            source::SPLIT_NUMBERS,
            source::SPLIT_CATEGORIES,
            source::ADVANCE,
            source::CHOOSE,
        ];
        let program = device.program(&sources, &[("WIDTH", grove.width), ("PLANES", grove.planes())])?;
        let all = 0..cuts.features() as u32;
        let categorical: Vec<_> = all.filter(|&feature| cuts.is_categorical(feature as usize)).collect();
        Ok(Self {
            numbers: program.kernel("split_numbers")?,
            categories: program.kernel("split_categories")?,
            choose: program.kernel("choose")?,
            categorical: rows.queue().buffer_from(&categorical)?,
            category_words: cuts.category_words(),
            candidates: device.buffer(0)?,
        })
    }

    /// Writes the report of each of the map's entries, and the next step if there is a place for one.
    pub fn run(
        &mut self,
        rows: &Rows,
        grove: &Grove,
        (board, map, pool): (&Buffer<u32>, Map, &Buffer<Sums>),
        next: Next,
    ) -> Result<()> {
        let (queue, features, ends) = (rows.queue(), &rows.features, 2 * self.categorical.len());
        let (tasks, entries) = (map.task_count as usize, 2 * map.task_count as usize);
        if self.candidates.len() < entries * (features.len() + ends) {
            self.candidates = queue.device().buffer(entries.next_power_of_two() * (features.len() + ends))?;
        }
        let settings = Settings {
            features: features.len() as u32,
            categorical_features: self.categorical.len() as u32,
            category_words: self.category_words as u32,
            min_rows: grove.min_rows,
            max_cat_to_onehot: grove.max_cat_to_onehot,
            max_cat_threshold: grove.max_cat_threshold,
        };
        // Where only a bound on the tasks is known, few work-groups should be started in vain.
        let most_groups = if map.counted == NONE { usize::MAX } else { 2 * rows.shape.streaming_groups };
        let sharing = |items: usize, across: usize| items.min(most_groups.div_ceil(across.max(1)));
        let candidates = &self.candidates;

        let grid = Grid { groups: [features.len(), sharing(tasks, features.len()), 1], threads: 64 };
        queue.launch(&mut self.numbers, grid, (board, map, settings, features, pool, candidates))?;
        let grid = Grid { groups: [ends, sharing(entries, ends), 1], threads: THREADS };
        queue.launch(
            &mut self.categories,
            grid,
            (board, map, settings, features, &self.categorical, pool, candidates),
        )?;
        let grid = Grid::linear(entries, THREADS);
        queue.launch(&mut self.choose, grid, (board, map, settings, next, features, pool, candidates))
    }
}

/// Core's formulas, under the names and signatures that search.cl expects.
fn formulas(form: Form) -> String {
    let of = |expressions: [&str; 2]| expressions.map(Symbol::of);
    let pair = || of(["pair.x", "pair.y"]);
    let penalty = || Penalty {
        lambda: Symbol::of("penalty.x"),
        alpha: Symbol::of("penalty.y"),
        bounds: of(["penalty.z", "penalty.w"]),
    };
    [
        print_function("inline float children_gain(float4 sides, float4 penalty, float direction)", || {
            let sides = [of(["sides.x", "sides.y"]), of(["sides.z", "sides.w"])];
            [gain::children_gain(form, sides, penalty(), Symbol::of("direction"))]
        }),
        print_function("inline float leaf_gain(float2 pair, float4 penalty)", || {
            [gain::leaf_gain(form, pair(), penalty())]
        }),
        print_function("inline float leaf_weight(float2 pair, float4 penalty)", || {
            [gain::weight(pair(), penalty())]
        }),
        print_function("inline float leaf_value(float weight, float2 pair)", || {
            [gain::leaf_value(Symbol::of("weight"), pair())]
        }),
    ]
    .concat()
}
