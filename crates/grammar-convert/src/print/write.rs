//! The text of plain rules.

use grammar_core::ir::{CharSet, Expr, Rule, RuleId, TokenSet};

use super::Dialect;
use super::names::names;
use crate::Error;

/// The most token ids that a range is written out as.
const MAX_IDS: usize = 100_000;

pub(super) fn write(
    rules: &[Rule],
    start: RuleId,
    dialect: Dialect,
    max_bytes: usize,
) -> Result<String, Error> {
    let names = names(rules, start, dialect);
    let mut writer = Writer { dialect, names: &names, max_bytes, text: String::new() };
    let others = (0..rules.len()).filter(|&index| index != start.index());
    for index in [start.index()].into_iter().chain(others) {
        writer.text += &names[index];
        writer.text += if dialect == Dialect::Lark { ": " } else { " ::= " };
        writer.expr(&rules[index].body, Position::Alternative)?;
        writer.text.truncate(writer.text.trim_end_matches(' ').len());
        writer.text.push('\n');
    }
    writer.check_size()?;
    Ok(writer.text)
}

/// Where an expression stands, from where it binds most loosely to where most tightly.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Position {
    Alternative,
    Part,
    Repeated,
}

struct Writer<'n> {
    dialect: Dialect,
    names: &'n [String],
    max_bytes: usize,
    text: String,
}

impl Writer<'_> {
    fn check_size(&self) -> Result<(), Error> {
        if self.text.len() > self.max_bytes {
            let limit = self.max_bytes;
            return Err(Error::limit(format!("the output passes the size limit of {limit} bytes")));
        }
        Ok(())
    }

    fn expr(&mut self, expr: &Expr, position: Position) -> Result<(), Error> {
        self.check_size()?;
        let own = match expr {
            Expr::Choice(list) if !list.is_empty() => Position::Alternative,
            Expr::Seq(_) | Expr::Repeat { .. } => Position::Part,
            _ => Position::Repeated,
        };
        self.text += if own < position { "(" } else { "" };
        match expr {
            _ if expr.is_nothing() => self.class(&CharSet::of("")),
            Expr::Literal(text) => self.literal(text),
            Expr::Class(set) => self.class(set),
            Expr::Rule(rule) => self.text += &self.names[rule.index()],
            Expr::Token(set) => self.text += &token(set, self.dialect)?,
            Expr::Seq(list) | Expr::Choice(list) => {
                let joint = if own == Position::Part { " " } else { " | " };
                for (index, operand) in list.iter().enumerate() {
                    self.text += if index > 0 { joint } else { "" };
                    self.expr(operand, own)?;
                }
            }
            Expr::Repeat { body, min, max } => {
                self.expr(body, Position::Repeated)?;
                self.text += &bounds(*min, *max, self.dialect);
            }
            _ => unreachable!("only plain rules are written"),
        }
        self.text += if own < position { ")" } else { "" };
        Ok(())
    }

    fn literal(&mut self, text: &str) {
        if text.is_empty() && self.dialect == Dialect::Lark {
            return;
        }
        self.text.push('"');
        text.chars().for_each(|c| self.character(c.into(), "\\\""));
        self.text.push('"');
    }

    fn class(&mut self, set: &CharSet) {
        let is_lark = self.dialect == Dialect::Lark;
        let (own, other) = (bridged(set), bridged(&set.complement()));
        // xgrammar turns a class of one character into a string, and ends a string at a NUL.
        let is_lost = self.dialect == Dialect::Ebnf && own == [(0, 0)];
        let negated = own.is_empty() || is_lost || set.contains(char::MAX) && !other.is_empty();
        let mut ranges = if negated { other } else { own };
        // It also reads `\x` with as many digits as follow, so no digit comes after one.
        let is_digit = |code: u32| char::from_u32(code).is_some_and(|c| c.is_ascii_hexdigit());
        let is_escaped = |code: u32| {
            char::from_u32(code).is_some_and(|c| {
                swallows_digits(c, self.dialect)
                    || self.dialect == Dialect::Gbnf && "-^".contains(c)
            })
        };
        if ranges.windows(2).any(|pair| is_escaped(pair[0].1) && is_digit(pair[1].0)) {
            ranges.sort_by_key(|&(low, _)| !is_digit(low));
        }
        self.text += if is_lark { "/[" } else { "[" };
        self.text += if negated { "^" } else { "" };
        for (low, high) in ranges {
            self.class_member(low);
            self.text += if high > low + 1 { "-" } else { "" };
            if high > low {
                self.class_member(high);
            }
        }
        self.text += if is_lark { "]/" } else { "]" };
    }

    fn class_member(&mut self, code: u32) {
        match (self.dialect, char::from_u32(code)) {
            (Dialect::Lark, _) => self.character(code, "\\[]^-/"),
            // llama.cpp has no `\-` or `\^`.
            (Dialect::Gbnf, Some('-' | '^')) => self.numeric_escape(code),
            _ => self.character(code, "\\[]^-"),
        }
    }

    /// `special` are the characters that take a backslash here.
    fn character(&mut self, code: u32, special: &str) {
        let c = char::from_u32(code).unwrap_or_default();
        let is_visible = c.is_ascii() || c.escape_debug().len() == 1;
        match c {
            '\n' => self.text += "\\n",
            '\r' => self.text += "\\r",
            '\t' => self.text += "\\t",
            _ if special.contains(c) => self.text.extend(['\\', c]),
            _ if c.is_control() || !is_visible => self.numeric_escape(code),
            _ => self.text.push(c),
        }
    }

    fn numeric_escape(&mut self, code: u32) {
        self.text += &match code {
            ..0x80 => format!("\\x{code:02X}"),
            0x80..0x1_0000 => format!("\\u{code:04X}"),
            _ => format!("\\U{code:08X}"),
        };
    }
}

