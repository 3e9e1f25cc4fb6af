//! JSON Schema against labelled data and an independent validator.

use std::collections::BTreeMap;

use fastrand::Rng;
use grammar_convert::{Reader, Syntax, Whitespace};
use grammar_match::{Compiler, Recognizer};
use jsonschema::Validator;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use test_oracles::cases::{self, Case};

use crate::random_schema;
use crate::vocabularies::{self, sample};

/// `TOKENRAIL_THOROUGH=1` samples every schema, and twenty times as many random ones.
fn is_thorough() -> bool {
    std::env::var_os("TOKENRAIL_THOROUGH").is_some()
}

fn read(folder: &str) -> Vec<Case> {
    let mut cases =
        test_oracles::shared_data(folder).map_or(Vec::new(), |path| cases::read(&path).unwrap());
    if let Some(draft) =
        folder.strip_prefix("json-schema-suite/draft").filter(|draft| draft.len() == 1)
    {
        for case in cases.iter_mut().filter(|case| case.schema.starts_with("{\"")) {
            case.schema.insert_str(
                1,
                &format!(r#""$schema": "http://json-schema.org/draft-0{draft}/schema#", "#),
            );
        }
    }
    cases
}

/// How many of the case's instances are right, or `None` if the schema is refused.
fn right(reader: &Reader, case: &Case) -> Option<usize> {
    let recognizer =
        Recognizer::new(&reader.clone().syntax(Syntax::JsonSchema).read(&case.schema).ok()?)
            .ok()?;
    let is_right = |(text, is_valid): &&(String, bool)| {
        let is_accepted = recognizer.mismatch(text).unwrap().is_none();
        // RFC 1123 takes any `xn--` label. Only IDNA asks what it decodes to.
        let is_punycode = case.name.contains("hostname") && text.to_lowercase().contains("xn--");
        assert!(*is_valid || !is_accepted || is_punycode, "{} accepts {text}", case.name);
        is_accepted == *is_valid
    };
    Some(case.instances.iter().filter(is_right).count())
}

/// Checks that the cases with a wrong answer are just those that `expected_failures/` lists. With
/// `TOKENRAIL_BLESS=1` it writes the list instead, for a change that is meant to alter it.
fn check_failures(reader: &Reader, folder: &str, name: &str) {
    let cases = read(folder);
    let (mut failures, mut failing, mut all_right) = (String::new(), 0, 0);
    for case in &cases {
        let (right, total) = (right(reader, case), case.instances.len());
        all_right += right.unwrap_or(0);
        failing += usize::from(right != Some(total));
        match right {
            None => failures += &format!("{}: refused\n", case.name),
            Some(right) if right < total => {
                failures += &format!("{}: {} of {total} wrong\n", case.name, total - right)
            }
            Some(_) => {}
        }
    }
    let total: usize = cases.iter().map(|case| case.instances.len()).sum();
    println!(
        "{name}: {} of {} schemas and {all_right} of {total} instances are right",
        cases.len() - failing,
        cases.len()
    );
    if cases.is_empty() {
        return;
    }
    let path =
        format!("{}/tests/matching/expected_failures/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("TOKENRAIL_BLESS").is_some() {
        std::fs::write(&path, &failures).unwrap();
    }
    let expected = std::fs::read_to_string(path).unwrap();
    let only_in = |a: &str, b: &str| -> Vec<String> {
        a.lines().filter(|line| !b.lines().any(|other| other == *line)).map(str::to_owned).collect()
    };
    let mended = only_in(&expected, &failures);
    let new = only_in(&failures, &expected);
    assert!(
        new.is_empty() && mended.is_empty(),
        "not listed: {new:#?}\nlisted, but not so: {mended:#?}"
    );
}

#[test]
fn maskbench_for_validation() {
    check_failures(&Reader::for_validation(), "maskbench", "maskbench");
}

#[test]
fn maskbench_for_generation() {
    check_failures(&Reader::for_generation(), "maskbench", "maskbench-generation");
}

/// The same JSON with the keys of each object in a random order.
fn shuffled(text: &str, rng: &mut Rng) -> String {
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) {
        let items: Vec<String> = items.iter().map(|item| shuffled(item.get(), rng)).collect();
        return format!("[{}]", items.join(", "));
    }
    let Ok(members) = serde_json::from_str::<BTreeMap<String, &RawValue>>(text) else {
        return text.to_owned();
    };
    let mut members: Vec<String> = members
        .iter()
        .map(|(key, value)| format!("{}: {}", json!(key), shuffled(value.get(), rng)))
        .collect();
    rng.shuffle(&mut members);
    format!("{{{}}}", members.join(", "))
}

