//! The budget for reading a grammar, which limits both time and memory.
//!
//! Work is counted in *steps*. A step is a few tens of nanoseconds, or a few tens of bytes. Code
//! that copies, hashes, compares or decodes part of the input must spend steps in proportion to
//! that part's size, so that no small input can take long.

use crate::ir::Expr;
use crate::terms::OutOfFuel;

pub(crate) struct Work {
    left: u64,
}

impl Work {
    pub fn new(steps: u64) -> Self {
        Self { left: steps }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), OutOfFuel> {
        let left = self.left.checked_sub(steps as u64);
        self.left = left.unwrap_or(0);
        left.map(drop).ok_or(OutOfFuel)
    }

    /// Runs `attempt` with at most `steps` of the budget, so that if it fails there is work left
    /// for another way.
    pub fn at_most<T>(&mut self, steps: u64, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let kept = self.left.saturating_sub(steps);
        self.left -= kept;
        let outcome = attempt(self);
        self.left += kept;
        outcome
    }
}

/// The number of nodes of an expression. A shared node counts each time that it is used.
pub(crate) fn size(expr: &Expr) -> usize {
    1 + expr.children().map(size).sum::<usize>()
}

/// The steps of one pass over a text: to copy, hash or compare it.
pub(crate) fn text_steps(text: &str) -> usize {
    text.len() / 16
}

/// The steps of one pass over an expression, with its texts and classes.
pub(crate) fn expr_steps(expr: &Expr) -> usize {
    1 + match expr {
        Expr::Literal(text) | Expr::Marker(text) => text_steps(text),
        Expr::Class(set) => set.ranges().len() / 16,
        Expr::Token(set) => {
            set.ids.len() + set.names.iter().map(|name| text_steps(name)).sum::<usize>()
        }
        _ => expr.children().map(expr_steps).sum(),
    }
}
