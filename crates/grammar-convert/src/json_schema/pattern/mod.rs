//! ECMA-262 patterns, as the set of strings in which they find a match.
//!
//! The syntax is that of the `u` flag, with the leniency of browsers where that is unambiguous:
//! `\-` or `\_` anywhere, a lone `{` or `]`, `[\w-.]`. A leading `(?i)` is read as `(?i:...)`,
//! which is what it means to every engine that has it.

mod assertions;
mod classes;

use self::assertions::{Before, Fragment};
use crate::ir::{CharSet, Expr};
use crate::{Error, Reader};

/// Returns the work that it took as well.
pub(super) fn parse(source: &str, reader: &Reader) -> Result<(Expr, usize), Error> {
    let mut parser = Parser { rest: source, reader, depth: 0, ignores_case: false, nodes: 0 };
    parser.ignores_case = parser.take("(?i)");
    let whole = parser.alternatives().and_then(|whole| match parser.rest {
        "" => Ok((whole.search(&mut parser.nodes)?, parser.nodes / 4)),
        _ => Err(Error::invalid("a `)` without its `(`")),
    });
    whole.map_err(|error| {
        let (shown, more) = source.split_at(source.floor_char_boundary(80));
        let ellipsis = if more.is_empty() { "" } else { "…" };
        Error::new(
            error.kind(),
            format!("the pattern `{shown}{ellipsis}` cannot be enforced: {}", error.message()),
        )
    })
}

struct Parser<'a> {
    rest: &'a str,
    reader: &'a Reader,
    depth: usize,
    ignores_case: bool,
    /// The nodes of all the expressions that assertions have made.
    nodes: usize,
}

impl Parser<'_> {
    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).inspect(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        chars.next().inspect(|_| self.rest = chars.as_str())
    }

    fn alternatives(&mut self) -> Result<Fragment, Error> {
        let mut alternatives = vec![self.sequence()?];
        while self.take("|") {
            alternatives.push(self.sequence()?);
        }
        Ok(Fragment::choice(alternatives))
    }

    fn sequence(&mut self) -> Result<Fragment, Error> {
        let (mut parts, mut word) = (Vec::new(), String::new());
        while !self.rest.starts_with(['|', ')'])
            && let Some(c) = self.next()
        {
            let is_ordinary = !matches!(c, '^' | '$' | '.' | '(' | '[' | '\\' | '*' | '+' | '?');
            if is_ordinary && !self.ignores_case && !self.rest.starts_with(['*', '+', '?', '{']) {
                word.push(c);
                continue;
            }
            if !word.is_empty() {
                parts.push(Expr::literal(&std::mem::take(&mut word)).into());
            }
            let atom = self.atom(c)?;
            parts.push(match self.quantifier()? {
                Some((min, max)) => atom.repeat(min, max, &mut self.nodes)?,
                None => atom,
            });
        }
        parts.push(Expr::literal(&word).into());
        Fragment::sequence(parts)
    }

    fn atom(&mut self, first: char) -> Result<Fragment, Error> {
        Ok(match first {
            '^' => Fragment::after(Before::start()),
            '$' => Fragment::end(),
            '.' => Expr::Class(CharSet::of("\n\r\u{2028}\u{2029}").complement()).into(),
            '(' => self.group()?,
            '[' => Expr::Class(self.class()?).into(),
            '\\' if self.take("b") => Fragment::boundary(&self.word(), true),
            '\\' if self.take("B") => Fragment::boundary(&self.word(), false),
            '\\' if self.rest.starts_with("k<")
                || self.rest.starts_with(|c| matches!(c, '1'..='9')) =>
            {
                return Err(Error::unsupported("it has a back-reference"));
            }
            '\\' => self.escape().map(|member| Expr::Class(self.set_of(member)))?.into(),
            '*' | '+' | '?' => {
                return Err(Error::invalid(format!("a `{first}` has nothing to repeat")));
            }
            _ if self.ignores_case => Expr::Class(self.range(first.into(), first.into())).into(),
            _ => Expr::literal(first.encode_utf8(&mut [0; 4])).into(),
        })
    }

    fn group(&mut self) -> Result<Fragment, Error> {
        // Each level is a few levels of the expression, which sits inside a schema's.
        self.depth += 2;
        if self.depth > self.reader.max_nesting {
            return Err(self.reader.too_deep());
        }
        let kind = ["?:", "?i:", "?-i:", "?=", "?!", "?<=", "?<!", "?<", "?P<", "?"]
            .into_iter()
            .find(|kind| self.take(kind));
        let ignored_case = self.ignores_case;
        match kind {
            Some(kind @ ("?i:" | "?-i:")) => self.ignores_case = kind == "?i:",
            Some("?") => {
                return Err(Error::unsupported(
                    "it has an unknown kind of group, or flags other than `(?i:...)` and a leading `(?i)`",
                ));
            }
            Some("?<" | "?P<") => {
                self.rest = self.rest.split_once('>').map_or("", |(_, rest)| rest)
            }
            _ => {}
        }
        let inner = self.alternatives()?;
        if !self.take(")") {
            return Err(Error::invalid("a `(` is not closed"));
        }
        (self.depth, self.ignores_case) = (self.depth - 2, ignored_case);
        match kind {
            Some(kind @ ("?=" | "?!")) => inner.ahead(kind == "?=", &mut self.nodes),
            Some(kind @ ("?<=" | "?<!")) => inner.behind(kind == "?<="),
            _ => Ok(inner),
        }
    }

    fn quantifier(&mut self) -> Result<Option<(u32, Option<u32>)>, Error> {
        let simple = [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))];
        let counts = simple
            .into_iter()
            .find(|(sign, _)| self.take(sign))
            .map(|(_, counts)| counts)
            .or_else(|| self.counts());
        // Laziness changes where a match ends, not whether there is one.
        if counts.is_some() {
            self.take("?");
        }
        match counts {
            Some((min, Some(max))) if min > max => {
                Err(Error::invalid("a repeat's counts are out of order"))
            }
            _ => Ok(counts),
        }
    }

    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        let inside = self.rest.strip_prefix('{')?;
        let (counts, rest) =
            inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',')?);
        let number = |digits: &str| {
            (!digits.is_empty() && !digits.contains(','))
                .then(|| digits.parse().unwrap_or(u32::MAX).min(u32::MAX - 1))
        };
        let counts = match counts.split_once(',') {
            None => number(counts).map(|count| (count, Some(count)))?,
            Some((min, "")) => (number(min)?, None),
            Some((min, max)) => (number(min)?, Some(number(max)?)),
        };
        self.rest = rest.strip_prefix('}')?;
        Some(counts)
    }
}
