//! A caller's regex for the whitespace between the parts of a document.

use crate::ir::{CharSet, Expr};
use crate::pattern::Pattern;
use crate::work::Work;
use crate::{Error, Reader};

pub(super) fn read(reader: &Reader, source: &str) -> Result<Expr, Error> {
    let refusal = |why: &str| Error::invalid(format!("the whitespace pattern {source:?} {why}"));
    let work = &mut Work::new(reader.max_work);
    let mut pattern = crate::regex::whole_text_pattern(reader, reader.admit(source)?, work)
        .map_err(|error| refusal(&format!("is not a regex: {}", error.message())))?;
    if !keep_json_whitespace(&mut pattern, &CharSet::of(" \t\n\r")) {
        return Err(refusal("asks for something other than JSON's whitespace"));
    }
    pattern.plain().ok_or_else(|| refusal("has an assertion"))
}

/// Narrows each class to `allowed`, so that `\s` cannot put a form feed into a document. False if
/// that leaves nothing of one.
fn keep_json_whitespace(pattern: &mut Pattern, allowed: &CharSet) -> bool {
    match pattern {
        Pattern::Char(c) => allowed.contains(*c),
        Pattern::Class(class) => {
            *class = class.intersection(allowed);
            !class.is_empty()
        }
        Pattern::Seq(parts) | Pattern::Choice(parts) => {
            parts.iter_mut().all(|part| keep_json_whitespace(part, allowed))
        }
        Pattern::Repeat { body, .. } => keep_json_whitespace(body, allowed),
        Pattern::Behind(_) | Pattern::Ahead(_) => true,
        Pattern::Named(..) => false,
    }
}
