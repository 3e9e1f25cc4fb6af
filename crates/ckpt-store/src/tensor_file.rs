//! One safetensors file with a checksum in its header.
//!
//! ```text
//! u64 header length | {"__metadata__":{"ckpt_store.crc32":"xxxxxxxx",…},…tensors…} | data
//! ```
//!
//! `docs/formats/checkpoint-file.md` describes it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use safetensors::tensor::{Metadata, TensorInfo, TensorView};

use crate::backend::{Backend, Blob};
use crate::{Error, Result};

pub(crate) type NamedTensor<'a> = (String, Box<dyn safetensors::View + 'a>);

pub(crate) const RESERVED: &str = "ckpt_store.";
const CHECKSUM_KEY: &str = "ckpt_store.crc32";
pub(crate) const VERSION_KEY: &str = "ckpt_store.version";
const OPENING: &str = r#"{"__metadata__":{"ckpt_store.crc32":""#;
const CHECKSUM_AT: usize = 8 + OPENING.len();
const BLANK_CHECKSUM: &str = "00000000";
/// The safetensors format's own limit.
const LARGEST_HEADER: u64 = 100_000_000;
/// Small enough to be still in the cache when it is written, just after it was summed.
const CHUNK: usize = 512 << 10;

pub(crate) fn write(
    backend: &dyn Backend,
    name: &str,
    tensors: &[NamedTensor<'_>],
    fields: BTreeMap<String, String>,
) -> Result<()> {
    // Widest first, so that every tensor is aligned without padding.
    let mut tensors: Vec<_> = tensors.iter().collect();
    tensors.sort_by_key(|(name, view)| (std::cmp::Reverse(view.dtype().bitsize()), name));
    let (mut header, data_len) = encode_header(&tensors, fields)?;

    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&header);
    let mut sink = backend.create(name, header.len() as u64 + data_len)?;
    let text = |checksum: crc32fast::Hasher| format!("{:08x}", checksum.finalize()).into_bytes();
    if backend.can_patch() {
        sink.write(&header)?;
        for_each_chunk(&tensors, |chunk| {
            checksum.update(chunk);
            sink.write(chunk)
        })?;
        sink.patch(CHECKSUM_AT as u64, &text(checksum))?;
    } else {
        for_each_chunk(&tensors, |chunk| {
            checksum.update(chunk);
            Ok(())
        })?;
        header[CHECKSUM_AT..][..BLANK_CHECKSUM.len()].copy_from_slice(&text(checksum));
        sink.write(&header)?;
        for_each_chunk(&tensors, |chunk| sink.write(chunk))?;
    }
    sink.finish()
}

