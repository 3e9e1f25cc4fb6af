//! Bounds on the length of an expression's texts.

use grammar_core::ir::Expr;

/// Bounds in characters. They are safe, but need not be tight.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Lengths {
    pub min: u32,
    pub max: Option<u32>,
}

impl Lengths {
    const ANY: Self = Self { min: 0, max: None };

    pub fn exactly(count: u32) -> Self {
        Self { min: count, max: Some(count) }
    }

    pub fn of(expr: &Expr) -> Self {
        let all = expr.children().map(Self::of);
        match expr {
            Expr::Literal(text) => Self::exactly(text.chars().count() as u32),
            Expr::Class(_) => Self::exactly(1),
            Expr::Seq(_) => all.fold(Self::exactly(0), |a, b| Self {
                min: a.min.saturating_add(b.min),
                max: a.max.zip(b.max).and_then(|(a, b)| a.checked_add(b)),
            }),
            Expr::Choice(_) => all
                .reduce(|a, b| Self {
                    min: a.min.min(b.min),
                    max: a.max.zip(b.max).map(|(a, b)| a.max(b)),
                })
                .unwrap_or(Self::exactly(0)),
            Expr::And(_) => all.fold(Self::ANY, |a, b| Self {
                min: a.min.max(b.min),
                max: a.max.into_iter().chain(b.max).min(),
            }),
            Expr::Repeat { body, min, max } => {
                let body = Self::of(body);
                Self {
                    min: body.min.saturating_mul(*min),
                    max: body.max.zip(*max).and_then(|(a, b)| a.checked_mul(b)),
                }
            }
            _ => Self::ANY,
        }
    }
}
