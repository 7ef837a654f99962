//! The steps of growth: histograms, partitions, split search and score updates.
//!
//! Every case grows a grove on its own kind of input, and compares all results with the oracle's, to the bit.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::Layout;
use clboost_core::train::grow::gain::Form;

use crate::harness::{Case, Random, cases, size};

mod drive;
use drive::check;

mod oracle;
pub use oracle::{Oracle, Split, partition, set_of};

mod scenario;
use scenario::{Gradients, Scenario};

mod table;
pub use table::{Feature, Table, categorical, numeric};

pub fn cases() -> Vec<Case> {
    cases![
        row_counts_around_tile_edges_grow_like_the_oracle,
        any_number_of_lanes_grows_like_the_oracle,
        constant_and_missing_columns_grow_like_the_oracle,
        packed_lanes_grow_like_the_oracle,
        sixteen_bit_lanes_grow_like_the_oracle,
        categories_split_one_against_the_rest_or_by_their_order,
        thousands_of_categories_split_at_the_ends_of_their_order,
        mostly_missing_values_grow_like_the_oracle,
        sparse_rows_grow_like_the_oracle,
        sums_are_exact_for_gradients_of_any_size,
        counters_that_wrap_lose_nothing,
        negative_and_zero_hessians_are_summed_and_scored,
        idle_rows_add_nothing_and_get_their_leaves,
        several_trees_grow_together,
        vector_leaves_grow_like_the_oracle,
        masked_features_are_never_chosen;
        large:
        ties_go_to_the_lowest_feature_and_the_first_candidate,
        unknown_categories_go_left,
        children_have_the_least_number_of_rows,
        bounds_and_monotone_directions_shape_the_scores,
        nodes_of_any_age_split_in_one_step,
        the_histograms_of_several_shards_add_up,
        many_rows_grow_like_the_oracle,
        many_sparse_rows_grow_like_the_oracle,
        a_sparse_table_with_many_bins_and_long_rows_grows_like_the_oracle,
        the_greatest_number_of_bins_grows_like_the_oracle,
        very_wide_rows_grow_like_the_oracle,
        hundreds_of_nodes_split_in_one_step,
    ]
}

/// Checks each scenario with a seed of its own.
fn check_all(backend: &Arc<dyn Backend>, scenarios: impl IntoIterator<Item = Scenario>) -> Result<()> {
    let seeded: Vec<_> =
        scenarios.into_iter().zip(1..).map(|(scenario, seed)| Scenario { seed, ..scenario }).collect();
    // A simulator has time for the last alone.
    seeded.iter().rev().take(size(usize::MAX, 1)).try_for_each(|scenario| check(backend, scenario))
}

/// Checks a scenario whose rows are stored in the sparse layout.
fn check_sparse(backend: &Arc<dyn Backend>, scenario: &Scenario) -> Result<()> {
    let (table, _) = scenario.draw(&mut Random::new(scenario.seed));
    assert_eq!(table.dataset()?.layout(&table.cuts, backend)?, Layout::Sparse);
    check(backend, scenario)
}

fn with_features(features: impl IntoIterator<Item = Feature>) -> Scenario {
    Scenario { features: features.into_iter().collect(), ..Scenario::default() }
}

/// Features of all kinds that are seldom present, after two that split the rows evenly.
fn sparse(count: usize, bins: usize, present: f64) -> Scenario {
    let kinds = [numeric(bins), numeric(1), categorical(bins.min(40)), numeric(bins), categorical(3)];
    let rare = kinds.into_iter().cycle().take(count).map(|feature| feature.present(present));
    with_features([numeric(30), categorical(9).present(0.5)].into_iter().chain(rare))
}

fn row_counts_around_tile_edges_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let counts = [1, 2, 255, 256, 257, 1023, 1024, 1025, 2048, 2049, 4095, 4096, 4097];
    let counts = counts.into_iter().filter(|&rows| rows <= size(usize::MAX, 257));
    check_all(backend, counts.map(|rows| Scenario { rows, steps: 2, ..Scenario::default() }))
}

fn any_number_of_lanes_grows_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let counts = [1, 17, 2, 3, 7, 15, 16, 31, 32, 33, 64, 70].into_iter().take(size(usize::MAX, 2));
    let bins = |lane: usize| [256, 17, 40, 130][lane % 4];
    let scenario = |lanes| Scenario { steps: 1, ..with_features((0..lanes).map(|lane| numeric(bins(lane)))) };
    check_all(backend, counts.map(scenario))
}

fn constant_and_missing_columns_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let useless = [
        numeric(0).present(0.0),
        numeric(1),
        categorical(1),
        categorical(0).present(0.0),
        numeric(5).present(0.0),
    ];
    let by_absence = [numeric(1).present(0.5), categorical(1).present(0.5)];
    check_all(backend, [with_features(useless), with_features(useless.into_iter().chain(by_absence))])
}

