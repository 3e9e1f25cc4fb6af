import copy
import itertools
import json
import re

import jsonschema
import numpy as np
import pytest

import tokenrail
from bytewise import AMBIGUOUS, COMPILER, EOS, STRICT_COMPILER, TOKENS, allowed, regex
from tokenrail import Grammar

A, B = b"ab"


def mask(matcher):
    bitmask = regex("").allocate_bitmask(3)
    assert matcher.fill_mask(bitmask, 1) is None
    assert (bitmask[[0, 2]] == -1).all()
    return allowed(bitmask[1])


def test_masks_are_those_of_pythons_re():
    pattern = "(ab|12){1,2}b?"
    texts = (bytes(text) for size in range(6) for text in itertools.product(b"ab12", repeat=size))
    sentences = {text for text in texts if re.fullmatch(pattern.encode(), text)}
    starts = {sentence[:end] for sentence in sentences for end in range(6)}
    for start in starts:
        expected = {id_ for id_, token in enumerate(TOKENS) if token and start + token in starts}
        expected |= {EOS} if start in sentences else set()
        matcher = regex(pattern).matcher(prefix=start)
        assert mask(matcher) == set(matcher.allowed_tokens()) == expected
        assert {id_ for id_ in range(len(TOKENS)) if matcher.fork().accept(id_)} == expected


def test_random_walks_validate_and_close_within_the_budget():
    number = {"type": "integer", "minimum": 1, "maximum": 99, "not": {"enum": [1, 10]}}
    city = {"type": "string", "pattern": "^(?!Oslo)[A-Z][a-z]{2,6}$"}
    schema = {"type": "object", "properties": {"n": number, "c": city}, "required": ["n", "c"]}
    compiled, random = COMPILER.compile(Grammar.from_json_schema(schema)), np.random.default_rng(0)
    for _ in range(100):
        matcher, bitmask = compiled.matcher(token_budget=30), compiled.allocate_bitmask()
        while not matcher.is_finished():
            logits = random.random(len(TOKENS), dtype=np.float32)
            matcher.fill_mask(bitmask, 0)
            tokenrail.apply_bitmask(logits, bitmask)
            assert matcher.accept(logits.argmax()) is True
        assert matcher.token_count <= 31
        jsonschema.validate(json.loads(b"".join(TOKENS[t] for t in matcher.tokens[:-1])), schema)
    with pytest.raises(ValueError, match="too small"):
        compiled.matcher(token_budget=3)


def test_a_matcher_says_whether_its_budget_cut_the_text_short():
    for pattern, budget, is_cut in [("a+", 1, True), ("a+", 9, False), ("a", 1, False)]:
        matcher = regex(pattern).matcher(token_budget=budget)
        assert matcher.accept(A) and matcher.was_cut_short() is is_cut
        matcher.rollback()
        assert matcher.was_cut_short() is False


@pytest.mark.parametrize("token", [B, -1, len(TOKENS), 2**32 + A, 2**80, TOKENS.index(b"")])
def test_a_refused_token_changes_nothing(token):
    matcher = regex("a").matcher()
    assert matcher.accept(token) is False
    assert matcher.count_valid([token]) == 0
    assert matcher.accept(np.uint8(A)) is True


def test_a_token_is_an_integer():
    for token in ["a", 97.0, None]:
        with pytest.raises(TypeError):
            regex("a").matcher().accept(token)


def test_stop_tokens_replace_eos_and_are_not_text():
    matcher = regex("[ab]+").matcher(stop_tokens={B})
    assert B not in mask(matcher)
    assert matcher.accept(A) and matcher.is_complete()
    assert B in mask(matcher) and EOS not in mask(matcher)
    assert matcher.accept(B) and matcher.is_finished()
    for stop in [-1, 10_000]:
        with pytest.raises(ValueError):
            regex("a").matcher(stop_tokens=[stop])


