//! Collects tokens from any source, and checks them once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::ops::Range;

use crate::spelling::{FirstSpace, Spelling};
use crate::vocabulary::Table;
use crate::{Error, Kind, TokenId, Vocabulary};

pub(crate) const DEFAULT_MAX_TOKENS: usize = 2_000_000;
/// A trie node's depth has 16 bits.
const MAX_TOKEN_LEN: usize = u16::MAX as usize;

/// A [`Vocabulary`] in the making: read from a tokenizer, or given as (bytes, id) pairs.
///
/// ```
/// use outlines_vocab::VocabularyBuilder;
///
/// // A tiktoken file names no special tokens, so the caller does.
/// let vocabulary = VocabularyBuilder::from_bytes(b"YQ== 0\nYg== 1\n")?
///     .special_token("<|end|>", 2)
///     .eos([2])
///     .size(64)
///     .build()?;
/// assert_eq!(vocabulary.token_bytes(1.into()), Some(&b"b"[..]));
/// # Ok::<(), outlines_vocab::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct VocabularyBuilder {
    pub(crate) kind: Kind,
    bytes: Vec<u8>,
    // Nothing is sized by an id until `build` has checked it.
    text: Vec<(TokenId, Range<usize>)>,
    /// Added tokens, which take the place of whatever else has their id.
    pub(crate) added: BTreeMap<TokenId, Vec<u8>>,
    pub(crate) special: BTreeMap<TokenId, String>,
    pub(crate) eos: Vec<TokenId>,
    /// How a `tokenizer.json` spells bytes. Kept to convert the tokens that its config files add.
    pub(crate) spelling: Option<Spelling>,
    pub(crate) drops_leading_space: bool,
    pub(crate) never_first: Vec<TokenId>,
    size: Option<usize>,
    max_tokens: Option<usize>,
}

impl Vocabulary {
    /// Starts a vocabulary of plain (bytes, id) pairs.
    pub fn builder() -> VocabularyBuilder {
        VocabularyBuilder::default()
    }
}

impl VocabularyBuilder {
    /// Adds a text token. Several ids may spell the same bytes, and ids may have gaps.
    pub fn token(mut self, bytes: impl AsRef<[u8]>, id: impl Into<TokenId>) -> Self {
        self.push(bytes.as_ref(), id.into());
        self
    }

    /// Adds text tokens.
    pub fn tokens<B: AsRef<[u8]>, I: Into<TokenId>>(
        self,
        tokens: impl IntoIterator<Item = (B, I)>,
    ) -> Self {
        tokens.into_iter().fold(self, |builder, (bytes, id)| builder.token(bytes, id))
    }

    /// Makes `id` a special token, which has a name and no bytes.
    pub fn special_token(mut self, name: impl Into<String>, id: impl Into<TokenId>) -> Self {
        self.special.insert(id.into(), name.into());
        self
    }

    /// Sets the ids that end a sequence, in place of those that the model's files name.
    pub fn eos<I: Into<TokenId>>(mut self, ids: impl IntoIterator<Item = I>) -> Self {
        self.eos = ids.into_iter().map(Into::into).collect();
        self
    }

    /// Sets the width of the id space to the model's number of logits.
    ///
    /// Special tokens past it are dropped, as the model cannot produce them. A text or EOS token
    /// past it is an error.
    pub fn size(mut self, logits: usize) -> Self {
        self.size = Some(logits);
        self
    }

    /// Sets the limit on the width of the id space. The default is 2 million.
    pub fn max_tokens(mut self, limit: usize) -> Self {
        self.max_tokens = Some(limit);
        self
    }

    /// Checks the tokens and makes the vocabulary.
    pub fn build(mut self) -> Result<Vocabulary, Error> {
        self.eos.sort_unstable();
        self.eos.dedup();
        let size = self.checked_size()?;
        let spellings = self.spellings(size)?;
        if self.eos.is_empty() {
            return Err(Error::MissingEos);
        }

        let mut bytes = Vec::with_capacity(self.bytes.len());
        let mut offsets = Vec::with_capacity(size + 1);
        offsets.push(0);
        for (spelling, id) in spellings.into_iter().zip(0..) {
            if spelling.len() > MAX_TOKEN_LEN {
                return Err(Error::Unconvertible {
                    token: format!("{}...", String::from_utf8_lossy(&spelling[..32])),
                    id: TokenId::new(id),
                    reason: format!("it is longer than the limit of {MAX_TOKEN_LEN} bytes"),
                });
            }
            bytes.extend_from_slice(spelling);
            let end = u32::try_from(bytes.len());
            offsets.push(end.map_err(|_| Error::Unsupported("over 4 GiB of tokens".into()))?);
        }
        let special = self.special.into_iter().filter(|(id, _)| id.index() < size).collect();
        let Self { kind, eos, mut never_first, .. } = self;
        never_first.retain(|id| id.index() < size);
        never_first.sort_unstable();
        never_first.dedup();
        let table = Table { kind, bytes, offsets, special, eos, never_first };
        Ok(Vocabulary::new(table).with_leading_space_dropped(self.drops_leading_space))
    }

