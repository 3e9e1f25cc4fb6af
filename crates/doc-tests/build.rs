//! Makes a module of each document, so that a new one is tested without being listed.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn modules(path: &Path, name: &str) -> io::Result<String> {
    if path.is_dir() {
        let child = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            modules(&entry.path(), &format!("{name}_{}", entry.file_name().to_string_lossy()))
        };
        return path.read_dir()?.map(child).collect();
    }
    let name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    Ok(if name.ends_with("_md") {
        format!("#[doc = include_str!({path:?})] mod {name} {{}}\n")
    } else {
        String::new()
    })
}

fn main() -> io::Result<()> {
    let folder = |variable| PathBuf::from(env::var_os(variable).unwrap_or_default());
    let mut source = String::new();
    for name in ["README.md", "docs"] {
        let path = folder("CARGO_MANIFEST_DIR").join("../..").join(name);
        println!("cargo::rerun-if-changed={}", path.display());
        source += &modules(&path, name)?;
    }
    fs::write(folder("OUT_DIR").join("documents.rs"), source)
}
