//! Tables of every format give the values that are written in them, or an error that names the cause.

mod arrow;
mod csv;
mod fuzz;
mod large;
mod libsvm;
mod roles;

use clboost::table::{self, Labelled, ReadOptions, Roles, Table};
use clboost::{ColumnKind, Dataset, Device, Model, Params, Result};
use tempfile::NamedTempFile;

/// Opens a file with this content, which lasts while `read` runs.
fn with_table<T>(
    content: impl AsRef<[u8]>,
    options: &ReadOptions,
    read: impl FnOnce(Table) -> Result<T>,
) -> Result<T> {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    read(table::open(&file, options)?)
}

fn read(content: impl AsRef<[u8]>, roles: &Roles) -> Result<Labelled> {
    with_table(content, &ReadOptions::default(), |table| table.read(roles))
}

/// The features, a row to a line: categories by name, and `_` for a missing value.
fn shown(data: &Dataset<'_>) -> Vec<String> {
    let names = |kind: &ColumnKind| match kind {
        ColumnKind::Categorical(categories) => categories.names(),
        ColumnKind::Numeric => None,
    };
    let names: Vec<_> = data.schema().columns().map(|column| names(&column.kind)).collect();
    let mut lines = Vec::new();
    data.visit_batches(|_, matrix| {
        for row in 0..matrix.rows() {
            let mut cells = vec!["_".to_owned(); matrix.columns()];
            matrix.visit_row(row, |column, value| match &names[column] {
                _ if value.is_nan() => {}
                Some(names) => {
                    cells[column] = format!("<{}>", names.get(value as usize).map_or("?", |name| name))
                }
                None => cells[column] = value.to_string(),
            });
            lines.push(cells.join(" "));
        }
        Ok(())
    })
    .unwrap();
    lines
}

fn labels(data: &Dataset<'_>) -> Vec<f32> {
    data.targets().labels.as_deref().unwrap().to_vec()
}

/// A model of the rows, under the objective that they suggest.
fn model_of(mut rows: Labelled, rounds: usize) -> Model {
    let params = Params { objective: rows.task(None).unwrap().objective, ..Params::default() };
    let mut model = clboost::train(&params, &rows.data, rounds, &Device::open("cpu").unwrap()).unwrap();
    model.set_class_names(rows.classes.as_deref());
    model
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().unwrap_or_else(|| panic!("no error with {parts:?}")).to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
