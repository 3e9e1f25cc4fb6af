//! What the prompt and the output so far say of a text's next bytes, and of where its value ends.

use super::corpus::{Match, is_word, word_length};
use super::notes::Notes;
use super::odds;
use super::outline::Outline;
use super::prompt::Kind;

/// A value from the question counts as a key's if it starts this near after a word of the key.
const NEAR_BYTES: usize = 20;
/// So much of the output is searched for values that it has used.
const RECENT_BYTES: usize = 512;

/// How well the text's end matches.
#[derive(Clone, Copy)]
enum Evidence {
    /// The value's key does, and the value is still empty.
    Key,
    KeyAndValue,
    ShortValue,
    Value,
    /// Only some of the last bytes.
    Short,
    Middling,
    Long,
}

/// What comes after a match.
#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    RestOfWord,
    Digits,
    Word,
    SpacedName,
    SpacedWord,
    /// Punctuation inside a run of words, such as a path's.
    Joint,
    Stop,
}

/// What a value looks like so far.
#[derive(Clone, Copy)]
enum Shape {
    Empty,
    /// It ends in a separator, or a word such as "of".
    Unfinished,
    Punctuated,
    OneWord,
    TwoWords,
    FewWords,
    ManyWords,
    /// Beside the last value of its key.
    AsLong,
    Shorter,
    ShortNumber,
    LongNumber,
    /// Its pattern takes few characters.
    Patterned,
}

/// The next piece of the best match.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub piece: &'a [u8],
    pub odds: u8,
    sequel: Sequel,
    is_telling: bool,
}

/// `text` is the output and then the guess so far. `value` has the bytes of the value that it is in.
pub(super) fn find<'a>(notes: &'a Notes, text: &[u8], value: Option<usize>) -> Option<Found<'a>> {
    let sources = [
        (&notes.output, &odds::FROM_OUTPUT_MATCH),
        (&notes.prompt.corpus, &odds::FROM_PROMPT_MATCH),
    ];
    let found = sources.into_iter().filter_map(|(corpus, odds)| {
        let Match { length, rest } = corpus.longest_match(text)?;
        let evidence = match value {
            Some(0) if length > 4 => Evidence::Key,
            Some(bytes @ 1..) if length > bytes + 4 => Evidence::KeyAndValue,
            Some(bytes @ 1..4) if length >= bytes => Evidence::ShortValue,
            Some(bytes @ 4..) if length >= bytes => Evidence::Value,
            _ if length < 7 => Evidence::Short,
            _ if length < 18 => Evidence::Middling,
            _ => Evidence::Long,
        };
        let (sequel, length) = sequel_of(text.last().is_some_and(|&last| is_word(last)), rest);
        let (odds, is_telling) =
            (odds[evidence as usize][sequel as usize], !matches!(evidence, Evidence::Short));
        Some(Found { piece: &rest[..length], odds, sequel, is_telling })
    });
    found.max_by_key(|found| (found.is_telling, found.odds))
}

/// The kind and the length of the piece that a text starts with.
fn sequel_of(is_after_word: bool, rest: &[u8]) -> (Sequel, usize) {
    let is_spaced = rest[0] == b' ';
    let word = &rest[usize::from(is_spaced)..];
    let word = &word[..word_length(word)];
    let has_digit = word.iter().any(u8::is_ascii_digit);
    let sequel = match word.first() {
        None if rest[0] == b'"' => return (Sequel::Stop, 1),
        None if rest[0].is_ascii_whitespace() => {
            return (
                Sequel::Stop,
                rest.iter().take(64).take_while(|byte| byte.is_ascii_whitespace()).count(),
            );
        }
        None => {
            let is_joint = rest.get(1).is_some_and(|&next| is_word(next) || b"/:".contains(&next));
            return (if is_joint { Sequel::Joint } else { Sequel::Stop }, 1);
        }
        Some(first) if is_spaced && !first.is_ascii_lowercase() => Sequel::SpacedName,
        Some(_) if is_spaced => Sequel::SpacedWord,
        Some(_) if has_digit => Sequel::Digits,
        Some(_) if is_after_word => Sequel::RestOfWord,
        Some(_) => Sequel::Word,
    };
    (sequel, usize::from(is_spaced) + word.len())
}

