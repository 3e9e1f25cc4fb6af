//! The writers' lock in an object store, which cannot tell that a holder has died.
//!
//! The lock object changes only by conditional writes. Its holder keeps rewriting it, and empties
//! it when done. A writer that sees it unchanged for a whole lease takes it over, so no two clocks
//! are ever compared.
//!
//! A write that failed or timed out may have succeeded all the same. So each claim starts with its
//! holder's random number, by which the holder knows the lock to be still its own.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use object_store::Error::{AlreadyExists, NotFound, Precondition};
use object_store::{ObjectStoreExt, PutMode, UpdateVersion};

use super::client::Client;
use super::{LOCK, Lock, wait_for_lock};
use crate::{Error, Result};

pub(super) struct Lease {
    path: PathBuf,
    duration: Duration,
    renewed: Arc<Mutex<Instant>>,
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Lease {
    pub fn acquire(client: &Client, duration: Duration, timeout: Duration) -> Result<Self> {
        let path = client.locate(LOCK);
        let holder = Holder::new(client, duration);
        let (mut watched, pause) = (None, Duration::from_millis(250));
        let (mut version, taken) = wait_for_lock(path.clone(), timeout, pause, || {
            holder.try_take(&mut watched).map_err(|error| client.failed("lock", LOCK, error))
        })?;

        let renewed = Arc::new(Mutex::new(taken));
        let (stop, stopped) = mpsc::channel();
        let last_renewal = renewed.clone();
        let renew = move || {
            while stopped.recv_timeout(duration / 8) == Err(RecvTimeoutError::Timeout) {
                let sent = Instant::now();
                if let Some(next) = holder.rewrite(&version, || holder.claim()) {
                    version = next;
                    *last_renewal.lock().unwrap_or_else(PoisonError::into_inner) = sent;
                }
            }
            // If this fails, the lease runs out instead.
            holder.rewrite(&version, String::new);
        };
        let thread =
            thread::Builder::new().spawn(renew).map_err(|error| Error::io("lock", &path, error))?;
        Ok(Self { path, duration, renewed, renewer: Some((stop, thread)) })
    }
}

struct Holder {
    client: Client,
    duration: Duration,
    /// What each of its claims starts with.
    mark: String,
}

impl Holder {
    fn new(client: &Client, duration: Duration) -> Self {
        let random = RandomState::new().hash_one((std::process::id(), fastrand::u64(..)));
        Self {
            client: client.clone(),
            duration,
            mark: format!("{} {random:016x}", duration.as_millis()),
        }
    }

    /// The rest gives each renewal a new ETag.
    fn claim(&self) -> String {
        format!("{}{:016x}", self.mark, fastrand::u64(..))
    }

    fn try_take(
        &self,
        watched: &mut Option<(UpdateVersion, Instant)>,
    ) -> object_store::Result<Option<(UpdateVersion, Instant)>> {
        let mode = match self.get(Duration::MAX) {
            Err(NotFound { .. }) => PutMode::Create,
            Err(error) => return Err(error),
            Ok((version, claim)) => {
                watched.take_if(|(seen, _)| *seen != version);
                let (_, since) = watched.get_or_insert_with(|| (version.clone(), Instant::now()));
                let is_free = claim.is_empty() || claim.starts_with(self.mark.as_bytes());
                if !is_free && since.elapsed() < claimed(&claim).unwrap_or(self.duration) {
                    return Ok(None);
                }
                PutMode::Update(version)
            }
        };
        let sent = Instant::now();
        match self.put(mode, self.claim(), Duration::MAX) {
            Ok(version) => Ok(Some((version, sent))),
            Err(AlreadyExists { .. } | Precondition { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Replaces this holder's claim, whose version may be later than the one it knows of. It waits
    /// only so long that there is time for the second attempt.
    fn rewrite(&self, known: &UpdateVersion, body: impl Fn() -> String) -> Option<UpdateVersion> {
        let patience = self.duration / 4;
        self.put(PutMode::Update(known.clone()), body(), patience).ok().or_else(|| {
            let current = self.get(patience).ok();
            let (version, _) =
                current.filter(|(_, claim)| claim.starts_with(self.mark.as_bytes()))?;
            self.put(PutMode::Update(version), body(), patience).ok()
        })
    }

    fn get(&self, timeout: Duration) -> object_store::Result<(UpdateVersion, Vec<u8>)> {
        let (objects, key) = (self.client.objects.clone(), self.client.key(LOCK));
        let request = self.client.start(async move {
            let object = objects.get(&key).await?;
            let version = UpdateVersion {
                e_tag: object.meta.e_tag.clone(),
                version: object.meta.version.clone(),
            };
            Ok((version, object.bytes().await?.into()))
        });
        request.wait_for(timeout)
    }

    fn put(
        &self,
        mode: PutMode,
        body: String,
        timeout: Duration,
    ) -> object_store::Result<UpdateVersion> {
        let (objects, key) = (self.client.objects.clone(), self.client.key(LOCK));
        let request =
            async move { Ok(objects.put_opts(&key, body.into(), mode.into()).await?.into()) };
        self.client.start(request).wait_for(timeout)
    }
}

fn claimed(claim: &[u8]) -> Option<Duration> {
    str::from_utf8(claim).ok()?.split(' ').next()?.parse().ok().map(Duration::from_millis)
}

impl Lock for Lease {
    fn check(&self) -> Result<()> {
        // A slow server delays a renewal. One that succeeds late shows that nobody has taken over.
        let start = Instant::now();
        while start.elapsed() < self.duration {
            let renewed = *self.renewed.lock().unwrap_or_else(PoisonError::into_inner);
            // The other half is the time that the next request has to arrive in.
            if renewed.elapsed() < self.duration / 2 {
                return Ok(());
            }
            thread::sleep(self.duration / 100);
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

#[cfg(test)]
mod tests {
    use object_store::memory::InMemory;

    use super::*;

    #[test]
    fn a_late_renewal_keeps_the_lock_unless_another_writer_has_it() {
        let client = Client::new(Arc::new(InMemory::new()), "run".into()).unwrap();
        let duration = Duration::from_secs(2);
        let lease = Lease::acquire(&client, duration, Duration::ZERO).unwrap();
        *lease.renewed.lock().unwrap() -= duration;
        lease.check().unwrap();

        let rival = Holder::new(&client, duration);
        rival.put(PutMode::Overwrite, rival.claim(), Duration::MAX).unwrap();
        thread::sleep(duration / 2);
        assert!(lease.check().is_err());
    }

    #[test]
    fn a_renewal_whose_answer_was_lost_keeps_the_lock_and_takes_no_other() {
        let client = Client::new(Arc::new(InMemory::new()), "run".into()).unwrap();
        let [holder, rival] = [(); 2].map(|()| Holder::new(&client, Duration::from_secs(600)));
        let (known, _) = holder.try_take(&mut None).unwrap().unwrap();
        holder.put(PutMode::Update(known.clone()), holder.claim(), Duration::MAX).unwrap();
        assert!(rival.try_take(&mut None).unwrap().is_none());
        let known = holder.rewrite(&known, || holder.claim()).unwrap();

        rival.put(PutMode::Overwrite, rival.claim(), Duration::MAX).unwrap();
        assert!(holder.rewrite(&known, || holder.claim()).is_none());
    }
}
