//! Trains a small model, and can be killed and started again at any moment.
//!
//! ```sh
//! cargo build -p tb-logger --example resume
//! timeout -s KILL 1 target/debug/examples/resume /tmp/run 5000
//! target/debug/examples/resume /tmp/run 5000
//! tensorboard --logdir /tmp/run/logs
//! ```

use std::error::Error;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_nn::{Module, Optimizer, SGD, VarBuilder, VarMap, linear, loss};
use ckpt_store::{Checkpoint, Store};
use tb_logger::{Histogram, Logger, Writer};

const LEARNING_RATE: f64 = 0.05;
const HIDDEN: usize = 16;
const CHECKPOINT_EVERY: i64 = 50;

/// Trains up to step `steps`, from the last checkpoint in `folder`.
pub fn train(folder: &Path, steps: i64) -> Result<(), Box<dyn Error>> {
    let variables = VarMap::new();
    let builder = VarBuilder::from_varmap(&variables, DType::F32, &Device::Cpu);
    let hidden = linear(1, HIDDEN, builder.pp("hidden"))?;
    let output = linear(HIDDEN, 1, builder.pp("output"))?;
    let mut optimizer = SGD::new(variables.all_vars(), LEARNING_RATE)?;
    let x = (Tensor::arange(-32f32, 32.0, &Device::Cpu)?.unsqueeze(1)? / 10.0)?;
    let y = x.sin()?;

    let store = Store::open(folder.join("checkpoints"))?;
    let mut first = 0;
    if let Some(resumed) = store.resume()? {
        resumed.skipped.iter().for_each(|damage| eprintln!("warning: {damage}"));
        resumed.checkpoint.weights().restore(&variables)?;
        first = i64::try_from(resumed.index)?;
    }
    println!("starting at step {first}");

    // The killed run may have logged past its last checkpoint. The purge step hides those points.
    let options = Writer::options().purge_step(first);
    let logger = Logger::builder(folder.join("logs"))
        .name("sine")
        .version(0)
        .writer_options(options)
        .build()?;
    let settings = serde_json::json!({"learning_rate": LEARNING_RATE, "model": {"hidden": HIDDEN}});
    logger.log_hyperparams_with_metrics(&settings, ["loss"])?;

    for step in first..steps {
        let loss = loss::mse(&output.forward(&hidden.forward(&x)?.tanh()?)?, &y)?;
        optimizer.backward_step(&loss)?;
        logger.log_metrics([("loss", loss.to_scalar::<f32>()?)], step)?;

        if (step + 1) % CHECKPOINT_EVERY == 0 {
            let weights = hidden.weight().flatten_all()?.to_vec1::<f32>()?;
            logger.writer()?.add_histogram("hidden/weight", &Histogram::new(&weights)?, step)?;
            // The log goes first: a checkpoint ahead of it would leave a gap in the curve.
            logger.save()?;
            store.save(u64::try_from(step + 1)?, Checkpoint::from_var_map(&variables))?;
        }
    }
    Ok(logger.finalize("success")?)
}

fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().collect::<Vec<_>>()[..] {
        [_, folder, steps] => train(Path::new(folder), steps.parse()?),
        _ => Err("usage: resume FOLDER STEPS".into()),
    }
}
