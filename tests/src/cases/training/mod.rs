//! Whole trainings.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::{Dataset, Matrix};
use clboost_core::forest::{Model, Tree};
use clboost_core::train::{Setup, Trainer, Turn};
use clboost_cpu::Cpu;

use super::binning::workers::taking_turns;
use crate::harness::{Case, Random, cases, size};

mod digests;
use digests::JOBS;

mod oracle;

pub mod paging;
use paging::{
    a_small_device_is_well_used_and_never_overfilled,
    an_empty_evaluation_set_beside_a_full_device_is_as_on_an_empty_one, any_budget_trains_the_same_model,
    sparse_pages_of_uneven_rows_train_the_same_model,
    streamed_queries_and_evaluation_sets_give_the_same_scores,
    the_least_budget_is_enough_and_less_is_refused,
};

pub mod sample;
use sample::{COLUMNS, Labels, Sample, assert_same, described, file, margins, params, train};

pub fn cases() -> Vec<Case> {
    cases![
        depth_wise_growth_equals_one_leaf_at_a_time,
        leaf_wise_growth_equals_one_leaf_at_a_time,
        the_model_is_the_one_that_the_cpu_trains,
        sparse_and_dense_rows_train_the_same_model;
        large:
        a_table_with_no_values_trains_single_leaves,
        monotone_constraints_hold_for_any_input,
        features_on_one_path_belong_to_one_allowed_set,
        every_leaf_has_the_least_number_of_rows,
        a_row_of_weight_zero_changes_nothing,
        stopping_and_going_on_equals_never_stopping,
        training_margins_equal_a_fresh_prediction,
        several_shards_train_the_model_of_one,
        workers_with_interleaved_rows_train_the_model_of_one,
        training_on_other_rows_equals_going_on_from_the_model,
        many_rows_train_the_model_that_the_cpu_trains,
        models_and_predictions_have_their_known_digests,
        any_budget_trains_the_same_model,
        the_least_budget_is_enough_and_less_is_refused,
        streamed_queries_and_evaluation_sets_give_the_same_scores,
        sparse_pages_of_uneven_rows_train_the_same_model,
        an_empty_evaluation_set_beside_a_full_device_is_as_on_an_empty_one,
        a_small_device_is_well_used_and_never_overfilled,
    ]
}

pub fn cpu() -> Result<Arc<dyn Backend>> {
    Ok(Arc::new(Cpu::new(2)?))
}

fn depth_wise_growth_equals_one_leaf_at_a_time(backend: &Arc<dyn Backend>) -> Result<()> {
    let settings = [
        "max_depth=4",
        "max_depth=7 max_leaves=21",
        "max_depth=1",
        "max_depth=9 gamma=1.5 lambda=0 min_child_weight=0",
        "max_depth=0 min_child_weight=6 eta=1",
        "max_depth=6 alpha=2 max_delta_step=0.75 min_data_in_leaf=15",
        "max_depth=5 max_cat_to_onehot=20",
    ];
    oracle::check(backend, &settings[..size(settings.len(), 2)])
}

fn leaf_wise_growth_equals_one_leaf_at_a_time(backend: &Arc<dyn Backend>) -> Result<()> {
    let settings = [
        "grow_policy=lossguide max_depth=0 max_leaves=9",
        "grow_policy=lossguide max_depth=0 max_leaves=2",
        "grow_policy=lossguide max_depth=0 max_leaves=31 min_data_in_leaf=20",
        "grow_policy=lossguide max_depth=0 max_leaves=255 min_child_weight=0",
        "grow_policy=lossguide max_depth=5 max_leaves=24 alpha=1",
        "grow_policy=lossguide max_depth=0 max_leaves=1000 gamma=2",
        "grow_policy=lossguide max_depth=4",
        "grow_policy=lossguide max_depth=0 max_leaves=2000000000 gamma=1",
    ];
    oracle::check(backend, &settings[..size(settings.len(), 1)])
}

