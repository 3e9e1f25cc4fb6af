//! Filling one bitmask step after step, and writing only what has changed.

use std::ops::Range;

use outlines_vocab::TokenId;

use crate::lexicon::{allow, disallow};
use crate::{Error, MaskView, Matcher};

/// Changing one word at random costs about as much as writing this many in a row.
const WORDS_PER_CHANGE: usize = 16;

/// Remembers what each row of one bitmask holds. A mask then costs only the tokens in which it
/// differs from the row's last one, even if that was another request's.
///
/// Nothing else may write to the bitmask, unless [`ReusedRows::forget`] is told.
///
/// ```
/// use grammar_match::{Compiler, Grammar, ReusedRows, Vocabulary};
///
/// let compiler = Compiler::new(Vocabulary::builder().tokens([("a", 0), ("b", 1)]).eos([2]).build()?);
/// let grammar = compiler.compile(&Grammar::from_regex("ab")?)?;
/// let (mut matcher, mut bitmask) = (grammar.matcher(), [0; 3]);
///
/// let mut rows = ReusedRows::new(grammar.mask_words());
/// rows.allow_all_but(&mut bitmask, 0..1, &[2])?;
/// assert_eq!(rows.fill(&mut bitmask, 1, &mut matcher, &[0u32])?, 1);
/// assert_eq!(bitmask, [!0b100, 0b001, 0b010]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReusedRows {
    row_words: usize,
    held: Vec<Held>,
}

#[derive(Clone, Debug)]
enum Held {
    Unknown,
    AllBut(Box<[u32]>),
    Mask(MaskView),
}

impl ReusedRows {
    /// For a bitmask whose rows have this many words, and hold nothing known.
    pub fn new(row_words: usize) -> Self {
        Self { row_words, held: Vec::new() }
    }

    /// As [`Matcher::fill_draft_masks`], for the rows from `first` on.
    ///
    /// # Errors
    /// When the bitmask lacks those rows, and as [`Matcher::mask`]. After the latter, the rows allow
    /// only the request's stop tokens, and the caller should end it.
    pub fn fill(
        &mut self,
        bitmask: &mut [i32],
        first: usize,
        matcher: &mut Matcher,
        drafts: &[impl Into<TokenId> + Copy],
    ) -> Result<usize, Error> {
        let (row_words, end) = (self.row_words, first.saturating_add(drafts.len() + 1));
        let (held, words) = self.part(bitmask, first..end)?;
        matcher.row_words(words.len(), held.len())?;
        let filled = matcher.visit_masks(drafts, |row, mask| {
            held[row].replace(MaskView(mask.clone()), &mut words[row * row_words..][..row_words]);
        });
        let valid = filled.inspect_err(|_| {
            held.fill(Held::Unknown);
            matcher.allow_only_stop(words, row_words);
        })?;
        self.allow_all_but(bitmask, first + valid + 1..end, &[])?;
        Ok(valid)
    }

    /// Makes rows allow every token but these, as for a request that is still reasoning.
    ///
    /// # Errors
    /// When the bitmask lacks those rows.
    pub fn allow_all_but(
        &mut self,
        bitmask: &mut [i32],
        rows: Range<usize>,
        tokens: &[u32],
    ) -> Result<(), Error> {
        let row_words = self.row_words;
        let (held, words) = self.part(bitmask, rows)?;
        for (held, row) in held.iter_mut().zip(words.chunks_exact_mut(row_words.max(1))) {
            if !matches!(held, Held::AllBut(known) if **known == *tokens) {
                row.fill(-1);
                let within = tokens.iter().filter(|&&token| token as usize / 32 < row_words);
                within.for_each(|&token| disallow(row, &[token]));
                *held = Held::AllBut(tokens.into());
            }
        }
        Ok(())
    }

    /// Notes that something else writes to these rows.
    pub fn forget(&mut self, rows: Range<usize>) {
        self.held.iter_mut().take(rows.end).skip(rows.start).for_each(|held| *held = Held::Unknown);
    }

    fn part<'a>(
        &mut self,
        bitmask: &'a mut [i32],
        rows: Range<usize>,
    ) -> Result<(&mut [Held], &'a mut [i32]), Error> {
        let (words, row_words) = (bitmask.len(), self.row_words);
        let shape = || Error::BufferShape { words, rows: rows.end, row_words };
        if rows.start > rows.end || words.checked_div(row_words).is_none_or(|all| all < rows.end) {
            return Err(shape());
        }
        if self.held.len() < rows.end {
            self.held.resize(rows.end, Held::Unknown);
        }
        let words = &mut bitmask[rows.start * row_words..rows.end * row_words];
        Ok((&mut self.held[rows], words))
    }
}

impl Held {
    #[inline]
    fn replace(&mut self, new: MaskView, row: &mut [i32]) {
        match self {
            Self::Mask(old) if old.id() == new.id() => return,
            Self::Mask(old) if is_quicker_to_change(old, &new, row.len()) => {
                for word in old.listed().iter().chain(old.holes()).map(|&id| id as usize / 32) {
                    row[word] = old.layers().fold(0, |bits, layer| bits | layer.words()[word]);
                }
                disallow(row, new.holes());
                allow(row, new.listed());
            }
            _ => new.0.write(row),
        }
        *self = Self::Mask(new);
    }
}

fn is_quicker_to_change(old: &MaskView, new: &MaskView, words: usize) -> bool {
    old.listed().len() + old.holes().len() <= words / WORDS_PER_CHANGE
        && old.layers().map(|layer| layer.id()).eq(new.layers().map(|layer| layer.id()))
}
