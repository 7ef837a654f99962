//! What makes a model sound. Nothing else reaches a backend.

use super::{CATEGORY_LIMIT, Maker, Member, Model, Split, Test, Transform, Tree};
use crate::data::MAX_COLUMNS;
use crate::train::Objective;
use crate::{Error, Result};

/// The most margins that a model may have for each row.
pub const MAX_OUTPUTS: usize = 1 << 20;

/// Checks the sizes that memory is set aside for.
pub(crate) fn sizes(columns: usize, outputs: usize) -> Result<()> {
    if columns > MAX_COLUMNS || outputs > MAX_OUTPUTS {
        return Err(Error::Limit(format!(
            "the model has {columns} columns and {outputs} outputs; the limits are {MAX_COLUMNS} and \
             {MAX_OUTPUTS}"
        )));
    }
    Ok(())
}

/// Checks the parts of a model that are not trees.
pub(super) fn header(maker: &Maker, columns: usize, outputs: usize, parallel_trees: usize) -> Result<()> {
    sizes(columns, outputs)?;
    if outputs == 0 || parallel_trees == 0 {
        return Err(Error::Model(format!(
            "the model has {outputs} outputs and {parallel_trees} parallel trees; each must be at least 1"
        )));
    }
    match maker {
        Maker::Xgboost { base_score, .. } if base_score.len() != outputs => {
            Err(Error::Model(format!("the model has {} base scores for {outputs} outputs", base_score.len())))
        }
        Maker::Xgboost { objective, base_score } => {
            let stated = match objective {
                Objective::Softmax { classes } | Objective::Softprob { classes } => *classes,
                Objective::Quantile { levels } | Objective::Expectile { levels } => levels.len(),
                _ => outputs,
            };
            if stated != outputs {
                let name = objective.name();
                return Err(Error::Model(format!(
                    "the model has {outputs} outputs, but its {name} has {stated}"
                )));
            }
            objective.base_margin(base_score).map(drop).map_err(|error| Error::Model(error.to_string()))
        }
        Maker::Lightgbm { objective, .. } => lightgbm_transform(objective).map(drop),
    }
}

/// The transform that the `objective` line of a LightGBM model stands for.
pub(crate) fn lightgbm_transform(line: &str) -> Result<Transform> {
    let unknown = || Error::Model(format!("{line:?} is not an objective of LightGBM 2 to 4"));
    let mut words = line.split(' ');
    Ok(match words.next().unwrap_or_default() {
        _ if line.contains(char::is_control) => return Err(unknown()),
        "regression" | "regression_l1" | "quantile" | "fair" | "mape" if words.any(|word| word == "sqrt") => {
            Transform::SignedSquare
        }
        "regression" | "regression_l1" | "quantile" | "fair" | "mape" | "huber" => Transform::Identity,
        "" | "custom" | "lambdarank" | "rank_xendcg" => Transform::Identity,
        "poisson" | "gamma" | "tweedie" => Transform::Exp,
        "binary" | "multiclassova" => {
            let slope = words.find_map(|word| word.strip_prefix("sigmoid:")?.parse::<f32>().ok());
            Transform::Sigmoid { slope: slope.filter(|s| s.is_finite() && *s > 0.0).ok_or_else(unknown)? }
        }
        "cross_entropy" | "xentropy" => Transform::Sigmoid { slope: 1.0 },
        "cross_entropy_lambda" | "xentlambda" => Transform::Softplus,
        "multiclass" => Transform::Softmax,
        _ => return Err(unknown()),
    })
}

/// Checks a tree that is to be the `index`-th of `model`.
pub(crate) fn member(model: &Model, index: usize, member: &Member) -> Result<()> {
    let checked = shape(model, member).and_then(|()| contents(model, &member.tree));
    checked.map_err(|problem| Error::Model(format!("tree {index}: {problem}")))
}

/// Checks that a round's trees go together.
pub(super) fn round(model: &Model, members: &[Member]) -> Result<()> {
    let in_order = members.iter().map(|member| member.output as usize).eq(0..model.outputs());
    if matches!(model.maker(), Maker::Lightgbm { .. }) && !in_order {
        return Err(Error::Model(
            "under LightGBM's rules a round has one tree for each output, in order".into(),
        ));
    }
    Ok(())
}

