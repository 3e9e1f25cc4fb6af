//! Blocking requests to an object store, by names under one prefix.

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use object_store::ObjectStore;
use object_store::path::Path;
use tokio::runtime::Runtime;

use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Client {
    pub objects: Arc<dyn ObjectStore>,
    /// What comes before a key in messages, such as `s3://bucket/`.
    pub origin: String,
    prefix: Path,
    runtime: Arc<OwnRuntime>,
}

/// Requests run on threads of their own, so callers need no runtime and may be inside one.
struct OwnRuntime(Option<Runtime>);

impl Drop for OwnRuntime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

pub(super) struct Request<T>(mpsc::Receiver<object_store::Result<T>>);

impl<T> Request<T> {
    pub fn wait(self) -> object_store::Result<T> {
        self.wait_for(Duration::MAX)
    }

    /// The request goes on after the wait has ended, and may still succeed.
    pub fn wait_for(self, timeout: Duration) -> object_store::Result<T> {
        let lost = |error: mpsc::RecvTimeoutError| object_store::Error::Generic {
            store: "ckpt-store",
            source: error.into(),
        };
        self.0.recv_timeout(timeout).map_err(lost)?
    }
}

impl Client {
    pub fn new(objects: Arc<dyn ObjectStore>, prefix: Path) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(|error| Error::io("connect to", prefix.as_ref(), error))?;
        let runtime = Arc::new(OwnRuntime(Some(runtime)));
        Ok(Self { objects, origin: String::new(), prefix, runtime })
    }

    pub fn locate(&self, name: &str) -> PathBuf {
        format!("{}{}", self.origin, self.key(name)).into()
    }

    pub fn key(&self, name: &str) -> Path {
        self.prefix.parts().chain(name.split('/').map(Into::into)).collect()
    }

    pub fn start<T: Send + 'static>(
        &self,
        future: impl Future<Output = object_store::Result<T>> + Send + 'static,
    ) -> Request<T> {
        let (sender, receiver) = mpsc::channel();
        if let Some(runtime) = &self.runtime.0 {
            runtime.spawn(async move { sender.send(future.await).is_ok() });
        }
        Request(receiver)
    }

    /// Makes one request about the object `name`.
    pub fn call<T: Send + 'static, F>(
        &self,
        name: &str,
        request: impl FnOnce(Arc<dyn ObjectStore>, Path) -> F,
    ) -> object_store::Result<T>
    where
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        self.start(request(self.objects.clone(), self.key(name))).wait()
    }

    pub fn failed(&self, action: &'static str, name: &str, error: object_store::Error) -> Error {
        // Its text repeats that of each of its sources, so a chain would print them all again.
        let message = error.to_string();
        Error::io(action, self.locate(name), io::Error::new(io::Error::from(error).kind(), message))
    }
}
