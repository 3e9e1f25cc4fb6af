//! Grammars beyond MaskBench, each with a text that matches it.

use std::collections::HashSet;

use anyhow::Result;
use fastrand::Rng;
use grammar_convert::{CallCount, Grammar, Tool};

pub const SQL: &str = r#"
start: (select ";")+
select: "SELECT" columns "FROM" table ("JOIN" table "ON" condition)* ["WHERE" condition] ["ORDER" "BY" columns] ["LIMIT" NUMBER]
columns: "*" | sum ["AS" NAME] ("," sum ["AS" NAME])*
table: NAME ["AS" NAME] | "(" select ")" "AS" NAME
condition: comparison | condition "AND" comparison | condition "OR" comparison
comparison: sum ("=" | "<" | ">" | "<>" | "LIKE") sum | sum "IN" "(" select ")"
sum: product | sum ("+" | "-") product
product: atom | product ("*" | "/") atom
atom: NAME ["." NAME] | NAME "(" columns ")" | NUMBER | STRING | "(" sum ")"
NAME: /[a-z_][a-z0-9_]*/
NUMBER: /[0-9]+(\.[0-9]+)?/
STRING: /'[^']*'/
%ignore /[ \t\n]+/
"#;

pub const LANGUAGE: &str = r#"
start: function+
function: "fn" NAME "(" [NAME ("," NAME)*] ")" block
block: "{" statement* "}"
statement: "let" NAME "=" expression ";" | NAME "=" expression ";" | "return" expression ";" | expression ";"
    | "if" "(" expression ")" block ["else" block] | "while" "(" expression ")" block
expression: sum | expression ("==" | "<" | ">" | "&&") sum
sum: product | sum ("+" | "-") product
product: postfix | product ("*" | "/") postfix
postfix: atom | postfix "(" [expression ("," expression)*] ")" | postfix "[" expression "]" | postfix "." NAME
atom: NAME | NUMBER | STRING | "(" expression ")"
NAME: /[A-Za-z_][A-Za-z0-9_]*/
NUMBER: /[0-9]+/
STRING: /"([^"\\\n]|\\.)*"/
%ignore /[ \t\n]+/
%ignore /\/\/[^\n]*\n/
"#;

pub const WHOLE_LANGUAGE: &str = include_str!("language.lark");

const WORDS: [&str; 12] = [
    "total",
    "user_id",
    "price",
    "orders",
    "name",
    "count",
    "x",
    "created_at",
    "items",
    "value",
    "left",
    "city",
];

fn word(rng: &mut Rng) -> &'static str {
    WORDS[rng.usize(..WORDS.len())]
}

fn sum(rng: &mut Rng, depth: u32) -> String {
    match rng.u32(..if depth == 0 { 3 } else { 6 }) {
        0 => word(rng).to_owned(),
        1 => rng.u32(..1000).to_string(),
        2 => format!("{}.{}", word(rng), word(rng)),
        3 => format!("{}({})", word(rng), sum(rng, depth - 1)),
        4 => format!("({} - {})", sum(rng, depth - 1), sum(rng, depth - 1)),
        _ => format!("{} * {}", sum(rng, depth - 1), sum(rng, depth - 1)),
    }
}

fn select(rng: &mut Rng, depth: u32) -> String {
    let last = if depth > 0 && rng.bool() {
        format!("IN ({})", select(rng, depth - 1))
    } else {
        format!("LIKE '{} %'", word(rng))
    };
    let [a, b, c, d] = [(); 4].map(|()| sum(rng, 2));
    format!(
        "SELECT {a}, {b} AS {} FROM {} WHERE {c} > {d} AND {} {last}",
        word(rng),
        word(rng),
        word(rng)
    )
}

pub fn queries(rng: &mut Rng) -> String {
    (0..40).map(|_| select(rng, 2) + ";").collect::<Vec<_>>().join("\n")
}

fn block(rng: &mut Rng, depth: u32) -> String {
    let indent = "    ".repeat(3 - depth as usize);
    let statement = |_| match rng.u32(..if depth == 0 { 3 } else { 5 }) {
        0 => format!("{indent}let {} = {};\n", word(rng), sum(rng, 2)),
        1 => format!("{indent}// now update the {}\n{indent}return {};\n", word(rng), sum(rng, 2)),
        2 => format!("{indent}print(\"the {} is\", {});\n", word(rng), sum(rng, 1)),
        3 => format!("{indent}if ({} < {}) {}\n", sum(rng, 1), sum(rng, 1), block(rng, depth - 1)),
        _ => format!("{indent}while ({}) {}\n", sum(rng, 1), block(rng, depth - 1)),
    };
    format!("{{\n{}{}}}", (0..3).map(statement).collect::<String>(), &indent[4..])
}

