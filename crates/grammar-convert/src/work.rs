//! The allowance for work that can grow faster than the text it comes from.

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
}

/// The nodes of an expression, as a tree.
pub(crate) fn size(expr: &Expr) -> usize {
    1 + expr.children().map(size).sum::<usize>()
}