fn monotone_constraints_hold_for_any_input(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, probes) = (Sample::draw(size(2000, 200), 1), Sample::draw(size(40, 4), 2));
    let directions = [(0, 1.0), (2, -1.0), (3, -1.0), (4, 1.0)];
    let sweep: Vec<f32> = (-24..=90).map(|step| step as f32 * 0.05).collect();
    let jobs = [
        ("max_depth=7", Labels::Real),
        ("grow_policy=lossguide max_depth=0 max_leaves=40 max_delta_step=0.5 subsample=0.7", Labels::Real),
        ("multi_strategy=multi_output_tree", Labels::Targets(2)),
    ];
    for (settings, labels) in jobs.into_iter().take(size(usize::MAX, 1)) {
        let settings = format!("{settings} monotone_constraints=(1,0,-1,-1,1,0,0,0,0)");
        let model = train(&settings, &sample.dataset(labels)?, size(8, 2), backend)?;
        let mut steps = 0;
        for (column, direction) in directions {
            let mut values = Vec::new();
            for (row, &value) in
                probes.values.chunks(COLUMNS).flat_map(|row| sweep.iter().map(move |x| (row, x)))
            {
                values
                    .extend(row.iter().enumerate().map(|(at, &own)| if at == column { value } else { own }));
            }
            let margins = margins(&model, &described(Matrix::dense(values, COLUMNS)?)?, &cpu()?)?;
            for line in margins.chunks(sweep.len() * model.outputs()) {
                for (before, after) in line.iter().zip(&line[model.outputs()..]) {
                    assert!((after - before) * direction >= 0.0, "column {column} with {settings}");
                    steps += usize::from(after != before);
                }
            }
        }
        assert!(steps > 0, "the constrained columns are never used with {settings}");
    }
    Ok(())
}

/// The features on the way to each leaf.
fn paths(tree: &Tree, node: usize) -> Vec<Vec<u32>> {
    let Some(split) = &tree.nodes[node].split else { return vec![Vec::new()] };
    let below = split.children.into_iter().flat_map(|child| paths(tree, child as usize));
    below.map(|path| [path, vec![split.feature]].concat()).collect()
}

fn features_on_one_path_belong_to_one_allowed_set(backend: &Arc<dyn Backend>) -> Result<()> {
    let data = Sample::draw(size(2000, 200), 3).dataset(Labels::Real)?;
    let sets: [&[u32]; 3] = [&[0, 1, 8], &[2, 4, 8], &[3, 5]];
    for settings in ["max_depth=5", "num_leaves=20 colsample_bynode=0.7"] {
        let settings = format!("{settings} interaction_constraints=[[0,1,8],[2,4,8],[3,5]]");
        let model = train(&settings, &data, size(8, 2), backend)?;
        let all = model.members().iter().flat_map(|member| paths(&member.tree, 0));
        let mixed: Vec<_> = all.filter(|path| path.iter().any(|feature| *feature != path[0])).collect();
        assert!(!mixed.is_empty(), "no features interact with {settings}");
        for path in mixed {
            assert!(sets.iter().any(|set| path.iter().all(|feature| set.contains(feature))), "{path:?}");
        }
    }
    Ok(())
}

fn every_leaf_has_the_least_number_of_rows(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, mut random) = (Sample::draw(size(2000, 300), 4), Random::new(4));
    let weights = random.vec(sample.signal.len(), |random| [0.0, 0.1, 1.0, 30.0][random.below(4)]);
    let data = sample.dataset(Labels::Real)?.with_weights(weights.clone())?;
    for settings in ["max_depth=8", "num_leaves=200"].into_iter().take(size(2, 1)) {
        let model =
            train(&format!("{settings} min_data_in_leaf=17 min_child_weight=0"), &data, size(3, 1), backend)?;
        let mut least = usize::MAX;
        for tree in model.members().iter().map(|member| &member.tree) {
            let mut counts = vec![0; tree.nodes.len()];
            for (row, _) in sample.values.chunks(COLUMNS).zip(&weights).filter(|(_, weight)| **weight > 0.0) {
                counts[tree.leaf_of(&row.iter().map(|&value| value.into()).collect::<Vec<_>>())] += 1;
            }
            let leaves = counts.into_iter().zip(&tree.nodes).filter(|(_, node)| node.split.is_none());
            least = leaves.fold(least, |least, (count, _)| least.min(count));
        }
        assert_eq!(least, 17, "{settings}");
    }
    Ok(())
}

fn a_row_of_weight_zero_changes_nothing(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, mut random) = (Sample::draw(size(2000, 200), 5), Random::new(5));
    let weights = random.vec(sample.signal.len(), |random| [0.0, 0.5, 1.0, 3.0][random.below(4)]);
    let mut other = sample.clone();
    for row in (0..weights.len()).filter(|&row| weights[row] == 0.0) {
        let wild = [1e30, 0.123, -7.0, f32::NAN, 2.5, -1.0, 0.0, 9.0, 77.0];
        other.values[row * COLUMNS..][..COLUMNS].copy_from_slice(&wild);
        other.signal[row] = random.between(-1e6, 1e6);
    }
    for (settings, labels, _) in JOBS.into_iter().take(size(usize::MAX, 1)) {
        let train = |sample: &Sample| {
            train(settings, &sample.dataset(labels)?.with_weights(weights.clone())?, 2, backend)
        };
        assert_same(&train(&sample)?, &train(&other)?, settings)?;
    }
    Ok(())
}

