//! Constructors that keep terms in normal form.

use foldhash::HashMap;

use super::{Escape, Facts, Multiple, Term, TermId, Terms, UNBOUNDED};
use crate::ir::{Expr, RuleId};

/// Long literals are cut into pieces, so that hashing every suffix stays linear.
const LITERAL_PIECE: usize = 48;
/// A choice of this many literals becomes a trie at once. Left flat, each first derivative would
/// go over all of them, in the middle of decoding.
const MANY_LITERALS: usize = 64;
const MAX_TRIE_DEPTH: usize = 32;

impl Terms {
    /// The term of a regular expression, given the terms of the rules it mentions. `None` if it
    /// is not regular, or if the fuel is spent.
    pub fn from_expr(
        &mut self,
        expr: &Expr,
        rule: &impl Fn(RuleId) -> Option<TermId>,
    ) -> Option<TermId> {
        self.fuel -= 1;
        if self.fuel < 0 {
            return None;
        }
        if let Some(trie) = self.many_literals(expr) {
            return Some(trie);
        }
        let mut all = |list: &[Expr]| {
            list.iter().map(|one| self.from_expr(one, rule)).collect::<Option<Vec<_>>>()
        };
        Some(match expr {
            Expr::Literal(text) | Expr::Marker(text) => self.literal(text),
            Expr::Class(set) => {
                self.fuel -= set.ranges().len() as i64 / 32;
                self.class(set.ranges())
            }
            Expr::Seq(parts) => {
                let parts = all(parts)?;
                self.concat_all(&parts)
            }
            Expr::Choice(alternatives) => {
                let alternatives = all(alternatives)?;
                self.or(&alternatives)
            }
            Expr::And(operands) => {
                let operands = all(operands)?;
                self.and(&operands)
            }
            Expr::Repeat { body, min, max } => {
                let body = self.from_expr(body, rule)?;
                self.repeat(body, *min, max.unwrap_or(UNBOUNDED))
            }
            Expr::Not(inner) => {
                let inner = self.from_expr(inner, rule)?;
                self.not(inner)
            }
            Expr::JsonString(content) => {
                let content = self.from_expr(content, rule)?;
                let (quote, rest) = (self.literal("\""), self.json(content, Escape::Outside));
                self.concat(quote, rest)
            }
            &Expr::MultipleOf { modulus, scale } => {
                let modulus = modulus.max(1);
                self.intern(Term::Multiple(Multiple {
                    modulus,
                    remainder: 0,
                    scale,
                    in_fraction: false,
                }))
            }
            Expr::Simplified(simplified) => self.from_expr(&simplified.exact, rule)?,
            Expr::Rule(id) => rule(*id)?,
            Expr::Token(_)
            | Expr::Unordered(_)
            | Expr::Limited { .. }
            | Expr::Part(_)
            | Expr::DistinctStart(_)
            | Expr::DistinctItem { .. } => {
                return None;
            }
        })
    }

    /// The term of a long choice of literals.
    pub fn many_literals(&mut self, expr: &Expr) -> Option<TermId> {
        let Expr::Choice(alternatives) = expr else { return None };
        if alternatives.len() < MANY_LITERALS {
            return None;
        }
        let texts = alternatives
            .iter()
            .map(|one| if let Expr::Literal(text) = one { Some(&**text) } else { None });
        let mut texts: Vec<&str> = texts.collect::<Option<_>>()?;
        texts.sort_unstable();
        Some(self.trie(&texts, 0, 0))
    }

