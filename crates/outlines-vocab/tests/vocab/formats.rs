//! Small tokenizers: each rule of spelling, the config files, and bad input.

use std::fs;

use outlines_vocab::{Error, TokenId, Vocabulary, VocabularyBuilder};
use serde_json::{Value, json};

fn read(content: &[u8]) -> Result<Vocabulary, Error> {
    VocabularyBuilder::from_bytes(content)?.eos([99]).build()
}

/// `expected` has the bytes of ids 0, 1, ..., and is empty for one that is not text.
#[track_caller]
fn check(tokenizer: Value, expected: &[&[u8]]) {
    let vocabulary = read(tokenizer.to_string().as_bytes()).unwrap();
    let bytes = |id| vocabulary.token_bytes(TokenId::new(id)).unwrap_or_default();
    assert_eq!((0..expected.len() as u32).map(bytes).collect::<Vec<_>>(), expected);
}

fn gguf(model: &str, tokens: &[&str]) -> Vec<u8> {
    let string = |text: &str| [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat();
    let mut parts = vec![b"GGUF\x03\0\0\0".to_vec(), vec![0; 8], 2_u64.to_le_bytes().into()];
    parts.extend([string("tokenizer.ggml.model"), vec![8, 0, 0, 0], string(model)]);
    parts.extend([string("tokenizer.ggml.tokens"), vec![9, 0, 0, 0, 8, 0, 0, 0]]);
    parts.push((tokens.len() as u64).to_le_bytes().into());
    parts.extend(tokens.iter().map(|token| string(token)));
    parts.concat()
}

const SENTENCE_PIECE: &[u8] = b"\n\x08\n\x04</s>\x18\x03\n\x06\n\x04\xe2\x96\x81a\x12\0";
const TIKTOKEN: &str = "YQ== 0\nIGI= 1\n/w== 2\n";
const BYTE_LEVEL: &str = r#"{
"decoder": {"type": "ByteLevel"},
"model": {"vocab": {"a": 0, "Ġb": 1, "ÿ": 2}}}"#;

#[test]
fn byte_level_tokens_are_mapped_back_and_added_ones_are_literal() {
    let added =
        json!([{"id": 3, "content": "é  x"}, {"id": 4, "content": "<｜a｜>", "special": true}]);
    let vocab = json!({"ĠaĊ": 0, "é": 1, "ï¿½": 2, "<｜a｜>": 4, "<0x41>": 5});
    check(
        json!({"model": {"vocab": vocab}, "decoder": {"type": "ByteLevel"}, "added_tokens": added}),
        &[b" a\n", b"\xe9", "\u{fffd}".as_bytes(), "é  x".as_bytes(), b"", b"<0x41>"],
    );
    check(json!({"model": {"vocab": {"Ġa": 0}, "byte_level": true}}), &[b" a"]);
    let model = json!({"vocab": {"é</w>": 0}, "end_of_word_suffix": "</w>"});
    check(json!({"model": model, "decoder": {"type": "ByteLevel"}}), &[b"\xe9 "]);
}

#[test]
fn metaspace_and_byte_fallback() {
    let vocab =
        json!({"<unk>": 0, "▁▁a▁": 1, "<0xE2>": 2, "\u{fffd}": 3, "é": 4, "<0xZZ>": 5, "": 6});
    check(
        json!({"model": {"vocab": vocab, "byte_fallback": true, "unk_token": "<unk>"}}),
        &[b"", b"  a ", b"\xe2", "\u{fffd}".as_bytes(), "é".as_bytes(), b"<0xZZ>", b""],
    );
    let model = json!({"vocab": [["<unk>", 0.0], ["_\"", -1.0], ["<0x41>", -2.0]], "unk_id": 0});
    let decoder = json!({"type": "Metaspace", "replacement": "_"});
    check(json!({"model": model, "decoder": decoder}), &[b"", b" \"", b"<0x41>"]);
}