fn a_table_with_no_values_trains_single_leaves(backend: &Arc<dyn Backend>) -> Result<()> {
    let dense = Matrix::dense(vec![f32::NAN; 8], 2)?;
    let sparse = Matrix::csr(vec![0; 5], Vec::new(), Vec::<f32>::new(), 5000)?;
    for (matrix, shards) in [(dense.clone(), 1), (dense, 2), (sparse.clone(), 1), (sparse, 2)] {
        let data = Dataset::new(matrix).with_labels(vec![1.0, 2.0, 3.0, 6.0])?;
        let model = train("base_score=1 eta=1 lambda=4", &data, 1, &vec![backend.clone(); shards])?;
        assert_eq!(model.members()[0].tree.nodes.len(), 1);
        assert!((model.members()[0].tree.values[0] - 1.0).abs() < 1e-6);
    }
    Ok(())
}

fn the_model_is_the_one_that_the_cpu_trains(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, mut random) = (Sample::draw(size(5000, 150), 6), Random::new(6));
    let weights = random.vec(sample.signal.len(), |random| 10f32.powi(random.below(13) as i32 - 6));
    let mut wild = sample.clone();
    wild.signal[40] = 1e9;
    let sets = [wild.dataset(Labels::Real)?, sample.dataset(Labels::Real)?.with_weights(weights)?];
    for (data, settings) in sets.iter().flat_map(|data| [(data, "max_depth=4"), (data, "num_leaves=12")]) {
        let rounds = size(4, 1);
        assert_same(
            &train(settings, data, rounds, backend)?,
            &train(settings, data, rounds, &cpu()?)?,
            settings,
        )?;
    }
    Ok(())
}

fn many_rows_train_the_model_that_the_cpu_trains(backend: &Arc<dyn Backend>) -> Result<()> {
    let data = Sample::draw(140_000, 7).dataset(Labels::Classes(2))?;
    let classes = "objective=multi:softprob num_class=2";
    for settings in &["max_depth=11", "num_leaves=60 subsample=0.2", "max_depth=0 min_child_weight=50"]
        .map(|own| format!("{classes} {own}"))
    {
        assert_same(&train(settings, &data, 2, backend)?, &train(settings, &data, 2, &cpu()?)?, settings)?;
    }
    Ok(())
}

fn stopping_and_going_on_equals_never_stopping(backend: &Arc<dyn Backend>) -> Result<()> {
    let sample = Sample::draw(600, 8);
    let long = ("rate_drop=0.1 subsample=0.7 colsample_bynode=0.8 max_depth=2", Labels::Real, 50);
    for (settings, labels, half) in
        JOBS.map(|(settings, labels, _)| (settings, labels, 2)).into_iter().chain([long])
    {
        let data = sample.dataset(labels)?;
        let saved = Model::from_bytes(&file(&train(settings, &data, half, backend)?)?)?;
        let mut trainer = Trainer::resume(&saved, &params(settings)?, &data, backend)?;
        (0..half).try_for_each(|_| trainer.step())?;
        assert_same(trainer.model(), &train(settings, &data, 2 * half, backend)?, settings)?;
    }
    Ok(())
}

fn training_margins_equal_a_fresh_prediction(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, mut held_out) = (Sample::draw(1500, 9), Sample::draw(700, 10));
    held_out.values[..COLUMNS].copy_from_slice(&[
        f32::MAX,
        f32::MIN,
        5.0,
        f32::NAN,
        0.5,
        f32::NAN,
        -0.0,
        8.0,
        99.0,
    ]);
    for (settings, labels, _) in JOBS {
        let (data, held_out) = (sample.dataset(labels)?, held_out.dataset(labels)?);
        let mut trainer = Trainer::new(&params(settings)?, &data, backend)?;
        trainer.watch("held out", &held_out)?;
        for _ in 0..4 {
            trainer.step()?;
            trainer.watched_margins(0)?;
        }
        assert!(trainer.margins()? == margins(trainer.model(), &data, &cpu()?)?, "{settings}");
        assert!(trainer.watched_margins(0)? == margins(trainer.model(), &held_out, &cpu()?)?, "{settings}");
    }
    Ok(())
}

fn several_shards_train_the_model_of_one(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, shards) = (Sample::draw(1000, 13), vec![backend.clone(), cpu()?, backend.clone()]);
    for (settings, labels, _) in JOBS {
        let data = sample.dataset(labels)?;
        assert_same(&train(settings, &data, 2, &shards)?, &train(settings, &data, 2, backend)?, settings)?;
    }
    // Some shards have no rows at all.
    let (two_rows, settings) = (Sample::draw(2, 13).dataset(Labels::Real)?, "lambda=0");
    assert_same(&train(settings, &two_rows, 2, &shards)?, &train(settings, &two_rows, 2, backend)?, settings)
}