#[test]
fn maskbench_with_shuffled_keys() {
    let (cases, rng) = (read("maskbench"), &mut Rng::with_seed(0));
    let (mut passing, mut still_passing) = (0, 0);
    for case in &cases {
        let grammar = Reader::for_validation().syntax(Syntax::JsonSchema).read(&case.schema);
        let Ok(Ok(recognizer)) = grammar.as_ref().map(Recognizer::new) else { continue };
        let is_right = |text: &str, is_valid: bool| {
            let is_accepted = recognizer.mismatch(text).unwrap().is_none();
            assert!(is_valid || !is_accepted, "{} accepts {text}", case.name);
            is_accepted == is_valid
        };
        let (mut passes, mut still_passes) = (true, true);
        for (text, is_valid) in &case.instances {
            passes &= is_right(text, *is_valid);
            still_passes &= is_right(&shuffled(text, rng), *is_valid);
        }
        passing += usize::from(passes);
        still_passing += usize::from(still_passes);
    }
    println!("any order: {passing} of {} schemas pass, {still_passing} shuffled", cases.len());
    assert!(still_passing * 1000 >= passing * 995 && passing * 100 >= cases.len() * 97);
}

#[test]
fn official_suites() {
    for suite in ["draft2020-12", "draft7", "draft4", "formats"] {
        check_failures(&Reader::for_validation(), &format!("json-schema-suite/{suite}"), suite);
    }
}

/// The validator reads numbers as `f64`, so it cannot judge those that change in one.
fn has_long_number(text: &str) -> bool {
    let mut numbers = text.split(|c: char| !matches!(c, '0'..='9' | '.' | 'e' | 'E' | '+' | '-'));
    numbers.any(|number| {
        let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
        number.parse::<f64>().is_ok()
            && (mantissa.len() > 15
                || !exponent.parse::<i32>().is_ok_and(|exponent| exponent.abs() < 15))
    })
}

/// Returns how many documents were judged.
fn check_samples(
    compiler: &Compiler,
    schema: &str,
    validator: &Validator,
    rng: &mut Rng,
    failures: &mut Vec<String>,
) -> usize {
    let whitespace = if rng.u8(..4) == 0 { Whitespace::Flexible } else { Whitespace::Compact };
    let is_for_generation = rng.bool();
    let reader = match (is_for_generation, rng.u8(..4)) {
        (true, 0) => Reader::for_generation().strict_objects(false).plain_integers(false),
        (true, _) => Reader::for_generation(),
        (false, choice) => {
            Reader::for_validation().any_order(choice < 2).strict_objects(choice == 0)
        }
    };
    let reader = reader.syntax(Syntax::JsonSchema).whitespace(whitespace);
    let Ok(Ok(grammar)) = reader.read(schema).map(|grammar| compiler.compile(&grammar)) else {
        return 0;
    };
    let documents = [0, 5, 20, 60, 200]
        .map(|steps| sample(grammar.matcher(), compiler.vocabulary(), rng, steps));
    let judged = documents.iter().filter(|text| !has_long_number(text)).inspect(|text| {
        if let Err(error) = validator.validate(&serde_json::from_str(text).unwrap()) {
            failures.push(format!("{:.300} gives {text}: {error}", schema));
        }
    });
    judged.count()
}

#[test]
fn documents_sampled_from_real_schemas_are_valid() {
    let (compiler, mut failures, mut judged, mut schemas) =
        (Compiler::new(vocabularies::json()), Vec::new(), 0, 0);
    let folders = [
        "maskbench",
        "json-schema-suite/draft2020-12",
        "json-schema-suite/draft7",
        "json-schema-suite/draft4",
        "json-schema-suite/formats",
    ];
    for (seed, case) in
        (0..).zip(folders.into_iter().flat_map(read)).step_by(if is_thorough() { 1 } else { 6 })
    {
        let schema = serde_json::from_str(&case.schema).unwrap();
        if let Ok(validator) = jsonschema::options().should_validate_formats(true).build(&schema) {
            judged += check_samples(
                &compiler,
                &case.schema,
                &validator,
                &mut Rng::with_seed(seed),
                &mut failures,
            );
            schemas += 1;
        }
    }
    println!("{judged} documents of {schemas} schemas");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(judged >= 3 * schemas);
}

#[test]
fn random_schemas_agree_with_the_validator() {
    let (compiler, mut failures, mut refused) =
        (Compiler::new(vocabularies::json()), Vec::new(), 0);
    let count = if is_thorough() { 20_000 } else { 1000 };
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let schema: Value = random_schema::schema(rng, 2);
        let validator = jsonschema::validator_for(&schema).unwrap();
        let Ok(grammar) = Reader::for_validation().read(&schema.to_string()) else {
            refused += 1;
            continue;
        };
        let recognizer = Recognizer::new(&grammar).unwrap();
        let is_exact = !grammar.warnings().iter().any(|warning| warning.narrows());
        for value in (0..60).map(|_| random_schema::value(rng, 2)) {
            let is_accepted = recognizer.mismatch(value.to_string()).unwrap().is_none();
            if is_accepted != validator.is_valid(&value) && (is_accepted || is_exact) {
                failures.push(format!("{schema}: {value} is accepted: {is_accepted}"));
                break;
            }
        }
        check_samples(&compiler, &schema.to_string(), &validator, rng, &mut failures);
    }
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(refused <= count / 100);
}