#[test]
fn vocab_json_is_told_by_its_tokens() {
    check(json!({"model": 0, "Ġé": 1, "<|end|>": 2}), &[b"model", b" \xe9", b""]);
    check(json!({"▁é": 0, "<0x0A>": 1, "<s>": 2}), &[" é".as_bytes(), b"\n", b""]);
    check(json!({"play": 0, "##ing": 1, "[CLS]": 2}), &[b" play", b"ing", b""]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let hash = read(TIKTOKEN.as_bytes()).unwrap().hash();
    for text in [TIKTOKEN, BYTE_LEVEL] {
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let spaced = format!("\n\n\n\n{}\n\n", text.replace('\n', " \r\n\r\n"));
        for saved in [format!("\u{feff}{text}").into(), spaced.into(), text.trim().into(), utf16] {
            let saved: Vec<u8> = saved;
            assert_eq!(read(&saved).unwrap().hash(), hash);
        }
    }
}

#[test]
fn bad_input_is_named() {
    let huge_array = [gguf("llama", &[]).split_last_chunk::<8>().unwrap().0, &[0xff; 8]].concat();
    let cases: &[(&[u8], &str)] = &[
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html><title>404</title>", "HTML"),
        (br#"{"error": "Entry not found"}"#, "not a tokenizer"),
        (br#"{"model": {"vocab": {"a": 0"#, "cut short"),
        (br#"{"model": {"vocab": {"a": -1}}}"#, "line 1 column"),
        (br#"{"model": {"vocab": {"a": 4000000000}}}"#, "4000000000 is past the limit of 2000000"),
        (br#"{"a": 5000000000}"#, "5000000000 is past the limit"),
        (b"YQ== 4000000000\n", "4000000000 is past the limit"),
        (br#"{"a": 0, "b": 0}"#, r#"id 0 is given to both "a" and "b""#),
        (r#"{"Ġ": 0, "a中": 7}"#.as_bytes(), r#"token "a中" (id 7) cannot be converted"#),
        (br#"{"model": {"vocab": {}}, "decoder": {"type": "CTC"}}"#, "CTC"),
        (br#"{"config": {"default_vocab_size": 9, "default_num_special_tokens": 4000000000}, "vocab": []}"#, "past the limit"),
        (b"YQ== 0\nYg", "line 2 is not"),
        (b"YQ== 120\nYg== 12", "line 2 is cut short"),
        (b"YQ== 0\n$$ 1\n", "(id 1)"),
        (&huge_array, "cut short"),
        (&gguf("rwkv", &["a"]), "`rwkv`"),
    ];
    for (content, expected) in cases {
        let error = read(content).unwrap_err().to_string();
        assert!(error.contains(expected), "{}: {error}", content.escape_ascii());
    }
}

#[test]
fn every_truncation_is_refused_and_no_damage_panics() {
    let mut random = fastrand::Rng::with_seed(0);
    for whole in [BYTE_LEVEL.as_bytes(), SENTENCE_PIECE, &gguf("llama", &["a", "▁b"])] {
        assert!(read(whole).unwrap().tokens().count() > 0);
        (0..whole.len()).for_each(|len| assert!(read(&whole[..len]).is_err(), "{len}"));
        for _ in 0..3000 {
            let mut damaged = whole.to_vec();
            damaged[random.usize(..whole.len())] = random.u8(..);
            let _ = read(&damaged).map(|vocabulary| vocabulary.trie().max_depth());
        }
    }
}

#[test]
fn a_folder_gives_its_eos_and_its_added_tokens() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &str| fs::write(folder.path().join(name), content).unwrap();
    let load = || Vocabulary::from_file(folder.path());
    let eos = || load().unwrap().eos_ids().iter().map(|id| id.get()).collect::<Vec<_>>();

    assert!(load().unwrap_err().to_string().contains("has none of tokenizer.json"));
    write("tokenizer.model", TIKTOKEN);
    assert!(matches!(load(), Err(Error::MissingEos)));
    write("config.json", "\u{feff}{\"text_config\": {\"eos_token_id\": 5}, \"max\": Infinity}");
    assert_eq!(eos(), [5]);
    write("generation_config.json", r#"{"eos_token_id": [7, 6]}"#);
    assert_eq!(eos(), [6, 7]);
    write("added_tokens.json", r#"{"<end>": 9, "extra": 8}"#);
    write("tokenizer_config.json", r#"{"eos_token": {"content": "<end>"}}"#);
    assert_eq!(eos(), [6, 7, 9]);
    assert_eq!(load().unwrap().special_token("<end>"), Some(TokenId::new(9)));
    assert_eq!(load().unwrap().token_ids("extra"), [TokenId::new(8)]);
    write("config.json", "{");
    assert!(load().unwrap_err().to_string().contains("config.json: invalid JSON"));
}

#[test]
fn the_tensors_of_a_large_gguf_file_are_not_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, gguf("gpt2", &["Ġa"; 20_000])).unwrap();
    // Past the limit on what is read of a file.
    file.as_file().set_len(600 << 20).unwrap();
    let vocabulary = VocabularyBuilder::from_file(&file).unwrap().eos([0]).build().unwrap();
    assert_eq!(vocabulary.token_ids(" a").len(), 19_999);
}

#[test]
fn a_gguf_file_ends_a_reply_at_the_names_that_llama_cpp_knows() {
    let rows: [(&[&str], &[u32]); 5] = [
        (&["<|begin_of_text|>", "<|end_of_text|>", "<|eom_id|>", "<|eot_id|>"], &[1, 2, 3]),
        (
            &["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|fim_pad|>", "<|file_sep|>"],
            &[0, 2, 3, 4],
        ),
        (&["<start_of_turn>", "<end_of_turn>", "<|end|>", "</s>"], &[1, 2, 3]),
        (&["<|end|>", "<|return|>", "<|call|>"], &[1, 2]),
        (&["</s>", "<turn|>", "<|tool_response>"], &[1, 2]),
    ];
    for (tokens, ends) in rows {
        let vocabulary =
            VocabularyBuilder::from_bytes(&gguf("gpt2", tokens)).unwrap().build().unwrap();
        assert_eq!(Vec::from_iter(vocabulary.eos_ids().iter().map(|id| id.get())), ends);
        assert_eq!(vocabulary.special_token(tokens[ends[0] as usize]), Some(ends[0].into()));
    }
}

#[test]
fn the_config_adds_the_tokens_that_tokenizer_json_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let write =
        |name: &str, content: Value| fs::write(folder.path().join(name), content.to_string());
    write("tokenizer.json", json!({"model": {"vocab": {"a": 0, "▁b": 1, "<pad>": 2}}})).unwrap();
    let added = json!({
        "1": {"content": "<other>", "special": true},
        "2": {"content": "<pad>", "special": true},
        "3": {"content": "<|im_end|>", "special": true},
        "4": {"content": "▁<think>", "special": false},
    });
    write(
        "tokenizer_config.json",
        json!({"added_tokens_decoder": added, "eos_token": "<|im_end|>"}),
    )
    .unwrap();
    let vocabulary = Vocabulary::from_file(folder.path()).unwrap();
    let text = Vec::from_iter(vocabulary.tokens().map(|(id, bytes)| (id.get(), bytes)));
    assert_eq!(text, [(0, &b"a"[..]), (1, b" b"), (4, b" <think>")]);
    assert_eq!(vocabulary.special_token("<pad>"), Some(2.into()));
    assert_eq!(vocabulary.eos_ids(), [3.into()]);
}

#[test]
fn decoding_is_limited_by_the_size_of_the_file() {
    let replace = |from: String, to: String| json!({"type": "Replace", "pattern": {"String": from}, "content": to});
    let growing = (0..9).map(|n| replace(format!("{n}"), format!("{}", n + 1).repeat(100)));
    let many = (0..3000).map(|n| replace(format!("x{n}"), String::new()));
    let vocab = serde_json::Map::from_iter((0..3000).map(|id| (format!("{id}"), json!(id))));
    for decoders in [Vec::from_iter(growing), Vec::from_iter(many)] {
        let tokenizer = json!({"model": {"vocab": vocab}, "decoder": {"decoders": decoders}});
        let error = read(tokenizer.to_string().as_bytes()).unwrap_err().to_string();
        assert!(error.contains("work limit"), "{error}");
    }
}

#[test]
fn user_defined_markers_of_a_gguf_file_are_special() {
    let tokens =
        ["<|channel|>", "<|tool_call>", "<channel|>", "<｜User｜>", "<think>", "<|>", "</s>"];
    let mut file = gguf("gpt2", &tokens);
    file[16] += 1;
    let key = "tokenizer.ggml.token_type";
    file.extend(
        [&(key.len() as u64).to_le_bytes(), key.as_bytes(), &[9, 0, 0, 0, 0, 0, 0, 0]].concat(),
    );
    file.extend((tokens.len() as u64).to_le_bytes().into_iter().chain(tokens.map(|_| 4)));
    let vocabulary = VocabularyBuilder::from_bytes(&file).unwrap().build().unwrap();
    assert!(vocabulary.tokens().map(|(_, text)| text).eq([&b"<think>"[..], b"<|>"]));
    assert_eq!(vocabulary.special_token("<|channel|>"), Some(0.into()));
}
