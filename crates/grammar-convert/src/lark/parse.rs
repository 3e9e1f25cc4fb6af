//! The statements of one Lark file.

use std::rc::Rc;

use super::literal;
use super::tree::{Attributes, Definition, Ending, Flavour, Import, Node, Place, Statement};
use crate::scanner::{Scanner, unix_lines};
use crate::work::Work;
use crate::{Error, Reader};

/// The work of one node or name, and of a statement, with what lowering them takes.
const NODE_WORK: usize = 8;
const STATEMENT_WORK: usize = 50;
/// The levels of nesting that a `%lark` counts for: it takes far more stack than a bracket.
const GRAMMAR_DEPTH: usize = 16;

pub(super) fn parse(
    reader: &Reader,
    source: &str,
    file: usize,
    flavour: Flavour,
    work: &mut Work,
) -> Result<Vec<Statement>, Error> {
    let mut parser = Parser::new(reader, source, flavour, work);
    parser.file = file;
    parser.statements().map(|()| parser.statements)
}

/// Whether a Lark grammar uses something of llguidance's that Python's flavour refuses.
pub(crate) fn is_llguidance(source: &str) -> bool {
    let (reader, source) = (Reader::new(), unix_lines(source));
    let work = &mut Work::new(reader.max_work);
    let mut parser = Parser::new(&reader, &source, Flavour::Llguidance, work);
    // A mistake is reported when the grammar is read.
    let _ = parser.statements();
    parser.has_extension
}

/// A node, with how deeply its groups and repeats nest.
type Nested = (Node, usize);

