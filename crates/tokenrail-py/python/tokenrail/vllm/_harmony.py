"""Names the markers that vLLM's tag for Harmony's built-in tools leaves to free text.

That tag is `to=`, then any text. The text has to hold `<|message|>` as a token, for vLLM's parser to
find the arguments, but a special token is allowed only where a grammar names it.
"""

import json
from typing import Any

_HEADER_MARKERS = ("<|channel|>", "<|constrain|>", "<|message|>")


def with_header_markers(tag: str) -> str:
    """A tag of the same texts, in which those markers may be tokens too."""
    if 'to="' not in tag or "<|message|>" not in tag:
        return tag
    try:
        root = json.loads(tag)
        # An unchanged tag keeps its text, into which errors point.
        return json.dumps(root) if _name_markers(root) else tag
    except (ValueError, TypeError, RecursionError):
        # The reader says what is wrong with it.
        return tag


def _name_markers(node: Any) -> bool:
    if isinstance(node, list):
        changes = [_name_markers(item) for item in node]
        return any(changes)
    if not isinstance(node, dict):
        return False
    if not _is_open_header(node):
        return _name_markers([node.get(key) for key in ("format", "elements", "content")])
    text = node["content"]
    markers = [name for name in _HEADER_MARKERS if name not in text.get("excludes", ())]
    steps = [
        {"type": "optional", "content": _sequence({"type": "const_string", "value": name}, text)}
        for name in markers
    ]
    node["content"] = _sequence(text, *steps)
    return True


def _is_open_header(node: dict[str, Any]) -> bool:
    begin, text = node.get("begin"), node.get("content")
    return (
        isinstance(begin, str)
        and begin.endswith("to=")
        and node.get("end") == ["<|end|>", ""]
        and isinstance(text, dict)
        and text.get("type") == "any_text"
        # Cutting the text into parts would multiply a limit, and miss an exclusion across a cut.
        and text.get("max_tokens") is None
        and text.get("max_chars") is None
        and set(text.get("excludes", ())) <= {"<|start|>", *_HEADER_MARKERS}
    )


def _sequence(*elements: Any) -> dict[str, Any]:
    return {"type": "sequence", "elements": elements}
