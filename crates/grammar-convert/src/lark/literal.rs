//! Lark's strings, regexes, ranges, special tokens and inline schemas.

use grammar_core::ir::TokenSet;

use super::tree::{Flavour, Literal};
use crate::Error;
use crate::source::Scanner;

const BAD_ESCAPE: &str = "bad escape: write \\xXX, \\uXXXX or \\UXXXXXXXX";

pub(super) fn string_or_range(
    scanner: &mut Scanner<'_>,
    flavour: Flavour,
) -> Result<Literal, Error> {
    let start = scanner.offset;
    let string = if flavour == Flavour::Python { python_string } else { json_string };
    let text = string(scanner)?;
    let ignore_case = scanner.eat("i");
    let mut ahead = *scanner;
    ahead.skip_spaces();
    if !ahead.eat("..") {
        return Ok(Literal::String { text, ignore_case });
    }
    *scanner = ahead;
    scanner.skip_spaces();
    if !matches!(scanner.peek(), Some('"' | '\'')) {
        return Err(scanner.expected("a string"));
    }
    match (text.parse(), string(scanner)?.parse()) {
        (Ok(low), Ok(high)) if low <= high => Ok(Literal::Range(low, high)),
        (Ok(_), Ok(_)) => Err(scanner.invalid("this range runs backwards", start)),
        _ => Err(scanner.invalid("each end of a range must be one character", start)),
    }
}

