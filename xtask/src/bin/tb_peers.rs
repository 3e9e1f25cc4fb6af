//! tb-logger's scalars beside tensorboard-rs's and PyTorch's, and its memory over a long run.
//!
//! The arguments are the command that times PyTorch.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tb_logger::{Data, Reader, Writer};
use tensorboard_rs::summary_writer::SummaryWriter;

const ROUNDS: usize = 5;
const TAG: &str = "train/loss";

fn ours(folder: &Path, count: usize) -> Result<f64> {
    let start = Instant::now();
    let writer = Writer::create(folder)?;
    (0..count).try_for_each(|step| writer.add_scalar(TAG, step as f32, step as i64))?;
    writer.flush()?;
    drop(writer);
    Ok(start.elapsed().as_secs_f64())
}

fn tensorboard_rs(folder: &Path, count: usize) -> Result<f64> {
    let start = Instant::now();
    let mut writer = SummaryWriter::new(folder);
    (0..count).for_each(|step| writer.add_scalar(TAG, step as f32, step));
    writer.flush();
    // Its flush does not wait, but dropping it does.
    drop(writer);
    Ok(start.elapsed().as_secs_f64())
}

fn pytorch(folder: &Path, count: usize) -> Result<f64> {
    let mut command = Command::new(env::args().nth(1).context("no command for PyTorch")?);
    let output = command.args(env::args().skip(2)).arg(folder).arg(count.to_string()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(str::from_utf8(&output.stdout)?.trim().parse()?)
}

/// Checks that every scalar arrived, removes the folder, and gives the time that reading took.
fn read_back(folder: &Path, count: usize) -> Result<f64> {
    let (start, mut found) = (Instant::now(), 0);
    for entry in Reader::open(fs::read_dir(folder)?.next().context("no event file")??.path())? {
        ensure!(entry?.data == Data::Scalar(found as f64), "scalar {found} is wrong");
        found += 1;
    }
    let seconds = start.elapsed().as_secs_f64();
    ensure!(found == count, "{found} of {count} scalars arrived");
    fs::remove_dir_all(folder)?;
    Ok(seconds)
}

fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.map_or("not known on this system", str::trim).to_owned()
}

fn main() -> Result<()> {
    let folder = &env::temp_dir().join(format!("tb-peers-{}", std::process::id()));
    // Memory comes first, because the peak never falls.
    for count in [100_000, 1_000_000, 10_000_000] {
        ours(folder, count)?;
        let written = peak_memory();
        let rate = count as f64 / read_back(folder, count)?;
        println!("{count} scalars: peak {written} written, {} read, at {rate:.0}/s", peak_memory());
    }

    type Timer = fn(&Path, usize) -> Result<f64>;
    let contenders: [(&str, Timer, usize); 3] = [
        ("tb-logger", ours, 1_000_000),
        ("tensorboard-rs", tensorboard_rs, 1_000_000),
        ("PyTorch", pytorch, 20_000),
    ];
    let mut rates = [[0.0; ROUNDS]; 3];
    for round in 0..ROUNDS {
        for (rates, (_, time, count)) in rates.iter_mut().zip(contenders) {
            rates[round] = count as f64 / time(folder, count)?;
            read_back(folder, count)?;
        }
    }
    rates.iter_mut().for_each(|rates| rates.sort_by(f64::total_cmp));
    for (theirs, (name, ..)) in rates.iter().zip(contenders) {
        let (median, best) = (theirs[ROUNDS / 2], theirs[ROUNDS - 1]);
        let ratio = rates[0][ROUNDS / 2] / median;
        println!("{name}: median {median:.0}/s, best {best:.0}/s; tb-logger is {ratio:.1} times");
    }
    Ok(())
}
