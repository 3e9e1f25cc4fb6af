//! What a store's path means: a folder, or a URL.

use std::path::Path;
use std::sync::Arc;

use crate::backend::{Backend, Folder};
use crate::{Error, Options, Result};

/// The backend for a folder or an `s3://` URL.
#[cfg_attr(not(feature = "s3"), allow(unused_variables))]
pub(crate) fn backend(path: &Path, options: &Options) -> Result<Arc<dyn Backend>> {
    if !is_url(path) {
        return Ok(Arc::new(Folder(path.to_owned())));
    }
    let url = path.to_string_lossy();
    match url.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("s3")) {
        #[cfg(feature = "s3")]
        Some((_, place)) => {
            let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
            let invalid =
                |reason: &dyn std::fmt::Display| Error::Invalid(format!("{url}: {reason}"));
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
            if bucket.is_empty() || !bucket.bytes().all(is_allowed) {
                return Err(invalid(&"it does not name a bucket, as s3://bucket/run does"));
            }
            let prefix =
                object_store::path::Path::parse(prefix).map_err(|error| invalid(&error))?;
            let builder = crate::backend::S3::from_environment().with_bucket_name(bucket);
            Ok(Arc::new(s3_bucket(builder, prefix, options)?))
        }
        #[cfg(not(feature = "s3"))]
        Some(_) => Err(Error::Invalid(format!("{url} needs a build with the `s3` feature"))),
        None => Err(Error::Invalid(format!(
            "{url} is a URL that is not supported: a store is in a folder, or at s3://bucket/prefix"
        ))),
    }
}

#[cfg(feature = "s3")]
pub(crate) fn s3_bucket(
    builder: object_store::aws::AmazonS3Builder,
    prefix: object_store::path::Path,
    options: &Options,
) -> Result<crate::backend::Bucket> {
    options.check_for_objects()?;
    let s3 = crate::backend::S3::connect(builder)
        .map_err(|error| Error::io("connect to", "S3", error.into()))?;
    crate::backend::Bucket::on_s3(s3, prefix, options.lease, options.largest_copy)
}

/// Refuses a URL, which would otherwise be taken for a folder named `s3:`.
pub(crate) fn check_local(path: &Path) -> Result<()> {
    match is_url(path) {
        true => Err(Error::Invalid(format!("{} is a URL: give a local path", path.display()))),
        false => Ok(()),
    }
}

/// One slash is enough, since path libraries drop the second. One letter is a drive.
pub(crate) fn is_url(path: &Path) -> bool {
    path.to_string_lossy().split_once(":/").is_some_and(|(scheme, _)| {
        scheme.len() > 1
            && scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.:".contains(c))
    })
}
