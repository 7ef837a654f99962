//! NumPy arrays as slices that outlive a call.

use std::ptr::NonNull;

use clboost::Matrix;
use clboost_core::data::{Shared, Values};
use numpy::{Element, PyArrayDyn, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;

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
