"""A vocabulary of one token per byte and a few longer ones, and ways to look at its masks."""

import numpy as np

import tokenrail

WORDS = [b"12", b"ab", b'":', b"true", b""]
TOKENS = [bytes([byte]) for byte in range(256)] + WORDS + [b"</s>"]
EOS = len(TOKENS) - 1
VOCABULARY = tokenrail.Vocabulary.from_tokens(TOKENS, eos=[EOS])
COMPILER = tokenrail.Compiler(VOCABULARY)

# Each further `a` makes a step cost more, until it passes the limit of `STRICT_COMPILER`.
AMBIGUOUS = 'root ::= root root | root "a" root | "a"'
STRICT_COMPILER = tokenrail.Compiler(VOCABULARY, step_work=20_000)


def regex(pattern):
    return COMPILER.compile(tokenrail.Grammar.from_regex(pattern))


def allowed(words):
    return set(np.flatnonzero(np.unpackbits(np.array(words).view(np.uint8), bitorder="little")))


def matches(grammar, text):
    matcher = COMPILER.compile(grammar).matcher()
    return all(matcher.accept(byte) for byte in text.encode()) and matcher.accept(EOS)
