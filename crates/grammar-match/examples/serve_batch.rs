//! A decode loop with speculative decoding, for a batch in which only some requests have a grammar.
//! The model and its drafter are random, so whatever is valid in the output is the masks' doing.

use std::error::Error;

use fastrand::Rng;
use grammar_match::{Compiler, Grammar, Matcher, Vocabulary, fill_batch};
use logits_mask::{BatchPlan, Bitmask, Logits};

const EOS: u32 = 0;
const MAX_TOKENS: usize = 40;
const SCHEMA: &str = r#"{"type": "object", "required": ["city", "days"], "additionalProperties": false,
    "properties": {"city": {"type": "string"}, "days": {"type": "array", "items": {"type": "integer"}}}}"#;

struct Request {
    id: &'static str,
    matcher: Option<Matcher>,
    output: Vec<u32>,
    drafts: Vec<u32>,
}

impl Request {
    fn is_running(&self) -> bool {
        self.output.last() != Some(&EOS) && self.output.len() < MAX_TOKENS
    }
}

/// One step of the batch, which gives each request at least one more token.
fn step(batch: &mut [&mut Request], size: usize, rng: &mut Rng) -> Result<(), Box<dyn Error>> {
    for request in batch.iter_mut() {
        let forced = request.matcher.as_mut().map_or(Ok(Vec::new()), Matcher::forced_bytes)?;
        request.drafts =
            forced.into_iter().map(u32::from).chain([rng.u32(32..127)]).take(3).collect();
    }
    let shape = |request: &&mut Request| (request.id, request.drafts.len());
    let plan = BatchPlan::new(
        batch.iter().map(shape),
        batch.iter().filter(|request| request.matcher.is_some()).map(shape),
    )?;

    let mut bitmask = vec![0; plan.mask_rows() * size.div_ceil(32)];
    let constrained = batch
        .iter_mut()
        .filter_map(|request| Some((request.matcher.as_mut()?, &request.drafts[..])));
    for result in fill_batch(constrained, &mut bitmask)? {
        result?;
    }
    let mut logits: Vec<f32> = (0..plan.logit_rows() * size).map(|_| rng.f32()).collect();
    plan.apply(Bitmask::new(&bitmask, size.div_ceil(32))?, Logits::new(&mut logits, size)?)?;

    let mut rows = logits.chunks(size);
    for request in batch {
        let own: Vec<&[f32]> = rows.by_ref().take(request.drafts.len() + 1).collect();
        for (position, row) in own.into_iter().enumerate() {
            let token =
                (0..size).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or_default() as u32;
            request.matcher.as_mut().map_or(Ok(()), |matcher| matcher.accept(token))?;
            request.output.push(token);
            // The later rows assumed this draft.
            if request.drafts.get(position) != Some(&token) || !request.is_running() {
                break;
            }
        }
    }
    Ok(())
}

fn serve(seed: u64) -> Result<Vec<String>, Box<dyn Error>> {
    let vocabulary = Vocabulary::builder()
        .tokens((32..127u8).map(|byte| ([byte], u32::from(byte))))
        .eos([EOS])
        .build()?;
    let (size, rng) = (vocabulary.size(), &mut Rng::with_seed(seed));
    let compiler = Compiler::new(vocabulary);
    let grammars = [
        ("json", Some(Grammar::from_json_schema(SCHEMA)?)),
        ("free", None),
        ("choice", Some(Grammar::from_choices(["yes", "no"])?)),
    ];
    let mut requests = Vec::new();
    for (id, grammar) in grammars {
        let mut matcher = grammar
            .map(|grammar| compiler.compile(&grammar))
            .transpose()?
            .map(|grammar| grammar.matcher());
        matcher.as_mut().map_or(Ok(()), |matcher| matcher.set_token_budget(MAX_TOKENS))?;
        requests.push(Request { id, matcher, output: Vec::new(), drafts: Vec::new() });
    }
    while requests.iter().any(Request::is_running) {
        step(
            &mut requests.iter_mut().filter(|request| request.is_running()).collect::<Vec<_>>(),
            size,
            rng,
        )?;
    }
    let text = |request: &Request| {
        request
            .output
            .iter()
            .filter(|&&token| token != EOS)
            .filter_map(|&token| char::from_u32(token))
            .collect()
    };
    Ok(requests.iter().map(text).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    serve(1)?.iter().for_each(|text| println!("{text:?}"));
    Ok(())
}

#[test]
fn constrained_requests_get_whole_matches() {
    let validator = jsonschema::validator_for(&serde_json::from_str(SCHEMA).unwrap()).unwrap();
    for seed in 0..50 {
        let texts = serve(seed).unwrap();
        assert!(validator.is_valid(&serde_json::from_str(&texts[0]).unwrap()), "{texts:?}");
        assert!(["yes", "no"].contains(&texts[2].as_str()), "{texts:?}");
    }
}
