//! A bound on the tokens that are still needed after any token that a state allows.
//!
//! The bound in bytes is far too high where much is still to come, as in a string with a `minLength` of
//! 20,000. So here each long part counts as the tokens that spell it, and each short one as its bytes.

use grammar_core::OutOfFuel;
use grammar_core::bytes::{Head, HeadKind};
use grammar_core::terms::{Escape, Term, TermId, Terms};

use super::byte_peak::{BytePeaks, ESCAPED_CHAR, REST_OF_CHAR};
use super::completion::{Completions, MAX_SPELLED_BYTES, Part};
use super::reach::within_reach;
use crate::lexicon::{Lexicon, kept_from_markers};
use crate::masks::{Rest, SetId, Sets, Tally};
use crate::parser::Parser;
use crate::program::sum;

/// A part with no more bytes than this is not worth spelling.
pub(super) const SHORT_BYTES: u64 = 128;
/// A head from which a token can reach more derivatives than this counts as its bytes.
const MAX_DERIVATIVES: usize = 1024;

pub(super) struct TokenPeaks<'a> {
    pub lexicon: &'a Lexicon,
    pub in_bytes: &'a mut BytePeaks,
    pub completions: &'a mut Completions,
}

impl Tally for TokenPeaks<'_> {
    type Value = Option<u64>;

    fn inside(
        &mut self,
        parser: &mut Parser,
        head: Head,
        tokens: SetId,
    ) -> Result<Option<u64>, OutOfFuel> {
        let bytes = self.in_bytes.inside(parser, head, tokens)?;
        let term = match head.kind() {
            _ if bytes <= Some(SHORT_BYTES) => return Ok(bytes),
            HeadKind::Term(term) => term,
            HeadKind::Partial(index) => parser.heads.partial_at(index).term,
            HeadKind::Tokens(_) => return Ok(bytes),
        };
        // The escapes of a string would multiply the derivatives, and add only a few bytes.
        let terms = &mut parser.heads.terms;
        let content = content_of_string(terms, term);
        let reached =
            within_reach(terms, content.unwrap_or(term), self.lexicon.longest, MAX_DERIVATIVES)?;
        let Some(reached) = reached else { return Ok(bytes) };
        let mut most = 0;
        for rest in reached {
            let rest = content.map_or(rest, |_| parser.heads.terms.json(rest, Escape::Outside));
            let part = Part::Head(Head::term(rest));
            most = most.max(self.tokens(parser, part, 0)?);
        }
        Ok(bytes.min(Some(sum([most, ESCAPED_CHAR, REST_OF_CHAR]))))
    }

    #[inline]
    fn join(_: &Lexicon, _: &mut Sets, a: Option<u64>, b: Option<u64>) -> Option<u64> {
        a.max(b)
    }

    fn before(
        &mut self,
        parser: &mut Parser,
        peak: Option<u64>,
        rest: Rest,
    ) -> Result<Option<u64>, OutOfFuel> {
        let Some(tokens) = peak else { return Ok(None) };
        let part = match rest {
            Rest::Frame(frame) => Part::Frame(frame),
            Rest::Stack(stack) => Part::Stack(stack),
            Rest::Group(_) => return self.in_bytes.before(parser, peak, rest),
        };
        Ok(Some(sum([tokens, self.tokens(parser, part, SHORT_BYTES)?])))
    }
}

impl TokenPeaks<'_> {
    /// Those of a part's completion. Up to `short`, its bytes will do.
    fn tokens(&mut self, parser: &mut Parser, part: Part, short: u64) -> Result<u64, OutOfFuel> {
        let mut speller = self.completions.speller(self.lexicon, parser, &mut self.in_bytes.bytes);
        match speller.length(part)? {
            bytes if bytes <= short || bytes > MAX_SPELLED_BYTES => Ok(bytes),
            bytes => Ok(bytes.min(speller.tokens(part)?)),
        }
    }
}

/// The content of the JSON string that the term is at the start of, or inside.
fn content_of_string(terms: &Terms, term: TermId) -> Option<TermId> {
    match terms.get(kept_from_markers(terms, term).map_or(term, |(string, _)| string)) {
        Term::Json { content, .. } => Some(content),
        Term::Concat(head, rest) if terms.facts(head).max_chars <= 4 => {
            content_of_string(terms, rest)
        }
        _ => None,
    }
}
