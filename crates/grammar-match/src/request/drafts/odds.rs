//! How often each kind of guess is right, in hundredths.
//!
//! The figures are rounded from replays of MaskBench's instances and BFCL's calls. They only rank guesses
//! and say where to stop, so a wrong one costs time and never changes an answer.

/// Whitespace, by where its habit is from: this output, an earlier one, or `json.dumps`.
pub(super) const GAP: [u8; 3] = [99, 85, 55];

/// That an object ends: where it did the last time, and where it went on; then by the best key that is
/// left, which is declared later, declared earlier, or not declared; and while it is empty.
pub(super) const OBJECT_ENDS: [u8; 6] = [81, 5, 8, 84, 59, 7];

/// That an array ends: where it did the last time, and where it went on; and after 0, 1, 2, 3 or more items.
pub(super) const ARRAY_ENDS: [u8; 7] = [95, 31, 14, 44, 78, 68, 33];

/// A key: the one that came here the last time, the next declared one if it is required, the same if it
/// is not, and the first of those that were skipped.
pub(super) const KEY: [u8; 4] = [91, 84, 89, 50];

/// One of some listed texts: the only one that the prompt has, the last of several that it has, all but
/// `null`, and the first of 2, of up to 4, of up to 12 and of more.
pub(super) const LISTED: [u8; 7] = [94, 38, 91, 60, 36, 56, 17];

/// That a value which may be of any type is a string.
pub(super) const STRING: u8 = 47;

/// A pattern's one letter as a capital, and a lone zero after a point.
pub(super) const USUAL_CHARACTER: [u8; 2] = [70, 35];

/// A value from the question. The rows are a number, a quoted word and a name. The columns are: it follows
/// a word of the key; it is the only one unused; it is the first of several.
pub(super) const FROM_PROMPT: [[u8; 3]; 3] = [[80, 84, 63], [97, 56, 87], [51, 66, 54]];

/// What comes next where the text's end was found, by [`Sequel`](super::lookup::Sequel). The rows are by
/// [`Evidence`](super::lookup::Evidence).
pub(super) const FROM_OUTPUT_MATCH: [[u8; 7]; 7] = [
    [40, 50, 57, 38, 87, 84, 94],
    [62, 73, 69, 37, 71, 97, 91],
    [28, 49, 23, 31, 17, 74, 49],
    [30, 60, 56, 28, 43, 79, 54],
    [29, 54, 44, 17, 28, 31, 74],
    [32, 51, 61, 20, 44, 66, 74],
    [84, 79, 88, 19, 94, 95, 89],
];

/// The same where it was found in the prompt.
pub(super) const FROM_PROMPT_MATCH: [[u8; 7]; 7] = [
    [40, 49, 40, 99, 40, 40, 77],
    [85, 77, 75, 70, 23, 85, 60],
    [80, 80, 94, 84, 6, 62, 6],
    [71, 99, 99, 85, 14, 81, 11],
    [68, 45, 30, 88, 2, 6, 14],
    [80, 70, 60, 53, 20, 60, 7],
    [90, 85, 85, 80, 75, 85, 60],
];

/// That a value ends. The rows are by [`Shape`](super::lookup::Shape). The columns are by what follows it
/// elsewhere: it is not found; more of its word, or of a name; other words; an end.
pub(super) const VALUE_ENDS: [[u8; 4]; 12] = [
    [2, 2, 3, 55],
    [3, 2, 2, 17],
    [8, 2, 23, 45],
    [31, 6, 45, 52],
    [41, 10, 62, 77],
    [32, 7, 50, 73],
    [13, 8, 7, 52],
    [82, 23, 71, 89],
    [16, 2, 4, 35],
    [81, 84, 95, 97],
    [46, 22, 93, 89],
    [44, 7, 18, 64],
];
