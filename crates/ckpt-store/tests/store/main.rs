//! The store as its users see it. The tests that fail each file operation are in `src/crash_tests`.

#[cfg(feature = "candle")]
mod candle;
mod concurrency;
mod damage;
mod export;
mod folder;
mod formats;
mod import;
mod kill;
mod marked;
mod python;
#[cfg(feature = "pytorch")]
mod pytorch;
mod remove;
mod retention;
mod rewind;
#[cfg(feature = "s3")]
mod s3;
mod shards;
