//! The two files that `torch.save` wraps a pickle in: a zip archive, and the stream from before
//! PyTorch 1.6.

use std::collections::HashMap;
use std::io::Cursor;

use super::pickle::{ValueId, Values};
use super::tensor::{Storages, storage};

/// The pickled magic number that starts the older format.
const STREAM_MAGIC: &[u8] = b"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";

pub(super) fn open(bytes: &[u8], values: &mut Values) -> Result<(ValueId, Storages), String> {
    if bytes.starts_with(b"PK") {
        open_archive(bytes, values)
    } else if let Some(rest) = bytes.strip_prefix(STREAM_MAGIC) {
        open_stream(rest, bytes.len(), values)
    } else {
        Err("it was not written by `torch.save` with its default pickle protocol".to_owned())
    }
}

fn open_archive(bytes: &[u8], values: &mut Values) -> Result<(ValueId, Storages), String> {
    let broken = |error| format!("its zip archive is broken: {error}");
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(broken)?;
    let (mut root, mut storages) = (None, Storages::new());
    for position in 0..archive.len() {
        let member = archive.by_index_raw(position).map_err(broken)?;
        let path = String::from_utf8_lossy(member.name_raw());
        let Some((_, name)) = path.split_once('/') else { continue };
        if !(name.starts_with("data") || name == "byteorder") {
            continue;
        }
        if member.compression() != zip::CompressionMethod::Stored {
            return Err(format!("{path} is compressed, which `torch.save` does not do"));
        }
        let start = member.data_start().unwrap_or(u64::MAX) as usize;
        let range = start..start.saturating_add(member.size() as usize);
        let mut contents =
            bytes.get(range.clone()).ok_or_else(|| format!("{path} is cut short"))?;
        // PyTorch can be told to leave the checksums at zero.
        if member.crc32() != 0 && member.crc32() != crc32fast::hash(contents) {
            return Err(format!("the checksum of {path} does not match"));
        }
        match name {
            "data.pkl" => root = Some(values.read(&mut contents)?),
            "byteorder" if contents != b"little" => return Err("it is big-endian".to_owned()),
            _ => storages.extend(name.strip_prefix("data/").map(|key| (key.to_owned(), range))),
        }
    }
    Ok((root.ok_or("its zip archive has no data.pkl")?, storages))
}

/// Four pickles (version, platform, contents, storage keys), then each storage after its length.
fn open_stream(
    mut rest: &[u8],
    file_len: usize,
    values: &mut Values,
) -> Result<(ValueId, Storages), String> {
    values.read(&mut rest)?;
    values.read(&mut rest)?;
    let (root, keys) = (values.read(&mut rest)?, values.read(&mut rest)?);

    let width =
        |(key, dtype): (_, Result<safetensors::Dtype, _>)| Some((key, dtype.ok()?.bitsize() / 8));
    let widths: HashMap<&str, usize> =
        values.all().filter_map(|id| storage(values, id).and_then(width)).collect();

    let mut storages = Storages::new();
    for key in values.items(keys).iter().map(|&key| values.label(key)) {
        let width =
            widths.get(key.as_str()).ok_or("it has a tensor of a type that safetensors lacks")?;
        let (count, data) = rest.split_first_chunk().ok_or("it is cut short")?;
        let len = (u64::from_le_bytes(*count) as usize).saturating_mul(*width);
        rest = data.get(len..).ok_or("it is cut short")?;
        storages.insert(key, file_len - data.len()..file_len - rest.len());
    }
    Ok((root, storages))
}
