//! Small random schemas and values over a few keys and constants, so that keywords interact.

use fastrand::Rng;
use serde_json::{Map, Value, json};

const KEYS: [&str; 4] = ["a", "b", "ab", "c"];
const PATTERNS: [&str; 6] = ["^a", "b$", "^[ab]*$", "c|^$", "^(?!a)", "^.$"];

fn key(rng: &mut Rng) -> String {
    KEYS[rng.usize(..KEYS.len())].to_owned()
}

pub fn value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 12 }) {
        0 => [Value::Null, json!(true), json!(false)][rng.usize(..3)].clone(),
        1 | 2 => json!(rng.i32(-3..13)),
        3 => json!(f64::from(rng.i32(-9..9)) / 4.0 + 0.125),
        4 | 5 => json!(["", "a", "b", "ab", "c", "é\n", "abab"][rng.usize(..7)]),
        6..8 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (key(rng), value(rng, depth - 1))).collect(),
    }
}

pub fn schema(rng: &mut Rng, depth: u32) -> Value {
    if depth < 2 && rng.u8(..8) == 0 {
        return json!(rng.bool());
    }
    let mut schema = Map::new();
    for _ in 0..rng.usize(1..4) {
        let keywords = if depth == 0 || rng.u8(..3) == 0 {
            assertion(rng)
        } else {
            applicator(rng, depth - 1)
        };
        schema.extend(keywords.as_object().unwrap().clone());
    }
    schema.into()
}

fn one(rng: &mut Rng, names: &[&'static str]) -> &'static str {
    names[rng.usize(..names.len())]
}

fn assertion(rng: &mut Rng) -> Value {
    let types = ["null", "boolean", "integer", "number", "string", "array", "object", "object"];
    match rng.u8(..14) {
        0..3 => json!({"type": one(rng, &types)}),
        3 => json!({"enum": [value(rng, 0), value(rng, 0), value(rng, 1)]}),
        4 => json!({"const": value(rng, 0)}),
        5 => {
            json!({one(rng, &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]): f64::from(rng.i32(-8..44)) / 4.0})
        }
        6 => json!({"multipleOf": ([2.0, 3.0, 0.5, 0.125, 10.0][rng.usize(..5)])}),
        7 | 8 => {
            json!({one(rng, &["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]): rng.u8(..3)})
        }
        9 => json!({"pattern": one(rng, &PATTERNS)}),
        10 if rng.bool() => json!({"uniqueItems": true}),
        10 => json!({"dependentRequired": {key(rng): [key(rng)]}}),
        11 => {
            json!({"dependentRequired": {key(rng): [one(rng, &KEYS[..2]), one(rng, &KEYS[2..])], key(rng): [key(rng)]}})
        }
        _ => json!({"required": [key(rng)]}),
    }
}

fn applicator(rng: &mut Rng, depth: u32) -> Value {
    let [a, b, c] = [(); 3].map(|()| schema(rng, depth));
    match rng.u8(..16) {
        0..4 => json!({one(rng, &["allOf", "anyOf", "oneOf", "prefixItems"]): [a, b]}),
        4 => json!({"oneOf": [a, b, c]}),
        5 | 6 => json!({"not": a}),
        7 => json!({"if": a, "then": b, "else": c}),
        8..10 => json!({"properties": {key(rng): a, key(rng): b}}),
        10 => json!({"patternProperties": {one(rng, &PATTERNS): a}}),
        11 => json!({"dependentSchemas": {key(rng): a}}),
        12 => json!({"contains": a, one(rng, &["minContains", "maxContains"]): rng.u8(..3)}),
        13 => json!({one(rng, &["unevaluatedItems", "unevaluatedProperties"]): a}),
        _ => json!({one(rng, &["items", "additionalProperties", "propertyNames"]): a}),
    }
}
