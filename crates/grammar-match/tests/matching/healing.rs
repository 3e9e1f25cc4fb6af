//! Prompts that end inside a token.

use grammar_match::{Compiler, Grammar, Healed};

use crate::vocabularies::{self, OPEN};

#[test]
fn the_last_token_is_written_again_if_it_can_grow() {
    let vocabulary = vocabularies::json();
    let id = |bytes: &[u8]| vocabulary.token_ids(bytes)[0].get();
    let string = Grammar::from_json_schema(r#"{"type": "string"}"#).unwrap();
    let healed = Healed::new(&vocabulary, &[id(b":"), id(b" ")], &string).unwrap();
    assert_eq!((healed.prompt_tokens, healed.repeated.as_str()), (1, " "));
    let mut matcher = Compiler::new(vocabulary.clone()).compile(&healed.grammar).unwrap().matcher();
    assert!(matcher.accept(id(b"\"")).is_err());
    matcher.accept(id(b" \"")).and_then(|()| matcher.accept(id(b"a\""))).unwrap();
    assert!(matcher.is_complete());

    let whole: [&[u32]; 5] =
        [&[], &[id(b" ")], &[OPEN, OPEN], &[OPEN, id(b"false")], &[OPEN, id(b"\xc3")]];
    for prompt in whole {
        let healed = Healed::new(&vocabulary, prompt, &string).unwrap();
        assert_eq!((healed.prompt_tokens, &healed.grammar), (prompt.len(), &string));
    }
}
