//! Model files: what opens, what is refused, and that no damage gets past a reader.
//!
//! The fixtures were trained by XGBoost 3.4.1 and LightGBM 4.7.0, and saved by clboost 0.1.0. They are
//! never regenerated: they prove that later versions open what this one saved.

mod damage;
mod fuzz;
mod saving;

use clboost_core::data::{Categories, ColumnKind};
use clboost_core::forest::{Importance, Model};
use clboost_core::format::Format;

const DART_JSON: &str = include_str!("fixtures/dart.json");
const DART_UBJSON: &[u8] = include_bytes!("fixtures/dart.ubj");
const VECTORS: &str = include_str!("fixtures/vectors.json");
const CATEGORIES: &str = include_str!("fixtures/categories.txt");
const LINEAR: &str = include_str!("fixtures/linear.txt");

/// Each fixture, with its maker's margins for [`ROW`].
const FIXTURES: [(&[u8], &[f64]); 5] = [
    (DART_JSON.as_bytes(), &[4.4451675]),
    (DART_UBJSON, &[4.4451675]),
    (VECTORS.as_bytes(), &[0.4089607, 5.2270141]),
    (CATEGORIES.as_bytes(), &[3.7723811]),
    (LINEAR.as_bytes(), &[1.8629454]),
];

const ROW: [f64; 3] = [0.25, 1.0, 2.0];

fn open(text: &str) -> Model {
    Model::from_bytes(text.as_bytes()).unwrap()
}

/// A file with the first occurrence of `old` replaced.
fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replacen(old, new, 1)
}

fn margins(model: &Model, row: &[f64]) -> Vec<f64> {
    let mut margins: Vec<f64> = model.base_margin().into_iter().map(f64::from).collect();
    for member in model.members() {
        let leaf = member.tree.leaf_of(row);
        for (margin, &value) in margins[member.output as usize..].iter_mut().zip(member.tree.values_of(leaf))
        {
            *margin += member.tree.linear.get(leaf).map_or(f64::from(member.weight) * value, |linear| {
                linear.intercept
                    + linear.terms.iter().map(|&(at, factor)| factor * row[at as usize]).sum::<f64>()
            });
        }
    }
    margins
}

#[test]
fn files_saved_by_the_first_version_give_their_makers_margins() {
    for (bytes, wanted) in FIXTURES {
        let found = margins(&Model::from_bytes(bytes).unwrap(), &ROW);
        assert_eq!(found.len(), wanted.len());
        assert!(found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?}, not {wanted:?}");
    }
}

#[test]
fn both_libraries_names_for_categories_are_read() {
    for model in [open(DART_JSON), Model::from_bytes(DART_UBJSON).unwrap(), open(CATEGORIES)] {
        let kinds: Vec<_> = model.schema().columns().map(|column| column.kind.clone()).collect();
        let text = Categories::Text(["pear", "é", "fig"].map(String::from).into());
        let integers = Categories::Integers(vec![30, -10, 20]);
        assert_eq!(
            kinds,
            [ColumnKind::Numeric, ColumnKind::Categorical(text), ColumnKind::Categorical(integers)]
        );
    }
}

#[test]
fn lists_of_pandas_categories_go_to_the_only_columns_that_they_fit() {
    let kinds = |ranges: &str, lists: &str| {
        let (header, rest) = LINEAR.split_once("feature_infos=").unwrap();
        let text = format!("{header}feature_infos={ranges}\n{}", rest.split_once('\n').unwrap().1);
        let model = open(&edited(&text, "pandas_categorical:null", &format!("pandas_categorical:{lists}")));
        let count =
            |kind: &ColumnKind| if let ColumnKind::Categorical(names) = kind { names.count() } else { None };
        model.schema().columns().map(|column| count(&column.kind)).collect::<Vec<_>>()
    };
    // An ordered category was trained on as numbers.
    assert_eq!(kinds("[0:2] [0.5:1] -1:0:1", r#"[["a","b","c"],[7,8]]"#), [Some(3), None, Some(2)]);
    // A column of plain integers was declared categorical.
    assert_eq!(kinds("-1:5:9 [0.5:1] -1:0:1", r#"[["a","b"]]"#), [None, None, Some(2)]);
    assert_eq!(kinds("-1:0:1 [0.5:1] -1:0:1", r#"[["a","b"]]"#), [None, None, None]);
}

#[test]
fn a_file_may_be_reformatted_or_pass_through_another_system() {
    let document: serde_json::Value = serde_json::from_str(DART_JSON).unwrap();
    let pretty = format!("\u{feff}\n{document:#}\r\n").replace("size", "\\u0073ize");
    assert_eq!(open(&pretty), open(DART_JSON));
    assert_eq!(open(&CATEGORIES.replace('\n', " \r\n")), open(CATEGORIES));
    let escaped = edited(DART_JSON, r#""attributes":{"#, r#""attributes":{"k":"\ud83d\ude00\b\/ C:\users""#);
    assert_eq!(open(&escaped).attributes()["k"], "😀\x08/ C:\\users");
}

#[test]
fn older_layouts_of_dart_and_of_vector_leaves_mean_the_same() {
    let mut document: serde_json::Value = serde_json::from_str(DART_JSON).unwrap();
    let mut booster = document["learner"]["gradient_booster"].take();
    let body = booster["model"].as_object_mut().unwrap();
    let (weights, _) = (body.remove("weight_drop").unwrap(), body.remove("iteration_indptr"));
    document["learner"]["gradient_booster"] =
        serde_json::json!({"name": "dart", "gbtree": booster, "weight_drop": weights});
    assert_eq!(open(&document.to_string()), open(DART_JSON));
    assert_eq!(open(&VECTORS.replace("leaf_weights", "unknown")), open(VECTORS));
}

#[test]
fn importance_is_xgboosts() {
    let model = open(DART_JSON);
    let expected: [(&str, &[(usize, f64)]); 5] = [
        ("weight", &[(0, 4.0), (1, 2.0)]),
        ("gain", &[(0, 72.84081), (1, 362.59021)]),
        ("cover", &[(0, 100.0), (1, 200.0)]),
        ("total_gain", &[(0, 291.36322), (1, 725.18042)]),
        ("total_cover", &[(0, 400.0), (1, 400.0)]),
    ];
    for (name, wanted) in expected {
        let found = model.importance(name.parse::<Importance>().unwrap());
        assert_eq!(found.len(), wanted.len());
        assert!(
            found.iter().zip(wanted).all(|(a, b)| a.0 == b.0 && (a.1 / b.1 - 1.0).abs() < 1e-6),
            "{name}"
        );
    }
}

#[test]
fn a_slice_holds_the_rounds_asked_for_and_no_best_iteration() {
    let mut model = open(CATEGORIES);
    model.set_best_iteration(Some(0));
    assert_eq!(model.default_rounds(), 0..1);
    let part = model.slice([1, 0]).unwrap();
    assert_eq!((&part.members()[0], part.rounds(), part.best_iteration()), (&model.members()[1], 2, None));
    assert_eq!(part.slice([1, 0]).unwrap().to_bytes(Format::Lightgbm).unwrap().bytes, CATEGORIES.as_bytes());
    assert!(model.slice(1..3).is_err());
}
