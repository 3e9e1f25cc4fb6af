//! Lets a plain `cargo build` link the module on macOS, where Python's symbols come at load time.

fn main() {
    // Otherwise a change to any Python file would rebuild the module.
    println!("cargo::rerun-if-changed=build.rs");
    pyo3_build_config::add_extension_module_link_args();
}
