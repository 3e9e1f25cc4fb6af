//! S3's copy of an object in parts, which `object_store` does not offer.
//!
//! The bytes stay in the server, however large the object is.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::client::{
    HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector,
};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::signer::{HeaderName, Method, SignedUrlOptions, Signer};
use object_store::{ClientConfigKey, ClientOptions};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::client::{Client, Request};

const PARTS_IN_FLIGHT: usize = 8;
const ATTEMPTS: usize = 3;
const SIGNATURE_LIFETIME: Duration = Duration::from_secs(900);
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

type AnyError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone)]
pub(crate) struct S3 {
    pub objects: AmazonS3,
    pub bucket: String,
    http: HttpClient,
}

#[derive(Deserialize)]
struct CopyPartResult {
    #[serde(rename = "ETag")]
    e_tag: String,
}

impl S3 {
    /// The `AWS_` variables. An endpoint that starts with `http://` is taken at its word.
    pub fn from_environment() -> AmazonS3Builder {
        let builder = AmazonS3Builder::from_env();
        let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
            .iter()
            .find_map(|key| builder.get_config_value(key));
        match endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")) {
            true => builder.with_allow_http(true),
            false => builder,
        }
    }

    pub fn connect(builder: AmazonS3Builder) -> object_store::Result<Self> {
        // It fails if the program has chosen a provider already, and that one serves as well.
        #[allow(
            deprecated,
            reason = "aws-lc, which has post-quantum ciphers, takes minutes to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut options = ClientOptions::new();
        for key in [
            ClientConfigKey::AllowHttp,
            ClientConfigKey::AllowInvalidCertificates,
            ClientConfigKey::ProxyUrl,
            ClientConfigKey::ProxyCaCertificate,
            ClientConfigKey::ProxyExcludes,
            ClientConfigKey::Timeout,
        ] {
            if let Some(value) = builder.get_config_value(&AmazonS3ConfigKey::Client(key)) {
                options = options.with_config(key, value);
            }
        }
        let bucket = builder
            .get_config_value(&AmazonS3ConfigKey::Bucket)
            .ok_or_else(|| failure("the builder has no bucket: call `with_bucket_name`".into()))?;
        Ok(Self {
            objects: builder.build()?,
            bucket,
            http: ReqwestConnector::default().connect(&options)?,
        })
    }

    /// `to` appears whole or not at all. `parts` are the ranges of `from`, in order.
    pub(super) fn copy(
        &self,
        client: &Client,
        from: &Path,
        to: &Path,
        parts: impl Iterator<Item = Range<u64>>,
    ) -> object_store::Result<()> {
        let (objects, key) = (self.objects.clone(), to.clone());
        let id = client.start(async move { objects.create_multipart(&key).await }).wait()?;
        let source = format!("{}/{}", self.bucket, utf8_percent_encode(from.as_ref(), ESCAPED));
        let upload = Upload { s3: self.clone(), source, key: to.clone(), id };

        let mut requests = (1..).zip(parts).map(|(number, range)| {
            let upload = upload.clone();
            client.start(async move { upload.copy_part(number, range).await.map_err(failure) })
        });
        let mut in_flight: VecDeque<Request<_>> = requests.by_ref().take(PARTS_IN_FLIGHT).collect();
        let copied = std::iter::from_fn(|| {
            let part = in_flight.pop_front()?.wait();
            in_flight.extend(requests.next());
            Some(part)
        });
        let copied = copied.collect();
        client.start(upload.finish(copied)).wait()
    }
}

#[derive(Clone)]
struct Upload {
    s3: S3,
    source: String,
    key: Path,
    id: String,
}

impl Upload {
    async fn copy_part(&self, number: u32, range: Range<u64>) -> Result<PartId, AnyError> {
        for _ in 1..ATTEMPTS {
            if let Ok(part) = self.request_part(number, &range).await {
                return Ok(part);
            }
        }
        self.request_part(number, &range).await
    }

    async fn request_part(&self, number: u32, range: &Range<u64>) -> Result<PartId, AnyError> {
        let bytes = format!("bytes={}-{}", range.start, range.end - 1);
        let signed = SignedUrlOptions::new()
            .with_query([("partNumber", number.to_string()), ("uploadId", self.id.clone())])
            .with_signed_header(HeaderName::from_static("x-amz-copy-source"), self.source.parse()?)
            .with_signed_header(HeaderName::from_static("x-amz-copy-source-range"), bytes.parse()?);
        let url = (self.s3.objects)
            .signed_url_opts(Method::PUT, &self.key, SIGNATURE_LIFETIME, &signed)
            .await?;
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.method_mut() = Method::PUT;
        *request.uri_mut() = url.as_str().parse()?;
        *request.headers_mut() = signed.signed_headers;
        request.headers_mut().insert("content-length", 0.into());
        // S3 may answer 200 and then an error, so only an ETag means success.
        let body = self.s3.http.execute(request).await?.into_body().bytes().await?;
        let CopyPartResult { e_tag } = quick_xml::de::from_reader(&body[..])?;
        Ok(PartId { content_id: e_tag })
    }

    async fn finish(self, parts: object_store::Result<Vec<PartId>>) -> object_store::Result<()> {
        let Self { s3: S3 { objects, .. }, key, id, .. } = self;
        let completed = match parts {
            Ok(parts) => objects.complete_multipart(&key, &id, parts).await.map(drop),
            Err(error) => Err(error),
        };
        if completed.is_err() {
            let _ = objects.abort_multipart(&key, &id).await;
        }
        completed
    }
}

fn failure(source: AnyError) -> object_store::Error {
    object_store::Error::Generic { store: "S3", source }
}
