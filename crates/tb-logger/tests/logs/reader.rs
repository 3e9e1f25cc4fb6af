use std::fs;
use std::path::Path;

use proptest::prelude::*;
use tb_logger::{Data, Entry, Error, Reader, Writer, export_csv};
use tempfile::tempdir;

use crate::readback::event_files;

/// A file of steps 0 to 3, and where each of its five records ends.
fn sample() -> (Vec<u8>, Vec<usize>) {
    let folder = tempdir().unwrap();
    let writer = Writer::create(folder.path()).unwrap();
    let read = || fs::read(&event_files(folder.path())[0]).unwrap();
    let mut ends = vec![read().len()];
    for step in 0..4 {
        writer.add_scalar("a", 0.5, step).and_then(|()| writer.flush()).unwrap();
        ends.push(read().len());
    }
    (read(), ends)
}

fn read(bytes: &[u8]) -> (Vec<Entry>, Vec<Error>) {
    let mut errors = Vec::new();
    let entries = Reader::new(bytes, "file")
        .filter_map(|entry| entry.map_err(|error| errors.push(error)).ok());
    (entries.collect(), errors)
}

fn masked(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_left(17).wrapping_add(0xa282ead8).to_le_bytes()
}

#[test]
fn every_cut_gives_the_whole_records_before_it() {
    let (bytes, ends) = sample();
    for cut in 0..=bytes.len() {
        let whole = ends.partition_point(|&end| end <= cut);
        let start = whole.checked_sub(1).map_or(0, |last| ends[last]);
        let (entries, errors) = read(&bytes[..cut]);
        assert_eq!(entries.len(), whole.saturating_sub(1));
        match errors[..] {
            [] => assert_eq!(cut, start),
            [Error::Torn { offset, .. }] => assert!(offset == start as u64 && cut > start),
            _ => panic!("{errors:?}"),
        }
    }
}

#[test]
fn every_flipped_byte_is_reported_with_its_offset() {
    let (bytes, ends) = sample();
    for position in ends[0]..bytes.len() {
        let record = ends.partition_point(|&end| end <= position) - 1;
        let mut bytes = bytes.clone();
        bytes[position] ^= 0x10;
        let (entries, errors) = read(&bytes);
        assert!(
            matches!(errors[..], [Error::Damaged { offset, .. }] if offset == ends[record] as u64)
        );
        assert_eq!(entries.len(), if position < ends[record] + 12 { record } else { 3 });
    }
}

#[test]
fn a_huge_length_with_a_good_checksum_is_only_an_error() {
    for len in [i32::MAX as u64, 1 << 50, u64::MAX] {
        let len = len.to_le_bytes();
        assert_eq!(read(&[&len[..], &masked(&len), b"short"].concat()).1.len(), 1);
    }
}

#[test]
fn the_export_is_csv_with_inert_text() {
    let folder = tempdir().unwrap();
    let writer = Writer::create(folder.path()).unwrap();
    for (step, value) in [0.1, f64::NAN, f64::NEG_INFINITY, -123456792.0].into_iter().enumerate() {
        writer.add_scalar("=a,b", value, step as i64 - 1).unwrap();
    }
    writer.add_scalars("@g", [("x", 2)], 9).unwrap();
    drop(writer);
    let mut out = Vec::new();
    assert_eq!(export_csv(folder.path(), &mut out, |problem| panic!("{problem}")).unwrap(), 5);
    let rows = csv::Reader::from_reader(&out[..]).into_records().map(Result::unwrap);
    let rows: Vec<_> = rows.map(|row| [0, 1, 2, 4].map(|cell| &row[cell]).join(" ")).collect();
    assert_eq!(
        rows,
        [
            "'@g_x '@g 9 2.0",
            ". '=a,b -1 0.1",
            ". '=a,b 0 NaN",
            ". '=a,b 1 -inf",
            ". '=a,b 2 -123456792.0"
        ]
    );
    assert!(export_csv(folder.path().join("typo"), &mut out, drop).is_err());
}

/// `tests/python/make_fixtures.py` wrote these with the libraries themselves.
#[test]
fn files_of_pytorch_and_tensorflow_read_alike() {
    for name in ["pytorch.tfevents", "tensorflow.tfevents"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name);
        let entries: Vec<_> = Reader::open(path).unwrap().map(Result::unwrap).collect();
        let data: Vec<_> = entries.iter().map(|entry| &entry.data).collect();
        use Data::*;
        let [
            Scalar(0.5),
            Scalar(-2.0),
            Histogram(histogram),
            Images(images),
            Audio(clips),
            Text(texts),
        ] = data[..]
        else {
            panic!("{name}: {data:?}");
        };
        assert_eq!((&*entries[1].tag, entries[1].step), ("loss", 2));
        assert_eq!((histogram.min(), histogram.max()), (1.0, 4.0));
        assert_eq!(histogram.buckets().map(|(_, count)| count).sum::<f64>(), 3.0);
        assert!(images[0].starts_with(b"\x89PNG") && clips[0].starts_with(b"RIFF"));
        assert_eq!(texts, &["é"]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_changed_event_with_a_good_checksum_does_not_stop_the_reader(record in 0..7usize, position: usize, byte: u8) {
        let mut bytes = include_bytes!("../fixtures/tensorflow.tfevents").to_vec();
        let len_at = |start: usize| u64::from_le_bytes(bytes[start..start + 8].try_into().unwrap()) as usize;
        let start = (0..record).fold(0, |start, _| start + 16 + len_at(start));
        let body = start + 12..start + 12 + len_at(start);
        bytes[body.start + position % body.len()] = byte;
        let sum = masked(&bytes[body.clone()]);
        bytes[body.end..body.end + 4].copy_from_slice(&sum);
        prop_assert!(read(&bytes).0.len() >= 5);
    }
}

#[test]
fn a_large_value_is_exported_as_it_was_logged() {
    let folder = tempdir().unwrap();
    Writer::create(folder.path()).unwrap().add_scalar("a", 1e20, 0).unwrap();
    let mut out = Vec::new();
    export_csv(folder.path(), &mut out, |problem| panic!("{problem}")).unwrap();
    assert!(out.ends_with(b",1e20\n"), "{}", String::from_utf8_lossy(&out));
}
