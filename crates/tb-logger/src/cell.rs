//! Text in a CSV cell.

use std::borrow::Cow;

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub(crate) fn inert(text: &str) -> Cow<'_, str> {
    let is_formula = text.starts_with(['\t', '\r'])
        || text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}").into() } else { text.into() }
}
