//! The names in a store. `docs/formats/checkpoint-folder.md` describes them.

use std::collections::BTreeSet;

use crate::backend::WORK_DIR;
use crate::{Error, Result};

pub(crate) const WEIGHTS: &str = ".safetensors";
pub(crate) const OPTIMIZER: &str = ".optimizer.safetensors";
pub(crate) const FILES: &str = ".files.safetensors";
pub(crate) const INDEX: &str = ".safetensors.index.json";

/// Which checkpoint of a store. A bare index converts to [`Id::Recent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Id {
    /// `model_<index>.safetensors`.
    Recent(u64),
    /// `best_model_<rank>.safetensors`; rank 0 is the best.
    Best(usize),
    /// `served_best_model.safetensors`: it lost its rank while it was being served, and stays
    /// until another model is served.
    Demoted,
}

impl From<u64> for Id {
    fn from(index: u64) -> Self {
        Self::Recent(index)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub prefix: String,
    pub best_prefix: String,
    pub vocab_prefix: String,
    pub score_file: String,
    pub serve_file: String,
}

impl Layout {
    pub fn check(&self) -> Result<()> {
        let Self { prefix, best_prefix, vocab_prefix, score_file, serve_file } = self;
        for name in [prefix, best_prefix, vocab_prefix, score_file, serve_file] {
            check_name(name)?;
        }
        if prefix.eq_ignore_ascii_case(best_prefix)
            || score_file.eq_ignore_ascii_case(serve_file)
            || [score_file, serve_file].iter().any(|name| self.parse(name).is_some())
        {
            return Err(Error::Invalid(format!(
                "the names `{prefix}`, `{best_prefix}`, `{score_file}` and `{serve_file}` would \
                 give two files one name"
            )));
        }
        Ok(())
    }

    /// What all the file names of a checkpoint start with.
    pub fn stem(&self, id: Id) -> String {
        match id {
            Id::Recent(index) => format!("{}_{index}", self.prefix),
            Id::Best(rank) => format!("{}_{rank}", self.best_prefix),
            Id::Demoted => format!("served_{}", self.best_prefix),
        }
    }

    /// Splits a name into a checkpoint and whatever follows its stem.
    pub fn split<'n>(&self, name: &'n str) -> impl Iterator<Item = (Id, &'n str)> + use<'n> {
        let numbered = |prefix: &str| split_number(name.strip_prefix(prefix)?.strip_prefix('_')?);
        let recent = numbered(&self.prefix).map(|(index, rest)| (Id::Recent(index), rest));
        let best = numbered(&self.best_prefix)
            .and_then(|(rank, rest)| Some((Id::Best(rank.try_into().ok()?), rest)));
        let demoted = name.strip_prefix(&self.stem(Id::Demoted)).map(|rest| (Id::Demoted, rest));
        [recent, best, demoted].into_iter().flatten()
    }

    /// The checkpoint that a file belongs to, and the file's suffix. Only exact names count.
    pub fn parse<'n>(&self, name: &'n str) -> Option<(Id, &'n str)> {
        self.split(name).find(|(_, suffix)| is_suffix(suffix))
    }

    /// The checkpoints among `names`, in order.
    pub fn ids(&self, names: &BTreeSet<String>) -> BTreeSet<Id> {
        let files = names.iter().filter_map(|name| self.parse(name));
        files.filter(|(_, suffix)| is_entry(suffix)).map(|(id, _)| id).collect()
    }

    /// The suffixes of the files that `id` has among `names`.
    pub fn suffixes(&self, names: &BTreeSet<String>, id: Id) -> Vec<String> {
        self.suffixes_after(names, &self.stem(id))
    }

    pub fn suffixes_after(&self, names: &BTreeSet<String>, stem: &str) -> Vec<String> {
        let near = names.range(stem.to_owned()..).map_while(|name| name.strip_prefix(stem));
        near.filter(|suffix| is_suffix(suffix)).map(str::to_owned).collect()
    }

    /// The file by which a checkpoint is known: its weights, or the index of its shards.
    pub fn entry(&self, names: &BTreeSet<String>, id: Id) -> Option<String> {
        let stem = self.stem(id);
        [WEIGHTS, INDEX].iter().map(|end| format!("{stem}{end}")).find(|name| names.contains(name))
    }
}

pub(crate) fn shard_suffix(rank: usize, world_size: usize, kind: &str) -> String {
    format!("-{:05}-of-{world_size:05}{kind}", rank + 1)
}

/// Whether a file with this ending makes a checkpoint exist.
pub(crate) fn is_entry(name: &str) -> bool {
    name == WEIGHTS || name == INDEX
}

fn is_suffix(suffix: &str) -> bool {
    let after_shard = || {
        fn five_digits(text: &str) -> Option<&str> {
            let (digits, rest) = text.split_at_checked(5)?;
            digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(rest)
        }
        five_digits(five_digits(suffix.strip_prefix('-')?)?.strip_prefix("-of-")?)
    };
    [INDEX, FILES].contains(&suffix)
        || matches!(after_shard().unwrap_or(suffix), WEIGHTS | OPTIMIZER)
}

/// Takes a number off the front, only as the store would have written it: `7`, never `007`.
pub(crate) fn split_number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (digits == "0" || !digits.starts_with('0')).then_some((digits.parse().ok()?, rest))
}

/// Whether a name means a file directly in the folder on every platform.
pub(crate) fn is_plain(name: &str) -> bool {
    !name.trim_matches(['.', ' ']).is_empty()
        && name.trim() == name
        && !name.eq_ignore_ascii_case(WORK_DIR)
        && !name.contains(|c: char| c.is_control() || matches!(c, '/' | '\\' | ':'))
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if is_plain(name) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{name:?} is not a plain file name inside the store's folder")))
}

/// Drops the byte-order mark that Windows editors put in front of text.
pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
