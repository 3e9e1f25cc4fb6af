//! GBNF's rules and expressions.

use foldhash::HashMap;

use super::text;
use crate::ir::{CharSet, Expr, Rule, RuleId};
use crate::scanner::{Scanner, unix_lines};
use crate::work::Work;
use crate::{Error, ErrorKind, Grammar, Reader, Warning, undefined};

/// The work of one element, alternative or repeat, and of a rule.
const NODE_WORK: usize = 6;
const RULE_WORK: usize = 20;

pub(crate) fn read(reader: &Reader, source: &str, work: &mut Work) -> Result<Grammar, Error> {
    let source = unix_lines(source);
    let mut parser = Parser {
        reader,
        scanner: Scanner::new(&source),
        numbers: HashMap::default(),
        names: Vec::new(),
        definitions: Vec::new(),
        likely_unclosed: None,
        warnings: Vec::new(),
        work,
    };
    parser.rules().map_err(|error| parser.blame_unclosed(error))?;
    parser.finish()
}

struct Name<'s> {
    text: &'s str,
    first_seen: usize,
    definition: Option<RuleId>,
    is_redefined: bool,
}

/// An expression that has been parsed.
struct Nested {
    expr: Expr,
    /// How deeply its groups and repeats nest.
    height: usize,
}

struct Parser<'s> {
    reader: &'s Reader,
    scanner: Scanner<'s>,
    /// Until `finish`, a `RuleId` in a body is an index of `names`.
    numbers: HashMap<&'s str, RuleId>,
    names: Vec<Name<'s>>,
    definitions: Vec<Rule>,
    /// The offset of the first string or class that runs over a line with `::=`. If parsing
    /// fails, its closing quote or bracket was probably forgotten.
    likely_unclosed: Option<usize>,
    warnings: Vec<Warning>,
    work: &'s mut Work,
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_')
}

fn name<'s>(scanner: &mut Scanner<'s>) -> &'s str {
    let start = scanner.offset;
    // xgrammar allows a dot within a name; elsewhere it is llama.cpp's "any character".
    while !scanner.take_while(is_name_char).is_empty()
        && scanner.rest().strip_prefix('.').is_some_and(|rest| rest.starts_with(is_name_char))
    {
        scanner.bump();
    }
    scanner.since(start)
}

fn skip_blanks(scanner: &mut Scanner<'_>) {
    scanner.take_while(char::is_whitespace);
    while scanner.sees("#") {
        scanner.skip_line();
        scanner.take_while(char::is_whitespace);
    }
}

impl<'s> Parser<'s> {
    fn rules(&mut self) -> Result<(), Error> {
        skip_blanks(&mut self.scanner);
        while self.scanner.peek().is_some() {
            let start = self.scanner.offset;
            let name = name(&mut self.scanner);
            if name.is_empty() {
                return Err(self.scanner.expected("a rule's name"));
            }
            skip_blanks(&mut self.scanner);
            if !self.scanner.eat("::=") {
                return Err(self.scanner.expected("`::=`"));
            }
            self.spend(RULE_WORK)?;
            let number = self.number(name, start);
            let body = self.alternatives(0)?.expr;
            // xgrammar's `(= ...)` tells its mask cache what follows a rule. It matches no text
            // and rules none out.
            let start = self.scanner.offset;
            if self.scanner.eat("(=") {
                self.group(start, 0)?;
                skip_blanks(&mut self.scanner);
            }
            self.define(number, body);
        }
        Ok(())
    }