    /// The choice of the sorted `texts`, less their first `from` bytes, on which they all agree.
    fn trie(&mut self, texts: &[&str], from: usize, depth: usize) -> TermId {
        let (first, last) = (texts[0], texts[texts.len() - 1]);
        let agreed = first.bytes().zip(last.bytes()).skip(from).take_while(|(a, b)| a == b).count();
        let shared = first.floor_char_boundary(from + agreed);
        let prefix = self.literal(&first[from..shared]);
        if first == last {
            return prefix;
        }
        let next_char = |text: &str| text[shared..].chars().next();
        let groups = texts.chunk_by(|a, b| depth < MAX_TRIE_DEPTH && next_char(a) == next_char(b));
        let branches: Vec<TermId> =
            groups.map(|group| self.trie(group, shared, depth + 1)).collect();
        let branches = self.or(&branches);
        self.concat(prefix, branches)
    }

    pub fn literal(&mut self, mut text: &str) -> TermId {
        self.fuel -= text.len() as i64 / 16;
        let mut term = TermId::EMPTY;
        while !text.is_empty() {
            let (head, piece) =
                text.split_at(text.ceil_char_boundary(text.len().saturating_sub(LITERAL_PIECE)));
            let piece = self.intern(Term::Literal(piece));
            term = self.concat(piece, term);
            text = head;
        }
        term
    }

    /// `ranges` are those of a `CharSet`.
    pub fn class(&mut self, ranges: &[(u32, u32)]) -> TermId {
        match *ranges {
            [] => TermId::NOTHING,
            [(low, high)] if low == high => match char::from_u32(low) {
                Some(only) => self.literal(only.encode_utf8(&mut [0; 4])),
                None => TermId::NOTHING,
            },
            _ => self.intern(Term::Class(ranges)),
        }
    }

    pub fn concat(&mut self, head: TermId, tail: TermId) -> TermId {
        match (head, tail) {
            (TermId::NOTHING, _) | (_, TermId::NOTHING) => TermId::NOTHING,
            (TermId::EMPTY, only) | (only, TermId::EMPTY) => only,
            (TermId::ANYTHING, _) if self.facts(tail).nullable => head,
            _ if matches!(self.get(head), Term::Concat(..)) => {
                let (mut parts, mut rest) = (Vec::new(), head);
                while let Term::Concat(first, next) = self.get(rest) {
                    parts.push(first);
                    rest = next;
                }
                self.fuel -= parts.len() as i64;
                parts.extend([rest, tail]);
                self.concat_all(&parts)
            }
            (_, TermId::ANYTHING) if self.facts(head).nullable => tail,
            _ => self.intern(Term::Concat(head, tail)),
        }
    }

    pub fn concat_all(&mut self, parts: &[TermId]) -> TermId {
        parts.iter().rev().fold(TermId::EMPTY, |tail, &head| self.concat(head, tail))
    }

    pub fn or(&mut self, operands: &[TermId]) -> TermId {
        if let [only] = operands {
            return *only;
        }
        let mut list = Vec::with_capacity(operands.len());
        for &operand in operands {
            match self.get(operand) {
                _ if operand == TermId::ANYTHING => return operand,
                Term::Nothing => {}
                Term::Or(inner) => list.extend_from_slice(inner),
                _ => list.push(operand),
            }
        }
        self.sort_operands(&mut list);
        match *list {
            [] => TermId::NOTHING,
            [only] => only,
            _ => self.intern(Term::Or(&list)),
        }
    }

    pub fn and(&mut self, operands: &[TermId]) -> TermId {
        let mut list = Vec::with_capacity(operands.len());
        for &operand in operands {
            match self.get(operand) {
                _ if operand == TermId::ANYTHING => {}
                Term::Nothing => return operand,
                Term::And(inner) => list.extend_from_slice(inner),
                _ => list.push(operand),
            }
        }
        self.sort_operands(&mut list);
        if list.first() == Some(&TermId::EMPTY) {
            let nullable = list.iter().all(|&operand| self.facts(operand).nullable);
            return if nullable { TermId::EMPTY } else { TermId::NOTHING };
        }
        let facts = self.derive_facts(Term::And(&list));
        let contradicts = |&operand: &TermId| matches!(self.get(operand), Term::Not(inner) if list.binary_search(&inner).is_ok());
        if facts.min_chars > facts.max_chars || list.iter().any(contradicts) {
            return TermId::NOTHING;
        }
        // Drop a length limit that another operand implies, as `[a-z]{3}` implies `.{0,5}`.
        let is_implied = |length: TermId| {
            self.as_length(length).is_some_and(|(min, max)| {
                let mut others =
                    list.iter().filter(|&&other| other != length).map(|&other| self.facts(other));
                others.any(|other| min <= other.min_chars && other.max_chars <= max)
            })
        };
        if let Some(implied) = list.iter().position(|&operand| is_implied(operand)) {
            list.remove(implied);
        }
        match *list {
            [] => TermId::ANYTHING,
            [only] => only,
            _ => self.intern(Term::And(&list)),
        }
    }

