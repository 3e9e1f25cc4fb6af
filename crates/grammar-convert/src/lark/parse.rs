//! The statements of one Lark file.

use std::rc::Rc;

use super::literal;
use super::tree::{Definition, Import, Node, Place, Statement};
use crate::scanner::Scanner;
use crate::{Error, Reader};

pub(super) fn parse(reader: &Reader, source: &str, file: usize) -> Result<Vec<Statement>, Error> {
    let mut parser = Parser { reader, scanner: Scanner::new(source), file, statements: Vec::new() };
    loop {
        parser.skip_blank_lines();
        if parser.scanner.peek().is_none() {
            return Ok(parser.statements);
        }
        parser.statement()?;
        parser.skip_spaces();
        if !matches!(parser.scanner.peek(), None | Some('\n')) {
            return Err(parser.scanner.expected("the end of the line"));
        }
    }
}

/// A node, with how deeply its groups and repeats nest.
type Nested = (Node, usize);

struct Parser<'s> {
    reader: &'s Reader,
    scanner: Scanner<'s>,
    file: usize,
    statements: Vec<Statement>,
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_terminal_name(name: &str) -> bool {
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

impl<'s> Parser<'s> {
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
            "ignore" => Statement::Ignore(self.alternatives(0)?.0, at),
            "import" => Statement::Import(self.import(at)?),
            "override" => Statement::Override(self.definition()?),
            "extend" => Statement::Extend(self.definition()?),
            "declare" => return self.declare(at),
            "llguidance" => {
                let options = literal::json_object(&mut self.scanner)?;
                if options[1..].trim_start() != "}" {
                    return Err(self.unsupported("`%llguidance` with options", at));
                }
                return Ok(());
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

    /// An imported file may declare what its importer never uses.
    fn declare(&mut self, at: Place) -> Result<(), Error> {
        if self.file == 0 {
            return Err(self.unsupported("`%declare`", at));
        }
        loop {
            let (name, body) = (self.name()?, Node::Declared(at));
            let is_terminal = is_terminal_name(&name);
            let definition = Definition { name, is_terminal, parameters: Vec::new(), body, at };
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
        if self.scanner.sees("[") {
            return Err(self.unsupported("llguidance's `rule[attribute]`", self.here()));
        }
        if self.scanner.sees("::") {
            return Err(self
                .scanner
                .invalid("a Lark rule is defined with `:`", self.scanner.offset));
        }
        self.expect(":")?;
        Ok(Definition { name, is_terminal, parameters, body: self.alternatives(0)?.0, at })
    }

    fn alternatives(&mut self, depth: usize) -> Result<Nested, Error> {
        let (mut alternatives, mut parts, mut height) = (Vec::new(), Vec::new(), 0);
        loop {
            self.skip_spaces();
            let line_end = self.scanner;
            self.skip_blank_lines();
            if self.scanner.eat("|") {
                alternatives.push(Node::Seq(std::mem::take(&mut parts)));
                continue;
            }
            // Within brackets a line end is only a space, unless another statement follows it.
            if depth == 0 || self.scanner.offset > line_end.offset && self.sees_statement() {
                self.scanner = line_end;
            }
            if self.scanner.eat("->") {
                self.name()?;
            } else if matches!(self.scanner.peek(), None | Some('\n' | ')' | ']')) {
                alternatives.push(Node::Seq(parts));
                return Ok((Node::Choice(alternatives), height));
            } else {
                let (part, part_height) = self.repeated(depth)?;
                parts.push(part);
                height = height.max(part_height);
            }
        }
    }

    fn sees_statement(&self) -> bool {
        let mut ahead = self.scanner;
        ahead.take_while(|c| is_name_char(c) || "?!.- ".contains(c));
        ahead.sees(":") || self.scanner.sees("%") && !self.scanner.sees("%json")
    }

    fn repeated(&mut self, depth: usize) -> Result<Nested, Error> {
        let (mut node, mut height) = self.atom(depth)?;
        for stacked in 0.. {
            self.skip_spaces();
            let start = self.scanner.offset;
            let (min, max) = match self.scanner.repeat_operator()? {
                Some(bounds) => bounds,
                None if self.scanner.eat("~") => {
                    let min = self.number()?;
                    let max = if self.eat("..") { self.number()? } else { min };
                    self.scanner.ordered_bounds(min, Some(max), start)?
                }
                None => break,
            };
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
        self.skip_spaces();
        let at = self.here();
        let scanner = &mut self.scanner;
        Ok(match scanner.peek() {
            Some('"' | '\'') => Node::Literal(Rc::new(literal::string_or_range(scanner)?), at),
            Some('/') => Node::Literal(Rc::new(literal::regex(scanner)?), at),
            Some('<') => Node::Token(literal::token(scanner)?, at),
            Some('%') if scanner.eat("%json") => {
                let text = literal::json_object(scanner)?;
                Node::Json(text.to_owned(), Place { offset: scanner.offset - text.len(), ..at })
            }
            Some('%') if scanner.sees("%regex") || scanner.sees("%lark") => {
                let name = scanner.take_while(|c| c == '%' || c.is_ascii_alphabetic());
                return Err(self.unsupported(&format!("llguidance's `{name}`"), at));
            }
            Some(c @ ('&' | '~' | '@')) => {
                return Err(self.unsupported(&format!("llguidance's `{c}` operator"), at));
            }
            Some(c) if c.is_ascii_alphabetic() || c == '_' => {
                Node::Name { name: self.name()?, arguments: self.arguments(depth)?, at }
            }
            _ => return Err(scanner.expected("an expression")),
        })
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
