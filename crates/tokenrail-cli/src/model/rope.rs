//! Rotary position embeddings, and the ways of stretching them over a longer context.

use std::f64::consts::TAU;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use candle_core::{Device, Tensor};
use serde_json::Value;

#[derive(Default)]
pub struct Rope {
    /// Radians per position, for each pair of a head's dimensions.
    frequencies: Vec<f32>,
}

impl Rope {
    pub fn from_config(config: &Value, head_dim: usize) -> Result<Self> {
        // transformers 5 moved `rope_scaling` and `rope_theta` into `rope_parameters`.
        let scaling = match &config["rope_scaling"] {
            Value::Null => &config["rope_parameters"],
            scaling => scaling,
        };
        let theta = scaling["rope_theta"].as_f64().or(config["rope_theta"].as_f64());
        let theta = theta.unwrap_or(10_000.0);
        let unscaled = (0..head_dim).step_by(2).map(|i| theta.powf(-(i as f64) / head_dim as f64));

        let number = |name: &str| {
            scaling[name].as_f64().with_context(|| format!("the rope scaling has no `{name}`"))
        };
        let kind = scaling["rope_type"].as_str().or(scaling["type"].as_str());
        let frequencies = match kind.unwrap_or("default") {
            // Dynamic scaling starts only past `max_position_embeddings`, where we stop.
            "default" | "dynamic" => unscaled.map(|frequency| frequency as f32).collect(),
            "linear" => {
                let factor = number("factor")?;
                unscaled.map(|frequency| (frequency / factor) as f32).collect()
            }
            "llama3" => {
                let (factor, trained) =
                    (number("factor")?, number("original_max_position_embeddings")?);
                let (low, high) = (number("low_freq_factor")?, number("high_freq_factor")?);
                let scale = |frequency: f64| {
                    let turns = trained * frequency / TAU;
                    let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
                    (frequency * (kept + (1.0 - kept) / factor)) as f32
                };
                unscaled.map(scale).collect()
            }
            other => bail!("the rope scaling `{other}` is not supported"),
        };
        Ok(Self { frequencies })
    }

    pub fn at(&self, positions: Range<usize>) -> candle_core::Result<Rotation> {
        let shape = (positions.len(), self.frequencies.len());
        let angles = positions.flat_map(|at| self.frequencies.iter().map(move |f| at as f32 * f));
        let angles = Tensor::from_vec(angles.collect(), shape, &Device::Cpu)?;
        Ok(Rotation { cos: angles.cos()?, sin: angles.sin()? })
    }
}

/// The rotations of a run of positions.
pub struct Rotation {
    cos: Tensor,
    sin: Tensor,
}

impl Rotation {
    /// Rotates a `[heads, positions, head_dim]` tensor.
    pub fn apply(&self, heads: &Tensor) -> candle_core::Result<Tensor> {
        candle_nn::rotary_emb::rope(&heads.unsqueeze(0)?, &self.cos, &self.sin)?.squeeze(0)
    }
}
