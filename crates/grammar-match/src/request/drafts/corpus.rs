//! A text in which the end of another can be looked up, to see how it went on there.
//!
//! It is searched by bytes and not by tokens, since a value's `Paris` is the prompt's ` Paris`. Only the
//! starts of words are indexed, and a search looks at a fixed number of them, however long the text.

const MAX_CANDIDATES: usize = 10;
/// A match is followed back this far at most.
const MAX_MATCH: usize = 48;
/// The bytes before a word that its second key has.
const CONTEXT: usize = 7;

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte >= 0x80
}

/// Scripts without spaces have a word at each character.
#[inline]
pub(super) fn starts_word(text: &[u8], at: usize) -> bool {
    text[at] >= 0xC0 || (text[at].is_ascii_alphanumeric() && (at == 0 || !is_word(text[at - 1])))
}

/// The length of the word, or of the rest of one, that a text starts with.
pub(super) fn word_length(text: &[u8]) -> usize {
    text.iter().take(24).take_while(|&&byte| is_word(byte)).count()
}

#[derive(Clone, Copy)]
struct Word {
    start: u32,
    /// By key: the number, from 1, of the last word before it in the same slot.
    earlier: [u32; 2],
}

/// Where a text's end stands in a corpus.
#[derive(Clone, Copy)]
pub(super) struct Match<'a> {
    pub length: usize,
    /// What comes after it there. It is not empty.
    pub rest: &'a [u8],
}

#[derive(Clone, Default)]
pub(super) struct Corpus {
    pub bytes: Vec<u8>,
    words: Vec<Word>,
    /// The number of each slot's last word. Its length is a power of two.
    slots: Vec<[u32; 2]>,
    indexed: usize,
}

impl Corpus {
    /// The slots of a word: by its first two bytes, and by its first byte with those before it.
    #[inline]
    fn slots_of(&self, text: &[u8], at: usize) -> [usize; 2] {
        let second = text.get(at + 1).map_or(0, |&byte| byte);
        let window = text[..=at].last_chunk::<{ CONTEXT + 1 }>().copied().unwrap_or_default();
        [u16::from_le_bytes([text[at], second]).into(), u64::from_le_bytes(window)].map(
            |key: u64| {
                let without_case = key | u64::from_le_bytes([0x20; 8]);
                (without_case.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as usize
                    & (self.slots.len() - 1)
            },
        )
    }

    /// Indexes the bytes that were added.
    pub fn index(&mut self) {
        if self.bytes.len() >= 16 * self.slots.len() {
            self.slots = vec![[0; 2]; (self.bytes.len() / 8).next_power_of_two().max(128)];
            self.words.clear();
            self.indexed = 0;
        }
        let end = self.bytes.len().saturating_sub(1).min(u32::MAX as usize);
        self.words.reserve(end.saturating_sub(self.indexed) / 5);
        for at in (self.indexed..end).filter(|&at| starts_word(&self.bytes, at)) {
            let (slots, number) = (self.slots_of(&self.bytes, at), self.words.len() as u32 + 1);
            let earlier =
                [0, 1].map(|key| std::mem::replace(&mut self.slots[slots[key]][key], number));
            self.words.push(Word { start: at as u32, earlier });
        }
        self.indexed = end;
    }

    /// The starts of the last words that may be like the one at `at`.
    fn candidates(&self, text: &[u8], at: usize, key: usize) -> impl Iterator<Item = usize> {
        let word = |number: u32| self.words.get((number as usize).checked_sub(1)?);
        let last = (!self.words.is_empty()).then(|| self.slots[self.slots_of(text, at)[key]][key]);
        let chain = std::iter::successors(last.and_then(word), move |one| word(one.earlier[key]));
        chain.take(MAX_CANDIDATES).map(|word| word.start as usize)
    }

    /// The longest match that has the whole of the text's last word, and of those the latest.
    pub fn longest_match(&self, text: &[u8]) -> Option<Match<'_>> {
        let anchor = (text.len().saturating_sub(MAX_MATCH)..text.len())
            .rfind(|&at| starts_word(text, at))?;
        let (before, tail) = text.split_at(anchor);
        let mut best: Option<Match<'_>> = None;
        for start in self.candidates(text, anchor, 1).chain(self.candidates(text, anchor, 0)) {
            let (earlier, here) = self.bytes.split_at(start);
            if here.len() > tail.len() && here[..tail.len()].eq_ignore_ascii_case(tail) {
                let pairs = earlier.iter().rev().zip(before.iter().rev()).take(MAX_MATCH);
                let shared = pairs.take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count();
                if best.is_none_or(|best| tail.len() + shared > best.length) {
                    best = Some(Match { length: tail.len() + shared, rest: &here[tail.len()..] });
                }
                if shared == MAX_MATCH {
                    break;
                }
            }
        }
        best
    }

    /// Where some whole words last stand, in any case and with anything between them.
    pub fn last_mention(&self, words: &[u8]) -> Option<usize> {
        let is_alike =
            |(a, b): (&u8, &u8)| a.eq_ignore_ascii_case(b) || !(is_word(*a) || is_word(*b));
        self.candidates(words.get(..2)?, 0, 0).find(|&start| {
            let here = &self.bytes[start..];
            here.len() >= words.len()
                && here.iter().zip(words).all(is_alike)
                && here.get(words.len()).is_none_or(|&next| !is_word(next))
        })
    }
}
