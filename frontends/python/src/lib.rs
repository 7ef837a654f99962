//! `clboost._native`: the Rust half of the Python package. `clboost/_native.pyi` describes it.
//!
//! Work runs with the GIL released, and no lock is ever waited for while the GIL is held.

mod array;
mod batches;
mod booster;
mod data;
mod error;
mod frame;
mod interrupt;
mod loan;
mod peers;
mod stopping;

use pyo3::prelude::*;
use pyo3::types::PyDict;

/// The devices of this machine.
#[pyfunction]
fn devices(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    let describe = |device: clboost::DeviceInfo| {
        let fields = PyDict::new(py);
        fields.set_item("id", device.id)?;
        fields.set_item("kind", format!("{:?}", device.kind).to_lowercase())?;
        fields.set_item("name", device.name)?;
        fields.set_item("vendor", device.vendor)?;
        fields.set_item("driver", device.driver)?;
        fields.set_item("compute_units", device.compute_units)?;
        fields.set_item("memory", device.memory)?;
        Ok(fields)
    };
    py.detach(clboost::devices).into_iter().map(describe).collect()
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(devices, module)?)?;
    module.add_function(wrap_pyfunction!(array::copy_floats, module)?)?;
    module.add_function(wrap_pyfunction!(peers::pack, module)?)?;
    module.add_function(wrap_pyfunction!(peers::add_packed, module)?)?;
    module.add_class::<booster::Booster>()?;
    module.add_class::<data::Data>()?;
    module.add_class::<stopping::Stopping>()
}
