import pickle
from importlib.resources import files

import pytest
import tiktoken
import tokenizers
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

from tokenrail import Vocabulary

TEXT = ' {"café": [1, 2]}\n日本語 🦀'


def spell(vocabulary, ids):
    return b"".join(vocabulary.token_bytes(id_) for id_ in ids).decode()


def test_from_tokens():
    made = Vocabulary.from_tokens([b"a", b"", b"</s>", b""], eos=2)
    for vocabulary in (made, pickle.loads(pickle.dumps(made))):
        assert [vocabulary.token_bytes(id_) for id_ in range(-1, 3)] == [None, b"a", None, None]
        assert (len(vocabulary), vocabulary.eos) == (4, [2])


def test_from_file():
    path = files("llama_models") / "llama3/tokenizer.model"
    vocabulary = Vocabulary.from_file(path, eos=[128009, 128001], size=128256)
    assert (vocabulary.size, vocabulary.eos) == (128256, [128001, 128009])
    assert spell(vocabulary, [9906, 1917]) == "Hello world"
    with pytest.raises(ValueError, match="eos="):
        Vocabulary.from_file(path)


@pytest.mark.parametrize("is_tekken", [True, False])
def test_mistral_tokenizers(is_tekken):
    tokenizer = MistralTokenizer.v3(is_tekken=is_tekken)
    vocabulary, inner = Vocabulary.from_tokenizer(tokenizer), tokenizer.instruct_tokenizer.tokenizer
    assert spell(vocabulary, inner.encode(TEXT, bos=False, eos=False)).lstrip() == TEXT.lstrip()
    assert (vocabulary.size, vocabulary.eos) == (inner.n_words, [inner.eos_id])
    assert vocabulary.special_tokens["[INST]"] == inner.get_special_token("[INST]")


def test_a_tokenizer_of_the_tokenizers_package():
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([TEXT] * 3, special_tokens=["<end>"], show_progress=False)
    vocabulary = Vocabulary.from_tokenizer(tokenizer, eos=[0], size=512)
    assert spell(vocabulary, tokenizer.encode(TEXT).ids) == TEXT
    assert (vocabulary.special_tokens, vocabulary.size) == ({"<end>": 0}, 512)


def test_a_tiktoken_encoding():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ca": 256}
    encoding = tiktoken.Encoding(
        "test", pat_str=r"(?s).+", mergeable_ranks=ranks, special_tokens={"<end>": 257}
    )
    assert spell(Vocabulary.from_tokenizer(encoding, eos=257), encoding.encode(TEXT)) == TEXT


@pytest.mark.parametrize(
    "make, error",
    [
        (lambda: Vocabulary.from_file("absent.json", eos=[0]), FileNotFoundError),
        (lambda: Vocabulary.from_file(__file__, eos=[0]), ValueError),
        (lambda: Vocabulary.from_tokens([b"a"], eos=[]), ValueError),
        (lambda: Vocabulary.from_tokens([b"a"], eos=[-1]), ValueError),
        (lambda: Vocabulary.from_tokens([b"a"], eos=[2**31]), ValueError),
        (lambda: Vocabulary.from_tokens([b"a", b"b"], eos=[0], size=1), ValueError),
        (lambda: Vocabulary.from_tokens([b"a"], eos=[1], size=-1), ValueError),
        (lambda: Vocabulary.from_tokens(["a"], eos=[1]), TypeError),
        (lambda: Vocabulary.from_tokenizer("gpt2"), TypeError),
    ],
)
def test_bad_input(make, error):
    with pytest.raises(error):
        make()