struct Parser<'s> {
    reader: &'s Reader,
    scanner: Scanner<'s>,
    file: usize,
    flavour: Flavour,
    work: &'s mut Work,
    statements: Vec<Statement>,
    /// The depth at which statements stand: more than 0 within `%lark`.
    outer_depth: usize,
    has_extension: bool,
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_terminal_name(name: &str) -> bool {
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

impl<'s> Parser<'s> {
    fn new(reader: &'s Reader, source: &'s str, flavour: Flavour, work: &'s mut Work) -> Self {
        let (scanner, statements) = (Scanner::new(source), Vec::new());
        Self {
            reader,
            scanner,
            file: 0,
            flavour,
            work,
            statements,
            outer_depth: 0,
            has_extension: false,
        }
    }

    fn statements(&mut self) -> Result<(), Error> {
        let is_at_end = |parser: &Self| {
            parser.scanner.peek().is_none() || parser.outer_depth > 0 && parser.scanner.sees("}")
        };
        loop {
            self.skip_blank_lines();
            if is_at_end(self) {
                return Ok(());
            }
            self.spend(STATEMENT_WORK)?;
            self.statement()?;
            self.skip_spaces();
            if !is_at_end(self) && !self.scanner.sees("\n") {
                return Err(self.scanner.expected("the end of the line"));
            }
        }
    }

    /// Notes something that only llguidance has, and refuses it in the other flavour.
    fn extension(&mut self, what: &str, at: Place) -> Result<(), Error> {
        self.has_extension = true;
        match self.flavour {
            Flavour::Python => Err(self.unsupported(&format!("llguidance's {what}"), at)),
            Flavour::Llguidance => Ok(()),
        }
    }

    fn parametric(&mut self) -> Error {
        self.has_extension = true;
        self.unsupported("a parametric rule of llguidance's (`name::_`, `%if`)", self.here())
    }

    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        let Scanner { source, offset } = self.scanner;
        self.work.spend(steps).map_err(|_| self.reader.too_much_work().at(source, offset))
    }

    fn here(&self) -> Place {
        Place { file: self.file, offset: self.scanner.offset }
    }

    fn unsupported(&self, what: &str, at: Place) -> Error {
        Error::unsupported(format!("{what} is not supported")).at(self.scanner.source, at.offset)
    }

    /// Skips spaces, a comment, and line ends that a backslash joins.
    fn skip_spaces(&mut self) {
        loop {
            self.scanner.skip_spaces();
            if self.scanner.sees("#") || self.scanner.sees("//") {
                self.scanner.skip_line();
            }
            let mut ahead = self.scanner;
            if !ahead.eat("\\") {
                return;
            }
            ahead.skip_spaces();
            if !ahead.eat("\n") {
                return;
            }
            self.scanner = ahead;
        }
    }

    fn skip_blank_lines(&mut self) {
        self.skip_spaces();
        while self.scanner.eat("\n") {
            self.skip_spaces();
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.skip_spaces();
        self.scanner.eat(symbol)
    }

    fn expect(&mut self, symbol: &str) -> Result<(), Error> {
        if self.eat(symbol) { Ok(()) } else { Err(self.scanner.expected(&format!("`{symbol}`"))) }
    }

    fn name(&mut self) -> Result<String, Error> {
        self.spend(NODE_WORK)?;
        self.skip_spaces();
        let start = self.scanner.offset;
        if !self.scanner.rest().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.scanner.expected("a name"));
        }
        // llguidance allows dashes within a name.
        while !self.scanner.take_while(is_name_char).is_empty()
            && self
                .scanner
                .rest()
                .strip_prefix('-')
                .is_some_and(|rest| rest.starts_with(is_name_char))
        {
            self.scanner.bump();
        }
        while self.flavour == Flavour::Llguidance
            && !self.scanner.sees("->")
            && self.scanner.eat("-")
        {
            self.scanner.take_while(is_name_char);
        }
        Ok(self.scanner.since(start).to_owned())
    }

    fn names(&mut self, close: &str) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        while names.is_empty() || self.eat(",") {
            self.skip_blank_lines();
            names.push(self.name()?);
        }
        self.skip_blank_lines();
        self.expect(close).map(|()| names)
    }

    fn number(&mut self) -> Result<u32, Error> {
        self.skip_spaces();
        self.scanner.number()?.ok_or_else(|| self.scanner.expected("a number"))
    }

    fn statement(&mut self) -> Result<(), Error> {
        let at = self.here();
        if self.scanner.sees("|") {
            return Err(self.scanner.invalid("`|` comes before any rule", at.offset));
        }
        if !self.scanner.eat("%") {
            return self.definition().map(|one| self.statements.push(Statement::Define(one)));
        }
        let statement = match self.scanner.take_while(is_name_char) {
            "ignore" => Statement::Ignore(self.alternatives(self.outer_depth)?.0, at),
            "import" => Statement::Import(self.import(at)?),
            "override" => Statement::Override(self.definition()?),
            "extend" => Statement::Extend(self.definition()?),
            "declare" => return self.declare(at),
            "llguidance" => {
                let options = literal::json_object(&mut self.scanner)?;
                if options[1..].trim_start() != "}" {
                    self.extension("`%llguidance` with options", at)?;
                }
                Statement::Options(options.to_owned(), self.start_of(options))
            }
            other => {
                let error =
                    self.scanner.invalid(format!("unknown directive `%{other}`"), at.offset);
                return Err(error.with_hint("there are %import, %ignore, %extend and %override"));
            }
        };
        self.statements.push(statement);
        Ok(())
    }

    /// The place of a text that has just been read.
    fn start_of(&self, text: &str) -> Place {
        Place { file: self.file, offset: self.scanner.offset - text.len() }
    }

    fn declare(&mut self, at: Place) -> Result<(), Error> {
        loop {
            let (name, body) = (self.name()?, Node::Declared(at));
            let is_terminal = is_terminal_name(&name);
            let (parameters, attributes) = Default::default();
            let definition = Definition { name, is_terminal, parameters, attributes, body, at };
            self.statements.push(Statement::Define(definition));
            self.skip_spaces();
            if matches!(self.scanner.peek(), None | Some('\n')) {
                return Ok(());
            }
        }
    }

    fn import(&mut self, at: Place) -> Result<Import, Error> {
        let is_relative = self.eat(".");
        let mut path = vec![self.name()?];
        while self.eat(".") {
            path.push(self.name()?);
        }
        let names = if self.eat("(") {
            self.names(")")?.into_iter().map(|name| (name.clone(), name)).collect()
        } else {
            let name = path.pop().filter(|_| !path.is_empty());
            let name = name.ok_or_else(|| self.scanner.expected("`.` and the name to import"))?;
            let alias = if self.eat("->") { self.name()? } else { name.clone() };
            vec![(name, alias)]
        };
        Ok(Import { path, is_relative, names, at })
    }

    fn definition(&mut self) -> Result<Definition, Error> {
        // `?`, `!` and priorities shape or rank lark's trees. The language is the same.
        self.skip_spaces();
        self.scanner.take_while(|c| matches!(c, '?' | '!'));
        let at = self.here();
        let name = self.name()?;
        let is_terminal = is_terminal_name(&name);
        let parameters = if !is_terminal && self.eat("{") { self.names("}")? } else { Vec::new() };
        if self.eat(".") {
            let _ = self.eat("-") || self.eat("+");
            self.number()?;
        }
        self.skip_spaces();
        let attributes =
            if self.scanner.sees("[") { self.attributes()? } else { Attributes::default() };
        if is_terminal && attributes.make_a_lexeme() {
            let error = self.scanner.invalid("only a rule can have attributes", at.offset);
            return Err(error.with_hint("give it a lower-case name"));
        }
        if self.scanner.sees("::_") {
            return Err(self.parametric());
        }
        if self.scanner.sees("::") {
            return Err(self
                .scanner
                .invalid("a Lark rule is defined with `:`", self.scanner.offset));
        }
        self.expect(":")?;
        let (body, _) = self.alternatives(self.outer_depth)?;
        Ok(Definition { name, is_terminal, parameters, attributes, body, at })
    }

    #[inline(never)]
    fn attributes(&mut self) -> Result<Attributes, Error> {
        self.extension("`rule[attribute]`", self.here())?;
        self.scanner.bump();
        let mut attributes = Attributes::default();
        while !self.eat("]") {
            let start = self.scanner.offset;
            let name = self.name()?;
            let has_end = matches!(attributes.ending, Ending::Suffix(_) | Ending::Stop(_));
            if !matches!(&*name, "lazy" | "capture") {
                self.expect("=")?;
            }
            match &*name {
                "lazy" if has_end => {}
                "lazy" => attributes.ending = Ending::Lazy,
                "suffix" | "stop" if has_end => {
                    return Err(self
                        .scanner
                        .invalid("a rule has only one `stop` or `suffix`", start));
                }
                "suffix" => attributes.ending = Ending::Suffix(self.value(self.outer_depth)?),
                "stop" => attributes.ending = Ending::Stop(self.value(self.outer_depth)?),
                "max_tokens" => attributes.max_tokens = Some(self.number()?),
                "capture" if !self.eat("=") => {}
                "capture" | "stop_capture" => {
                    self.skip_spaces();
                    if !self.scanner.sees("\"") {
                        return Err(self.scanner.expected("a string"));
                    }
                    literal::string_or_range(&mut self.scanner, self.flavour)?;
                }
                "temperature" => {
                    self.skip_spaces();
                    let digits =
                        self.scanner.take_while(|c| c.is_ascii_digit() || "+-.eE".contains(c));
                    digits.parse::<f32>().map_err(|_| self.scanner.expected("a number"))?;
                    attributes.has_temperature = true;
                }
                _ => {
                    let error = self.scanner.invalid(format!("unknown attribute `{name}`"), start);
                    return Err(error.with_hint(
                        "there are lazy, suffix, stop, max_tokens, capture, stop_capture and temperature",
                    ));
                }
            }
            if !self.eat(",") {
                self.expect("]")?;
                break;
            }
        }
        Ok(attributes)
    }

    fn alternatives(&mut self, depth: usize) -> Result<Nested, Error> {
        let (mut alternatives, mut height) = (Vec::new(), 0);
        let (mut operands, mut parts) = (Vec::new(), Vec::new());
        loop {
            self.spend(NODE_WORK)?;
            self.skip_spaces();
            let line_end = self.scanner;
            self.skip_blank_lines();
            if self.scanner.eat("|") {
                alternatives.push(alternative(&mut operands, &mut parts));
                continue;
            }
            // Within brackets a line end is only a space, unless another statement follows it.
            let is_bracketed = depth > self.outer_depth;
            if !is_bracketed || self.scanner.offset > line_end.offset && self.sees_statement() {
                self.scanner = line_end;
            }
            let is_closed = self.outer_depth > 0 && self.scanner.sees("}");
            if self.scanner.eat("->") {
                self.name()?;
            } else if self.scanner.sees("&") {
                self.extension("`&` operator", self.here())?;
                self.scanner.bump();
                operands.push(Node::Seq(std::mem::take(&mut parts)));
            } else if is_closed || matches!(self.scanner.peek(), None | Some('\n' | ')' | ']')) {
                alternatives.push(alternative(&mut operands, &mut parts));
                return Ok((Node::Choice(alternatives), height));
            } else {
                let (part, part_height) = self.repeated(depth)?;
                parts.push(part);
                height = height.max(part_height);
            }
        }
    }

    /// Whether a `~` is next that begins a complement, and not a count as in `x ~ 3`.
    fn sees_complement(&self) -> bool {
        let operand =
            self.scanner.rest().strip_prefix('~').map(|rest| rest.trim_start_matches([' ', '\t']));
        operand.is_some_and(|rest| {
            rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_\"'/([%".contains(c))
        })
    }

    fn sees_statement(&self) -> bool {
        let mut ahead = self.scanner;
        ahead.take_while(|c| is_name_char(c) || "?!.- ".contains(c));
        let is_value = ["%json", "%regex", "%lark"].iter().any(|value| self.scanner.sees(value));
        ahead.sees(":") || self.scanner.sees("%") && !is_value
    }

    fn repeated(&mut self, depth: usize) -> Result<Nested, Error> {
        let is_negated = self.sees_complement();
        if is_negated {
            self.extension("`~` operator", self.here())?;
            self.scanner.bump();
            self.skip_spaces();
        }
        let (mut node, mut height) = self.atom(depth)?;
        if is_negated {
            node = Node::Not(Box::new(node));
        }
        for stacked in 0.. {
            self.skip_spaces();
            let start = self.scanner.offset;
            let (min, max) = match self.scanner.repeat_operator()? {
                Some(bounds) => bounds,
                None if !self.sees_complement() && self.scanner.eat("~") => {
                    let min = self.number()?;
                    let max = if self.eat("..") { self.number()? } else { min };
                    self.scanner.ordered_bounds(min, Some(max), start)?
                }
                None => break,
            };
            self.spend(NODE_WORK)?;
            height += usize::from(stacked > 0);
            if depth + height > self.reader.max_nesting {
                return Err(self.reader.too_deep().at(self.scanner.source, start));
            }
            node = Node::Repeat { body: Box::new(node), min, max };
        }
        Ok((node, height))
    }

    fn atom(&mut self, depth: usize) -> Result<Nested, Error> {
        let start = self.scanner.offset;
        let (open, close) = match self.scanner.peek() {
            Some('(') => ("(", ")"),
            Some('[') => ("[", "]"),
            _ => return Ok((self.value(depth)?, 0)),
        };
        if depth >= self.reader.max_nesting {
            return Err(self.reader.too_deep().at(self.scanner.source, start));
        }
        self.scanner.bump();
        let (mut node, height) = self.alternatives(depth + 1)?;
        if !self.scanner.eat(close) {
            return Err(self.scanner.invalid(format!("unclosed `{open}`"), start));
        }
        if open == "[" {
            node = Node::Repeat { body: Box::new(node), min: 0, max: Some(1) };
        }
        Ok((node, height + 1))
    }

    #[inline(never)]
    fn value(&mut self, depth: usize) -> Result<Node, Error> {
        self.spend(NODE_WORK)?;
        self.skip_spaces();
        let (at, flavour) = (self.here(), self.flavour);
        let scanner = &mut self.scanner;
        Ok(match scanner.peek() {
            Some('"' | '\'') => {
                Node::Literal(Rc::new(literal::string_or_range(scanner, flavour)?), at)
            }
            Some('/') => Node::Literal(Rc::new(literal::regex(scanner, flavour)?), at),
            Some('<') => Node::Token(literal::token(scanner, flavour)?, at),
            Some('%') if scanner.eat("%json") => {
                let text = literal::json_object(scanner)?;
                Node::Json(text.to_owned(), self.start_of(text))
            }
            Some('%') if scanner.eat("%regex") => {
                self.extension("`%regex`", at)?;
                let text = literal::json_object(&mut self.scanner)?;
                Node::Substrings(text.to_owned(), self.start_of(text))
            }
            Some('%') if scanner.eat("%lark") => self.inner_grammar(depth, at)?,
            Some('%') if scanner.sees("%if") => return Err(self.parametric()),
            Some('@') => {
                self.has_extension = true;
                let error = self.unsupported("llguidance's `@grammar`", at);
                return Err(error.with_hint("write that grammar in place, with `%lark` or `%json`"));
            }
            Some(c) if c.is_ascii_alphabetic() || c == '_' => {
                let name = self.name()?;
                if self.scanner.sees("::") && !self.scanner.sees("::=") {
                    return Err(self.parametric());
                }
                Node::Name { name, arguments: self.arguments(depth)?, at }
            }
            _ => return Err(scanner.expected("an expression")),
        })
    }

    /// Finds the end of a `%lark`, which is read as a grammar of its own when it is used.
    fn inner_grammar(&mut self, depth: usize, at: Place) -> Result<Node, Error> {
        self.extension("`%lark`", at)?;
        if depth + GRAMMAR_DEPTH > self.reader.max_nesting {
            return Err(self.reader.too_deep().at(self.scanner.source, at.offset));
        }
        self.expect("{")?;
        let (start, count) = (self.here(), self.statements.len());
        let outer_depth = std::mem::replace(&mut self.outer_depth, depth + GRAMMAR_DEPTH);
        self.statements()?;
        self.statements.truncate(count);
        self.outer_depth = outer_depth;
        let text = self.scanner.since(start.offset).to_owned();
        if !self.scanner.eat("}") {
            return Err(self.scanner.invalid("unclosed `{`", start.offset - 1));
        }
        Ok(Node::Lark(text, start))
    }

    /// A template's arguments, if the next brace does not begin a repeat.
    fn arguments(&mut self, depth: usize) -> Result<Vec<Node>, Error> {
        self.skip_spaces();
        let inside = self.scanner.rest().strip_prefix('{').map(str::trim_start);
        let mut arguments = Vec::new();
        if inside.is_none_or(|text| text.starts_with(|c: char| c.is_ascii_digit() || c == ',')) {
            return Ok(arguments);
        }
        if depth >= self.reader.max_nesting {
            return Err(self.reader.too_deep().at(self.scanner.source, self.scanner.offset));
        }
        while self.eat(if arguments.is_empty() { "{" } else { "," }) {
            arguments.push(self.value(depth + 1)?);
        }
        self.expect("}").map(|()| arguments)
    }
}

/// Takes the parts of an alternative, and the operands of `&` before them.
fn alternative(operands: &mut Vec<Node>, parts: &mut Vec<Node>) -> Node {
    let last = Node::Seq(std::mem::take(parts));
    if operands.is_empty() {
        return last;
    }
    operands.push(last);
    Node::And(std::mem::take(operands))
}
