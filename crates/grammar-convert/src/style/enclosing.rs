//! The markers around a schema's text, which a server's parser would act on inside a string too.
//!
//! A marker is kept as a *pattern*: its text, in which a space stands for any whitespace or none.

use grammar_core::ir::{CharSet, Expr};

/// No marker is longer.
const MAX_BYTES: usize = 64;

/// The markers in a fixed text. `<tool_call>\n<function=f>` has `<tool_call>` and `<function=`, which
/// starts a call of any tool.
pub(crate) fn markers_in(text: &str) -> impl Iterator<Item = &str> {
    text.char_indices().filter_map(|(start, first)| {
        let ends: &[char] = match first {
            '<' => &['>', '='],
            '[' => &[']'],
            '◁' => &['▷'],
            _ => return None,
        };
        let rest = &text[start..text.floor_char_boundary(start + MAX_BYTES)];
        let (length, end) = rest.match_indices(ends).next()?;
        let name = &rest[first.len_utf8()..length];
        let is_name = match first {
            '[' => name.chars().all(|c| c.is_ascii_uppercase() || matches!(c, '_' | '/')),
            _ => !name.contains(['<', '\n']) && !name.starts_with(' '),
        };
        (is_name && name.contains(char::is_alphabetic)).then(|| &rest[..length + end.len()])
    })
}

/// The same for the text that ends a tag. If that has no brackets, as in `END`, it is the marker.
pub(crate) fn markers_in_end(text: &str) -> impl Iterator<Item = &str> {
    let word = text.trim_matches(|c: char| c.is_whitespace() || "}])\",;".contains(c));
    let is_marker = (3..=MAX_BYTES).contains(&word.len()) && !word.contains(['"', '\\']);
    markers_in(text).chain((is_marker && markers_in(text).next().is_none()).then_some(word))
}

/// What a parser written in Python takes for whitespace.
pub(crate) fn whitespace() -> CharSet {
    let ranges = [('\t', '\r'), ('\u{1c}', ' '), ('\u{2000}', '\u{200a}')];
    CharSet::new(ranges)
        .union(&CharSet::of("\u{85}\u{a0}\u{1680}\u{2028}\u{2029}\u{202f}\u{205f}\u{3000}"))
}

pub(crate) fn is_whitespace(c: char) -> bool {
    c.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&c)
}

/// The texts of a pattern.
pub(crate) fn spellings(pattern: &str) -> Expr {
    let mut parts = Vec::new();
    for piece in pattern.split(' ').filter(|piece| !piece.is_empty()) {
        parts.extend((!parts.is_empty()).then(|| Expr::Class(whitespace()).star()));
        parts.push(Expr::literal(piece));
    }
    Expr::seq(parts)
}

/// Whether the text holds one of a pattern's.
pub(crate) fn is_in(pattern: &str, text: &str) -> bool {
    let first = pattern.chars().next();
    text.match_indices(|c| Some(c) == first).any(|(start, _)| {
        let mut pieces = pattern.split(' ');
        let after = |rest, piece| str::trim_start_matches(rest, is_whitespace).strip_prefix(piece);
        pieces.try_fold(&text[start..], after).is_some()
    })
}
