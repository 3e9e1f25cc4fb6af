//! The crates that are published.

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

pub const CLI: &str = "tokenrail-cli";

pub struct Package {
    pub name: String,
    pub version: String,
    /// All but `default`.
    pub features: Vec<String>,
}

pub fn published(shell: &Shell) -> Result<Vec<Package>> {
    let metadata: Value =
        serde_json::from_str(&cmd!(shell, "cargo metadata --no-deps --format-version 1").read()?)?;
    let package = |package: &Value| {
        let features = package["features"]
            .as_object()?
            .keys()
            .filter(|&name| name != "default")
            .cloned()
            .collect();
        Some(Package {
            name: package["name"].as_str()?.to_owned(),
            version: package["version"].as_str()?.to_owned(),
            features,
        })
    };
    let packages = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|package| package["publish"].is_null());
    packages.map(package).collect::<Option<_>>().context("cargo's metadata is not as expected")
}
