//! Delimited files as people save them.

use std::io::Write;

use clboost::table::{Decimal, Header, ReadOptions, Roles};
use clboost::{Categories, ColumnKind, Result};

use super::{assert_refused, labels, model_of, read, shown, with_table};

const CLEAN: &str =
    "size,town,day,ok,y\n1.5,Zürich,2024-01-31,true,1\n-1234.25,\"a, b\",2023-12-01,false,2\n,Bern,,true,3\n";

/// The days are those that a spreadsheet shows for these dates.
const VALUES: [&str; 3] = ["1.5 <Zürich> 45322 1", "-1234.25 <a, b> 45261 0", "_ <Bern> _ 1"];

fn features(content: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Vec<String>> {
    with_table(content, options, |table| Ok(shown(&table.read(&Roles::default())?.data)))
}

/// One column beside a column of ones.
fn column(cells: &[&str], options: &ReadOptions) -> Result<Vec<String>> {
    let rows: String = cells.iter().map(|cell| format!("\"{cell}\",1\n")).collect();
    with_table(format!("x,y\n{rows}"), options, |table| Ok(shown(&table.read(&Roles::label("y"))?.data)))
}

fn with_delimiter(delimiter: &str) -> String {
    CLEAN.replace(',', delimiter).replace(&format!("a{delimiter} b"), "a, b")
}

#[test]
fn every_way_of_saving_a_table_gives_its_values() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let utf16 =
        format!("\u{feff}{}", with_delimiter("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\n\n  \n,,,,\n"),
        CLEAN.replace('\n', ",\n"),
        with_delimiter("\t"),
        with_delimiter("|"),
        with_delimiter(", "),
        with_delimiter(";"),
        with_delimiter(";").replace('.', ","),
        with_delimiter(";").replace('.', ",").replace("1234", "1.234"),
        with_delimiter(";").replace('.', ",").replace("1234", "1\u{a0}234"),
        format!("sep=;\n{}", with_delimiter(";")),
        format!("Sales by town\n\n{CLEAN}"),
        format!("Sales,,,,\nExported:,2024-02-01,,,\n,,,,\n{CLEAN}"),
        CLEAN.replace("-1234.25", "\"-1,234.25\""),
        CLEAN.replace("1.5", "+15e-1"),
        CLEAN.replace("size,town,day,ok,y", " Size ,TOWN,day ,ok, Y"),
        CLEAN.replace("true", "TRUE").replace("false", "False"),
        CLEAN.replace("\n,Bern,,", "\nNA,Bern,null,"),
        CLEAN.replace("\n,Bern,,", "\n?, Bern ,#N/A,"),
        CLEAN.replace('ü', "u\u{308}"),
        CLEAN.replace("2024-01-31", "2024/1/31").replace("2023-12-01", "2023-12-01T02:00:00+02:00"),
        CLEAN.replace("2024-01-31", "45322").replace("2023-12-01", "45261"),
        CLEAN.lines().zip(["", "0", "1", "2"]).map(|(line, index)| format!("{index},{line}\n")).collect(),
    ];
    for content in texts.map(String::into_bytes).into_iter().chain([gzip.finish().unwrap(), utf16]) {
        let text = String::from_utf8_lossy(&content).into_owned();
        let data = read(content, &Roles::label("y")).unwrap_or_else(|error| panic!("{text:?}: {error}")).data;
        assert_eq!(
            (shown(&data), labels(&data)),
            (VALUES.map(String::from).into(), vec![1.0, 2.0, 3.0]),
            "{text:?}"
        );
    }
}