def test_rollback_and_forks():
    matcher = regex("ab").matcher()
    start = mask(matcher)
    assert matcher.accept(A)
    forks = [matcher.fork(), copy.copy(matcher), copy.deepcopy(matcher)]
    assert matcher.accept(B) and matcher.accept(EOS)
    assert [fork.tokens for fork in forks] == [[A]] * 3
    matcher.rollback(2)
    assert mask(matcher) == {B}
    for count in [2, -1]:
        with pytest.raises(ValueError):
            matcher.rollback(count)
    matcher.reset()
    assert mask(matcher) == start


def test_drafts():
    compiled = regex("aab")
    matcher, bitmask = compiled.matcher(), compiled.allocate_bitmask(5)
    assert matcher.fill_draft_masks(np.array([A, B, B]), bitmask, 1) == 1
    assert [allowed(row) for row in bitmask[1:3]] == [{A}, {A, TOKENS.index(b"ab")}]
    assert (bitmask[3:] == -1).all() and matcher.tokens == []
    with pytest.raises(IndexError):
        matcher.fill_draft_masks([A, A], bitmask, 3)


def test_forced_text():
    matcher = regex("xyz[0-9]").matcher()
    assert matcher.forced_bytes() == b"xyz"
    assert matcher.forced_tokens(str.encode) == list(b"xyz")
    with pytest.raises(ZeroDivisionError):
        matcher.forced_tokens(lambda text: [1 // 0])


@pytest.mark.parametrize("threads", [1, 3])
def test_a_request_that_passes_a_limit_fails_alone_in_a_batch(threads):
    costly = STRICT_COMPILER.compile(Grammar.from_gbnf(AMBIGUOUS)).matcher()
    plain = [regex("b").matcher(), regex("ba").matcher()]
    bitmask = regex("").allocate_bitmask(2005)
    drafts = [[], [A] * 2000, [B]]
    results = tokenrail.fill_batch([plain[0], costly, plain[1]], bitmask, drafts, threads=threads)
    assert results[0::2] == [0, 1] and isinstance(results[1], tokenrail.MatcherError)
    assert [allowed(bitmask[row]) for row in (0, 1, 2001, 2003)] == [{B}, {EOS}, {EOS}, {A}]
    with pytest.raises(tokenrail.MatcherError, match="work limit"):
        costly.count_valid([A] * 2000)


def test_a_wrong_batch():
    matcher, bitmask = regex("a").matcher(), regex("a").allocate_bitmask(2)
    assert tokenrail.fill_batch([], bitmask) == []
    with pytest.raises(ValueError, match="twice"):
        tokenrail.fill_batch([matcher, matcher], bitmask)
    with pytest.raises(ValueError, match="lists of drafts"):
        tokenrail.fill_batch([matcher], bitmask, [[], []])
    with pytest.raises(IndexError):
        tokenrail.fill_batch([matcher], bitmask, [[A, A]])


@pytest.mark.parametrize("width", [100, len(TOKENS), 400])
def test_apply_masks_goes_from_matchers_to_logits(width):
    costly = STRICT_COMPILER.compile(Grammar.from_gbnf(AMBIGUOUS)).matcher()
    matchers, drafts = [regex("ba").matcher(), None, costly], [[B, B, A], [A], [A] * 2000]
    logits = np.ones((2007, width), np.float32)
    results = tokenrail.apply_masks(logits, matchers, drafts)
    assert results[:2] == [1, 1] and isinstance(results[2], tokenrail.MatcherError)
    kept = [set(np.flatnonzero(row == 1)) for row in logits]
    every = set(range(width))
    assert kept == [{B}, {A}, every, every, every, every] + [{EOS} & every] * 2001
    assert np.isneginf(logits[logits != 1]).all()
    with pytest.raises(ValueError, match="2007 rows of logits, but the matchers need 3"):
        tokenrail.apply_masks(logits, matchers)
    with pytest.raises(ValueError, match="twice"):
        tokenrail.apply_masks(logits[:2], [costly, costly])
