//! From Lark's definitions to rules.

mod terminals;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use self::terminals::Terminal;
use super::ignore::Gaps;
use super::load::{Definitions, written};
use super::tree::{Definition, Literal, Node, Place};
use crate::ir::{Expr, Rule, RuleId};
use crate::reachable::keep_reachable;
use crate::work::{Work, size};
use crate::{Error, Grammar, Reader, Warning, undefined};

/// What one use of a template, or one node of its body, counts for towards the work limit.
const INSTANCE_WORK: usize = 100;
const INSTANCE_NODE_WORK: usize = 10;
/// A terminal of up to this many nodes asks to be one automaton.
const SHORT_TERMINAL: usize = 64;

pub(super) fn lower(
    reader: &Reader,
    table: &Definitions,
    work: &mut Work,
) -> Result<Grammar, Error> {
    let is_own = |&index: &usize| {
        let Definition { name, parameters, at, .. } = &table.all[index];
        at.file == 0 && parameters.is_empty() && table.by_name[name] == index
    };
    let own: Vec<usize> = (0..table.all.len()).filter(is_own).collect();
    let first = own.iter().find(|&&index| !table.all[index].is_terminal).or(own.first());
    let start = table.by_name.get("start").or(first);
    let &start = start.ok_or_else(|| Error::invalid("the grammar has no rules"))?;

    let mut lowering = Lowering {
        reader,
        table,
        start,
        rules: Vec::new(),
        instances: HashMap::default(),
        pending: Vec::new(),
        terminals: HashMap::default(),
        literals: HashMap::default(),
        schemas: HashMap::default(),
        gaps: None,
        missing: Vec::new(),
        warnings: Vec::new(),
        work,
    };
    // The grammar's own definitions come first, in order, whether or not they are used.
    let mut roots: Vec<RuleId> =
        own.iter().map(|&index| lowering.instance(index, vec![])).collect();
    let start = lowering.rules(&own);
    if let Some(error) = lowering.undefined() {
        return Err(error);
    }
    let start = start?;
    let is_usable = |index: &usize| lowering.terminals.get(index).is_none_or(Terminal::is_usable);
    let mut usable = own.iter().map(is_usable);
    roots.retain(|_| usable.next() == Some(true));
    roots.push(start);

    let Lowering { mut rules, warnings, .. } = lowering;
    for rule in &mut rules {
        rule.is_terminal &= size(&rule.body) <= SHORT_TERMINAL;
    }
    let (rules, start) = keep_reachable(rules, &roots, start);
    Ok(Grammar::with_warnings(rules, start, warnings))
}

/// What a name, or a template's argument, stands for.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Value {
    Template(usize),
    Expr(Expr),
}

type Scope<'a> = HashMap<&'a str, &'a Value>;

struct Lowering<'a> {
    reader: &'a Reader,
    table: &'a Definitions,
    start: usize,
    rules: Vec<Rule>,
    /// The rule of each definition, for each list of arguments.
    instances: HashMap<(usize, Vec<Value>), RuleId>,
    /// The rules that have no body yet.
    pending: Vec<(RuleId, usize, Vec<Value>)>,
    terminals: HashMap<usize, Terminal>,
    literals: HashMap<Rc<Literal>, Expr>,
    schemas: HashMap<&'a str, Expr>,
    gaps: Option<Gaps>,
    missing: Vec<(&'a str, Place)>,
    warnings: Vec<Warning>,
    work: &'a mut Work,
}

impl<'a> Lowering<'a> {
    /// Makes every rule's body, and returns the start.
    fn rules(&mut self, own: &[usize]) -> Result<RuleId, Error> {
        let table = self.table;
        let mut ignored = Vec::new();
        for (node, at) in &table.ignored {
            let piece = self.piece(node, 0)?;
            let is_one_name =
                matches!(node.operands(), [only] if matches!(only.operands(), [Node::Name { .. }]));
            ignored.push(match is_one_name {
                true => self.expr(node, &Scope::default())?,
                false => self.anonymous(piece, *at)?,
            });
        }
        if let Some((_, at)) = table.ignored.first() {
            let gaps = Gaps::new(&ignored, &self.rules, self.work);
            self.gaps = Some(gaps.map_err(|_| self.too_much_work(*at))?);
        }
        for &index in own.iter().filter(|&&index| table.all[index].is_terminal) {
            self.terminal(index, table.all[index].at, 0)?;
        }
        let at = table.all[self.start].at;
        let start = self.mention(self.start, Vec::new(), at)?;
        self.pending.reverse();
        while let Some((rule, index, arguments)) = self.pending.pop() {
            let Definition { parameters, body, at, .. } = &table.all[index];
            let scope = parameters.iter().map(String::as_str).zip(&arguments).collect();
            let body = self.expr(body, &scope)?;
            if !arguments.is_empty() {
                self.spend(INSTANCE_WORK + INSTANCE_NODE_WORK * size(&body), *at)?;
            }
            self.rules[rule.index()].body = body;
        }
        let start = self.expression_of(start, at)?;
        let last = self.gap(at, Gaps::last)?;
        Ok(self.whole_text(start, last))
    }

