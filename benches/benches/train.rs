//! Training: each stage of growing a tree, a round, and the whole job from an array to a model.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clboost_benches::{WORKLOADS, Workload};
use clboost_core::Result;
use clboost_core::backend::{Shard, Start};
use clboost_core::data::Dataset;
use clboost_core::train::grow::gain::Form;
use clboost_core::train::grow::{
    BinForest, BinNode, Child, Found, Grove, NONE, Origin, PlaneRules, Step, Sums, Task, TreeRules,
};
use clboost_core::train::scoring::Truth;
use clboost_core::train::{
    Alone, GrowPolicy, Objective, Params, Peers, Sampling, Team, Trainer, compute_gradients,
};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};

/// The rounds of a whole job.
const ROUNDS: usize = 100;

/// The stages of a round, in the order in which [`Stages::time`] returns them.
const STAGES: [&str; 5] = [
    "gradients",
    "plant",
    "root: histogram and search",
    "children: partition, histogram and search",
    "add a tree from its root",
];

/// The fixed-point unit of the stages' gradients.
const UNIT: f32 = (1 << 16) as f32;

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let device = clboost_benches::device();
    for workload in WORKLOADS.map(|workload| Workload::named(workload.name)) {
        // Made on first use, so that a filter on the command line also saves making the tables.
        let table = std::cell::LazyCell::new(|| workload.generate());
        let mut group = criterion.benchmark_group(format!("train/{}", workload.name));
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(workload.rows as u64));
        bench_stages(&mut group, || table.dataset());

        let objective = match workload.classes {
            0 => Objective::SquaredError,
            2 => Objective::Logistic,
            classes => Objective::Softprob { classes },
        };
        let by_depth = Params { objective, eta: 0.1, max_depth: 8, ..Params::default() };
        let by_gain =
            Params { max_depth: 0, max_leaves: 255, grow_policy: GrowPolicy::LossGuide, ..by_depth.clone() };
        for (shape, params) in [("depth 8", by_depth), ("255 leaves", by_gain)] {
            let start = || Trainer::new(&params, &table.dataset(), &device).unwrap();
            let mut trainer = std::cell::LazyCell::new(start);
            group.bench_function(format!("{shape}: a round"), |bencher| {
                let trainer = &mut *trainer;
                bencher.iter(|| trainer.step().unwrap());
            });
            drop(trainer);
            group.bench_function(format!("{shape}: from an array to a model"), |bencher| {
                let _ = &*table;
                bencher.iter(|| {
                    let mut trainer = start();
                    (0..ROUNDS).for_each(|_| trainer.step().unwrap());
                    trainer.into_model()
                });
            });
        }
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}

fn bench_stages<'a>(group: &mut BenchmarkGroup<'_, WallTime>, data: impl Fn() -> Dataset<'a>) {
    let mut stages = std::cell::LazyCell::new(|| Stages::new(&data()).unwrap());
    for (index, name) in STAGES.into_iter().enumerate() {
        group.bench_function(name, |bencher| {
            let stages = &mut *stages;
            bencher.iter_custom(|runs| (0..runs).map(|_| stages.time().unwrap()[index]).sum());
        });
    }
}

/// A shard that fits the labels by least squares, a step at a time.
struct Stages {
    team: Team<Box<dyn Shard>>,
    grove: Arc<Grove>,
    /// A tree of depth 8 on the same rows.
    forest: BinForest,
}

impl Stages {
    fn new(data: &Dataset<'_>) -> Result<Self> {
        let (backend, peers): (_, Arc<dyn Peers>) = (clboost_benches::backend(), Arc::new(Alone));
        let cuts = data.cuts(256, &backend, &peers)?;
        let scores = backend.scores(&Truth::new(data.targets(), 0..data.rows(), 0, 1)?)?;
        let shard = backend.shard(data.bins(&cuts, 0..data.rows(), &backend)?, scores)?;
        let mut trainer = Trainer::new(&Params { max_depth: 8, ..Params::default() }, data, &backend)?;
        trainer.step()?;
        let forest = BinForest::of(trainer.model().members(), &cuts).expect("a tree on these cuts");
        Ok(Self { team: Team::of(shard), grove: Arc::new(grove()), forest })
    }

    fn time(&mut self) -> Result<[Duration; STAGES.len()]> {
        self.team.lead().scores().fill_margins(&[0.0])?;
        let mut last = Instant::now();
        let mut lap = || std::mem::replace(&mut last, Instant::now()).elapsed();
        compute_gradients(&mut self.team, &Objective::SquaredError, 1.0, Sampling::ALL)?;
        let (gradients, shard) = (lap(), self.team.lead());
        let total = shard.plant(&self.grove)?[0];
        let plant = lap();

        let child = |origin, slot| Child { origin, slot, mask: NONE };
        let children = [child(Origin::BUILT, 0), child(Origin::ABSENT, 0)];
        let found = run(shard, Task { tree: 0, parent: NONE, node: BinNode::leaf(0), children }, [total; 2])?;
        let root = lap();

        let (choice, left) = (found.choices[0], found.left[0]);
        let node =
            BinNode { feature: choice.feature, bin: choice.bin, default_left: choice.default_left, left: 1 };
        let mut children = [child(Origin::BUILT, 1), child(Origin::DERIVED, 0)];
        children.rotate_left(usize::from(2 * left.hessian > total.hessian));
        run(shard, Task { tree: 0, parent: 0, node, children }, [left, total - left])?;
        let split = lap();

        // Reading the margins waits for a device that has only queued the work.
        shard.add_trees(&self.forest, Start::Roots)?;
        shard.scores().margins()?;
        Ok([gradients, plant, root, split, lap()])
    }
}

fn run(shard: &mut Box<dyn Shard>, task: Task, totals: [Sums; 2]) -> Result<Found> {
    let bounds = vec![[f32::NEG_INFINITY, f32::INFINITY]; 2];
    let step = Step { tasks: vec![task], totals: totals.into(), bounds, keep: true, ..Step::default() };
    shard.build(&step)?;
    shard.search(&step)
}

fn grove() -> Grove {
    let rules = PlaneRules {
        factors: [UNIT; 2],
        lambda: UNIT,
        alpha: 0.0,
        max_step: f32::INFINITY,
        gain_share: 1.0,
        hessian_share: 1.0,
        weight_share: 1.0,
        leaf_factors: [1.0; 2],
    };
    Grove {
        first_output: 0,
        width: 1,
        trees: vec![TreeRules { min_hessian: UNIT, min_gain: 1.0 }],
        rules: vec![rules],
        form: Form::Plain,
        min_rows: 0,
        directions: Vec::new(),
        masks: Vec::new(),
        max_cat_to_onehot: 0,
        max_cat_threshold: 0,
        slots: 2,
        max_nodes: 3,
        sampled: false,
        wide: false,
        alone: true,
    }
}
