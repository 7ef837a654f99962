//! Pictures of a model, as SVG documents.
//!
//! Text is set in the viewer's monospace font, so its width is known without any font being installed.

mod importance;
pub use importance::importance;

mod tree;
pub use tree::tree;

use svg::Document;
use svg::node::element::{Rectangle, Text};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const FONT_SIZE: f32 = 13.0;
/// Monospace fonts are 0.6 of their size wide, or a little less.
const CHARACTER_WIDTH: f32 = 0.61 * FONT_SIZE;
const MARGIN: f32 = 20.0;
/// The height above the picture that the title takes.
const TITLE_HEIGHT: f32 = 52.0;
const INK: &str = "#1f2933";
const FAINT_INK: &str = "#616e7c";

/// A white page with a title, around a picture of this size that starts at `(MARGIN, TITLE_HEIGHT)`.
fn page(title: &str, width: f32, height: f32) -> Document {
    let width = (width.max(text_width(title)) + 2.0 * MARGIN).ceil();
    let height = (height + TITLE_HEIGHT + MARGIN).ceil();
    Document::new()
        .set("viewBox", (0, 0, width, height))
        .set("width", width)
        .set("height", height)
        .set("font-family", "DejaVu Sans Mono, Menlo, Consolas, monospace")
        .set("font-size", FONT_SIZE)
        .set("fill", INK)
        .add(Rectangle::new().set("width", width).set("height", height).set("fill", "white"))
        .add(text(title, MARGIN, MARGIN + 4.0).set("font-weight", "bold"))
}

/// A line that starts at `x` and is centred on `y`.
fn text(content: &str, x: f32, y: f32) -> Text {
    Text::new(content).set("x", x).set("y", y + 0.35 * FONT_SIZE)
}

fn text_width(content: &str) -> f32 {
    content.width() as f32 * CHARACTER_WIDTH
}

/// A user's text in at most `columns` columns, without the characters that XML forbids.
fn fit(name: &str, columns: usize) -> String {
    let (mut fitted, mut used) = (String::new(), 0);
    for c in name.chars() {
        let c = if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { c };
        used += c.width().unwrap_or(0);
        if used > columns {
            fitted.push('…');
            break;
        }
        fitted.push(c);
    }
    fitted
}

/// A number with about four significant digits.
fn rounded(value: f64) -> String {
    let short: f64 = format!("{value:.3e}").parse().unwrap_or(value);
    match value.abs() {
        1e3..1e7 => format!("{value:.0}"),
        0.0 | 1e-3..1e3 => short.to_string(),
        _ => format!("{short:e}"),
    }
}