    /// The rule for `start` and then `last`, under the start rule's name.
    fn whole_text(&mut self, start: Expr, last: Expr) -> RuleId {
        let rule = self.instance(self.start, Vec::new());
        if last.is_empty() {
            return rule;
        }
        let mut is_mentioned = self.table.all[self.start].is_terminal;
        for other in &self.rules {
            other.body.visit_rules(&mut |mentioned| is_mentioned |= mentioned == rule);
        }
        let mut inner = self.rules[rule.index()].body.clone();
        if is_mentioned {
            let moved = self.push(self.rules[rule.index()].clone());
            let mut redirect = |other| Expr::Rule(if other == rule { moved } else { other });
            self.rules.iter_mut().for_each(|one| one.body = one.body.map_rules(&mut redirect));
            inner = start.map_rules(&mut redirect);
        }
        let name = self.rules[rule.index()].name.clone();
        self.rules[rule.index()] = Rule::new(name, Expr::seq([inner, last]));
        rule
    }

    fn push(&mut self, rule: Rule) -> RuleId {
        self.rules.push(rule);
        RuleId::new(self.rules.len() - 1)
    }

    fn instance(&mut self, index: usize, arguments: Vec<Value>) -> RuleId {
        let Definition { name, is_terminal, .. } = &self.table.all[index];
        *self.instances.entry((index, arguments)).or_insert_with_key(|(_, arguments)| {
            let rule = RuleId::new(self.rules.len());
            let name = written(name).to_owned();
            self.rules.push(Rule { name, body: Expr::nothing(), is_terminal: *is_terminal });
            if !is_terminal {
                self.pending.push((rule, index, arguments.clone()));
            }
            rule
        })
    }

