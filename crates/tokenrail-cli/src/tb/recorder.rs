//! Writes the lines of `tokenrail tb log` to a run.

use anyhow::Result;
use tokenrail::tb_logger::Logger;

use super::line::Line;

pub struct Recorder {
    logger: Logger,
    has_new_hparams: bool,
}

impl Recorder {
    pub fn new(logger: Logger) -> Self {
        Self { logger, has_new_hparams: false }
    }

    pub fn record(&mut self, line: Line) -> Result<()> {
        if let Some(hparams) = &line.hparams {
            let columns = line.metrics.iter().map(|(name, _)| name);
            self.logger.log_hyperparams_with_metrics(hparams, columns)?;
            self.has_new_hparams = true;
        }
        Ok(self.logger.log_metrics(line.metrics, line.step)?)
    }

    /// Call it before waiting: the next line may be hours away, and this process may be killed first.
    pub fn pause(&mut self) -> Result<()> {
        match std::mem::take(&mut self.has_new_hparams) {
            true => Ok(self.logger.save()?),
            false => Ok(self.logger.writer()?.flush()?),
        }
    }

    pub fn finish(self, is_success: bool) -> Result<()> {
        Ok(self.logger.finalize(if is_success { "success" } else { "failed" })?)
    }
}