/// The odds that a value ends here. It is `narrow` if its next character cannot be just any.
pub(super) fn value_ends(
    notes: &Notes,
    outline: &Outline,
    value: &[u8],
    is_narrow: bool,
    found: Option<Found<'_>>,
) -> u8 {
    let last_word = value.rsplit(|&byte| byte == b' ').next().unwrap_or_default();
    let is_small_word =
        last_word.len() < value.len().min(4) && last_word.iter().all(u8::is_ascii_lowercase);
    let earlier = outline.earlier_size(&notes.habits);
    let shape = match (value.last(), earlier) {
        (None, _) => Shape::Empty,
        (Some(b' ' | b'-' | b'_' | b'/' | b':' | b',' | b'(' | b'=' | b'#' | b'@'), _) => {
            Shape::Unfinished
        }
        (Some(&last), _) if !is_word(last) => Shape::Punctuated,
        _ if is_small_word => Shape::Unfinished,
        (_, Some(size))
            if size.words == outline.words && size.bytes <= value.len() + value.len() / 2 =>
        {
            Shape::AsLong
        }
        (_, Some(size)) if size.words >= outline.words => Shape::Shorter,
        _ if is_narrow && !outline.is_in_string && value.len().is_multiple_of(3) => {
            Shape::LongNumber
        }
        _ if is_narrow && !outline.is_in_string => Shape::ShortNumber,
        _ if is_narrow => Shape::Patterned,
        _ => match outline.words {
            ..=1 => Shape::OneWord,
            2 => Shape::TwoWords,
            3..=4 => Shape::FewWords,
            _ => Shape::ManyWords,
        },
    };
    let elsewhere = match found.filter(|found| found.is_telling).map(|found| found.sequel) {
        None => 0,
        Some(Sequel::SpacedWord) => 2,
        Some(Sequel::Stop) => 3,
        Some(_) => 1,
    };
    odds::VALUE_ENDS[shape as usize][elsewhere]
}

/// A value of the question that the output has not used yet, and its odds.
pub(super) fn unused_value<'a>(
    notes: &'a Notes,
    text: &[u8],
    outline: &Outline,
    is_number: bool,
) -> Option<(&'a [u8], u8)> {
    let (prompt, recent) = (&notes.prompt.corpus, &text[text.len().saturating_sub(RECENT_BYTES)..]);
    let is_used = |word: &[u8]| {
        let is_edge =
            |at: Option<usize>| at.and_then(|at| recent.get(at)).is_none_or(|&byte| !is_word(byte));
        memchr::memmem::find_iter(recent, word)
            .any(|at| is_edge(at.checked_sub(1)) && is_edge(Some(at + word.len())))
    };
    let fitting =
        notes.prompt.values.iter().filter(|(kind, _)| (*kind == Kind::Number) == is_number);
    let unused = fitting.filter(|(_, word)| !is_used(&prompt.bytes[word.clone()]));
    let unused: smallvec::SmallVec<[_; 8]> = unused.take(8).collect();
    let first = *unused.first()?;
    let words =
        text[outline.key.clone()].rsplit(|&byte| !is_word(byte)).filter(|word| word.len() > 2);
    let mut mentions = words.filter_map(|word| Some(prompt.last_mention(word)? + word.len()));
    let near = mentions.find_map(|end| {
        unused.iter().find(|(_, word)| (end..end + NEAR_BYTES).contains(&word.start))
    });
    let ((kind, word), column) = near.map_or((first, unused.len().min(2)), |near| (*near, 0));
    Some((&prompt.bytes[word.clone()], odds::FROM_PROMPT[*kind as usize][column]))
}
