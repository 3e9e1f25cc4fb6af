//! A finished mask, and the view that callers have of it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Error;
use crate::lexicon::{Layer, TokenSet, allow, disallow};

/// Past this many listed tokens, a layer of the mask's own is quicker to copy.
pub(crate) const MAX_LISTED: usize = 2048;

/// Names a mask. No two masks of a process have the same id, even after one is freed, so equal ids
/// mean equal masks. Equal masks usually have one id, but need not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MaskId(u64);

impl MaskId {
    /// The id as a number, which is never 0.
    pub fn get(self) -> u64 {
        self.0
    }
}

pub(crate) struct Mask {
    pub id: MaskId,
    pub tokens: TokenSet,
    /// Tokens of the layers that are not allowed.
    holes: Box<[u32]>,
    /// The words of a layer.
    words: usize,
    is_empty: bool,
}

impl Mask {
    pub fn new(tokens: TokenSet, words: usize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = MaskId(NEXT_ID.fetch_add(1, Relaxed));
        Self { id, is_empty: tokens.is_empty(), tokens, holes: Box::default(), words }
    }

    /// This mask less some sorted tokens and then with some others.
    pub fn overlaid(&self, removed: &[u32], added: &[u32]) -> Self {
        let kept = self.tokens.listed.iter().filter(|token| removed.binary_search(token).is_err());
        let tokens = self.tokens.with_listed(kept.chain(added).copied().collect());
        let is_hole = |token: &u32| tokens.layers_have(*token) && !added.contains(token);
        let earlier = self.holes.iter().filter(|hole| removed.binary_search(hole).is_err());
        let holes = earlier.chain(removed).copied().filter(is_hole).collect();
        let mut mask = Self { holes, ..Self::new(tokens, self.words) };
        if mask.tokens.listed.is_empty() && !mask.holes.is_empty() {
            let mut words = vec![0; self.words];
            mask.write(&mut words);
            mask.is_empty = words.iter().all(|&word| word == 0);
        }
        mask
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.tokens.heap_bytes() + 64
    }

    /// `row` is at least as long as a layer.
    #[inline]
    pub fn write(&self, row: &mut [i32]) {
        let (words, surplus) = row.split_at_mut(self.words);
        self.tokens.write_layers(words);
        disallow(words, &self.holes);
        allow(words, &self.tokens.listed);
        if !surplus.is_empty() {
            surplus.fill(0);
        }
    }
}

/// A mask as it is stored: the union of at most four [layers](Self::layers), less the
/// [holes](Self::holes), plus the [listed](Self::listed) tokens. Cloning is cheap.
///
/// Layers are large and shared, and the rest is short. So a server can keep the layers on a device,
/// under their ids, and send only the rest at each step.
///
/// ```
/// use grammar_match::{Compiler, Grammar, Vocabulary};
///
/// let bytes = (0..=255u8).map(|byte| ([byte], u32::from(byte)));
/// let compiler = Compiler::new(Vocabulary::builder().tokens(bytes).eos([256u32]).build()?);
/// let mut matcher = compiler.compile(&Grammar::from_regex("[a-z]+")?)?.matcher();
/// matcher.accept(u32::from(b'a'))?;
/// let view = matcher.mask_view()?;
/// assert_eq!((view.layers().len(), view.holes(), view.listed()), (1, &[][..], &[256][..]));
///
/// matcher.accept(u32::from(b'b'))?;
/// assert_eq!(matcher.mask_view()?.id(), view.id());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct MaskView(pub(crate) Arc<Mask>);

impl MaskView {
    /// Its id.
    pub fn id(&self) -> MaskId {
        self.0.id
    }

    /// The shared bitmasks whose union the mask starts from.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = &Layer> {
        self.0.tokens.layers.iter().map(|layer| &**layer)
    }

    /// Tokens of the layers that are not allowed. None of them is listed.
    pub fn holes(&self) -> &[u32] {
        &self.0.holes
    }

    /// Further tokens that are allowed, in no order. One may be listed twice, or be in a layer too.
    pub fn listed(&self) -> &[u32] {
        &self.0.tokens.listed
    }

    /// Writes the mask as [`Matcher::fill_mask`](crate::Matcher::fill_mask) does.
    ///
    /// # Errors
    /// When the buffer is too short.
    pub fn write(&self, words: &mut [i32]) -> Result<(), Error> {
        if words.len() < self.0.words {
            return Err(Error::BufferShape {
                words: words.len(),
                rows: 1,
                row_words: self.0.words,
            });
        }
        self.0.write(words);
        Ok(())
    }
}

impl fmt::Debug for MaskView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MaskView")
            .field("id", &self.id())
            .field("layers", &self.0.tokens.layers)
            .field("holes", &self.holes().len())
            .field("listed", &self.listed().len())
            .finish()
    }
}
