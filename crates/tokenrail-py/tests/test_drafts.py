import numpy as np
import pytest

import tokenrail
from bytewise import COMPILER
from tokenrail._follower import Follower

CITY = COMPILER.compile_text('{"properties": {"city": {"type": "string"}}, "required": ["city"]}')
PROMPT = b"Is it raining in Reykjavik?"


@pytest.mark.parametrize("kind", [bytes, list, lambda ids: np.array(list(ids))])
def test_drafts_come_from_the_grammar_and_the_prompt(kind):
    drafter, matcher = tokenrail.Drafter(str.encode), CITY.matcher()
    assert bytes(drafter.propose(matcher, 8)) == b'{"city":' and matcher.tokens == []
    assert all(map(matcher.accept, b'{"city": "Re'))
    assert bytes(drafter.propose(matcher, 7, prompt=kind(PROMPT))) == b"ykjavik"
    assert bytes(drafter.propose(matcher.fork(), 7)) == b"ykjavik"
    assert bytes(drafter.propose(matcher, 5, prompt=kind(b"Fly to Rennes."))) == b'nnes"'
    assert drafter.propose(matcher, 0) == []


def test_wrong_calls_and_a_tokenizer_that_fails():
    with pytest.raises(TypeError, match="takes a function"):
        tokenrail.Drafter("tokenizer")
    with pytest.raises(ValueError, match="-1"):
        tokenrail.Drafter(str.encode).propose(CITY.matcher(), -1)
    with pytest.raises(ZeroDivisionError):
        tokenrail.Drafter(lambda text: 1 / 0).propose(CITY.matcher(), 4)
    assert tokenrail.Drafter(lambda text: [7, 10**6]).propose(CITY.matcher(), 4) == []


def test_a_follower_looks_text_up_until_the_answer_starts_and_once_it_strays():
    def answer_start(tokens, known):
        return tokens.index(0) + 1 if 0 in tokens else None

    follower = Follower(tokenrail.Drafter(str.encode), PROMPT, CITY.matcher(), answer_start)
    for written, drafts in [(b"Hm, rai", b"ning"), (b'\0{"', b"city"), (b"? Reyk", b"javi")]:
        follower.extend(list(written))
        assert bytes(follower.propose(4)) == drafts
