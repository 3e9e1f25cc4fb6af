"""Samples awkward calls from our masks under each server's tags, and has its parser read them.

Whole and as a stream, the arguments must be valid, and be the values that the grammar took them for.
Arguments: regexes for the parsers to run; by default, all.
"""

import json
import logging
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tool_parsers
from tool_call_reader import PlainReader
from tool_call_sampler import Sampler
from tool_parser_faults import FAULTS, NOT_RUN

NAMES = "first|second"
TEXT = {"type": "string"}
PROPERTIES: dict[str, Any] = {
    "short": {"type": "string", "minLength": 1, "maxLength": 3},
    "unit": {"type": "string", "enum": ["kg", "lb"]},
    "count": {"type": "integer", "minimum": 1, "maximum": 14},
    "flag": {"type": "boolean"},
    "many": {"type": ["integer", "null"], "minimum": 0, "maximum": 99},
    "note": {"anyOf": [TEXT, {"type": "null"}]},
    "list": {"type": "array", "items": TEXT, "maxItems": 2},
    "either": {"type": ["string", "array"], "items": {"type": "boolean"}},
    "ref": {"$ref": "#/$defs/digit"},
    "just": {"const": 7},
    "dry-run 城市": {"type": "boolean"},
}


def schema(properties: dict[str, Any], others: Any = False) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"a": TEXT} | properties,
        "required": ["a"],
        "additionalProperties": others,
        "$defs": {"digit": {"type": "integer", "minimum": 0, "maximum": 9}},
    }


# Each schema, and its number of samples. Most have few keys, since one key may make a server build a
# looser tag, or none.
ROUNDS = [
    *((schema({key: one}), 10) for key, one in PROPERTIES.items()),
    (schema({}), 10),
    (schema({}, TEXT), 20),
    (schema(PROPERTIES), 10),
]
MIN_RIGHT = 10


@dataclass
class Sample:
    text: str
    parser: tool_parsers.Parser
    reader: PlainReader


def samples(name: str, make: tool_parsers.Maker) -> Iterator[Sample]:
    rng = random.Random(name)
    for parameters, count in ROUNDS:
        function = {"parameters": parameters, "strict": True}
        tools = [
            {"type": "function", "function": function | {"name": n}}
            for n in NAMES.split("|")
        ]
        if tag := (parser := make(tools)).tag():
            sampler, reader = (
                Sampler(tag, NAMES, rng),
                PlainReader(tag, NAMES, parameters),
            )
            yield from (Sample(sampler.sample(), parser, reader) for _ in range(count))


def problems(calls: tool_parsers.Calls, sample: Sample) -> Iterator[str]:
    """Each way in which the parsed calls differ from the text's."""
    if (written := sample.reader.calls(sample.text)) is None:
        yield "invalid as written"
    elif [name for name, _ in calls] != [name for name, _ in written]:
        yield "calls lost or made up"
    else:
        for (_, arguments), (_, expected) in zip(calls, written):
            yield from differences(arguments, expected, sample.reader)


def differences(
    text: str, expected: dict[str, list[Any]], reader: PlainReader
) -> Iterator[str]:
    try:
        received = json.loads(text)
    except ValueError:
        yield "not JSON"
        return
    if received.keys() != expected.keys():
        yield "keys lost or made up"
        return
    for key, values in expected.items():
        # As texts, since Python takes `true` for 1.
        if json.dumps(value := received[key]) not in map(json.dumps, values):
            others = reader.values(key, value) if isinstance(value, str) else []
            kind = "untyped" if any(other in values for other in others) else "changed"
            key = key if key == "a" or key in PROPERTIES else "(undeclared)"
            yield f"{kind} {key}: {json.dumps(values[0])} to {json.dumps(value)}"


def run(name: str, make: tool_parsers.Maker, met: Counter[str]) -> Counter[str]:
    outcomes, unexpected = Counter[str](), dict[str, list[str]]()
    for sample in samples(name, make):
        for mode, read in [
            ("whole", sample.parser.whole),
            ("stream", sample.parser.stream),
        ]:
            found = list(problems(calls := read(sample.text), sample))
            outcome = "known" if found else f"right {mode}"
            for problem in found:
                known = [
                    one.reason
                    for one in FAULTS
                    if one.explains(name, mode, problem, sample.text)
                ]
                met.update(known[:1])
                if not known:
                    outcome, report = (
                        "unexpected",
                        f"{mode}: {problem}\n    {sample.text!r}\n    {calls}",
                    )
                    unexpected.setdefault(problem.split(":")[0], []).append(report)
            outcomes[outcome] += 1
    for reports in unexpected.values():
        print(f"  {len(reports)} times, such as {min(reports, key=len)}")
    # The listed faults must leave something to test.
    if outcomes and min(outcomes["right whole"], outcomes["right stream"]) < MIN_RIGHT:
        outcomes["unexpected"] += 1
        print(f"  fewer than {MIN_RIGHT} samples are read rightly")
    return outcomes


def main() -> None:
    logging.disable()
    total, met = Counter[str](), Counter[str]()
    for name, make in tool_parsers.all_parsers().items():
        if not any(re.search(wanted, name) for wanted in sys.argv[1:] or [""]):
            continue
        if reason := NOT_RUN.get(name):
            print(f"{name}: not run: {reason}")
        elif outcomes := run(name, make, met):
            print(
                f"{name}:",
                ", ".join(f"{n} {what}" for what, n in outcomes.most_common()),
            )
            total += outcomes + Counter(parsers=1)
    print("All:", ", ".join(f"{n} {what}" for what, n in total.most_common()))
    for reason in dict.fromkeys(fault.reason for fault in FAULTS):
        print(f"{met[reason]:6} {reason}")
    is_stale = not sys.argv[1:] and not all(met[fault.reason] for fault in FAULTS)
    sys.exit("a listed fault did not happen" if is_stale else "unexpected" in total)


if __name__ == "__main__":
    main()
