//! The grammar that every syntax is read into.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock, OnceLock};

use foldhash::quality::RandomState;
use grammar_core::ir::{Expr, MarkerNames, Rule, RuleId};

use crate::{Error, Warning};

/// A language of texts, read from any syntax. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Grammar(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    contents: Contents,
    /// Cached, because a tool's grammar is looked up again with each request that offers the tool.
    hash: OnceLock<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Contents {
    pub rules: Vec<Rule>,
    pub start: RuleId,
    /// The grammars that `Expr::Part` stands for. They have no parts of their own.
    pub parts: Vec<Grammar>,
    pub markers: MarkerNames,
    pub warnings: Vec<Warning>,
    pub is_for_validation: bool,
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

    /// What may not mean what its author intended, such as a keyword that was ignored, or one that
    /// was enforced more strictly than it says.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.contents.warnings
    }

    /// The same grammar, in which the tokens of these names are markers and never text.
    ///
    /// Use it for tokens that the server's parser cuts at, such as Qwen's `</think>`, when the
    /// grammar does not mention them. Their text can still be written in smaller tokens.
    ///
    /// ```
    /// use grammar_convert::Grammar;
    ///
    /// let string = Grammar::from_json_schema(r#"{"type": "string"}"#)?;
    /// let grammar = string.with_marker_tokens(["<think>", "</think>"]);
    /// # Ok::<(), grammar_convert::Error>(())
    /// ```
    #[must_use]
    pub fn with_marker_tokens(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut contents = self.0.contents.clone();
        contents.markers.tokens.extend(names.into_iter().map(Into::into));
        Self::new(contents)
    }

    /// Whether it says which documents are valid. That may be none, which is then no mistake.
    #[doc(hidden)]
    pub fn is_for_validation(&self) -> bool {
        self.0.contents.is_for_validation
    }

    /// Whether its reader has found that no text matches.
    pub(crate) fn matches_nothing(&self) -> bool {
        self.rules()[self.start().index()].body.is_nothing()
    }

    /// Whether the empty text matches, as far as the first few rules show it.
    pub(crate) fn plainly_matches_empty_text(&self) -> bool {
        fn is_nullable(expr: &Expr, rules: &[Rule], depth: usize) -> bool {
            let inner = |one: &Expr| is_nullable(one, rules, depth);
            match expr {
                Expr::Rule(rule) => {
                    depth > 0 && is_nullable(&rules[rule.index()].body, rules, depth - 1)
                }
                Expr::Seq(parts) => parts.iter().all(inner),
                Expr::Choice(alternatives) => alternatives.iter().any(inner),
                Expr::Repeat { min, .. } => *min == 0,
                _ => expr.is_empty(),
            }
        }
        is_nullable(&Expr::Rule(self.start()), self.rules(), 3)
    }

    pub(crate) fn new(contents: Contents) -> Self {
        Self(Arc::new(Shared { contents, hash: OnceLock::new() }))
    }

    #[doc(hidden)]
    pub fn from_rules(rules: Vec<Rule>, start: RuleId) -> Self {
        Self::with_warnings(rules, start, Vec::new())
    }

    pub(crate) fn with_warnings(rules: Vec<Rule>, start: RuleId, warnings: Vec<Warning>) -> Self {
        let (parts, markers) = Default::default();
        Self::new(Contents { rules, start, parts, markers, warnings, is_for_validation: false })
    }

    /// The same language as one grammar: the rules of the parts are copied in.
    pub(crate) fn flattened(&self) -> Self {
        if self.parts().is_empty() {
            return self.clone();
        }
        let mut contents = self.0.contents.clone();
        contents.rules = Self::join(contents.rules, &std::mem::take(&mut contents.parts));
        Self::new(contents)
    }

    /// Adds the rules of the grammars that each `Expr::Part` in `rules` stands for.
    pub(crate) fn join(mut rules: Vec<Rule>, parts: &[Self]) -> Vec<Rule> {
        let (own, mut starts) = (if parts.is_empty() { 0 } else { rules.len() }, Vec::new());
        for part in parts {
            let offset = rules.len();
            let mut moved = |rule: RuleId| Expr::Rule(RuleId::new(offset + rule.index()));
            for rule in part.rules() {
                rules.push(Rule { body: rule.body.map_rules(&mut moved), ..rule.clone() });
            }
            starts.push(moved(part.start()));
        }
        for rule in &mut rules[..own] {
            rule.body = rule.body.map_leaves(&mut |leaf| match *leaf {
                Expr::Part(index) => starts[index as usize].clone(),
                _ => leaf.clone(),
            });
        }
        rules
    }

    #[doc(hidden)]
    pub fn rules(&self) -> &[Rule] {
        &self.0.contents.rules
    }

    #[doc(hidden)]
    pub fn start(&self) -> RuleId {
        self.0.contents.start
    }

    #[doc(hidden)]
    pub fn parts(&self) -> &[Self] {
        &self.0.contents.parts
    }

    #[doc(hidden)]
    pub fn marker_names(&self) -> &MarkerNames {
        &self.0.contents.markers
    }
}

impl PartialEq for Grammar {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.contents == other.0.contents
    }
}

impl Eq for Grammar {}

impl Hash for Grammar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // One seed for the process, so that equal grammars have equal hashes.
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        state.write_u64(*self.0.hash.get_or_init(|| HASHER.hash_one(&self.0.contents)));
    }
}