    fn checked_size(&self) -> Result<usize, Error> {
        let text = self.text.iter().map(|(id, _)| id).chain(self.added.keys());
        let needed = text.filter(|id| !self.special.contains_key(id)).chain(&self.eos).max();
        let size = match (self.size, needed) {
            (Some(size), Some(&id)) if id.index() >= size => Err(Error::PastSize { id, size })?,
            (Some(size), _) => size as u64,
            (None, _) => {
                let highest = needed.max(self.special.keys().next_back());
                highest.map_or(0, |id| u64::from(id.get()) + 1)
            }
        };
        let limit = self.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS).min(u32::MAX as usize);
        if size > limit as u64 {
            return Err(Error::TooManyTokens { id: size - 1, limit });
        }
        Ok(size as usize)
    }

    /// The bytes of each id, empty unless it is text.
    fn spellings(&self, size: usize) -> Result<Vec<&[u8]>, Error> {
        let mut spellings: Vec<&[u8]> = vec![&[]; size];
        for (id, range) in &self.text {
            let (Some(known), new) = (spellings.get_mut(id.index()), &self.bytes[range.clone()])
            else {
                continue;
            };
            if known.is_empty() {
                *known = new;
            } else if *known != new {
                let [first, second] = [*known, new].map(|t| String::from_utf8_lossy(t).into());
                return Err(Error::DuplicateId { id: *id, first, second });
            }
        }
        let added = self.added.iter().map(|(id, bytes)| (id, bytes.as_slice()));
        let not_text = self.special.keys().chain(&self.eos).map(|id| (id, &[][..]));
        for (id, bytes) in added.chain(not_text) {
            if let Some(spelling) = spellings.get_mut(id.index()) {
                *spelling = bytes;
            }
        }
        Ok(spellings)
    }

    pub(crate) fn of_kind(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// Takes over what the decoder does at the start of a text, once all tokens are converted.
    pub(crate) fn start_as(&mut self, spelling: &Spelling) {
        self.drops_leading_space = spelling.first_space != FirstSpace::Kept;
        if self.drops_leading_space {
            self.never_first.extend(&spelling.never_first);
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8], id: TokenId) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.text.push((id, start..self.bytes.len()));
    }

    /// The token that a config file means by `name`.
    pub(crate) fn find(&self, name: &str) -> Option<TokenId> {
        self.entries().find_map(|(id, bytes)| (bytes == name.as_bytes()).then_some(id))
    }

    /// Like [`find`](Self::find), for many names in one pass.
    pub(crate) fn find_all<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Vec<(&'n str, TokenId)> {
        let mut wanted: HashMap<&[u8], &str> =
            names.into_iter().map(|name| (name.as_bytes(), name)).collect();
        let mut found = Vec::new();
        for (id, bytes) in self.entries() {
            if wanted.is_empty() {
                break;
            }
            found.extend(wanted.remove(bytes).map(|name| (name, id)));
        }
        found
    }

    /// The name or the bytes of each of these ids that has a token.
    pub(crate) fn spellings_of(&self, mut ids: HashSet<TokenId>) -> HashMap<TokenId, Vec<u8>> {
        let mut found = HashMap::new();
        for (id, bytes) in self.entries() {
            if ids.is_empty() {
                break;
            }
            found.extend(ids.remove(&id).then(|| (id, bytes.to_vec())));
        }
        found
    }

    /// Special tokens by their names, then added tokens, then the rest.
    fn entries(&self) -> impl Iterator<Item = (TokenId, &[u8])> {
        let special = self.special.iter().map(|(id, name)| (*id, name.as_bytes()));
        let added = self.added.iter().map(|(id, bytes)| (*id, bytes.as_slice()));
        let text = self.text.iter().map(|(id, range)| (*id, &self.bytes[range.clone()]));
        special.chain(added).chain(text)
    }
}

impl fmt::Debug for VocabularyBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VocabularyBuilder")
            .field("kind", &self.kind)
            .field("eos", &self.eos)
            .finish_non_exhaustive()
    }
}

/// An id as a file gives it.
pub(crate) fn token_id(id: u64) -> Result<TokenId, Error> {
    let too_large = Error::TooManyTokens { id, limit: DEFAULT_MAX_TOKENS };
    u32::try_from(id).map(TokenId::new).or(Err(too_large))
}
