"""The structural tags that xgrammar and vLLM build for tool calls."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import vllm.parser.harmony  # noqa: F401  (registers its builder)
import xgrammar
from vllm.tool_parsers import structural_tag_registry
from xgrammar import builtin_structural_tag

Json = dict[str, Any]

WEATHER: Json = {
    "type": "object",
    "properties": {
        "city": {"type": "string", "description": "Where"},
        "unit": {"type": "string", "enum": ["celsius", "kelvin"]},
        "days": {"type": "integer", "minimum": 1, "maximum": 14},
        "hourly": {"type": "boolean"},
    },
    "required": ["city"],
}
PLOT: Json = {
    "type": "object",
    "properties": {
        "points": {"type": "array", "items": {"$ref": "#/$defs/point"}, "maxItems": 3},
        "labels": {"type": "array", "items": {"type": "string"}},
        "scale": {"type": "number"},
    },
    "required": ["points", "scale"],
    "$defs": {
        "point": {
            "type": "object",
            "properties": {"x": {"type": "integer"}, "note": {"type": "string"}},
            "required": ["x"],
        }
    },
}
NOTHING: Json = {"type": "object", "properties": {}}
BOOK: Json = {
    "type": "object",
    "properties": {
        "code": {"type": "string", "pattern": "^[A-Z]{2}[0-9]$"},
        "day": {"type": "string", "format": "date"},
        "seat": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "extras": {"type": "object", "additionalProperties": {"type": "boolean"}},
    },
    "required": ["code"],
}
# The first of each list is the one that a named choice calls. `None` is a tool that is not strict.
TOOLSETS: dict[str, dict[str, Json | None]] = {
    "plain": {"weather": WEATHER, "plot": PLOT, "ping": NOTHING},
    "constrained": {"book": BOOK},
    "loose": {"anything": None, "weather": WEATHER},
}


MARKER = re.compile(
    r'\]<\]minimax\[>\[|｜DSML｜|<\|"\|>|<[|｜/]?[a-zA-Z][\w▁:]*[|｜]?>'
)
STYLE_TEXTS = {
    "gemma": ['<|"|>'],
    "qwen_xml": ["<parameter=", "</parameter>"],
    "minimax_xml": ['<parameter name="', "</parameter>"],
    "minimax_m3_xml": ["]<]minimax[>[<", "]<]minimax[>[</"],
    "deepseek_xml": ['<｜DSML｜parameter name="', "</｜DSML｜parameter>"],
    "deepseek_v4_1_xml": ['<｜DSML｜ parameter name="', "</｜DSML｜ parameter>"],
    "glm_xml": ["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"],
    "cohere_xml": ["<cofl:value", "</cofl:value>"],
    "kimi_k3_xml": ['<|open|>argument key="', '"<|sep|>', "<|close|>argument<|sep|>"],
}


def fixed_texts(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from [item] if isinstance(item, str) else fixed_texts(item)
    elif isinstance(node, dict):
        yield from STYLE_TEXTS.get(node.get("style", ""), [])
        for key, value in node.items():
            if key in ("begin", "end", "value", "separator", "token") and isinstance(
                value, str
            ):
                yield value
            elif key not in ("json_schema", "schema"):
                yield from fixed_texts(value)


def _tools(schemas: dict[str, Json | None]) -> list[Json]:
    return [
        {
            "type": "function",
            "function": {
                "name": name,
                "parameters": schema or {},
                "strict": schema is not None,
            },
        }
        for name, schema in schemas.items()
    ]


def _requests() -> Iterator[tuple[str, list[Json], Any]]:
    for toolset, schemas in TOOLSETS.items():
        named = {"type": "function", "function": {"name": next(iter(schemas))}}
        for label, choice in [
            ("auto", "auto"),
            ("required", "required"),
            ("named", named),
        ]:
            yield f"{toolset} {label}", _tools(schemas), choice
    yield "plain none", _tools(TOOLSETS["plain"]), "none"


def of_xgrammar() -> Iterator[tuple[str, str]]:
    """Each tag's name and JSON."""
    variants: dict[str, Json] = {
        "reasoning": {"reasoning": "enabled"},
        "serial": {
            "reasoning": "disabled",
            "parallel_tool_calls": False,
            "max_whitespace_cnt": 1,
        },
        "lenient": {"reasoning": "auto", "exclude_special_tokens": False},
        "tokens": {"reasoning": "auto", "token_markers": True},
    }
    for model in builtin_structural_tag._structural_tag_registry:
        for (request, tools, choice), variant in itertools.product(
            _requests(), variants
        ):
            has_tokens = model in builtin_structural_tag._structural_tag_marker_tokens
            if variant != "tokens" or has_tokens:
                tag = xgrammar.get_model_structural_tag(
                    model, tools, choice, **variants[variant]
                )
                yield f"xgrammar {model} {request} {variant}", tag.model_dump_json()


def of_vllm() -> Iterator[tuple[str, str]]:
    """Each tag's name and JSON."""
    for model, build in structural_tag_registry._VLLM_STRUCTURAL_TAG_REGISTRY.items():
        for request, tools, choice in _requests():
            if choice == "none":
                continue
            parts = xgrammar.normalize_tool_choice(tools, choice)
            yield (
                f"vllm {model} {request} reasoning",
                build(*parts, True, "").model_dump_json(),
            )
            serial = structural_tag_registry.limit_to_single_tool_call(
                build(*parts, False, "")
            )
            yield f"vllm {model} {request} serial", serial.model_dump_json()