pub fn program(rng: &mut Rng) -> String {
    (0..20)
        .map(|_| format!("fn {}({}) {}", word(rng), word(rng), block(rng, 2)))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn prose(rng: &mut Rng, words: usize) -> String {
    (0..words).map(|_| word(rng)).collect::<Vec<_>>().join(" ")
}

fn tool_schema(tool: usize) -> String {
    format!(
        r#"{{"type":"object","properties":{{"query_{tool}":{{"type":"string"}},"limit":{{"type":"integer"}}}},"required":["query_{tool}"],"additionalProperties":false}}"#
    )
}

pub fn tools() -> Result<Grammar> {
    let tool = |tool| {
        Ok(Tool::new(
            "<function=",
            format!("tool_{tool}>"),
            Grammar::from_json_schema(&tool_schema(tool))?,
        )
        .then("</function>"))
    };
    Ok(Grammar::from_tools(&(0..100).map(tool).collect::<Result<Vec<_>>>()?, CallCount::Any)?)
}

/// The same in llguidance's Lark, with the lazy lexeme that it has for triggers.
pub fn tools_in_lark() -> String {
    let calls: Vec<String> =
        (0..100).map(|tool| format!("\"tool_{tool}>\" %json {}", tool_schema(tool))).collect();
    format!(
        "start: (head call \"</function>\")* TEXT\nhead[lazy]: TEXT \"<function=\"\nTEXT: /(.|\\n)*/\ncall: {}\n",
        calls.join("\n  | ")
    )
}

pub fn tool_calls(rng: &mut Rng) -> String {
    let call = |_| {
        let tool = rng.usize(..100);
        format!(
            r#"{} <function=tool_{tool}>{{"query_{tool}": "{}", "limit": 5}}</function>"#,
            prose(rng, 15),
            prose(rng, 4)
        )
    };
    (0..30).map(call).collect::<String>() + " done"
}

/// An array of an enum of 10,000 strings, and one with 200 of them.
pub fn large_enum(rng: &mut Rng) -> (String, String) {
    let values: Vec<String> =
        (0..10_000).map(|index| format!("\"{} {index}\"", prose(rng, 2))).collect();
    let chosen: Vec<&str> = (0..200).map(|_| values[rng.usize(..values.len())].as_str()).collect();
    (
        format!(r#"{{"type":"array","items":{{"enum":[{}]}}}}"#, values.join(",")),
        format!("[{}]", chosen.join(", ")),
    )
}

/// A grammar in which each letter of a token leads to a stack of its own, and a text for it.
pub fn palindromes(rng: &mut Rng) -> (String, String) {
    let mirrored: String = ('a'..='z').map(|c| format!(r#" | "{c}" m "{c}""#)).collect();
    let half = prose(rng, 200).replace([' ', '_'], "");
    let text = format!("{half}#{}", half.chars().rev().collect::<String>());
    (format!("start: m\nm: \"#\"{mirrored}\n"), text)
}

/// At least 50 different values of an enum of 1,000, and a text with 60.
pub fn unique_values(rng: &mut Rng) -> (String, String) {
    let mut values: Vec<String> =
        (0..1000).map(|index| format!("\"{} {index}\"", word(rng))).collect();
    let items = format!(r#""items":{{"enum":[{}]}}"#, values.join(","));
    rng.shuffle(&mut values);
    (
        format!(r#"{{"type":"array",{items},"uniqueItems":true,"minItems":50}}"#),
        format!("[{}]", values[..60].join(", ")),
    )
}

/// An object with so many required keys, and a text with them in their order or shuffled.
pub fn required_keys(rng: &mut Rng, count: usize, is_shuffled: bool) -> (String, String) {
    let mut keys: Vec<String> =
        (0..count).map(|index| format!("\"{}_{index}\"", word(rng))).collect();
    let properties: Vec<String> =
        keys.iter().map(|key| format!(r#"{key}:{{"type":"string"}}"#)).collect();
    let (properties, required) = (properties.join(","), keys.join(","));
    if is_shuffled {
        rng.shuffle(&mut keys);
    }
    let pairs: Vec<String> =
        keys.iter().map(|key| format!("{key}: \"{}\"", prose(rng, 2))).collect();
    (
        format!(r#"{{"type":"object","properties":{{{properties}}},"required":[{required}]}}"#),
        format!("{{{}}}", pairs.join(", ")),
    )
}

/// Kinds of item, each with its schema and an array of 1,000 different ones.
pub fn distinct_items(rng: &mut Rng) -> Vec<(&'static str, &'static str, String)> {
    let mut array = |item: fn(&mut Rng) -> String| {
        let mut seen = HashSet::new();
        let items = std::iter::repeat_with(|| item(rng)).filter(|item| seen.insert(item.clone()));
        format!("[{}]", items.take(1000).collect::<Vec<_>>().join(", "))
    };
    vec![
        ("strings", r#"{"type":"string"}"#, array(|rng| format!("\"{}\"", prose(rng, 4)))),
        ("integers", r#"{"type":"integer"}"#, array(|rng| rng.u32(..100_000).to_string())),
        ("numbers", r#"{"type":"number"}"#, array(|rng| format!("{:.3}", rng.f64() * 100.0))),
        (
            "dates",
            r#"{"type":"string","format":"date"}"#,
            array(|rng| {
                format!("\"{}-{:02}-{:02}\"", rng.u32(1950..2030), rng.u32(1..13), rng.u32(1..29))
            }),
        ),
        (
            "objects",
            r#"{"type":"object","properties":{"name":{"type":"string"},"id":{"type":"integer"}},"required":["name","id"],"additionalProperties":false}"#,
            array(|rng| format!(r#"{{"name": "{}", "id": {}}}"#, prose(rng, 2), rng.u32(..1000))),
        ),
        (
            "arrays",
            r#"{"type":"array","items":{"type":"integer"}}"#,
            array(|rng| format!("[{}, {}]", rng.u32(..100), rng.u32(..100))),
        ),
    ]
}
