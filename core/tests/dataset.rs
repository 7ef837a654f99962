//! What a data set accepts and refuses, and what selecting, aligning and batching make of it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use clboost_core::Result;
use clboost_core::data::{Categories, Column, ColumnKind, Dataset, Matrix, Schema, Values};

const NAN: f32 = f32::NAN;

fn counting(rows: usize) -> Dataset<'static> {
    Dataset::new(Matrix::dense((0..2 * rows).map(|at| at as f32).collect::<Vec<_>>(), 2).unwrap())
}

/// The same three rows of three columns in each storage. The marker of the last, 7, is missing.
fn storages() -> [Matrix<'static>; 3] {
    [
        Matrix::dense(vec![0.0, 0.5, 1.0, 1.0, NAN, 2.0, 2.0, 2.5, NAN], 3),
        Matrix::column_major(vec![9.0, 0.0, 1.0, 2.0, 9.0, 0.5, f64::NAN, 2.5, 9.0, 1.0, 2.0, f64::NAN], 3)
            .map(|matrix| matrix.slice(1..4)),
        Matrix::csr(
            vec![0, 3, 5, 8],
            vec![2, 0, 1, 0, 2, 0, 1, 2],
            vec![1.0, 0.0, 0.5, 1.0, 2.0, 2.0, 2.5, 7.0],
            3,
        )
        .map(|matrix| matrix.with_missing(7.0)),
    ]
    .map(Result::unwrap)
}

/// The rows as text, with `_` for a missing value.
fn shown(data: &Dataset<'_>) -> String {
    let mut rows = Vec::new();
    let show = |first_row, matrix: &Matrix<'_>| {
        assert_eq!((first_row, matrix.columns()), (rows.len(), data.columns()));
        for row in 0..matrix.rows() {
            let mut cells = vec!["_".to_string(); matrix.columns()];
            matrix.visit_row(row, |column, value| cells[column] = value.to_string().replace("NaN", "_"));
            rows.push(cells.join(" "));
        }
        Ok(())
    };
    data.visit_batches(show).unwrap();
    rows.join(", ")
}

fn schema(columns: &[(&str, ColumnKind)]) -> Schema {
    let column =
        |(name, kind): &(&str, ColumnKind)| Column { name: Some(name.to_string()), kind: kind.clone() };
    Schema::new(columns.iter().map(column).collect()).unwrap()
}

fn numbers(names: &[&str]) -> Schema {
    schema(&names.iter().map(|&name| (name, ColumnKind::Numeric)).collect::<Vec<_>>())
}

fn text(names: &[&str]) -> ColumnKind {
    ColumnKind::Categorical(Categories::Text(names.iter().map(|name| name.to_string()).collect()))
}

#[track_caller]
fn assert_refused(result: Result<Dataset<'_>>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn unsound_targets_are_refused_with_their_row() {
    let mut labels = vec![1.0; 6000];
    labels[4097] = f32::INFINITY;
    assert_refused(counting(6000).with_labels(&labels), "row 4097 has the label inf");
    assert_refused(counting(2000).with_labels(&labels[..]), "row 1365 has the label inf");
    assert_refused(counting(3).with_labels(&[1.0, NAN, 1.0]), "row 1 has the label NaN");
    assert_refused(counting(3).with_labels(&[1.0; 4]), "4 labels for 3 rows");
    assert_refused(counting(3).with_labels(&[]), "0 labels for 3 rows");
    assert_refused(counting(0).with_labels(&[1.0]), "1 labels for 0 rows");
    assert_refused(counting(2).with_base_margin(&[0.0, NAN]), "row 1 has the base margin NaN");
    assert_refused(counting(2).with_weights(&[1.0, -1.0]), "row 1 has the weight -1");
    assert_refused(counting(2).with_weights(&[NAN, 1.0]), "row 0 has the weight NaN");
    assert_refused(counting(2).with_weights(&[1.0]), "1 weights for 2 rows");
    assert_refused(
        counting(2).with_bounds(&[1.0, 3.0], &[f32::INFINITY, 2.0]),
        "row 1 has the bounds 3 and 2",
    );
    assert_refused(counting(3).with_query_ids(&[1, 5, 4]), "row 2 has the query id 4, after 5");
    assert_refused(counting(3).with_groups(&[2, usize::MAX]), "but there are 3 rows");
    assert_refused(counting(3).with_groups(&[3, 0]), "query 1 has no rows");
    assert_refused(counting(3).with_feature_weights(&[1.0, -2.0]), "column 1 has the weight -2");
    assert_refused(counting(3).with_feature_weights(&[0.0, 0.0]), "all feature weights are zero");
    assert_refused(counting(3).with_schema(Schema::numeric(3)), "3 columns are described");
}

