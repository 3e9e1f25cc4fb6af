//! What a string or a key may not spell.

use grammar_core::ir::{Expr, GEMMA_QUOTE};

use crate::languages::free_text;
use crate::style::enclosing;
use crate::style::markup::Markup;
use crate::{Options, Style};

pub(super) struct Forbidden {
    /// What the caller excludes from values.
    pub texts: Vec<String>,
    /// The patterns of the style's markers, and of those around the text.
    markers: Vec<String>,
    /// The texts without a marker.
    pub unmarked: Expr,
    /// The texts that are free of both kinds.
    pub free: Expr,
}

impl Forbidden {
    pub fn new(options: &Options) -> Self {
        let own = match Markup::of(options.style) {
            Some(markup) => markup.markers,
            None if options.style == Style::Gemma => &[GEMMA_QUOTE],
            None => &[],
        };
        let own = own.iter().map(|&marker| marker.to_owned());
        let markers: Vec<String> = own.chain(options.markers.iter().cloned()).collect();
        let spellings = Expr::choice(markers.iter().map(|marker| enclosing::spellings(marker)));
        let literals = options.excluded.iter().map(|text| Expr::literal(text));
        Self {
            free: free_text::free_of(Expr::choice(literals.chain([spellings.clone()]))),
            unmarked: free_text::free_of(spellings),
            texts: options.excluded.clone(),
            markers,
        }
    }

    pub fn count(&self) -> usize {
        self.texts.len() + self.markers.len()
    }

    /// The work of mentioning them all.
    pub fn steps(&self) -> usize {
        self.texts.iter().chain(&self.markers).map(|text| 4 + text.len() / 8).sum()
    }

    pub fn has_marker_in(&self, text: &str) -> bool {
        self.markers.iter().any(|marker| enclosing::is_in(marker, text))
    }

    pub fn has_text_in(&self, text: &str) -> bool {
        self.texts.iter().any(|excluded| text.contains(excluded))
    }

    pub fn may_have_marker_in(&self, language: &Expr) -> bool {
        may_start_in(&self.markers, language)
    }

    pub fn may_have_text_in(&self, language: &Expr) -> bool {
        may_start_in(&self.texts, language)
    }
}

fn may_start_in(texts: &[String], language: &Expr) -> bool {
    let mut firsts: Vec<char> = texts.iter().filter_map(|text| text.chars().next()).collect();
    firsts.sort_unstable();
    firsts.dedup();
    firsts.into_iter().any(|first| may_hold(language, first))
}

/// Whether some sentence may have the character.
pub(super) fn may_hold(language: &Expr, c: char) -> bool {
    match language {
        Expr::Literal(text) => text.contains(c),
        Expr::Class(set) => set.contains(c),
        Expr::And(operands) => operands.iter().all(|operand| may_hold(operand, c)),
        Expr::Seq(_) | Expr::Choice(_) | Expr::Repeat { .. } | Expr::Simplified(_) => {
            language.children().any(|child| may_hold(child, c))
        }
        _ => true,
    }
}
