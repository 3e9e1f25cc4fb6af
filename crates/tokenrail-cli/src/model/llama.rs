//! The Llama architecture, in `f32`, for one sequence.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Module, Tensor};
use candle_nn::Linear;
use candle_nn::ops::{rms_norm, softmax_last_dim};

use super::config::Config;
use super::rope::Rotation;

/// A long prompt is read in pieces of this many tokens, which bounds the attention scores' memory.
const CHUNK_LEN: usize = 256;

pub struct Llama {
    config: Config,
    embedding: Tensor,
    layers: Vec<Layer>,
    norm: Tensor,
    head: Linear,
}

struct Layer {
    attention_norm: Tensor,
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    mlp_norm: Tensor,
    gate: Linear,
    up: Linear,
    down: Linear,
}

/// Each layer's keys and values so far.
pub struct KvCache {
    layers: Vec<[Past; 2]>,
    len: usize,
}

impl KvCache {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Forgets the last tokens.
    pub fn take_back(&mut self, tokens: usize) {
        self.len -= tokens;
    }
}

/// The keys or the values of one layer, by head and position. candle's own cache cannot take any back.
#[derive(Default)]
struct Past(Option<Tensor>);

impl Past {
    /// Writes some from a position on, and returns all up to their end.
    fn write(&mut self, start: usize, new: &Tensor) -> candle_core::Result<Tensor> {
        let (heads, len, width) = new.dims3()?;
        let all = match self.0.take() {
            Some(all) if start + len <= all.dim(1)? => all,
            full => {
                let shape = (heads, (start + len).next_multiple_of(CHUNK_LEN), width);
                let larger = Tensor::zeros(shape, new.dtype(), new.device())?;
                full.map_or(Ok(()), |full| larger.slice_set(&full, 1, 0))?;
                larger
            }
        };
        let all = self.0.insert(all);
        all.slice_set(new, 1, start)?;
        all.narrow(1, 0, start + len)
    }
}

impl Llama {
    pub fn load(config: Config, files: &[PathBuf]) -> Result<Self> {
        let weights = Weights::open(files)?;
        let table = [config.vocab_size, config.hidden_size];
        let embedding = weights.get("model.embed_tokens.weight", &table)?;
        let head = match config.tie_word_embeddings {
            true => embedding.clone(),
            false => weights.get("lm_head.weight", &table)?,
        };
        let layers = (0..config.num_hidden_layers).map(|n| Layer::load(&weights, &config, n));
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            norm: weights.get("model.norm.weight", &[config.hidden_size])?,
            head: Linear::new(head, None),
            embedding,
            config,
        })
    }

    pub fn context_len(&self) -> usize {
        self.config.context_len()
    }

    pub fn new_cache(&self) -> KvCache {
        let layers = self.layers.iter().map(|_| Default::default());
        KvCache { layers: layers.collect(), len: 0 }
    }

    /// The logits after each of the last `count` tokens.
    pub fn logits(
        &self,
        tokens: &[u32],
        count: usize,
        cache: &mut KvCache,
    ) -> Result<Vec<Vec<f32>>> {
        // Entering the pool once spares each small operation a hand-over to it.
        candle_core::utils::with_threadpool(|| {
            let (mut logits, mut left) = (Vec::new(), tokens.len());
            for chunk in tokens.chunks(CHUNK_LEN) {
                let states = self.hidden_states(chunk, cache)?;
                left -= chunk.len();
                if let wanted @ 1.. = count.saturating_sub(left).min(chunk.len()) {
                    let last = states.narrow(0, chunk.len() - wanted, wanted)?;
                    let normed = rms_norm(&last, &self.norm, self.config.norm_epsilon())?;
                    logits.extend(self.head.forward(&normed)?.to_vec2()?);
                }
            }
            Ok(logits)
        })
    }

    fn hidden_states(&self, tokens: &[u32], cache: &mut KvCache) -> Result<Tensor> {
        let (start, end) = (cache.len, cache.len + tokens.len());
        let rotation = self.config.rope.at(start..end)?;
        let mask = (tokens.len() > 1).then(|| causal_mask(start, end)).transpose()?;
        let epsilon = self.config.norm_epsilon();

        let mut x = self.embedding.index_select(&Tensor::new(tokens, &Device::Cpu)?, 0)?;
        for (layer, past) in self.layers.iter().zip(&mut cache.layers) {
            let normed = rms_norm(&x, &layer.attention_norm, epsilon)?;
            x = (x + layer.attend(
                &normed,
                &self.config,
                &rotation,
                mask.as_ref(),
                past,
                start,
            )?)?;
            let normed = rms_norm(&x, &layer.mlp_norm, epsilon)?;
            let gated = (layer.gate.forward(&normed)?.silu()? * layer.up.forward(&normed)?)?;
            x = (x + layer.down.forward(&gated)?)?;
        }
        cache.len = end;
        Ok(x)
    }
}