#[test]
fn a_ranking_has_a_weight_for_each_query_however_they_are_given() -> Result<()> {
    let (ids, by_row) = ([7, 7, 9], [2.0, 2.0, 5.0]);
    for data in [
        counting(3).with_query_ids(&ids)?.with_weights(&[2.0, 5.0])?,
        counting(3).with_query_ids(&ids)?.with_weights(&by_row)?,
        counting(3).with_weights(&by_row)?.with_groups(&[2, 1])?,
    ] {
        assert_eq!(data.targets().groups.as_deref(), Some(&[0, 2, 3][..]));
        assert_eq!(data.targets().weights.as_deref(), Some(&[2.0, 5.0][..]));
        assert_eq!(data.targets().row_weights().as_deref(), Some(&by_row[..]));
    }
    assert_refused(counting(3).with_weights(&by_row)?.with_groups(&[1, 2]), "row 2 has the weight 5");
    Ok(())
}

#[test]
fn selected_rows_keep_their_values_targets_and_queries() -> Result<()> {
    for matrix in storages() {
        let data = Dataset::new(matrix).with_labels(&[0.0, 1.0, 10.0, 11.0, 20.0, 21.0])?;
        let data = data.with_groups(&[2, 1])?.with_weights(&[3.0, 4.0])?;
        let selected = data.select_rows(&[2, 1, 1, 0])?;
        assert_eq!(shown(&selected), "2 2.5 _, 1 _ 2, 1 _ 2, 0 0.5 1");
        let targets = selected.targets();
        assert_eq!(targets.labels.as_deref(), Some(&[20.0, 21.0, 10.0, 11.0, 10.0, 11.0, 0.0, 1.0][..]));
        assert_eq!(targets.groups.as_deref(), Some(&[0, 1, 4][..]));
        assert_eq!(targets.weights.as_deref(), Some(&[4.0, 3.0][..]));
        assert_eq!(data.select_rows(&[])?.rows(), 0);
        assert_refused(data.select_rows(&[3]), "row 3 was asked for");
    }
    Ok(())
}

#[test]
fn columns_are_aligned_by_name_and_categories_by_value() -> Result<()> {
    let years = ColumnKind::Categorical(Categories::Integers(vec![1990, 2000, 2010]));
    let given =
        schema(&[("Island ", text(&["a", "b", "c"])), ("extra", ColumnKind::Numeric), ("year", years)]);
    let wanted = schema(&[("year", ColumnKind::Numeric), ("island", text(&["c", "z", "a"]))]);
    for matrix in storages() {
        let data = Dataset::new(matrix).with_schema(given.clone())?.with_feature_weights(&[1.0, 2.0, 3.0])?;
        let aligned = data.aligned_to(&wanted)?;
        assert_eq!(shown(&aligned), "2000 2, 2010 3, _ 0");
        assert_eq!((aligned.schema(), aligned.feature_weights()), (&wanted, Some(&[3.0, 1.0][..])));
        assert_refused(data.aligned_to(&numbers(&["island"])), "holds categories such as \"a\"");
        assert_refused(data.aligned_to(&numbers(&["month"])), "no column \"month\"");
    }
    Ok(())
}

#[test]
fn an_exact_name_goes_first_and_a_doubtful_one_is_refused() -> Result<()> {
    let data = counting(1).with_schema(numbers(&["Age", "age "]))?;
    assert_eq!(shown(&data.aligned_to(&numbers(&["AGE", "Age"]))?), "1 0");
    assert_refused(data.aligned_to(&numbers(&["age"])), "both \"Age\" and \"age \"");
    Ok(())
}

