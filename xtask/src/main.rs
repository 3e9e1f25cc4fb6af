//! The workspace's chores: `cargo xtask --help`.

mod ci;
mod generate;
mod grammars;
mod llama3;
mod mask_kernels;
mod maskbench;
mod peers;
mod python;
mod tensorboard;
mod transformers;
mod vocab;

use anyhow::Result;
use clap::Parser;
use xshell::Shell;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the formatters, the lints, the tests and rustdoc
    Ci,
    /// Time our masks beside llguidance's, on real schemas
    Maskbench(maskbench::Args),
    /// Make the Python environment that the tests compare against
    Oracles,
    /// Run the comparisons that need heavy installs
    Peers(peers::Args),
}

fn main() -> Result<()> {
    let task = Task::parse();
    let shell = Shell::new()?;
    shell.change_dir(test_oracles::workspace_root());
    match task {
        Task::Ci => ci::run(&shell),
        Task::Maskbench(args) => maskbench::run(&shell, &args),
        Task::Oracles => python::environment(&shell, "oracles").map(drop),
        Task::Peers(args) => peers::run(&shell, &args),
    }
}
