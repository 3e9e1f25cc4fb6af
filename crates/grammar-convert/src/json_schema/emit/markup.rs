//! The markers of each XML style.
//!
//! A parameter is `open`, `before_key`, its key, `after_key`, a *head* that may name the value's
//! type, the value, and `close`. In `<parameter=city>Oslo</parameter>`, `open` is `<parameter=` and
//! the head is `>`.

use crate::Style;

/// What opens and closes a string of the style `gemma`.
pub(super) const GEMMA_QUOTE: &str = "<|\"|>";

/// The characters that a key writes as entities.
pub(super) type Entities = &'static [(char, &'static str)];

pub(super) struct Markup {
    pub open: &'static str,
    pub before_key: &'static str,
    pub after_key: &'static str,
    pub heads: Heads,
    pub close: Close,
    /// What no string may hold, since a parser would end the value there.
    pub terminator: &'static str,
    pub entities: Entities,
    /// The characters that would end a key. `None` where entities stand for them all.
    pub key_ends: Option<&'static str>,
    pub padding: Padding,
    /// Whether arrays and objects within a parameter are in tags too, rather than JSON.
    pub nests: bool,
}

/// What stands before a value.
pub(super) enum Heads {
    Same(&'static str),
    /// Two markers, with whitespace allowed between them.
    Spaced(&'static str, &'static str),
    /// One for each type, between two markers.
    Typed {
        before: &'static str,
        names: TypeNames,
        after: &'static str,
    },
}

pub(super) struct TypeNames {
    pub string: &'static str,
    pub number: &'static str,
    pub boolean: &'static str,
    pub null: &'static str,
    pub array: &'static str,
    pub object: &'static str,
}

pub(super) enum Close {
    Same(&'static str),
    /// This marker, the key again, and `>`.
    WithKey(&'static str),
}

/// The values that may have whitespace around them.
#[derive(PartialEq, Eq)]
pub(super) enum Padding {
    All,
    AllButStrings,
    None,
}

const QWEN: Markup = Markup {
    open: "<parameter=",
    before_key: "",
    after_key: "",
    heads: Heads::Same(">"),
    close: Close::Same("</parameter>"),
    terminator: "</parameter>",
    entities: &[],
    key_ends: Some("<>"),
    padding: Padding::All,
    nests: false,
};

const MINIMAX: Markup = Markup {
    open: "<parameter name=\"",
    heads: Heads::Same("\">"),
    key_ends: Some("\"<>"),
    ..QWEN
};

const MINIMAX_M3: Markup = Markup {
    open: "]<]minimax[>[<",
    close: Close::WithKey("]<]minimax[>[</"),
    terminator: "]<]minimax[>[",
    padding: Padding::None,
    nests: true,
    ..QWEN
};

const DEEPSEEK: Markup = Markup {
    open: "<｜DSML｜parameter name=\"",
    heads: Heads::Typed {
        before: "\" string=\"",
        names: TypeNames {
            string: "true",
            number: "false",
            boolean: "false",
            null: "false",
            array: "false",
            object: "false",
        },
        after: "\">",
    },
    close: Close::Same("</｜DSML｜parameter>"),
    terminator: "</｜DSML｜parameter>",
    padding: Padding::AllButStrings,
    ..MINIMAX
};

const DEEPSEEK_V4_1: Markup = Markup {
    open: "<｜DSML｜ parameter name=\"",
    close: Close::Same("</｜DSML｜ parameter>"),
    terminator: "</｜DSML｜ parameter>",
    ..DEEPSEEK
};

const GLM: Markup = Markup {
    open: "<arg_key>",
    heads: Heads::Spaced("</arg_key>", "<arg_value>"),
    close: Close::Same("</arg_value>"),
    terminator: "</arg_value>",
    ..QWEN
};

const COHERE: Markup = Markup {
    open: "<cofl:value",
    before_key: " name=\"",
    after_key: "\"",
    heads: Heads::Typed {
        before: " type=\"",
        names: TypeNames {
            string: "raw",
            number: "json",
            boolean: "json",
            null: "json",
            array: "list",
            object: "dict",
        },
        after: "\">",
    },
    close: Close::Same("</cofl:value>"),
    terminator: "</cofl:value>",
    entities: &[('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")],
    key_ends: None,
    padding: Padding::All,
    nests: true,
};

const KIMI_K3: Markup = Markup {
    open: "<|open|>argument key=\"",
    heads: Heads::Typed {
        before: "\" type=\"",
        names: TypeNames {
            string: "string",
            number: "number",
            boolean: "boolean",
            null: "null",
            array: "array",
            object: "object",
        },
        after: "\"<|sep|>",
    },
    close: Close::Same("<|close|>argument<|sep|>"),
    terminator: "<|close|>argument<|sep|>",
    entities: &[('&', "&amp;"), ('"', "&quot;")],
    ..QWEN
};

impl Markup {
    pub fn of(style: Style) -> Option<&'static Self> {
        match style {
            Style::Json | Style::Gemma => None,
            Style::QwenXml => Some(&QWEN),
            Style::MinimaxXml => Some(&MINIMAX),
            Style::MinimaxM3Xml => Some(&MINIMAX_M3),
            Style::DeepseekXml => Some(&DEEPSEEK),
            Style::DeepseekV41Xml => Some(&DEEPSEEK_V4_1),
            Style::GlmXml => Some(&GLM),
            Style::CohereXml => Some(&COHERE),
            Style::KimiK3Xml => Some(&KIMI_K3),
        }
    }
}
