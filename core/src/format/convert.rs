//! Rewriting a model under the other library's rules, or refusing to.
//!
//! Every dense row of finite single-precision values and NaN reaches the same leaves afterwards, and has
//! the same margins but for rounding.

use std::sync::Arc;

use super::Parsed;
use crate::forest::{LIGHTGBM_ZERO, Maker, Member, MissingKind, Model, Node, Split, Test, Transform, Tree};
use crate::train::{Objective, Ranking, RankingMeasure};
use crate::{Error, Result};

/// The root's count in a tree whose fractional covers were scaled to LightGBM's integers.
const ROOT_COUNT: f64 = (1u32 << 30) as f64;

fn refusal(target: &str, keep: &str, reason: String) -> Error {
    Error::Model(format!("cannot convert to {target}'s format: {reason}. Save the model as {keep}"))
}

/// A copy of a tree with each split rewritten.
fn rewrite(tree: &Tree, index: usize, change: fn(&Tree, &mut Split) -> Parsed<()>) -> Parsed<Tree> {
    let mut copy = tree.clone();
    for (at, split) in
        copy.nodes.iter_mut().enumerate().filter_map(|(at, node)| Some((at, node.split.as_mut()?)))
    {
        change(tree, split).map_err(|reason| {
            format!(
                "a row could change leaf at node {at} of tree {index}, on column {}: {reason}",
                split.feature
            )
        })?;
    }
    Ok(copy)
}

/// A listed category goes right in XGBoost and left in LightGBM, so the children trade places.
fn mirror(tree: &Tree, split: &mut Split, test: Test) -> Parsed<()> {
    match split.test.set().and_then(|set| tree.categories(set).next()) {
        Some(0) => {
            return Err("a value between -1 and 0 is category 0 in LightGBM and none in XGBoost".into());
        }
        None => return Err("its set of categories is empty, which XGBoost does not allow".into()),
        Some(_) => {}
    }
    split.default_left = matches!(test, Test::RightIfAmong(_));
    split.test = test;
    split.children.reverse();
    Ok(())
}

impl Model {
    /// The objective under which the model can be trained further or refitted.
    pub fn training_objective(&self) -> Result<Objective> {
        match self.maker() {
            Maker::Xgboost { objective, .. } => Ok(objective.clone()),
            Maker::Lightgbm { objective, .. } => {
                Ok(xgboost_objective(self, objective).map_err(Error::Model)?.0)
            }
        }
    }
}

/// LightGBM's model as XGBoost's, and whether a leaf was rounded.
pub(crate) fn to_xgboost(model: &Model, line: &str, average_output: bool) -> Result<(Model, bool)> {
    let refuse = |reason| refusal("XGBoost", ".txt", reason);
    if average_output && model.rounds() > 1 {
        return Err(refuse("its prediction averages the trees while its margin adds them".into()));
    }
    let (objective, base_score) = xgboost_objective(model, line).map_err(refuse)?;
    let maker = Maker::Xgboost { objective, base_score: vec![base_score; model.outputs()] };
    let mut converted = Model::new(maker, model.schema().clone(), model.outputs(), 1)?;
    converted.attributes_mut().clone_from(model.attributes());
    let mut rounded = false;
    for round in 0..model.rounds() {
        let mut members = Vec::new();
        for index in model.member_range(round..=round)? {
            let member = &model.members()[index];
            if !member.tree.linear.is_empty() {
                return Err(refuse(format!("tree {index} has linear leaves")));
            }
            let mut tree = rewrite(&member.tree, index, xgboost_split).map_err(refuse)?;
            for (value, node) in tree.values.iter_mut().zip(&tree.nodes) {
                let single = f64::from(*value as f32);
                rounded |= node.split.is_none() && single != *value;
                *value = single;
            }
            members.push(Member { tree: Arc::new(tree), ..*member });
        }
        converted.add_round(members)?;
    }
    Ok((converted, rounded))
}

