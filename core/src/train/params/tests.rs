use super::table::Entry;
use super::*;
use crate::data::{Column, Schema};
use crate::train::Distribution;

fn pairs(line: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    line.split(' ').map(|pair| pair.split_once('=').unwrap())
}

/// Parses `name=value name=value`, which must give no warning, in both orders.
fn parse(line: &str) -> Params {
    let (params, warnings) = Params::from_pairs(pairs(line)).unwrap();
    assert_eq!(warnings, [""; 0]);
    assert_eq!(params, Params::from_pairs(pairs(line).rev()).unwrap().0);
    params
}

fn error(line: &str) -> String {
    Params::from_pairs(pairs(line)).unwrap_err().to_string()
}

#[test]
fn aliases_set_the_same_field_and_must_agree() {
    assert_eq!(
        parse("learning_rate=0.25 eta=.250 lambda_l1=2"),
        Params { eta: 0.25, alpha: 2.0, ..Params::default() }
    );
    let conflict = error("eta=0.1 learning_rate=0.2");
    assert_eq!(conflict, "parameter `learning_rate`: is 0.2, but its alias `eta` is 0.1; give one");
    assert_eq!(Params::from_pairs(pairs("eta=0.1 eta=0.2")).unwrap().0.eta, 0.2);
}

#[test]
fn no_name_has_two_meanings() {
    let inert = inert::INERT.iter().flat_map(|inert| inert.names.split(' '));
    let mut seen = std::collections::HashSet::new();
    for name in Entry::all().flat_map(Entry::spellings).chain(inert) {
        assert!(!name.is_empty() && seen.insert(name), "{name:?}");
    }
}

#[test]
fn a_bad_value_is_refused_under_the_name_given() {
    for line in [
        "learning_rate=-1",
        "eta=nan",
        "eta=inf",
        "eta=fast",
        "max_depth=-1",
        "max_depth=2.5",
        "subsample=0",
        "subsample=1.01",
        "max_bin=1",
        "max_bin=70000",
        "num_parallel_tree=0",
        "grow_policy=best",
        "one_drop=2",
        "device_memory=lots",
        "monotone_constraints=(2,0)",
        "interaction_constraints=[0,1]",
        "base_score=[]",
        "objective=reg:cubic",
        "eval_metric=rmse,rsme",
        "booster=gblinear",
        "process_type=update",
    ] {
        let name = line.split_once('=').unwrap().0;
        assert!(error(line).starts_with(&format!("parameter `{name}`")), "{line}: {}", error(line));
    }
    assert!(error("huber_slope=0 objective=reg:pseudohubererror").contains("must be above 0"));
}

#[test]
fn fields_set_directly_are_checked_too() {
    assert!(Params::default().validate().is_ok());
    let params = Params { colsample_bynode: 1.5, ..Params::default() };
    let message = "parameter `colsample_bynode`: must be above 0 and at most 1, found 1.5";
    assert_eq!(params.validate().unwrap_err().to_string(), message);
    let objective = Objective::Tweedie { variance_power: 3.0 };
    assert!(Params { objective, ..Params::default() }.validate().is_err());
}

#[test]
fn an_unknown_name_is_an_error_that_suggests_the_nearest() {
    assert!(error("max_detph=3").ends_with("did you mean `max_depth`?"));
    assert!(error("LearningRate=3").ends_with("did you mean `learning_rate`?"));
    assert_eq!(Params::from_pairs(pairs("colour=red validate_parameters=False")).unwrap().1.len(), 1);
}

#[test]
fn a_parameter_with_no_effect_gets_one_warning() {
    for line in ["silent=1 silent=1", "tree_method=exact", "huber_slope=2", "n_estimators=5", "device=cpu"] {
        let (params, warnings) = Params::from_pairs(pairs(line)).unwrap();
        assert_eq!((params, warnings.len()), (Params::default(), 1), "{line}");
    }
    assert_eq!(parse("tree_method=hist booster=dart num_class=1"), Params::default());
}

#[test]
fn num_leaves_implies_leaf_wise_growth_unless_told_otherwise() {
    let shape = |line| {
        let params = parse(line);
        (params.max_leaves, params.max_depth, params.grow_policy)
    };
    assert_eq!(shape("num_leaves=31"), (31, 0, GrowPolicy::LossGuide));
    assert_eq!(shape("num_leaves=31 max_depth=-1"), (31, 0, GrowPolicy::LossGuide));
    assert_eq!(shape("num_leaves=31 max_depth=6 grow_policy=depthwise"), (31, 6, GrowPolicy::DepthWise));
    assert_eq!(shape("max_leaves=31"), (31, 6, GrowPolicy::DepthWise));
}

