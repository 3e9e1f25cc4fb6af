//! The state of one request.

use std::fmt;
use std::sync::Arc;

use logits_mask::TokenMask;
use outlines_vocab::TokenId;

use crate::cursor::Cursor;
use crate::masks::Lexicon;
use crate::parser::StateId;
use crate::{CompiledGrammar, Error};

/// Follows one request through a grammar: says which tokens may come next, and takes the one that did.
///
/// A clone is a fork, for beam search or several samples. It copies eight bytes per token.
pub struct Matcher {
    grammar: CompiledGrammar,
    pub(crate) cursor: Cursor,
    prefix: Arc<[u8]>,
    tokens: Vec<TokenId>,
    /// The states before the last tokens, back to when the tables were last renewed.
    earlier: Vec<StateId>,
    /// The count of tokens by which the text must be complete.
    deadline: Option<usize>,
    mask: Option<TokenMask>,
}

impl Matcher {
    pub(crate) fn new(grammar: CompiledGrammar, cursor: Cursor, prefix: Arc<[u8]>) -> Self {
        Self {
            grammar,
            cursor,
            prefix,
            tokens: Vec::new(),
            earlier: Vec::new(),
            deadline: None,
            mask: None,
        }
    }

    pub(crate) fn lexicon(&self) -> &Lexicon {
        &self.grammar.0.lexicon
    }

    /// Allows, from now on, only tokens after which the text can be completed within `tokens` more.
    /// EOS is not counted. While the budget is ample, the masks are the same as without it.
    ///
    /// A completion is costed as the shortest one in bytes, in the fewest tokens that spell it.
    ///
    /// # Errors
    /// [`Error::BudgetTooSmall`] when even that does not fit.
    pub fn set_token_budget(&mut self, tokens: usize) -> Result<(), Error> {
        self.renew()?;
        let (state, lexicon) = (self.cursor.state, self.lexicon());
        if let Some(needed) =
            self.cursor.tables.work(|machine| machine.shortfall(lexicon, state, tokens))?
        {
            return Err(needed.map_or(Error::Unspellable, |needed| Error::BudgetTooSmall {
                budget: tokens,
                needed,
            }));
        }
        self.deadline = Some(self.tokens.len().saturating_add(tokens));
        Ok(())
    }

    /// The tokens that may come next. It is never empty; once finished, it holds EOS alone.
    ///
    /// # Errors
    /// When a limit is passed, or no token spells what must come next.
    pub fn mask(&mut self) -> Result<&TokenMask, Error> {
        let size = self.lexicon().vocabulary.size();
        let mut words =
            self.mask.take().map_or_else(|| vec![0; size.div_ceil(32)], TokenMask::into_words);
        self.fill_mask(&mut words)?;
        Ok(self.mask.insert(TokenMask::from_words(words, size)))
    }

    /// Writes the mask into the caller's buffer: token `t` is bit `t % 32` of word `t / 32`, and 1
    /// means allowed. Words past [`CompiledGrammar::mask_words`] are cleared.
    ///
    /// # Errors
    /// As [`Matcher::mask`], and when the buffer is too short.
    pub fn fill_mask(&mut self, words: &mut [i32]) -> Result<(), Error> {
        self.row_words(words.len(), 1)?;
        self.renew()?;
        self.write_mask(words)
    }

    /// Takes the token that came next.
    ///
    /// # Errors
    /// [`Error::TokenRefused`] when the mask does not allow it; the matcher stays as it was.
    pub fn accept(&mut self, token: impl Into<TokenId>) -> Result<(), Error> {
        let token = token.into();
        self.renew()?;
        if self.advance(token)? { Ok(()) } else { Err(Error::TokenRefused(token)) }
    }

    /// Undoes the last `tokens` accepted tokens.
    ///
    /// # Errors
    /// When fewer were accepted.
    pub fn rollback(&mut self, tokens: usize) -> Result<(), Error> {
        let accepted = self.tokens.len();
        let kept = accepted
            .checked_sub(tokens)
            .ok_or(Error::RollbackTooFar { asked: tokens, accepted })?;
        if tokens <= self.earlier.len() {
            self.retreat(tokens);
            return Ok(());
        }
        // Those states went with their tables, so the text is read again.
        let mut replay = self.grammar.matcher_after(&self.prefix)?;
        self.tokens[..kept].iter().try_for_each(|&token| replay.accept(token))?;
        *self = Self { deadline: self.deadline, ..replay };
        Ok(())
    }

    /// Goes back to the start. A token budget stays.
    ///
    /// # Errors
    /// When reading the matcher's prefix again passes a limit.
    pub fn reset(&mut self) -> Result<(), Error> {
        self.rollback(self.tokens.len())
    }

    /// How many of the draft tokens, from the first, could be accepted. None of them is.
    ///
    /// # Errors
    /// When a limit is passed.
    pub fn count_valid(&mut self, drafts: &[impl Into<TokenId> + Copy]) -> Result<usize, Error> {
        self.try_drafts(drafts, |_| Ok(()))
    }

    /// Writes the masks of a draft window into equal rows: one before each draft token and one
    /// after the last. Returns how many drafts are valid, and accepts none. The rows after an
    /// invalid draft are never sampled from, and allow every token.
    ///
    /// # Errors
    /// As [`Matcher::mask`], and when the buffer is not `drafts.len() + 1` rows that are long enough.
    pub fn fill_draft_masks(
        &mut self,
        drafts: &[impl Into<TokenId> + Copy],
        words: &mut [i32],
    ) -> Result<usize, Error> {
        let mut rows = words.chunks_exact_mut(self.row_words(words.len(), drafts.len() + 1)?);
        let valid = self.try_drafts(drafts, |matcher| {
            rows.next().map_or(Ok(()), |row| matcher.write_mask(row))
        })?;
        rows.for_each(|row| row.fill(-1));
        Ok(valid)
    }