fn packed_lanes_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let mixed = [2, 3, 4, 5, 8, 9, 16, 17, 32, 64, 128, 2, 2, 7, 15, 1].map(numeric);
    let with_missing = mixed.map(|feature| feature.present(0.8));
    check_all(backend, [with_features(mixed), with_features(with_missing), with_features([numeric(2); 44])])
}

fn sixteen_bit_lanes_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let wide = [numeric(1024), numeric(256).present(0.9), numeric(257), numeric(300).present(0.4)];
    let mixed = wide.into_iter().chain([numeric(3), numeric(255).present(0.9)]).cycle().take(size(16, 6));
    check_all(backend, [with_features([numeric(1024)]), Scenario { steps: 2, ..with_features(mixed) }])
}

fn categories_split_one_against_the_rest_or_by_their_order(backend: &Arc<dyn Backend>) -> Result<()> {
    let features = [2, 3, 4, 33, 31, 32, 65, 256].map(categorical).into_iter().take(size(usize::MAX, 4));
    let scenario = |(max_cat_to_onehot, max_cat_threshold, present)| Scenario {
        max_cat_to_onehot,
        max_cat_threshold,
        ..with_features(features.clone().map(|feature| feature.present(present)))
    };
    let settings = [(4, 64, 0.7), (4, 64, 1.0), (1, 3, 0.7), (1000, 64, 0.7), (4, 1, 0.7), (1, 1000, 0.9)];
    check_all(backend, settings.into_iter().take(size(usize::MAX, 1)).map(scenario))
}

fn thousands_of_categories_split_at_the_ends_of_their_order(backend: &Arc<dyn Backend>) -> Result<()> {
    let base = Scenario {
        steps: size(2, 1),
        ..with_features([categorical(size(5000, 300)).present(0.9), numeric(6)])
    };
    let few_rows = Scenario { rows: 90, ..base.clone() };
    let ties = Scenario { gradients: Gradients::Coarse, max_cat_threshold: 300, ..base.clone() };
    let scenarios = [Scenario { rows: size(12_000, 300), ..base }, few_rows, ties];
    check_all(backend, scenarios.into_iter().take(size(usize::MAX, 1)))
}

fn mostly_missing_values_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let scenario =
        |bins| Scenario { steps: 2, ..with_features(vec![numeric(bins).present(0.15); size(100, 20)]) };
    check_all(backend, [scenario(60), Scenario { min_rows: 4, ..scenario(17) }])
}

fn sparse_rows_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let base = sparse(size(400, 32), 20, 0.01);
    let short = Scenario { steps: 2, ..base.clone() };
    let sampled = Scenario { trees: 2, idle: 0.5, min_rows: 3, masks: true, ..short.clone() };
    let wide = Scenario { width: 2, gradients: Gradients::Outliers, shards: 2, ..short };
    [base, sampled, wide].iter().take(size(3, 1)).try_for_each(|scenario| check_sparse(backend, scenario))
}

fn sums_are_exact_for_gradients_of_any_size(backend: &Arc<dyn Backend>) -> Result<()> {
    let sizes = [
        Gradients::Bits(20),
        Gradients::Bits(24),
        Gradients::Bits(31),
        Gradients::Bits(41),
        Gradients::Outliers,
    ];
    // A column of one bin takes every row's gradient in the same place.
    let base = Scenario {
        rows: size(9000, 300),
        steps: 1,
        ..with_features([numeric(1), numeric(50), numeric(300)])
    };
    let scenarios =
        sizes.map(|gradients| [false, true].map(|wide| Scenario { gradients, wide, ..base.clone() }));
    check_all(backend, scenarios.into_iter().flatten())
}

fn counters_that_wrap_lose_nothing(backend: &Arc<dyn Backend>) -> Result<()> {
    let sized = |base: Scenario, bits| Scenario {
        gradients: Gradients::Bits(bits),
        wide: bits > 30,
        rows: size(3000, 300),
        steps: size(1, 0),
        ..base
    };
    let dense = with_features([numeric(1), numeric(3), numeric(200), numeric(300)]);
    check_all(backend, [sized(dense.clone(), 50), sized(dense, 30)])?;
    check_sparse(backend, &sized(sparse(size(400, 300), 2, 0.005), 30))
}

fn negative_and_zero_hessians_are_summed_and_scored(backend: &Arc<dyn Backend>) -> Result<()> {
    let base = Scenario { gradients: Gradients::Concave, ..Scenario::default() };
    check_all(
        backend,
        [base.clone(), Scenario { rows: 60, ..base.clone() }, Scenario { form: Form::Bounded, ..base }],
    )
}

fn ties_go_to_the_lowest_feature_and_the_first_candidate(backend: &Arc<dyn Backend>) -> Result<()> {
    let kinds =
        [numeric(3), numeric(200).present(0.8), categorical(3).present(0.8), categorical(40), numeric(400)];
    let features = kinds.into_iter().flat_map(|feature| [feature, feature.copy(), feature.copy()]);
    let base = Scenario { gradients: Gradients::Coarse, ..with_features(features) };
    check_all(backend, [12, 40, size(700, 100)].map(|rows| Scenario { rows, ..base.clone() }))
}

