//! The stand-in for the CUDA driver, whose source is in `logits-mask`'s tests.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Builds `libcuda.so` in a folder. A process that loads it by its path gets it from then on
/// wherever it asks for the driver by name.
///
/// # Errors
/// Where there is no Linux or no `g++`.
///
/// # Panics
/// When the source does not compile.
pub fn build_stand_in(folder: &Path) -> io::Result<PathBuf> {
    if !cfg!(target_os = "linux") {
        return Err(io::Error::other("the stand-in for the CUDA driver needs Linux"));
    }
    let library = folder.join("libcuda.so");
    // Another process may have the library loaded, or be building it too.
    let unfinished = folder.join(format!("libcuda.{}", std::process::id()));
    let status = Command::new("g++")
        .args(["-O2", "-std=c++20", "-fno-strict-aliasing", "-Wall", "-Wextra", "-pthread"])
        .args(["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"])
        // It may be taken to a machine with another C++ library.
        .args(["-static-libstdc++", "-static-libgcc", "-Wl,--exclude-libs,ALL", "-s"])
        .arg(crate::workspace_root().join("crates/logits-mask/tests/stand_in/driver.cpp"))
        .arg("-o")
        .arg(&unfinished)
        .status()
        .map_err(|error| io::Error::other(format!("g++, for the CUDA stand-in: {error}")))?;
    assert!(status.success(), "the stand-in for the CUDA driver does not compile");
    std::fs::rename(unfinished, &library)?;
    Ok(library)
}
