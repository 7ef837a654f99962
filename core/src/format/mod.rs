//! Model files: XGBoost's JSON and UBJSON, and LightGBM's text.
//!
//! A reader trusts nothing in a file. It sets memory aside for what it has seen, not for what a count
//! promises, and passes every tree through the checks of [`Model::add_round`](crate::forest::Model).

pub(crate) mod convert;

mod detect;
pub use detect::Format;

mod document;

mod file;
pub use file::{Encoded, MAX_MODEL_BYTES, write_atomically, write_atomically_with};

mod lightgbm;

mod members;

mod xgboost;

/// What is wrong with a part of a file. The caller adds which part.
type Parsed<T> = Result<T, String>;

/// The start of some text from a file, short enough to quote in a message.
fn excerpt(text: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&text[..text.len().min(40)]))
}