fn workers_with_interleaved_rows_train_the_model_of_one(backend: &Arc<dyn Backend>) -> Result<()> {
    // More rows than a sketch samples, in queries of 20.
    let turns = [(1, 9000), (0, 20), (1, 0), (2, 7000), (0, 4000), (0, 1000), (1, 2980)]
        .map(|(rank, rows)| Turn { rank, rows });
    let owners: Vec<_> = turns.iter().flat_map(|turn| std::iter::repeat_n(turn.rank, turn.rows)).collect();
    let (sample, mut random) = (Sample::draw(owners.len(), 15), Random::new(15));
    let labels: Vec<_> = sample.labels(Labels::Classes(3)).iter().map(|class| class + 1.0).collect();
    let plain = sample.dataset(Labels::Real)?.with_labels(labels)?;
    let weighted = plain.clone().with_weights(random.vec(owners.len(), |random| random.below(3) as f32))?;
    let ranking = "objective=rank:pairwise lambdarank_pair_method=mean";
    for settings in
        ["subsample=0.5", "subsample=0.3 sampling_method=gradient_based", "objective=survival:cox", ranking]
    {
        let of_rows = |is_own: &dyn Fn(usize) -> bool| {
            let rows: Vec<_> = (0..owners.len()).filter(|&row| is_own(owners[row])).collect();
            if settings == ranking {
                plain.select_rows(&rows)?.with_groups(&vec![20; rows.len() / 20])
            } else {
                weighted.select_rows(&rows)
            }
        };
        let (models, _) = taking_turns(3, &turns, |peers| -> Result<_> {
            let (data, setup) = (
                of_rows(&|owner| owner == peers.rank())?,
                Setup { peers: Some(peers.clone()), ..Setup::default() },
            );
            let mut trainer = Trainer::start(&params(settings)?, &data, backend, setup)?;
            (0..2).try_for_each(|_| trainer.step())?;
            Ok(trainer.into_model())
        });
        let expected = train(settings, &of_rows(&|_| true)?, 2, &cpu()?)?;
        models.into_iter().try_for_each(|model| assert_same(&model?, &expected, settings))?;
    }
    Ok(())
}

fn training_on_other_rows_equals_going_on_from_the_model(backend: &Arc<dyn Backend>) -> Result<()> {
    let [first, second] =
        [(900, 16), (500, 17)].map(|(rows, seed)| Sample::draw(rows, seed).dataset(Labels::Real));
    let (first, second, params) = (first?, second?, params("max_depth=4 subsample=0.8")?);
    let mut trainer = Trainer::new(&params, &first, backend)?;
    trainer.watch("first", &first)?;
    trainer.step()?;
    let mut expected = Trainer::resume(trainer.model(), &params, &second, &cpu()?)?;
    expected.watch("first", &first)?;
    trainer.set_data(&second)?;
    trainer.step().and(expected.step())?;
    assert_eq!(trainer.evaluate()?, expected.evaluate()?);
    assert_same(trainer.model(), expected.model(), "other rows")
}

fn sparse_and_dense_rows_train_the_same_model(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, mut random) = (Sample::draw(size(1500, 100), 14), Random::new(14));
    for rare in [size(600, 300), 0].into_iter().take(size(2, 1)) {
        let (mut cells, mut offsets, mut columns, mut values) = (Vec::new(), vec![0], Vec::new(), Vec::new());
        for (row, &signal) in sample.values.chunks(COLUMNS).zip(&sample.signal) {
            let hints = random.vec(rare, |random| if random.chance(0.01) { signal } else { f32::NAN });
            for (column, &value) in row.iter().chain(&hints).enumerate() {
                cells.push(value);
                if !value.is_nan() {
                    columns.push(column as u32);
                    values.push(value);
                }
            }
            offsets.push(values.len());
        }
        let dense = described(Matrix::dense(cells, COLUMNS + rare)?)?.with_labels(sample.signal.clone())?;
        let sparse = described(Matrix::csr(offsets, columns, values, COLUMNS + rare)?)?;
        let sparse = sparse.with_labels(sample.signal.clone())?;
        let leaves = format!("num_leaves=15 subsample=0.6 colsample_bytree=0.7 max_depth={}", size(0, 2));
        for settings in &[format!("max_depth={}", size(5, 2)), leaves] {
            assert_same(
                &train(settings, &sparse, size(3, 1), backend)?,
                &train(settings, &dense, size(3, 1), &cpu()?)?,
                settings,
            )?;
        }
    }
    Ok(())
}

fn models_and_predictions_have_their_known_digests(backend: &Arc<dyn Backend>) -> Result<()> {
    digests::check(backend)
}
