//! A request's prompt, and the values near its end that an answer may repeat.

use std::ops::Range;

use outlines_vocab::{TokenId, Vocabulary};

use super::corpus::{Corpus, is_word, starts_word, word_length};
use crate::request::spelled::spelling;

/// The question is within so many of the last bytes.
const QUESTION_BYTES: usize = 768;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Number,
    /// The first word after a quote.
    Quoted,
    /// The first of some words with capitals, inside a sentence.
    Name,
}

#[derive(Default)]
pub(super) struct Prompt {
    pub corpus: Corpus,
    pub values: Vec<(Kind, Range<usize>)>,
}

impl Prompt {
    pub fn new(vocabulary: &Vocabulary, tokens: impl ExactSizeIterator<Item = TokenId>) -> Self {
        let mut corpus = Corpus::default();
        corpus.bytes.reserve(5 * tokens.len());
        // A chat template's last turns are the empty answer's and, before that, the question's.
        let mut turns = Vec::new();
        for token in tokens {
            match vocabulary.token_bytes(token) {
                Some(text) => corpus.bytes.extend_from_slice(text),
                None => {
                    corpus.bytes.extend_from_slice(spelling(vocabulary, token));
                    turns.push(corpus.bytes.len());
                }
            }
        }
        corpus.index();
        let length = corpus.bytes.len();
        let question = turns.into_iter().rfind(|&turn| length - turn > 64).unwrap_or(0);
        let values = values_in(&corpus.bytes, question.max(length.saturating_sub(QUESTION_BYTES)));
        Self { corpus, values }
    }
}

fn values_in(text: &[u8], mut at: usize) -> Vec<(Kind, Range<usize>)> {
    let (mut values, mut follows_capital) = (Vec::new(), false);
    while let Some(start) = (at..text.len()).find(|&at| starts_word(text, at)) {
        let mut word = start..start + word_length(&text[start..]);
        let (first, before) = (text[start], &text[..start]);
        let kind = match *before {
            _ if text[word.clone()].iter().all(u8::is_ascii_digit) => {
                if let [b'.', b'0'..=b'9', ..] = text[word.end..] {
                    word.end += 1 + word_length(&text[word.end + 1..]);
                }
                word.start -= usize::from(matches!(before, [.., b' ' | b'(' | b'[', b'-']));
                Some(Kind::Number)
            }
            [.., b' ' | b'(' | b'[', b'"' | b'\''] => Some(Kind::Quoted),
            [.., last, b' '] if first.is_ascii_uppercase() && word.len() > 1 => {
                (last == b',' || is_word(last) && !follows_capital).then_some(Kind::Name)
            }
            _ => None,
        };
        follows_capital = first.is_ascii_uppercase() && (kind.is_some() || follows_capital);
        at = word.end;
        values.extend(kind.map(|kind| (kind, word)));
    }
    values
}
