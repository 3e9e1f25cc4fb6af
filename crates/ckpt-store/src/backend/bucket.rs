//! A store under a prefix of an object store.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use memmap2::{Mmap, MmapMut};
use object_store::path::Path;
use object_store::{GetOptions, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt};

use super::client::{Client, Request};
use super::lease::Lease;
#[cfg(feature = "s3")]
use super::s3::S3;
use super::{Area, Backend, Blob, Lock, Sink, WORK_DIR};
use crate::{Error, Result};

const PART_SIZE: u64 = 8 << 20;
const PARTS_IN_FLIGHT: usize = 4;
/// S3's limit on the parts of an upload.
const MOST_PARTS: u64 = 10_000;

#[derive(Clone)]
pub(crate) struct Bucket {
    client: Client,
    lease: Duration,
    largest_copy: u64,
    #[cfg(feature = "s3")]
    s3: Option<S3>,
}

impl Bucket {
    pub fn new(
        objects: Arc<dyn ObjectStore>,
        prefix: Path,
        lease: Duration,
        largest_copy: u64,
    ) -> Result<Self> {
        Ok(Self {
            client: Client::new(objects, prefix)?,
            lease,
            largest_copy,
            #[cfg(feature = "s3")]
            s3: None,
        })
    }

    #[cfg(feature = "s3")]
    pub fn on_s3(s3: S3, prefix: Path, lease: Duration, largest_copy: u64) -> Result<Self> {
        let mut bucket = Self::new(Arc::new(s3.objects.clone()), prefix, lease, largest_copy)?;
        bucket.client.origin = format!("s3://{}/", s3.bucket);
        Ok(Self { s3: Some(s3), ..bucket })
    }

    fn head(&self, name: &str) -> Result<Option<Object>> {
        match self.client.call(name, |objects, key| async move { objects.head(&key).await }) {
            Ok(meta) => Ok(Some(Object { bucket: self.clone(), name: name.to_owned(), meta })),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.client.failed("read", name, error)),
        }
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        let source = self.head(from)?.ok_or_else(|| Error::NotFound(self.locate(from)))?;
        if source.len() > self.largest_copy {
            // A server that cannot copy parts must not leave a committed change unfinished for good.
            #[cfg(feature = "s3")]
            if let Some(s3) = &self.s3 {
                let size = (self.largest_copy / 4).max(PART_SIZE);
                let parts = source.parts(size.max(source.len().div_ceil(MOST_PARTS)));
                if s3.copy(&self.client, &source.meta.location, &self.client.key(to), parts).is_ok()
                {
                    return Ok(());
                }
            }
            let mut sink = self.create(to, source.len())?;
            source.download(|part| sink.write(part))?;
            return sink.finish();
        }
        let from = self.client.key(from);
        self.client
            .call(to, |objects, to| async move { objects.copy(&from, &to).await })
            .map_err(|error| self.client.failed("replace", to, error))
    }
}

impl Backend for Bucket {
    fn locate(&self, name: &str) -> PathBuf {
        self.client.locate(name)
    }

    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn lock(&self, timeout: Duration) -> Result<Box<dyn Lock>> {
        Ok(Box::new(Lease::acquire(&self.client, self.lease, timeout)?))
    }

    fn list(&self, area: Area) -> Result<Vec<String>> {
        let (folder, prefix) = match area {
            Area::Public => ("", String::new()),
            Area::Work => (WORK_DIR, format!("{WORK_DIR}/")),
        };
        let listing =
            self.client
                .call(folder, |objects, key| async move {
                    objects.list_with_delimiter(Some(&key)).await
                })
                .map_err(|error| self.client.failed("list", folder, error))?;
        let names = listing.objects.iter().filter_map(|object| object.location.filename());
        Ok(names.map(|name| format!("{prefix}{name}")).collect())
    }

    fn open(&self, name: &str) -> Result<Option<Box<dyn Blob>>> {
        Ok(self.head(name)?.map(|object| Box::new(object) as _))
    }

    fn create(&self, name: &str, len: u64) -> Result<Box<dyn Sink>> {
        Ok(Box::new(Upload {
            bucket: self.clone(),
            name: name.to_owned(),
            part_size: PART_SIZE.max(len.div_ceil(MOST_PARTS)) as usize,
            part: Vec::with_capacity(PART_SIZE.min(len) as usize),
            multipart: None,
            in_flight: VecDeque::new(),
        }))
    }

    fn can_patch(&self) -> bool {
        false
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn link(&self, from: &str, to: &str) -> Result<bool> {
        self.copy(from, to).map(|()| true)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.copy(from, to)?;
        self.remove(from)
    }

    fn remove(&self, name: &str) -> Result<()> {
        match self.client.call(name, |objects, key| async move { objects.delete(&key).await }) {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(self.client.failed("remove", name, error)),
        }
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }
}

struct Object {
    bucket: Bucket,
    name: String,
    meta: ObjectMeta,
}

impl Object {
    fn request(&self, range: Range<u64>) -> Request<Vec<u8>> {
        let (objects, key) = (self.bucket.client.objects.clone(), self.meta.location.clone());
        let if_match = self.meta.e_tag.clone();
        self.bucket.client.start(async move {
            if range.is_empty() {
                return Ok(Vec::new());
            }
            let options = GetOptions { if_match, range: Some(range.into()), ..Default::default() };
            Ok(objects.get_opts(&key, options).await?.bytes().await?.into())
        })
    }

