//! A model's `config.json`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::files::read_json;
use super::rope::Rope;

/// What is absent takes the default of transformers' `LlamaConfig`.
#[derive(Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: Option<usize>,
    rms_norm_eps: Option<f32>,
    #[serde(default)]
    pub attention_bias: bool,
    #[serde(default)]
    pub mlp_bias: bool,
    #[serde(default)]
    pub tie_word_embeddings: bool,
    #[serde(skip)]
    pub rope: Rope,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_json(&read_json(path)?).with_context(|| path.display().to_string())
    }

    fn from_json(json: &Value) -> Result<Self> {
        let architecture = json["model_type"].as_str().or(json["architectures"][0].as_str());
        let architecture = architecture.context("it names no `model_type`")?;
        ensure!(
            ["llama", "LlamaForCausalLM"].contains(&architecture),
            "the model's architecture is `{architecture}`, and only `llama` can be run"
        );
        let activation = json["hidden_act"].as_str().unwrap_or("silu");
        ensure!(activation == "silu", "the activation `{activation}` is not supported");
        ensure!(json["quantization_config"].is_null(), "quantized weights are not supported");

        let mut config = Self::deserialize(json)?;
        let (heads, kv_heads) = (config.num_attention_heads, config.kv_heads());
        ensure!(
            heads > 0 && heads.is_multiple_of(kv_heads),
            "{heads} attention heads cannot share {kv_heads} key-value heads"
        );
        let head_dim = config.head_dim();
        ensure!(
            head_dim.is_multiple_of(2) && (2..=1 << 16).contains(&head_dim),
            "an attention head cannot be {head_dim} wide"
        );
        config.rope = Rope::from_config(json, head_dim)?;
        Ok(config)
    }

    pub fn kv_heads(&self) -> usize {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    pub fn head_dim(&self) -> usize {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }

    pub fn context_len(&self) -> usize {
        self.max_position_embeddings.unwrap_or(2048)
    }

    pub fn norm_epsilon(&self) -> f32 {
        self.rms_norm_eps.unwrap_or(1e-6)
    }
}
