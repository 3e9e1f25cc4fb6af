"""Puts a grammar inside the structural tag that frames a whole turn, as for Inkling and Muse."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._format import Format
from .._grammar import Grammar


def framed(answer: Grammar, frame: Callable[[dict[str, Any]], dict[str, Any]]) -> Grammar:
    """The answer goes in as it was read. As text in the tag, it would get a tag's defaults."""
    hole = {"type": "tokenrail_answer"}

    def has_hole(node: Any) -> bool:
        children = node.values() if isinstance(node, dict) else node
        return node == hole or (isinstance(node, (dict, list)) and any(map(has_hole, children)))

    def build(node: dict[str, Any]) -> Format | Grammar:
        if node == hole:
            return answer
        if not has_hole(node):
            return Grammar.from_structural_tag(node)
        match node["type"]:
            case "structural_tag":
                return build(node["format"])
            case "sequence":
                return Format.sequence(*map(build, node["elements"]))
            case "or":
                return Format.choice(*map(build, node["elements"]))
            case other:
                raise ValueError(f"tokenrail cannot frame an answer inside `{other}`")

    return Grammar.from_format(Format.sequence(build(frame(hole))))
