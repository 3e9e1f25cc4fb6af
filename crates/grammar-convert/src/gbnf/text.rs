//! GBNF's names, strings, classes and token references.

use grammar_core::ir::{CharSet, Expr, TokenSet};

use crate::Error;
use crate::source::Scanner;

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}

pub(super) fn name<'s>(scanner: &mut Scanner<'s>) -> &'s str {
    let start = scanner.offset;
    // xgrammar allows a dot within a name; elsewhere it is llama.cpp's "any character".
    while !scanner.take_while(is_name_char).is_empty()
        && scanner.rest().strip_prefix('.').is_some_and(|rest| rest.starts_with(is_name_char))
    {
        scanner.bump();
    }
    scanner.since(start)
}

pub(super) fn skip_blanks(scanner: &mut Scanner<'_>) {
    scanner.take_while(char::is_whitespace);
    while scanner.sees("#") {
        scanner.skip_line();
        scanner.take_while(char::is_whitespace);
    }
}

pub(super) fn string(scanner: &mut Scanner<'_>) -> Result<String, Error> {
    let start = scanner.offset;
    scanner.bump();
    let mut text = String::new();
    while !scanner.eat("\"") {
        let at = scanner.offset;
        let code = code_point(scanner)?.ok_or_else(|| scanner.invalid("unclosed quote", start))?;
        let surrogate = || scanner.invalid("a surrogate is not a character", at);
        text.push(char::from_u32(code).ok_or_else(surrogate)?);
    }
    Ok(text)
}

pub(super) fn class(scanner: &mut Scanner<'_>) -> Result<Expr, Error> {
    let start = scanner.offset;
    let member = |scanner: &mut Scanner<'_>| {
        code_point(scanner)?.ok_or_else(|| scanner.invalid("unclosed `[`", start))
    };
    scanner.bump();
    let negated = scanner.eat("^");
    let mut ranges = Vec::new();
    while !scanner.eat("]") {
        let at = scanner.offset;
        let low = member(scanner)?;
        let high = if !scanner.sees("-]") && scanner.eat("-") { member(scanner)? } else { low };
        if high < low {
            return Err(scanner.invalid("this range runs backwards", at));
        }
        ranges.push((low, high));
    }
    let set = CharSet::new(ranges);
    let set = if negated { set.complement() } else { set };
    Ok(if set.is_empty() { Expr::nothing() } else { Expr::Class(set) })
}

/// The next character or escape; `None` at the end of the source.
fn code_point(scanner: &mut Scanner<'_>) -> Result<Option<u32>, Error> {
    let start = scanner.offset;
    if !scanner.eat("\\") {
        return Ok(scanner.bump().map(u32::from));
    }
    let Some(letter) = scanner.bump() else { return Ok(None) };
    let code = match letter {
        'x' => scanner.hex(2),
        'u' => scanner.hex(4),
        'U' => scanner.hex(8),
        '0' => Some(0),
        'a' => Some(7),
        'b' => Some(8),
        't' => Some(9),
        'n' => Some(10),
        'v' => Some(11),
        'f' => Some(12),
        'r' => Some(13),
        'e' => Some(27),
        _ => letter.is_ascii_punctuation().then_some(letter.into()),
    };
    code.map(Some).ok_or_else(|| {
        let error = scanner.invalid(format!("bad escape `\\{}`", letter.escape_debug()), start);
        match letter {
            'x' | 'u' | 'U' => error.with_hint("write \\xXX, \\uXXXX or \\UXXXXXXXX"),
            'd' | 'w' | 's' => error.with_hint("GBNF has no shorthands: write a class, like [0-9]"),
            _ => error,
        }
    })
}

/// `<name>` or `<[id]>`, either with `!` before it for every other token.
pub(super) fn token(scanner: &mut Scanner<'_>) -> Result<Expr, Error> {
    let mut set = TokenSet { negated: scanner.eat("!"), ..TokenSet::default() };
    let start = scanner.offset;
    if scanner.eat("<[") {
        let id = scanner.number()?.ok_or_else(|| scanner.expected("a token id"))?;
        if !scanner.eat("]>") {
            return Err(scanner.expected("`]>`"));
        }
        set.ids.push((id, id));
    } else if scanner.eat("<") {
        scanner.take_while(|c| c != '>' && c != '\n');
        if !scanner.eat(">") {
            return Err(scanner.invalid("unclosed `<`", start));
        }
        set.names.push(scanner.since(start).to_owned());
    } else {
        return Err(scanner.expected("a token after `!`"));
    }
    Ok(Expr::Token(set.into()))
}
