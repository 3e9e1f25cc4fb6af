//! How each family of models writes its reasoning and its calls.

use grammar_convert::Style;

/// In a head, this stands for the number of the call.
pub(super) const NUMBER: char = '#';

pub(super) struct Layout {
    pub names: &'static [&'static str],
    /// The markers around the reasoning.
    pub reasoning: Option<[&'static str; 2]>,
    /// In text, this starts the calls.
    pub trigger: &'static str,
    /// What stands around all the calls of an output.
    pub section: Option<[&'static str; 2]>,
    /// A marker that may come first in an output that starts with a call.
    pub lead: Option<&'static str>,
    /// The ways to start a call: what comes before the tool's name, and after it.
    pub heads: &'static [[&'static str; 2]],
    pub style: Style,
    /// The ways to end a call, the longest first.
    pub ends: &'static [&'static str],
    /// The ways to part two calls.
    pub separators: &'static [&'static str],
    pub messages: Option<Messages>,
}

/// For a family that writes its text between markers too, and ends its output with a call.
pub(super) struct Messages {
    /// What opens a text that comes before a call. It is closed as reasoning is.
    pub remark: &'static str,
    pub answer: &'static str,
    pub answer_ends: &'static [&'static str],
}

const HERMES: Layout = Layout {
    names: &["hermes", "qwen3"],
    reasoning: Some(["<think>", "</think>"]),
    trigger: "<tool_call>",
    section: None,
    lead: None,
    heads: &[["<tool_call>\n{\"name\": \"", "\", \"arguments\": "]],
    style: Style::Json,
    ends: &["}\n</tool_call>"],
    separators: &["\n"],
    messages: None,
};

const DEEPSEEK_V3_1: Layout = Layout {
    names: &["deepseek_v3_1", "deepseek"],
    trigger: "<｜tool▁calls▁begin｜>",
    section: Some(["<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"]),
    heads: &[["<｜tool▁call▁begin｜>", "<｜tool▁sep｜>"]],
    ends: &["<｜tool▁call▁end｜>"],
    separators: &[""],
    ..HERMES
};

const DEEPSEEK_V3_2: Layout = Layout {
    names: &["deepseek_v3_2"],
    trigger: "<｜DSML｜function_calls>",
    section: Some(["<｜DSML｜function_calls>\n", "\n</｜DSML｜function_calls>"]),
    heads: &[["<｜DSML｜invoke name=\"", "\">\n"]],
    style: Style::DeepseekXml,
    ends: &["\n</｜DSML｜invoke>"],
    ..HERMES
};

pub(super) const LAYOUTS: [Layout; 12] = [
    HERMES,
    Layout {
        names: &["qwen3_coder"],
        heads: &[["<tool_call>\n<function=", ">\n"]],
        style: Style::QwenXml,
        ends: &["\n</function>\n</tool_call>"],
        ..HERMES
    },
    Layout {
        names: &["llama3"],
        reasoning: None,
        trigger: "{\"name\": ",
        lead: Some("<|python_tag|>"),
        heads: &[["{\"name\": \"", "\", \"parameters\": "]],
        ends: &["}"],
        separators: &["; "],
        ..HERMES
    },
    Layout {
        names: &["mistral"],
        reasoning: Some(["[THINK]", "[/THINK]"]),
        trigger: "[TOOL_CALLS]",
        heads: &[["[TOOL_CALLS]", "[ARGS]"]],
        ends: &[""],
        separators: &[""],
        ..HERMES
    },
    Layout {
        names: &["glm"],
        heads: &[["<tool_call>", ""]],
        style: Style::GlmXml,
        ends: &["</tool_call>"],
        separators: &["\n", ""],
        ..HERMES
    },
    Layout {
        names: &["deepseek_r1", "deepseek_v3"],
        heads: &[["<｜tool▁call▁begin｜>function<｜tool▁sep｜>", "\n```json\n"]],
        ends: &["\n```<｜tool▁call▁end｜>"],
        separators: &["\n"],
        ..DEEPSEEK_V3_1
    },
    DEEPSEEK_V3_1,
    DEEPSEEK_V3_2,
    Layout {
        names: &["deepseek_v4"],
        trigger: "<｜DSML｜tool_calls>",
        section: Some(["<｜DSML｜tool_calls>\n", "\n</｜DSML｜tool_calls>"]),
        ..DEEPSEEK_V3_2
    },
    Layout {
        names: &["kimi"],
        trigger: "<|tool_calls_section_begin|>",
        section: Some(["<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"]),
        heads: &[["<|tool_call_begin|>functions.", ":#<|tool_call_argument_begin|>"]],
        ends: &["<|tool_call_end|>"],
        separators: &[""],
        ..HERMES
    },
    Layout {
        names: &["gemma"],
        reasoning: Some(["<|channel>thought\n", "<channel|>"]),
        trigger: "<|tool_call>",
        heads: &[["<|tool_call>call:", ""]],
        style: Style::Gemma,
        ends: &["<tool_call|>"],
        separators: &[""],
        ..HERMES
    },
    Layout {
        names: &["harmony"],
        reasoning: Some(["<|channel|>analysis<|message|>", "<|end|><|start|>assistant"]),
        trigger: "to=functions.",
        heads: &[
            ["<|channel|>commentary to=functions.", " <|constrain|>json<|message|>"],
            ["<|channel|>commentary to=functions.", "<|constrain|>json<|message|>"],
            ["<|channel|>commentary to=functions.", " json<|message|>"],
            [" to=functions.", "<|channel|>commentary <|constrain|>json<|message|>"],
            [" to=functions.", "<|channel|>commentary json<|message|>"],
        ],
        ends: &["<|call|>", ""],
        messages: Some(Messages {
            remark: "<|channel|>commentary<|message|>",
            answer: "<|channel|>final<|message|>",
            answer_ends: &["<|return|>", "<|end|>", ""],
        }),
        ..HERMES
    },
];