#[test]
fn unnamed_columns_go_by_position_without_a_copy() -> Result<()> {
    let start = |data: &Dataset<'_>| match data.matrix().unwrap().values() {
        Values::F32(values) => values.as_ptr() as usize,
        Values::F64(values) => values.as_ptr() as usize,
    };
    let [dense, _, sparse] = storages().map(Dataset::new);
    assert_eq!(start(&dense.aligned_to(&numbers(&["a", "b", "c"]))?), start(&dense));
    let widened = sparse.aligned_to(&Schema::numeric(4))?;
    assert_eq!(
        (shown(&widened).as_str(), start(&widened)),
        ("0 0.5 1 _, 1 _ 2 _, 2 2.5 _ _", start(&sparse))
    );
    assert_refused(dense.aligned_to(&Schema::numeric(4)), "has 3 columns, but 4 are expected");
    assert_refused(sparse.aligned_to(&Schema::numeric(2)), "has 3 columns, but 2 are expected");
    Ok(())
}

#[test]
fn batches_join_their_categories_and_queries() -> Result<()> {
    let batch = |(names, ids): ([&str; 2], [i64; 2])| {
        let data =
            Dataset::new(Matrix::dense(vec![0.0, 1.0], 1)?).with_schema(schema(&[("x", text(&names))]))?;
        data.with_labels(ids.map(|id| id as f32).to_vec())?.with_query_ids(&ids)
    };
    let data = Dataset::from_batches(move || [(["d", "b"], [1, 2]), (["a", "b"], [2, 3])].map(batch))?;
    assert_eq!(
        (data.schema(), shown(&data).as_str()),
        (&schema(&[("x", text(&["a", "b", "d"]))]), "2, 1, 0, 1")
    );
    assert_eq!(data.targets().labels.as_deref(), Some(&[1.0, 2.0, 2.0, 3.0][..]));
    assert_eq!(data.targets().groups.as_deref(), Some(&[0, 1, 3, 4][..]));
    assert_eq!(shown(&data.aligned_to(&schema(&[("x", text(&["b", "a"]))]))?), "2, 0, 1, 0");

    let falling = Dataset::from_batches(move || [(["a", "b"], [1, 5]), (["a", "b"], [4, 6])].map(batch));
    assert_refused(falling, "row 2 has the query id 4, after 5");
    Ok(())
}

#[test]
fn batches_that_disagree_or_change_are_refused() -> Result<()> {
    let unlabelled = || [counting(2).with_labels(vec![1.0; 2]), Ok(counting(0)), Ok(counting(3))];
    assert_refused(
        Dataset::from_batches(unlabelled),
        "starts at row 2 differs from those before in its labels",
    );
    let wider = || [Ok(counting(2)), Matrix::dense(vec![1.0; 3], 3).map(Dataset::new)];
    assert_refused(Dataset::from_batches(wider), "in its columns");
    assert_refused(Dataset::from_batches(|| [Ok(counting(0))]), "no rows");

    let rows = Arc::new(AtomicUsize::new(3));
    let source = rows.clone();
    let data = Dataset::from_batches(move || [Ok(counting(source.load(Ordering::Relaxed)))])?;
    for now in [2, 4] {
        rows.store(now, Ordering::Relaxed);
        let message = data.visit_batches(|_, _| Ok(())).unwrap_err().to_string();
        assert!(message.contains("had 3 rows when first read"), "{message}");
    }
    Ok(())
}

#[test]
fn a_sparse_row_with_a_repeated_or_stray_column_is_refused() {
    let csr =
        |indices: [u32; 3]| Matrix::csr(vec![0, 1, 3], indices.to_vec(), vec![1.0; 3], 4).map(Dataset::new);
    assert_refused(csr([2, 2, 2]), "row 1 has two entries in column 2");
    assert_refused(csr([4, 0, 1]), "row 0 has an entry in column 4");
    assert_refused(Matrix::csr(vec![0], vec![], Vec::<f32>::new(), 1 << 40).map(Dataset::new), "at most");
}