#[test]
fn lightgbm_objectives_and_metrics_are_translated() {
    let params = parse("objective=multiclass num_classes=3 metric=multi_logloss,multi_error");
    assert_eq!(params.objective, Objective::Softprob { classes: 3 });
    assert_eq!(params.eval_metric, [Metric::MLogLoss, Metric::MError]);
    let params = parse("objective=quantile alpha=0.25");
    assert_eq!((params.objective, params.alpha), (Objective::Quantile { levels: vec![0.25] }, 0.0));
}

#[test]
fn some_defaults_follow_the_objective() {
    assert_eq!(parse("num_class=4").objective, Objective::Softmax { classes: 4 });
    for (line, step) in [("objective=count:poisson", 0.7), ("objective=count:poisson max_delta_step=2", 2.0)]
    {
        let params = parse(line);
        assert_eq!(
            (params.objective, params.max_delta_step),
            (Objective::Poisson { max_delta_step: step }, step)
        );
    }
}

#[test]
fn a_setting_reaches_a_metric_under_another_objective() {
    assert_eq!(parse("eval_metric=mphe huber_slope=3").eval_metric, [Metric::Mphe { slope: Some(3.0) }]);
}

#[test]
fn settings_outlive_a_change_of_objective_and_errors_change_nothing() {
    let mut params = parse("objective=multi:softmax num_class=5");
    params.set("objective", "multi:softprob").unwrap();
    assert_eq!(params.objective, Objective::Softprob { classes: 5 });

    let mut config = Config::default();
    assert!(config.update(pairs("eta=0.5 subsample=7")).is_err());
    assert_eq!(config.params, Params::default());
}

#[test]
fn constraints_take_positions_or_names() {
    let column = |name: &str| Column { name: Some(name.into()), ..Column::default() };
    let schema = Schema::new(vec![column("a"), column("b"), column("c")]).unwrap();
    let signs = |text| parse(&format!("monotone_constraints={text}")).monotone_signs(&schema);
    for text in ["(1,0,-1)", "[1,0,-1]", "1,0,-1", r#"{"c":-1,"a":1}"#] {
        assert_eq!(signs(text).unwrap(), [1, 0, -1]);
    }
    assert_eq!(signs("(1,)").unwrap(), [1, 0, 0]);
    assert!(signs("(0,0,0,0)").is_err() && signs(r#"{"d":1}"#).is_err());
    let sets = parse(r#"interaction_constraints=[[0,"c"],[1]]"#).interaction_sets(&schema);
    assert_eq!(sets.unwrap(), [vec![0, 2], vec![1]]);
}

#[test]
fn written_pairs_read_back_as_the_same_parameters() {
    let mut config = Config::default();
    let line = r#"objective=survival:aft aft_loss_distribution=extreme metric=mae,ndcg@3- ndcg_exp_gain=0 seed=-1
        monotone_constraints={"a":1} interaction_constraints=[[0,"c"]] base_score=0.1 device_memory=1.5MiB
        num_leaves=9 rate_drop=0.1 n_jobs=3 device=gpu:1"#;
    config.update(line.split_whitespace().flat_map(pairs)).unwrap();
    assert_eq!(config.params.objective, Objective::Aft { distribution: Distribution::Extreme, scale: 1.0 });
    assert_eq!((config.params.device_memory, config.params.seed), (Some(3 << 19), u64::MAX));

    let mut copy = Config::default();
    assert_eq!(copy.update(config.to_pairs()).unwrap(), [""; 0]);
    assert_eq!((copy.params, copy.threads, copy.device), (config.params, Some(3), Some("gpu:1".into())));
}

#[test]
fn a_configuration_in_xgboosts_layout_reads_back() {
    let line = "objective=rank:map metric=map@3,auc lambdarank_pair_method=mean lambda=2 num_leaves=7 seed=4";
    let json = Config::from(parse(line)).to_json(None);
    let document: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(document["learner"]["gradient_booster"]["tree_train_param"]["reg_lambda"], "2");

    let mut copy = Config::default();
    copy.update_from_json(&json).unwrap();
    assert_eq!(copy.params, parse(line));
    assert!(copy.update_from_json("[]").is_err());
}

#[test]
fn the_manual_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/parameters.md");
    if std::env::var_os("CLBOOST_UPDATE_DOCS").is_some() {
        std::fs::write(path, Params::manual()).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap().lines().eq(Params::manual().lines());
    assert!(is_current, "docs/parameters.md is stale; run this test with CLBOOST_UPDATE_DOCS=1");
}