/// Which nodes the root reaches, given each node's children, if they form a tree.
pub(crate) fn reached(
    nodes: usize,
    children: impl Fn(usize) -> Option<[u32; 2]>,
) -> Result<Vec<bool>, String> {
    let mut reached = vec![false; nodes];
    *reached.first_mut().ok_or("it has no nodes")? = true;
    // One pass in order, which is quicker than following the tree. Only a child behind it has to wait.
    let mut behind = Vec::new();
    for front in 0..nodes {
        let mut next = reached[front].then_some(front);
        while let Some(parent) = next {
            if let Some([left, right]) = children(parent) {
                for child in [left as usize, right as usize] {
                    match reached.get_mut(child) {
                        Some(seen @ false) => *seen = true,
                        Some(true) => {
                            return Err(format!("node {child} has two parents or is part of a cycle"));
                        }
                        None => {
                            return Err(format!(
                                "node {parent} has the child {}, of {nodes} nodes",
                                child as i32
                            ));
                        }
                    }
                    if child < front {
                        behind.push(child);
                    }
                }
            }
            next = behind.pop();
        }
    }
    Ok(reached)
}

fn shape(model: &Model, Member { tree, output, weight }: &Member) -> Result<(), String> {
    let (nodes, outputs) = (tree.nodes.len(), model.outputs());
    let xgboost = matches!(model.maker(), Maker::Xgboost { .. });
    let reached = reached(nodes, |at| tree.nodes[at].split.as_ref().map(|split| split.children))?;
    if let Some(at) = (0..nodes).find(|&at| !reached[at] && (tree.nodes[at].split.is_some() || !xgboost)) {
        return Err(format!("the root does not lead to node {at}"));
    }
    if tree.values.len() != nodes && !(xgboost && tree.values.len() == nodes * outputs) {
        return Err(format!("{} values do not fit {nodes} nodes and {outputs} outputs", tree.values.len()));
    }
    if *output as usize + tree.width() > outputs {
        return Err(format!("it adds to output {output}, but the model has {outputs}"));
    }
    if !tree.linear.is_empty() && (xgboost || tree.linear.len() != nodes) {
        return Err("linear leaves need LightGBM's rules and an entry for each node".into());
    }
    if !weight.is_finite() || (!xgboost && *weight != 1.0) {
        return Err(format!("its weight is {weight}; it must be finite, and 1 under LightGBM's rules"));
    }
    Ok(())
}

fn contents(model: &Model, tree: &Tree) -> Result<(), String> {
    let xgboost = matches!(model.maker(), Maker::Xgboost { .. });
    let columns = model.schema().columns().len();
    for (at, (node, values)) in tree.nodes.iter().zip(tree.values.chunks_exact(tree.width())).enumerate() {
        let exact = |value: &f64| !xgboost || f64::from(*value as f32) == *value;
        match &node.split {
            Some(split) => {
                self::split(tree, split, xgboost, columns)
                    .map_err(|problem| format!("node {at} {problem}"))?;
            }
            None if values.iter().all(|value| value.is_finite() && exact(value)) => {}
            None => {
                let precision = if xgboost { " in single precision" } else { "" };
                return Err(format!("leaf {at} holds {values:?}; it must be finite{precision}"));
            }
        }
    }
    for (at, leaf) in tree.linear.iter().enumerate() {
        let sound = |&(feature, factor): &(u32, f64)| (feature as usize) < columns && factor.is_finite();
        if !leaf.intercept.is_finite() || !leaf.terms.iter().all(sound) {
            return Err(format!("linear leaf {at} needs finite terms over the model's {columns} columns"));
        }
    }
    Ok(())
}

fn split(tree: &Tree, split: &Split, xgboost: bool, columns: usize) -> Result<(), String> {
    if split.feature as usize >= columns {
        return Err(format!("tests column {}, but the model has {columns}", split.feature));
    }
    if xgboost != matches!(split.test, Test::Below(_) | Test::RightIfAmong(_)) {
        return Err("follows the rules of another library than the model's".into());
    }
    match &split.test {
        Test::Below(threshold) if threshold.is_nan() => Err("has NaN as its threshold".into()),
        Test::AtMost(threshold, _) if threshold.is_nan() => Err("has NaN as its threshold".into()),
        Test::RightIfAmong(set) | Test::LeftIfAmong(set) => {
            if set.start > set.end || set.end as usize > tree.category_words.len() {
                Err("has a category set that lies outside the tree's".into())
            } else if set.end - set.start > CATEGORY_LIMIT / 32 {
                Err(format!("has category codes past the limit of {CATEGORY_LIMIT}"))
            } else {
                Ok(())
            }
        }
        Test::Below(_) | Test::AtMost(..) => Ok(()),
    }
}
