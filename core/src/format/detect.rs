//! Telling a model's format, by its content when it is read and by its name when it is written.

use std::path::Path;
use std::str::FromStr;

use super::excerpt;
use crate::{Error, Result};

/// The bytes at the start of a file that are enough to tell its format.
pub(super) const HEAD: usize = 4096;

/// A kind of model file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// XGBoost's document as JSON: `.json`.
    Json,
    /// XGBoost's document as Universal Binary JSON: `.ubj`.
    Ubjson,
    /// LightGBM's text: `.txt`.
    Lightgbm,
}

impl Format {
    /// The format that a file's extension stands for, if any.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        path.as_ref().extension()?.to_str()?.parse().ok()
    }

    /// The format of a file that starts like this, and where its content begins.
    pub(super) fn of_content(bytes: &[u8]) -> Result<(Self, &[u8])> {
        let content = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        match content {
            [b'{', b'L' | b'l' | b'I' | b'U' | b'i' | b'#', ..] => Ok((Self::Ubjson, content)),
            [b'{', ..] if !is_legacy(bytes) => Ok((Self::Json, content)),
            [b't', b'r', b'e', b'e', b' ' | b'\r' | b'\n', ..] => Ok((Self::Lightgbm, content)),
            _ => Err(Error::Model(refusal(bytes, content))),
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "json" => Ok(Self::Json),
            "ubj" | "ubjson" => Ok(Self::Ubjson),
            "txt" | "lightgbm" => Ok(Self::Lightgbm),
            _ => Err(Error::parameter("format", format!("{name:?} is none of json, ubj and txt"))),
        }
    }
}

/// XGBoost's old binary format has no fixed signature, but names its booster after a 64-bit length.
fn is_legacy(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(512)];
    let boosters: [&[u8]; 3] =
        [b"\x06\0\0\0\0\0\0\0gbtree", b"\x04\0\0\0\0\0\0\0dart", b"\x08\0\0\0\0\0\0\0gblinear"];
    [&b"binf"[..], b"bs64", b"CONFIG-offset:"].iter().any(|signature| head.starts_with(signature))
        || boosters.iter().any(|booster| memchr::memmem::find(head, booster).is_some())
}

fn refusal(bytes: &[u8], content: &[u8]) -> String {
    let dump = [&b"["[..], b"booster[", b"0:["].iter().any(|start| content.starts_with(start));
    match content {
        [] => "the model is empty".into(),
        [0x80, 2..=5, ..] => {
            "this is a Python pickle, which could run any code when opened. If you trust it, \
            unpickle it in Python and call `save_model` on the booster"
                .into()
        }
        _ if is_legacy(bytes) => "this is XGBoost's legacy binary format. Load it with XGBoost 3.0 or older \
            and call `save_model(\"model.json\")`"
            .into(),
        [0x1f, 0x8b, ..] | [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] | [b'P', b'K', 3, 4, ..] => {
            "this is a compressed file. Unpack it; if it is a joblib pickle, load it in Python and call \
             `save_model` on the booster"
                .into()
        }
        _ if dump => {
            "this looks like a dump of trees, which is not a whole model. Use `save_model` in place \
            of `dump_model`"
                .into()
        }
        _ => format!(
            "this is not XGBoost JSON, XGBoost UBJSON or LightGBM text: it starts with {}",
            excerpt(content)
        ),
    }
}
