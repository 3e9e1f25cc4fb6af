//! Token healing, for a prompt that ends inside a token.

use grammar_convert::{Format, Grammar};
use outlines_vocab::{TokenId, Vocabulary};

use crate::Error;

/// A grammar that first writes the end of a prompt again, so that the model can join the two.
///
/// After the prompt `Answer: `, a model would like the token ` yes`, whose space the prompt has
/// taken. Healing takes the space off the prompt and puts it before the grammar.
///
/// ```
/// use grammar_match::{Compiler, Grammar, Healed, Vocabulary};
///
/// let tokens = [(":", 0u32), (" ", 1), ("yes", 2), (" yes", 3)];
/// let compiler = Compiler::new(Vocabulary::builder().tokens(tokens).eos([4u32]).build()?);
/// let healed = Healed::new(compiler.vocabulary(), &[0u32, 1], &Grammar::from_regex("yes")?)?;
/// assert_eq!((healed.prompt_tokens, healed.repeated.as_str()), (1, " "));
///
/// let mut matcher = compiler.compile(&healed.grammar)?.matcher();
/// assert_eq!(matcher.mask()?.iter().collect::<Vec<_>>(), [1, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Healed {
    /// The grammar to compile.
    pub grammar: Grammar,
    /// How many of the prompt's tokens, from the first, to give the model.
    pub prompt_tokens: usize,
    /// The text of the rest. The [decoded](Vocabulary::decode) output starts with it, and the answer
    /// follows.
    pub repeated: String,
}

impl Healed {
    /// Takes off the prompt's last token if a longer token starts with it. A special token, part of
    /// a character and a prompt's only token stay.
    ///
    /// # Errors
    /// When the joined grammar passes a limit.
    pub fn new(
        vocabulary: &Vocabulary,
        prompt: &[impl Into<TokenId> + Copy],
        grammar: &Grammar,
    ) -> Result<Self, Error> {
        let last = prompt.last().filter(|_| prompt.len() > 1);
        let bytes = last.and_then(|&token| vocabulary.token_bytes(token.into()));
        let can_grow = |text: &&str| {
            let mut all = vocabulary.tokens().map(|(_, bytes)| bytes);
            all.any(|bytes| bytes.len() > text.len() && bytes.starts_with(text.as_bytes()))
        };
        let Some(text) = bytes.and_then(|bytes| str::from_utf8(bytes).ok()).filter(can_grow) else {
            let (grammar, repeated) = (grammar.clone(), String::new());
            return Ok(Self { grammar, prompt_tokens: prompt.len(), repeated });
        };
        let text =
            text.strip_prefix(' ').filter(|_| vocabulary.drops_leading_space()).unwrap_or(text);
        let joined = Format::sequence([Grammar::from_choices([text])?, grammar.clone()]);
        let grammar = Grammar::from_format(&joined)?;
        Ok(Self { grammar, prompt_tokens: prompt.len() - 1, repeated: text.to_owned() })
    }
}
