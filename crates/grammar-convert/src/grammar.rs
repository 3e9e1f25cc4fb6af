//! The grammar that every syntax is read into.

use std::sync::Arc;

use crate::ir::{Expr, Rule, RuleId};
use crate::{Error, Warning};

/// A language of texts, read from any syntax. Cloning is cheap.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Grammar(Arc<Parts>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Parts {
    rules: Vec<Rule>,
    start: RuleId,
    warnings: Vec<Warning>,
}

impl Grammar {
    /// The grammar whose sentences are exactly these texts.
    ///
    /// # Errors
    /// When there is no choice.
    pub fn from_choices(choices: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let choices: Vec<Expr> =
            choices.into_iter().map(|choice| Expr::literal(choice.as_ref())).collect();
        if choices.is_empty() {
            return Err(Error::invalid("the list of choices is empty"));
        }
        Ok(Self::from_rules(vec![Rule::new("root", Expr::choice(choices))], RuleId::new(0)))
    }

    /// What was read as an annotation or narrowed.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
    }

    #[doc(hidden)]
    pub fn from_rules(rules: Vec<Rule>, start: RuleId) -> Self {
        Self::with_warnings(rules, start, Vec::new())
    }

    pub(crate) fn with_warnings(rules: Vec<Rule>, start: RuleId, warnings: Vec<Warning>) -> Self {
        Self(Arc::new(Parts { rules, start, warnings }))
    }

    #[doc(hidden)]
    pub fn rules(&self) -> &[Rule] {
        &self.0.rules
    }

    #[doc(hidden)]
    pub fn start(&self) -> RuleId {
        self.0.start
    }
}
