//! GBNF's strings, classes and token references.

use crate::Error;
use crate::ir::{CharSet, Expr, TokenSet};
use crate::scanner::Scanner;

pub(super) fn string(scanner: &mut Scanner<'_>) -> Result<Expr, Error> {
    let start = scanner.offset;
    scanner.bump();
    let mut text = String::new();
    while !scanner.eat("\"") {
        let at = scanner.offset;
        let code = code_point(scanner)?.ok_or_else(|| scanner.invalid("unclosed quote", start))?;
        let surrogate = || scanner.invalid("a surrogate is not a character", at);
        text.push(char::from_u32(code).ok_or_else(surrogate)?);
    }
    Ok(Expr::literal(&text))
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

/// The arguments of xgrammar's `Token(1, 2)` or `ExcludeToken(1, 2)`.
pub(super) fn token_ids(scanner: &mut Scanner<'_>, negated: bool) -> Result<Expr, Error> {
    let mut ids = Vec::new();
    while scanner.eat(if ids.is_empty() { "(" } else { "," }) {
        scanner.take_while(char::is_whitespace);
        let id = scanner.number()?.ok_or_else(|| scanner.expected("a token id"))?;
        ids.push((id, id));
        scanner.take_while(char::is_whitespace);
    }
    if !scanner.eat(")") {
        return Err(scanner.expected("`)`"));
    }
    Ok(Expr::Token(TokenSet { ids, negated, ..TokenSet::default() }.into()))
}
