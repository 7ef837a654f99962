//! A tree grown one leaf at a time, with every histogram made anew from its rows.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::train::grow::gain::{Form, leaf_gain};
use clboost_core::train::grow::{BinNode, Grove, PlaneRules, TreeRules};
use clboost_core::train::{GrowPolicy, Params, Trainer};

use super::sample::params;
use crate::cases::growth::{Oracle, Split, Table, categorical, numeric, partition, set_of};
use crate::harness::{Random, size};

/// Gradients are whole multiples of the inverse of this, so every scale holds them exactly.
const UNIT: f32 = 256.0;

/// Trains one tree with each of these settings, and compares it with the oracle's.
pub fn check(backend: &Arc<dyn Backend>, all_settings: &[&str]) -> Result<()> {
    let mut random = Random::new(5);
    let features =
        [numeric(40), numeric(12).present(0.7), categorical(10), numeric(2), categorical(3).present(0.9)];
    let table = Table::draw(size(1500, 300), &features, &[], &mut random);
    let pair = |row: usize| {
        let trend: usize = table.rows[row].iter().map(|&(feature, bin)| (bin * (feature + 3)) % 7 * 20).sum();
        [(trend + random.below(400)) as f32 - 460.0, (32 + random.below(224)) as f32]
            .map(|value| value / UNIT)
    };
    let gradients: Vec<[f32; 2]> = (0..table.rows.len()).map(pair).collect();
    let [firsts, seconds] = [0, 1].map(|part| gradients.iter().map(|pair| pair[part]).collect::<Vec<_>>());
    let data = table.dataset()?.with_labels(vec![0.0; gradients.len()])?;

    for settings in all_settings {
        let params = params(settings)?;
        let mut trainer = Trainer::new(&params, &data, backend)?;
        trainer.step_with(&firsts, &seconds)?;
        let tree = &trainer.model().members()[0].tree;
        let grove = grove(&params);
        let nodes = grow(&Oracle { table: &table, grove: &grove, tree: 0, gradients: &gradients }, &params);
        assert!(nodes.len() > 1, "{settings}");
        assert_eq!(tree.nodes.len(), nodes.len(), "{settings}");
        for (id, node) in nodes.iter().enumerate().filter(|(_, node)| node.is_leaf) {
            for &row in &node.rows {
                let value = |feature| table.symbol(row, feature).map_or(f64::NAN, |bin| bin as f64);
                assert_eq!(tree.leaf_of(&table.features().map(value).collect::<Vec<_>>()), id, "{settings}");
            }
            let [gradient, hessian] =
                [0, 1].map(|part| node.rows.iter().map(|&row| gradients[row][part]).sum());
            let (found, expected) = (tree.values[id] as f32, leaf_value(gradient, hessian, &params));
            assert!(
                (found - expected).abs() <= 1e-6 * expected.abs(),
                "{found} for {expected} with {settings}"
            );
            assert_eq!(tree.nodes[id].cover, f64::from(hessian), "{settings}");
        }
    }
    Ok(())
}

fn leaf_value(gradient: f32, hessian: f32, params: &Params) -> f32 {
    let weight = -gradient.signum() * (gradient.abs() - params.alpha).max(0.0) / (hessian + params.lambda);
    let most = if params.max_delta_step > 0.0 { params.max_delta_step } else { f32::INFINITY };
    weight.clamp(-most, most) * params.eta
}

fn grove(params: &Params) -> Grove {
    let rules = PlaneRules {
        factors: [UNIT; 2],
        lambda: params.lambda * UNIT,
        alpha: params.alpha * UNIT,
        max_step: if params.max_delta_step > 0.0 { params.max_delta_step } else { f32::INFINITY },
        gain_share: 1.0,
        hessian_share: 1.0,
        weight_share: 1.0,
        leaf_factors: [1.0, params.eta],
    };
    let min_hessian = (params.min_child_weight * UNIT).max(1.0);
    Grove {
        first_output: 0,
        width: 1,
        trees: vec![TreeRules { min_hessian, min_gain: params.gamma.max(1e-6) * UNIT }],
        rules: vec![rules],
        form: if params.alpha > 0.0 || params.max_delta_step > 0.0 { Form::Bounded } else { Form::Plain },
        min_rows: params.min_data_in_leaf,
        directions: Vec::new(),
        masks: Vec::new(),
        max_cat_to_onehot: params.max_cat_to_onehot,
        max_cat_threshold: params.max_cat_threshold,
        slots: 0,
        max_nodes: 0,
        sampled: false,
        wide: false,
        alone: true,
    }
}

struct Node {
    rows: Vec<usize>,
    depth: u32,
    is_leaf: bool,
    /// The split that it may take, and its gain.
    offer: Option<(Split, f32)>,
}

/// The nodes, numbered as they appear.
fn grow(oracle: &Oracle<'_>, params: &Params) -> Vec<Node> {
    let (grove, cuts) = (oracle.grove, &oracle.table.cuts);
    let bounds = grove.rules[0].widest_bounds();
    let leaf = |rows: Vec<usize>, depth: u32| {
        let unsplit =
            leaf_gain(grove.form, oracle.total(&rows)[0].to_floats(), grove.rules[0].penalty(bounds));
        let offer = oracle
            .best(&rows, &[bounds], |_| true)
            .map(|split| (split.clone(), split.choice.score - unsplit));
        let may_grow = params.max_depth == 0 || depth < params.max_depth;
        Node {
            rows,
            depth,
            is_leaf: true,
            offer: offer.filter(|(_, gain)| may_grow && *gain >= grove.trees[0].min_gain),
        }
    };
    let mut nodes = vec![leaf((0..oracle.table.rows.len()).collect(), 0)];
    while params.max_leaves == 0 || nodes.len().div_ceil(2) < params.max_leaves as usize {
        let offers = nodes.iter().enumerate().filter_map(|(id, node)| Some((id, node.offer.clone()?)));
        let by_gain = params.grow_policy == GrowPolicy::LossGuide;
        let next = offers.reduce(|best, other| if by_gain && other.1.1 > best.1.1 { other } else { best });
        let Some((id, (Split { choice, right, .. }, _))) = next else { break };
        let test =
            BinNode { feature: choice.feature, bin: choice.bin, default_left: choice.default_left, left: 0 };
        let categories = set_of(right, cuts.bins(choice.feature as usize).len());
        let children = partition(oracle.table, &nodes[id].rows, &test, &categories);
        (nodes[id].is_leaf, nodes[id].offer) = (false, None);
        nodes.extend(children.map(|rows| leaf(rows, nodes[id].depth + 1)));
    }
    nodes
}
