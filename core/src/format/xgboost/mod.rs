//! XGBoost's model document, versions 1.0 to 3.4, whichever way it is encoded. Version 3.4 is written.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Parsed;
use super::document::{Value, json};
use super::members::{checked, in_tree, read_each};
use crate::forest::{Maker, Member, Model, check};
use crate::train::{CustomObjective, Objective};
use crate::{Error, Result};

mod columns;
mod objective;
mod tree;

const VERSION: [usize; 3] = [3, 4, 1];

/// The model of a document that took `bytes` in its file.
pub(super) fn read(document: &Value, bytes: usize) -> Result<Model> {
    // A memory snapshot has the model beside a configuration.
    let Some(learner) = document.find("Model").unwrap_or(document).find("learner") else {
        return Err(Error::Model(match document.find("tree_info") {
            Some(_) => "this is LightGBM's `dump_model`, which cannot be loaded; use its `save_model`".into(),
            None => "this is not an XGBoost model: it has no `learner`".into(),
        }));
    };
    let forest = Forest::find(learner).map_err(Error::Model)?;
    let mut model = read_header(learner, &forest)?;
    let allowance = tree::Allowance::for_file(bytes);
    let members: Vec<Member> = read_each(forest.trees.len(), bytes, |index| {
        let tree = Arc::new(tree::read(&forest.trees[index], &allowance).map_err(in_tree(index))?);
        let output = u32::try_from(forest.outputs[index]).unwrap_or(u32::MAX);
        checked(
            &model,
            index,
            Member { tree, output, weight: forest.weights.get(index).copied().unwrap_or(1.0) },
        )
    })?;
    let mut members = members.into_iter();
    for size in forest.round_sizes(&model).map_err(Error::Model)? {
        model.push_round(members.by_ref().take(size));
    }
    model.mark_categorical_columns()?;
    Ok(model)
}

/// The trees of a document, not yet read, and the arrays that place them.
struct Forest<'a> {
    body: &'a Value<'a>,
    trees: &'a [Value<'a>],
    outputs: Vec<i64>,
    weights: Vec<f32>,
    parallel_trees: usize,
}

impl<'a> Forest<'a> {
    fn find(learner: &'a Value<'a>) -> Parsed<Self> {
        let booster = learner.get("gradient_booster")?;
        let body = match booster.get_text("name")? {
            "gbtree" => booster.get("model")?,
            "dart" => booster.get("gbtree")?.get("model")?,
            "gblinear" => {
                return Err(
                    "this is a `gblinear` model, which has no trees. Apply it with XGBoost, or train \
                            again with `booster=gbtree`"
                        .into(),
                );
            }
            other => return Err(format!("{other:?} is not one of XGBoost's boosters")),
        };
        let (settings, trees) = (body.get("gbtree_model_param")?, body.list("trees")?);
        let count: usize = settings.setting("num_trees")?;
        // DART's weights stood beside the trees' object at first, and later moved inside it.
        let weights =
            if booster.find("weight_drop").is_some() { booster } else { body }.numbers("weight_drop")?;
        if trees.len() != count || weights.len() > count {
            let (trees, weights) = (trees.len(), weights.len());
            return Err(format!("`num_trees` is {count}, but there are {trees} trees and {weights} weights"));
        }
        let outputs = body.array("tree_info", count)?;
        Ok(Self {
            body,
            trees,
            outputs,
            weights,
            parallel_trees: settings.setting_or("num_parallel_tree", 1)?,
        })
    }

    /// The number of trees in each round.
    fn round_sizes(&self, model: &Model) -> Parsed<Vec<usize>> {
        let starts: Vec<i64> = self.body.numbers("iteration_indptr")?;
        let count = self.trees.len();
        match starts[..] {
            [] => Ok(self
                .trees
                .chunks(model.outputs().saturating_mul(self.parallel_trees))
                .map(<[_]>::len)
                .collect()),
            [0, ..] if starts.is_sorted() && starts.last() == Some(&(count as i64)) => {
                Ok(starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize).collect())
            }
            _ => Err(format!("`iteration_indptr` does not rise from 0 to the number of trees, {count}")),
        }
    }
}

