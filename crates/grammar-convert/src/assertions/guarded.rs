//! A repeat of one character, with a look-ahead at each round.

use grammar_core::ir::{CharSet, Expr};

use super::lengths::Lengths;
use crate::Error;
use crate::automaton::pattern::Neighbour;

/// A repeat of one character with look-aheads, such as `((?!ab).)*` or `(a|-(?!-))+`.
#[derive(Clone)]
pub(super) struct Guarded {
    /// What the rest of the string must be at the start of each round.
    pub guard: Expr,
    pub character: Expr,
    pub min: u32,
    pub max: Option<u32>,
}

pub(super) fn unsupported() -> Error {
    Error::unsupported("it has an assertion inside a repeat that looks beyond its round")
}

impl Guarded {
    /// The language of this repeat and then `rest`: the plain repeat, without the strings that
    /// break the guard where a round starts. That works only if those positions are known, so
    /// `rest` must be any text or have a fixed length.
    pub fn prepend(&self, before: &Neighbour, rest: Expr) -> Result<Expr, Error> {
        let chars = |min, max| Expr::Class(CharSet::any()).repeat(min, max);
        let broken = self.guard.clone().complement();
        let (max, breach) = match Lengths::of(&rest) {
            _ if !before.is_anything() => return Err(unsupported()),
            // Any text may follow, so the fewest rounds already match every string.
            _ if rest.is_anything() => {
                let early = self.min.checked_sub(1).map(|last| chars(0, Some(last)));
                (Some(self.min), Expr::seq([early.unwrap_or_else(Expr::nothing), broken]))
            }
            Lengths { min, max: Some(length) } if min == length => {
                let in_repeat = chars(length.saturating_add(1).min(u32::MAX - 1), None);
                (self.max, Expr::seq([Expr::anything(), Expr::and([broken, in_repeat])]))
            }
            _ => return Err(unsupported()),
        };
        let unguarded = Expr::seq([self.character.clone().repeat(self.min, max), rest]);
        Ok(Expr::and([unguarded, breach.complement()]))
    }
}
