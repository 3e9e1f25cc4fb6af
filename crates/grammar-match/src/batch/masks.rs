//! The masks of a whole batch in the form in which they are stored, with no bitmask written.

use logits_mask::LayeredMask;
use outlines_vocab::TokenId;

use crate::{Error, MaskView, Matcher};

/// The masks of one step, each with its row of logits. `logits_mask::cuda` takes them as they are.
///
/// ```
/// use grammar_match::{BatchMasks, Compiler, Grammar, Vocabulary};
///
/// let bytes = (0..=255u8).map(|byte| ([byte], u32::from(byte)));
/// let compiler = Compiler::new(Vocabulary::builder().tokens(bytes).eos([256u32]).build()?);
/// let mut matcher = compiler.compile(&Grammar::from_regex("[0-9]+")?)?.matcher();
///
/// let mut masks = BatchMasks::new();
/// masks.skip(1); // a request without a grammar
/// assert_eq!(masks.push(&mut matcher, &[b'4', b'x'].map(u32::from))?, 1);
/// assert_eq!(masks.logit_rows(), 4);
/// assert_eq!(masks.rows().map(|(row, _)| row).collect::<Vec<_>>(), [1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct BatchMasks {
    masks: Vec<(usize, RowMask)>,
    logit_rows: usize,
}

#[derive(Clone, Debug)]
enum RowMask {
    View(MaskView),
    OnlyStop(Vec<u32>),
}

impl BatchMasks {
    /// A batch of no requests.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a request: one row, and one more for each draft token. Returns how many drafts are valid,
    /// and accepts none. The rows after an invalid draft are never sampled from, and get no mask.
    ///
    /// # Errors
    /// As [`Matcher::mask`]. The request still has its rows, which allow only its stop tokens, and
    /// the caller should end it.
    pub fn push(
        &mut self,
        matcher: &mut Matcher,
        drafts: &[impl Into<TokenId> + Copy],
    ) -> Result<usize, Error> {
        let first = self.logit_rows;
        self.skip(drafts.len() + 1);
        let rows = first..self.logit_rows;
        match matcher.draft_mask_views(drafts) {
            Ok(views) => {
                let valid = views.len() - 1;
                self.masks.extend(rows.zip(views.into_iter().map(RowMask::View)));
                Ok(valid)
            }
            Err(error) => {
                let stops = matcher.stop_tokens().iter().map(|token| token.get()).collect();
                self.masks.extend(rows.zip(std::iter::repeat(RowMask::OnlyStop(stops))));
                Err(error)
            }
        }
    }

    /// Adds rows that get no mask, for requests without a grammar.
    pub fn skip(&mut self, rows: usize) {
        self.logit_rows = self.logit_rows.saturating_add(rows);
    }

    /// How many rows the logits must have.
    pub fn logit_rows(&self) -> usize {
        self.logit_rows
    }

    /// The rows that have a mask, in ascending order.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (usize, LayeredMask<'_>)> {
        self.masks.iter().map(|(row, mask)| match mask {
            RowMask::View(view) => (*row, view.into()),
            RowMask::OnlyStop(tokens) => (*row, LayeredMask::default().listed(tokens)),
        })
    }
}

impl<'a> From<&'a MaskView> for LayeredMask<'a> {
    fn from(view: &'a MaskView) -> Self {
        Self::new(view.layers().map(|layer| (layer.id().get(), layer.words())))
            .expect("a mask has at most four layers, each as long as the vocabulary")
            .holes(view.holes())
            .listed(view.listed())
            .id(view.id().get())
    }
}