fn for_each_chunk(
    tensors: &[&NamedTensor<'_>],
    mut consume: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    for (name, view) in tensors {
        let data = view.data();
        if data.len() != byte_len(name, &**view)? {
            let (len, dtype, shape) = (data.len(), view.dtype(), view.shape());
            return Err(Error::Invalid(format!(
                "the tensor `{name}` has {len} bytes, which is not {dtype} {shape:?}"
            )));
        }
        data.chunks(CHUNK).try_for_each(&mut consume)?;
    }
    Ok(())
}

fn byte_len(name: &str, view: &dyn safetensors::View) -> Result<usize> {
    let (dtype, shape) = (view.dtype(), view.shape());
    let bits = shape.iter().try_fold(dtype.bitsize(), |bits, &size| bits.checked_mul(size));
    bits.filter(|bits| bits % 8 == 0).map(|bits| bits / 8).ok_or_else(|| {
        Error::Invalid(format!(
            "the tensor `{name}` ({dtype} {shape:?}) has no size in whole bytes"
        ))
    })
}

fn encode_header(
    tensors: &[&NamedTensor<'_>],
    mut fields: BTreeMap<String, String>,
) -> Result<(Vec<u8>, u64)> {
    use serde_json::json;

    fields.entry(VERSION_KEY.to_owned()).or_insert_with(|| "1".to_owned());
    let mut text = format!("{OPENING}{BLANK_CHECKSUM}\",{}", &json!(fields).to_string()[1..]);
    let mut names = HashSet::from(["__metadata__"]);
    let mut start = 0;
    for (name, view) in tensors {
        if !names.insert(name) {
            return Err(Error::Invalid(format!("the tensor name `{name}` is already taken")));
        }
        let end = start + byte_len(name, &**view)? as u64;
        let info =
            json!({"dtype": view.dtype(), "shape": view.shape(), "data_offsets": [start, end]});
        text += &format!(",{}:{info}", json!(name));
        start = end;
    }
    text.push('}');
    let len = text.len().next_multiple_of(8);
    if len as u64 > LARGEST_HEADER {
        return Err(Error::Invalid(format!(
            "the tensor names and metadata take {len} bytes; safetensors allows {LARGEST_HEADER}"
        )));
    }
    let mut header = [&(len as u64).to_le_bytes(), text.as_bytes()].concat();
    header.resize(8 + len, b' ');
    Ok((header, start))
}

#[derive(PartialEq)]
pub(crate) struct Fingerprint {
    tensors: BTreeMap<String, (safetensors::Dtype, Vec<usize>)>,
    data_checksum: u32,
}

#[derive(Debug)]
pub(crate) struct Header {
    pub path: PathBuf,
    pub table: Metadata,
    data_start: usize,
}

impl Header {
    /// Reads the header alone, and checks it against the length of the file.
    pub fn read(blob: &dyn Blob, path: PathBuf) -> Result<Self> {
        let len = blob.len();
        let declared = <[u8; 8]>::try_from(blob.read(0..len.min(8))?).map(u64::from_le_bytes);
        let data_start = match declared {
            Ok(declared) if declared <= LARGEST_HEADER.min(len - 8) => 8 + declared,
            _ => {
                return Err(Error::damaged(
                    path,
                    "it does not start with a whole safetensors header",
                ));
            }
        };
        let table: Metadata = serde_json::from_slice(&blob.read(8..data_start)?)
            .map_err(|error| Error::damaged(&path, format!("its header is not valid: {error}")))?;
        let expected = data_start.saturating_add(table.data_len() as u64);
        if expected != len {
            return Err(Error::damaged(path, format!("it has {len} bytes, not {expected}")));
        }
        Ok(Self { path, table, data_start: data_start as usize })
    }

    pub fn field(&self, key: &str) -> Option<&str> {
        self.table.metadata().as_ref()?.get(key).map(String::as_str)
    }

    /// Either key will do, so that damage to one does not pass the file off as a plain one.
    pub fn has_checksum(&self) -> bool {
        self.field(CHECKSUM_KEY).or(self.field(VERSION_KEY)).is_some()
    }

    /// Equal for two files of the same tensors, whatever their metadata. Only the header is read.
    pub fn fingerprint(&self, blob: &dyn Blob) -> Result<Option<Fingerprint>> {
        let stored = self.field(CHECKSUM_KEY).and_then(|text| u32::from_str_radix(text, 16).ok());
        let mut header = blob.read(0..self.data_start as u64)?;
        let digits = header.get_mut(CHECKSUM_AT..CHECKSUM_AT + BLANK_CHECKSUM.len());
        let Some((stored, digits)) = stored.zip(digits) else { return Ok(None) };
        digits.copy_from_slice(BLANK_CHECKSUM.as_bytes());
        // A CRC is linear, so the header's part in the file's sum can be taken out again.
        let mut part = crc32fast::Hasher::new();
        part.update(&header);
        part.combine(&crc32fast::Hasher::new_with_initial_len(0, self.table.data_len() as u64));
        let tensors = self.table.tensors().into_iter();
        Ok(Some(Fingerprint {
            tensors: tensors.map(|(name, info)| (name, (info.dtype, info.shape.clone()))).collect(),
            data_checksum: stored ^ part.finalize(),
        }))
    }

    pub fn check_version(&self) -> Result<()> {
        match self.field(VERSION_KEY) {
            None | Some("1" | "2") => Ok(()),
            Some(version) => Err(Error::version(&self.path, version, 2)),
        }
    }
}

#[derive(Debug)]
pub(crate) struct TensorFile {
    pub header: Header,
    bytes: Mmap,
}

impl TensorFile {
    pub fn new(header: Header, blob: Box<dyn Blob>, verify: bool) -> Result<Self> {
        let bytes = blob.map()?;
        if verify && header.has_checksum() {
            check_sum(&bytes, &header.path)?;
        }
        header.check_version()?;
        Ok(Self { header, bytes })
    }

    pub fn view(&self, info: &TensorInfo) -> Option<TensorView<'_>> {
        let (start, end) = info.data_offsets;
        let data = self.bytes.get(self.header.data_start..)?.get(start..end)?;
        TensorView::new(info.dtype, info.shape.clone(), data).ok()
    }
}

fn check_sum(bytes: &[u8], path: &Path) -> Result<()> {
    let after_opening = bytes[8..].strip_prefix(OPENING.as_bytes());
    let Some((stored, rest)) =
        after_opening.and_then(|rest| rest.split_at_checked(BLANK_CHECKSUM.len()))
    else {
        let reason = "its header was changed after it was saved; a program that rewrites a \
                      checkpoint must drop the metadata keys that start with `ckpt_store.`";
        return Err(Error::damaged(path, reason));
    };
    let mut checksum = crc32fast::Hasher::new();
    for part in [&bytes[..CHECKSUM_AT], BLANK_CHECKSUM.as_bytes(), rest] {
        checksum.update(part);
    }
    let (actual, stored) =
        (format!("{:08x}", checksum.finalize()), String::from_utf8_lossy(stored));
    if actual != stored {
        return Err(Error::damaged(path, format!("its checksum is {actual}, not {stored}")));
    }
    Ok(())
}
