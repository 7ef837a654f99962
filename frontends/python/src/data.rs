//! What a `DMatrix` holds.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use clboost::table::{self, Header, Precision, ReadOptions, Roles};
use clboost::{Categories, Column, ColumnKind, Dataset, Device, Error, Matrix, Model, Result, Schema};
use clboost_core::data::Shared;
use clboost_core::train::{Alone, Peers};
use clboost_core::{Placement, Work};
use numpy::{PyArray1, PyUntypedArray};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::Outcome;
use crate::frame::{Frame, NumpyColumn};
use crate::interrupt::{self, Report};
use crate::loan::Loan;
use crate::peers::PythonPeers;
use crate::{array, batches};

/// Rows and what is known of them. It never changes, so that a trainer can tell whether it holds the same.
#[pyclass(frozen, from_py_object, module = "clboost._native")]
#[derive(Clone)]
pub struct Data {
    rows: Arc<Rows>,
    info: Arc<Info>,
    /// The rows with the info.
    described: Arc<OnceLock<Dataset<'static>>>,
    evaluated: Arc<AtomicBool>,
}

/// Feature values. Their data set, and with it their bins, is shared by every `Data` made from them.
#[derive(Default)]
struct Rows {
    /// A frame is read only when it is first needed without a model.
    dataset: OnceLock<Dataset<'static>>,
    frame: Option<Frame>,
    loan: Option<Arc<Loan>>,
    /// The frame as the last model read it, and whether that was in double precision.
    for_model: Mutex<Option<(bool, Dataset<'static>)>>,
    /// The processes that hold the rest of the rows.
    peers: Mutex<Option<Arc<dyn Peers>>>,
}

/// What the user has said about the rows.
#[derive(Default)]
struct Info {
    floats: HashMap<String, Shared<'static, f32>>,
    group: Option<Shared<'static, usize>>,
    qid: Option<Shared<'static, i64>>,
}

impl Info {
    fn describe(&self, mut data: Dataset<'static>) -> Result<Dataset<'static>> {
        type Setter = fn(Dataset<'static>, Shared<'static, f32>) -> Result<Dataset<'static>>;
        let floats = |name| self.floats.get(name).cloned();
        if let Some(sizes) = &self.group {
            data = data.with_groups(sizes)?;
        }
        if let Some(ids) = &self.qid {
            data = data.with_query_ids(ids)?;
        }
        if let Some((lower, upper)) = floats("label_lower_bound").zip(floats("label_upper_bound")) {
            data = data.with_bounds(lower, upper)?;
        }
        let setters: [(_, Setter); 4] = [
            ("label", Dataset::with_labels),
            ("weight", Dataset::with_weights),
            ("base_margin", Dataset::with_base_margin),
            ("feature_weights", Dataset::with_feature_weights),
        ];
        setters.into_iter().try_fold(data, |data, (name, set)| match floats(name) {
            Some(values) => set(data, values),
            None => Ok(data),
        })
    }
}

impl From<Rows> for Data {
    fn from(rows: Rows) -> Self {
        let (info, described, evaluated) = Default::default();
        Self { rows: Arc::new(rows), info, described, evaluated }
    }
}

impl From<Dataset<'static>> for Data {
    fn from(dataset: Dataset<'static>) -> Self {
        Rows { dataset: dataset.into(), ..Rows::default() }.into()
    }
}

impl Data {
    /// The rows as they were given.
    pub fn dataset(&self) -> Result<&Dataset<'static>> {
        or_try_init(&self.described, || self.info.describe(self.plain()?.clone()))
    }

    fn plain(&self) -> Result<&Dataset<'static>> {
        let read = || self.rows.frame.as_ref().expect("rows have a data set or a frame").read(None);
        or_try_init(&self.rows.dataset, read)
    }

    /// The rows as `model` should get them.
    pub fn for_model(&self, model: &Model) -> Result<Dataset<'static>> {
        let Some(frame) = &self.rows.frame else { return self.dataset().cloned() };
        let double = Precision::of(model) == Precision::Double;
        let fits = |data: &Dataset<'_>| data.schema() == model.schema();
        if !double && self.rows.dataset.get().is_some_and(fits) {
            return self.dataset().cloned();
        }
        let known = self.rows.for_model.lock().clone().filter(|known| known.0 == double && fits(&known.1));
        let data = known.map_or_else(|| frame.read(Some(model)), |(_, data)| Ok(data))?;
        *self.rows.for_model.lock() = Some((double, data.clone()));
        self.info.describe(data)
    }

    pub fn loan(&self) -> Option<&Loan> {
        self.rows.loan.as_deref()
    }

    pub fn peers(&self) -> Option<Arc<dyn Peers>> {
        self.rows.peers.lock().clone()
    }

    /// Whether reading the rows runs Python code.
    pub fn is_iterated(&self) -> bool {
        self.rows.dataset.get().is_some_and(|data| data.matrix().is_none())
    }

    /// Whether this has been asked before.
    pub fn was_evaluated(&self) -> bool {
        self.evaluated.swap(true, Ordering::Relaxed)
    }

    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.described, &other.described)
    }

    /// Looks at the feature values.
    fn inspect<T: Send>(
        &self,
        py: Python<'_>,
        look: impl Fn(&Dataset<'_>) -> Result<T> + Sync,
    ) -> Outcome<T> {
        Ok(py.detach(|| crate::loan::checking(self.loan(), || look(self.dataset()?)))?)
    }
}

