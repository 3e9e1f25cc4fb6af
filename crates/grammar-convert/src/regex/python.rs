//! The syntax of Python's `re`, with `\p{..}` as well.

use std::sync::LazyLock;

use grammar_core::ir::CharSet;
use grammar_core::{Fuel, OutOfFuel};

use crate::automaton::pattern::{
    BYTE_WORK, Neighbour, PROPERTY_WORK, Pattern, fold_case, unicode_class,
};
use crate::source::Scanner;
use crate::{Error, Reader};

static WORD: LazyLock<CharSet> = LazyLock::new(|| class_of(r"[\p{L}\p{N}_]"));
static DIGIT: LazyLock<CharSet> = LazyLock::new(|| class_of(r"\p{Nd}"));
static SPACE: LazyLock<CharSet> = LazyLock::new(|| class_of(r"[\s\x1c-\x1f]"));

fn class_of(class: &str) -> CharSet {
    unicode_class(class).expect("regex-syntax has its Unicode tables")
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    ascii: bool,
    ascii_digits: bool,
    ignore_case: bool,
    multi_line: bool,
    dot_all: bool,
    verbose: bool,
}

impl Flags {
    /// Python's defaults, except that `\d` is ASCII unless `(?u)` is given.
    pub fn with_ascii_digits() -> Self {
        Self { ascii_digits: true, ..Self::default() }
    }

    pub fn set(&mut self, letters: &str, on: bool) -> Result<(), Error> {
        for letter in letters.chars() {
            match letter {
                'a' => self.ascii = on,
                'u' => (self.ascii, self.ascii_digits) = (!on, false),
                'i' => self.ignore_case = on,
                'm' => self.multi_line = on,
                's' => self.dot_all = on,
                'x' => self.verbose = on,
                _ => return Err(unsupported(&format!("the regex flag `{letter}` is"))),
            }
        }
        Ok(())
    }

    /// The set with, where case is ignored, the other cases of its characters.
    pub fn fold(self, set: CharSet, fuel: &Fuel) -> Result<CharSet, OutOfFuel> {
        if !self.ignore_case {
            return Ok(set);
        }
        if self.ascii {
            let letters = ('a'..='z').map(|c| [c, c.to_ascii_uppercase()]);
            let pairs = letters.filter(|pair| pair.iter().any(|&c| set.contains(c)));
            fuel.spend(10 + set.ranges().len())?;
            return Ok(set.union(&CharSet::new(pairs.flatten().map(|c| (c, c)))));
        }
        // Python takes the Turkish dotted and dotless letters for `i`; Unicode's folding does not.
        let kinds_of_i = "iI\u{130}\u{131}";
        let has_i = kinds_of_i.chars().any(|c| set.contains(c));
        Ok(fold_case(&set, fuel)?.union(&CharSet::of(if has_i { kinds_of_i } else { "" })))
    }
}

fn unsupported(subject: &str) -> Error {
    Error::unsupported(format!("{subject} not supported"))
}

pub(crate) struct Parsed {
    /// The alternatives at the top.
    pub branches: Vec<Pattern>,
    /// How deeply its groups nest.
    pub height: usize,
    /// The first notation in a class that the `regex` crate reads as more than characters.
    pub set_operation: Option<&'static str>,
}

/// An error that has no line and column yet, since the regex may be part of a larger source.
pub(crate) struct ParseError {
    pub error: Error,
    /// In bytes from the start of the regex.
    pub offset: usize,
}

pub(crate) fn parse(
    reader: &Reader,
    text: &str,
    flags: Flags,
    fuel: &Fuel,
) -> Result<Parsed, ParseError> {
    let scanner = Scanner::new(text);
    let mut parser =
        Parser { reader, scanner, flags, fuel, height: 0, item: 0, set_operation: None };
    let branches = parser.spend(BYTE_WORK * text.len()).and_then(|()| parser.branches(0));
    let branches = branches.map_err(|error| ParseError { error, offset: parser.item })?;
    if parser.scanner.peek().is_some() {
        let error = Error::invalid("this `)` closes no group");
        return Err(ParseError { error, offset: parser.scanner.offset });
    }
    Ok(Parsed { branches, height: parser.height, set_operation: parser.set_operation })
}

enum Member {
    Code(u32),
    Set(CharSet),
}

struct Parser<'a> {
    reader: &'a Reader,
    scanner: Scanner<'a>,
    flags: Flags,
    fuel: &'a Fuel,
    height: usize,
    /// Where the item that is being read begins.
    item: usize,
    set_operation: Option<&'static str>,
}

