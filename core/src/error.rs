//! The one error type.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The result of anything that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Each message names the place, what was found, and what would work.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Rows, labels or a table that cannot be used as they are.
    #[error("{0}")]
    Data(String),
    /// A parameter that is unknown, out of range, or at odds with another.
    #[error("parameter `{name}`: {problem}")]
    Parameter {
        /// The parameter, as the user spelled it.
        name: String,
        /// What is wrong with it.
        problem: String,
    },
    /// A model that is damaged, or cannot do what was asked of it.
    #[error("{0}")]
    Model(String),
    /// Input past one of the documented limits.
    #[error("{0}")]
    Limit(String),
    /// A device that is absent, or that failed.
    #[error("device {device}: cannot {operation}: {cause}")]
    Device {
        /// The device, as a device string or by name.
        device: String,
        /// What was being done.
        operation: String,
        /// The driver's answer.
        cause: String,
    },
    /// A file that could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's answer.
        cause: std::io::Error,
    },
    /// The failure of code that the caller supplied, passed through unchanged.
    #[error(transparent)]
    Caller(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// An [`Error::Parameter`].
    pub fn parameter(name: impl Display, problem: impl Display) -> Self {
        Self::Parameter { name: name.to_string(), problem: problem.to_string() }
    }

    /// An [`Error::Device`].
    pub fn device(device: impl Display, operation: impl Display, cause: impl Display) -> Self {
        Self::Device {
            device: device.to_string(),
            operation: operation.to_string(),
            cause: cause.to_string(),
        }
    }

    /// An [`Error::Io`].
    pub fn io(path: impl AsRef<Path>, cause: std::io::Error) -> Self {
        Self::Io { path: path.as_ref().to_owned(), cause }
    }
}