fn or_try_init<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}

type Floats<'py> = Bound<'py, PyArray1<f32>>;

#[pymethods]
impl Data {
    #[staticmethod]
    fn dense(values: &Bound<'_, PyUntypedArray>, missing: f32, lent: bool, threads: usize) -> Outcome<Self> {
        let matrix = array::dense(values)?.with_missing(missing);
        let loan = lent.then(|| Arc::new(Loan::new(matrix.values().clone(), threads)));
        Ok(Rows { dataset: Dataset::new(matrix).into(), loan, ..Rows::default() }.into())
    }

    #[staticmethod]
    fn sparse(py: Python<'_>, parts: [Bound<'_, PyAny>; 3], columns: usize, missing: f32) -> Outcome<Self> {
        let (offsets, indices) = (array::shared(&parts[0])?, array::shared(&parts[1])?);
        let values = array::values(&parts[2])?;
        let matrix = py.detach(|| Matrix::csr(offsets, indices, values, columns))?;
        Ok(Dataset::new(matrix.with_missing(missing)).into())
    }

    #[staticmethod]
    fn arrow(stream: &Bound<'_, PyCapsule>, missing: f32, threads: usize) -> Outcome<Self> {
        Ok(Rows { frame: Some(Frame::of_stream(stream, missing, threads)?), ..Rows::default() }.into())
    }

    #[staticmethod]
    fn columns(columns: Vec<NumpyColumn<'_>>, missing: f32, threads: usize) -> Outcome<Self> {
        Ok(Rows { frame: Some(Frame::of_columns(columns, missing, threads)?), ..Rows::default() }.into())
    }

    #[staticmethod]
    fn file(
        py: Python<'_>,
        path: PathBuf,
        header: bool,
        label: Option<String>,
        threads: usize,
    ) -> Outcome<(Self, Vec<String>)> {
        let header = if header { Header::Find } else { Header::Absent };
        let (options, roles) = (ReadOptions { header, ..Default::default() }, label.map(Roles::label));
        let read = move |_: Report<'_, ()>| {
            let table = table::open(path, &options)?.with_threads(threads);
            Ok((table.read(&roles.unwrap_or_default())?.data.into(), table.notes().take()))
        };
        interrupt::beside(py, read, |_, ()| Ok(()))
    }

    #[staticmethod]
    fn batches(py: Python<'_>, start: Py<PyAny>, threads: usize) -> Outcome<Self> {
        Ok(py.detach(|| batches::dataset(start, threads))?.into())
    }

    fn with_info(
        &self,
        py: Python<'_>,
        mut info: HashMap<String, Bound<'_, PyAny>>,
        check: bool,
    ) -> Outcome<Self> {
        let group = info.remove("group").map(|sizes| array::shared(&sizes)).transpose()?;
        let qid = info.remove("qid").map(|ids| array::shared(&ids)).transpose()?;
        let floats = info.into_iter().map(|(name, values)| Ok((name, array::shared(&values)?)));
        let info = Arc::new(Info { floats: floats.collect::<PyResult<_>>()?, group, qid });
        let data =
            Self { rows: self.rows.clone(), info, described: Arc::default(), evaluated: Arc::default() };
        if check {
            // Making a `DMatrix` ends here, so its array is hashed while its labels are checked.
            let describe = || data.dataset().map(drop);
            py.detach(|| data.loan().map_or_else(describe, |loan| loan.seal(describe)))?;
        }
        Ok(data)
    }

    fn with_columns(
        &self,
        py: Python<'_>,
        names: Option<Vec<String>>,
        coded: Option<Vec<bool>>,
    ) -> Outcome<Self> {
        let plain = py.detach(|| self.plain())?;
        let schema = redescribed(plain.schema(), names, coded)?;
        let frame = self.rows.frame.as_ref().zip(schema.names()).map(|(frame, names)| frame.renamed(&names));
        let (frame, dataset) = (frame.transpose()?, plain.clone().with_schema(schema)?.into());
        let rows = Rows { dataset, frame, loan: self.rows.loan.clone(), ..Rows::default() };
        Ok(Self { info: self.info.clone(), ..rows.into() })
    }

    fn set_peers(&self, peers: Bound<'_, PyAny>) -> PyResult<()> {
        let peers = Arc::new(PythonPeers::new(peers)?);
        self.rows.peers.lock().replace(peers);
        Ok(())
    }

    fn names(&self) -> Option<Vec<&str>> {
        match &self.rows.frame {
            Some(frame) => Some(frame.names()),
            None => self.rows.dataset.get()?.schema().names(),
        }
    }

    fn categorical(&self) -> Outcome<Vec<bool>> {
        Ok(self.dataset()?.schema().categorical())
    }

    fn shape(&self) -> Outcome<(usize, usize)> {
        Ok(self.dataset().map(|data| (data.rows(), data.columns()))?)
    }

    fn floats<'py>(&self, py: Python<'py>, name: &str) -> Outcome<Floats<'py>> {
        let (data, given) = (self.dataset()?, self.info.floats.get(name));
        let targets = data.targets();
        let values = match name {
            "label" => targets.labels.as_deref(),
            "weight" => targets.weights.as_deref(),
            "base_margin" => targets.base_margin.as_deref(),
            "label_lower_bound" => given.or(targets.lower_bounds.as_ref()).map(|values| &**values),
            "label_upper_bound" => given.or(targets.upper_bounds.as_ref()).map(|values| &**values),
            "feature_weights" => data.feature_weights(),
            _ => return Err(Error::Data(format!("a DMatrix has no field {name:?}")).into()),
        };
        Ok(PyArray1::from_slice(py, values.unwrap_or_default()))
    }

    fn group_offsets<'py>(&self, py: Python<'py>) -> Outcome<Bound<'py, PyArray1<usize>>> {
        Ok(PyArray1::from_slice(py, self.dataset()?.targets().groups.as_deref().unwrap_or_default()))
    }

    fn select(&self, rows: &Bound<'_, PyAny>) -> Outcome<Self> {
        let wanted = array::shared(rows)?;
        Ok(self.inspect(rows.py(), |data| data.select_rows(&wanted))?.into())
    }

    fn count_present(&self, py: Python<'_>) -> Outcome<usize> {
        self.inspect(py, |data| {
            let mut count = 0;
            visit_present(data, |_, _, _| count += 1).map(|()| count)
        })
    }

    fn present<'py>(&self, py: Python<'py>) -> Outcome<(Floats<'py>, [Bound<'py, PyArray1<i64>>; 2])> {
        let (values, places) = self.inspect(py, |data| {
            let mut cells = (Vec::new(), (Vec::new(), Vec::new()));
            visit_present(data, |row, column, value| cells.extend([(value, (row as i64, column as i64))]))?;
            Ok(cells)
        })?;
        Ok((PyArray1::from_vec(py, values), [places.0, places.1].map(|all| PyArray1::from_vec(py, all))))
    }

    fn lower_bounds(&self, py: Python<'_>, max_bin: usize) -> Outcome<Vec<Vec<f32>>> {
        self.inspect(py, |data| {
            let cpu = Device::open("cpu")?.backends(Work {
                serial_seconds: 0.0,
                core_seconds: 0.0,
                gpu_seconds: 0.0,
            })?;
            let cuts = data.cuts(max_bin, &cpu[0], &(Arc::new(Alone) as Arc<dyn Peers>))?;
            Ok((0..cuts.features()).map(|feature| cuts.lower_bounds(feature).to_vec()).collect())
        })
    }
}