#[test]
fn a_fault_is_refused_with_its_line_and_its_value() {
    let faults: [(String, &[&str]); 11] = [
        (CLEAN.replace("-1234.25", "oops"), &["line 3", "\"size\"", "\"oops\"", "--categorical"]),
        (CLEAN.replace("-1234.25", "oops").replace('\n', "\r\n"), &["line 3", "\"oops\""]),
        (
            format!("Title\r\r{}", CLEAN.replace("-1234.25", "oops").replace('\n', "\r")),
            &["line 5", "\"oops\""],
        ),
        (CLEAN.replace("-1234.25", "2024-05-01"), &["line 3", "a date among numbers"]),
        (CLEAN.replace("\"a, b\"", "a, b"), &["line 3", "6 fields", "5 columns"]),
        (CLEAN.replace(",true,3", ""), &["line 4", "3 fields"]),
        (CLEAN.replace("Bern", "\"Bern"), &["line 4", "quote"]),
        (CLEAN.replace("Zürich", "\"Zürich"), &["line 2", "quote"]),
        (CLEAN.replace("town", "size"), &["two columns", "\"size\""]),
        (format!("{CLEAN},Total,,,6\n"), &["line 5", "totals"]),
        (CLEAN.split_once('\n').unwrap().1.to_owned(), &["line 1", "--no-header"]),
    ];
    for (content, parts) in faults {
        assert_refused(read(content, &Roles::default()), parts);
    }
    assert_refused(read(b"x,town\n1,Z\xfcrich\n", &Roles::default()), &["line 2", "UTF-8"]);
    assert_refused(read("a,b,\n1,x,\n2,y,z\n", &Roles::default()), &["line 3", "3 fields"]);
    assert_refused(read("a,b\n1.234,\"1,2\"\n", &Roles::default()), &["1.234", "--decimal"]);
    assert_refused(read("", &Roles::default()), &["empty"]);
    assert_refused(read(b"PK\x03\x04...", &Roles::default()), &["workbook"]);
}

#[test]
fn numbers_and_dates_in_an_unknown_form_never_become_categories() {
    let forms = [
        (["$5", "$7.50"], "not a plain number"),
        (["12 kg", "3 kg"], "not a plain number"),
        (["12kg", "3kg"], "not a plain number"),
        (["EUR 5", "EUR 7"], "not a plain number"),
        (["1.5V", "3.3V"], "not a plain number"),
        (["１.５", "２.５"], "not a plain number"),
        (["5%", "10%"], "not a plain number"),
        (["(2.5)", "(3)"], "not a plain number"),
        (["−2", "−3"], "not a plain number"),
        (["１２", "３"], "not a plain number"),
        (["1,234", "5,678"], "--decimal"),
        (["31/01/2024", "01/02/2024"], "--date-format"),
        (["31 Jan 2024", "1 Feb 2024"], "--date-format"),
    ];
    for (cells, cause) in forms {
        assert_refused(column(&cells, &ReadOptions::default()), &["line 2", cells[0], cause]);
    }
    assert_refused(
        column(&["unknown", "unknown", "unknown", "7"], &ReadOptions::default()),
        &["\"unknown\""],
    );
    assert_refused(features("x;y\n1.234;5\n", &ReadOptions::default()), &["1.234", "--decimal"]);
}

#[test]
fn codes_with_digits_in_them_are_categories() {
    for cells in [["1st", "2nd", "3rd"], ["18-24", "25-64", "65+"], ["A1", "B2", "7"], ["None", "Gas", "?"]] {
        assert_eq!(column(&cells, &ReadOptions::default()).unwrap(), cells.map(|cell| format!("<{cell}>")));
    }
}

#[test]
fn options_settle_what_is_ambiguous() {
    let plain = ReadOptions::default;
    let decimal = |mark| ReadOptions { decimal: Some(mark), ..plain() };
    assert_eq!(column(&["1,250"], &decimal(Decimal::Point)).unwrap(), ["1250"]);
    assert_eq!(column(&["1,250"], &decimal(Decimal::Comma)).unwrap(), ["1.25"]);
    let dates = |format: &str| ReadOptions { date_format: Some(format.into()), ..plain() };
    assert_eq!(
        column(&["01/02/2024", "01/02/2024 18:00"], &dates("%d/%m/%Y")).unwrap(),
        ["45323", "45323.75"]
    );
    assert_eq!(column(&["01/02/2024"], &dates("%m/%d/%Y")).unwrap(), ["45293"]);
    let missing = ReadOptions { missing: vec!["-999".into(), "unknown".into()], ..plain() };
    assert_eq!(column(&["-999", "unknown", "7"], &missing).unwrap(), ["_", "_", "7"]);
    let header = |header| ReadOptions { header, ..plain() };
    assert_eq!(features("1,2\n3,4\n", &header(Header::Absent)).unwrap(), ["1 2", "3 4"]);
    assert_eq!(features("a,b\n7,3\n3,4\n", &header(Header::Line(2))).unwrap(), ["3 4"]);
    assert_eq!(features("a b\n1 2\n", &ReadOptions { delimiter: Some(b' '), ..plain() }).unwrap(), ["1 2"]);
}

