//! NumPy arrays as slices that outlive a call.

use std::ptr::NonNull;

use clboost::{Matrix, Threads};
use clboost_core::data::{Shared, Values};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods, dtype};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use rayon::prelude::*;

use crate::error::Outcome;

/// The memory of a contiguous, aligned array, which this keeps alive.
pub struct Held<T> {
    values: NonNull<[T]>,
    _array: Py<PyAny>,
}

// SAFETY: the values are plain numbers that are only read, and `Py` may be dropped on any thread.
unsafe impl<T: Sync> Send for Held<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Held<T> {}

impl<T: Element> Held<T> {
    pub fn of(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        let typed = array.cast::<PyArrayDyn<T>>()?;
        let values = NonNull::from(typed.try_readonly()?.as_slice()?);
        Ok(Self { values, _array: array.clone().unbind() })
    }
}

impl<T> AsRef<[T]> for Held<T> {
    fn as_ref(&self) -> &[T] {
        // SAFETY: NumPy neither frees nor moves the memory of an array that is referenced. As with NumPy's
        // own functions, the user must not write to it during a call; `Loan` detects writes between calls.
        unsafe { self.values.as_ref() }
    }
}

pub fn shared<T: Element + 'static>(array: &Bound<'_, PyAny>) -> PyResult<Shared<'static, T>> {
    Held::of(array).map(Shared::owned)
}

/// The numbers of a float32 or float64 array.
pub fn values(array: &Bound<'_, PyAny>) -> PyResult<Values<'static>> {
    if array.is_instance_of::<PyArrayDyn<f32>>() {
        shared(array).map(Values::F32)
    } else {
        shared(array).map(Values::F64)
    }
}

/// A two-dimensional array in either order, where it lies.
pub fn dense(array: &Bound<'_, PyUntypedArray>) -> Outcome<Matrix<'static>> {
    let (values, columns) = (values(array)?, array.shape().last().copied().unwrap_or(0));
    let arrange = if array.is_c_contiguous() { Matrix::dense } else { Matrix::column_major };
    Ok(arrange(values, columns)?)
}

/// A new array, all of which `fill` must set, without the GIL. Zeroing it first could take as long again.
pub fn filled<'py>(
    py: Python<'py>,
    shape: Vec<usize>,
    fill: impl FnOnce(&mut [f32]) -> clboost::Result<()> + Send,
) -> Outcome<Bound<'py, PyArrayDyn<f32>>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let array = EMPTY.import(py, "numpy", "empty")?.call1((shape, dtype::<f32>(py)))?;
    let array = array.cast_into::<PyArrayDyn<f32>>().map_err(PyErr::from)?;
    let mut borrowed = array.readwrite();
    let values = borrowed.as_slice_mut().map_err(PyErr::from)?;
    py.detach(|| fill(values))?;
    Ok(array)
}

/// A flat float32 copy of a contiguous float32 or float64 array, made on `threads` threads; 0 is all cores.
#[pyfunction]
pub fn copy_floats<'py>(
    array: &Bound<'py, PyUntypedArray>,
    threads: usize,
) -> Outcome<Bound<'py, PyArrayDyn<f32>>> {
    let from = values(array)?;
    filled(array.py(), vec![array.len()], |to| {
        let to = to.par_iter_mut().with_min_len(1 << 16);
        Threads::new(threads)?.pool().install(|| match &from {
            Values::F32(from) => to.zip(&**from).for_each(|(to, from)| *to = *from),
            Values::F64(from) => to.zip(&**from).for_each(|(to, from)| *to = *from as f32),
        });
        Ok(())
    })
}
