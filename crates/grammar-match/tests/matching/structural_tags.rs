//! Structural tags against xgrammar's own cases.

use grammar_convert::Syntax;
use grammar_match::{Grammar, Recognizer};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
struct Case {
    tag: Box<RawValue>,
    accept: Vec<String>,
    reject: Vec<String>,
}

/// The cases on which we differ from xgrammar, by line, label and index.
const DIFFERENCES: [(&str, &str); 1] =
    [("123 accept 1", "with `any_order`, xgrammar lets the key `c` come twice")];

#[test]
fn xgrammars_cases() {
    let Some(path) = test_oracles::shared_data("structural-tags/cases.jsonl") else { return };
    let mut differences = Vec::new();
    for (line, case) in (1..).zip(std::fs::read_to_string(path).unwrap().lines()) {
        let case: Case = serde_json::from_str(case).unwrap();
        assert_eq!(Syntax::detect(case.tag.get()), Syntax::StructuralTag, "line {line}");
        let grammar = Grammar::from_structural_tag(case.tag.get()).unwrap();
        let recognizer = Recognizer::new(&grammar).unwrap();
        for (label, texts) in [("accept", &case.accept), ("reject", &case.reject)] {
            for (index, text) in texts.iter().enumerate() {
                if recognizer.mismatch(text).unwrap().is_none() != (label == "accept") {
                    differences.push(format!("{line} {label} {index}"));
                }
            }
        }
    }
    assert_eq!(differences, DIFFERENCES.map(|(name, _)| name));
}
