//! From a format to rules.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use grammar_core::Fuel;
use grammar_core::ir::{CharSet, Expr, MarkerNames, Rule, RuleId};

use super::format::{Node, Text};
use super::harmony::{States, Step};
use super::{Format, Marker, marker};
use crate::grammar::Contents;
use crate::languages::free_text;
use crate::{Error, Grammar, Reader, Warning};

/// The work of lowering one node.
const NODE_WORK: usize = 16;

impl Grammar {
    /// The grammar of a format.
    ///
    /// # Errors
    /// When a part of the format is not valid, or it passes a limit.
    pub fn from_format(format: &Format) -> Result<Self, Error> {
        let reader = Reader::new();
        format.lower(&reader, &Fuel::new(reader.options.max_work), Vec::new())
    }
}

impl Format {
    pub(crate) fn lower(
        &self,
        reader: &Reader,
        fuel: &Fuel,
        warnings: Vec<Warning>,
    ) -> Result<Grammar, Error> {
        let mut lowering = Lowering {
            reader,
            fuel,
            contents: Contents {
                rules: vec![Rule::new("root", Expr::nothing())],
                start: RuleId::new(0),
                parts: Vec::new(),
                markers: MarkerNames::default(),
                warnings,
                is_for_validation: false,
            },
            parts: HashMap::default(),
            shared: HashMap::default(),
            exclusions: HashMap::default(),
            warned: HashSet::default(),
        };
        lowering.contents.rules[0].body = lowering.format(self, &Surroundings::default())?;
        Ok(Grammar::new(lowering.contents))
    }
}

/// What the formats around a free text keep out of it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Surroundings {
    /// The ends of the nearest tag.
    ends: Rc<[Marker]>,
    excluded: Rc<[Marker]>,
}

struct Exclusions {
    texts: Vec<Arc<str>>,
    /// The characters of `texts`, other than the first of each. Only a marker that starts with one
    /// of these can overlap them.
    inner_chars: HashSet<char>,
    /// The texts that hold none of them.
    free_text: Expr,
    /// The same with Harmony's tokens, by the marker that overlaps them, if one does.
    with_tokens: RefCell<HashMap<Option<String>, Expr>>,
}

/// All that a free text's [`Exclusions`] depend on.
#[derive(PartialEq, Eq, Hash)]
struct ExclusionsKey {
    /// The text's own list, by address: many texts share one, and it can be long.
    own: *const [Marker],
    ignores_end: bool,
    around: Surroundings,
}

struct Lowering<'a> {
    reader: &'a Reader,
    fuel: &'a Fuel,
    contents: Contents,
    parts: HashMap<Grammar, u32>,
    /// The rules of the formats that have been cloned, and so may be met again.
    shared: HashMap<(*const Node, Surroundings), Expr>,
    exclusions: HashMap<ExclusionsKey, Rc<Exclusions>>,
    /// The grammars whose warnings have been passed on.
    warned: HashSet<*const Node>,
}

