//! From formulas to rules: one rule for each distinct formula that a value must be in.

mod array;
mod distinct;
mod key_order;
mod number;
mod object;
mod spelling;

use rustc_hash::FxHashMap;

use super::Schema;
use super::formula::{ARRAY, BOOLEAN, Formula, NULL, NUMBER, Node, OBJECT, STRING, Scalar, Types};
use super::scalars::Side;
use crate::ir::{CharSet, Expr, Rule, RuleId};
use crate::{Error, Grammar, Whitespace};

pub(super) fn grammar(schema: Schema<'_>, root: Formula) -> Result<Grammar, Error> {
    let nothing = Expr::nothing();
    let mut emitter = Emitter {
        schema,
        rules: vec![Rule::new("root", nothing.clone())],
        values: FxHashMap::default(),
        pending: Vec::new(),
        name: String::new(),
        space: nothing.clone(),
        comma: nothing.clone(),
        colon: nothing,
    };
    emitter.punctuation()?;
    let root = emitter.schema.body(root)?;
    emitter.values.insert((root, true), RuleId::new(0));
    emitter.pending.push((root, RuleId::new(0)));
    let mut done = 0;
    while let Some(&(formula, rule)) = emitter.pending.get(done) {
        emitter.name.clone_from(&emitter.rules[rule.index()].name);
        emitter.rules[rule.index()].body = emitter.alternatives(formula)?;
        done += 1;
    }
    emitter.schema.warn_of_replaced_keys();
    Ok(Grammar::with_warnings(emitter.rules, RuleId::new(0), emitter.schema.warnings))
}

struct Emitter<'a> {
    schema: Schema<'a>,
    rules: Vec<Rule>,
    /// The rule of a formula's values, or (with `false`) of its numbers alone.
    values: FxHashMap<(Formula, bool), RuleId>,
    pending: Vec<(Formula, RuleId)>,
    /// The name of the rule that is being written.
    name: String,
    /// Inside brackets.
    space: Expr,
    comma: Expr,
    colon: Expr,
}

impl Emitter<'_> {
    fn punctuation(&mut self) -> Result<(), Error> {
        let (item, key) = match &self.schema.reader.whitespace {
            Whitespace::Compact => (",", ":"),
            Whitespace::Separators { item, key } => (item.as_str(), key.as_str()),
            Whitespace::Flexible => {
                let blanks = |most| Expr::Class(CharSet::of(" \t")).repeat(0, Some(most));
                let breaks = Expr::choice(["\n", "\r\n"].map(Expr::literal)).repeat(1, Some(2));
                self.space = self.add(Rule::terminal(
                    "ws",
                    Expr::seq([blanks(16), Expr::seq([breaks, blanks(128)]).optional()]),
                ));
                let [comma, colon] = [",", ":"].map(|sign| {
                    Expr::seq([self.space.clone(), Expr::literal(sign), self.space.clone()])
                });
                (self.comma, self.colon) =
                    (self.add(Rule::new("comma", comma)), self.add(Rule::new("colon", colon)));
                return Ok(());
            }
        };
        for (separator, sign) in [(item, ","), (key, ":")] {
            if separator.trim_matches([' ', '\t', '\n', '\r']) != sign {
                return Err(Error::invalid(format!(
                    "the separator {separator:?} is not `{sign}` with whitespace around it"
                )));
            }
        }
        (self.space, self.comma, self.colon) =
            (Expr::empty(), Expr::literal(item), Expr::literal(key));
        Ok(())
    }

    fn add(&mut self, rule: Rule) -> Expr {
        self.rules.push(rule);
        Expr::Rule(RuleId::new(self.rules.len() - 1))
    }

    /// A rule for part of the one that is being written.
    fn part(&mut self, suffix: &str, body: Expr) -> Expr {
        self.add(Rule::new([&self.name, "_", suffix].concat(), body))
    }

    /// The JSON values in a formula.
    fn value(&mut self, formula: Formula, name: &str) -> Result<Expr, Error> {
        let formula = self.schema.body(formula)?;
        if self.schema.span(formula)?.some == 0 {
            return Ok(Expr::nothing());
        }
        if let Some(&rule) = self.values.get(&(formula, true)) {
            return Ok(Expr::Rule(rule));
        }
        self.schema.spend(16)?;
        let name = match *self.schema.formulas.get(formula) {
            _ if formula == Formula::TRUE => "value",
            Node::Types(STRING) => "string",
            Node::Types(BOOLEAN) => "boolean",
            _ => &name[..name.floor_char_boundary(40)],
        };
        let rule = RuleId::new(self.rules.len());
        self.values.insert((formula, true), rule);
        self.pending.push((formula, rule));
        Ok(self.add(Rule::new(name, Expr::Rule(rule))))
    }

    fn alternatives(&mut self, formula: Formula) -> Result<Expr, Error> {
        let some = self.schema.span(formula)?.some;
        let mut alternatives = Vec::new();
        for json_type in [OBJECT, ARRAY, STRING, NUMBER, BOOLEAN, NULL]
            .into_iter()
            .filter(|json_type| some & json_type != 0)
        {
            match json_type {
                OBJECT => self.objects(formula, &mut alternatives)?,
                ARRAY => self.arrays(formula, &mut alternatives)?,
                NUMBER => alternatives.push(self.numbers(formula)?),
                _ => alternatives.push(self.scalars(formula, json_type)?),
            }
        }
        Ok(Expr::choice(alternatives))
    }

    fn numbers(&mut self, formula: Formula) -> Result<Expr, Error> {
        let formula =
            if self.schema.span(formula)?.all & NUMBER == 0 { formula } else { Formula::TRUE };
        if let Some(&rule) = self.values.get(&(formula, false)) {
            return Ok(Expr::Rule(rule));
        }
        let name = if formula == Formula::TRUE {
            "number".to_owned()
        } else {
            format!("{}_number", self.name)
        };
        let rule = Rule::terminal(name, self.scalars(formula, NUMBER)?);
        self.values.insert((formula, false), RuleId::new(self.rules.len()));
        Ok(self.add(rule))
    }

    fn scalars(&mut self, formula: Formula, json_type: Types) -> Result<Expr, Error> {
        let Some(values) = self.schema.values(formula, json_type, Side::Inner)? else {
            let language = match json_type {
                NUMBER => self.schema.number_language(formula, Side::Inner)?,
                _ => self.schema.string_language(formula, Side::Inner)?.json_string(),
            };
            self.schema.check_decidable(formula, json_type, &language)?;
            return Ok(language);
        };
        let mut spellings = Vec::with_capacity(values.len());
        for value in &values {
            spellings.push(match value {
                Scalar::Null => Expr::literal("null"),
                Scalar::Bool(value) => Expr::literal(if *value { "true" } else { "false" }),
                Scalar::String(text) => spelling::string(text),
                Scalar::Number(number) => {
                    let is_plain = number.is_integer() && self.schema.reader.plain_integers;
                    number::constant(
                        number,
                        !is_plain && self.schema.holds(formula, value, true, Side::Inner)?,
                    )
                }
            });
        }
        Ok(Expr::choice(spellings))
    }

    /// Brackets around a list that is not empty, or around nothing if it `may_be_empty`.
    fn bracketed(&self, [open, close]: [&str; 2], list: Expr, may_be_empty: bool) -> Expr {
        let inside =
            Expr::seq([list, self.space.clone()]).repeat(u32::from(!may_be_empty), Some(1));
        Expr::seq([Expr::literal(open), self.space.clone(), inside, Expr::literal(close)])
    }
}
