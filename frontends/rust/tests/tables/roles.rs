//! Labels, weights and queries, and the objective that they suggest.

use clboost::table::{ReadOptions, Roles};
use clboost::{Objective, Result};

use super::{assert_refused, labels, model_of, read, shown, with_table};

/// The objective's name and outputs, the labels and the classes, for labels that each come twice.
fn task(cells: &str, given: Option<Objective>) -> Result<(String, Vec<f32>, Option<String>)> {
    let rows: String = cells.split(' ').map(|label| format!("1,{label}\n")).collect();
    let mut table = read(format!("x,y\n{rows}{rows}"), &Roles::label("y"))?;
    let objective = table.task(given.as_ref())?.objective;
    let once = labels(&table.data)[..table.data.rows() / 2].to_vec();
    Ok((
        format!("{} {}", objective.name(), objective.outputs(1)?),
        once,
        table.classes.map(|names| names.join(" ")),
    ))
}

#[test]
fn the_objective_follows_from_the_labels() {
    let cases: [(&str, &str, &[f32], Option<&str>); 9] = [
        ("yes no", "binary:logistic 1", &[1.0, 0.0], Some("no yes")),
        ("true false", "binary:logistic 1", &[1.0, 0.0], None),
        ("0 0", "binary:logistic 1", &[0.0, 0.0], None),
        ("1 -1", "binary:logistic 1", &[1.0, 0.0], Some("-1 1")),
        ("c a b", "multi:softprob 3", &[2.0, 0.0, 1.0], Some("a b c")),
        ("2 0 1", "multi:softprob 3", &[2.0, 0.0, 1.0], None),
        ("3 1 2", "multi:softprob 3", &[2.0, 0.0, 1.0], Some("1 2 3")),
        ("0 1 5", "reg:squarederror 1", &[0.0, 1.0, 5.0], None),
        ("0 0.5", "reg:squarederror 1", &[0.0, 0.5], None),
    ];
    for (cells, objective, labels, classes) in cases {
        assert_eq!(task(cells, None).unwrap(), (objective.into(), labels.into(), classes.map(String::from)));
    }
}

#[test]
fn a_given_objective_gets_its_classes_from_the_labels() {
    let softmax = |classes| Some(Objective::Softmax { classes });
    let named = ("multi:softmax 3".into(), vec![2.0, 0.0, 1.0], Some("5 10 20".into()));
    assert_eq!(task("20 5 10", softmax(0)).unwrap(), named);
    assert_eq!(task("0 3", softmax(5)).unwrap(), ("multi:softmax 5".into(), vec![0.0, 3.0], None));
    assert_refused(task("a b c", Some(Objective::Logistic)), &["3 classes"]);
    assert_refused(task("a b", Some(Objective::SquaredError)), &["\"a\"", "needs numbers"]);
    assert_refused(task("a a", None), &["only class"]);
}

#[test]
fn each_role_takes_its_column_out_of_the_features() {
    let roles = Roles {
        labels: vec!["y1".into(), "y2".into()],
        weight: Some("w".into()),
        group: Some("q".into()),
        base_margin: vec!["m".into()],
        bounds: Some(["lo".into(), "hi".into()]),
        ignore: vec!["id".into()],
        ..Roles::default()
    };
    let text = "id,y2,x,y1,w,q,m,lo,hi\nz,1,7,2,3,b,4,5,inf\n9,6,8,7,3,b,8,9,10\n?,0,9,0,2,a,0,1,1\n";
    let data = read(text, &roles).unwrap().data;
    let targets = data.targets();
    assert_eq!(shown(&data), ["7", "8", "9"]);
    assert_eq!(labels(&data), [2.0, 1.0, 7.0, 6.0, 0.0, 0.0]);
    assert_eq!(targets.groups.as_deref().unwrap(), [0, 2, 3]);
    assert_eq!(targets.weights.as_deref().unwrap(), [3.0, 2.0]);
    assert_eq!(targets.base_margin.as_deref().unwrap(), [4.0, 8.0, 0.0]);
    assert_eq!(targets.lower_bounds.as_deref().unwrap(), [5.0, 9.0, 1.0]);
    assert_eq!(targets.upper_bounds.as_deref().unwrap(), [f32::INFINITY, 10.0, 1.0]);
}

#[test]
fn queries_suggest_ranking_and_bounds_survival() {
    let objective =
        |roles: Roles| read("x,a,b\n1,1,2\n2,0,2\n", &roles).unwrap().task(None).unwrap().objective;
    assert_eq!(objective(Roles { group: Some("b".into()), ..Roles::label("a") }).name(), "rank:ndcg");
    assert_eq!(
        objective(Roles { bounds: Some(["a".into(), "b".into()]), ..Roles::default() }).name(),
        "survival:aft"
    );
}

#[test]
fn unusable_targets_are_refused() {
    assert_refused(read("x,y\n1,a\n2,\n", &Roles::label("y")), &["\"y\"", "no value in row 1"]);
    assert_refused(read("x,y\n1,2\n", &Roles::label("z")), &["no column \"z\"", "\"x\", \"y\""]);
    assert_refused(read("y\n1\n", &Roles::label("y")), &["no column is left"]);
    let names: String = (0..40).map(|at| format!("1,name{at}\n")).collect();
    assert_refused(
        read(format!("x,y\n{names}"), &Roles::label("y")).unwrap().task(None),
        &["40 different names"],
    );
    let grouped = Roles { group: Some("q".into()), ..Roles::default() };
    assert_refused(read("x,q\n1,5\n2,4\n3,5\n", &grouped), &["\"5\" comes back in row 2"]);
}

#[test]
fn classes_keep_the_numbers_that_training_gave_them() {
    let model = model_of(read("x,y\n1,a\n2,b\n3,c\n", &Roles::label("y")).unwrap(), 1);
    let read =
        |text| with_table(text, &ReadOptions::default(), |table| table.read_for(&model, &Roles::label("y")));
    assert_eq!(labels(&read("x,y\n1,c\n2,b\n").unwrap()), [2.0, 1.0]);
    assert_refused(read("x,y\n1,d\n"), &["class \"d\""]);
}
