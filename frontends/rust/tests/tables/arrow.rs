//! Arrow record batches, and Parquet files of them.

use std::sync::Arc;

use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use clboost::table::{Precision, Roles, from_arrow, from_arrow_for, from_arrow_with, of_batches};
use clboost::{Categories, Column, ColumnKind, Dataset, Matrix, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use super::{assert_refused, model_of, read, shown};

fn batch(array: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter([("x", Arc::new(array) as ArrayRef)]).unwrap()
}

pub fn parquet(batch: &RecordBatch, compression: Compression, group_rows: usize) -> Vec<u8> {
    let properties = WriterProperties::builder().set_compression(compression);
    let properties = properties.set_max_row_group_row_count(Some(group_rows)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap()
}

/// A column of each kind, as one value, a null and another value, with what they are read as.
pub fn of_every_type() -> (RecordBatch, [String; 3]) {
    macro_rules! three {
        ($array:ty, $first:expr, $last:expr) => {
            <$array>::from(vec![Some($first), None, Some($last)])
        };
    }
    let words = [Some("b"), None, Some("a")];
    let numbers = DictionaryArray::new(three!(UInt8Array, 1, 0), Arc::new(Int64Array::from(vec![-7, 30])));
    let columns: Vec<(ArrayRef, &str, &str)> = vec![
        (Arc::new(three!(Int8Array, -128, 7)), "-128", "7"),
        (Arc::new(three!(UInt64Array, 1 << 40, 0)), "1099511627776", "0"),
        (Arc::new(three!(Float32Array, f32::INFINITY, f32::NAN)), "inf", "_"),
        (Arc::new(three!(Float64Array, -0.5, 1e-60)), "-0.5", "0"),
        (Arc::new(three!(BooleanArray, true, false)), "1", "0"),
        (
            Arc::new(three!(Decimal128Array, 1250, -25).with_precision_and_scale(9, 2).unwrap()),
            "12.5",
            "-0.25",
        ),
        (Arc::new(three!(Date32Array, 0, 19_753)), "25569", "45322"),
        (
            Arc::new(three!(TimestampMillisecondArray, 21_600_000, 0).with_timezone("+02:00")),
            "25569.25",
            "25569",
        ),
        (Arc::new(three!(Time64MicrosecondArray, 43_200_000_000, 0)), "0.5", "0"),
        (Arc::new(three!(DurationSecondArray, 129_600, -86_400)), "1.5", "-1"),
        (Arc::new(StringArray::from_iter(words)), "<b>", "<a>"),
        (Arc::new(LargeStringArray::from_iter(words)), "<b>", "<a>"),
        (Arc::new(StringViewArray::from_iter(words)), "<b>", "<a>"),
        (Arc::new(BinaryArray::from_iter(words)), "<b>", "<a>"),
        (Arc::new(DictionaryArray::<Int8Type>::from_iter(words)), "<b>", "<a>"),
        (Arc::new(numbers), "<30>", "<-7>"),
        (Arc::new(NullArray::new(3)), "_", "_"),
    ];
    let rows =
        [0, 1, 2].map(|row| columns.iter().map(|one| [one.1, "_", one.2][row]).collect::<Vec<_>>().join(" "));
    let named = columns.into_iter().enumerate().map(|(at, column)| (format!("c{at}"), column.0, true));
    (RecordBatch::try_from_iter_with_nullable(named).unwrap(), rows)
}

#[test]
fn every_type_gives_its_values_however_the_batches_are_cut() {
    let (batch, rows) = of_every_type();
    let pieces = [batch.slice(0, 1), batch.slice(1, 0), batch.slice(1, 2)];
    let (whole, cut) = (from_arrow(&[batch]).unwrap(), from_arrow(&pieces).unwrap());
    assert_eq!((shown(&whole), shown(&cut)), (rows.to_vec(), rows.to_vec()));
    assert_eq!(whole.schema(), cut.schema());
}

#[test]
fn parquet_gives_the_same_values_under_each_codec() {
    let (batch, rows) = of_every_type();
    let (gzip, zstd) = (Compression::GZIP(Default::default()), Compression::ZSTD(Default::default()));
    for codec in [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::LZ4_RAW, gzip, zstd] {
        assert_eq!(shown(&read(parquet(&batch, codec, 2), &Roles::default()).unwrap().data), rows);
    }
}

#[test]
fn a_long_parquet_file_keeps_its_rows_in_order_across_chunks_and_row_groups() {
    let column =
        |at: i32| (format!("c{at}"), Arc::new(Int32Array::from_iter_values(at..at + 2500)) as ArrayRef);
    let file =
        parquet(&RecordBatch::try_from_iter((0..500).map(column)).unwrap(), Compression::UNCOMPRESSED, 1500);
    let data = read(file, &Roles::default()).unwrap().data;
    assert_eq!((data.rows(), data.columns()), (2500, 500));
    for row in 0..data.rows() {
        data.matrix().unwrap().visit_row(row, |column, value| assert_eq!(value, (row + column) as f64));
    }
}

#[test]
fn categories_are_coded_by_their_sorted_names_and_not_by_their_arrival() {
    let words = |words: [&str; 2]| batch(DictionaryArray::<Int32Type>::from_iter(words));
    let data = from_arrow(&[words(["z", "m"]), words(["é", "Z"])]).unwrap();
    let names = Categories::Text(["Z", "m", "z", "é"].map(String::from).into());
    assert_eq!(data.schema().column(0).kind, ColumnKind::Categorical(names));
    assert_eq!(shown(&data), ["<z>", "<m>", "<é>", "<Z>"]);
}

#[test]
fn double_precision_is_kept_when_it_is_asked_for_or_a_lightgbm_model_reads_it() {
    let rows = [batch(Float64Array::from(vec![0.1]))];
    let model = model_of(read("x,y\n1,0.5\n", &Roles::label("y")).unwrap(), 1);
    let lightgbm =
        clboost::Model::from_bytes(&model.to_bytes(clboost::Format::Lightgbm).unwrap().bytes).unwrap();
    assert_eq!(shown(&from_arrow_with(&rows, Precision::Double).unwrap()), ["0.1"]);
    assert_eq!(shown(&from_arrow_for(&lightgbm, &rows).unwrap()), ["0.1"]);
    assert_eq!(shown(&from_arrow_for(&model, &rows).unwrap()), [f64::from(0.1f32).to_string()]);
}

#[test]
fn a_model_takes_its_categories_from_numbers_or_text_alike() {
    let roles = Roles { categorical: vec!["x".into()], ..Roles::label("y") };
    let model = model_of(read("x,y\n10,0.5\n20,2\n", &roles).unwrap(), 1);
    let (floats, words) = (Float64Array::from(vec![20.0, f64::NAN, 5.0]), [Some("20"), None, Some("5")]);
    for rows in [batch(floats), batch(StringArray::from_iter(words))] {
        assert_eq!(shown(&from_arrow_for(&model, &[rows]).unwrap()), ["<20>", "_", "<?>"]);
    }
    assert_refused(from_arrow_for(&model, &[batch(Float64Array::from(vec![0.5]))]), &["\"x\"", "0.5"]);
}

#[test]
fn a_model_with_no_names_of_categories_takes_the_keys_of_a_dictionary() {
    let column = Column { name: Some("x".into()), kind: ColumnKind::Categorical(Categories::Unnamed) };
    let data = Dataset::new(Matrix::dense(vec![0f32, 1.0], 1).unwrap()).with_labels(vec![0.5, 2.0]).unwrap();
    let data = data.with_schema(Schema::new(vec![column]).unwrap()).unwrap();
    let model = model_of(clboost::table::Labelled { data, classes: None }, 1);
    let rows = batch(DictionaryArray::<Int8Type>::from_iter(["z", "a", "z"]));
    assert_eq!(shown(&from_arrow_for(&model, std::slice::from_ref(&rows)).unwrap()), ["0", "1", "0"]);
    // In a file the keys are an accident of how it was written.
    let file = parquet(&rows, Compression::UNCOMPRESSED, 2);
    let read =
        super::with_table(file, &Default::default(), |table| table.read_for(&model, &Roles::default()));
    assert_refused(read, &["\"x\"", "numbers are expected"]);
}

#[test]
fn a_category_named_like_a_missing_value_is_found_again_in_a_text_file() {
    let columns: [(_, ArrayRef); 2] = [
        ("x", Arc::new(StringArray::from(vec!["NA", " DE"]))),
        ("y", Arc::new(Float32Array::from(vec![0.5, 2.0]))),
    ];
    let table = of_batches(&[RecordBatch::try_from_iter(columns).unwrap()]).unwrap();
    let model = model_of(table.read(&Roles::label("y")).unwrap(), 1);
    let read = |table: clboost::table::Table| table.read_for(&model, &Roles::default());
    assert_eq!(
        shown(&super::with_table("x\nNA\nDE\nnull\n", &Default::default(), read).unwrap()),
        ["<NA>", "< DE>", "_"]
    );
}

#[test]
fn a_nested_column_is_refused_by_name() {
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)])]);
    assert_refused(from_arrow(&[batch(lists)]), &["\"x\"", "List"]);
}