    fn sort_operands(&mut self, list: &mut Vec<TermId>) {
        self.fuel -= 1 + list.len() as i64 / 2;
        list.sort_unstable();
        list.dedup();
    }

    /// The bounds, if the term says only how long a text is.
    pub fn as_length(&self, term: TermId) -> Option<(u32, u32)> {
        match self.get(term) {
            Term::Repeat { body: TermId::ANY_CHAR, min, max } => Some((min, max)),
            _ => None,
        }
    }

    pub fn not(&mut self, term: TermId) -> TermId {
        match self.get(term) {
            _ if term == TermId::ANYTHING => TermId::NOTHING,
            Term::Nothing => TermId::ANYTHING,
            Term::Not(inner) => inner,
            _ => self.intern(Term::Not(term)),
        }
    }

    pub fn repeat(&mut self, body: TermId, min: u32, max: u32) -> TermId {
        if min > max {
            return TermId::NOTHING;
        }
        let min = if self.facts(body).nullable { 0 } else { min };
        match (self.get(body), min, max) {
            (Term::Empty, ..) | (_, _, 0) | (Term::Nothing, 0, _) => TermId::EMPTY,
            (Term::Nothing | Term::Repeat { min: 0, max: UNBOUNDED, .. }, ..) | (_, 1, 1) => body,
            (Term::Repeat { body, min: 1, max: UNBOUNDED }, ..) => {
                self.repeat(body, min, UNBOUNDED)
            }
            (_, 0, 1) => self.or(&[TermId::EMPTY, body]),
            _ => self.intern(Term::Repeat { body, min, max }),
        }
    }

    pub fn json(&mut self, content: TermId, at: Escape) -> TermId {
        if content == TermId::NOTHING { content } else { self.intern(Term::Json { content, at }) }
    }

    /// Copies a term of `source` into this arena. Both began as clones of an arena with `shared`
    /// terms; `copied` remembers earlier calls.
    pub fn import(
        &mut self,
        source: &Self,
        term: TermId,
        shared: usize,
        copied: &mut HashMap<TermId, TermId>,
    ) -> TermId {
        let mut pending = vec![term];
        let known = |id: TermId, copied: &HashMap<TermId, TermId>| {
            if id.index() < shared { Some(id) } else { copied.get(&id).copied() }
        };
        while let Some(&next) = pending.last() {
            let structure = source.get(next);
            let operands: Vec<TermId> = structure.operands().collect();
            let Some(new) =
                operands.iter().map(|&id| known(id, copied)).collect::<Option<Vec<_>>>()
            else {
                pending.extend(operands.into_iter().filter(|&id| known(id, copied).is_none()));
                continue;
            };
            let copy = match structure {
                Term::Concat(..) => self.concat(new[0], new[1]),
                Term::Or(_) => self.or(&new),
                Term::And(_) => self.and(&new),
                Term::Not(_) => self.not(new[0]),
                Term::Repeat { min, max, .. } => self.repeat(new[0], min, max),
                Term::Json { at, .. } => self.json(new[0], at),
                leaf => self.intern(leaf),
            };
            copied.insert(next, copy);
            pending.pop();
        }
        copied[&term]
    }

