"""Writes what each tokenizer's own library says that its ids spell.

Usage: libraries.py FAMILY FOLDER. Each tokenizer gets FOLDER/NAME.txt: a line of JSON, then
lines of ids and the hex of their text, or `-` for a token that is not text. Exit 3: no network.
"""

import json
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import gguf
import numpy
import sentencepiece
import tiktoken
import tiktoken.load
import tokenizers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

TEXTS = [
    "Hello, world! It's  two   three        spaces.\n\tTab\r\n",
    "👩‍👩‍👧 🦀 emoji 🇯🇵",
    "東京は晴れ。中文 한국어",
    "   leading, \ufffd and <0x41> Ġ é ñ ##x",
    "".join(map(chr, [*range(1, 0x800, 3), *range(0x800, 0xD800, 0x333)])),
]
MISTRAL = Path(str(files("mistral_common"))) / "data"
family, folder = sys.argv[1], Path(sys.argv[2])


def write(name, path, size, is_text, decode, encode, **header):
    """`decode` gives the bytes that ids add in the middle of a text."""
    lines = [json.dumps({"path": str(path), "size": size, **header})]
    lines += [f"{i} {decode([i]).hex() if is_text(i) else '-'}" for i in range(size)]
    for text in TEXTS:
        ids = [i for i in encode(text) if is_text(i)]
        lines.append(f"{','.join(map(str, ids))} {decode(ids).hex()}")
    (folder / f"{name}.txt").write_text("\n".join(lines))


def download(model, name):
    for config in ["config.json", "tokenizer_config.json", "generation_config.json"]:
        with suppress(LocalEntryNotFoundError, RemoteEntryNotFoundError):
            hf_hub_download(model, config)
    return hf_hub_download(model, name)


def hugging_face(name, model, eos, path=None, **header):
    source = download(model, "tokenizer.json")
    library = tokenizers.Tokenizer.from_file(source)
    added = library.get_added_tokens_decoder()
    anchor = library.token_to_id("a")
    write(
        name,
        path or source,
        library.get_vocab_size(),
        lambda i: i != eos and not (i in added and added[i].special),
        lambda ids: library.decode([anchor, *ids])[1:].encode(),
        lambda text: library.encode(text, add_special_tokens=False).ids,
        eos=eos,
        lossy=True,
        **header,
    )
    return library


def sentence_piece(name, source, path=None, **header):
    library = sentencepiece.SentencePieceProcessor(model_file=str(source))
    anchor = library.piece_to_id("a")
    single = {library.piece_to_id(f"<0x{b:02X}>"): bytes([b]) for b in range(256)}

    def decode(ids):
        if len(ids) == 1 and library.is_byte(ids[0]):
            return single[ids[0]]
        return library.decode([anchor, *ids])[1:].encode()

    write(
        name,
        path or source,
        library.vocab_size(),
        lambda i: not (library.is_control(i) or library.is_unknown(i)),
        decode,
        library.encode,
        eos=library.eos_id(),
        **header,
    )
    return library


def ranks(name, path, eos, **header):
    tokens = tiktoken.load.load_tiktoken_bpe(str(path))
    library = tiktoken.Encoding(
        name, pat_str=r"\s*\S+|\s+", mergeable_ranks=tokens, special_tokens={}
    )
    ids = set(tokens.values())
    decode, encode = library.decode_bytes, library.encode
    write(name, path, eos + 1, ids.__contains__, decode, encode, eos=eos, **header)


