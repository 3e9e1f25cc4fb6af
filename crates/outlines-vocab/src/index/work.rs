//! The one allowance for the work of an index, in steps of about one visit to a trie node.

use regex_syntax::ast::{self, Ast, ClassSetItem, Flag, Visitor};

use crate::Error;

/// Looking up a Unicode class, and its few thousand bytes.
const UNICODE_CLASS_STEPS: u64 = 20_000;
/// Ignoring case looks at each character of a class.
const FOLDING_STEPS: u64 = 4;
const ALL_CHARS: u64 = 0x11_0000;
/// More than `\w` has, the largest of the shorthands.
const SHORTHAND_CHARS: u64 = 160_000;

pub(super) struct Work {
    spent: u64,
    limit: u64,
}

impl Work {
    pub fn new(limit: u64) -> Self {
        Self { spent: 0, limit }
    }

    pub fn spend(&mut self, steps: u64) -> Result<(), Error> {
        self.spent = self.spent.saturating_add(steps);
        if self.spent > self.limit {
            return Err(Error::IndexLimit { name: "max_work", limit: self.limit });
        }
        Ok(())
    }

    /// Charges, beforehand, what it will take to work out the characters of a regex's classes.
    pub fn spend_on_classes(&mut self, regex: &Ast) -> Result<(), Error> {
        ast::visit(regex, Classes { work: self, may_ignore_case: false, chars: 0 })
    }
}

struct Classes<'w> {
    work: &'w mut Work,
    may_ignore_case: bool,
    /// At least the characters so far of the outermost class that is open.
    chars: u64,
}

impl Classes<'_> {
    fn fold(&mut self, chars: u64) -> Result<(), Error> {
        self.work.spend(u64::from(self.may_ignore_case) * FOLDING_STEPS * chars.min(ALL_CHARS))
    }
}

impl Visitor for Classes<'_> {
    type Output = ();
    type Err = Error;

    fn finish(self) -> Result<(), Error> {
        Ok(())
    }

    fn visit_pre(&mut self, tree: &Ast) -> Result<(), Error> {
        let flags = match tree {
            Ast::Flags(set) => Some(&set.flags),
            Ast::Group(group) => group.flags(),
            _ => None,
        };
        self.may_ignore_case |=
            flags.and_then(|flags| flags.flag_state(Flag::CaseInsensitive)) == Some(true);
        self.chars = 0;
        Ok(())
    }

    fn visit_post(&mut self, tree: &Ast) -> Result<(), Error> {
        match tree {
            Ast::ClassPerl(_) => self.work.spend(UNICODE_CLASS_STEPS),
            Ast::ClassUnicode(_) => self.work.spend(UNICODE_CLASS_STEPS).and(self.fold(ALL_CHARS)),
            Ast::ClassBracketed(_) => self.fold(self.chars),
            _ => Ok(()),
        }
    }

    fn visit_class_set_item_post(&mut self, item: &ClassSetItem) -> Result<(), Error> {
        self.chars += match item {
            ClassSetItem::Empty(_) | ClassSetItem::Union(_) => 0,
            ClassSetItem::Literal(_) => 1,
            ClassSetItem::Range(range) => u64::from(range.end.c) - u64::from(range.start.c) + 1,
            ClassSetItem::Ascii(class) => {
                if class.negated {
                    ALL_CHARS
                } else {
                    128
                }
            }
            ClassSetItem::Perl(class) => {
                self.work.spend(UNICODE_CLASS_STEPS)?;
                if class.negated { ALL_CHARS } else { SHORTHAND_CHARS }
            }
            ClassSetItem::Unicode(_) => {
                self.work.spend(UNICODE_CLASS_STEPS)?;
                self.fold(ALL_CHARS).map(|()| ALL_CHARS)?
            }
            ClassSetItem::Bracketed(class) => {
                self.fold(self.chars).map(|()| u64::from(class.negated) * ALL_CHARS)?
            }
        };
        // Each item is merged into the ranges before it, of which there are at most as many as
        // characters, or as bytes of the regex and of Unicode's tables.
        self.work.spend(self.chars.min(item.span().start.offset as u64 + 1000))
    }

    fn visit_class_set_binary_op_post(&mut self, _: &ast::ClassSetBinaryOp) -> Result<(), Error> {
        self.fold(2 * self.chars)
    }
}
