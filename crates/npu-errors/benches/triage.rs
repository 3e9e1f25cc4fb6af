//! Triage of 1 GiB logs, beside ripgrep counting the same lines.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use npu_errors::Triage;

const PATTERN: &str = r"\[ERROR\] [0-9:-]* \(PID:\d*, Device:-?\d*, RankID:-?\d*\) ERR\d{5}";
const ROUNDS: usize = 7;

fn write_log(path: &Path, lines_per_error: u64) -> std::io::Result<()> {
    let mut log = BufWriter::new(File::create(path)?);
    let (mut size, mut step) = (0, 0u64);
    while size < 1 << 30 {
        let (rank, minute, second) = (step / lines_per_error % 1000, step / 60 % 60, step % 60);
        let line = match step % lines_per_error {
            0 => format!(
                "[rank{rank}]: [ERROR] 2026-03-01-14:{minute:02}:{second:02} (PID:{}, Device:{}, \
                 RankID:{rank}) ERR02200 DIST call hccl api failed\n",
                4000 + rank,
                rank % 8
            ),
            _ => format!(
                "[rank{rank}]: [INFO] 2026-03-01 14:{minute:02}:{second:02} iteration {step} | \
                 learning rate: 3.0E-04 | lm loss: 2.{:04} | grad norm: 0.812\n",
                step % 9973
            ),
        };
        log.write_all(line.as_bytes())?;
        (size, step) = (size + line.len(), step + 1);
    }
    log.into_inner()?.sync_all()
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("job.log");
    for lines_per_error in [10_000, 100, 1] {
        write_log(&path, lines_per_error)?;
        let (mut ours, mut theirs) = (f64::MAX, f64::MAX);
        for _ in 0..ROUNDS {
            let start = Instant::now();
            let mut triage = Triage::new();
            triage.read_path(&path, |problem| panic!("{problem}"))?;
            let count: u64 = triage.finish().counts.values().sum();
            ours = ours.min(start.elapsed().as_secs_f64());

            let start = Instant::now();
            let output = Command::new("rg").args(["--count", PATTERN]).arg(&path).output();
            let output = output.map_err(|error| format!("cannot run ripgrep: {error}"))?;
            theirs = theirs.min(start.elapsed().as_secs_f64());
            assert_eq!(str::from_utf8(&output.stdout)?.trim(), count.to_string());
        }
        let ratio = ours / theirs;
        println!(
            "1 error in {lines_per_error} lines: triage {ours:.3} s, ripgrep {theirs:.3} s, ratio {ratio:.2}"
        );
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!("peak memory: {}", peak.map_or("not known on this system", str::trim));
    Ok(())
}
