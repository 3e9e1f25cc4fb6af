"""The combinators that lay out an output: markers, free text, grammars and tool calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from . import _native
from ._grammar import Grammar, Token, Tool, marker_parts, tool_parts

Part: TypeAlias = "Format | Grammar | str | Token"


class Format:
    """The layout of an output. It is immutable, and it pickles.

    Wherever a format is wanted, a `str`, a `Token` or a `Grammar` will do. `Grammar.from_format`
    makes the grammar, and raises `GrammarError` for a mistake in any part.

        plan = Format.tag("<plan>", Format.text().max_tokens(200), "</plan>")
        grammar = Grammar.from_format(Format.sequence(plan.optional(), answer))
    """

    __slots__ = ("_handle", "_recipe")
    _handle: _native.Format
    # The name and the arguments of the call that made it, which are all that a pickle holds.
    _recipe: tuple[str, tuple[Any, ...]]

    def __init__(self) -> None:
        raise TypeError("make a Format with one of its static methods")

    @staticmethod
    def _made_by(handle: _native.Format, method: str, *args: Any) -> Format:
        made = object.__new__(Format)
        made._handle, made._recipe = handle, (method, args)
        return made

    @staticmethod
    def text() -> Format:
        """Any text. Inside a tag, it does not hold the tag's end."""
        return Format._made_by(_native.Format.text(), "text")

    @staticmethod
    def text_until(marker: str | Token) -> Format:
        """Free text up to the first place where the marker ends, and the marker."""
        handle = _native.Format.text_until(marker_parts(marker))
        return Format._made_by(handle, "text_until", marker)

    @staticmethod
    def sequence(*parts: Part) -> Format:
        """Each of the parts, in order."""
        handle = _native.Format.sequence([_handle(part) for part in parts])
        return Format._made_by(handle, "sequence", *parts)

    @staticmethod
    def choice(*alternatives: Part) -> Format:
        """One of the alternatives."""
        handle = _native.Format.choice([_handle(part) for part in alternatives])
        return Format._made_by(handle, "choice", *alternatives)

    @staticmethod
    def tag(begin: Part, content: Part, end: str | Token) -> Format:
        """A tagged section. Free text in the content stops at `end`."""
        handle = _native.Format.tag(_handle(begin), _handle(content), marker_parts(end))
        return Format._made_by(handle, "tag", begin, content, end)

    @staticmethod
    def tool_calls(
        tools: Iterable[Tool],
        tool_choice: Literal["auto", "required", "none"] | Mapping[str, Any] = "auto",
        parallel: bool = True,
        separator: str | Token | None = None,
        text_before: bool | None = None,
    ) -> Format:
        """Free text in which each trigger starts a call of one of its tools.

        Args:
            tool_choice: As in OpenAI's API. `{"type": "function", "function": {"name": ...}}` asks
                for one call of the tool with that `name`.
            parallel: Without it, the output ends with its first call.
            separator: What comes between calls instead of free text. The last call ends the output.
            text_before: Whether text may come before the first call. By default only under "auto".
        """
        listed = list(tools)
        handle = _native.Format.tool_calls(
            [tool_parts(tool) for tool in listed],
            tool_choice if isinstance(tool_choice, str) else "required",
            None if isinstance(tool_choice, str) else _chosen_name(tool_choice),
            parallel,
            None if separator is None else marker_parts(separator),
            text_before,
        )
        options = (tool_choice, parallel, separator, text_before)
        return Format._made_by(handle, "tool_calls", listed, *options)

    def repeat(self, min: int = 0, max: int | None = None, separator: Part | None = None) -> Format:
        """This format from `min` to `max` times, with any separator between the repeats."""
        handle = self._handle.repeat(min, max, None if separator is None else _handle(separator))
        return Format._made_by(handle, "repeat", self, min, max, separator)

    def optional(self) -> Format:
        """This format, or nothing."""
        return self.repeat(0, 1)

    def without(self, *markers: str | Token) -> Format:
        """Keeps these markers out of all the free text in this format."""
        handle = self._handle.without([marker_parts(marker) for marker in markers])
        return Format._made_by(handle, "without", self, *markers)

    def max_tokens(self, tokens: int) -> Format:
        """Limits a section of free text, with or without markers around it, to this many tokens."""
        return Format._made_by(self._handle.max_tokens(tokens), "max_tokens", self, tokens)

    def max_chars(self, chars: int) -> Format:
        """Like `max_tokens`, in Unicode characters."""
        return Format._made_by(self._handle.max_chars(chars), "max_chars", self, chars)

    def after_reasoning(
        self,
        end: str | Token,
        max_tokens: int | None = None,
        opening: str | Token | None = None,
        optional: bool = False,
    ) -> Format:
        """Reasoning up to `end`, up to two line breaks, and then this format.

        Args:
            max_tokens: After this many tokens of reasoning, only the end marker can come.
            opening: The marker that opens the reasoning, unless the prompt has it.
            optional: Lets the model go straight to its answer.
        """
        opened_by = None if opening is None else marker_parts(opening)
        handle = self._handle.after_reasoning(marker_parts(end), max_tokens, opened_by, optional)
        return Format._made_by(handle, "after_reasoning", self, end, max_tokens, opening, optional)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, self._recipe

    def __repr__(self) -> str:
        return f"<tokenrail.Format {self._recipe[0]}>"


def _unpickle(method: str, args: tuple[Any, ...]) -> Format:
    made: Format = getattr(Format, method)(*args)
    return made


def _handle(part: Part) -> _native.Format:
    if isinstance(part, Format):
        return part._handle
    if isinstance(part, Grammar):
        return _native.Format.of_grammar(part._handle)
    if isinstance(part, (str, Token)):
        return _native.Format.marker(marker_parts(part))
    raise TypeError(f"a part is a Format, a Grammar, a str or a Token, not {type(part).__name__}")


def _chosen_name(choice: Mapping[str, Any]) -> str:
    """Chat Completions nests the name under `function`, and the Responses API does not."""
    name: str | None = choice.get("function", choice).get("name")
    if name is None:
        raise ValueError(f"tool_choice names no function: {choice!r}")
    return name