fn visit_present(data: &Dataset<'_>, mut visit: impl FnMut(usize, usize, f32)) -> Result<()> {
    data.visit_batches(|first_row, matrix| {
        for row in 0..matrix.rows() {
            matrix.visit_row(row, |column, value| {
                if !value.is_nan() {
                    visit(first_row + row, column, value as f32);
                }
            });
        }
        Ok(())
    })
}

/// The columns under these names, or none, and with those marked in `coded` taken for categories.
pub fn redescribed(schema: &Schema, names: Option<Vec<String>>, coded: Option<Vec<bool>>) -> Result<Schema> {
    let count = schema.columns().len();
    let lengths =
        [("feature_names", names.as_ref().map(Vec::len)), ("feature_types", coded.as_ref().map(Vec::len))];
    if let Some((name, Some(length))) =
        lengths.into_iter().find(|(_, length)| length.is_some_and(|n| n != count))
    {
        return Err(Error::parameter(name, format!("has {length} entries for {count} columns")));
    }
    let column = |(at, old): (usize, &Column)| {
        let kind = match (&old.kind, coded.as_ref().map(|coded| coded[at])) {
            (ColumnKind::Numeric, Some(true)) => ColumnKind::Categorical(Categories::Unnamed),
            (ColumnKind::Categorical(Categories::Unnamed), Some(false)) => ColumnKind::Numeric,
            (kind, _) => kind.clone(),
        };
        Column { name: names.as_ref().map(|names| names[at].clone()), kind }
    };
    Schema::new(schema.columns().enumerate().map(column).collect())
}
