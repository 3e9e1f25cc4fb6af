//! Harmony's markers in free text.
//!
//! No other special token may stand in free text. But gpt-oss opens and closes each of its messages with
//! these, so a text that runs up to a trigger has to get past them. An excluded text may be made of them
//! too, so the text is cut at each of them, and a *state* is the start of an excluded text that has been
//! written when the next piece begins.

use std::sync::Arc;

use grammar_core::ir::{Expr, TokenSet};

use crate::languages::free_text::cuts;

const MARKERS: [&str; 5] = ["<|channel|>", "<|constrain|>", "<|end|>", "<|message|>", "<|start|>"];
/// What tells Harmony's vocabulary from others that have an `<|end|>`.
const SIGN: &str = "<|message|>";

/// What can follow `state` so that the two end with `end`. It is empty if `state` does.
fn endings(state: &str, end: &str) -> Expr {
    let tails = cuts(end).chain([(end, "")]).filter(|(head, _)| state.ends_with(head));
    let whole = Expr::seq([Expr::anything(), Expr::literal(end)]);
    Expr::choice([whole].into_iter().chain(tails.map(|(_, tail)| Expr::literal(tail))))
}

/// A way from one state to another: a piece of text, and one of some tokens.
pub(super) struct Step {
    pub piece: Expr,
    pub token: Expr,
    pub to: usize,
}

pub(super) struct States<'a> {
    excluded: &'a [Arc<str>],
    /// The first is empty.
    starts: Vec<&'a str>,
}

impl<'a> States<'a> {
    pub fn new(excluded: &'a [Arc<str>]) -> Self {
        let ends_with_marker = |head: &&str| {
            MARKERS.iter().any(|marker| head.ends_with(marker) || marker.ends_with(head))
        };
        let heads = excluded.iter().flat_map(|text| cuts(text)).map(|(head, _)| head);
        let mut starts: Vec<&str> = heads.filter(ends_with_marker).chain([""]).collect();
        starts.sort_unstable();
        starts.dedup();
        Self { excluded, starts }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The texts of `free` that complete no excluded text after a state, and end with none of `ends`.
    pub fn piece(&self, state: usize, free: &Expr, ends: &[&str]) -> Expr {
        let state = self.starts[state];
        let cut = self.excluded.iter().flat_map(|text| cuts(text));
        let completions = cut
            .filter(|(head, _)| state.ends_with(head))
            .map(|(_, tail)| Expr::seq([Expr::literal(tail), Expr::anything()]));
        let barred = Expr::choice(completions.chain(ends.iter().map(|end| endings(state, end))));
        Expr::and([free.clone(), barred.complement()])
    }

    pub fn steps(&self, from: usize, free: &Expr) -> Vec<Step> {
        let mut steps: Vec<(Expr, Vec<String>, usize)> = Vec::new();
        let is_usable = |marker: &&str| !self.excluded.iter().any(|text| marker.contains(&**text));
        for marker in MARKERS.into_iter().filter(is_usable) {
            let cut = self.excluded.iter().flat_map(|text| cuts(text));
            let mut barred: Vec<&str> =
                cut.filter(|(_, tail)| marker.starts_with(tail)).map(|(head, _)| head).collect();
            // Each state that the marker may lead to, with what must come before it. The longest wins.
            let mut targets: Vec<(&str, usize)> = Vec::new();
            for (to, start) in self.starts.iter().enumerate() {
                let before = start.strip_suffix(marker).or(marker.ends_with(start).then_some(""));
                targets.extend(before.map(|before| (before, to)));
            }
            targets.sort_by_key(|&(_, to)| std::cmp::Reverse(self.starts[to].len()));
            for (before, to) in targets {
                let mut piece = self.piece(from, free, &barred);
                if !before.is_empty() {
                    piece = Expr::and([piece, endings(self.starts[from], before)]);
                }
                match steps.iter_mut().find(|step| step.2 == to && step.0 == piece) {
                    Some(step) => step.1.push(marker.to_owned()),
                    None => steps.push((piece, vec![marker.to_owned()], to)),
                }
                if before.is_empty() {
                    break;
                }
                barred.push(before);
            }
        }
        let token = |names| TokenSet { names, only_with: Some(SIGN), ..TokenSet::default() };
        let step = |(piece, names, to)| Step { piece, token: Expr::Token(token(names).into()), to };
        steps.into_iter().map(step).collect()
    }
}
