//! Each limit of the manual, from both sides, under a cap on memory and on processor time.
#![cfg(target_os = "linux")]

use std::process::Output;

use serde_json::json;

use super::{Folder, refused, succeeded};

const TRAIN: &str = "train rows --rounds 1 --device cpu --threads 2 -o model.json";

fn capped(folder: &Folder, arguments: &str) -> Output {
    folder.after("ulimit -c 0 -d 500000 -t 30", arguments)
}

/// Trains on a file with this content.
fn train(rows: impl AsRef<[u8]>, options: &str) -> Output {
    let folder = Folder::new();
    folder.write("rows", rows);
    capped(&folder, &format!("{TRAIN} {options}"))
}

fn table(rows: usize, row: impl Fn(usize) -> String) -> String {
    "x,y\n".to_owned() + &(0..rows).map(|at| row(at) + "\n").collect::<String>()
}

/// A model of one tree, in which split `i` sends the values of column 0 below `i + 1` to a leaf that holds `i`.
fn chain(depth: usize, columns: usize, outputs: usize) -> Folder {
    let nodes = || (0..=2 * depth as i64).map(|node| (node, node % 2 == 0 && node < 2 * depth as i64));
    let children =
        |side| nodes().map(|(node, splits)| if splits { node + side } else { -1 }).collect::<Vec<_>>();
    let tree = json!({
        "tree_param": { "num_nodes": (2 * depth + 1).to_string() },
        "left_children": children(1),
        "right_children": children(2),
        "split_indices": vec![0; 2 * depth + 1],
        "split_conditions": nodes().map(|(node, splits)| node / 2 + i64::from(splits)).collect::<Vec<_>>(),
        "default_left": vec![0; 2 * depth + 1],
        "sum_hessian": vec![1; 2 * depth + 1],
    });
    let forest = json!({ "gbtree_model_param": { "num_trees": "1" }, "trees": [tree], "tree_info": [0] });
    let sizes =
        json!({ "num_feature": columns.to_string(), "num_target": outputs.to_string(), "base_score": "0" });
    let learner = json!({
        "gradient_booster": { "name": "gbtree", "model": forest },
        "learner_model_param": sizes,
        "objective": { "name": "reg:squarederror" },
    });
    let folder = Folder::new();
    folder.write("model.json", json!({ "learner": learner }).to_string());
    folder.write("rows", "0 0:0.5\n0 0:1e9\n");
    folder
}

#[test]
fn columns_that_are_empty_cost_little_and_too_many_are_refused() {
    succeeded(train("1 1:1 2000000:1\n0 2:1\n", ""));
    refused(train("1 1:1 16777215:1\n0 2:1\n", ""), "training on 16777216 columns would take");
    refused(train("1 1:1 16777216:1\n0 2:1\n", ""), "must be below 16777216");

    let widest = chain(1, 1 << 24, 1);
    assert_eq!(succeeded(capped(&widest, "predict model.json rows")).0, "prediction\n0.0\n1.0\n");
    succeeded(capped(&widest, "convert model.json model.ubj"));
    refused(capped(&widest, "predict model.json rows --kind interactions"), "over 16777216 values");
    refused(capped(&chain(1, (1 << 24) + 1, 1), "inspect model.json"), "the limits are 16777216");
}

#[test]
fn rows_whose_margins_would_not_fit_are_refused() {
    let rows = table(1_000_000, |at| format!("{},c{}", at % 7, at % 100));
    refused(train(rows, "--label y -p max_depth=1"), "rows of 100 outputs would take");
}

#[test]
fn a_column_has_up_to_65534_bins_or_categories() {
    let numbers = table(70_000, |at| format!("{at},{}.5", at % 3));
    succeeded(train(&numbers, "--label y -p max_bin=65534"));
    refused(train(&numbers, "--label y -p max_bin=65535"), "65534");
    let names = |count| table(count, |at| format!("id{at},{}.5", at % 3));
    succeeded(train(names(65_534), "--label y"));
    refused(train(names(65_535), "--label y"), "more than 65534");
    refused(train(names(1_000_000), "--label y"), "more than 65534");
}

#[test]
fn a_tree_may_be_of_any_depth() {
    let rows = table(20_000, |at| format!("{at},{}.5", at * at % 1009));
    for bound in ["max_depth=0", "max_depth=2000000000", "num_leaves=2000000000"] {
        succeeded(train(&rows, &format!("--label y -p max_bin=20000 -p {bound}")));
    }
    let deep = chain(100_000, 1, 1);
    assert_eq!(succeeded(capped(&deep, "predict model.json rows")).0, "prediction\n0.0\n100000.0\n");
    for arguments in ["predict model.json rows --kind contribs", "inspect model.json --plot tree:0"] {
        succeeded(capped(&deep, arguments));
    }
}

#[test]
fn outputs_and_parallel_trees_are_limited() {
    succeeded(capped(&chain(1, 1, 1 << 20), "predict model.json rows -o margins.csv"));
    refused(capped(&chain(1, 1, (1 << 20) + 1), "inspect model.json"), "and 1048576");
    for parameter in ["num_class", "num_parallel_tree"] {
        refused(train("x,y\n1,2\n", &format!("--label y -p {parameter}=100001")), "100000");
    }
}

#[test]
fn a_model_file_that_is_too_large_is_refused() {
    let folder = chain(1, 1, 1);
    let file = std::fs::File::options().write(true).open(folder.path("model.json")).unwrap();
    for (bytes, cause) in [(1 << 32, "out of memory"), ((1 << 32) + 1, "larger than the limit")] {
        file.set_len(bytes).unwrap();
        refused(capped(&folder, "inspect model.json"), cause);
    }
    folder.write("model.json", format!("{{\"learner\":[{}[]]}}", "[],".repeat(10_000_000)));
    refused(capped(&folder, "inspect model.json"), "values would take");
}

#[test]
fn a_line_that_is_too_long_or_has_too_many_fields_is_refused() {
    refused(train(format!("x,y\n1,2\n{}", "a".repeat(66 << 20)), "--label y"), "line 3: a line may hold");
    let commas = ",".repeat(20 << 20);
    for rows in [format!("x{commas}y\n1,2\n"), table(300_000, |_| "1,2".into()) + &commas] {
        refused(train(rows, "--label y"), "fields would take");
    }
}
