//! From the grammar's rules to nodes, choosing which parts run as one regular term.
//!
//! Any choice gives the same language. This one aims at terms that recur across grammars, since
//! their masks are cached per vocabulary: a term is a loop over short pieces, with at most a short
//! piece before it and nothing after.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use grammar_convert::Grammar;
use grammar_convert::ir::{Expr, MarkerNames, RuleId, TokenSet, components};
use grammar_convert::terms::{TermId, Terms, UNBOUNDED};
use outlines_vocab::{TokenId, Vocabulary};

use super::markers::MarkerFinder;
use super::{Children, Node, NodeId, Program, TokenIds};
use crate::{Error, Limits};

/// The most characters in a short piece that is not all literals.
const SHORT_CHARS: u32 = 32;
/// The most alternatives of mixed kinds that make one term.
const SHORT_CHOICE: usize = 32;
/// The most leaves in a rule that is copied into its callers, which keeps chains of rules linear.
const INLINE_LEAVES: usize = 256;
/// Operations on terms recurse, so rules nested deeper than this stay nodes.
const TERM_DEPTH: u16 = 600;

#[derive(Clone, Copy)]
enum Piece {
    Term { term: TermId, leaves: usize },
    Node(NodeId),
}

struct Lowering<'a> {
    program: Program,
    vocabulary: Option<&'a Vocabulary>,
    limits: &'a Limits,
    pieces: Vec<Option<Piece>>,
    /// The whole rule as one term, where something needs that and it is regular.
    regular: Vec<Option<TermId>>,
    token_sets: HashMap<Arc<TokenSet>, u32>,
    /// Those of the grammar's parts.
    parts: Vec<Piece>,
    marker_names: &'a MarkerNames,
    /// Made when the first marker is met.
    finder: Option<MarkerFinder<'a>>,
    /// The choice between a marker token and its text, by that text.
    marker_tokens: HashMap<Box<str>, Piece>,
}

pub(super) fn lower(
    grammar: &Grammar,
    vocabulary: Option<&Vocabulary>,
    limits: &Limits,
) -> Result<Program, Error> {
    let mut lowering = Lowering {
        program: Program {
            nodes: Vec::new(),
            lists: Vec::new(),
            facts: Vec::new(),
            root: NodeId(0),
            token_sets: Vec::new(),
            terms: Terms::new(limits.compile_work),
        },
        vocabulary,
        limits,
        pieces: Vec::new(),
        regular: Vec::new(),
        parts: Vec::new(),
        marker_names: grammar.marker_names(),
        finder: None,
        marker_tokens: HashMap::default(),
        token_sets: HashMap::default(),
    };
    for part in grammar.parts() {
        let start = lowering.rules(part)?;
        lowering.parts.push(start);
    }
    let start = lowering.rules(grammar)?;
    let start = lowering.list(&[start]);
    lowering.program.root = lowering.push(Node::Seq(start));
    Ok(lowering.program)
}

fn mark_regular_operands(expr: &Expr, inside: bool, wanted: &mut [bool]) {
    if let Expr::Rule(rule) = expr {
        wanted[rule.index()] |= inside;
    }
    let inside = inside || matches!(expr, Expr::And(_) | Expr::Not(_) | Expr::JsonString(_));
    expr.children().for_each(|child| mark_regular_operands(child, inside, wanted));
}