impl Parser<'_> {
    fn branches(&mut self, depth: usize) -> Result<Vec<Pattern>, Error> {
        let (mut branches, mut parts) = (Vec::new(), Vec::new());
        let mut can_repeat = false;
        loop {
            self.skip_verbose_space();
            self.item = self.scanner.offset;
            if let Some((min, max)) = self.bounds()? {
                let body = parts.pop().filter(|_| std::mem::take(&mut can_repeat));
                let body = body.ok_or_else(|| Error::invalid("there is nothing to repeat"))?;
                if self.scanner.sees("+") {
                    return Err(unsupported("possessive repeats are"));
                }
                let lazy = self.scanner.eat("?");
                parts.push(Pattern::Repeat { body: Box::new(body), min, max, lazy });
            } else if self.scanner.eat("|") {
                branches.push(Pattern::seq(std::mem::take(&mut parts)));
            } else if matches!(self.scanner.peek(), None | Some(')')) {
                branches.push(Pattern::seq(parts));
                return Ok(branches);
            } else if let Some(part) = self.item(depth)? {
                parts.push(part);
                can_repeat = true;
            }
        }
    }

    fn skip_verbose_space(&mut self) {
        while self.flags.verbose {
            self.scanner.take_while(|c| matches!(c, ' ' | '\t'..='\r'));
            if !self.scanner.sees("#") {
                return;
            }
            self.scanner.skip_line();
        }
    }

    /// A brace that does not begin bounds is a character.
    fn bounds(&mut self) -> Result<Option<(u32, Option<u32>)>, Error> {
        for (symbol, bounds) in [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))] {
            if self.scanner.eat(symbol) {
                return Ok(Some(bounds));
            }
        }
        let mut ahead = self.scanner;
        if !ahead.eat("{") {
            return Ok(None);
        }
        let inside = ahead.take_while(|c| c.is_ascii_digit() || c == ',');
        if inside.is_empty() || inside.matches(',').count() > 1 || !ahead.sees("}") {
            return Ok(None);
        }
        self.scanner.braced_bounds().map(Some)
    }

    /// `None` for a comment or a change of flags.
    fn item(&mut self, depth: usize) -> Result<Option<Pattern>, Error> {
        if self.scanner.eat("(") {
            return self.group(depth);
        }
        self.leaf().map(Some)
    }

    #[inline(never)]
    fn leaf(&mut self) -> Result<Pattern, Error> {
        let line_ends = if self.flags.multi_line { "\n" } else { "" };
        let member = match self.scanner.bump().unwrap_or_default() {
            '[' => Member::Set(self.class()?),
            '.' => {
                Member::Set(CharSet::of(if self.flags.dot_all { "" } else { "\n" }).complement())
            }
            '^' => return Ok(Pattern::Behind(Neighbour::edge_or(line_ends))),
            '$' if self.flags.multi_line => return Ok(Pattern::Ahead(Neighbour::edge_or("\n"))),
            '$' => return Ok(end_or_final_newline()),
            '\\' if self.scanner.eat("A") => return Ok(Pattern::Behind(Neighbour::edge_or(""))),
            '\\' if self.scanner.eat("Z") || self.scanner.eat("z") => {
                return Ok(Pattern::Ahead(Neighbour::edge_or("")));
            }
            '\\' if self.scanner.eat("b") => return self.word_boundary(false),
            '\\' if self.scanner.eat("B") => return self.word_boundary(true),
            '\\' => self.escape(false)?,
            c => Member::Code(c.into()),
        };
        Ok(match member {
            Member::Set(set) => Pattern::class(set),
            Member::Code(code) => match char::from_u32(code) {
                Some(c) if !self.flags.ignore_case => Pattern::Char(c),
                _ => Pattern::class(self.fold(CharSet::new([(code, code)]))?),
            },
        })
    }

    fn word_boundary(&mut self, negated: bool) -> Result<Pattern, Error> {
        let word = self.word();
        self.spend(word.ranges().len()).map(|()| Pattern::word_boundary(word, negated))
    }

    fn fold(&mut self, set: CharSet) -> Result<CharSet, Error> {
        self.flags.fold(set, self.fuel).map_err(|_| self.reader.too_much_work())
    }

    fn group(&mut self, depth: usize) -> Result<Option<Pattern>, Error> {
        let (start, outer) = (self.item, self.flags);
        if depth >= self.reader.options.max_nesting {
            return Err(self.reader.too_deep());
        }
        self.height = self.height.max(depth + 1);
        let look = ["?=", "?!", "?<=", "?<!"].into_iter().find(|kind| self.scanner.eat(kind));
        if look.is_none() && self.scanner.eat("?") && !self.extension()? {
            return Ok(None);
        }
        let inner = Pattern::choice(self.branches(depth + 1)?);
        (self.item, self.flags) = (start, outer);
        if !self.scanner.eat(")") {
            return Err(Error::invalid("unclosed `(`"));
        }
        Ok(Some(match look {
            Some(opening) => Pattern::look(opening, inner),
            None => inner,
        }))
    }

    /// Reads what follows `(?`, and says whether a group's contents come next.
    fn extension(&mut self) -> Result<bool, Error> {
        let refused = [
            ("P=", "back-references are"),
            (">", "atomic groups are"),
            ("(", "conditional groups are"),
        ];
        if let Some((_, subject)) = refused.iter().find(|(prefix, _)| self.scanner.sees(prefix)) {
            return Err(unsupported(subject));
        }
        if self.scanner.eat("P<") || self.scanner.eat("<") {
            self.scanner.take_while(|c| c.is_alphanumeric() || c == '_');
            return self.scanner.eat(">").then_some(true).ok_or(Error::invalid("bad group name"));
        }
        if self.scanner.eat("#") {
            self.scanner.take_while(|c| c != ')');
        }
        self.flags.set(self.scanner.take_while(|c| c.is_ascii_alphabetic()), true)?;
        if self.scanner.eat("-") {
            self.flags.set(self.scanner.take_while(|c| c.is_ascii_alphabetic()), false)?;
        }
        match self.scanner.bump() {
            Some(':') => Ok(true),
            Some(')') => Ok(false),
            _ => Err(Error::invalid("unknown kind of group")),
        }
    }

    fn class(&mut self) -> Result<CharSet, Error> {
        let negated = self.scanner.eat("^");
        let first = self.scanner.offset;
        let (mut ranges, mut unfolded) = (Vec::new(), Vec::new());
        while self.scanner.offset == first || !self.scanner.eat("]") {
            let notation =
                ["[:", "[^", "&&[", "--[", "~~["].into_iter().find(|one| self.scanner.sees(one));
            self.set_operation = self.set_operation.or(notation);
            let low = self.member()?;
            let is_range = !self.scanner.sees("-]") && self.scanner.eat("-");
            match (low, if is_range { Some(self.member()?) } else { None }) {
                (Member::Code(code), None) => ranges.push((code, code)),
                (Member::Set(set), None) => unfolded.extend_from_slice(set.ranges()),
                (Member::Code(low), Some(Member::Code(high))) if low <= high => {
                    ranges.push((low, high));
                }
                _ => return Err(Error::invalid("this class has a bad range")),
            }
            self.spend(unfolded.len() / 2)?;
        }
        let set = self.fold(CharSet::new(ranges))?.union(&CharSet::new(unfolded));
        Ok(if negated { set.complement() } else { set })
    }

    fn member(&mut self) -> Result<Member, Error> {
        match self.scanner.bump() {
            None => Err(Error::invalid("unclosed `[`")),
            Some('\\') => self.escape(true),
            Some(c) => Ok(Member::Code(c.into())),
        }
    }

    fn word(&self) -> CharSet {
        let ascii = [('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')];
        if self.flags.ascii { CharSet::new(ascii) } else { WORD.clone() }
    }

    fn escape(&mut self, in_class: bool) -> Result<Member, Error> {
        let start = self.scanner.offset;
        let letter =
            self.scanner.bump().ok_or_else(|| Error::invalid("the regex ends with `\\`"))?;
        if let Some(set) = self.shorthand(letter)? {
            let is_negated = letter.is_ascii_uppercase();
            self.spend(set.ranges().len() / if is_negated { 1 } else { 16 })?;
            return Ok(Member::Set(if is_negated { set.complement() } else { set }));
        }
        let code = match letter {
            'x' => self.scanner.hex(2),
            'u' => self.scanner.hex(4),
            'U' => self.scanner.hex(8),
            'N' => return Err(unsupported("characters by name (`\\N`) are")),
            '0'..='9' => {
                let rest = &self.scanner.source[start..];
                let digits = rest.bytes().take(3).take_while(|c| matches!(c, b'0'..=b'7')).count();
                if !in_class && letter != '0' && digits < 3 {
                    return Err(unsupported("back-references are"));
                }
                self.scanner.offset = start + digits;
                u8::from_str_radix(&rest[..digits], 8).ok().map(u32::from)
            }
            _ if letter.is_ascii_alphabetic() => "abtnvfr".find(letter).map(|at| 7 + at as u32),
            _ => Some(letter.into()),
        };
        code.map(Member::Code).ok_or_else(|| Error::invalid(format!("bad escape `\\{letter}`")))
    }

    /// The set of an escape such as `\d`. For `\D` it is the same set, which the caller negates.
    fn shorthand(&mut self, letter: char) -> Result<Option<CharSet>, Error> {
        Ok(Some(match (letter.to_ascii_lowercase(), self.flags.ascii) {
            ('w', _) => self.word(),
            ('d', ascii) if ascii || self.flags.ascii_digits => CharSet::new([('0', '9')]),
            ('d', _) => DIGIT.clone(),
            ('s', true) => CharSet::new([('\t', '\r'), (' ', ' ')]),
            ('s', false) => SPACE.clone(),
            ('p', _) if self.scanner.eat("{") => {
                let name = self.scanner.take_while(|c| c != '}');
                let set =
                    unicode_class(&format!("\\p{{{name}}}")).filter(|_| self.scanner.eat("}"));
                self.spend(PROPERTY_WORK)?;
                let unknown = || Error::invalid(format!("unknown Unicode property `{name}`"));
                self.fold(set.ok_or_else(unknown)?)?
            }
            _ => return Ok(None),
        }))
    }

    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.fuel.spend(steps).map_err(|_| self.reader.too_much_work())
    }
}

/// Python's `$`, which also matches before a line break that ends the text.
fn end_or_final_newline() -> Pattern {
    let body = Box::new(Pattern::Char('\n'));
    let newline = Pattern::Repeat { body, min: 0, max: Some(1), lazy: false };
    Pattern::look("?=", Pattern::Seq(vec![newline, Pattern::Ahead(Neighbour::edge_or(""))]))
}
