//! Errors on their way between Rust and Python.

use clboost::Error;
use pyo3::prelude::*;

pyo3::import_exception!(clboost._errors, XGBoostError);
pyo3::import_exception!(clboost._errors, FileError);
pyo3::import_exception!(clboost._errors, MissingFileError);

/// An error that becomes an exception when it reaches Python.
pub struct Failure(Error);

pub type Outcome<T> = Result<T, Failure>;

/// A Python exception, as an error that passes through the library and is then raised unchanged.
pub fn carried(exception: impl Into<PyErr>) -> Error {
    Error::Caller(Box::new(exception.into()))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<PyErr> for Failure {
    fn from(exception: PyErr) -> Self {
        Self(carried(exception))
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(error): Failure) -> Self {
        match error {
            Error::Caller(cause) => {
                cause.downcast().map_or_else(|other| XGBoostError::new_err(other.to_string()), |own| *own)
            }
            Error::Io { ref cause, .. } if cause.kind() == std::io::ErrorKind::NotFound => {
                MissingFileError::new_err(error.to_string())
            }
            Error::Io { .. } => FileError::new_err(error.to_string()),
            _ => XGBoostError::new_err(error.to_string()),
        }
    }
}