    /// Whether the text so far is a sentence of the grammar, so that EOS is allowed.
    pub fn is_complete(&self) -> bool {
        self.cursor.is_accepting()
    }

    /// Whether EOS has been accepted.
    pub fn is_finished(&self) -> bool {
        self.cursor.state == StateId::FINISHED
    }

    /// The tokens accepted so far.
    pub fn tokens(&self) -> &[TokenId] {
        &self.tokens
    }

    pub(crate) fn row_words(&self, words: usize, rows: usize) -> Result<usize, Error> {
        let row_words = self.lexicon().words.max(1);
        if words.is_multiple_of(rows) && words / rows >= row_words {
            Ok(words / rows)
        } else {
            Err(Error::BufferShape { words, rows, row_words })
        }
    }

    #[inline]
    pub(crate) fn renew(&mut self) -> Result<(), Error> {
        if self.cursor.renew_if_spent(&self.grammar.0.parser)? {
            self.earlier.clear();
        }
        Ok(())
    }

    /// Calls `visit` before the first draft and after each valid one.
    fn try_drafts(
        &mut self,
        drafts: &[impl Into<TokenId> + Copy],
        mut visit: impl FnMut(&Self) -> Result<(), Error>,
    ) -> Result<usize, Error> {
        self.renew()?;
        let accepted = self.tokens.len();
        let mut run = || {
            visit(self)?;
            for &draft in drafts {
                if !self.advance(draft.into())? {
                    break;
                }
                visit(self)?;
            }
            Ok(())
        };
        let result = run();
        let valid = self.tokens.len() - accepted;
        self.retreat(valid);
        result.map(|()| valid)
    }

    fn retreat(&mut self, tokens: usize) {
        self.tokens.truncate(self.tokens.len() - tokens);
        if let Some(state) = self.earlier.drain(self.earlier.len() - tokens..).next() {
            self.cursor.state = state;
        }
    }

    /// The tokens of the budget that are left.
    fn tokens_left(&self) -> Option<usize> {
        self.deadline.map(|deadline| deadline.saturating_sub(self.tokens.len()))
    }

    fn write_mask(&self, row: &mut [i32]) -> Result<(), Error> {
        let (Cursor { tables, state }, lexicon) = (&self.cursor, self.lexicon());
        let (words, surplus) = row.split_at_mut(lexicon.words);
        surplus.fill(0);
        if let Some(left) = self.tokens_left()
            && let Some(any) =
                tables.work(|machine| machine.write_tight_mask(lexicon, *state, left, words))?
        {
            return if any { Ok(()) } else { Err(Error::Unspellable) };
        }
        let slot = &tables.states.get(*state).mask;
        let mask = match slot.get() {
            Some(mask) => mask,
            None => tables.work(|machine| {
                // Another thread may have built it while this one waited.
                if let Some(mask) = slot.get() {
                    return Ok(mask);
                }
                let mask = machine.assemble_mask(lexicon, *state, None)?;
                machine.shared_bytes += mask.heap_bytes();
                Ok(slot.get_or_init(|| mask))
            })?,
        };
        if mask.is_empty() {
            return Err(Error::Unspellable);
        }
        mask.write(words);
        Ok(())
    }

    /// Takes a token if it is allowed.
    fn advance(&mut self, token: TokenId) -> Result<bool, Error> {
        let (Cursor { tables, state }, lexicon) = (&self.cursor, self.lexicon());
        let bytes = lexicon.vocabulary.token_bytes(token);
        let mut next = match bytes {
            _ if tables.states.get(*state).reads_tokens => {
                tables.work(|machine| machine.after_token(*state, token, bytes))?
            }
            Some(bytes) => tables.after_bytes(*state, bytes)?,
            None => StateId::DEAD,
        };
        if let Some(left) = self.tokens_left()
            && next != StateId::DEAD
            && (left == 0
                || tables.work(|machine| machine.shortfall(lexicon, next, left - 1))?.is_some())
        {
            next = StateId::DEAD;
        }
        // A grammar may name EOS as a token. It then ends the text only where the text is complete.
        if bytes.is_none()
            && lexicon.vocabulary.eos_ids().contains(&token)
            && (self.is_complete() || tables.states.get(next).is_accepting)
        {
            next = StateId::FINISHED;
        }
        if next == StateId::DEAD {
            return Ok(false);
        }
        let count = self.tokens.len() as u32 + 1;
        // A limit that falls inside a character is passed after it.
        if tables.states.get(next).reads_tokens
            && self.grammar.0.parser.program.token_limits.iter().any(|&limit| limit <= count)
        {
            next = tables.work(|machine| machine.at_token_count(next, count))?;
        }
        self.earlier.push(std::mem::replace(&mut self.cursor.state, next));
        self.tokens.push(token);
        Ok(true)
    }
}

impl Clone for Matcher {
    fn clone(&self) -> Self {
        Self {
            grammar: self.grammar.clone(),
            cursor: self.cursor.clone(),
            prefix: self.prefix.clone(),
            tokens: self.tokens.clone(),
            earlier: self.earlier.clone(),
            deadline: self.deadline,
            mask: None,
        }
    }
}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matcher")
            .field("tokens", &self.tokens.len())
            .field("is_complete", &self.is_complete())
            .finish_non_exhaustive()
    }
}
