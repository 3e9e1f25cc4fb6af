//! The names that transformers and its `Trainer` give to files.

use std::path::{Component, Path};

/// In the order in which they are preferred: a whole model, PEFT's adapter, and diffusers' model.
pub(crate) const SAFETENSORS_WEIGHTS: [&str; 3] =
    ["model.safetensors", "adapter_model.safetensors", "diffusion_pytorch_model.safetensors"];
pub(crate) const PICKLED_WEIGHTS: [&str; 2] = ["pytorch_model.bin", "adapter_model.bin"];
/// Parts of the names of FSDP's and DeepSpeed's weights, which no single file may hold.
pub(crate) const DISTRIBUTED_WEIGHTS: [&str; 2] = ["pytorch_model_fsdp", "_model_states.pt"];
/// The `Trainer` writes it last.
pub(crate) const TRAINER_STATE: &str = "trainer_state.json";
/// What else it resumes from, if the file is there.
pub(crate) const TRAINING_STATE: [&str; 5] =
    [TRAINER_STATE, "optimizer.pt", "scheduler.pt", "scaler.pt", "rng_state.pth"];

pub(crate) fn index_of(weights: &str) -> String {
    format!("{weights}.index.json")
}

/// `checkpoint-500` gives 500.
pub(crate) fn step_of_folder(name: &str) -> Option<u64> {
    name.strip_prefix("checkpoint-")?.parse().ok()
}

/// Whether a name with slashes stays inside the folder that it is joined to.
pub(crate) fn is_relative_file(name: &str) -> bool {
    let is_normal = |part| matches!(part, Component::Normal(_));
    !name.is_empty() && !name.contains(['\\', '\0']) && Path::new(name).components().all(is_normal)
}
