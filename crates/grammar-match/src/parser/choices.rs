//! What a state could read next, as whole texts where the grammar spells them out.
//!
//! It is read off the terms and makes no state. It is a hint: an intersection may forbid a text that is
//! listed, and a long list is cut short.

use std::ops::Range;

use grammar_core::bytes::{ByteSet, Head, HeadKind};
use grammar_core::terms::{Escape, Term, TermId, Terms};
use outlines_vocab::TokenId;

use super::{Frame, Parser, ProgressId, Stack, StackId, StateId};

const MAX_LISTED: usize = 256;
const MAX_BYTES: usize = 96;
const MAX_VISITS: usize = 2048;
/// A key is so few frames below its object.
const MAX_FRAMES: usize = 4;

/// The member of an unordered list that a text is part of, and the list before it.
pub(crate) type Member = (ProgressId, u32);

#[derive(Clone)]
pub(crate) struct Listed {
    text: Range<usize>,
    pub member: Option<Member>,
}

#[derive(Default)]
pub(crate) struct Choices {
    texts: Vec<u8>,
    pub listed: Vec<Listed>,
    /// The one token that the grammar names here.
    pub token: Option<TokenId>,
    /// The bytes that start all the other texts. Whitespace alone is left out.
    pub open: ByteSet,
    pub allows_blank: bool,
    /// Whether `listed` lacks some.
    pub is_cut: bool,
    pub is_in_json_string: bool,
    /// Whether the open text is part of a member, as a tool's argument is.
    pub is_open_in_member: bool,
    path: Vec<u8>,
    visits: usize,
}

/// The terms that follow the one being listed.
struct Then<'a>(TermId, Option<&'a Then<'a>>);

impl Choices {
    pub fn text(&self, listed: &Listed) -> &[u8] {
        &self.texts[listed.text.clone()]
    }

    pub fn is_open(&self) -> bool {
        self.open != ByteSet::default()
    }

    /// Drops the listed texts that fail a test.
    pub fn retain(&mut self, keep: impl Fn(&[u8]) -> bool) {
        self.listed.retain(|one| keep(&self.texts[one.text.clone()]));
    }

    /// Lists a token's name first, if it has one.
    pub fn list_name(&mut self, name: &[u8]) {
        if !name.is_empty() {
            self.retain(|text| !text.starts_with(name));
            self.path.extend_from_slice(name);
            self.list_path();
            self.path.clear();
            self.listed.rotate_right(1);
        }
    }

    fn list_path(&mut self) {
        if !self.path.is_empty() {
            let start = self.texts.len();
            self.texts.extend_from_slice(&self.path);
            self.listed.push(Listed { text: start..self.texts.len(), member: None });
        }
    }

    fn go_on(&mut self, terms: &Terms, then: Option<&Then<'_>>) {
        match then {
            Some(&Then(next, then)) if self.path.len() < MAX_BYTES => self.add(terms, next, then),
            _ => self.list_path(),
        }
    }

    fn add(&mut self, terms: &Terms, term: TermId, then: Option<&Then<'_>>) {
        self.visits += 1;
        self.is_cut |= self.visits > MAX_VISITS || self.listed.len() >= MAX_LISTED;
        match terms.get(term) {
            _ if self.is_cut => {}
            Term::Nothing => {}
            Term::Empty => self.go_on(terms, then),
            Term::Literal(text) => {
                self.path.extend_from_slice(text.as_bytes());
                self.go_on(terms, then);
                self.path.truncate(self.path.len() - text.len());
            }
            Term::Concat(head, tail) => self.add(terms, head, Some(&Then(tail, then))),
            Term::Or(list) if self.path.is_empty() || terms.facts(term).literal => {
                list.iter().for_each(|&one| self.add(terms, one, then));
            }
            _ if !self.path.is_empty() => self.list_path(),
            other => {
                self.add_start(terms, other);
                if terms.facts(term).nullable {
                    self.go_on(terms, then);
                }
            }
        }
    }

    /// For a term that is no list of texts.
    fn add_start(&mut self, terms: &Terms, term: Term<'_>) {
        match term {
            Term::Class([.., (_, ..=0x20)]) => self.allows_blank = true,
            Term::Class(ranges) => {
                let byte = |c: u32| c.min(0xFF) as u8;
                for &(low, high) in ranges.iter().take_while(|range| range.0 < 0x80) {
                    self.open.insert_range(byte(low), byte(high).min(0x7F));
                }
                if ranges.last().is_some_and(|range| range.1 >= 0x80) {
                    self.open.insert_range(0x80, 0xFF);
                }
            }
            Term::Repeat { body, .. } => self.add(terms, body, None),
            Term::Json { content, at: Escape::Outside } => {
                self.is_in_json_string = true;
                self.add(terms, content, None);
                if terms.facts(content).nullable {
                    self.path.push(b'"');
                    self.list_path();
                    self.path.clear();
                }
            }
            Term::And(list) => {
                let says_little = |&&one: &&TermId| {
                    matches!(terms.get(one), Term::Not(_)) || terms.as_length(one).is_some()
                };
                let telling = list.iter().find(|one| !says_little(one));
                self.add(terms, *telling.unwrap_or(&TermId::ANYTHING), None);
            }
            Term::Multiple(_) => self.open.insert_range(b'0', b'9'),
            _ => self.open.insert_range(0, 0xFF),
        }
    }
}

impl Parser {
    /// Overwrites `choices`, whose memory it uses again.
    pub fn choices(&self, state: StateId, choices: &mut Choices) {
        let (mut texts, mut listed) =
            (std::mem::take(&mut choices.texts), std::mem::take(&mut choices.listed));
        texts.clear();
        listed.clear();
        *choices = Choices {
            texts,
            listed,
            path: std::mem::take(&mut choices.path),
            ..Choices::default()
        };
        for item in self.items(state).iter().chain(self.following_items(state)) {
            let (first, open) = (choices.listed.len(), choices.open);
            match item.head.kind() {
                _ if item.head == Head::DONE => continue,
                HeadKind::Term(term) => choices.add(&self.heads.terms, term, None),
                HeadKind::Partial(_) => choices.open.insert_range(0x80, 0xBF),
                HeadKind::Tokens(set) => {
                    if let [only] = *self.program.token_sets[set as usize].ids() {
                        choices.token.get_or_insert(only);
                    }
                }
            }
            let member = self.member_above(item.stack);
            choices.listed[first..].iter_mut().for_each(|listed| listed.member = member);
            choices.is_open_in_member |= member.is_some() && choices.open != open;
        }
        self.fuel().charge(choices.visits / 2);
    }

    fn member_above(&self, mut stack: StackId) -> Option<Member> {
        for _ in 0..MAX_FRAMES {
            stack = match self.stacks.get(self.members(&stack)[0]) {
                Stack::Frame(Frame::AfterMember { progress, member }, _) => {
                    return Some((progress, member));
                }
                Stack::Frame(Frame::Parts { .. }, parent) => parent,
                _ => break,
            };
        }
        None
    }
}
