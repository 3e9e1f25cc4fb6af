//! The engines behind one interface.

use anyhow::Result;
use grammar_convert::{Reader, Syntax};
use grammar_match::{CompiledGrammar, Compiler, Grammar, Limits};
use llguidance::api::TopLevelGrammar;
use llguidance::{ParserFactory, TokenParser};

use crate::tokenizer::Tokenizer;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Schema(&'a str),
    Lark(&'a str),
    Regex(&'a str),
    /// Each engine's own way to say the same thing: ours built, llguidance's in Lark.
    Either(&'a dyn Fn() -> Result<Grammar>, &'a str),
}

pub trait Engine {
    type Grammar;
    type Request;

    fn mask_words(&self) -> usize;
    fn compile(&self, source: Source) -> Result<Self::Grammar>;
    fn start(&self, grammar: &Self::Grammar) -> Result<Self::Request>;
    fn fill(request: &mut Self::Request, mask: &mut [i32]) -> Result<()>;
    fn accept(request: &mut Self::Request, token: u32) -> Result<()>;

    fn memory_bytes(_: &Self::Grammar) -> usize {
        0
    }
}

pub struct Ours {
    pub compiler: Compiler,
    pub budget: Option<usize>,
    pub any_order: bool,
    /// Whether compiling includes warming.
    pub warm: bool,
}

impl Ours {
    /// With no cache of grammars, so that a schema that comes twice is compiled twice.
    pub fn new(tokenizer: &Tokenizer) -> Self {
        let limits = Limits::default().grammar_cache(0, 0);
        Self {
            compiler: Compiler::with_limits(tokenizer.vocabulary.clone(), limits),
            budget: None,
            any_order: false,
            warm: false,
        }
    }
}

impl Engine for Ours {
    type Grammar = CompiledGrammar;
    type Request = grammar_match::Matcher;

    fn mask_words(&self) -> usize {
        self.compiler.vocabulary().size().div_ceil(32)
    }

    fn compile(&self, source: Source) -> Result<CompiledGrammar> {
        let compiled = self.compiler.compile(&match source {
            Source::Schema(text) => {
                let reader = Reader::new().syntax(Syntax::JsonSchema);
                if self.any_order { reader.any_order(true) } else { reader }.read(text)?
            }
            Source::Lark(text) => Reader::new().syntax(Syntax::Lark).read(text)?,
            Source::Regex(text) => Grammar::from_regex(text)?,
            Source::Either(build, _) => build()?,
        })?;
        if self.warm {
            compiled.warm();
        }
        Ok(compiled)
    }

    fn start(&self, grammar: &CompiledGrammar) -> Result<Self::Request> {
        let mut matcher = grammar.matcher();
        self.budget.map_or(Ok(()), |tokens| matcher.set_token_budget(tokens))?;
        Ok(matcher)
    }

    fn fill(request: &mut Self::Request, mask: &mut [i32]) -> Result<()> {
        Ok(request.fill_mask(mask)?)
    }

    fn accept(request: &mut Self::Request, token: u32) -> Result<()> {
        Ok(request.accept(token)?)
    }

    fn memory_bytes(grammar: &CompiledGrammar) -> usize {
        grammar.memory_bytes()
    }
}

pub struct Llguidance(ParserFactory);

impl Llguidance {
    /// Its default settings, which have slices on.
    pub fn new(tokenizer: &Tokenizer) -> Result<Self> {
        let mut factory = ParserFactory::new_simple(&tokenizer.environment)?;
        factory.quiet();
        Ok(Self(factory))
    }
}

impl Engine for Llguidance {
    type Grammar = TokenParser;
    type Request = llguidance::Matcher;

    fn mask_words(&self) -> usize {
        self.0.tok_env().tok_trie().vocab_size().div_ceil(32)
    }

    fn compile(&self, source: Source) -> Result<TokenParser> {
        self.0.create_parser(match source {
            Source::Schema(text) => TopLevelGrammar::from_json_schema(serde_json::from_str(text)?),
            Source::Lark(text) | Source::Either(_, text) => {
                TopLevelGrammar::from_lark(text.to_owned())
            }
            Source::Regex(text) => TopLevelGrammar::from_regex(text),
        })
    }

    /// A plain clone shares the lexer's tables, so later instances are warm for it too.
    fn start(&self, grammar: &TokenParser) -> Result<Self::Request> {
        Ok(llguidance::Matcher::new(Ok(grammar.clone())))
    }

    fn fill(request: &mut Self::Request, mask: &mut [i32]) -> Result<()> {
        let computed = request.compute_mask_or_eos()?;
        mask.iter_mut()
            .zip(computed.as_slice())
            .for_each(|(word, computed)| *word = *computed as i32);
        Ok(())
    }

    fn accept(request: &mut Self::Request, token: u32) -> Result<()> {
        if request.is_stopped() { Ok(()) } else { request.consume_token(token) }
    }
}
