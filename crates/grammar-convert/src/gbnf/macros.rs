//! xgrammar's macros.

use grammar_core::Fuel;
use grammar_core::ir::{CharSet, Expr, Rule, RuleId, TokenSet};

use super::arguments::Argument;
use crate::languages::{free_text, substrings};
use crate::regex::{self, rust};
use crate::{Error, Grammar, Reader};

pub(super) const NAMES: [&str; 6] =
    ["Token", "ExcludeToken", "Regex", "Substring", "TagDispatch", "TokenTagDispatch"];

fn token_id(argument: &Argument<'_>) -> Result<u32, Error> {
    argument.parsed("a token id")
}

fn tokens(ids: impl IntoIterator<Item = u32>, negated: bool) -> Expr {
    let ids = ids.into_iter().map(|id| (id, id)).collect();
    Expr::Token(TokenSet { ids, negated, ..TokenSet::default() }.into())
}

/// `Token(1, 2)` or `ExcludeToken(1, 2)`.
pub(super) fn token(arguments: &[Argument<'_>], negated: bool) -> Result<Expr, Error> {
    Ok(tokens(arguments.iter().map(token_id).collect::<Result<Vec<_>, _>>()?, negated))
}

pub(super) fn regex(
    arguments: &[Argument<'_>],
    reader: &Reader,
    fuel: &Fuel,
) -> Result<Grammar, Error> {
    // Only without flags does `.` match a line break.
    let (mut source, mut letters, mut is_in_string) = (None, "s", false);
    for argument in arguments {
        match argument.name {
            "" if source.is_none() => source = Some(argument),
            "flags" => letters = argument.text()?,
            "json_string" => is_in_string = argument.flag()?,
            _ => return Err(argument.unknown("`Regex`")),
        }
    }
    let source = source.ok_or_else(|| Error::invalid("`Regex` needs a pattern"))?;
    let flags = rust::Flags::with_ascii_classes(letters)
        .map_err(|letter| source.invalid(format!("`{letter}` is not a flag of a regex")))?;
    let pattern = regex::whole_text_pattern(reader, source.text()?, flags, fuel)
        .map_err(|error| error.at(source.at.source, source.at.offset))?;
    let grammar = regex::grammar(reader, pattern, Vec::new(), fuel)?;
    let mut rules = grammar.rules().to_vec();
    let start = &mut rules[grammar.start().index()];
    start.name = "regex".to_owned();
    if is_in_string {
        let unescaped = CharSet::new([('\0', '\u{1f}'), ('"', '"'), ('\\', '\\')]).complement();
        start.body = Expr::and([start.body.clone(), Expr::Class(unescaped).star()]);
    }
    Ok(Grammar::from_rules(rules, grammar.start()))
}

pub(super) fn substring(
    arguments: &[Argument<'_>],
    reader: &Reader,
    fuel: &Fuel,
) -> Result<Grammar, Error> {
    let chunks: Vec<&str> = arguments.iter().map(Argument::text).collect::<Result<_, _>>()?;
    let mut rules = vec![Rule::new("substrings", Expr::nothing())];
    rules[0].body =
        substrings::runs_of(&chunks, &mut rules, fuel).map_err(|_| reader.too_much_work())?;
    Ok(Grammar::from_rules(rules, RuleId::new(0)))
}

/// `TagDispatch` or `TokenTagDispatch`: free text or tokens, in which each trigger starts its rule.
pub(super) struct Dispatch<'a, 's> {
    /// Each trigger, and the rule that follows it.
    calls: Vec<(&'a Argument<'s>, Expr)>,
    excluded: &'a [Argument<'s>],
    loops: bool,
}

impl<'a, 's> Dispatch<'a, 's> {
    pub fn read(
        arguments: &'a [Argument<'s>],
        mut rule: impl FnMut(&'s str, usize) -> Expr,
    ) -> Result<Self, Error> {
        let mut dispatch = Self { calls: Vec::new(), excluded: &[], loops: true };
        for argument in arguments {
            match argument.name {
                "" => {
                    let [trigger, name] = argument.tuple()? else {
                        return Err(argument.invalid("expected a trigger and a rule"));
                    };
                    let rule = rule(name.word("a rule's name")?, name.at.offset);
                    dispatch.calls.push((trigger, rule));
                }
                "loop_after_dispatch" => dispatch.loops = argument.flag()?,
                "excludes" => dispatch.excluded = argument.tuple()?,
                _ => return Err(argument.unknown("a dispatch")),
            }
        }
        Ok(dispatch)
    }

    fn barred(&self) -> impl Iterator<Item = &'a Argument<'s>> {
        self.calls.iter().map(|call| call.0).chain(self.excluded)
    }

    fn arrange(&self, call: Expr, text: Expr) -> Expr {
        if self.loops { Expr::seq([call.star(), text]) } else { Expr::choice([call, text]) }
    }

    pub fn in_text(&self, reader: &Reader, fuel: &Fuel) -> Result<Expr, Error> {
        let mut barred = Vec::new();
        for argument in self.barred() {
            match argument.text()? {
                "" => return Err(argument.invalid("a trigger or an excluded text is empty")),
                text => barred.push(text),
            }
        }
        let bytes: usize = barred.iter().map(|text| 4 + text.len() * (1 + text.len() / 16)).sum();
        fuel.spend(bytes.saturating_mul(self.calls.len())).map_err(|_| reader.too_much_work())?;
        let text = free_text::without(&barred);
        let (mut plain, mut calls) = (Vec::new(), Vec::new());
        for (&trigger, (_, rule)) in barred.iter().zip(&self.calls) {
            let call = Expr::seq([Expr::marker(trigger), rule.clone()]);
            match free_text::before(trigger, &barred) {
                Some(before) => calls.push(Expr::seq([before, call])),
                None => plain.push(call),
            }
        }
        calls.push(Expr::seq([text.clone(), Expr::choice(plain)]));
        Ok(self.arrange(Expr::choice(calls), text))
    }

    pub fn in_tokens(&self) -> Result<Expr, Error> {
        let barred: Vec<u32> = self.barred().map(token_id).collect::<Result<_, _>>()?;
        let calls = barred.iter().zip(&self.calls);
        let call = calls.map(|(&id, (_, rule))| Expr::seq([tokens([id], false), rule.clone()]));
        let (call, text) = (Expr::choice(call), tokens(barred.clone(), true).star());
        Ok(self.arrange(Expr::seq([text.clone(), call]), text))
    }
}
