//! Times logits-mask beside a plain fill and xgrammar's kernel. Its arguments are the command that
//! runs `xgrammar_kernel.py`.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use logits_mask::{BatchPlan, Bitmask, Logit, Logits, TokenMask};

const WIDTH: usize = 128_256;
const MASK_FILE: &str = "target/mask-words.bin";

/// Sends the peer a line, and gives its answer.
type Ask<'a> = dyn FnMut(&str) -> Result<String> + 'a;

fn main() -> Result<()> {
    let mut command = Command::new(env::args_os().nth(1).context("name the peer's command")?);
    command.args(env::args_os().skip(2)).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut peer = command.spawn()?;
    let (mut input, output) = peer.stdin.take().zip(peer.stdout.take()).context("no pipes")?;
    let mut answers = BufReader::new(output).lines();
    let mut ask = |line: &str| {
        writeln!(input, "{line}")?;
        Ok(answers.next().context("the peer has stopped")??)
    };
    println!(
        "| type | rows | allowed | ours, µs | fill, µs | xgrammar, µs | ours/fill | xgrammar/ours |"
    );
    compare("float32", -1.5_f32, &mut ask)?;
    compare("bfloat16", half::bf16::from_f32(-1.5), &mut ask)?;
    drop(input);
    peer.wait()?;
    Ok(())
}

fn compare<L: Logit>(dtype: &str, value: L, ask: &mut Ask<'_>) -> Result<()> {
    let (mut random, mut product) = (fastrand::Rng::with_seed(0), 1.0);
    for (rows, share) in [1, 64].into_iter().flat_map(|n| [(n, 0.1), (n, 50.0), (n, 97.0)]) {
        let mut mask = TokenMask::none(rows * WIDTH);
        (0..mask.len() as u32)
            .filter(|_| random.f32() * 100.0 < share)
            .for_each(|id| mask.allow(id));
        fs::write(
            MASK_FILE,
            mask.words().iter().flat_map(|w| w.to_ne_bytes()).collect::<Vec<_>>(),
        )?;
        let requests = (0..rows).map(|id| (id, 0));
        let plan = BatchPlan::new(requests.clone(), requests)?;
        let bitmask = Bitmask::new(mask.words(), WIDTH / 32)?;
        let mut logits = vec![value; mask.len()];

        let [mut ours, mut fill, mut theirs] = [f64::INFINITY; 3];
        for _ in 0..5 {
            for _ in 0..10 + 100 / rows {
                let start = Instant::now();
                plan.apply(bitmask, Logits::new(black_box(&mut logits), WIDTH)?)?;
                let middle = Instant::now();
                black_box(&mut logits).fill(value);
                fill = fill.min(middle.elapsed().as_secs_f64() * 1e6);
                ours = ours.min((middle - start).as_secs_f64() * 1e6);
            }
            let answer = ask(&format!("{dtype} {rows} {MASK_FILE}"))?;
            let (seconds, allowed) = answer.split_once(' ').context("the peer's answer")?;
            ensure!(allowed.parse() == Ok(mask.count()), "xgrammar read another mask");
            theirs = theirs.min(seconds.parse::<f64>()? * 1e6);
        }
        let (over_fill, speedup) = (ours / fill, theirs / ours);
        print!("| {dtype} | {rows} | {share}% | {ours:.1} | {fill:.1} | {theirs:.1} ");
        println!("| {over_fill:.2} | {speedup:.1} |");
        product *= speedup;
    }
    println!("{dtype}: {:.1} times as fast as xgrammar, geometric mean", product.powf(1.0 / 6.0));
    Ok(())
}