    pub(super) fn derive_facts(&self, term: Term<'_>) -> Facts {
        let below = |operand: TermId| self.facts(operand).depth.saturating_add(1);
        let depth = match term {
            Term::Concat(head, tail) => below(head).max(self.facts(tail).depth),
            _ => term.operands().map(below).max().unwrap_or(0),
        };
        Facts { depth, ..self.language_facts(term) }
    }

    fn language_facts(&self, term: Term<'_>) -> Facts {
        let exactly = |chars: u32, is_ascii: bool, literal: bool| Facts {
            nullable: chars == 0,
            plain: true,
            literal,
            min_is_bytes: is_ascii,
            min_chars: chars,
            max_chars: chars,
            depth: 0,
        };
        let opaque = |nullable: bool| Facts {
            nullable,
            plain: false,
            literal: false,
            min_is_bytes: false,
            min_chars: u32::from(!nullable),
            max_chars: UNBOUNDED,
            depth: 0,
        };
        let both = |a: Facts, b: Facts| Facts {
            plain: a.plain && b.plain,
            literal: a.literal && b.literal,
            min_is_bytes: a.min_is_bytes && b.min_is_bytes,
            ..a
        };
        match term {
            Term::Nothing => Facts { nullable: false, ..exactly(0, false, true) },
            Term::Empty => exactly(0, true, true),
            Term::Literal(text) if text.is_ascii() => exactly(text.len() as u32, true, true),
            Term::Literal(text) => exactly(text.chars().count() as u32, false, true),
            Term::Class(ranges) => exactly(1, ranges[0].0 < 0x80, false),
            Term::Concat(head, tail) => {
                let (a, b) = (self.facts(head), self.facts(tail));
                Facts {
                    nullable: a.nullable && b.nullable,
                    min_chars: a.min_chars.saturating_add(b.min_chars),
                    max_chars: a.max_chars.saturating_add(b.max_chars),
                    ..both(a, b)
                }
            }
            Term::Or(list) => {
                list[1..].iter().map(|&id| self.facts(id)).fold(self.facts(list[0]), |a, b| Facts {
                    nullable: a.nullable || b.nullable,
                    min_chars: a.min_chars.min(b.min_chars),
                    max_chars: a.max_chars.max(b.max_chars),
                    ..both(a, b)
                })
            }
            Term::And(list) => {
                list.iter().map(|&id| self.facts(id)).fold(opaque(true), |a, b| Facts {
                    nullable: a.nullable && b.nullable,
                    min_chars: a.min_chars.max(b.min_chars),
                    max_chars: a.max_chars.min(b.max_chars),
                    ..a
                })
            }
            Term::Not(inner) => opaque(!self.facts(inner).nullable),
            Term::Repeat { body, min, max } => {
                let body = self.facts(body);
                Facts {
                    nullable: min == 0,
                    literal: false,
                    min_chars: body.min_chars.saturating_mul(min),
                    max_chars: body.max_chars.saturating_mul(max),
                    ..body
                }
            }
            Term::Json { content, at } => {
                let content = self.facts(content);
                Facts {
                    plain: content.plain && at == Escape::Outside,
                    min_chars: content.min_chars.saturating_add(1),
                    ..opaque(false)
                }
            }
            Term::Multiple(multiple) => opaque(multiple.is_reached()),
        }
    }
}

impl<'a> Term<'a> {
    /// The terms that this one is made from.
    pub fn operands(self) -> impl Iterator<Item = TermId> + 'a {
        let (first, second, list): (_, _, &[TermId]) = match self {
            Term::Concat(head, tail) => (Some(head), Some(tail), &[]),
            Term::Not(only)
            | Term::Repeat { body: only, .. }
            | Term::Json { content: only, .. } => (Some(only), None, &[]),
            Term::Or(list) | Term::And(list) => (None, None, list),
            _ => (None, None, &[]),
        };
        first.into_iter().chain(second).chain(list.iter().copied())
    }
}
