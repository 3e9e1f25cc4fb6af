//! A durable save beside a raw write and fsync of the same bytes.
//!
//! `cargo bench -p ckpt-store -- [MIB...]`; the default sizes are 512 and 5120. Files go under
//! `target/`, because the temporary folder may not be on a disk.

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::time::Instant;

use ckpt_store::{Checkpoint, Dtype, Store, TensorView};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TENSOR_MIB: usize = 16;

fn main() -> Result<()> {
    // `cargo test --benches` runs this without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return compare(TENSOR_MIB, 1);
    }
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let sizes = if sizes.is_empty() { vec![512, 5120] } else { sizes };
    sizes.into_iter().try_for_each(|mib| compare(mib, if mib > 1024 { 5 } else { 9 }))
}

fn compare(mib: usize, rounds: usize) -> Result<()> {
    let mut noise = vec![0; TENSOR_MIB << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let tensors = vec![noise; mib.div_ceil(TENSOR_MIB)];
    let checkpoint = || -> Result<Checkpoint<'_>> {
        let views = tensors.iter().enumerate().map(|(layer, data)| {
            Ok((format!("layer.{layer}"), TensorView::new(Dtype::F32, vec![data.len() / 4], data)?))
        });
        Ok(Checkpoint::new(views.collect::<Result<Vec<_>>>()?))
    };

    let (mut raw, mut save, mut load, mut extra_kib) = (vec![], vec![], vec![], None);
    for round in 0..rounds {
        for is_raw in [round % 2 == 0, round % 2 == 1] {
            let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
            if is_raw {
                raw.push(seconds(|| {
                    let mut file = File::create(folder.path().join("raw"))?;
                    tensors.iter().try_for_each(|data| file.write_all(data))?;
                    Ok(file.sync_all()?)
                })?);
            } else {
                let store = Store::open(folder.path())?;
                let before = fs::write("/proc/self/clear_refs", "5").ok().and_then(|()| peak_kib());
                save.push(seconds(|| Ok(store.save(0, checkpoint()?.score(1.0))?))?);
                extra_kib = extra_kib.max(
                    peak_kib().zip(before).map(|(after, before)| after.saturating_sub(before)),
                );
                load.push(seconds(|| Ok(store.load(0)?))?);
            }
            // Freeing the blocks must not be charged to the next contender.
            folder.close()?;
            File::open(env!("CARGO_TARGET_TMPDIR")).and_then(|parent| parent.sync_all()).ok();
        }
    }

    println!("{mib} MiB, {rounds} rounds: median (minimum to maximum)");
    let raw = report("raw write and fsync", raw);
    let save = report("save, recent and best", save);
    report("load and verify, cached", load);
    println!("  save / raw               {:.2}", save / raw);
    if let Some(kib) = extra_kib {
        println!("  extra memory of a save   {kib} KiB");
    }
    Ok(())
}

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

fn report(label: &str, mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    let median = times[times.len() / 2];
    println!("  {label:24} {median:.3} s ({:.3} to {:.3})", times[0], times[times.len() - 1]);
    median
}

/// The peak resident size since `clear_refs` reset it. Linux only.
fn peak_kib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()
}
