//! Real tokenizers against their own libraries, on every id and on encoded text.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use outlines_vocab::{TokenId, Vocabulary, VocabularyBuilder};
use serde::Deserialize;

/// The first line of what `libraries.py` writes.
#[derive(Deserialize)]
struct Header {
    path: PathBuf,
    size: usize,
    eos: TokenId,
    /// The files name no EOS.
    #[serde(default)]
    give_eos: bool,
    /// The library decodes to strings, with U+FFFD for a part of a character.
    #[serde(default)]
    lossy: bool,
    /// Tokenizers with the same name here are one vocabulary in several formats.
    same_as: Option<String>,
    special: Option<Vec<String>>,
}

fn check_family(family: &str, count: usize) {
    let Some(mut python) = test_oracles::python() else { return };
    let folder = tempfile::tempdir().unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/vocab/libraries.py");
    // An empty name turns off tiktoken's copies of the files that it reads.
    python.env("TIKTOKEN_CACHE_DIR", "").arg(script).arg(family).arg(folder.path());
    let output = python.output().unwrap();
    if output.status.code() == Some(3) {
        return test_oracles::missing("the network, for real tokenizers");
    }
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let files = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().unwrap() == "txt").collect();
    assert_eq!(files.len(), count);
    let mut hashes = HashMap::new();
    for file in files {
        let text = fs::read_to_string(file).unwrap();
        let (header, lines) = text.split_once('\n').unwrap();
        let header: Header = serde_json::from_str(header).unwrap();
        let hash = check_tokenizer(&header, lines).hash();
        if let Some(name) = header.same_as {
            assert_eq!(*hashes.entry(name).or_insert(hash), hash, "{:?}", header.path);
        }
    }
}

fn check_tokenizer(header: &Header, lines: &str) -> Vocabulary {
    let (path, builder) = (&header.path, VocabularyBuilder::from_file(&header.path).unwrap());
    let builder = if header.give_eos { builder.eos([header.eos]) } else { builder };
    let vocabulary = builder.build().unwrap();
    assert_eq!((vocabulary.size(), vocabulary.eos_ids()), (header.size, &[header.eos][..]));
    if let Some(names) = &header.special {
        assert!(vocabulary.special_tokens().map(|(_, name)| name).eq(names));
    }
    for line in lines.lines() {
        let (ids, hex) = line.split_once(' ').unwrap();
        let bytes = |id: &str| vocabulary.token_bytes(TokenId::new(id.parse().unwrap()));
        let mut ours = ids.split_terminator(',').filter_map(bytes).collect::<Vec<_>>().concat();
        if header.lossy {
            ours = String::from_utf8_lossy(&ours).into_owned().into();
        }
        let byte = |at: usize| u8::from_str_radix(&hex[at * 2..][..2], 16).unwrap();
        assert!(
            (0..hex.len() / 2).map(byte).eq(ours.iter().copied()),
            "{path:?}: {line}: {ours:x?}"
        );
    }
    vocabulary
}

#[test]
fn gpt2_in_four_formats() {
    check_family("gpt2_in_four_formats", 4);
}

#[test]
fn hub_models() {
    check_family("hub_models", 5);
}

#[test]
fn tiktoken_files() {
    check_family("tiktoken_files", 3);
}

#[test]
fn mistral_sentence_piece() {
    check_family("mistral_sentence_piece", 7);
}

#[test]
fn tekken() {
    check_family("tekken", 1);
}

#[cfg(all(feature = "hub", feature = "tokenizers"))]
#[test]
fn a_hub_id_and_a_loaded_tokenizer_give_one_vocabulary() {
    let model = outlines_vocab::HubModel::new("openai-community/gpt2").unwrap();
    let Ok(file) = model.tokenizer_file() else { return test_oracles::missing("the hub") };
    let loaded = tokenizers::Tokenizer::from_file(file).unwrap();
    let loaded = VocabularyBuilder::from_tokenizer(&loaded).unwrap().eos([50_256]).build().unwrap();
    assert_eq!(loaded.token_ids(" world"), [TokenId::new(995)]);
    assert_eq!(model.tokenizer().unwrap().build().unwrap().hash(), loaded.hash());
}