/// The nearest objective with the same transform, and the base score that stands for a margin of 0.
pub(crate) fn xgboost_objective(model: &Model, line: &str) -> Parsed<(Objective, f32)> {
    Ok(match (model.transform(), line.split(' ').next().unwrap_or_default()) {
        (Transform::Identity, "regression_l1") => (Objective::AbsoluteError, 0.0),
        (Transform::Identity, "lambdarank" | "rank_xendcg") => {
            (Objective::Rank(Ranking::new(RankingMeasure::Ndcg)), 0.0)
        }
        (Transform::Identity, _) => (Objective::SquaredError, 0.0),
        (Transform::Sigmoid { slope: 1.0 }, _) => (Objective::Logistic, 0.5),
        (Transform::Softmax, _) => (Objective::Softprob { classes: model.outputs() }, 0.0),
        (Transform::Exp, "gamma") => (Objective::Gamma, 1.0),
        (Transform::Exp, "tweedie") => (Objective::Tweedie { variance_power: 1.5 }, 1.0),
        (Transform::Exp, _) => (Objective::Poisson { max_delta_step: 0.7 }, 1.0),
        _ => return Err(format!("no objective there turns margins into predictions as `{line}` does")),
    })
}

fn xgboost_split(tree: &Tree, split: &mut Split) -> Parsed<()> {
    let (threshold, missing) = match &split.test {
        Test::AtMost(threshold, missing) => (*threshold, *missing),
        Test::LeftIfAmong(set) => return mirror(tree, split, Test::RightIfAmong(set.clone())),
        Test::Below(_) | Test::RightIfAmong(_) => return Ok(()),
    };
    let zero_goes_left = 0.0 <= threshold;
    if missing == MissingKind::Zero && split.default_left != zero_goes_left {
        return Err("zero is missing there, and goes the other way than its neighbours".into());
    }
    split.default_left = tree.goes_left(split, f64::NAN);
    // The values that are read as zero all go with it.
    let last_left = if zero_goes_left {
        threshold.max(LIGHTGBM_ZERO)
    } else {
        threshold.min((-LIGHTGBM_ZERO).next_down())
    };
    let nearest = last_left as f32;
    split.test = Test::Below(if f64::from(nearest) > last_left { nearest } else { nearest.next_up() });
    Ok(())
}

/// XGBoost's model as LightGBM's, whose rounds have exactly one plain tree for each output.
pub(super) fn to_lightgbm(model: &Model, objective: &Objective) -> Result<Model> {
    let refuse = |reason| refusal("LightGBM", ".json or .ubj", reason);
    let line = lightgbm_objective(objective, model.outputs()).map_err(refuse)?;
    let maker = Maker::Lightgbm { objective: line, average_output: false };
    let mut converted = Model::new(maker, model.schema().clone(), model.outputs(), 1)?;
    converted.attributes_mut().clone_from(model.attributes());
    let mut base_margin: Vec<f64> = model.base_margin().into_iter().map(f64::from).collect();
    for round in 0..model.rounds().max(1) {
        let mut by_output = vec![Vec::new(); model.outputs()];
        for index in model.member_range(round..=round).unwrap_or_default() {
            let Member { tree, output, weight } = &model.members()[index];
            let shape = rewrite(tree, index, lightgbm_split).map_err(refuse)?;
            for slot in 0..tree.width() {
                by_output[*output as usize + slot].push(plain_tree(&shape, slot, *weight));
            }
        }
        for _ in 0..by_output.iter().map(Vec::len).max().unwrap_or(0).max(1) {
            let member = |((trees, base), output): ((&mut Vec<Tree>, &mut f64), u32)| {
                let mut tree = if trees.is_empty() { stump() } else { trees.remove(0) };
                // The first tree of an output carries its base margin.
                let base = std::mem::take(base);
                tree.values.iter_mut().for_each(|value| *value += base);
                Member { tree: Arc::new(tree), output, weight: 1.0 }
            };
            converted.add_round(by_output.iter_mut().zip(&mut base_margin).zip(0..).map(member))?;
        }
        if model.best_iteration() == Some(round) {
            converted.set_best_iteration(Some(converted.rounds() - 1));
        }
    }
    Ok(converted)
}

