//! Times one engine on one grammar and its instances.

use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::engines::{Engine, Source};
use crate::tokenizer::Tokenizer;

#[derive(Serialize)]
pub struct Instance {
    /// As the tokenizer encodes the text, and then EOS.
    pub tokens: Vec<u32>,
    pub is_valid: bool,
}

impl Instance {
    pub fn new(tokenizer: &Tokenizer, text: &str, is_valid: bool) -> Self {
        let mut tokens = tokenizer.environment.tokenize(text);
        tokens.push(tokenizer.environment.eos_token());
        Self { tokens, is_valid }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Run {
    /// Why the grammar was refused, when it was compiled or later.
    pub error: Option<String>,
    pub valid_refused: bool,
    pub invalid_accepted: bool,
    pub first_mask_us: f64,
    pub steps_us: Vec<f64>,
    /// How many of the steps are those of the first instance.
    pub cold_steps: usize,
    pub memory_bytes: usize,
}

impl Run {
    pub fn passes(&self) -> bool {
        self.error.is_none() && !self.valid_refused && !self.invalid_accepted
    }
}

pub fn replay<E: Engine>(engine: &E, source: Source, instances: &[Instance]) -> Run {
    let mut run = Run::default();
    run.steps_us.reserve(instances.iter().map(|instance| instance.tokens.len()).sum());
    run.error = time(engine, source, instances, &mut run).err().map(|error| error.to_string());
    run
}

fn time<E: Engine>(
    engine: &E,
    source: Source,
    instances: &[Instance],
    run: &mut Run,
) -> Result<()> {
    let microseconds = |clock: Instant| clock.elapsed().as_secs_f64() * 1e6;
    let mut mask = vec![-1; engine.mask_words()];
    let clock = Instant::now();
    let grammar = engine.compile(source)?;
    let mut request = engine.start(&grammar)?;
    E::fill(&mut request, &mut mask)?;
    run.first_mask_us = microseconds(clock);

    for (number, instance) in instances.iter().enumerate() {
        if number > 0 {
            request = engine.start(&grammar)?;
        }
        let mut is_accepted = true;
        for (position, &token) in instance.tokens.iter().enumerate() {
            // The very first mask has been timed already, so its step is not counted.
            let is_step = number + position > 0;
            let clock = Instant::now();
            if is_step {
                E::fill(&mut request, &mut mask)?;
            }
            is_accepted = mask[token as usize / 32] >> (token % 32) & 1 == 1;
            if is_accepted {
                E::accept(&mut request, token)?;
            }
            run.steps_us.extend(is_step.then(|| microseconds(clock)));
            if !is_accepted {
                break;
            }
        }
        run.valid_refused |= instance.is_valid && !is_accepted;
        run.invalid_accepted |= !instance.is_valid && is_accepted;
        if number == 0 {
            run.cold_steps = run.steps_us.len();
        }
    }
    run.memory_bytes = E::memory_bytes(&grammar);
    Ok(())
}
