//! From `regex-syntax`'s syntax tree to a pattern.
//!
//! That crate's own translation has one Unicode switch. Here the shorthands are ASCII by default
//! while `.` and negated classes are not, so only the leaves are left to it.

use grammar_core::Fuel;
use grammar_core::ir::CharSet;
use regex_syntax::ast::{self, AssertionKind, Ast, ClassSet, ClassSetItem, Flag};
use regex_syntax::hir::{self, translate::TranslatorBuilder};

use crate::automaton::pattern::{
    BYTE_WORK, Neighbour, PROPERTY_WORK, Pattern, chars_of, folding_steps,
};
use crate::{Error, Reader};

pub(super) fn parse(
    reader: &Reader,
    source: &str,
    flags: Flags,
    fuel: &Fuel,
) -> Result<Pattern, Error> {
    fuel.spend(BYTE_WORK * source.len()).map_err(|_| reader.too_much_work())?;
    // A group is up to four levels of the tree: itself, its repeat, a choice and a sequence.
    let levels =
        u32::try_from(reader.options.max_nesting.saturating_mul(4) + 8).unwrap_or(u32::MAX);
    let mut parser = ast::parse::ParserBuilder::new();
    let tree = parser.nest_limit(levels).ignore_whitespace(flags.verbose).build().parse(source);
    let tree = tree.map_err(|error| {
        let cause = match error.kind() {
            ast::ErrorKind::NestLimitExceeded(_) => reader.too_deep(),
            ast::ErrorKind::UnsupportedBackreference => {
                Error::unsupported("back-references are not supported")
            }
            ast::ErrorKind::UnsupportedLookAround => {
                Error::unsupported("look-around (look-ahead and look-behind) is not supported")
                    .with_hint("the syntaxes `python-regex` and `lark` have it")
            }
            other => Error::invalid(other.to_string()),
        };
        cause.at(source, error.span().start.offset)
    })?;
    Translator { reader, source, flags, fuel }.pattern(&tree, 0)
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Flags {
    /// `None` until `(?u)` or `(?-u)`.
    unicode: Option<bool>,
    ignore_case: bool,
    multi_line: bool,
    dot_all: bool,
    crlf: bool,
    /// Only for the start of a regex: the parser follows `(?x)` itself.
    verbose: bool,
}

impl Flags {
    /// Like [`Flags::of_letters`], with the classes of a regex that has no flag `u`.
    pub fn with_ascii_classes(letters: &str) -> Result<Self, char> {
        Ok(Self { unicode: None, ..Self::of_letters(letters, true)? })
    }

    /// The flags that Lark writes after a regex, or the first letter that is not one.
    pub fn of_letters(letters: &str, unicode: bool) -> Result<Self, char> {
        if let Some(unknown) = letters.chars().find(|&letter| !"imsux".contains(letter)) {
            return Err(unknown);
        }
        Ok(Self {
            unicode: Some(unicode || letters.contains('u')),
            ignore_case: letters.contains('i'),
            multi_line: letters.contains('m'),
            dot_all: letters.contains('s'),
            crlf: false,
            verbose: letters.contains('x'),
        })
    }

    fn set(&mut self, written: &ast::Flags) {
        self.unicode = written.flag_state(Flag::Unicode).or(self.unicode);
        for (flag, value) in [
            (Flag::CaseInsensitive, &mut self.ignore_case),
            (Flag::MultiLine, &mut self.multi_line),
            (Flag::DotMatchesNewLine, &mut self.dot_all),
            (Flag::CRLF, &mut self.crlf),
        ] {
            *value = written.flag_state(flag).unwrap_or(*value);
        }
    }
}

struct Translator<'s> {
    reader: &'s Reader,
    source: &'s str,
    flags: Flags,
    fuel: &'s Fuel,
}