fn idle_rows_add_nothing_and_get_their_leaves(backend: &Arc<dyn Backend>) -> Result<()> {
    check_all(
        backend,
        [0.1, 0.5, 0.97, 1.0].map(|idle| Scenario { idle, trees: 2, min_rows: 2, ..Scenario::default() }),
    )
}

fn unknown_categories_go_left(backend: &Arc<dyn Backend>) -> Result<()> {
    let features = [3, 32, 254, 255, 300].map(|bins| categorical(bins).present(0.8));
    check(backend, &Scenario { strangers: true, ..with_features(features) })?;
    let rare = std::iter::repeat_n(categorical(20).present(0.004), 300);
    check_sparse(backend, &Scenario { strangers: true, ..with_features(features.into_iter().chain(rare)) })
}

fn several_trees_grow_together(backend: &Arc<dyn Backend>) -> Result<()> {
    check(backend, &Scenario { trees: size(7, 3), other_outputs: 2, ..Scenario::default() })
}

fn vector_leaves_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let scenario =
        |(width, form, min_rows)| Scenario { width, form, min_rows, steps: 2, ..Scenario::default() };
    let shapes =
        [(2, Form::Plain, 0), (3, Form::Pooled, 0), (3, Form::Bounded, 9), (size(20, 5), Form::Plain, 0)];
    check_all(backend, shapes.map(scenario))
}

fn children_have_the_least_number_of_rows(backend: &Arc<dyn Backend>) -> Result<()> {
    check_all(
        backend,
        [1, 2, 20, 400].map(|min_rows| Scenario { min_rows, idle: 0.2, ..Scenario::default() }),
    )
}

fn bounds_and_monotone_directions_shape_the_scores(backend: &Arc<dyn Backend>) -> Result<()> {
    check_all(backend, vec![Scenario { form: Form::Bounded, trees: 2, ..Scenario::default() }; 3])
}

fn masked_features_are_never_chosen(backend: &Arc<dyn Backend>) -> Result<()> {
    let kinds = [numeric(40), numeric(2), categorical(7), numeric(260), numeric(20).present(0.6)];
    let many = with_features(kinds.into_iter().cycle().take(size(45, 10)));
    check_all(backend, [Scenario::default(), many].map(|base| Scenario { masks: true, trees: 2, ..base }))
}

fn nodes_of_any_age_split_in_one_step(backend: &Arc<dyn Backend>) -> Result<()> {
    let base = Scenario { by_levels: false, steps: size(7, 4), ..Scenario::default() };
    check_all(backend, [base.clone(), Scenario { trees: 3, idle: 0.3, ..base }])
}

fn the_histograms_of_several_shards_add_up(backend: &Arc<dyn Backend>) -> Result<()> {
    let base = Scenario { shards: 3, ..Scenario::default() };
    check_all(
        backend,
        [base.clone(), Scenario { rows: 9, ..base.clone() }, Scenario { width: 2, min_rows: 5, ..base }],
    )
}

fn many_rows_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let features =
        [numeric(1), numeric(256), numeric(3), categorical(20).present(0.9), numeric(500).present(0.8)];
    let base = Scenario { rows: 70_000, ..with_features(features) };
    check_all(backend, [base.clone(), Scenario { idle: 0.4, min_rows: 50, steps: 2, ..base }])
}

fn many_sparse_rows_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    check_sparse(backend, &Scenario { rows: 70_000, steps: 2, ..sparse(400, 10, 0.005) })
}

fn a_sparse_table_with_many_bins_and_long_rows_grows_like_the_oracle(
    backend: &Arc<dyn Backend>,
) -> Result<()> {
    let base = Scenario { rows: 20_000, long_rows: vec![0, 777], steps: 1, ..sparse(3000, 100, 0.0005) };
    check_sparse(backend, &base)?;
    check_sparse(backend, &Scenario { rows: 1000, trees: 2, min_rows: 2, ..base })
}

fn the_greatest_number_of_bins_grows_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    let features = [numeric(300), numeric(65_534).present(0.9), categorical(20_000)];
    check(backend, &Scenario { rows: 40_000, steps: 1, ..with_features(features) })
}

fn very_wide_rows_grow_like_the_oracle(backend: &Arc<dyn Backend>) -> Result<()> {
    check(backend, &Scenario { rows: 600, steps: 2, ..with_features(vec![numeric(20); 1100]) })
}

fn hundreds_of_nodes_split_in_one_step(backend: &Arc<dyn Backend>) -> Result<()> {
    let features = [numeric(30), numeric(25).present(0.8), categorical(8), numeric(40)];
    check(backend, &Scenario { rows: 5000, trees: 2, steps: 10, ..with_features(features) })
}
