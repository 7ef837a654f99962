//! LibSVM text.

use clboost::table::{ReadOptions, Roles};

use super::{assert_refused, labels, model_of, read, shown, with_table};

#[test]
fn an_index_is_a_column_and_the_rest_are_missing() {
    let clean = "1 1:0.5 3:-2\n0\n-1 2:1e2 0:0\n";
    let commented = "# made by hand\n+1\t1:.5  3:-2 # first\n\n0 \n-1.0 2:100 0:0";
    for text in [clean, commented, &clean.replace('\n', "\r\n"), &format!("\u{feff}{clean}")] {
        let data = read(text, &Roles::default()).unwrap().data;
        assert_eq!(shown(&data), ["_ 0.5 _ -2", "_ _ _ _", "0 _ 100 _"]);
        assert_eq!(labels(&data), [1.0, 0.0, -1.0]);
    }
}

#[test]
fn rows_carry_their_queries() {
    let data = read("2 qid:9 0:1\n0 qid:9 0:2\n1 qid:4 0:3\n", &Roles::default()).unwrap().data;
    assert_eq!(labels(&data), [2.0, 0.0, 1.0]);
    assert_eq!(data.targets().groups.as_deref().unwrap(), [0, 2, 3]);
}

#[test]
fn rows_for_a_model_take_its_width_and_its_classes() {
    let model = model_of(read("1 0:1 2:1\n-1 1:1\n", &Roles::default()).unwrap(), 1);
    let read =
        |text| with_table(text, &ReadOptions::default(), |table| table.read_for(&model, &Roles::default()));
    assert_eq!(shown(&read("1 0:7\n").unwrap()), ["7 _ _"]);
    let wider = read("-1 1:7 9:8\n+1 2:9\n").unwrap();
    assert_eq!((shown(&wider), labels(&wider)), (vec!["_ 7 _".into(), "_ _ 9".into()], vec![0.0, 1.0]));
}

#[test]
fn a_faulty_row_is_refused_with_its_line() {
    let faults = [
        ("1 2:x", "\"2:x\" is not index:value"),
        ("1 -2:1", "\"-2:1\" is not index:value"),
        ("1 2:1,5", "\"2:1,5\" is not index:value"),
        ("1,2 2:1", "\"1,2\" is not a label"),
        ("1 2:1 1:1 2:3", "2 comes twice"),
        ("1 4000000000:1", "too large"),
        ("1 qid:1 1:1", "all or none"),
        ("1:1 2:1", "must start with a label"),
    ];
    for (row, cause) in faults {
        assert_refused(read(format!("0 1:1\n{row}\n"), &Roles::default()), &["line 2", cause]);
    }
}

#[test]
fn a_first_entry_is_not_taken_for_a_label_and_its_weight() {
    assert_refused(
        read("1:0.5 2:1\n1:0.25 3:1\n", &Roles::default()),
        &["line 1", "must start with a label"],
    );
}
