"""What an operator sets and sees: settings, a compiler's figures, and overrides."""

import logging

import numpy as np
import pytest

import tokenrail
from bytewise import EOS, VOCABULARY, regex
from tokenrail import _settings
from tokenrail._warning_log import WarningLog

TYPO = '{"type": "integer", "maximun": 120}'


def test_a_compilers_figures():
    compiler = tokenrail.Compiler(VOCABULARY)
    for _ in range(2):
        compiler.compile_text(TYPO).matcher().allowed_tokens()
    with pytest.raises(tokenrail.GrammarError):
        compiler.compile_text("(a", "regex")
    stats = compiler.stats()
    assert (stats.compiles, stats.cache_hits, stats.cached_grammars, stats.masks) == (2, 1, 1, 2)
    assert (stats.warnings["ignored"], stats.refusals["invalid"]) == (1, 1)
    assert min(stats.compile_seconds, stats.mask_seconds, stats.cache_bytes) > 0
    assert not any(stats.failures.values()) and stats.vocabulary_bytes == compiler.memory_bytes()

    keeps_none = tokenrail.Compiler(VOCABULARY, grammar_cache_bytes=0)
    keeps_none.compile_text(TYPO)
    assert keeps_none.stats().cached_grammars == 0


@pytest.mark.parametrize("convert", [np.float16, np.float64, list, lambda row: row[None]])
def test_an_override_is_recorded(convert):
    matcher, logits = regex("a[0-9]").matcher(), np.full(EOS + 1, -np.inf)
    logits[[ord("a"), ord("1")]] = np.log([3, 1])
    assert matcher.observe(convert(logits)) is None and matcher.accept(ord("a"))
    found = matcher.observe(convert(logits))
    assert matcher.fork().overrides == [found]
    assert (found.position, found.offset, found.wanted, found.wanted_text) == (1, 1, ord("a"), "a")
    assert (found.probability, found.expected) == (pytest.approx(0.75, abs=1e-3), "one of [0-9]")
    assert str(found) == "at byte 1, the model wanted `a` (75%); expected one of [0-9]"
    assert matcher.observe_choice(ord("1"), 0.5) is None and matcher.overrides == []
    with pytest.raises(ValueError, match="one row"):
        matcher.observe(np.zeros((2, 3)))


def test_the_servers_settings_come_before_its_variables(monkeypatch):
    for name, value in {"EXACT": "yes", "STEP_WORK": "5", "MAX_WORK": ""}.items():
        monkeypatch.setenv(f"TOKENRAIL_{name}", value)
    settings = _settings.of_server({"step_work": 7, "ignored_formats": ["a", "b"]})
    assert _settings.compiler_limits(settings) == {"step_work": 7}
    assert _settings.read_options(settings) == {"exact": True, "ignored_formats": ("a", "b")}
    monkeypatch.setenv("TOKENRAIL_TABLE_BYTES", "1G")
    with pytest.raises(ValueError, match="TOKENRAIL_TABLE_BYTES must be a whole number"):
        _settings.of_server()


@pytest.mark.parametrize(
    "extras, outcome",
    [
        ({"other": [], "tokenrail_any_order": 1.0}, {"any_order": True}),
        ({"tokenrail_exact": "False", "tokenrail_any_order": None}, {"exact": False}),
        ({"tokenrail_ignored_formats": "a, b,"}, {"ignored_formats": ("a", "b")}),
        ({"tokenrail_ignored_formats": [1]}, "names with commas"),
        ({"tokenrail_exact": 2}, "must be 1 or 0"),
        ({"tokenrail_": 1}, "is not a setting"),
        ({"tokenrail_max_work": 1}, "for the server alone"),
        ({"tokenrail_close_within_max_tokens": 1}, "is not a setting"),
    ],
)
def test_a_requests_settings(extras, outcome):
    if isinstance(outcome, dict):
        assert _settings.of_request(extras, can_close=False) == outcome
    else:
        with pytest.raises(ValueError, match=outcome):
            _settings.of_request(extras, can_close=False)


def test_a_warning_is_logged_once_for_its_schema_and_on_one_line(caplog):
    log, texts = WarningLog(logging.getLogger()), [TYPO, TYPO, TYPO + " "]
    for id_, text in zip(["a\nb", "c", "d"], texts):
        log.note(id_, text, tokenrail.Grammar.from_json_schema(text).warnings)
    assert [line.split(" has ")[0] for line in caplog.messages] == ["Request a b", "Request d"]