    /// As in llama.cpp, a later definition takes the place of an earlier one.
    fn define(&mut self, number: RuleId, body: Expr) {
        let name = &mut self.names[number.index()];
        let Some(earlier) = name.definition else {
            name.definition = Some(RuleId::new(self.definitions.len()));
            return self.definitions.push(Rule::new(name.text, body));
        };
        self.definitions[earlier.index()].body = body;
        if !std::mem::replace(&mut name.is_redefined, true) {
            let message = "the rule is defined twice, and only the last definition counts";
            self.warnings.push(Warning::at(format!("`{}`", name.text), message));
        }
    }

    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        let Scanner { source, offset } = self.scanner;
        self.work.spend(steps).map_err(|_| self.reader.too_much_work().at(source, offset))
    }

    fn number(&mut self, text: &'s str, first_seen: usize) -> RuleId {
        *self.numbers.entry(text).or_insert_with(|| {
            self.names.push(Name { text, first_seen, definition: None, is_redefined: false });
            RuleId::new(self.names.len() - 1)
        })
    }

    fn alternatives(&mut self, depth: usize) -> Result<Nested, Error> {
        let (mut alternatives, mut parts, mut height) = (Vec::new(), Vec::new(), 0);
        loop {
            self.spend(NODE_WORK)?;
            skip_blanks(&mut self.scanner);
            if self.scanner.eat("|") {
                alternatives.push(Expr::seq(parts.drain(..)));
            } else if self.is_at_end_of_body() {
                alternatives.push(Expr::seq(parts));
                return Ok(Nested { expr: Expr::choice(alternatives), height });
            } else {
                let part = self.repeated(depth)?;
                parts.push(part.expr);
                height = height.max(part.height);
            }
        }
    }

    fn is_at_end_of_body(&self) -> bool {
        let mut ahead = self.scanner;
        if name(&mut ahead).is_empty() {
            return matches!(ahead.peek(), None | Some(')')) || ahead.sees("(=");
        }
        skip_blanks(&mut ahead);
        ahead.sees("::=")
    }

    fn repeated(&mut self, depth: usize) -> Result<Nested, Error> {
        let Nested { mut expr, mut height } = self.element(depth)?;
        for stacked in 0.. {
            skip_blanks(&mut self.scanner);
            let start = self.scanner.offset;
            let Some((min, max)) = self.scanner.repeat_operator()? else { break };
            self.spend(NODE_WORK)?;
            height += usize::from(stacked > 0);
            if depth + height > self.reader.options.max_nesting {
                return Err(self.reader.too_deep().at(self.scanner.source, start));
            }
            expr = expr.repeat(min, max);
        }
        Ok(Nested { expr, height })
    }

    fn element(&mut self, depth: usize) -> Result<Nested, Error> {
        let start = self.scanner.offset;
        let expr = match self.scanner.peek() {
            _ if self.scanner.eat("(") => return self.group(start, depth),
            _ if self.scanner.eat(".") => Expr::Class(CharSet::any()),
            Some('"') => text::string(&mut self.scanner)?,
            Some('[') => text::class(&mut self.scanner)?,
            Some('<' | '!') => text::token(&mut self.scanner)?,
            Some(c) if is_name_char(c) => self.reference()?,
            Some('\'') => {
                let error = self.scanner.expected("an expression");
                return Err(error.with_hint("strings take double quotes"));
            }
            _ => return Err(self.scanner.expected("an expression")),
        };
        let later_lines = self.scanner.since(start).split_once('\n');
        if self.likely_unclosed.is_none()
            && later_lines.is_some_and(|(_, later)| later.contains("::="))
        {
            self.likely_unclosed = Some(start);
        }
        Ok(Nested { expr, height: 0 })
    }

    fn group(&mut self, start: usize, depth: usize) -> Result<Nested, Error> {
        if depth >= self.reader.options.max_nesting {
            return Err(self.reader.too_deep().at(self.scanner.source, start));
        }
        let Nested { expr, height } = self.alternatives(depth + 1)?;
        if !self.scanner.eat(")") {
            return Err(self.scanner.invalid("unclosed `(`", start));
        }
        Ok(Nested { expr, height: height + 1 })
    }

    fn reference(&mut self) -> Result<Expr, Error> {
        let start = self.scanner.offset;
        let name = name(&mut self.scanner);
        match (name, self.scanner.sees("(")) {
            ("Token", true) => text::token_ids(&mut self.scanner, false),
            ("ExcludeToken", true) => text::token_ids(&mut self.scanner, true),
            ("TagDispatch" | "TokenTagDispatch" | "Regex" | "Substring", true) => {
                let message = format!("xgrammar's `{name}` macro is not supported");
                Err(Error::unsupported(message).at(self.scanner.source, start))
            }
            _ => Ok(Expr::Rule(self.number(name, start))),
        }
    }

    /// Replaces an error with "unclosed quote" where that is the likely cause. llama.cpp lets a
    /// string run over lines, so the parser itself fails only further on.
    fn blame_unclosed(&self, error: Error) -> Error {
        match self.likely_unclosed.filter(|_| error.kind() == ErrorKind::Invalid) {
            Some(start) if self.scanner.source[start..].starts_with('"') => {
                self.scanner.invalid("unclosed quote", start)
            }
            Some(start) => self.scanner.invalid("unclosed `[`", start),
            None => error,
        }
    }

    fn finish(mut self) -> Result<Grammar, Error> {
        if self.definitions.is_empty() {
            return Err(Error::invalid("the grammar has no rules"));
        }
        let defined = || self.definitions.iter().map(|rule| rule.name.as_str());
        let missing: Vec<&Name<'_>> =
            self.names.iter().filter(|name| name.definition.is_none()).collect();
        if let Some(first) = missing.first() {
            let names: Vec<&str> = missing.iter().map(|name| name.text).collect();
            let error = undefined::error(&names, defined());
            return Err(self.blame_unclosed(error.at(self.scanner.source, first.first_seen)));
        }
        let ids: Vec<RuleId> = self.names.iter().filter_map(|name| name.definition).collect();
        let Some(root) = self.numbers.get("root") else {
            let first = &self.names[0];
            let error = self.scanner.invalid("the grammar has no `root` rule", first.first_seen);
            return Err(error.with_hint(format!("add `root ::= {}`", first.text)));
        };
        for rule in &mut self.definitions {
            rule.body = rule.body.map_rules(&mut |number| Expr::Rule(ids[number.index()]));
        }
        Ok(Grammar::with_warnings(self.definitions, ids[root.index()], self.warnings))
    }
}
