//! Loading and saving.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use memmap2::MmapMut;
use parking_lot::Mutex;
use rayon::prelude::*;
use tempfile::NamedTempFile;

use super::detect::HEAD;
use super::document::{json, ubjson};
use super::members::PARALLEL_BYTES;
use super::{Format, convert, lightgbm, xgboost};
use crate::forest::{Maker, Model};
use crate::{Error, Result, Threads};

/// The size of the largest model file that is read: 4 GiB.
pub const MAX_MODEL_BYTES: u64 = 1 << 32;

/// A large file is read in parts of this size, which is a huge page.
const PART_BYTES: usize = 2 << 20;

/// The least size of a page of memory.
const PAGE_BYTES: usize = 4096;

/// A model as the content of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    /// The content.
    pub bytes: Vec<u8>,
    /// Whether leaves were rounded to single precision, to convert LightGBM's model to XGBoost's.
    pub rounded: bool,
}

impl Model {
    /// Reads an XGBoost or LightGBM model. The format is told by the content, not by the name.
    ///
    /// A large file is read on all cores, or on the threads of the rayon pool from which this is called.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        read(path).map_err(|error| match error {
            Error::Model(problem) => Error::Model(format!("{}: {problem}", path.display())),
            Error::Limit(problem) => Error::Limit(format!("{}: {problem}", path.display())),
            other => other,
        })
    }

    /// [`Model::load`] from memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        check_size(bytes.len() as u64)?;
        let (format, content) = Format::of_content(bytes)?;
        let document = match format {
            Format::Json => json::parse(content),
            Format::Ubjson => ubjson::parse(content),
            Format::Lightgbm => return lightgbm::read(content),
        };
        xgboost::read(&document.map_err(Error::Model)?, content.len())
    }

    /// The format that holds this model exactly, and in the least space.
    pub fn native_format(&self) -> Format {
        match self.maker() {
            Maker::Xgboost { .. } => Format::Ubjson,
            Maker::Lightgbm { .. } => Format::Lightgbm,
        }
    }

    /// The content of a model file. The same model always gives the same bytes.
    ///
    /// The other library's format means a conversion. It is refused unless every dense row of finite
    /// single-precision values and NaN would reach the same leaves as before.
    pub fn to_bytes(&self, format: Format) -> Result<Encoded> {
        let encode = match (format, self.maker()) {
            (Format::Json, _) => json::encode,
            (Format::Ubjson, _) => ubjson::encode,
            (Format::Lightgbm, Maker::Lightgbm { objective, average_output }) => {
                let bytes = lightgbm::write(self, objective, *average_output).into_bytes();
                return Ok(Encoded { bytes, rounded: false });
            }
            (Format::Lightgbm, Maker::Xgboost { objective, .. }) => {
                return convert::to_lightgbm(self, objective)?.to_bytes(format);
            }
        };
        match self.maker() {
            Maker::Xgboost { objective, base_score } => {
                Ok(Encoded { bytes: encode(&xgboost::write(self, objective, base_score)?), rounded: false })
            }
            Maker::Lightgbm { objective, average_output } => {
                let (converted, rounded) = convert::to_xgboost(self, objective, *average_output)?;
                Ok(Encoded { rounded, ..converted.to_bytes(format)? })
            }
        }
    }

    /// [`Model::save_as`] the format that the name's extension stands for, or else the native one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<bool> {
        self.save_as(&path, Format::of_path(&path).unwrap_or(self.native_format()))
    }

    /// Writes [`Model::to_bytes`] to a file, all at once or not at all. Returns [`Encoded::rounded`].
    pub fn save_as(&self, path: impl AsRef<Path>, format: Format) -> Result<bool> {
        let Encoded { bytes, rounded } = self.to_bytes(format)?;
        write_atomically(path, &bytes)?;
        Ok(rounded)
    }
}

fn check_size(bytes: u64) -> Result<()> {
    if bytes > MAX_MODEL_BYTES {
        return Err(Error::Limit(format!("the model is larger than the limit of {MAX_MODEL_BYTES} bytes")));
    }
    Ok(())
}

/// Reads no further than the start of a file that is no model, or is too large.
fn read(path: &Path) -> Result<Model> {
    let failed = |cause| Error::io(path, cause);
    let mut file = File::open(path).map_err(failed)?;
    let mut bytes = Vec::new();
    (&mut file).take(HEAD as u64).read_to_end(&mut bytes).map_err(failed)?;
    Format::of_content(&bytes)?;
    let size = file.metadata().map_err(failed)?.len();
    check_size(size)?;
    if (size as usize) < PARALLEL_BYTES {
        file.take(MAX_MODEL_BYTES).read_to_end(&mut bytes).map_err(failed)?;
        return Model::from_bytes(&bytes);
    }
    // Most of the time goes on touching new memory. Huge pages, if given, spare most of that, and threads can
    // do the rest while one of them has the file.
    let mut bytes = MmapMut::map_anon(size as usize).map_err(|cause| failed(cause.kind().into()))?;
    #[cfg(target_os = "linux")]
    let _ = bytes.advise(memmap2::Advice::HugePage);
    let file = Mutex::new(file);
    let fill = |(part, bytes): (usize, &mut [u8])| {
        bytes.iter_mut().step_by(PAGE_BYTES).for_each(|byte| *byte = 1);
        let mut file = file.lock();
        file.seek(SeekFrom::Start((part * PART_BYTES) as u64))?;
        file.read_exact(bytes)
    };
    let parts = bytes.par_chunks_mut(PART_BYTES).enumerate();
    Threads::ambient(|| parts.try_for_each(fill))?.map_err(failed)?;
    Model::from_bytes(&bytes)
}

/// Replaces a file in one step, so that a crash or a full disk leaves the old one whole.
///
/// A link is followed and a file keeps its permissions. A pipe or a device is written to directly.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    write_atomically_with(&path, |file| file.write_all(bytes).map_err(|cause| Error::io(&path, cause)))
}

/// [`write_atomically`] for content that comes in pieces. If `fill` fails, the old file stays.
pub fn write_atomically_with(
    path: impl AsRef<Path>,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let path = path.as_ref();
    let failed = |cause| Error::io(path, cause);
    if fs::metadata(path).is_ok_and(|old| !old.is_file()) {
        return fill(&mut File::create(path).map_err(failed)?);
    }
    let (mut draft, target) = draft_of(path).map_err(failed)?;
    fill(draft.as_file_mut())?;
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist(target).map(drop).map_err(|error| failed(error.into()))
}

/// An empty file beside the one that it is to replace, and the path of that one.
fn draft_of(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    let (target, permissions) = match fs::metadata(path) {
        Ok(old) if old.permissions().readonly() => return Err(io::ErrorKind::PermissionDenied.into()),
        Ok(old) => (fs::canonicalize(path)?, Some(old.permissions())),
        Err(_) => (std::path::absolute(path)?, None),
    };
    let folder = target.parent().unwrap_or(&target);
    // Unlike a temporary file, one that is created the ordinary way gets the ordinary permissions.
    let draft = tempfile::Builder::new().prefix(".clboost").make_in(folder, |at| File::create_new(at))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    Ok((draft, target))
}
