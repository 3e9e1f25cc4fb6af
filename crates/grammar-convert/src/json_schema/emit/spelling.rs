//! How strings and keys are written in JSON.

use grammar_core::ir::{Expr, text_steps};

use super::Emitter;
use crate::Error;
use crate::languages::free_text;

/// Whether each byte is a character that is only ever written as itself.
const PLAIN: [bool; 256] = {
    let (mut plain, mut byte) = ([false; 256], b' ');
    while byte <= b'~' {
        plain[byte as usize] = !matches!(byte, b'"' | b'\\' | b'/');
        byte += 1;
    }
    plain
};

impl Emitter<'_, '_> {
    /// The JSON strings with these values.
    pub(super) fn json_strings(&mut self, values: Expr) -> Result<Expr, Error> {
        let may_start_in_escape = |text: &String| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '/')
                || text.contains(['\\', '"'])
        };
        self.schema.spend(self.forbidden.steps())?;
        let may_have_marker = self.forbidden.may_have_marker_in(&values);
        let texts = &self.forbidden.texts;
        let strings = if values.is_anything() || texts.iter().any(may_start_in_escape) {
            self.json_without_excluded(values.json_string())
        } else if self.forbidden.may_have_text_in(&values) {
            // Masks are far cheaper when a length or a pattern meets the exclusion inside the string.
            Expr::and([values, free_text::without(texts)]).json_string()
        } else {
            values.json_string()
        };
        Ok(if may_have_marker { self.json_without_markers(strings) } else { strings })
    }

    /// Only the spelling is kept from the parser: `\u003c` may stand for a marker's `<`.
    fn json_without_markers(&self, strings: Expr) -> Expr {
        Expr::and([strings, self.forbidden.unmarked.clone()])
    }

    /// Listed strings or a declared key, in JSON.
    pub(super) fn json_texts(&mut self, texts: &[&str]) -> Expr {
        if self.schema.reader.options.is_for_generation() || self.forbidden.count() > 0 {
            return Expr::choice(texts.iter().map(|text| self.json_text(text)).collect::<Vec<_>>());
        }
        self.schema.try_to_spend(texts.iter().map(|text| 1 + text_steps(text)).sum());
        Expr::choice(texts.iter().map(|text| Expr::literal(text))).json_string()
    }

    fn json_text(&mut self, text: &str) -> Expr {
        // A character that has several spellings becomes a choice of them.
        let is_plain = text.bytes().all(|byte| PLAIN[usize::from(byte)]);
        let is_special = |&c: &char| !PLAIN.get(c as usize).is_some_and(|&plain| plain);
        let choices = if is_plain { 0 } else { text.chars().filter(is_special).count() };
        if !self.schema.try_to_spend((1 + self.forbidden.count()) * text_steps(text) + 16 * choices)
        {
            return Expr::nothing();
        }
        let spellings = match is_plain {
            _ if self.forbidden.has_marker_in(text) => {
                self.json_without_markers(Expr::literal(text).json_string())
            }
            true => Expr::literal(&["\"", text, "\""].concat()),
            false => string(text),
        };
        let has_backslash = self.forbidden.texts.iter().any(|excluded| excluded.contains('\\'));
        if !has_backslash && !self.forbidden.has_text_in(text) {
            return spellings;
        }
        // A listed string has few spellings, and every one of them may be forbidden.
        let allowed = self.json_without_excluded(spellings);
        if self.schema.has_sentence(&allowed) == Ok(false) {
            self.warn_of_lost(text);
            return Expr::nothing();
        }
        allowed
    }

    /// Those of some JSON strings that do not spell an excluded text between their quotes.
    fn json_without_excluded(&self, strings: Expr) -> Expr {
        let quote = Expr::literal("\"");
        match *self.forbidden.texts {
            [] => strings,
            _ => Expr::and([
                strings,
                Expr::seq([quote.clone(), free_text::without(&self.forbidden.texts), quote]),
            ]),
        }
    }
}

/// A declared key or a constant, only in the ways that JSON writers use. Allowing `\u0061` for `a`
/// would leave a model a choice at every character, and an engine nothing to skip.
fn string(value: &str) -> Expr {
    let (mut parts, mut run) = (Vec::new(), String::with_capacity(value.len() + 2));
    run.push('"');
    for c in value.chars() {
        let short = match c {
            '"' | '\\' => {
                run.extend(['\\', c]);
                continue;
            }
            '/' => Some("\\/"),
            ' '..='~' => {
                run.push(c);
                continue;
            }
            '\u{8}' => Some("\\b"),
            '\u{c}' => Some("\\f"),
            '\n' => Some("\\n"),
            '\r' => Some("\\r"),
            '\t' => Some("\\t"),
            _ => None,
        };
        let mut ways: Vec<String> =
            (c >= ' ').then(|| c.to_string()).into_iter().chain(short.map(str::to_owned)).collect();
        if c != '/' {
            let units = c.encode_utf16(&mut [0; 2]).to_vec();
            ways.push(units.iter().map(|unit| format!("\\u{unit:04x}")).collect());
            ways.push(units.iter().map(|unit| format!("\\u{unit:04X}")).collect());
            ways.dedup();
        }
        parts.push(Expr::literal(&std::mem::take(&mut run)));
        parts.push(Expr::choice(ways.iter().map(|way| Expr::literal(way))));
    }
    run.push('"');
    if parts.is_empty() {
        return Expr::literal(&run);
    }
    parts.push(Expr::literal(&run));
    Expr::seq(parts)
}
