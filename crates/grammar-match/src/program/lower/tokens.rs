//! Markers and named tokens.

use std::ops::Range;
use std::sync::Arc;

use grammar_core::ir::{Expr, TokenSet};
use outlines_vocab::TokenId;

use super::{Lowering, Piece};
use crate::Error;
use crate::program::markers::MarkerFinder;
use crate::program::{Node, TokenIds};

impl Lowering<'_> {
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
    pub(super) fn marker(&mut self, text: &str) -> Result<Piece, Error> {
        self.spend(text.len())?;
        let (mut parts, mut done) = (Vec::new(), 0);
        for (place, tokens) in self.find_marker_tokens(text) {
            let name = &text[place.clone()];
            self.marker_tokens.extend(&tokens);
            if !self.spellings.contains_key(name) {
                let token = self.push(Node::Tokens(self.program.token_sets.len() as u32));
                self.program
                    .distinct
                    .marker_names
                    .extend(tokens.iter().map(|&one| (one, name.into())));
                self.program.token_sets.push(TokenIds::of(tokens));
                let spelled = self.literal(name);
                let either = self.choice(vec![Piece::Node(token), spelled]);
                self.spellings.insert(name.into(), either);
            }
            parts.extend([self.literal(&text[done..place.start]), self.spellings[name]]);
            done = place.end;
        }
        parts.push(self.literal(&text[done..]));
        Ok(self.seq(&parts))
    }

    /// Takes out the start that the tags of a choice share, so that free text before a hundred
    /// tools watches for one marker.
    pub(super) fn factor_markers(&mut self, alternatives: &[Expr]) -> Option<Expr> {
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

    pub(super) fn tokens(&mut self, set: &Arc<TokenSet>) -> Result<Piece, Error> {
        if self.lacks(set) {
            return Ok(self.choice(Vec::new()));
        }
        let Some(vocabulary) = self.vocabulary else {
            if set.negated || !set.ids.is_empty() {
                return Err(Error::Unsupported(
                    "a token reference by id or by exclusion needs a tokenizer".into(),
                ));
            }
            return self.piece(&Expr::choice(set.names.iter().map(|name| Expr::literal(name))));
        };
        if !self.token_sets.contains_key(set) {
            let listed = TokenIds::listed(set, vocabulary)?;
            // A range of ids is a class of tokens, and not a list of markers.
            let is_range = set.ids.iter().any(|(first, last)| first < last);
            let mut markers = if is_range { Vec::new() } else { listed.ids().to_vec() };
            markers.retain(|&token| self.is_marker_token(token));
            let ids = if set.negated {
                let named =
                    self.marker_names.tokens.iter().flat_map(|name| vocabulary.token_ids(name));
                TokenIds::of(named.chain(listed.ids()).copied().collect())
                    .others(vocabulary, set.has_special)
            } else {
                listed
            };
            self.spend(ids.ids().len())?;
            self.token_sets.insert(set.clone(), (self.program.token_sets.len() as u32, markers));
            self.program.token_sets.push(ids);
        }
        let (index, markers) = &self.token_sets[set];
        self.marker_tokens.extend(markers);
        Ok(Piece::Node(self.push(Node::Tokens(*index))))
    }

    /// Whether the set is only for another vocabulary.
    pub(super) fn lacks(&self, set: &TokenSet) -> bool {
        let has = |name| self.vocabulary.is_some_and(|all| all.special_token(name).is_some());
        set.only_with.is_some_and(|name| !has(name))
    }

    fn is_marker_token(&mut self, token: TokenId) -> bool {
        let bytes = self.vocabulary.and_then(|vocabulary| vocabulary.token_bytes(token));
        let Some(Ok(text)) = bytes.map(str::from_utf8) else { return false };
        self.find_marker_tokens(text).first().is_some_and(|(place, _)| *place == (0..text.len()))
    }

    /// Without a vocabulary, a run of any tokens but some named ones is any text without the names.
    pub(super) fn free_tokens_as_text(&self, token: &Expr) -> Option<Expr> {
        let Expr::Token(set) = token else { return None };
        (self.vocabulary.is_none() && set.negated && set.ids.is_empty()).then(|| {
            let names = Expr::choice(set.names.iter().map(|name| Expr::literal(name)));
            Expr::seq([Expr::anything(), names, Expr::anything()]).complement()
        })
    }

    /// Adds the marker tokens that the grammar only keeps out of its text.
    pub(super) fn note_unwritten_markers(&mut self) -> Result<(), Error> {
        let (Some(vocabulary), names) = (self.vocabulary, self.marker_names) else { return Ok(()) };
        for text in &names.excluded {
            let found = self.find_marker_tokens(text);
            self.marker_tokens.extend(found.into_iter().flat_map(|(_, tokens)| tokens));
        }
        for name in &names.tokens {
            let tokens = vocabulary.token_ids(name);
            if tokens.is_empty() && vocabulary.special_token(name).is_none() {
                return Err(Error::UnknownToken(format!("`{name}`")));
            }
            self.marker_tokens.extend(tokens);
        }
        Ok(())
    }
}
