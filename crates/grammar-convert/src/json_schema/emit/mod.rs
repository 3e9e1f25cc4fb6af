//! From formulas to rules: one rule for each distinct formula that a value must be in.

mod array;
mod distinct;
mod implied;
mod key_order;
mod markup;
mod number;
mod object;
mod parameters;
mod punctuation;
mod raw;
mod spelling;
mod unique;

use foldhash::HashMap;

use self::markup::{GEMMA_QUOTE, Markup};
use super::Schema;
use super::formula::{
    ARRAY, BOOLEAN, Formula, NUMBER, Node, OBJECT, STRING, Scalar, Types, each_type,
};
use super::sides::Side;
use crate::ir::{Expr, Rule, RuleId};
use crate::{Error, Style};

/// The rules of a formula's values, and the start among them.
pub(super) fn rules(schema: &mut Schema<'_>, root: Formula) -> Result<(Vec<Rule>, RuleId), Error> {
    let (style, nothing) = (schema.reader.style, Expr::nothing());
    let markup = Markup::of(style);
    let terminator =
        markup.map(|markup| markup.terminator).or((style == Style::Gemma).then_some(GEMMA_QUOTE));
    let mut emitter = Emitter {
        forbidden: schema
            .reader
            .excluded
            .iter()
            .cloned()
            .chain(terminator.map(str::to_owned))
            .collect(),
        schema,
        rules: vec![Rule::new("root", nothing.clone())],
        values: HashMap::default(),
        pending: Vec::new(),
        name: "root".to_owned(),
        markup,
        space: nothing.clone(),
        json_comma: nothing.clone(),
        comma: nothing.clone(),
        colon: nothing.clone(),
        padding: nothing,
        may_lead_with_space: false,
        is_compared: false,
        distinct_array: None,
    };
    emitter.punctuation()?;
    let root = emitter.schema.body(root)?;
    if let Some(markup) = markup {
        emitter.rules[0].body = emitter.parameter_list(markup, root)?;
    } else {
        emitter.values.insert((root, Role::Value), RuleId::new(0));
        emitter.pending.push((root, Role::Value, RuleId::new(0)));
    }
    let mut done = 0;
    while let Some(&(formula, role, rule)) = emitter.pending.get(done) {
        emitter.name.clone_from(&emitter.rules[rule.index()].name);
        emitter.markup = markup.filter(|_| role == Role::TaggedValue);
        emitter.is_compared = role == Role::ComparedValue;
        emitter.rules[rule.index()].body = match emitter.markup {
            Some(markup) => emitter.tagged_value(markup, formula)?,
            None => emitter.alternatives(formula)?,
        };
        done += 1;
    }
    emitter.schema.warn_of_replaced_keys();
    let start = emitter.document(RuleId::new(0));
    Ok((emitter.rules, start))
}

/// Which of a formula's values a rule is for, and how it writes them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Value,
    /// The numbers alone.
    Number,
    /// In the tags of an XML style.
    TaggedValue,
    /// Inside an item of an array with `uniqueItems`, which the matcher compares with other items.
    ComparedValue,
    /// The numbers alone, inside such an item.
    ComparedNumber,
}

struct Emitter<'s, 'a> {
    schema: &'s mut Schema<'a>,
    rules: Vec<Rule>,
    /// The rule of each formula that has been mentioned.
    values: HashMap<(Formula, Role), RuleId>,
    /// The same rules in order, as a queue of those whose bodies are to be written.
    pending: Vec<(Formula, Role, RuleId)>,
    /// The name of the rule that is being written.
    name: String,
    /// The XML style of what is being written. `None` within a parameter that holds JSON.
    markup: Option<&'static Markup>,
    /// What no string or key may hold.
    forbidden: Vec<String>,
    /// The whitespace inside brackets.
    space: Expr,
    json_comma: Expr,
    /// Between the items of the array or object that is being written.
    comma: Expr,
    colon: Expr,
    /// The whitespace around the tags of an XML style.
    padding: Expr,
    may_lead_with_space: bool,
    /// Whether the matcher compares what is being written with other items of an array.
    is_compared: bool,
    /// The id of the array whose items are being written, if the matcher keeps them distinct.
    distinct_array: Option<u32>,
}

impl Emitter<'_, '_> {
    fn add(&mut self, rule: Rule) -> Expr {
        self.rules.push(rule);
        Expr::Rule(RuleId::new(self.rules.len() - 1))
    }

