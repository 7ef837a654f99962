//! `clboost predict` and `clboost eval`.

use super::{Folder, numbers};

fn close(a: f32, b: f32) -> bool {
    (a - b).abs() < 1e-4
}

#[test]
fn the_kinds_of_prediction_agree_with_each_other() {
    let folder = Folder::with_model();
    let predict = |kind: &str| folder.run(&format!("predict model.json penguins.csv --kind {kind}")).0;
    let texts = ["value", "margin", "contribs", "contribs --approximate", "interactions"].map(predict);
    let (header, values) = numbers(&texts[0], 1);
    assert_eq!(header, "class,probability_Adelie,probability_Chinstrap,probability_Gentoo");
    let (header, margins) = numbers(&texts[1], 0);
    assert_eq!((header, margins.len()), ("margin_Adelie,margin_Chinstrap,margin_Gentoo", 344));
    for (values, margins) in values.iter().zip(&margins) {
        let total: f32 = margins.iter().map(|margin| margin.exp()).sum();
        assert!(values.iter().zip(margins).all(|(value, margin)| close(*value, margin.exp() / total)));
    }
    assert_ne!(texts[2], texts[3]);
    for (text, width, last) in [(2, 8, "Gentoo:bias"), (3, 8, "Gentoo:bias"), (4, 64, "Gentoo:bias:bias")] {
        let (header, rows) = numbers(&texts[text], 0);
        assert!(header.starts_with("Adelie:island") && header.ends_with(last), "{header}");
        assert_eq!((header.split(',').count(), rows.len(), rows[0].len()), (3 * width, 344, 3 * width));
        for (shares, margins) in rows.iter().zip(&margins) {
            assert!(
                shares.chunks(width).zip(margins).all(|(shares, &margin)| close(shares.iter().sum(), margin))
            );
        }
    }
}

#[test]
fn leaves_of_a_range_of_rounds_hold_its_margins() {
    let folder = Folder::with_model();
    let predict =
        |kind| folder.run(&format!("predict model.json penguins.csv --kind {kind} --rounds 1..2")).0;
    let (leaves, margins, model) = (predict("leaf"), predict("margin"), folder.model("model.json"));
    assert!(leaves.starts_with("tree_3,tree_4,tree_5\n") && !leaves.contains('.'));
    for (leaves, margins) in numbers(&leaves, 0).1.iter().zip(numbers(&margins, 0).1) {
        for class in 0..3 {
            let leaf = model.members()[3 + class].tree.values[leaves[class] as usize] as f32;
            assert!(close(model.base_margin()[class] + leaf, margins[class]));
        }
    }
}

#[test]
fn a_base_margin_takes_the_place_of_the_base_score() {
    let folder = Folder::new();
    folder.write("rows.csv", "x,start,y\n1,10,0.5\n2,-3,7\n");
    folder.run("train rows.csv --label y --ignore start --rounds 0 -o m.json");
    assert_eq!(folder.run("predict m.json rows.csv").0, "prediction\n3.75\n3.75\n");
    assert_eq!(folder.run("predict m.json rows.csv --base-margin start").0, "prediction\n10.0\n-3.0\n");
}

#[test]
fn a_model_with_no_names_takes_columns_by_position() {
    let folder = Folder::new();
    folder.write("bare.csv", "0.5,1,7\n8.5,2,7\n");
    folder.write("named.csv", "y,p,q\n0,1,7\n0,2,7\n");
    folder.run("train bare.csv --no-header --label 0 -o m.json");
    let (_, rows) = numbers(&folder.run("predict m.json named.csv --ignore y").0, 0);
    assert!((rows[0][0] - 0.5).abs() < 0.01 && (rows[1][0] - 8.5).abs() < 0.01, "{rows:?}");
    folder.refuse("predict m.json named.csv", "3 columns, but 2 are expected");
}

#[test]
fn names_in_any_script_survive_and_stay_text() {
    let folder = Folder::new();
    let rows = "1,\"да, \"\"так\"\"\"\n2,=1+1\n3,ペンギン🐧\n".repeat(10);
    folder.write("rows.csv", format!("\"长度, <cm>\",a\\b\n{rows}"));
    folder.run("train rows.csv --label a\\b -p objective=multi:softmax -o m.json");
    assert!(
        folder
            .run("predict m.json rows.csv")
            .0
            .starts_with("class\n\"да, \"\"так\"\"\"\n'=1+1\nペンギン🐧\n")
    );
    assert!(folder.run("predict m.json rows.csv --kind contribs").0.contains(",\"ペンギン🐧:长度, <cm>\","));
    assert_eq!(
        folder.run("eval m.json rows.csv --label a\\b --metric merror").0,
        "metric,value\nmerror,0.0\n"
    );
}

#[test]
fn a_table_with_no_rows_gives_only_the_header() {
    let folder = Folder::with_model();
    folder.write("none.csv", folder.read("penguins.csv").lines().next().unwrap());
    assert_eq!(
        folder.run("predict model.json none.csv --kind leaf --rounds ..1").0,
        "tree_0,tree_1,tree_2\n"
    );
}

#[test]
fn eval_gives_the_metrics_of_the_predictions() {
    let folder = Folder::new();
    let rows: String = (0..40)
        .map(|at| format!("{},{}\n", at % 8, if at % 8 + at % 3 > 4 { "yes" } else { "no" }))
        .collect();
    folder.write("rows.csv", format!("x,y\n{rows}"));
    folder.run("train rows.csv --label y --rounds 4 -o m.json");
    let predictions = folder.run("predict m.json rows.csv").0;
    let (header, chances) = numbers(&predictions, 1);
    assert_eq!(header, "class,probability_yes");
    let of_truth =
        chances.iter().zip(rows.lines()).map(|(p, row)| if row.ends_with("yes") { p[0] } else { 1.0 - p[0] });
    let logloss = of_truth.clone().map(|chance| -chance.ln()).sum::<f32>() / 40.0;
    let error = of_truth.filter(|&chance| chance < 0.5).count() as f32 / 40.0;
    folder.run("eval m.json rows.csv --label y --metric logloss --metric error -o scores.csv");
    let (_, scores) = numbers(&folder.read("scores.csv"), 1);
    assert!(error > 0.0 && close(scores[0][0], logloss) && close(scores[1][0], error), "{scores:?}");
}