fn python_string(scanner: &mut Scanner<'_>) -> Result<String, Error> {
    let start = scanner.offset;
    let quote = scanner.bump().unwrap_or('"');
    match delimited(scanner, quote)? {
        Some(text) if !scanner.since(start).contains('\n') => Ok(text.replace(r"\\", r"\")),
        _ => Err(scanner.invalid("unclosed quote", start)),
    }
}

/// A string with JSON's escapes and `\xXX`. Other escapes are as in Python's lark.
fn json_string(scanner: &mut Scanner<'_>) -> Result<String, Error> {
    let opening = scanner.offset;
    let (quote, mut text) = (scanner.bump().unwrap_or('"'), String::new());
    loop {
        text.push_str(scanner.take_while(|c| c != quote && c != '\\' && c != '\n'));
        let start = scanner.offset;
        let letter = match scanner.bump() {
            Some('\\') => scanner.bump().filter(|&letter| letter != '\n'),
            Some(end) if end == quote => return Ok(text),
            _ => None,
        };
        let code = match letter.ok_or_else(|| scanner.invalid("unclosed quote", opening))? {
            'x' => scanner.hex(2),
            'U' => scanner.hex(8),
            'u' => match scanner.hex(4) {
                Some(first @ 0xD800..0xDC00) if scanner.eat("\\u") => {
                    let second = scanner.hex(4).filter(|unit| (0xDC00..0xE000).contains(unit));
                    second.map(|second| 0x1_0000 + ((first - 0xD800) << 10) + (second - 0xDC00))
                }
                unit => unit,
            },
            'b' => Some(8),
            't' => Some(9),
            'n' => Some(10),
            'f' => Some(12),
            'r' => Some(13),
            c if c == quote || "\"\\/".contains(c) => Some(c.into()),
            _ => {
                text.push_str(scanner.since(start));
                continue;
            }
        };
        let c = char::from_u32(code.ok_or_else(|| scanner.invalid(BAD_ESCAPE, start))?);
        text.push(c.ok_or_else(|| scanner.invalid("a surrogate is not a character", start))?);
    }
}

pub(super) fn regex(scanner: &mut Scanner<'_>, flavour: Flavour) -> Result<Literal, Error> {
    let start = scanner.offset;
    scanner.bump();
    let text =
        if flavour == Flavour::Python { delimited(scanner, '/')? } else { verbatim(scanner) };
    let flags = scanner.take_while(|c| "imslux".contains(c)).to_owned();
    let may_span_lines = flags.contains('x') || flavour == Flavour::Llguidance;
    match text {
        Some(text) if may_span_lines || !scanner.since(start).contains('\n') => {
            Ok(Literal::Regex { text, flags })
        }
        _ => Err(scanner.invalid("unclosed regex", start)),
    }
}

/// The text up to a slash that is not escaped, or `None` if that never comes.
fn verbatim(scanner: &mut Scanner<'_>) -> Option<String> {
    let start = scanner.offset;
    while !scanner.sees("/") {
        if scanner.bump()? == '\\' {
            scanner.bump();
        }
    }
    let text = scanner.since(start).to_owned();
    scanner.bump().map(|_| text)
}

/// The text up to `end`, or `None` if that never comes. Like lark, it replaces the escapes of
/// characters before a regex is parsed, and leaves the rest.
fn delimited(scanner: &mut Scanner<'_>, end: char) -> Result<Option<String>, Error> {
    let mut text = String::new();
    loop {
        let start = scanner.offset;
        match scanner.bump() {
            None => return Ok(None),
            Some('\n') if end != '/' => return Ok(None),
            Some(c) if c == end => return Ok(Some(text)),
            Some('\\') => {}
            Some(c) => {
                text.push(c);
                continue;
            }
        }
        let code = match scanner.bump() {
            Some('x') => scanner.hex(2),
            Some('u') => scanner.hex(4),
            Some('U') => scanner.hex(8),
            Some('n') => Some(10),
            Some('f') => Some(12),
            Some('t') => Some(9),
            Some('r') => Some(13),
            Some('"') => Some(34),
            Some('\'') if end == '\'' => Some(39),
            // lark takes a backslash before a quote to be the quote's, even the second of a pair.
            Some('\\') if end == '/' && scanner.sees("\"") => Some(92),
            _ => {
                text.push_str(scanner.since(start));
                continue;
            }
        };
        let bad = || scanner.invalid(BAD_ESCAPE, start);
        match char::from_u32(code.ok_or_else(bad)?) {
            Some(c) => text.push(c),
            None if end == '/' => text.push_str(scanner.since(start)),
            None => return Err(scanner.invalid("a surrogate is not a character", start)),
        }
    }
}

/// llguidance's `<|name|>`, `<[1-5,7]>`, `<[^1]>` or `<[*]>`.
pub(super) fn token(scanner: &mut Scanner<'_>, flavour: Flavour) -> Result<TokenSet, Error> {
    let start = scanner.offset;
    let mut set = TokenSet::default();
    if scanner.eat("<[*]>") {
        set.negated = true;
    } else if scanner.eat("<[") {
        set.negated = scanner.eat("^");
        let id = |scanner: &mut Scanner<'_>| {
            scanner.skip_spaces();
            scanner.number()?.ok_or_else(|| scanner.expected("a token id"))
        };
        while set.ids.is_empty() || scanner.eat(",") {
            let low = id(scanner)?;
            let high = if scanner.eat("-") { id(scanner)? } else { low };
            if high < low {
                return Err(scanner.invalid("this range runs backwards", start));
            }
            set.ids.push((low, high));
            scanner.skip_spaces();
        }
        if !scanner.eat("]>") {
            return Err(scanner.expected("`]>`"));
        }
    } else {
        scanner.take_while(|c| c != '>' && !c.is_whitespace());
        if !scanner.eat(">") {
            return Err(scanner.invalid("unclosed `<`", start));
        }
        set.names.push(scanner.since(start).to_owned());
    }
    set.has_special = set.negated && flavour == Flavour::Llguidance;
    Ok(set)
}

/// The text of the JSON object that comes next. Only its brackets and strings are looked at.
pub(super) fn json_object<'s>(scanner: &mut Scanner<'s>) -> Result<&'s str, Error> {
    scanner.take_while(char::is_whitespace);
    let start = scanner.offset;
    if !scanner.eat("{") {
        return Err(scanner.expected("a JSON object"));
    }
    let (mut depth, mut in_string) = (1usize, false);
    while depth > 0 {
        match scanner.bump().ok_or_else(|| scanner.invalid("unclosed `{`", start))? {
            '\\' => drop(scanner.bump()),
            '"' => in_string = !in_string,
            '{' if !in_string => depth += 1,
            '}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    Ok(scanner.since(start))
}
