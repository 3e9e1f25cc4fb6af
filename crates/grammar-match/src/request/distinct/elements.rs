//! Reads the tagged elements of an XML style, and compares their keys or their whole texts.

use grammar_core::ir::Elements;

use super::keys::KeyFacts;
use super::ledger::{Scribe, Tag};
use super::string::{Progress, is_whitespace};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Tags {
    /// With so many bytes of the next element's start read.
    Between(u8),
    Key {
        end: Progress,
        bytes: u32,
    },
    /// The rest of an element, inside so many others.
    Body {
        end: Progress,
        inner_start: Progress,
        depth: u32,
    },
}

impl Tags {
    const BODY: Self = Self::Body { end: Progress::NONE, inner_start: Progress::NONE, depth: 0 };

    /// Just after the first marker.
    pub fn new(elements: &Elements, scribe: &mut Scribe<'_>) -> Self {
        Self::after_start(elements.marker.len(), elements, scribe)
    }

    fn after_start(bytes: usize, elements: &Elements, scribe: &mut Scribe<'_>) -> Self {
        if bytes < elements.start.len() {
            return Self::Between(bytes as u8);
        }
        scribe.start(scribe.ledger.id, Tag::Key);
        if elements.key_end.is_some() {
            Self::Key { end: Progress::NONE, bytes: 0 }
        } else {
            Self::BODY
        }
    }

    pub fn read(
        &mut self,
        byte: u8,
        elements: &Elements,
        scribe: &mut Scribe<'_>,
        facts: &mut KeyFacts,
    ) {
        match self {
            Self::Between(0) if is_whitespace(byte) => {}
            &mut Self::Between(read) if elements.start.as_bytes()[usize::from(read)] == byte => {
                *self = Self::after_start(usize::from(read) + 1, elements, scribe);
            }
            Self::Between(_) => scribe.events.closes = true,
            Self::Key { end, bytes } => {
                scribe.extend(byte);
                *bytes = bytes.saturating_add(1);
                if end.completes(elements.key_end.unwrap_or_default(), byte) {
                    facts.most_bytes = facts.most_bytes.max(*bytes);
                    scribe.end_key();
                    *self = Self::BODY;
                }
            }
            Self::Body { end, inner_start, depth } => {
                let is_compared = elements.key_end.is_none();
                if is_compared {
                    scribe.extend(byte);
                }
                let opener = elements.inner_start.as_deref();
                *depth +=
                    u32::from(opener.is_some_and(|opener| inner_start.completes(opener, byte)));
                if !end.completes(&elements.end, byte) {
                    return;
                }
                if *depth > 0 {
                    *depth -= 1;
                    return;
                }
                if is_compared {
                    scribe.end_item();
                }
                scribe.await_item();
                *self = Self::Between(0);
            }
        }
    }
}