impl Layer {
    fn load(weights: &Weights, config: &Config, number: usize) -> Result<Self> {
        let get = |name: &str, shape: &[usize]| {
            weights.get(&format!("model.layers.{number}.{name}"), shape)
        };
        let linear = |name: &str, inputs, outputs, has_bias: bool| {
            let bias = has_bias.then(|| get(&format!("{name}.bias"), &[outputs])).transpose()?;
            anyhow::Ok(Linear::new(get(&format!("{name}.weight"), &[outputs, inputs])?, bias))
        };
        let (hidden, inner) = (config.hidden_size, config.intermediate_size);
        let queries = config.num_attention_heads.saturating_mul(config.head_dim());
        let keys = config.kv_heads().saturating_mul(config.head_dim());
        Ok(Self {
            attention_norm: get("input_layernorm.weight", &[hidden])?,
            query: linear("self_attn.q_proj", hidden, queries, config.attention_bias)?,
            key: linear("self_attn.k_proj", hidden, keys, config.attention_bias)?,
            value: linear("self_attn.v_proj", hidden, keys, config.attention_bias)?,
            output: linear("self_attn.o_proj", queries, hidden, config.attention_bias)?,
            mlp_norm: get("post_attention_layernorm.weight", &[hidden])?,
            gate: linear("mlp.gate_proj", hidden, inner, config.mlp_bias)?,
            up: linear("mlp.up_proj", hidden, inner, config.mlp_bias)?,
            down: linear("mlp.down_proj", inner, hidden, config.mlp_bias)?,
        })
    }

    fn attend(
        &self,
        x: &Tensor,
        config: &Config,
        rotation: &Rotation,
        mask: Option<&Tensor>,
        [keys, values]: &mut [Past; 2],
        start: usize,
    ) -> candle_core::Result<Tensor> {
        let (len, width, heads) = (x.dim(0)?, config.head_dim(), config.num_attention_heads);
        let by_head = |projection: &Linear| {
            projection.forward(x)?.reshape((len, (), width))?.transpose(0, 1)?.contiguous()
        };
        let keys = keys.write(start, &rotation.apply(&by_head(&self.key)?)?)?;
        let values = values.write(start, &by_head(&self.value)?)?;

        // The queries that share a key-value head form one matrix, so the cache is never repeated.
        let queries = (rotation.apply(&by_head(&self.query)?)? / (width as f64).sqrt())?;
        let mut scores = queries.reshape((config.kv_heads(), (), width))?.matmul(&keys.t()?)?;
        if let Some(mask) = mask {
            let masked = scores.reshape((heads, len, ()))?.broadcast_add(mask)?;
            scores = masked.reshape(scores.shape())?;
        }
        let mixed = softmax_last_dim(&scores)?.matmul(&values)?.reshape((heads, len, width))?;
        self.output.forward(&mixed.transpose(0, 1)?.reshape((len, heads * width))?)
    }
}

/// Hides from each of the positions `start..end` those that follow it.
fn causal_mask(start: usize, end: usize) -> candle_core::Result<Tensor> {
    let row = |query| (0..end).map(move |key| if key > query { f32::NEG_INFINITY } else { 0.0 });
    Tensor::from_vec((start..end).flat_map(row).collect(), (end - start, end), &Device::Cpu)
}

struct Weights(Vec<MmapedSafetensors>);

impl Weights {
    #[allow(unsafe_code)]
    fn open(files: &[PathBuf]) -> Result<Self> {
        let open = |file: &PathBuf| {
            // SAFETY: the map is sound unless another process changes the file. It is only read,
            // and lives only until the tensors are copied out of it.
            let mapped = unsafe { MmapedSafetensors::new(file) };
            mapped.map_err(|error| {
                let cause = error.to_string();
                let cause = cause.lines().next().and_then(|line| line.rsplit("\" ").next());
                let (file, cause) = (file.display(), cause.unwrap_or_default());
                anyhow!("{file} is not a whole safetensors file (cut short, or an LFS pointer?): {cause}")
            })
        };
        files.iter().map(open).collect::<Result<_>>().map(Self)
    }

    fn get(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let shard = self.0.iter().find(|shard| shard.get(name).is_ok());
        let shard = shard.with_context(|| format!("the model's weights have no `{name}`"))?;
        let tensor = shard.load(name, &Device::Cpu)?;
        let found = tensor.dims();
        ensure!(found == shape, "`{name}` has shape {found:?}, but config.json implies {shape:?}");
        ensure!(tensor.dtype().is_float(), "`{name}` is quantized, which is not supported");
        Ok(tensor.to_dtype(DType::F32)?)
    }
}