impl Lowering<'_> {
    /// Lowers a grammar's own rules, and returns its start.
    fn rules(&mut self, grammar: &Grammar) -> Result<Piece, Error> {
        let rules = grammar.rules();
        let mut order: Vec<(usize, bool)> = Vec::new();
        components(
            rules.len(),
            [grammar.start().index() as u32],
            |rule, out| {
                rules[rule as usize].body.visit_rules(&mut |callee| out.push(callee.index() as u32))
            },
            |group| order.extend(group.iter().rev().map(|&rule| (rule as usize, group.len() > 1))),
        );
        let mut wanted_whole = vec![false; rules.len()];
        for &(index, _) in order.iter().rev() {
            wanted_whole[index] |= rules[index].is_terminal;
            mark_regular_operands(&rules[index].body, wanted_whole[index], &mut wanted_whole);
        }

        self.pieces = vec![None; rules.len()];
        self.regular = vec![None; rules.len()];
        for (index, is_recursive) in order {
            let rule = &rules[index];
            if wanted_whole[index] && !is_recursive {
                let term = self.whole(&rule.body);
                self.regular[index] =
                    term.filter(|&term| self.program.terms.facts(term).depth <= TERM_DEPTH);
            }
            let piece = match self.regular[index] {
                Some(term) if rule.is_terminal => Piece::Term { term, leaves: 1 },
                _ => self.piece(&rule.body)?,
            };
            self.define(index, piece);
            self.spend(1)?;
        }
        Ok(self.rule(grammar.start()))
    }

    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.program.terms.spend(steps).map_err(|_| Error::CompileWork(self.limits.compile_work))
    }

    fn whole(&mut self, expr: &Expr) -> Option<TermId> {
        self.program.terms.from_expr(expr, &|rule| self.regular[rule.index()])
    }

    fn push(&mut self, node: Node) -> NodeId {
        self.program.nodes.push(node);
        NodeId(self.program.nodes.len() as u32 - 1)
    }

    fn node(&mut self, piece: Piece) -> NodeId {
        match piece {
            Piece::Term { term, .. } => self.push(Node::Term(term)),
            Piece::Node(node) => node,
        }
    }

    fn list(&mut self, pieces: &[Piece]) -> Children {
        let start = self.program.lists.len() as u32;
        for &piece in pieces {
            let node = self.node(piece);
            self.program.lists.push(node);
        }
        Children { start, end: self.program.lists.len() as u32 }
    }

    /// A rule that is mentioned before it is defined is recursive, and gets a call to fill in.
    fn rule(&mut self, rule: RuleId) -> Piece {
        self.pieces[rule.index()].unwrap_or_else(|| {
            let call = Piece::Node(self.push(Node::Call(NodeId(0))));
            *self.pieces[rule.index()].insert(call)
        })
    }

    fn define(&mut self, rule: usize, body: Piece) {
        match (self.pieces[rule], body) {
            (Some(Piece::Node(call)), _) => {
                self.program.nodes[call.index()] = Node::Call(self.node(body))
            }
            (_, Piece::Term { term, leaves })
                if leaves <= INLINE_LEAVES
                    && self.program.terms.facts(term).depth <= TERM_DEPTH =>
            {
                self.pieces[rule] = Some(body);
            }
            _ => {
                let body = self.node(body);
                self.pieces[rule] = Some(Piece::Node(self.push(Node::Call(body))));
            }
        }
    }

    fn piece(&mut self, expr: &Expr) -> Result<Piece, Error> {
        self.spend(1)?;
        if let Some(term) = self.program.terms.many_literals(expr) {
            return Ok(Piece::Term { term, leaves: expr.children().count() });
        }
        let node = match expr {
            Expr::Rule(rule) => return Ok(self.rule(*rule)),
            Expr::Part(index) => return Ok(self.parts[*index as usize]),
            Expr::Marker(text) => return self.marker(text),
            Expr::Seq(parts) if matches!(**parts, [Expr::Limited { .. }, Expr::Marker(_)]) => {
                return self.limited(&parts[0], &parts[1]);
            }
            Expr::Seq(parts) => return self.pieces(parts).map(|parts| self.seq(&parts)),
            Expr::Choice(alternatives) => {
                if let Some(factored) = self.factor_markers(alternatives) {
                    return self.piece(&factored);
                }
                return self.pieces(alternatives).map(|all| self.choice(all));
            }
            Expr::Repeat { body, min, max } => {
                let (body, max) = (self.piece(body)?, max.unwrap_or(UNBOUNDED));
                if let Some((term, leaves)) = self.short(body) {
                    return Ok(Piece::Term {
                        term: self.program.terms.repeat(term, *min, max),
                        leaves,
                    });
                }
                Node::Repeat { body: self.node(body), min: *min, max }
            }
            Expr::Unordered(list) => {
                let (members, separator) =
                    (self.pieces(&list.members)?, self.piece(&list.separator)?);
                let (members, separator) = (self.list(&members), self.node(separator));
                Node::Unordered { members, separator, schedule: list.schedule.clone() }
            }
            Expr::Token(set) => return self.tokens(set),
            Expr::Limited { .. } => return self.limited(expr, &Expr::empty()),
            _ => {
                let term = self.whole(expr).ok_or_else(|| {
                    Error::Unsupported(
                        "an intersection or complement holds a recursive or too deeply nested rule"
                            .into(),
                    )
                })?;
                return Ok(Piece::Term { term, leaves: 1 });
            }
        };
        Ok(Piece::Node(self.push(node)))
    }

    fn pieces(&mut self, exprs: &[Expr]) -> Result<Vec<Piece>, Error> {
        exprs.iter().map(|expr| self.piece(expr)).collect()
    }

    fn short(&self, piece: Piece) -> Option<(TermId, usize)> {
        let Piece::Term { term, leaves } = piece else { return None };
        let facts = self.program.terms.facts(term);
        (facts.literal || facts.max_chars <= SHORT_CHARS).then_some((term, leaves))
    }

    fn seq(&mut self, parts: &[Piece]) -> Piece {
        let mut merged = Vec::with_capacity(parts.len());
        let (mut run, mut run_leaves) = (Vec::new(), 0);
        for part in parts.iter().copied().map(Some).chain([None]) {
            if let Some((term, leaves)) = part.and_then(|part| self.short(part)) {
                run.push(term);
                run_leaves += leaves;
                continue;
            }
            let head = self.program.terms.concat_all(&run);
            let facts = self.program.terms.facts(head);
            match part {
                // A word before a loop would only make the loop's cache key unique.
                Some(Piece::Term { term, leaves }) if !facts.literal || facts.max_chars <= 1 => {
                    merged.push(Piece::Term {
                        term: self.program.terms.concat(head, term),
                        leaves: run_leaves + leaves,
                    });
                }
                _ => {
                    merged.extend(
                        (head != TermId::EMPTY)
                            .then_some(Piece::Term { term: head, leaves: run_leaves }),
                    );
                    merged.extend(part);
                }
            }
            run.clear();
            run_leaves = 0;
        }
        match *merged {
            [] => Piece::Term { term: TermId::EMPTY, leaves: 1 },
            [only] => only,
            _ => {
                let list = self.list(&merged);
                Piece::Node(self.push(Node::Seq(list)))
            }
        }
    }

    fn choice(&mut self, mut alternatives: Vec<Piece>) -> Piece {
        let all_merge = alternatives.len() <= SHORT_CHOICE
            && alternatives.iter().all(|&one| self.short(one).is_some());
        let (mut terms, mut all_leaves) = (Vec::new(), 0);
        alternatives.retain(|&one| match one {
            Piece::Term { term, leaves } if all_merge || self.program.terms.facts(term).literal => {
                terms.push(term);
                all_leaves += leaves;
                false
            }
            _ => true,
        });
        if !terms.is_empty() || alternatives.is_empty() {
            alternatives
                .push(Piece::Term { term: self.program.terms.or(&terms), leaves: all_leaves });
        }
        if let [only] = *alternatives {
            return only;
        }
        let list = self.list(&alternatives);
        Piece::Node(self.push(Node::Choice(list)))
    }

    /// Limited text and the marker after it. The limit may fall inside the marker, and then only
    /// its rest has to come.
    fn limited(&mut self, limited: &Expr, end: &Expr) -> Result<Piece, Error> {
        let Expr::Limited { text, max_tokens } = limited else { return self.piece(limited) };
        let limit = Piece::Node(self.push(Node::TokenLimit(*max_tokens)));
        let (text, whole) = (self.piece(text)?, self.piece(end)?);
        let mut endings = vec![whole, self.seq(&[limit, whole])];
        if let Expr::Marker(end) = end {
            for (cut, _) in end.char_indices().skip(1) {
                let (head, tail) = (self.literal(&end[..cut]), self.literal(&end[cut..]));
                endings.push(self.seq(&[head, limit, tail]));
            }
        }
        let endings = self.choice(endings);
        Ok(self.seq(&[text, endings]))
    }

    fn literal(&mut self, text: &str) -> Piece {
        Piece::Term { term: self.program.terms.literal(text), leaves: 1 }
    }

    fn find_marker_tokens(&mut self, text: &str) -> Vec<(Range<usize>, Vec<TokenId>)> {
        let Some(vocabulary) = self.vocabulary else { return Vec::new() };
        self.finder
            .get_or_insert_with(|| MarkerFinder::new(vocabulary, self.marker_names))
            .find(text)
    }

    /// A marker's text, in which each marker token may stand for its name.
    fn marker(&mut self, text: &str) -> Result<Piece, Error> {
        self.spend(text.len())?;
        let (mut parts, mut done) = (Vec::new(), 0);
        for (place, tokens) in self.find_marker_tokens(text) {
            let name = &text[place.clone()];
            if !self.marker_tokens.contains_key(name) {
                let token = self.push(Node::Tokens(self.program.token_sets.len() as u32));
                self.program.token_sets.push(TokenIds::of(tokens));
                let spelled = self.literal(name);
                let either = self.choice(vec![Piece::Node(token), spelled]);
                self.marker_tokens.insert(name.into(), either);
            }
            parts.extend([self.literal(&text[done..place.start]), self.marker_tokens[name]]);
            done = place.end;
        }
        parts.push(self.literal(&text[done..]));
        Ok(self.seq(&parts))
    }

    /// Takes out the start that the tags of a choice share, so that free text before a hundred
    /// tools watches for one marker.
    fn factor_markers(&mut self, alternatives: &[Expr]) -> Option<Expr> {
        let tags = alternatives.iter().map(|one| match one {
            Expr::Seq(parts) => match &**parts {
                [Expr::Marker(begin), rest @ ..] => Some((&**begin, rest)),
                _ => None,
            },
            _ => None,
        });
        let tags: Vec<(&str, &[Expr])> = tags.collect::<Option<_>>()?;
        let (first, _) = *tags.first()?;
        let shared_with =
            |other: &str| first.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let mut shared =
            first.floor_char_boundary(tags.iter().map(|tag| shared_with(tag.0)).min()?);
        if shared == 0 {
            return None;
        }
        // A marker token is not cut.
        let places = tags.iter().flat_map(|tag| self.find_marker_tokens(tag.0));
        let cut = places.filter(|(place, _)| place.contains(&shared)).map(|(place, _)| place.start);
        shared = cut.min().unwrap_or(shared);
        let rests = tags.iter().map(|(begin, rest)| {
            Expr::seq([Expr::marker(&begin[shared..])].into_iter().chain(rest.iter().cloned()))
        });
        (shared > 0).then(|| Expr::seq([Expr::marker(&first[..shared]), Expr::choice(rests)]))
    }

    fn tokens(&mut self, set: &Arc<TokenSet>) -> Result<Piece, Error> {
        let Some(vocabulary) = self.vocabulary else {
            if set.negated || !set.ids.is_empty() {
                return Err(Error::Unsupported(
                    "a token reference by id or by exclusion needs a tokenizer".into(),
                ));
            }
            return self.piece(&Expr::choice(set.names.iter().map(|name| Expr::literal(name))));
        };
        if !self.token_sets.contains_key(set) {
            let ids = TokenIds::resolve(set, vocabulary)?;
            self.spend(ids.ids().len())?;
            self.token_sets.insert(set.clone(), self.program.token_sets.len() as u32);
            self.program.token_sets.push(ids);
        }
        Ok(Piece::Node(self.push(Node::Tokens(self.token_sets[set]))))
    }
}