impl Lowering<'_> {
    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        self.fuel.spend(steps).map_err(|_| self.reader.too_much_work())
    }

    fn format(&mut self, format: &Format, around: &Surroundings) -> Result<Expr, Error> {
        self.spend(NODE_WORK)?;
        let name = match *format.node {
            _ if Arc::strong_count(&format.node) == 1 => return self.node(&format.node, around),
            Node::Sequence(_) | Node::Choice(_) | Node::Repeat { .. } | Node::Without { .. } => {
                "section"
            }
            Node::Tag { .. } => "tag",
            _ => return self.node(&format.node, around),
        };
        self.spend(around.ends.len() + around.excluded.len())?;
        let key = (Arc::as_ptr(&format.node), around.clone());
        if let Some(known) = self.shared.get(&key) {
            return Ok(known.clone());
        }
        let body = self.node(&format.node, around)?;
        let rule = self.add_rule(name, body);
        self.shared.insert(key, rule.clone());
        Ok(rule)
    }

    fn add_rule(&mut self, name: &str, body: Expr) -> Expr {
        self.contents.rules.push(Rule::new(name, body));
        Expr::Rule(RuleId::new(self.contents.rules.len() - 1))
    }

    fn all(&mut self, formats: &[Format], around: &Surroundings) -> Result<Vec<Expr>, Error> {
        formats.iter().map(|format| self.format(format, around)).collect()
    }

    fn node(&mut self, node: &Node, around: &Surroundings) -> Result<Expr, Error> {
        Ok(match node {
            Node::Invalid(error) => return Err(error.clone()),
            Node::Marker(marker) => marker.expr(),
            Node::Grammar(grammar, warnings) => {
                if !warnings.is_empty() && self.warned.insert(node) {
                    self.contents.warnings.extend_from_slice(warnings);
                }
                self.part(grammar)
            }
            Node::Text(text) => self.text(text, around)?,
            Node::OtherToken(excluded) => {
                self.spend(excluded.len() + around.ends.len() + around.excluded.len())?;
                marker::tokens(excluded.iter().chain(&*around.ends).chain(&*around.excluded), true)
            }
            Node::Sequence(parts) => Expr::seq(self.all(parts, around)?),
            Node::Choice(alternatives) => Expr::choice(self.all(alternatives, around)?),
            Node::Repeat { body, min, max } => self.format(body, around)?.repeat(*min, *max),
            Node::Tag { begin, content, ends } => {
                let inside = Surroundings { ends: ends[..].into(), ..around.clone() };
                let (begin, content) =
                    (self.format(begin, around)?, self.format(content, &inside)?);
                Expr::seq([begin, content, Expr::choice(ends.iter().map(Marker::expr))])
            }
            Node::Without { body, markers } => {
                self.spend(markers.len() + around.excluded.len())?;
                let excluded = around.excluded.iter().chain(markers).cloned().collect();
                self.format(body, &Surroundings { excluded, ..around.clone() })?
            }
        })
    }

    /// Mentions a grammar as a separate part, so that a compiler that has seen it before can reuse
    /// its work.
    fn part(&mut self, grammar: &Grammar) -> Expr {
        Expr::Part(*self.parts.entry(grammar.clone()).or_insert_with(|| {
            self.contents.markers.add_all(grammar.marker_names());
            self.contents.parts.push(grammar.flattened());
            self.contents.parts.len() as u32 - 1
        }))
    }

    /// What a free text may not hold. The texts before each of a thousand triggers share this.
    fn exclusions(&mut self, text: &Text, around: &Surroundings) -> Result<Rc<Exclusions>, Error> {
        self.spend(around.ends.len() + around.excluded.len())?;
        let key = ExclusionsKey {
            own: Arc::as_ptr(&text.excluded),
            ignores_end: text.ignores_end,
            around: around.clone(),
        };
        if let Some(known) = self.exclusions.get(&key) {
            return Ok(known.clone());
        }
        let ends = if text.ignores_end { &[] } else { &*around.ends };
        // A token's name is excluded too: spelled out, it would pass for the token once decoded.
        let markers = text.excluded.iter().chain(ends).chain(&*around.excluded);
        let mut texts: Vec<Arc<str>> =
            markers.filter_map(Marker::spelling).filter(|text| !text.is_empty()).cloned().collect();
        self.spend(texts.iter().map(|text| NODE_WORK + text.len()).sum())?;
        texts.sort_unstable();
        texts.dedup();
        self.contents.markers.excluded.extend(texts.iter().cloned());
        let exclusions = Rc::new(Exclusions {
            inner_chars: texts.iter().flat_map(|text| text.chars().skip(1)).collect(),
            free_text: self.add_rule("text", free_text::without(&texts)),
            with_tokens: RefCell::default(),
            texts,
        });
        self.exclusions.insert(key, exclusions.clone());
        Ok(exclusions)
    }

    fn text(&mut self, text: &Text, around: &Surroundings) -> Result<Expr, Error> {
        let exclusions = self.exclusions(text, around)?;
        let Exclusions { texts, inner_chars, free_text, with_tokens } = &*exclusions;
        let mut next = text.before.as_ref().and_then(Marker::as_text);
        next = next.filter(|next| next.starts_with(|first| inner_chars.contains(&first)));
        let mut ends = Vec::new();
        if let Some(next) = next {
            // A marker that overlaps itself at every place has that many endings to rule out.
            let fuel = |text: &Arc<str>| text.len() * (1 + text.len().min(next.len()) / 16);
            self.spend(texts.iter().map(fuel).sum())?;
            ends = free_text::overlaps(next, texts);
        }
        let next = next.filter(|_| !ends.is_empty());
        if text.max_chars.is_none() && text.max_tokens.is_none() {
            return Ok(match with_tokens.borrow_mut().entry(next.map(str::to_owned)) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(self.with_tokens(&exclusions, &ends)?).clone(),
            });
        }
        let language = next.and_then(|next| free_text::before(next, texts));
        let language = language.unwrap_or_else(|| free_text.clone());
        let language = Expr::and([language, Expr::Class(CharSet::any()).repeat(0, text.max_chars)]);
        Ok(match text.max_tokens {
            None => language,
            Some(0) => Expr::empty(),
            Some(max_tokens) => Expr::Limited { text: language.into(), max_tokens },
        })
    }

    /// Free text in which Harmony's markers may be tokens, and which ends with none of `ends`.
    fn with_tokens(&mut self, exclusions: &Exclusions, ends: &[&str]) -> Result<Expr, Error> {
        let (states, free) = (States::new(&exclusions.texts), &exclusions.free_text);
        let texts = exclusions.texts.iter().map(|text| &**text).chain(ends.iter().copied());
        let bytes: usize = texts.map(|text| 1 + text.len()).sum();
        self.spend(bytes.saturating_mul(states.count().saturating_pow(2)))?;
        if states.count() == 1 {
            // With no rule of its own, it is plain text again for a vocabulary without the tokens.
            let (last, steps) = (states.piece(0, free, ends), states.steps(0, free));
            let steps = steps.into_iter().map(|step| Expr::seq([step.piece, step.token]));
            let body = Expr::seq([Expr::choice(steps).star(), last]);
            return Ok(self.add_rule("free_text", body));
        }
        let first = self.contents.rules.len();
        let rule = |state: usize| Expr::Rule(RuleId::new(first + state));
        for state in 0..states.count() {
            let steps = states.steps(state, free).into_iter();
            let steps = steps.map(|Step { piece, token, to }| Expr::seq([piece, token, rule(to)]));
            self.add_rule(
                "free_text",
                Expr::choice(steps.chain([states.piece(state, free, ends)])),
            );
        }
        Ok(rule(0))
    }
}
