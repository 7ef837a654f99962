//! Tables of many blocks, of many files, and of more than may be held.

use clboost::table::{self, ReadOptions, Roles};
use clboost::{Error, Format};

use super::{assert_refused, labels, model_of, read, shown, with_table};

const ROWS: usize = 60_000;
const HEADER: &str = "n,note,late,q,y\n";

/// Each row spans two lines, the names arrive in falling order, and `late` is empty for over a block.
fn row(at: usize) -> String {
    let late = if at < 50_000 { String::new() } else { format!("w{}", at % 3) };
    format!("{at},\"line,\n\"\"{}\"\" of some length\",{late},{},{}\n", 9 - at / 6000, at / 7, at % 5)
}

fn text() -> String {
    HEADER.to_owned() + &(0..ROWS).map(row).collect::<String>()
}

fn roles() -> Roles {
    Roles { group: Some("q".into()), ..Roles::label("y") }
}

#[test]
fn rows_keep_their_values_and_their_order_across_blocks() {
    let data = read(text(), &roles()).unwrap().data;
    for (at, line) in shown(&data).into_iter().enumerate() {
        let late = if at < 50_000 { "_".into() } else { format!("<w{}>", at % 3) };
        assert_eq!(line, format!("{at} <line,\n\"{}\" of some length> {late}", 9 - at / 6000));
    }
    assert_eq!(labels(&data), (0..ROWS).map(|at| (at % 5) as f32).collect::<Vec<_>>());
    assert_eq!(data.targets().queries().count(), ROWS.div_ceil(7));
}

#[test]
fn a_quoted_field_may_be_longer_than_several_blocks() {
    let long = "a line, \"\"quoted\"\"\n".repeat(150_000) + "end";
    let text = format!("x,y\nfirst,1\n\"{long}\",2\nlast,3\n");
    let data = read(&text, &Roles::label("y")).unwrap().data;
    assert!(shown(&data) == ["first", &long.replace("\"\"", "\""), "last"].map(|name| format!("<{name}>")));
    assert_refused(read(text.replace("end\"", "end"), &Roles::default()), &["line 3", "quote"]);
}

#[test]
fn a_fault_far_down_is_reported_with_its_line() {
    let line = format!("line {}", 2 + 2 * 55_555);
    assert_refused(read(text().replace("\n55555,", "\n5555S,"), &roles()), &[&line, "\"5555S\""]);
}

#[test]
fn lines_are_counted_across_blocks_whatever_ends_them_and_however_they_are_stored() {
    let rows: String = (0..200_000).map(|at| format!("{at},\"w{}\"\n", at % 3)).collect();
    for end in ["\n", "\r\n", "\r"] {
        // With a byte-order mark the text is decoded in order, and without one threads read it in place.
        for mark in ["", "\u{feff}"] {
            let text = format!("{mark}x,y\n{rows}").replace('\n', end);
            assert_eq!(labels(&read(&text, &Roles::label("x")).unwrap().data)[199_999], 199_999.0);
            assert_refused(read(text.replace("199998,", "19999B,"), &Roles::default()), &["line 200000"]);
        }
    }
}

#[test]
fn names_of_any_length_that_differ_in_one_byte_are_different_categories() {
    let name = |len, at| (0..len).map(|place| if place == at { 'y' } else { 'x' }).collect::<String>();
    let names: Vec<_> = (1..30).flat_map(|len| (0..=len).map(move |at| name(len, at))).collect();
    let data = read(format!("name\n{}", names.join("\n")), &Roles::default()).unwrap().data;
    assert_eq!(shown(&data), names.iter().map(|name| format!("<{name}>")).collect::<Vec<_>>());
}

#[test]
fn numbers_that_follow_blocks_of_words_are_refused() {
    let words = "unknown,1\nrefused,1\n".repeat(110_000);
    let numbers: String = (0..100).map(|at| format!("{at}.5,1\n")).collect();
    assert_refused(read(format!("x,y\n{words}{numbers}"), &Roles::label("y")), &["\"x\"", "many numbers"]);
}

#[test]
fn a_column_of_ids_is_refused_by_name() {
    let rows: String = (0..70_000).map(|at| format!("id{at},1\n")).collect();
    let error = read(format!("key,y\n{rows}"), &Roles::label("y")).unwrap_err();
    assert!(
        matches!(&error, Error::Limit(problem) if problem.contains("\"key\" has more than 65534")),
        "{error}"
    );
}

#[test]
fn a_streamed_file_and_a_folder_of_parts_train_the_model_of_the_whole() {
    let bytes = |rows| model_of(rows, 2).to_bytes(Format::Json).unwrap().bytes;
    let whole = bytes(read(text(), &roles()).unwrap());
    let streamed = with_table(text(), &ReadOptions::default(), |table| {
        let rows = table.with_memory(100_000).with_threads(3).read(&roles())?;
        assert!(rows.data.matrix().is_none());
        Ok(bytes(rows))
    });
    assert!(streamed.unwrap() == whole);

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("_SUCCESS"), "").unwrap();
    for part in 0..12 {
        let rows: String = (part * 5000..(part + 1) * 5000).map(row).collect();
        std::fs::write(folder.path().join(format!("part-{part}.csv")), HEADER.to_owned() + &rows).unwrap();
    }
    assert!(bytes(table::open(&folder, &ReadOptions::default()).unwrap().read(&roles()).unwrap()) == whole);
}

#[test]
fn a_streamed_libsvm_file_trains_the_model_of_the_whole() {
    let text: String =
        (0..ROWS).map(|at| format!("{} {}:{at}.25 {}:1\n", at % 2, at % 3, 3 + at / 9000)).collect();
    let bytes = |memory| {
        let train = |table: table::Table| Ok(model_of(table.with_memory(memory).read(&Roles::default())?, 2));
        with_table(&text, &ReadOptions::default(), train).unwrap().to_bytes(Format::Json).unwrap().bytes
    };
    assert!(bytes(1000) == bytes(usize::MAX));
}

#[test]
fn the_parts_of_a_folder_are_matched_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    let read = || table::open(&folder, &ReadOptions::default())?.read(&Roles::default());
    write("a", "x,y\n1,red\n");
    write("b", "Y;x\nblue;2,5\n");
    assert_eq!(shown(&read().unwrap().data), ["1 <red>", "2.5 <blue>"]);
    write("c", "x,z\n1,2\n");
    assert_refused(read(), &["c: the data has no column \"y\""]);
}