    /// A rule for part of the one that is being written.
    fn part(&mut self, suffix: &str, body: Expr) -> Expr {
        self.add(Rule::new([&self.name, "_", suffix].concat(), body))
    }

    /// The values in a formula.
    fn value(&mut self, formula: Formula, name: &str) -> Result<Expr, Error> {
        let formula = self.schema.body(formula)?;
        if self.schema.summary(formula)?.some == 0 {
            return Ok(Expr::nothing());
        }
        let role = match self.markup {
            Some(_) => Role::TaggedValue,
            None if self.is_compared => Role::ComparedValue,
            None => Role::Value,
        };
        if let Some(&rule) = self.values.get(&(formula, role)) {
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
        self.values.insert((formula, role), rule);
        self.pending.push((formula, role, rule));
        Ok(self.add(Rule::new(name, Expr::Rule(rule))))
    }

    fn alternatives(&mut self, formula: Formula) -> Result<Expr, Error> {
        let mut alternatives = Vec::new();
        for json_type in each_type(self.types(formula)?) {
            self.add_values(formula, json_type, &mut alternatives)?;
        }
        Ok(Expr::choice(alternatives))
    }

    fn of_type(&mut self, formula: Formula, json_type: Types) -> Result<Expr, Error> {
        let mut alternatives = Vec::new();
        self.add_values(formula, json_type, &mut alternatives)?;
        Ok(Expr::choice(alternatives))
    }

    fn add_values(
        &mut self,
        formula: Formula,
        json_type: Types,
        out: &mut Vec<Expr>,
    ) -> Result<(), Error> {
        self.comma = match self.markup {
            Some(markup) => self.tagged_separator(markup, json_type),
            None => self.json_comma.clone(),
        };
        match json_type {
            OBJECT => self.objects(formula, out)?,
            ARRAY => self.arrays(formula, out)?,
            NUMBER => out.push(self.numbers(formula)?),
            STRING if self.schema.reader.style == Style::Gemma => {
                let (quote, strings) =
                    (Expr::marker(GEMMA_QUOTE), self.raw_strings(formula, false)?);
                out.push(Expr::seq([quote.clone(), strings, quote]));
            }
            _ => out.push(self.scalars(formula, json_type)?),
        }
        Ok(())
    }

    fn numbers(&mut self, formula: Formula) -> Result<Expr, Error> {
        let formula =
            if self.schema.summary(formula)?.all & NUMBER == 0 { formula } else { Formula::TRUE };
        let is_compared = self.is_compared && formula == Formula::TRUE;
        let role = if is_compared { Role::ComparedNumber } else { Role::Number };
        if let Some(&rule) = self.values.get(&(formula, role)) {
            return Ok(Expr::Rule(rule));
        }
        let name = if formula == Formula::TRUE {
            "number".to_owned()
        } else {
            format!("{}_number", self.name)
        };
        let spellings =
            if is_compared { number::comparable() } else { self.scalars(formula, NUMBER)? };
        self.values.insert((formula, role), RuleId::new(self.rules.len()));
        Ok(self.add(Rule::terminal(name, spellings)))
    }

    fn scalars(&mut self, formula: Formula, json_type: Types) -> Result<Expr, Error> {
        let Some(values) = self.schema.values(formula, json_type, Side::Inner)? else {
            let language = match json_type {
                NUMBER => self.schema.number_language(formula, Side::Inner)?,
                _ => {
                    let values = self.schema.string_language(formula, Side::Inner)?;
                    self.json_strings(values)?
                }
            };
            self.schema.check_decidable(formula, json_type, &language)?;
            return Ok(language);
        };
        let mut spellings = Vec::with_capacity(values.len());
        for value in &values {
            spellings.push(match value {
                Scalar::Null => Expr::literal("null"),
                Scalar::Bool(value) => Expr::literal(if *value { "true" } else { "false" }),
                Scalar::String(text) => self.json_text(text),
                Scalar::Number(number) => {
                    self.schema.spend(30 + number.exponent().unsigned_abs() as usize / 4)?;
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
    fn bracketed(&self, [open, close]: [Expr; 2], list: Expr, may_be_empty: bool) -> Expr {
        if let Some(markup) = self.markup {
            return self.tagged_list(markup, list, may_be_empty);
        }
        let inside =
            Expr::seq([list, self.space.clone()]).repeat(u32::from(!may_be_empty), Some(1));
        Expr::seq([open, self.space.clone(), inside, close])
    }
}
