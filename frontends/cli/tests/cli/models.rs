//! `clboost inspect`, `convert`, `refit`, `devices` and `completions`.

use super::{Folder, noisy, numbers};

#[test]
fn inspect_describes_the_model_and_its_columns() {
    let summary = Folder::with_model().run("inspect model.json").0;
    let words = summary.split_whitespace().collect::<Vec<_>>().join(" ");
    for fact in ["objective multi:softprob", "rounds 3 trees 9", "\"Chinstrap\"", "island 3 levels"] {
        assert!(words.contains(fact), "{summary} lacks {fact:?}");
    }
}

#[test]
fn plots_show_the_splits_with_markup_in_names_escaped() {
    let folder = Folder::new();
    folder.write("rows.csv", format!("<b>&\u{1},kind,y\n{}", "1,a,0.5\n2,a,90\n2,</text>,99\n".repeat(50)));
    folder.run("train rows.csv --label y --rounds 1 -o m.json");
    folder.run("inspect m.json --plot tree:0 -o tree.svg");
    let (tree, bars) = (folder.read("tree.svg"), folder.run("inspect m.json --plot importance").0);
    assert!(tree.contains("&lt;b&gt;&amp;\u{fffd} &lt; ") && tree.contains("kind is "), "{tree}");
    assert!(bars.find("&lt;b&gt;&amp;").unwrap() < bars.find("kind").unwrap());
    // The page, then 5 nodes or 2 bars.
    assert_eq!([&tree, &bars].map(|svg| svg.matches("<rect").count()), [6, 3]);
    for svg in [tree, bars] {
        assert!(svg.starts_with("<svg") && !svg.contains("<b>") && !svg.contains('\u{1}'));
        assert_eq!(svg.matches("<text").count(), svg.matches("</text>").count());
    }
    folder.refuse("inspect m.json --plot tree:1", "no tree 1");
}

#[test]
fn a_converted_model_predicts_the_same() {
    let folder = Folder::new();
    folder.write("rows.csv", noisy(100, 0));
    folder.run("train rows.csv --label y --ignore b --rounds 3 -o m.json");
    let predict = |model: &str| numbers(&folder.run(&format!("predict {model} rows.csv")).0, 0).1.concat();
    for out in ["m.ubj", "m.txt"] {
        folder.run(&format!("convert m.json {out}"));
        assert!(predict(out).iter().zip(predict("m.json")).all(|(a, b)| (a - b).abs() < 1e-4));
    }
    assert!(folder.read("m.txt").starts_with("tree\n"));
    folder.refuse("convert m.json m.onnx", ".json, .ubj or .txt");
}

#[test]
fn refitting_moves_the_predictions_to_the_new_labels() {
    let folder = Folder::new();
    folder.write("old.csv", format!("x,y\n{}", "1,0.5\n2,10\n".repeat(20)));
    folder.write("new.csv", format!("x,y\n{}", "1,7.5\n2,-4\n".repeat(20)));
    folder.run("train old.csv --label y --rounds 1 -o m.json");
    folder.run("refit m.json new.csv --label y --decay 0 -p eta=1 -p lambda=0 -o refitted.json");
    assert!(folder.run("predict refitted.json new.csv").0.starts_with("prediction\n7.5\n-4.0\n"));
}

#[test]
fn devices_lists_the_cpu_first() {
    let folder = Folder::new();
    let devices: serde_json::Value = serde_json::from_str(&folder.run("devices --json").0).unwrap();
    assert_eq!(devices[0]["id"], "cpu");
    assert_eq!(folder.run("devices").0.lines().count(), 1 + devices.as_array().unwrap().len());
}

#[test]
fn completions_know_the_flags() {
    assert!(Folder::new().run("completions bash").0.contains("--early-stopping"));
}
