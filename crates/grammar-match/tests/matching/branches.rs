//! Branches that a key's value tells apart.

use fastrand::Rng;
use grammar_convert::Reader;
use grammar_match::{Grammar, Recognizer};
use serde_json::{Value, json};

use crate::schemas::check;

fn pets(keyword: &str, discriminator: Value, kind: Value) -> String {
    let pet = |key: &str| json!({"type": "object", "properties": {"kind": kind, key: {"type": "integer"}}});
    json!({
        keyword: [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}, {"type": "null"}],
        "discriminator": discriminator,
        "$defs": {"Cat": pet("lives"), "Dog": pet("tricks")},
    })
    .to_string()
}

#[test]
fn a_discriminator_picks_the_branch() {
    for keyword in ["oneOf", "anyOf"] {
        for kind in [json!({"type": "string"}), json!({"enum": ["Cat", "Dog"]})] {
            check(
                Reader::for_validation(),
                &pets(keyword, json!({"propertyName": "kind"}), kind),
                &[r#"{"kind":"Cat","lives":9}"#, r#"{"kind":"Dog","lives":"one"}"#, "null"],
                &[r#"{"kind":"Cat","lives":"one"}"#, r#"{"kind":"Cow"}"#, r#"{"lives":"one"}"#],
            );
        }
        let mapping = json!({"dog": "#/$defs/Dog", "puppy": "Dog"});
        check(
            Reader::for_validation(),
            &pets(keyword, json!({"propertyName": "kind", "mapping": mapping}), json!({})),
            &[r#"{"kind":"dog"}"#, r#"{"kind":"puppy"}"#, r#"{"kind":"Cat"}"#],
            &[r#"{"kind":"Dog"}"#, r#"{"kind":"puppy","tricks":""}"#],
        );
    }
}

#[test]
fn a_discriminator_may_have_numbers_as_tags() {
    let version = |n| json!({"properties": {"v": {"const": n, "default": n}}, "type": "object"});
    let schema = json!({
        "oneOf": [{"$ref": "#/$defs/A"}, {"$ref": "#/$defs/B"}],
        "discriminator": {"propertyName": "v", "mapping": {"1": "#/$defs/A", "2": "#/$defs/B"}},
        "$defs": {"A": version(1), "B": version(2)},
    });
    check(
        Reader::for_validation(),
        &schema.to_string(),
        &[r#"{"v":1}"#, r#"{"v":2}"#],
        &[r#"{"v":"1"}"#, "{}"],
    );
}

#[test]
fn a_discriminator_that_cannot_pick_gets_a_warning() {
    for schema in [
        r#"{"discriminator": {"propertyName": "k"}}"#,
        r#"{"discriminator": "k", "oneOf": [{}]}"#,
        r#"{"discriminator": {"propertyName": "k"}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}"#,
    ] {
        let grammar = Grammar::from_json_schema(schema).unwrap();
        assert_eq!(grammar.warnings()[0].pointer(), "#/discriminator");
    }
}

#[test]
fn the_work_of_tagged_branches_is_linear() {
    for (count, is_required_by_branch) in [(500, true), (500, false), (5000, true)] {
        let branch = |n| {
            let required = if is_required_by_branch { json!(["kind"]) } else { json!([]) };
            let properties =
                json!({"kind": {"const": format!("k{n}")}, format!("v{n}"): {"type": "integer"}});
            json!({"type": "object", "properties": properties, "required": required})
        };
        let schema =
            json!({"required": ["kind"], "oneOf": (0..count).map(branch).collect::<Vec<_>>()});
        check(
            Reader::for_validation().max_work(1000 * count),
            &schema.to_string(),
            &[r#"{"kind":"k0","v0":1}"#, r#"{"kind":"k499","v0":""}"#],
            &[r#"{"kind":"k499","v499":""}"#, r#"{"kind":"k"}"#, "{}"],
        );
    }
}

#[test]
fn random_tagged_branches_agree_with_the_validator() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let branch = |_| {
            let tags: Vec<u8> = (0..rng.u8(1..3)).map(|_| rng.u8(..20)).collect();
            let mut branch =
                json!({"properties": {"k": {"enum": tags}, "v": {"minimum": rng.u8(..3)}}});
            for (keyword, value) in [("type", json!("object")), ("required", json!(["k"]))] {
                if rng.u8(..12) > 0 {
                    branch[keyword] = value;
                }
            }
            branch
        };
        let schema = json!({"oneOf": (0..18).map(branch).collect::<Vec<_>>()});
        let validator = jsonschema::validator_for(&schema).unwrap();
        let grammar = Reader::for_validation().any_order(true).read(&schema.to_string()).unwrap();
        let recognizer = Recognizer::new(&grammar).unwrap();
        let tagged = (0..63).map(|n| json!({"k": n / 3, "v": n % 3}));
        for value in tagged.chain([json!(1), json!({}), json!({"v": 0}), json!({"v": 1})]) {
            let is_accepted = recognizer.mismatch(value.to_string()).unwrap().is_none();
            assert_eq!(is_accepted, validator.is_valid(&value), "{schema} on {value}");
        }
    }
}
