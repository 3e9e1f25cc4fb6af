//! From Lark's definitions to rules.

mod sets;
mod terminals;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use self::sets::Extent;
use self::terminals::Terminal;
use super::ignore::{Gaps, Ignored};
use super::lexemes::{Lexeme, Lexer};
use super::load::{Definitions, written};
use super::neighbours::{self, LookArounds};
use super::options::Options;
use super::rule_terms::RuleTerms;
use super::tree::{Definition, Flavour, Literal, Node, Place};
use crate::ir::{Expr, Rule, RuleId};
use crate::reachable::{keep_reachable, reachable};
use crate::work::{Work, expr_steps, size, text_steps};
use crate::{Error, Grammar, Reader, Syntax, Warning, undefined};

/// Past this many, a grammar's own warnings are left out.
const MAX_WARNINGS: usize = 100;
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
        let Definition { name, parameters, body, at, .. } = &table.all[index];
        let is_defined = parameters.is_empty() && !matches!(body, Node::Declared(_));
        at.file == 0 && is_defined && table.by_name[name] == index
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
        inner_grammars: HashMap::default(),
        gaps: None,
        look_arounds: LookArounds::default(),
        first_look_around: None,
        declared: Vec::new(),
        options: Options::default(),
        sets: HashMap::default(),
        lexemes: HashMap::default(),
        terms: RuleTerms::new(work),
        missing: Vec::new(),
        warnings: Vec::new(),
        work,
    };
    let roots = match table.flavour {
        Flavour::Python => lowering.python_grammar(&own),
        Flavour::Llguidance => lowering.llguidance_grammar().map(|start| vec![start]),
    };
    if let Some(error) = lowering.undefined() {
        return Err(error);
    }
    let roots = roots?;
    let start = roots[roots.len() - 1];
    // A step that found no work left may have gone on without it.
    lowering.spend(1, table.all[lowering.start].at)?;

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
    /// By the text of a `%json` or a `%lark`.
    inner_grammars: HashMap<(Syntax, &'a str), Expr>,
    gaps: Option<Gaps>,
    look_arounds: LookArounds,
    first_look_around: Option<Place>,
    /// The rule that stands for each use of a name that is only declared.
    declared: Vec<(RuleId, Place)>,
    options: Options,
    /// llguidance's terminals. `None` while one is being built.
    sets: HashMap<usize, Option<Extent>>,
    lexemes: HashMap<RuleId, Lexeme>,
    terms: RuleTerms,
    missing: Vec<(&'a str, Place)>,
    warnings: Vec<Warning>,
    work: &'a mut Work,
}

impl<'a> Lowering<'a> {
    /// Lowers a grammar of Python's lark. Returns the rules to keep, with the start last.
    fn python_grammar(&mut self, own: &[usize]) -> Result<Vec<RuleId>, Error> {
        let table = self.table;
        // The grammar's own definitions come first, in order, whether or not they are used.
        let mut roots: Vec<RuleId> =
            own.iter().map(|&index| self.instance(index, vec![])).collect();
        let mut ignored = Vec::new();
        for (node, at) in &table.ignored {
            let piece = self.piece(node, 0)?;
            let is_one_name =
                matches!(node.operands(), [only] if matches!(only.operands(), [Node::Name { .. }]));
            let terminal = match is_one_name {
                true => self.expr(node, &Scope::default())?,
                false => self.anonymous(piece, *at)?,
            };
            let looks_around =
                neighbours::look_around(&terminal, &self.look_arounds, &self.rules).is_some();
            ignored.push(Ignored { terminal, looks_around });
        }
        self.gaps = self.gaps_of(&ignored)?;
        for &index in own.iter().filter(|&&index| table.all[index].is_terminal) {
            self.terminal(index, table.all[index].at, 0)?;
        }
        let (start, at) = (self.start_and_bodies()?, table.all[self.start].at);
        let last = self.gap(at, Gaps::last)?;
        let start = self.whole_text(start, last);

        let is_used = reachable(&self.rules, &[start]);
        self.refuse_declared(&is_used)?;
        let is_usable = |index: &usize| self.terminals.get(index).is_none_or(Terminal::is_usable);
        let mut usable = own.iter().map(is_usable);
        roots.retain(|_| usable.next() == Some(true));
        roots.push(start);
        if !self.look_arounds.is_empty() {
            // Out of its place, a terminal that looks around has no language.
            self.look_arounds.retain(|rule, _| is_used[rule.index()]);
            roots.retain(|root| is_used[root.index()]);
        }
        match self.first_look_around.filter(|_| !self.look_arounds.is_empty()) {
            Some(at) => self.with_neighbours(start, &is_used, at).map(|start| vec![start]),
            None => Ok(roots),
        }
    }

    fn with_neighbours(
        &mut self,
        start: RuleId,
        is_used: &[bool],
        at: Place,
    ) -> Result<RuleId, Error> {
        fn has_token(expr: &Expr) -> bool {
            matches!(expr, Expr::Token(_)) || expr.children().any(has_token)
        }
        let mut used = self.rules.iter().zip(is_used).filter(|(_, is_used)| **is_used);
        if !self.inner_grammars.is_empty() || used.any(|(rule, _)| has_token(&rule.body)) {
            let what = "look-around (or `^`, `$`, `\\b`) past the ends of a terminal, in a grammar with `%json` or special tokens,";
            return Err(self.unsupported(what, at));
        }
        neighbours::enforce(&self.look_arounds, start, &mut self.rules, self.work)
            .map_err(|_| self.too_much_work(at).about("look-around past the ends of a terminal"))
    }

    /// Lowers what the start reaches, as llguidance does, and returns the start.
    fn llguidance_grammar(&mut self) -> Result<RuleId, Error> {
        let table = self.table;
        for (json, at) in &table.options {
            let merged = self.options.merge(json, self.reader, &mut self.warnings);
            merged.map_err(|error| self.within(error, *at))?;
        }
        self.start_and_bodies()?;
        let start = self.instance(self.start, Vec::new());
        let mut ignored = Vec::new();
        for (node, _) in &table.ignored {
            ignored.push(Ignored { terminal: self.anonymous_set(node)?, looks_around: false });
        }
        self.refuse_declared(&reachable(&self.rules, &[start]))?;
        let lexer = Lexer {
            gaps: self.gaps_of(&ignored)?,
            lexemes: std::mem::take(&mut self.lexemes),
            allows_initial_gap: self.options.allow_initial_skip,
        };
        let start = self
            .terms
            .settle(self.work)
            .and_then(|()| lexer.apply(start, &mut self.rules, self.work));
        start.map_err(|_| self.too_much_work(table.all[self.start].at))
    }

    fn gaps_of(&mut self, ignored: &[Ignored]) -> Result<Option<Gaps>, Error> {
        let Some((_, at)) = self.table.ignored.first() else { return Ok(None) };
        let gaps = Gaps::new(ignored, self.options.ignore_once, &self.rules, self.work);
        gaps.map(Some).map_err(|_| self.too_much_work(*at))
    }

    fn refuse_declared(&self, is_used: &[bool]) -> Result<(), Error> {
        let used = self.declared.iter().find(|(rule, _)| is_used[rule.index()]);
        used.map_or(Ok(()), |&(_, at)| Err(self.declared(at)))
    }

    /// Makes the body of every rule that has been mentioned, and of the start, which it returns.
    fn start_and_bodies(&mut self) -> Result<Expr, Error> {
        let table = self.table;
        let at = table.all[self.start].at;
        let start = self.mention(self.start, Vec::new(), at)?;
        self.pending.reverse();
        while let Some((rule, index, arguments)) = self.pending.pop() {
            let definition @ Definition { name, parameters, attributes, body, at, .. } =
                &table.all[index];
            self.spend(parameters.iter().map(|name| 1 + text_steps(name)).sum(), *at)?;
            let scope = parameters.iter().map(String::as_str).zip(&arguments).collect();
            let body = match attributes.make_a_lexeme() {
                true => self.lexeme(rule, definition)?,
                false => self.expr(body, &scope)?,
            };
            if attributes.has_temperature {
                let message =
                    "`temperature` is the sampler's to apply, and has no effect on a mask";
                self.warn(Warning::at(format!("`{}`", written(name)), message));
            }
            if !arguments.is_empty() {
                self.spend(INSTANCE_WORK + INSTANCE_NODE_WORK * expr_steps(&body), *at)?;
            }
            self.rules[rule.index()].body = body;
        }
        self.expression_of(start, at)
    }

    fn warn(&mut self, warning: Warning) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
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
        // Each use of a template goes over its whole body again.
        if !scope.is_empty() {
            self.spend(1, self.table.all[self.start].at)?;
        }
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
        self.spend(text_steps(name) + if scope.is_empty() { 0 } else { INSTANCE_NODE_WORK }, *at)?;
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
        let Definition { name, is_terminal, parameters, body, .. } = &self.table.all[index];
        if let Node::Declared(declared_at) = body {
            let rule = self.push(Rule::new("declared", Expr::nothing()));
            self.declared.push((rule, *declared_at));
            return Ok(Value::Expr(Expr::Rule(rule)));
        }
        let hashed = arguments
            .iter()
            .map(|value| if let Value::Expr(expr) = value { expr_steps(expr) } else { 1 });
        self.spend(text_steps(name) + hashed.sum::<usize>(), at)?;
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
        if self.table.flavour == Flavour::Llguidance {
            return self.named_set(index, at, 0).map(|_| Value::Expr(rule));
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
                if let Literal::String { text, .. } | Literal::Regex { text, .. } = &**literal {
                    self.spend(text_steps(text), *at)?;
                }
                if let Some(known) = self.literals.get(literal) {
                    return Ok(known.clone());
                }
                let mut terminal = match &**literal {
                    _ if self.table.flavour == Flavour::Llguidance => self.anonymous_set(node)?,
                    Literal::String { text, ignore_case: false } => {
                        self.check_spelling(literal, *at);
                        Expr::literal(text)
                    }
                    _ => self.piece(node, 0).and_then(|piece| self.anonymous(piece, *at))?,
                };
                // Each use overlaps the expression, and the whole has to stay small as a tree.
                if size(&terminal) > SHORT_TERMINAL {
                    terminal = Expr::Rule(self.push(Rule::terminal("regex", terminal)));
                }
                let token = self.token(terminal, *at)?;
                self.literals.insert(literal.clone(), token.clone());
                Ok(token)
            }
            Node::Token(set, at) => {
                let token = Expr::Token(set.clone().into());
                self.spend(expr_steps(&token), *at)?;
                Ok(Expr::seq([self.gap(*at, Gaps::last)?, token]))
            }
            Node::Json(text, at) => {
                let gap = self.gap(*at, Gaps::before_json)?;
                Ok(Expr::seq([gap, self.inner_grammar(Syntax::JsonSchema, text, *at)?]))
            }
            Node::Lark(text, at) => self.inner_grammar(Syntax::Llguidance, text, *at),
            Node::And(_) | Node::Not(_) | Node::Substrings(..) => self.anonymous_set(node),
            Node::Declared(at) => Err(self.declared(*at)),
            _ => unreachable!("a rule's other nodes are not leaves, and only terminals are bound"),
        }
    }

    /// Reads a `%json` or a `%lark` with what is left of the work, and takes its rules in.
    fn inner_grammar(&mut self, syntax: Syntax, text: &'a str, at: Place) -> Result<Expr, Error> {
        self.spend(text_steps(text), at)?;
        if let Some(known) = self.inner_grammars.get(&(syntax, text)) {
            return Ok(known.clone());
        }
        let grammar = self.reader.for_inner_schema().syntax(syntax).read_within(text, self.work);
        let grammar = grammar.map_err(|error| self.within(error, at))?;
        let rules = grammar.rules().iter();
        self.spend(rules.map(|rule| INSTANCE_WORK + size(&rule.body)).sum(), at)?;
        let first = self.rules.len();
        let moved = |rule: RuleId| RuleId::new(first + rule.index());
        for rule in grammar.rules() {
            let body = rule.body.map_rules(&mut |rule| Expr::Rule(moved(rule)));
            self.rules.push(Rule { body, ..rule.clone() });
        }
        let start = moved(grammar.start());
        let name = if syntax == Syntax::JsonSchema { "json" } else { "lark" };
        self.rules[start.index()].name = name.to_owned();
        self.warnings.extend_from_slice(grammar.warnings());
        self.lexemes.insert(start, Lexeme::grammar(Expr::Rule(start)));
        self.inner_grammars.insert((syntax, text), Expr::Rule(start));
        Ok(Expr::Rule(start))
    }

    /// Places an error whose offset counts from `at`.
    fn within(&self, error: Error, at: Place) -> Error {
        let offset = at.offset + error.offset().unwrap_or(0);
        self.table.locate(error, Place { offset, ..at })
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
        let gap = make(gaps, &mut self.rules).and_then(|gap| gaps.settle(self.work).map(|()| gap));
        gap.map_err(|_| self.too_much_work(at))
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
        self.unsupported("the use of a name of `%declare`", at)
            .with_hint("only a custom lexer could produce it")
    }

    fn unsupported(&self, what: &str, at: Place) -> Error {
        self.table.locate(Error::unsupported(format!("{what} is not supported")), at)
    }

    fn too_deep(&self, at: Place) -> Error {
        self.table.locate(self.reader.too_deep(), at)
    }

    fn too_much_work(&self, at: Place) -> Error {
        self.table.locate(self.reader.too_much_work(), at)
    }
}