    fn receive(&self, request: Request<Vec<u8>>) -> Result<Vec<u8>> {
        request.wait().map_err(|error| {
            let is_replaced = matches!(
                error,
                object_store::Error::NotFound { .. } | object_store::Error::Precondition { .. }
            );
            let kind =
                if is_replaced { ErrorKind::StaleNetworkFileHandle } else { ErrorKind::Other };
            Error::io("read", self.bucket.locate(&self.name), io::Error::new(kind, error))
        })
    }

    fn parts(&self, size: u64) -> impl Iterator<Item = Range<u64>> {
        (0..self.len()).step_by(size as usize).map(move |start| start..self.len().min(start + size))
    }

    fn download(&self, mut consume: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut requests = self.parts(PART_SIZE).map(|range| self.request(range));
        let mut in_flight: VecDeque<_> = requests.by_ref().take(PARTS_IN_FLIGHT).collect();
        while let Some(request) = in_flight.pop_front() {
            consume(&self.receive(request)?)?;
            in_flight.extend(requests.next());
        }
        Ok(())
    }
}

impl Blob for Object {
    fn len(&self) -> u64 {
        self.meta.size
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        self.receive(self.request(range))
    }

    fn map(self: Box<Self>) -> Result<Mmap> {
        let failed = |error| Error::io("download", self.bucket.locate(&self.name), error);
        let mut map = MmapMut::map_anon(self.len() as usize).map_err(failed)?;
        let mut rest = &mut map[..];
        self.download(|part| io::Write::write_all(&mut rest, part).map_err(failed))?;
        map.make_read_only().map_err(failed)
    }
}

/// One request for a small object, a multipart upload for a large one.
struct Upload {
    bucket: Bucket,
    name: String,
    part_size: usize,
    part: Vec<u8>,
    multipart: Option<Box<dyn MultipartUpload>>,
    in_flight: VecDeque<Request<()>>,
}

impl Upload {
    fn send_part(&mut self) -> object_store::Result<()> {
        let multipart = match &mut self.multipart {
            Some(multipart) => multipart,
            none => none
                .insert(self.bucket.client.call(&self.name, |objects, key| async move {
                    objects.put_multipart(&key).await
                })?),
        };
        let part = std::mem::replace(&mut self.part, Vec::with_capacity(self.part_size));
        self.in_flight.push_back(self.bucket.client.start(multipart.put_part(part.into())));
        let excess = self.in_flight.len().saturating_sub(PARTS_IN_FLIGHT - 1);
        self.in_flight.drain(..excess).try_for_each(Request::wait)
    }

    fn complete(&mut self) -> object_store::Result<()> {
        if self.multipart.is_some() {
            self.send_part()?;
            self.in_flight.drain(..).try_for_each(Request::wait)?;
        }
        let (multipart, whole) = (self.multipart.take(), std::mem::take(&mut self.part));
        self.bucket.client.call(&self.name, |objects, key| async move {
            let Some(mut multipart) = multipart else {
                return objects.put(&key, whole.into()).await.map(drop);
            };
            let completed = multipart.complete().await.map(drop);
            if completed.is_err() {
                let _ = multipart.abort().await;
            }
            completed
        })
    }
}

impl Sink for Upload {
    fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            if self.part.len() == self.part_size {
                self.send_part()
                    .map_err(|error| self.bucket.client.failed("upload", &self.name, error))?;
            }
            let (now, later) = bytes.split_at(bytes.len().min(self.part_size - self.part.len()));
            self.part.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    fn patch(&mut self, _offset: u64, _bytes: &[u8]) -> Result<()> {
        Err(Error::io("change", self.bucket.locate(&self.name), ErrorKind::Unsupported.into()))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.complete().map_err(|error| self.bucket.client.failed("upload", &self.name, error))
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        // Parts of an abandoned upload are billed until it is aborted.
        if let Some(mut multipart) = self.multipart.take() {
            let _ = self.bucket.client.start(async move { multipart.abort().await }).wait();
        }
    }
}

#[cfg(test)]
mod tests {
    use object_store::memory::InMemory;

    use super::*;

    #[test]
    fn an_object_too_large_to_copy_is_streamed() {
        let bucket =
            Bucket::new(Arc::new(InMemory::new()), "run".into(), Duration::MAX, 1).unwrap();
        let mut bytes = vec![0; 2 * PART_SIZE as usize + 5];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bucket.write("a", &bytes).unwrap();
        bucket.rename("a", "b").unwrap();
        assert_eq!(bucket.list(Area::Public).unwrap(), ["b"]);
        assert!(bucket.open("b").unwrap().unwrap().map().unwrap()[..] == bytes);
    }
}
