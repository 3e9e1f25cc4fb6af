//! The exact bytes of each token.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::{Kind, TokenId, Trie, VocabularyHash};

/// The bytes that each token id stands for, the special tokens, and the ids that end a sequence.
///
/// It is immutable, and a clone shares the original's memory.
#[derive(Clone)]
pub struct Vocabulary {
    shared: Arc<Shared>,
    drops_leading_space: bool,
}

struct Shared {
    table: Table,
    trie: OnceLock<Arc<Trie>>,
    hash: OnceLock<VocabularyHash>,
}

/// The tokens, as the builder hands them over once it has checked them.
pub(crate) struct Table {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// Id `n` spells `bytes[offsets[n]..offsets[n + 1]]`, which is empty unless it is text.
    pub offsets: Vec<u32>,
    /// In order of id.
    pub special: Vec<(TokenId, String)>,
    /// Ascending, and never empty.
    pub eos: Vec<TokenId>,
    /// Ascending.
    pub never_first: Vec<TokenId>,
}

impl Vocabulary {
    pub(crate) fn new(table: Table) -> Self {
        let shared = Arc::new(Shared { table, trie: OnceLock::new(), hash: OnceLock::new() });
        Self { shared, drops_leading_space: false }
    }

    /// The kind of tokenizer that this was read from.
    pub fn kind(&self) -> Kind {
        self.shared.table.kind
    }

    /// The width of the id space, and so of a mask: the highest id plus one, unless
    /// [`VocabularyBuilder::size`](crate::VocabularyBuilder::size) was given.
    #[inline]
    pub fn size(&self) -> usize {
        self.shared.table.offsets.len() - 1
    }

    /// The bytes of a text token. `None` for special, EOS, empty and absent ids.
    #[inline]
    pub fn token_bytes(&self, id: TokenId) -> Option<&[u8]> {
        let table = &self.shared.table;
        let &[start, end] = table.offsets.get(id.index()..)?.first_chunk()?;
        (start < end).then(|| &table.bytes[start as usize..end as usize])
    }

    /// Whether the decoder drops the space that a text's first token starts with, as those of
    /// SentencePiece and WordPiece do. There, `▁yes` is `yes` at the start and ` yes` elsewhere.
    #[inline]
    pub fn drops_leading_space(&self) -> bool {
        self.drops_leading_space
    }

    /// The same tokens, for a decoder that does or does not drop that space. One that decodes the
    /// output together with its prompt, as servers do, does not.
    ///
    /// ```
    /// use outlines_vocab::Vocabulary;
    ///
    /// let keeps = Vocabulary::builder().token(" yes", 0).eos([1]).build()?;
    /// assert_eq!(keeps.decode(&[0u32, 0, 1]), b" yes yes");
    /// assert_eq!(keeps.with_leading_space_dropped(true).decode(&[0u32, 0, 1]), b"yes yes");
    /// # Ok::<(), outlines_vocab::Error>(())
    /// ```
    #[must_use]
    pub fn with_leading_space_dropped(&self, drops_leading_space: bool) -> Self {
        Self { shared: self.shared.clone(), drops_leading_space }
    }

    /// Where the leading space is dropped, the tokens that the decoder writes in yet another way at
    /// the start of a text, in ascending order. WordPiece, for one, leaves a first `##ing` as it is.
    pub fn never_first(&self) -> &[TokenId] {
        &self.shared.table.never_first
    }

    /// The text of a whole output. A special token stands for its name, and EOS for nothing.
    pub fn decode(&self, tokens: &[impl Into<TokenId> + Copy]) -> Vec<u8> {
        let mut text = Vec::new();
        for (index, id) in tokens.iter().map(|&token| token.into()).enumerate() {
            text.extend_from_slice(match self.token_bytes(id) {
                Some([b' ', rest @ ..]) if index == 0 && self.drops_leading_space => rest,
                Some(bytes) => bytes,
                None if self.eos_ids().contains(&id) => &[],
                None => self.special_name(id).unwrap_or_default().as_bytes(),
            });
        }
        text
    }

    /// Every text token with its bytes, in order of id.
    pub fn tokens(&self) -> impl Iterator<Item = (TokenId, &[u8])> {
        let ids = (0..self.size() as u32).map(TokenId::new);
        ids.filter_map(|id| Some((id, self.token_bytes(id)?)))
    }

    /// Every text token that spells exactly `bytes`, in ascending order.
    pub fn token_ids(&self, bytes: impl AsRef<[u8]>) -> &[TokenId] {
        self.trie()
            .descend(Trie::ROOT, bytes.as_ref())
            .map_or(&[], |node| self.trie().tokens_at(node))
    }

    /// The special tokens with their names, in order of id.
    pub fn special_tokens(&self) -> impl Iterator<Item = (TokenId, &str)> {
        self.shared.table.special.iter().map(|(id, name)| (*id, name.as_str()))
    }

    /// The special token called `name`, such as `<|im_end|>`.
    pub fn special_token(&self, name: &str) -> Option<TokenId> {
        self.special_tokens().find_map(|(id, known)| (known == name).then_some(id))
    }

    /// The name of a special token.
    pub fn special_name(&self, id: TokenId) -> Option<&str> {
        let special = &self.shared.table.special;
        Some(&special[special.binary_search_by_key(&id, |(id, _)| *id).ok()?].1)
    }

    /// The ids that end a sequence, in ascending order. There is at least one.
    #[inline]
    pub fn eos_ids(&self) -> &[TokenId] {
        &self.shared.table.eos
    }

    /// The text tokens as a prefix tree, built on first use.
    #[inline]
    pub fn trie(&self) -> &Arc<Trie> {
        self.shared
            .trie
            .get_or_init(|| Arc::new(Trie::new(self.tokens().map(|(id, bytes)| (bytes, id)))))
    }

    /// The reduced vocabulary, as vLLM builds it for Outlines: each distinct spelling, in byte
    /// order, with every id that spells it. Special, EOS and empty tokens are left out.
    pub fn reduced(&self) -> impl Iterator<Item = (&[u8], &[TokenId])> {
        let groups = (0..self.trie().nodes().len()).map(|node| self.trie().tokens_at(node));
        groups.filter_map(|ids| Some((self.token_bytes(*ids.first()?)?, ids)))
    }

    /// The SHA-256 of the text tokens and the EOS ids, computed on first use.
    pub fn hash(&self) -> VocabularyHash {
        *self.shared.hash.get_or_init(|| VocabularyHash::of(self.eos_ids(), self.tokens()))
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary")
            .field("kind", &self.kind())
            .field("size", &self.size())
            .field("eos", &self.eos_ids())
            .finish_non_exhaustive()
    }
}
