//! The writers' lock in an object store, which cannot tell that a holder has died.
//!
//! The lock object changes only by conditional writes. Its holder keeps rewriting it, and empties
//! it when done. A writer that sees it unchanged for a whole lease takes it over, so no two clocks
//! are ever compared.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use object_store::Error::{AlreadyExists, NotFound, Precondition};
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use super::{Backend, Bucket, LOCK, Lock, wait_for_lock};
use crate::{Error, Result};

pub(super) struct Lease {
    path: PathBuf,
    duration: Duration,
    renewed: Arc<Mutex<Instant>>,
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lease {
    pub fn acquire(bucket: &Bucket, timeout: Duration) -> Result<Self> {
        let (path, duration) = (bucket.locate(LOCK), bucket.lease);
        let mut watched = None;
        let pause = Duration::from_millis(250);
        let (mut version, taken) = wait_for_lock(path.clone(), timeout, pause, || {
            try_take(bucket, &mut watched).map_err(|error| bucket.failed("lock", LOCK, error))
        })?;

        let renewed = Arc::new(Mutex::new(taken));
        let (stop, stopped) = mpsc::channel();
        let (bucket, last_renewal) = (bucket.clone(), renewed.clone());
        let renew = move || {
            while stopped.recv_timeout(duration / 8) == Err(RecvTimeoutError::Timeout) {
                let sent = Instant::now();
                if let Ok(next) = put(&bucket, PutMode::Update(version.clone()), claim(duration)) {
                    version = next;
                    *last_renewal.lock().unwrap_or_else(PoisonError::into_inner) = sent;
                }
            }
            // If this fails, the lease runs out instead.
            let _ = put(&bucket, PutMode::Update(version), String::new());
        };
        let thread =
            thread::Builder::new().spawn(renew).map_err(|error| Error::io("lock", &path, error))?;
        Ok(Self { path, duration, renewed, renewer: Some((stop, thread)) })
    }
}

fn try_take(
    bucket: &Bucket,
    watched: &mut Option<(UpdateVersion, Instant)>,
) -> object_store::Result<Option<(UpdateVersion, Instant)>> {
    let current = bucket.call(LOCK, |objects, key| async move {
        let object = objects.get(&key).await?;
        Ok((object.meta.clone(), object.bytes().await?))
    });
    let mode = match current {
        Err(NotFound { .. }) => PutMode::Create,
        Err(error) => return Err(error),
        Ok((meta, claim)) => {
            let version = UpdateVersion { e_tag: meta.e_tag, version: meta.version };
            watched.take_if(|(seen, _)| *seen != version);
            let (_, since) = watched.get_or_insert_with(|| (version.clone(), Instant::now()));
            if !claim.is_empty() && since.elapsed() < claimed(&claim).unwrap_or(bucket.lease) {
                return Ok(None);
            }
            PutMode::Update(version)
        }
    };
    let sent = Instant::now();
    match put(bucket, mode, claim(bucket.lease)) {
        Ok(version) => Ok(Some((version, sent))),
        Err(AlreadyExists { .. } | Precondition { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The random part gives each renewal a new ETag.
fn claim(lease: Duration) -> String {
    format!("{} {:032x}", lease.as_millis(), fastrand::u128(..))
}

fn claimed(claim: &[u8]) -> Option<Duration> {
    str::from_utf8(claim).ok()?.split(' ').next()?.parse().ok().map(Duration::from_millis)
}

fn put(bucket: &Bucket, mode: PutMode, body: String) -> object_store::Result<UpdateVersion> {
    bucket.call(LOCK, |objects, key| async move {
        Ok(objects.put_opts(&key, body.into(), mode.into()).await?.into())
    })
}

impl Lock for Lease {
    fn check(&self) -> Result<()> {
        // The other half is the time that the next request has to arrive in.
        if self.renewed.lock().unwrap_or_else(PoisonError::into_inner).elapsed() < self.duration / 2
        {
            return Ok(());
        }
        let expired = io::Error::new(io::ErrorKind::TimedOut, "its lease was not renewed in time");
        Err(Error::io("keep", &self.path, expired))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.renewer.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