    fn expr(&mut self, node: &'a Node, scope: &Scope<'_>) -> Result<Expr, Error> {
        let mut all = |list: &'a [Node]| -> Result<Vec<Expr>, Error> {
            let mut exprs = Vec::with_capacity(list.len());
            for node in list {
                exprs.push(self.expr(node, scope)?);
            }
            Ok(exprs)
        };
        match node {
            Node::Seq(parts) => all(parts).map(Expr::seq),
            Node::Choice(alternatives) => all(alternatives).map(Expr::choice),
            Node::Repeat { body, min, max } => Ok(self.expr(body, scope)?.repeat(*min, *max)),
            Node::Name { at, .. } => {
                self.value(node, scope).and_then(|value| self.expression_of(value, *at))
            }
            _ => self.leaf(node),
        }
    }

    fn expression_of(&self, value: Value, at: Place) -> Result<Expr, Error> {
        match value {
            Value::Expr(expr) => Ok(expr),
            Value::Template(index) => Err(self.wrong_arguments(index, 0, at)),
        }
    }

    fn value(&mut self, node: &'a Node, scope: &Scope<'_>) -> Result<Value, Error> {
        let Node::Name { name, arguments, at } = node else {
            return self.leaf(node).map(Value::Expr);
        };
        self.spend(if scope.is_empty() { 0 } else { INSTANCE_NODE_WORK }, *at)?;
        let mut values = Vec::new();
        for argument in arguments {
            values.push(self.value(argument, scope)?);
        }
        let index = match (scope.get(name.as_str()), self.table.by_name.get(name)) {
            (Some(&value), _) if values.is_empty() => return Ok(value.clone()),
            (Some(Value::Template(index)), _) | (None, Some(index)) => *index,
            (Some(Value::Expr(_)), _) => {
                return Err(self.invalid(format!("`{}` is not a template", written(name)), *at));
            }
            (None, None) if name == "root" => self.start,
            (None, None) => {
                self.missing.push((name, *at));
                return Ok(Value::Expr(Expr::nothing()));
            }
        };
        self.mention(index, values, *at)
    }

    fn mention(&mut self, index: usize, arguments: Vec<Value>, at: Place) -> Result<Value, Error> {
        let Definition { is_terminal, parameters, .. } = &self.table.all[index];
        if arguments.is_empty() && !parameters.is_empty() {
            return Ok(Value::Template(index));
        }
        if arguments.len() != parameters.len() {
            return Err(self.wrong_arguments(index, arguments.len(), at));
        }
        let rule = Expr::Rule(self.instance(index, arguments));
        if !is_terminal {
            return Ok(Value::Expr(rule));
        }
        self.terminal(index, at, 0)?;
        if let Terminal::Built(_, Some(refusal)) = &self.terminals[&index] {
            return Err(refusal.clone());
        }
        self.token(rule, at).map(Value::Expr)
    }

    #[inline(never)]
    fn leaf(&mut self, node: &'a Node) -> Result<Expr, Error> {
        match node {
            Node::Literal(literal, at) => {
                if let Some(known) = self.literals.get(literal) {
                    return Ok(known.clone());
                }
                let mut terminal = match &**literal {
                    Literal::String { text, ignore_case: false } => Expr::literal(text),
                    _ => self.piece(node, 0).and_then(|piece| self.anonymous(piece, *at))?,
                };
                // Each use shares the expression, and the whole has to stay small as a tree.
                if size(&terminal) > SHORT_TERMINAL {
                    terminal = Expr::Rule(self.push(Rule::terminal("regex", terminal)));
                }
                let token = self.token(terminal, *at)?;
                self.literals.insert(literal.clone(), token.clone());
                Ok(token)
            }
            Node::Token(set, at) => {
                Ok(Expr::seq([self.gap(*at, Gaps::last)?, Expr::Token(set.clone().into())]))
            }
            Node::Json(text, at) => {
                Ok(Expr::seq([self.gap(*at, Gaps::before_json)?, self.schema(text, *at)?]))
            }
            Node::Declared(at) => Err(self.declared(*at)),
            _ => unreachable!("a rule's other nodes are not leaves, and only terminals are bound"),
        }
    }

    fn schema(&mut self, text: &'a str, at: Place) -> Result<Expr, Error> {
        if let Some(known) = self.schemas.get(text) {
            return Ok(known.clone());
        }
        let grammar =
            self.reader.for_inner_schema().read_within(text, self.work).map_err(|error| {
                let offset = at.offset + error.offset().unwrap_or(0);
                self.table.locate(error, Place { offset, ..at })
            })?;
        self.spend(INSTANCE_WORK * grammar.rules().len(), at)?;
        let first = self.rules.len();
        let mut moved = |rule: RuleId| Expr::Rule(RuleId::new(first + rule.index()));
        for rule in grammar.rules() {
            self.rules.push(Rule { body: rule.body.map_rules(&mut moved), ..rule.clone() });
        }
        self.rules[first + grammar.start().index()].name = "json".to_owned();
        self.warnings.extend_from_slice(grammar.warnings());
        self.schemas.insert(text, moved(grammar.start()));
        Ok(moved(grammar.start()))
    }

    /// A terminal as a rule uses it, after any ignored text.
    fn token(&mut self, terminal: Expr, at: Place) -> Result<Expr, Error> {
        match self.gaps {
            Some(_) => self.gap(at, |gaps, rules| gaps.before(&terminal, rules)),
            None => Ok(terminal),
        }
    }

    fn gap(
        &mut self,
        at: Place,
        make: impl FnOnce(&mut Gaps, &mut Vec<Rule>) -> Result<Expr, crate::terms::OutOfFuel>,
    ) -> Result<Expr, Error> {
        let Some(gaps) = &mut self.gaps else { return Ok(Expr::empty()) };
        make(gaps, &mut self.rules).map_err(|_| self.too_much_work(at))
    }

    /// Finds the undefined names of a template, which may never be used.
    fn check_names(&mut self, node: &'a Node, parameters: &HashSet<&String>) {
        if let Node::Name { name, at, .. } = node
            && !(name == "root"
                || parameters.contains(name)
                || self.table.by_name.contains_key(name))
        {
            self.missing.push((name, *at));
        }
        node.operands().iter().for_each(|operand| self.check_names(operand, parameters));
    }

    fn undefined(&mut self) -> Option<Error> {
        let table = self.table;
        for template in table.by_name.values().map(|&index| &table.all[index]) {
            if template.at.file == 0 && !template.parameters.is_empty() {
                self.check_names(&template.body, &template.parameters.iter().collect());
            }
        }
        self.missing.sort_by_key(|(_, at)| (at.file, at.offset));
        let &(first, at) = self.missing.first()?;
        let names: Vec<&str> = self.missing.iter().map(|(name, _)| written(name)).collect();
        let defined = self.table.by_name.keys().map(String::as_str);
        let mut error = undefined::error(&names, defined.filter(|name| written(name) == *name));
        if super::library::is_common(first) {
            error = error.with_hint(format!("add `%import common.{first}`"));
        }
        Some(self.table.locate(error, at))
    }

    fn spend(&mut self, steps: usize, at: Place) -> Result<(), Error> {
        self.work.spend(steps).map_err(|_| self.too_much_work(at))
    }

    fn invalid(&self, message: String, at: Place) -> Error {
        self.table.locate(Error::invalid(message), at)
    }

    fn wrong_arguments(&self, index: usize, given: usize, at: Place) -> Error {
        let Definition { name, parameters, .. } = &self.table.all[index];
        let (name, wanted) = (written(name), parameters.len());
        let noun = if wanted == 1 { "argument" } else { "arguments" };
        self.invalid(format!("`{name}` takes {wanted} {noun}, not {given}"), at)
    }

    fn declared(&self, at: Place) -> Error {
        self.table.locate(Error::unsupported("`%declare` is not supported"), at)
    }

    fn too_deep(&self, at: Place) -> Error {
        self.table.locate(self.reader.too_deep(), at)
    }

    fn too_much_work(&self, at: Place) -> Error {
        self.table.locate(self.reader.too_much_work(), at)
    }
}