fn lightgbm_objective(objective: &Objective, outputs: usize) -> Parsed<String> {
    Ok(match (objective.transform(), objective, outputs) {
        (Transform::Identity, Objective::AbsoluteError, 1) => "regression_l1".into(),
        (Transform::Identity, Objective::Rank(_), 1) => "lambdarank".into(),
        (Transform::Identity, _, 1) => "regression".into(),
        (Transform::Identity, ..) => String::new(),
        (Transform::Sigmoid { slope }, _, 1) => format!("binary sigmoid:{slope}"),
        (Transform::Sigmoid { slope }, ..) => format!("multiclassova num_class:{outputs} sigmoid:{slope}"),
        (Transform::Softmax | Transform::ArgMax, ..) => format!("multiclass num_class:{outputs}"),
        (Transform::Exp, Objective::Poisson { .. }, 1) => "poisson".into(),
        (Transform::Exp, Objective::Tweedie { .. }, 1) => "tweedie".into(),
        (Transform::Exp, _, 1) => "gamma".into(),
        _ => {
            return Err(format!(
                "no objective there turns margins into predictions as `{}` does",
                objective.name()
            ));
        }
    })
}

fn lightgbm_split(tree: &Tree, split: &mut Split) -> Parsed<()> {
    let threshold = match &split.test {
        Test::Below(threshold) => *threshold,
        Test::RightIfAmong(set) if split.default_left => {
            return mirror(tree, split, Test::LeftIfAmong(set.clone()));
        }
        Test::RightIfAmong(_) => {
            return Err("missing values go with the listed categories, and in LightGBM they never do".into());
        }
        Test::AtMost(..) | Test::LeftIfAmong(_) => return Ok(()),
    };
    if tree.goes_left(split, -LIGHTGBM_ZERO) != tree.goes_left(split, LIGHTGBM_ZERO) {
        return Err(format!(
            "the threshold is {threshold:e}, and LightGBM reads all values within 1e-35 of 0 as 0"
        ));
    }
    // The last double that rounds to a single below the threshold, so that doubles keep their leaves too.
    let middle = f64::from(threshold.next_down()).midpoint(threshold.into()).min(f32::MAX.into());
    let last_left = if (middle as f32) < threshold { middle } else { middle.next_down() };
    split.test = Test::AtMost(last_left, MissingKind::Nan);
    Ok(())
}

fn stump() -> Tree {
    Tree { nodes: vec![Node { split: None, cover: 1.0 }], values: vec![0.0], ..Tree::default() }
}

/// One output of a tree, weighted, with no deleted nodes and with whole numbers as covers.
fn plain_tree(tree: &Tree, slot: usize, weight: f32) -> Tree {
    let order: Vec<usize> = tree.preorder().map(|(at, _)| at).collect();
    let mut numbers = vec![0; tree.nodes.len()];
    order.iter().zip(0..).for_each(|(&old, new)| numbers[old] = new);
    let whole =
        order.iter().map(|&at| tree.nodes[at].cover).all(|cover| cover.fract() == 0.0 && cover <= ROOT_COUNT);
    let scale = if whole { 1.0 } else { ROOT_COUNT / tree.nodes[0].cover };
    let node = |&old: &usize| {
        let mut node = tree.nodes[old].clone();
        node.split
            .iter_mut()
            .for_each(|split| split.children = split.children.map(|child| numbers[child as usize]));
        Node { cover: (node.cover * scale).ceil(), ..node }
    };
    Tree {
        nodes: order.iter().map(node).collect(),
        values: order.iter().map(|&old| f64::from(weight) * tree.values_of(old)[slot]).collect(),
        category_words: tree.category_words.clone(),
        linear: Vec::new(),
    }
}
