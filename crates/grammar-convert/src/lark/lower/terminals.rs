//! Builds terminals from their literals and from one another.

use super::Lowering;
use crate::Error;
use crate::ir::Expr;
use crate::lark::first_match::{self, Language};
use crate::lark::load::written;
use crate::lark::terminal::Piece;
use crate::lark::tree::{Definition, Literal, Node, Place};

pub(super) enum Terminal {
    InProgress,
    /// With why it cannot stand alone, if it cannot. It may still be part of another.
    Built(Piece, Option<Error>),
}

impl Terminal {
    pub fn is_usable(&self) -> bool {
        matches!(self, Self::Built(_, None))
    }
}

impl<'a> Lowering<'a> {
    pub(super) fn anonymous(&mut self, piece: Piece, at: Place) -> Result<Expr, Error> {
        self.language(piece, "regex", at).map(|(expr, _)| expr)
    }

    /// The terminal's texts, and whether they are simply all that its regex matches.
    fn language(&mut self, piece: Piece, name: &str, at: Place) -> Result<(Expr, bool), Error> {
        match first_match::language(&piece.into_pattern(), name, &mut self.rules, self.work) {
            Ok(Language::Plain(expr)) => Ok((expr, true)),
            Ok(Language::Narrowed(expr)) => Ok((expr, false)),
            Ok(Language::LooksOutside) => {
                let message = "look-around (or `^`, `$`, `\\b`) past the ends of a terminal";
                Err(self
                    .table
                    .locate(Error::unsupported(format!("{message} is not supported")), at))
            }
            Err(_) => Err(self.too_much_work(at)),
        }
    }

    /// Builds a terminal and its rule, once.
    pub(super) fn terminal(
        &mut self,
        index: usize,
        used_at: Place,
        depth: usize,
    ) -> Result<(), Error> {
        let Definition { name, is_terminal, body, at, .. } = &self.table.all[index];
        let name = written(name);
        match self.terminals.get(&index) {
            Some(Terminal::Built(..)) => return Ok(()),
            Some(Terminal::InProgress) => {
                let error = self.invalid(format!("terminal `{name}` contains itself"), used_at);
                return Err(error.with_hint("only rules, with lower-case names, can be recursive"));
            }
            None if !is_terminal => {
                return Err(
                    self.invalid(format!("a terminal cannot contain the rule `{name}`"), used_at)
                );
            }
            None if depth > self.reader.max_nesting => return Err(self.too_deep(used_at)),
            None => self.terminals.insert(index, Terminal::InProgress),
        };
        let rule = self.instance(index, Vec::new());
        let piece = self.piece(body, depth)?;
        let built = match self.language(piece.clone(), name, *at) {
            Ok((expr, is_plain)) => {
                self.rules[rule.index()].body = expr;
                Terminal::Built(if is_plain { piece.named(rule) } else { piece }, None)
            }
            Err(refusal) => {
                // Making an error scans the file, so very many of them are work too.
                self.spend(at.offset / 16, *at)?;
                Terminal::Built(piece, Some(refusal))
            }
        };
        self.terminals.insert(index, built);
        Ok(())
    }

    pub(super) fn piece(&mut self, node: &'a Node, depth: usize) -> Result<Piece, Error> {
        let mut all = |list: &'a [Node]| -> Result<Vec<Piece>, Error> {
            let mut pieces = Vec::with_capacity(list.len());
            for node in list {
                pieces.push(self.piece(node, depth + usize::from(matches!(node, Node::Seq(_))))?);
            }
            Ok(pieces)
        };
        match node {
            Node::Seq(parts) => all(parts).map(Piece::seq),
            Node::Choice(alternatives) => all(alternatives).map(Piece::choice),
            Node::Repeat { body, min, max } => {
                let stacked = usize::from(matches!(**body, Node::Repeat { .. }));
                Ok(self.piece(body, depth + stacked)?.repeat(*min, *max))
            }
            _ => self.leaf_piece(node, depth),
        }
    }

    #[inline(never)]
    fn leaf_piece(&mut self, node: &'a Node, depth: usize) -> Result<Piece, Error> {
        let (index, at) = match node {
            Node::Literal(literal, at) => {
                return Piece::literal(self.reader, literal, self.work)
                    .map_err(|(error, offset)| self.within_literal(error, literal, offset, *at));
            }
            Node::Bound(index, at) => (*index, *at),
            Node::Name { name, arguments, at } if arguments.is_empty() => {
                let Some(index) = self.table.by_name.get(name) else {
                    self.missing.push((name, *at));
                    return Ok(Piece::seq(Vec::new()));
                };
                (*index, *at)
            }
            Node::Name { at, .. } | Node::Token(_, at) | Node::Json(_, at) => {
                let message = "a terminal cannot contain a template, a special token or `%json`";
                return Err(self.invalid(message.to_owned(), *at));
            }
            Node::Declared(at) => return Err(self.declared(*at)),
            _ => unreachable!("`piece` takes the other nodes"),
        };
        self.terminal(index, at, depth)?;
        let Terminal::Built(piece, _) = &self.terminals[&index] else {
            unreachable!("the terminal has just been built");
        };
        if depth + piece.height > self.reader.max_nesting {
            return Err(self.too_deep(at));
        }
        let piece = piece.clone();
        self.spend(piece.length(), at).map(|()| piece)
    }

    /// Points into a regex, unless replacing its escapes has moved the place.
    fn within_literal(&self, error: Error, literal: &Literal, offset: usize, at: Place) -> Error {
        let inside = &self.table.source(at.file)[at.offset + 1..];
        let is_in_place =
            matches!(literal, Literal::Regex { text, .. } if inside.starts_with(&text[..offset]));
        let offset = at.offset + if is_in_place { 1 + offset } else { 0 };
        self.table.locate(error, Place { offset, ..at })
    }
}
