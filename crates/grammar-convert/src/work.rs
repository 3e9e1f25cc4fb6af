//! The one allowance for the work of reading a grammar, and for the memory that it takes.
//!
//! A step is a few tens of nanoseconds, or a few tens of bytes. Whatever copies, hashes, compares or
//! decodes something of the grammar's choosing is charged by that thing's size.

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

    /// Runs an attempt that may take only some of what is left.
    pub fn at_most<T>(&mut self, steps: u64, attempt: impl FnOnce(&mut Self) -> T) -> T {
        let kept = self.left.saturating_sub(steps);
        self.left -= kept;
        let outcome = attempt(self);
        self.left += kept;
        outcome
    }
}

/// The nodes of an expression, as a tree.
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
