//! Puts likely pieces one after another, for as long as they are likely together.

use grammar_core::OutOfFuel;
use outlines_vocab::{TokenId, Vocabulary};

use super::corpus::{is_word, starts_word};
use super::layout::Layout;
use super::next::{Here, Piece};
use super::notes::Notes;
use crate::parser::{Choices, Parser, StateId};
use crate::request::spelled::{Spelled, spelling};

/// A token is drafted if it and all before it have this chance. Most drafts are far surer, so over half
/// are right.
const LEAST_CHANCE: f32 = 0.2;
/// What is left of a piece's chance if the model could have joined it to its last token.
const UNJOINED: f32 = 0.15;
const MAX_BYTES: usize = 1024;

/// Text that is likely to come next. [`Drafter::guess`](crate::Drafter::guess) makes one.
#[derive(Clone, Debug, Default)]
pub struct Guess {
    pub(crate) spelled: Spelled,
    /// The bytes before these are the last token's. Those after them only show where a token ends.
    pub(crate) likely: std::ops::Range<usize>,
    pub(crate) most: usize,
}

pub(crate) struct Guesser<'a> {
    pub vocabulary: &'a Vocabulary,
    pub notes: &'a Notes,
    pub layouts: [Layout; 3],
    pub stop_tokens: &'a [TokenId],
    /// The text of the last token, unless that was a marker.
    pub last_token: &'a [u8],
}

impl Guesser<'_> {
    /// `text` has the output, and gets the guess after it.
    pub fn run(
        &self,
        parser: &mut Parser,
        mut state: StateId,
        most: usize,
        text: &mut Vec<u8>,
    ) -> Result<Guess, OutOfFuel> {
        let (start, origin) = (text.len(), text.len() - self.last_token.len());
        let (mut outline, mut choices) = (self.notes.outline.clone(), Choices::default());
        let (mut chance, mut layout_chance, mut likely, mut markers) =
            (1.0, 1.0, start, Vec::new());
        while least_tokens(&text[start..]) <= most && text.len() - start < MAX_BYTES {
            parser.choices(state, &mut choices);
            let here =
                Here { notes: self.notes, text, outline: &outline, layouts: &self.layouts, state };
            let marker = choices
                .token
                .filter(|token| !self.stop_tokens.contains(token) && !here.is_in_prose(&choices));
            let name = marker.map_or(&[][..], |token| spelling(self.vocabulary, token));
            choices.list_name(name);
            let is_spaced = !here.is_in_string(&choices) && !here.is_in_prose(&choices);
            // Text that cannot be guessed still shows where the token before it ends.
            let may_end = text.last().is_some_and(|&last| is_word(last))
                && (!choices.listed.is_empty() || choices.open.contains(b' '));
            let filler =
                [b'a', b'1'].into_iter().find(|&byte| choices.open.contains(byte) && !may_end);
            let unknown =
                filler.map(|byte| Piece { bytes: [byte][..].into(), chance: 0.0, is_spaced });
            let is_telling = |piece: &Piece| {
                unknown.is_none() || piece.chance > 0.5 || chance * piece.chance >= LEAST_CHANCE
            };
            let Some(mut piece) = here.next(parser, &mut choices)?.filter(is_telling).or(unknown)
            else {
                break;
            };

            let gap = here
                .gap(piece.bytes[0])
                .filter(|_| piece.is_spaced && !piece.bytes[0].is_ascii_whitespace());
            let mut gap = gap.unwrap_or(Piece { chance: 1.0, ..Piece::default() });
            let mut spaced = parser.read(state, &gap.bytes)?;
            let is_marker = !name.is_empty() && piece.bytes.starts_with(name);
            piece.bytes.truncate(if is_marker { name.len() } else { usize::MAX });
            let read = |parser: &mut Parser, from| match marker.filter(|_| is_marker) {
                Some(token) => parser.after_token(from, token, None),
                None => parser.read(from, &piece.bytes),
            };
            let mut next = read(parser, spaced)?;
            if next == StateId::DEAD && !gap.bytes.is_empty() {
                (gap, spaced) = (Piece { chance: 1.0, ..Piece::default() }, state);
                next = read(parser, spaced)?;
            }
            if next == StateId::DEAD {
                break;
            }
            let first = gap.bytes.first().unwrap_or(&piece.bytes[0]);
            let is_sure = piece.chance == 1.0 && gap.bytes.is_empty();
            if text.len() == start && !is_sure && !is_marker && self.would_join(*first) {
                chance *= UNJOINED;
            }

            let from = text.len();
            // If the layout is right once, it is right again.
            chance *= (gap.chance / layout_chance).min(1.0);
            layout_chance = gap.chance.min(layout_chance);
            text.extend_from_slice(&gap.bytes);
            // The whitespace after a separator is the same whatever follows.
            if chance >= LEAST_CHANCE
                && matches!(outline.last, b',' | b':' | b'{' | b'[')
                && piece.chance < 0.5
            {
                likely = text.len();
            }
            let place = text.len() - origin..text.len() - origin + piece.bytes.len();
            markers.extend(marker.filter(|_| is_marker).map(|token| (place, token)));
            text.extend_from_slice(&piece.bytes);
            chance *= piece.chance;
            if chance < LEAST_CHANCE {
                break;
            }
            outline.read(text, from, None);
            (state, likely) = (next, text.len());
        }
        let bytes = if likely > start { text[origin..].to_vec() } else { Vec::new() };
        Ok(Guess {
            spelled: Spelled { bytes, markers },
            likely: start - origin..likely - origin,
            most,
        })
    }

    /// Whether the last token ends in punctuation, and is a token with this byte too.
    fn would_join(&self, next: u8) -> bool {
        let joined = super::next::Bytes::from_iter(self.last_token.iter().copied().chain([next]));
        self.last_token.last().is_some_and(u8::is_ascii_punctuation)
            && (next.is_ascii_punctuation() || next == b'\n')
            && !self.vocabulary.token_ids(&joined).is_empty()
    }
}

/// About the fewest tokens that a text can have: one for each word, and for each quote beside one.
fn least_tokens(text: &[u8]) -> usize {
    let is_start = |at: usize| {
        let is_run = text[at] == b'"' && (at == 0 || is_word(text[at - 1]) || text[at - 1] == b' ');
        is_run
            || (starts_word(text, at) && text[at] < 0x80)
            || (text[at] >= 0xC0 && at.is_multiple_of(4))
    };
    (0..text.len()).filter(|&at| is_start(at)).count()
}
