//! The bytes of a file or a pipe, which can be read again and from several threads.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clboost_core::{Error, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use parking_lot::Mutex;

/// A file, or a copy of what came through a pipe.
#[derive(Clone, Debug)]
pub(super) struct Input {
    path: PathBuf,
    copy: Option<Arc<Mutex<File>>>,
}

impl Input {
    /// The file or pipe at `path`, where `-` is standard input.
    pub(super) fn new(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::copy_of(Path::new("standard input"), io::stdin().lock());
        }
        let failed = |cause| Error::io(path, cause);
        if path.metadata().map_err(failed)?.is_file() {
            Ok(Self { path: path.to_owned(), copy: None })
        } else {
            Self::copy_of(path, File::open(path).map_err(failed)?)
        }
    }

    fn copy_of(path: &Path, mut pipe: impl Read) -> Result<Self> {
        let mut copy = tempfile::tempfile().map_err(|cause| Error::io(std::env::temp_dir(), cause))?;
        io::copy(&mut pipe, &mut copy).map_err(|cause| Error::io(path, cause))?;
        Ok(Self { path: path.to_owned(), copy: Some(Arc::new(Mutex::new(copy))) })
    }

    /// The bytes as they are stored.
    pub(super) fn raw(&self) -> Result<Cursor> {
        let file = match &self.copy {
            Some(copy) => copy.clone(),
            None => Arc::new(Mutex::new(File::open(&self.path).map_err(|cause| self.io(cause))?)),
        };
        let len = file.lock().metadata().map_err(|cause| self.io(cause))?.len();
        Ok(Cursor { file, position: 0, len })
    }

    /// The first few stored bytes, which tell the format.
    pub(super) fn signature(&self) -> Result<Vec<u8>> {
        self.start_of(self.raw()?)
    }

    /// The content as text, unpacked if it is in gzip.
    pub(super) fn text(&self) -> Result<impl Read + Send + use<>> {
        let bytes: Box<dyn Read + Send> = if self.signature()?.starts_with(b"\x1f\x8b") {
            Box::new(MultiGzDecoder::new(self.raw()?))
        } else {
            Box::new(self.raw()?)
        };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    }

    /// Whether the text is the stored bytes themselves.
    pub(super) fn is_verbatim(&self) -> Result<bool> {
        Ok(self.start_of(self.text()?)? == self.signature()?)
    }

    fn start_of(&self, bytes: impl Read) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        bytes.take(8).read_to_end(&mut start).map_err(|cause| self.io(cause))?;
        Ok(start)
    }

    /// A failure to read it.
    pub(super) fn io(&self, cause: io::Error) -> Error {
        Error::io(&self.path, cause)
    }

    /// A fault in its content.
    pub(super) fn fault(&self, problem: impl Display) -> Error {
        Error::Data(format!("{self}: {problem}"))
    }
}

impl Display for Input {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.display().fmt(f)
    }
}

/// A reader with a position of its own in a shared file.
#[derive(Clone)]
pub(super) struct Cursor {
    file: Arc<Mutex<File>>,
    position: u64,
    pub(super) len: u64,
}

impl Cursor {
    /// Another reader of the same file.
    pub(super) fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(self.position))?;
        let read = file.read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}