#[test]
fn times_are_parts_of_a_day() {
    assert_eq!(column(&["6:00", "18:00:00"], &ReadOptions::default()).unwrap(), ["0.25", "0.75"]);
    let moments = ["1970-01-01 06:00", "1970-01-01T12:00:00.000Z", "1970-01-01 13:00:00-05"];
    assert_eq!(column(&moments, &ReadOptions::default()).unwrap(), ["25569.25", "25569.5", "25569.75"]);
}

#[test]
fn columns_may_be_named_by_their_numbers() {
    let data = read("0,1,2\n5,6,7\n", &Roles::label("2")).unwrap().data;
    assert_eq!((shown(&data), labels(&data)), (vec!["5 6".into()], vec![7.0]));
}

#[test]
fn rows_may_end_with_a_separator_that_the_header_lacks() {
    assert_eq!(features("a,b\n1,2,\n3,4,\n", &ReadOptions::default()).unwrap(), ["1 2", "3 4"]);
}

#[test]
fn a_table_of_one_column_keeps_its_missing_rows() {
    assert_eq!(features("x\n1\n\"\"\n3\n", &ReadOptions::default()).unwrap(), ["1", "_", "3"]);
}

#[test]
fn whole_numbers_listed_as_categories_sort_as_numbers_unless_they_are_padded() {
    let roles = Roles { categorical: vec!["a".into(), "b".into()], ..Roles::default() };
    let data = read("a,b\n10,010\n9.0,9\n9,9\n", &roles).unwrap().data;
    let kinds: Vec<_> = data.schema().columns().map(|column| column.kind.clone()).collect();
    let expected = [Categories::Integers(vec![9, 10]), Categories::Text(vec!["010".into(), "9".into()])];
    assert_eq!(kinds, expected.map(ColumnKind::Categorical));
    assert_eq!(shown(&data), ["<10> <010>", "<9> <9>", "<9> <9>"]);
}

#[test]
fn a_model_decides_what_a_column_holds() {
    let model = model_of(read("size,code,y\n1,A,1.5\n2,B,2\n3,7,3\n", &Roles::label("y")).unwrap(), 1);
    let rows = |content| {
        with_table(content, &ReadOptions::default(), |table| {
            Ok((shown(&table.read_for(&model, &Roles::default())?), table.notes().take()))
        })
    };
    let (values, notes) = rows("extra,CODE,size\nx,7,5\ny,8,NA\nz,,6\n").unwrap();
    assert_eq!(values, ["5 <7>", "_ <?>", "6 _"]);
    assert_eq!(notes, ["column \"code\" has categories that training did not see, such as \"8\""]);
    assert_refused(rows("size,code\nbig,A\n"), &["line 2", "\"big\" is not a number"]);
    assert_refused(rows("size,other\n1,A\n"), &["no column \"code\""]);
}

#[test]
fn what_is_left_out_or_doubtful_is_noted() {
    let notes = with_table("Title\n,a,b\n0,red,1\n,,\n1,Red,2\n", &ReadOptions::default(), |table| {
        table.read(&Roles::default()).map(|_| table.notes().take().join("\n"))
    });
    let notes = notes.unwrap();
    for part in ["took line 2", "field 1", "all empty", "both \"Red\" and \"red\""] {
        assert!(notes.contains(part), "{notes:?} lacks {part:?}");
    }
}
