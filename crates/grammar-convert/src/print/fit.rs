//! Moves parts of rules into rules of their own, where an engine would choke on the whole.

use grammar_core::ir::{Expr, Rule, RuleId};

use super::Dialect;
use super::draft::Draft;
use super::write::swallows_digits;
use crate::languages::reachable::reachable;

/// Brackets nest no deeper than this.
const MAX_DEPTH: usize = 24;
/// A class with more ranges gets a rule of its own, so that it is written only once.
const MAX_INLINE_RANGES: usize = 16;
/// llama.cpp refuses a repeat whose count, times the rules it makes of the body, reaches 2,000.
const MAX_LLAMA_COUNT: u32 = 1000;
/// xgrammar keeps counts in 32 signed bits.
const MAX_XGRAMMAR_COUNT: u32 = 1 << 30;
/// lark multiplies out the choices in a sequence, and the counts below 50.
const MAX_LARK_ALTERNATIVES: u64 = 32;
const LARK_UNROLLED: u32 = 50;

pub(super) fn fit(draft: &mut Draft, roots: &[RuleId], dialect: Dialect) {
    let is_used = reachable(&draft.rules, roots);
    let mut fitter = Fitter { draft, dialect, name: String::new() };
    for index in (0..is_used.len()).filter(|&index| is_used[index]) {
        let Rule { name, body, .. } = fitter.draft.rules[index].clone();
        fitter.name = name;
        if !matches!(body, Expr::Class(_)) {
            fitter.draft.rules[index].body = fitter.fit(&body).expr;
        }
    }
}

struct Fitted {
    expr: Expr,
    depth: usize,
    /// The alternatives that lark makes of it, or the rules that llama.cpp does.
    weight: u64,
}

impl Fitted {
    fn atom(expr: Expr) -> Self {
        Self { expr, depth: 0, weight: 1 }
    }
}

struct Fitter<'d> {
    draft: &'d mut Draft,
    dialect: Dialect,
    name: String,
}

impl Fitter<'_> {
    fn fit(&mut self, expr: &Expr) -> Fitted {
        match expr {
            Expr::Seq(list) | Expr::Choice(list) if !list.is_empty() => {
                let mut operands = Vec::with_capacity(list.len());
                for operand in list.iter() {
                    operands.push(self.fit(operand));
                }
                self.list(operands, matches!(expr, Expr::Seq(_)))
            }
            Expr::Repeat { body, min, max } => {
                let body = self.fit(body);
                self.repeat(body, *min, *max)
            }
            Expr::Class(set) if set.ranges().len() > MAX_INLINE_RANGES => {
                Fitted::atom(self.draft.name("class", expr.clone()))
            }
            Expr::Literal(text) => self.literal(text),
            _ => Fitted::atom(expr.clone()),
        }
    }

    /// Cuts a string where xgrammar would misread it, and makes a class of a NUL.
    #[inline(never)]
    fn literal(&self, text: &str) -> Fitted {
        let (mut parts, mut start, mut swallows) = (Vec::new(), 0, false);
        for (at, c) in text.char_indices() {
            if c == '\0' && self.dialect == Dialect::Ebnf {
                parts.extend([Expr::literal(&text[start..at]), Expr::range(c, c)]);
                start = at + 1;
            } else if swallows && c.is_ascii_hexdigit() {
                parts.push(Expr::literal(&text[start..at]));
                start = at;
            }
            swallows = swallows_digits(c, self.dialect);
        }
        parts.push(Expr::literal(&text[start..]));
        Fitted { depth: usize::from(parts.len() > 1), ..Fitted::atom(Expr::seq(parts)) }
    }

    /// Moves an expression into a rule of its own, unless it is a single item.
    fn apart(&mut self, fitted: Fitted) -> Fitted {
        match fitted.depth {
            0 => fitted,
            _ => Fitted::atom(self.draft.name(&format!("{}_part", self.name), fitted.expr)),
        }
    }

    fn list(&mut self, operands: Vec<Fitted>, is_seq: bool) -> Fitted {
        let multiplies = is_seq && self.dialect == Dialect::Lark;
        let (mut exprs, mut depth, mut weight) = (Vec::new(), 0, 1u64);
        for mut operand in operands {
            let is_heavy = operand.weight > 1 && weight * operand.weight > MAX_LARK_ALTERNATIVES;
            if operand.depth >= MAX_DEPTH || multiplies && is_heavy {
                operand = self.apart(operand);
            }
            depth = depth.max(operand.depth + 1);
            weight = if multiplies { weight * operand.weight } else { weight + operand.weight };
            exprs.push(operand.expr);
        }
        Fitted { expr: if is_seq { Expr::seq(exprs) } else { Expr::choice(exprs) }, depth, weight }
    }

    #[inline(never)]
    fn repeat(&mut self, mut body: Fitted, min: u32, max: Option<u32>) -> Fitted {
        let count = max.unwrap_or(min).max(1);
        let largest = match self.dialect {
            Dialect::Gbnf => MAX_LLAMA_COUNT,
            Dialect::Ebnf => MAX_XGRAMMAR_COUNT,
            Dialect::Lark => u32::MAX,
        };
        if count > largest {
            let body = self.apart(body).expr;
            return self.in_blocks(&body, min, max, largest);
        }
        let is_heavy = match self.dialect {
            Dialect::Gbnf => body.weight * u64::from(count) > u64::from(MAX_LLAMA_COUNT),
            Dialect::Ebnf => false,
            Dialect::Lark => count > 1,
        };
        if is_heavy || body.depth >= MAX_DEPTH {
            body = self.apart(body);
        }
        if self.dialect == Dialect::Lark && min > 1 && max.is_none() {
            let again = Fitted::atom(body.expr.clone());
            let parts = vec![self.repeat(body, min, Some(min)), self.repeat(again, 0, None)];
            return self.list(parts, true);
        }
        let weight = match (self.dialect, max) {
            (Dialect::Lark, Some(max)) if max < LARK_UNROLLED => body.weight + u64::from(max - min),
            (Dialect::Lark, _) => 2,
            _ => body.weight + u64::from(count),
        };
        Fitted { expr: body.expr.repeat(min, max), depth: body.depth + 1, weight }
    }

    /// The repeat, as whole blocks of `size` and a remainder.
    fn in_blocks(&mut self, body: &Expr, min: u32, max: Option<u32>, size: u32) -> Fitted {
        let block = body.clone().repeat(size, Some(size));
        let block = self.draft.name(&format!("{}_block", self.name), block);
        let both = |blocks: (u32, u32), (least, most): (u32, u32)| {
            let blocks = block.clone().repeat(blocks.0, Some(blocks.1));
            Expr::seq([blocks, body.clone().repeat(least, Some(most))])
        };
        let optional = match max.map(|max| ((max - min) / size, (max - min) % size)) {
            None => body.clone().star(),
            Some((0, rest)) => both((0, 0), (0, rest)),
            Some((whole, rest)) => {
                Expr::choice([both((0, whole - 1), (0, size - 1)), both((whole, whole), (0, rest))])
            }
        };
        self.fit(&Expr::seq([both((min / size, min / size), (min % size, min % size)), optional]))
    }
}
