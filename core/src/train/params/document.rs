//! Parameters in the layout of XGBoost's `save_config`.

use serde_json::{Value, json};

use super::Config;
use super::table::{Entry, SECTIONS};
use crate::forest::{Maker, Model};
use crate::{Error, Result};

impl Config {
    /// The parameters as JSON, where XGBoost's configuration has them, with the facts of a model if given.
    pub fn to_json(&self, model: Option<&Model>) -> String {
        let metrics: Vec<_> =
            self.params.eval_metric.iter().map(|m| json!({"name": m.to_string()})).collect();
        let mut learner = json!({
            "generic_param": {"device": "auto"},
            "gradient_booster": {"name": "gbtree"},
            "learner_model_param": {"num_class": "0"},
            "learner_train_param": {"booster": "gbtree"},
            "metrics": metrics,
            "objective": {"name": self.params.objective.name()},
        });
        let mut config = self.clone();
        for (section, entry) in SECTIONS.iter().flat_map(|s| s.entries.iter().map(move |entry| (s, entry))) {
            let Some(text) = entry.text(&mut config) else { continue };
            let path = match entry.name() {
                "base_score" | "num_class" | "num_target" => "learner_model_param",
                "num_parallel_tree" => "gradient_booster/gbtree_model_param",
                "seed" => "generic_param",
                _ => section.path,
            };
            let place = path.split('/').fold(&mut learner, |outer, key| &mut outer[key]);
            // XGBoost lists these under two names.
            let names = if matches!(entry.name(), "eta" | "gamma" | "lambda" | "alpha") { 2 } else { 1 };
            entry.spellings().take(names).for_each(|name| place[name] = json!(text));
        }
        if let Some(model) = model {
            let facts = &mut learner["learner_model_param"];
            facts["num_feature"] = json!(model.schema().columns().len().to_string());
            facts["base_score"] = json!(match model.maker() {
                Maker::Xgboost { base_score, .. } => format!("{base_score:?}"),
                Maker::Lightgbm { .. } => format!("{:?}", model.base_margin()),
            });
        }
        json!({ "learner": learner }).to_string()
    }

    /// Sets the parameters that [`Config::to_json`] or XGBoost wrote.
    pub fn update_from_json(&mut self, json: &str) -> Result<()> {
        let refuse = |problem| Error::Data(format!("the configuration cannot be read: {problem}"));
        let document: Value = serde_json::from_str(json).map_err(|cause| refuse(cause.to_string()))?;
        let learner = document.get("learner").ok_or_else(|| refuse("it has no `learner`".into()))?;
        let metrics = learner["metrics"].as_array().into_iter().flatten();
        let mut pairs: Vec<_> = metrics.filter_map(|m| Some(("eval_metric", m["name"].as_str()?))).collect();
        let mut objects = vec![learner];
        while let Some(object) = objects.pop() {
            for (name, value) in object.as_object().into_iter().flatten() {
                match value.as_str() {
                    Some(text) => pairs.extend(Entry::find(name).map(|entry| (entry.name(), text))),
                    None => objects.push(value),
                }
            }
        }
        self.update(pairs).map(drop)
    }
}