def write_gguf(path, model, tokens, types, eos):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_array("test.nested", [[1, 2], [3]])
    writer.add_tokenizer_model(model)
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types(types)
    writer.add_eos_token_id(eos)
    writer.add_tensor("weights", numpy.zeros((8, 8), numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def tiktoken_rs_assets():
    """Cargo fetches the crate for a manifest that is never built."""
    manifest = folder / "Cargo.toml"
    manifest.write_text(
        '[workspace]\n[package]\nname = "assets"\nedition = "2024"\n'
        '[lib]\npath = "none.rs"\n[dependencies]\ntiktoken-rs = "0.7"\n'
    )
    command = ["cargo", "metadata", "--format-version=1", "--manifest-path", manifest]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(3)
    packages = json.loads(done.stdout)["packages"]
    crate = next(package for package in packages if package["name"] == "tiktoken-rs")
    return Path(crate["manifest_path"]).with_name("assets")


def gpt2_in_four_formats():
    model, same = "openai-community/gpt2", {"same_as": "gpt2"}
    library = hugging_face("gpt2", model, 50256, **same)
    hugging_face("gpt2-vocab", model, 50256, download(model, "vocab.json"), **same)
    tokens = [library.id_to_token(i) for i in range(50257)]
    types = [gguf.TokenType.NORMAL] * 50256 + [gguf.TokenType.CONTROL]
    write_gguf(folder / "gpt2.gguf", "gpt2", tokens, types, 50256)
    hugging_face("gpt2-gguf", model, 50256, folder / "gpt2.gguf", **same)
    path = tiktoken_rs_assets() / "r50k_base.tiktoken"
    ranks("r50k", path, 50256, give_eos=True, **same)


def hub_models():
    hugging_face("smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct", 2)
    hugging_face("t5", "google-t5/t5-small", 1, same_as="t5")
    path = download("google-t5/t5-small", "spiece.model")
    sentence_piece("t5-spiece", path, same_as="t5")
    hugging_face("xlm-roberta", "FacebookAI/xlm-roberta-base", 2)
    hugging_face("bert", "google-bert/bert-base-uncased", 102, give_eos=True)


def tiktoken_files():
    path = Path(str(files("llama_models"))) / "llama3/tokenizer.model"
    ranks("llama3", path, 128009, give_eos=True)
    assets = tiktoken_rs_assets()
    ranks("cl100k", assets / "cl100k_base.tiktoken", 100257, give_eos=True)
    ranks("o200k", assets / "o200k_base.tiktoken", 199999, give_eos=True)


def mistral_sentence_piece():
    for path in MISTRAL.glob("*.model.v*"):
        library = sentence_piece(path.name, path, same_as=path.name)
    ids = range(library.vocab_size())
    pieces = [library.id_to_piece(i) for i in ids]

    def token_type(i):
        if library.is_control(i) or library.is_unknown(i):
            return gguf.TokenType.CONTROL
        return gguf.TokenType.BYTE if library.is_byte(i) else gguf.TokenType.NORMAL

    types = [token_type(i) for i in ids]
    write_gguf(folder / "mistral.gguf", "llama", pieces, types, 2)
    sentence_piece("gguf", path, folder / "mistral.gguf", same_as=path.name)

    # The same pieces as transformers saves them: BPE with byte fallback.
    bpe = tokenizers.models.BPE(dict(zip(pieces, ids)), [], byte_fallback=True)
    converted, steps = tokenizers.Tokenizer(bpe), tokenizers.decoders
    converted.decoder = steps.Sequence(
        [
            steps.Replace("▁", " "),
            steps.ByteFallback(),
            steps.Fuse(),
            steps.Strip(" ", 1),
        ]
    )
    control = [pieces[i] for i in ids if types[i] == gguf.TokenType.CONTROL]
    converted.add_special_tokens(control)
    converted.save(str(folder / "bpe.json"))
    sentence_piece("bpe", path, folder / "bpe.json", give_eos=True, same_as=path.name)


def tekken():
    path = MISTRAL / "tekken_240911.json"
    library = Tekkenizer.from_file(path)
    write(
        "tekken",
        path,
        library.n_words,
        lambda i: i >= library.num_special_tokens,
        lambda ids: b"".join(library.id_to_byte_piece(i) for i in ids),
        lambda text: library.encode(text, bos=False, eos=False),
        eos=library.eos_id,
        special=[library.id_to_piece(i) for i in range(library.num_special_tokens)],
    )


try:
    globals()[family]()
except LocalEntryNotFoundError:
    sys.exit(3)