/// Whether xgrammar would take a hex digit after this character for part of its escape. It prints
/// and rereads a grammar to compile it, with `\x` for all of Latin-1's upper half.
pub(super) fn swallows_digits(c: char, dialect: Dialect) -> bool {
    let is_control = c.is_ascii_control() && !matches!(c, '\n' | '\r' | '\t');
    match dialect {
        Dialect::Gbnf => is_control,
        Dialect::Ebnf => is_control || ('\u{80}'..='\u{ff}').contains(&c),
        Dialect::Lark => false,
    }
}

/// The set's ranges, joined across the surrogates, which no text holds.
fn bridged(set: &CharSet) -> Vec<(u32, u32)> {
    let mut ranges = set.ranges().to_vec();
    ranges.dedup_by(|next, kept| {
        let bridges = (kept.1, next.0) == (0xD7FF, 0xE000);
        if bridges {
            kept.1 = next.1;
        }
        bridges
    });
    ranges
}

fn bounds(min: u32, max: Option<u32>, dialect: Dialect) -> String {
    match (min, max, dialect) {
        (0, None, _) => "*".to_owned(),
        (1, None, _) => "+".to_owned(),
        (0, Some(1), _) => "?".to_owned(),
        (_, None, _) => format!("{{{min},}}"),
        (_, Some(max), Dialect::Lark) if max == min => format!("~{min}"),
        (_, Some(max), Dialect::Lark) => format!("~{min}..{max}"),
        (_, Some(max), _) if max == min => format!("{{{min}}}"),
        (_, Some(max), _) => format!("{{{min},{max}}}"),
    }
}

fn token(set: &TokenSet, dialect: Dialect) -> Result<String, Error> {
    let refuse = |what: &str| Err(Error::unsupported(format!("{dialect} cannot say {what}")));
    let is_writable = |name: &&String| {
        let inside = name.strip_prefix('<').and_then(|name| name.strip_suffix('>'));
        dialect != Dialect::Ebnf
            && inside.is_some_and(|inside| {
                !inside.starts_with('[')
                    && !inside.contains(|c: char| c == '>' || c.is_whitespace())
            })
    };
    if let Some(name) = set.names.iter().find(|name| !is_writable(name)) {
        return refuse(&format!("the token `{name}` by its name; refer to it by its id"));
    }
    let mut ways = set.names.clone();
    let ids = || set.ids.iter().flat_map(|&(low, high)| low..=high);
    if dialect != Dialect::Lark && ids().nth(MAX_IDS).is_some() {
        return refuse(&format!("a range of more than {MAX_IDS} token ids"));
    }
    match dialect {
        Dialect::Gbnf => ways.extend(ids().map(|id| format!("<[{id}]>"))),
        Dialect::Ebnf if !set.ids.is_empty() => {
            let ids = Vec::from_iter(ids().map(|id| id.to_string())).join(", ");
            return Ok(format!("{}({ids})", if set.negated { "ExcludeToken" } else { "Token" }));
        }
        Dialect::Lark if set.negated && set.names.is_empty() && set.ids.is_empty() => {
            return Ok("<[*]>".to_owned());
        }
        Dialect::Lark if !set.ids.is_empty() => {
            let range = |&(low, high): &(u32, u32)| match low == high {
                true => low.to_string(),
                false => format!("{low}-{high}"),
            };
            let ranges = Vec::from_iter(set.ids.iter().map(range)).join(",");
            ways.push(format!("<[{}{ranges}]>", if set.negated { "^" } else { "" }));
        }
        _ => {}
    }
    match (&*ways, set.negated, dialect) {
        ([only], false, _) => Ok(only.clone()),
        ([_, ..], false, _) => Ok(format!("({})", ways.join(" | "))),
        ([only], true, Dialect::Gbnf) => Ok(format!("!{only}")),
        ([only], true, Dialect::Lark) if set.names.is_empty() => Ok(only.clone()),
        _ => refuse("this set of tokens: every token but those listed"),
    }
}