impl Translator<'_> {
    fn pattern(&mut self, tree: &Ast, depth: usize) -> Result<Pattern, Error> {
        if depth > self.reader.options.max_nesting {
            return Err(self.reader.too_deep().at(self.source, tree.span().start.offset));
        }
        Ok(match tree {
            Ast::Concat(concat) => Pattern::seq(self.patterns(&concat.asts, depth)?),
            Ast::Alternation(choice) => Pattern::choice(self.patterns(&choice.asts, depth)?),
            Ast::Group(group) => {
                let outer = self.flags;
                group.flags().inspect(|written| self.flags.set(written));
                let inner = self.pattern(&group.ast, depth + 1)?;
                self.flags = outer;
                inner
            }
            Ast::Repetition(repeat) => {
                let (min, max) = self.bounds(&repeat.op)?;
                let stacked = matches!(*repeat.ast, Ast::Repetition(_));
                let body = Box::new(self.pattern(&repeat.ast, depth + usize::from(stacked))?);
                Pattern::Repeat { body, min, max, lazy: false }
            }
            leaf => self.leaf(leaf)?,
        })
    }

    fn patterns(&mut self, trees: &[Ast], depth: usize) -> Result<Vec<Pattern>, Error> {
        let mut patterns = Vec::with_capacity(trees.len());
        for tree in trees {
            patterns.push(self.pattern(tree, depth)?);
        }
        Ok(patterns)
    }

    fn bounds(&self, operator: &ast::RepetitionOp) -> Result<(u32, Option<u32>), Error> {
        use ast::{RepetitionKind as Kind, RepetitionRange as Range};
        let (min, max) = match operator.kind {
            Kind::ZeroOrOne => (0, Some(1)),
            Kind::ZeroOrMore => (0, None),
            Kind::OneOrMore => (1, None),
            Kind::Range(Range::Exactly(count)) => (count, Some(count)),
            Kind::Range(Range::AtLeast(min)) => (min, None),
            Kind::Range(Range::Bounded(min, max)) => (min, Some(max)),
        };
        if max.unwrap_or(min) == u32::MAX {
            let error = Error::limit(format!("this number passes the limit of {}", u32::MAX - 1));
            return Err(error.at(self.source, operator.span.start.offset));
        }
        Ok((min, max))
    }

    #[inline(never)]
    fn leaf(&mut self, tree: &Ast) -> Result<Pattern, Error> {
        let allows_bytes = self.flags.unicode == Some(false);
        Ok(match tree {
            Ast::Empty(_) => Pattern::Seq(Vec::new()),
            Ast::Flags(written) => {
                self.flags.set(&written.flags);
                Pattern::Seq(Vec::new())
            }
            Ast::Assertion(assertion) => self.assertion(assertion)?,
            Ast::Literal(literal) if !self.flags.ignore_case && !allows_bytes => {
                Pattern::Char(literal.c)
            }
            Ast::ClassPerl(class) if !allows_bytes => Pattern::class(self.shorthand(class)?),
            Ast::ClassBracketed(class) if !allows_bytes => Pattern::class(self.bracketed(class)?),
            _ => Pattern::class(self.delegate(tree)?),
        })
    }

    fn assertion(&mut self, assertion: &ast::Assertion) -> Result<Pattern, Error> {
        let Flags { multi_line, crlf, .. } = self.flags;
        let line_ends = if crlf { "\r\n" } else { "\n" };
        let not = |chars: &str| Neighbour::one_of(CharSet::of(chars)).negated();
        let outside_crlf = |line_end: Pattern| {
            let apart = vec![Pattern::Behind(not("\r")), Pattern::Ahead(not("\n"))];
            if crlf { Pattern::Seq(vec![line_end, Pattern::Choice(apart)]) } else { line_end }
        };
        let mut word = || {
            let kind = ast::ClassPerlKind::Word;
            let class = ast::ClassPerl { span: assertion.span, kind, negated: false };
            self.shorthand(&class).map(Neighbour::one_of)
        };
        Ok(match assertion.kind {
            AssertionKind::StartLine if multi_line => {
                outside_crlf(Pattern::Behind(Neighbour::edge_or(line_ends)))
            }
            AssertionKind::EndLine if multi_line => {
                outside_crlf(Pattern::Ahead(Neighbour::edge_or(line_ends)))
            }
            AssertionKind::StartLine | AssertionKind::StartText => {
                Pattern::Behind(Neighbour::edge_or(""))
            }
            AssertionKind::EndLine | AssertionKind::EndText => {
                Pattern::Ahead(Neighbour::edge_or(""))
            }
            AssertionKind::WordBoundary => Pattern::word_boundary(word()?.chars, false),
            AssertionKind::NotWordBoundary => Pattern::word_boundary(word()?.chars, true),
            AssertionKind::WordBoundaryStart | AssertionKind::WordBoundaryStartAngle => {
                Pattern::between(&word()?.negated(), &word()?)
            }
            AssertionKind::WordBoundaryEnd | AssertionKind::WordBoundaryEndAngle => {
                Pattern::between(&word()?, &word()?.negated())
            }
            AssertionKind::WordBoundaryStartHalf => Pattern::Behind(word()?.negated()),
            AssertionKind::WordBoundaryEndHalf => Pattern::Ahead(word()?.negated()),
        })
    }

    fn shorthand(&mut self, class: &ast::ClassPerl) -> Result<CharSet, Error> {
        if self.flags.unicode == Some(true) {
            return self.delegate(&Ast::class_perl(class.clone()));
        }
        let set = match class.kind {
            ast::ClassPerlKind::Digit => CharSet::new([('0', '9')]),
            ast::ClassPerlKind::Space => CharSet::new([('\t', '\r'), (' ', ' ')]),
            ast::ClassPerlKind::Word => {
                CharSet::new([('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')])
            }
        };
        Ok(if class.negated { set.complement() } else { set })
    }

    fn bracketed(&mut self, class: &ast::ClassBracketed) -> Result<CharSet, Error> {
        let set = self.class_set(&class.kind)?;
        self.spend(set.ranges().len() as u64, &class.span)?;
        Ok(if class.negated { set.complement() } else { set })
    }

    fn class_set(&mut self, set: &ClassSet) -> Result<CharSet, Error> {
        let operation = match set {
            ClassSet::Item(item) => return self.class_item(item),
            ClassSet::BinaryOp(operation) => operation,
        };
        let (left, right) = (self.class_set(&operation.lhs)?, self.class_set(&operation.rhs)?);
        self.spend((left.ranges().len() + right.ranges().len()) as u64, &operation.span)?;
        let without = |kept: &CharSet, dropped: &CharSet| kept.intersection(&dropped.complement());
        Ok(match operation.kind {
            ast::ClassSetBinaryOpKind::Intersection => left.intersection(&right),
            ast::ClassSetBinaryOpKind::Difference => without(&left, &right),
            ast::ClassSetBinaryOpKind::SymmetricDifference => {
                without(&left, &right).union(&without(&right, &left))
            }
        })
    }

    fn class_item(&mut self, item: &ClassSetItem) -> Result<CharSet, Error> {
        let exact_case = !self.flags.ignore_case;
        match item {
            ClassSetItem::Literal(one) if exact_case => Ok(CharSet::new([(one.c, one.c)])),
            ClassSetItem::Range(range) if exact_case => {
                Ok(CharSet::new([(range.start.c, range.end.c)]))
            }
            ClassSetItem::Perl(class) => self.shorthand(class),
            ClassSetItem::Bracketed(class) => self.bracketed(class),
            ClassSetItem::Union(union) => {
                let mut ranges = Vec::new();
                for item in &union.items {
                    ranges.extend_from_slice(self.class_item(item)?.ranges());
                }
                Ok(CharSet::new(ranges))
            }
            _ => self.delegate(&Ast::class_bracketed(ast::ClassBracketed {
                span: *item.span(),
                negated: false,
                kind: ClassSet::Item(item.clone()),
            })),
        }
    }

    /// The characters of a leaf, as the `regex` crate reads it.
    fn delegate(&mut self, leaf: &Ast) -> Result<CharSet, Error> {
        let mut translator = TranslatorBuilder::new()
            .unicode(self.flags.unicode != Some(false))
            .case_insensitive(self.flags.ignore_case)
            .dot_matches_new_line(self.flags.dot_all)
            .crlf(self.flags.crlf)
            .build();
        let set = chars_of(&translator.translate(self.source, leaf).map_err(|error| {
            let cause = match error.kind() {
                hir::ErrorKind::InvalidUtf8 => {
                    Error::unsupported("a regex that can match invalid UTF-8 is not supported")
                }
                other => Error::invalid(other.to_string()),
            };
            cause.at(self.source, error.span().start.offset)
        })?);
        let folds = self.flags.ignore_case && !matches!(leaf, Ast::Dot(_) | Ast::ClassPerl(_));
        let written = &self.source[leaf.span().start.offset..leaf.span().end.offset];
        let mut steps = 10 + 2 * set.ranges().len();
        if written.starts_with(r"\p") || written.starts_with(r"\P") {
            steps = steps.max(PROPERTY_WORK);
        }
        if folds {
            // A negated property is folded before it is negated.
            let is_negated = written.starts_with(r"\P") || written.contains("!=");
            steps += folding_steps(&if is_negated { set.complement() } else { set.clone() });
        }
        self.spend(steps as u64, leaf.span())?;
        Ok(set)
    }

    fn spend(&mut self, steps: u64, span: &ast::Span) -> Result<(), Error> {
        if self.fuel.spend(steps as usize).is_err() {
            return Err(self.reader.too_much_work().at(self.source, span.start.offset));
        }
        Ok(())
    }
}