/// A model with all but its trees.
fn read_header(learner: &Value, forest: &Forest) -> Result<Model> {
    let settings = learner.get("learner_model_param").map_err(Error::Model)?;
    let columns = settings.setting("num_feature").map_err(Error::Model)?;
    let count = |key| settings.setting_or::<usize>(key, 1).map_err(Error::Model);
    let outputs = count("num_class")?.max(count("num_target")?).max(1);
    check::sizes(columns, outputs)?;
    let witness = forest.trees.last().and_then(|tree| tree.find("tree_param")?.setting("num_feature").ok());
    if let Some(seen) = witness.filter(|seen| (1..columns).contains(seen)) {
        return Err(Error::Model(format!("`num_feature` is {columns}, but the trees were grown on {seen}")));
    }

    let mut base_score = objective::floats(settings, "base_score").map_err(Error::Model)?;
    if let [shared] = base_score[..] {
        base_score.resize(outputs, shared);
    }
    let loss = learner.get("objective").map_err(Error::Model)?;
    let maker =
        Maker::Xgboost { objective: objective::read(loss, outputs).map_err(Error::Model)?, base_score };
    let (schema, mut notes) = columns::read(learner, forest.body, columns).map_err(Error::Model)?;
    notes.positive_weight = objective::positive_weight(loss);
    let mut model = Model::new(maker, schema, outputs, forest.parallel_trees)?;
    *model.notes_mut() = notes;
    for (key, value) in learner.find("attributes").map_or(&[][..], Value::fields) {
        let text =
            value.as_text().ok_or_else(|| Error::Model(format!("attribute {key:?} is not a string")))?;
        model.attributes_mut().insert(key.to_string(), text.into());
    }
    Ok(model)
}

/// The document of a model that follows XGBoost's rules, with keys in the order that XGBoost gives them.
pub(super) fn write<'a>(model: &'a Model, objective: &Objective, base_score: &[f32]) -> Result<Value<'a>> {
    let (classes, targets) = match objective {
        Objective::Softmax { .. } | Objective::Softprob { .. } => (model.outputs(), 1),
        _ => (0, model.outputs()),
    };
    let settings = Value::object([
        ("base_score", Value::text(json::float_list(base_score))),
        ("boost_from_average", Value::text(0)),
        ("num_class", Value::text(classes)),
        ("num_feature", Value::text(model.schema().columns().len())),
        ("num_target", Value::text(targets)),
    ]);
    let mut attributes: BTreeMap<&str, Value> =
        model.attributes().iter().map(|(key, value)| (key.as_str(), Value::text(value))).collect();
    if let Objective::Custom(custom) = objective {
        attributes.insert(CustomObjective::ATTRIBUTE, Value::text(custom.name()));
    }
    let names = model.schema().columns().filter_map(|column| column.name.as_ref());
    let learner = Value::object([
        ("attributes", Value::object(attributes)),
        ("feature_names", Value::List(names.map(Value::text).collect())),
        ("feature_types", Value::List(model.feature_types().into_iter().map(Value::text).collect())),
        (
            "gradient_booster",
            Value::object([("model", write_forest(model)?), ("name", Value::text("gbtree"))]),
        ),
        ("learner_model_param", settings),
        ("objective", objective::write(objective, model.notes().positive_weight)),
    ]);
    Ok(Value::object([("learner", learner), ("version", Value::integers(VERSION))]))
}

fn write_forest(model: &Model) -> Result<Value<'static>> {
    let (members, columns) = (model.members(), model.schema().columns().len());
    let write_tree =
        |(index, member): (usize, &Member)| tree::write(&member.tree, index, columns).map_err(in_tree(index));
    let trees = members.iter().enumerate().map(write_tree).collect::<Result<_>>()?;
    let settings = [("num_parallel_tree", model.parallel_trees()), ("num_trees", members.len())];
    let mut fields = vec![
        ("cats", columns::write_categories(model)),
        ("gbtree_model_param", Value::object(settings.map(|(key, count)| (key, Value::text(count))))),
        ("iteration_indptr", Value::integers(model.round_starts().iter().copied())),
        ("tree_info", Value::integers(members.iter().map(|member| member.output as usize))),
        ("trees", Value::List(trees)),
    ];
    if members.iter().any(|member| member.weight != 1.0) {
        fields.push((
            "weight_drop",
            Value::List(members.iter().map(|member| Value::Float(member.weight)).collect()),
        ));
    }
    Ok(Value::object(fields))
}
