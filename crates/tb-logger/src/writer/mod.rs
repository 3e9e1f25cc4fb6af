//! Writing summaries to an event file.

mod audio;
mod embedding;
mod histogram;
mod image;
mod options;
mod pr_curve;
mod queue;
mod series;

use std::fmt::{self, Write as _};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use prost::Message;

pub use self::audio::Audio;
pub use self::embedding::Embedding;
pub use self::histogram::Histogram;
pub use self::image::Image;
pub use self::options::WriterOptions;
pub use self::pr_curve::PrCurve;
use self::queue::Queue;
use self::series::Series;
use crate::proto::{Tensor, Value, dtype};
use crate::{Error, Result, event_file, record};

/// Writes one run's summaries, like PyTorch's `SummaryWriter`.
///
/// Calls queue their event for a background thread, and block while the queue is full. If a write
/// has failed, the next call returns that error in place of queueing its own event; what was
/// already queued is kept and tried again. Dropping the writer flushes it, and can only print an
/// error, so call [`flush`](Self::flush) at the end.
///
/// ```
/// use tb_logger::{Histogram, Image, Writer};
///
/// let folder = tempfile::tempdir()?;
/// let writer = Writer::create(folder.path())?;
/// writer.add_scalar("loss", 0.25, 1)?;
/// writer.add_scalars("accuracy", [("train", 0.9), ("test", 0.8)], 1)?;
/// writer.add_histogram("weights", &Histogram::new(&[0.1f32, -0.3, 0.2])?, 1)?;
/// writer.add_image("input", &Image::from_pixels(2, 1, &[255, 0, 0, 0, 0, 255])?, 1)?;
/// writer.flush()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer {
    folder: PathBuf,
    options: WriterOptions,
    /// `None` on a rank that does not write.
    output: Option<Output>,
    /// Started by the first scalar group.
    series: Mutex<Option<Series>>,
    /// Held while the projector's files change.
    projector: Mutex<()>,
}

struct Output {
    path: PathBuf,
    file: Arc<File>,
    queue: Queue,
}

impl Writer {
    /// Starts a new event file in `folder`, with the default [`WriterOptions`].
    pub fn create(folder: impl Into<PathBuf>) -> Result<Self> {
        Self::options().create(folder)
    }

    /// The default settings, to change before creating a writer.
    pub fn options() -> WriterOptions {
        WriterOptions::default()
    }

    fn start(folder: PathBuf, options: WriterOptions) -> Result<Self> {
        let (file, path) = options.start_file(&folder)?;
        let file = Arc::new(file);
        let queue = Queue::start(file.clone(), options.queue_size, options.flush_interval)
            .map_err(Error::io("start a thread for", &path))?;
        Ok(Self::new(folder, options, Some(Output { path, file, queue })))
    }

    pub(crate) fn silent(folder: PathBuf) -> Self {
        Self::new(folder, WriterOptions::default(), None)
    }

    fn new(folder: PathBuf, options: WriterOptions, output: Option<Output>) -> Self {
        Self { folder, options, output, series: Mutex::default(), projector: Mutex::default() }
    }

    /// The run's folder.
    pub fn log_dir(&self) -> &Path {
        &self.folder
    }

    /// Logs a point of a curve. TensorBoard stores it as `f32`; NaN and infinities stay as they are.
    pub fn add_scalar(&self, tag: &str, value: impl Into<f64>, step: i64) -> Result<()> {
        self.add(Value { scalar: Some(value.into() as f32), ..tagged(tag) }, step)
    }

    /// Logs several curves on one chart. As in PyTorch, each is a run of its own, in the folder
    /// `<group>_<name>`. Their files are not held open, so there can be any number.
    pub fn add_scalars(
        &self,
        group: &str,
        values: impl IntoIterator<Item = (impl AsRef<str>, impl Into<f64>)>,
        step: i64,
    ) -> Result<()> {
        if self.output.is_none() {
            return Ok(());
        }
        self.check()?;
        for (name, value) in values {
            let run = folder_name(&format!("{}_{}", group.replace('/', "_"), name.as_ref()));
            let point = Value { scalar: Some(value.into() as f32), ..tagged(group) };
            let mut series = self.series();
            let series = match &mut *series {
                Some(series) => series,
                none => none.insert(
                    Series::start(&self.options)
                        .map_err(Error::io("start a thread for", &self.folder))?,
                ),
            };
            series.add(
                &self.folder,
                run,
                &self.options,
                &event_file::summary(vec![point], step),
            )?;
        }
        Ok(())
    }

    /// Logs a distribution, for the Histograms and Distributions tabs.
    pub fn add_histogram(&self, tag: &str, histogram: &Histogram, step: i64) -> Result<()> {
        self.add(Value { histogram: Some(Box::new(histogram.0.clone())), ..tagged(tag) }, step)
    }

    /// Logs a picture.
    pub fn add_image(&self, tag: &str, image: &Image, step: i64) -> Result<()> {
        self.add(Value { image: Some(Box::new(image.0.clone())), ..tagged(tag) }, step)
    }

    /// Logs a sound.
    pub fn add_audio(&self, tag: &str, audio: &Audio, step: i64) -> Result<()> {
        self.add(Value { audio: Some(Box::new(audio.0.clone())), ..tagged(tag) }, step)
    }

    /// Logs Markdown. As in PyTorch, the stored tag is `<tag>/text_summary`.
    pub fn add_text(&self, tag: &str, text: &str, step: i64) -> Result<()> {
        let tensor = Tensor { strings: vec![text.into()], ..Tensor::shaped(dtype::STRING, &[1]) };
        self.add(Value::for_plugin(format!("{tag}/text_summary"), "text", Vec::new(), tensor), step)
    }

    /// Logs precision against recall.
    pub fn add_pr_curve(&self, tag: &str, curve: &PrCurve, step: i64) -> Result<()> {
        self.add(curve.to_value(tag), step)
    }

    /// Writes points for the Projector tab before it returns. The same tag and step replace
    /// earlier points.
    pub fn add_embedding(&self, tag: &str, embedding: &Embedding<'_>, step: i64) -> Result<()> {
        if self.output.is_none() {
            return Ok(());
        }
        self.check()?;
        let _turn = self.projector.lock().unwrap_or_else(PoisonError::into_inner);
        embedding.write(&self.folder, tag, step)
    }

    /// Waits until the operating system has everything logged so far, so that killing the process
    /// loses none of it.
    pub fn flush(&self) -> Result<()> {
        self.each_output(|output| output.queue.flush(), |series| series.queue.flush())
    }

    /// Flushes, and waits until the disk has the data too.
    pub fn sync(&self) -> Result<()> {
        self.each_output(
            |output| output.queue.flush().and_then(|()| output.file.sync_data()),
            |series| series.queue.flush().and_then(|()| series.sync()),
        )
    }

    /// Reports a write that has failed in the background.
    fn check(&self) -> Result<()> {
        self.output
            .iter()
            .try_for_each(|output| output.queue.check().map_err(Error::io("write", &output.path)))
    }

    /// Does both, and gives the first error.
    fn each_output(
        &self,
        to_own: impl Fn(&Output) -> io::Result<()>,
        to_series: impl Fn(&Series) -> io::Result<()>,
    ) -> Result<()> {
        let own = self
            .output
            .iter()
            .try_for_each(|output| to_own(output).map_err(Error::io("write", &output.path)));
        let series = self.series().as_ref().map_or(Ok(()), to_series);
        own.and(series.map_err(Error::io("write a scalar group in", &self.folder)))
    }

    fn series(&self) -> MutexGuard<'_, Option<Series>> {
        self.series.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, value: Value, step: i64) -> Result<()> {
        let Some(output) = &self.output else { return Ok(()) };
        if value.scalar.is_none() && value.encoded_len() > record::LARGEST - 64 {
            return Err(Error::Invalid(format!(
                "`{}` is over an event's limit of 2 GiB",
                value.tag
            )));
        }
        let event = event_file::summary(vec![value], step);
        output
            .queue
            .push(|bytes| record::append(&event, bytes))
            .map_err(Error::io("write", &output.path))
    }
}

fn tagged(tag: &str) -> Value {
    Value { tag: tag.to_owned(), ..Value::default() }
}

/// Percent-encodes whatever would make `text` more or less than one folder's name on any platform.
fn folder_name(text: &str) -> String {
    let mut name = String::new();
    for (position, c) in text.char_indices() {
        let is_last = position + c.len_utf8() == text.len();
        if c.is_ascii_control() || "%/\\:*?\"<>|".contains(c) || (is_last && ". ".contains(c)) {
            let _ = write!(name, "%{:02X}", c as u32);
        } else {
            name.push(c);
        }
    }
    name
}

impl Drop for Writer {
    fn drop(&mut self) {
        // The first attempt may only collect an old error, which lets the thread try again.
        let flush = |queue: &Queue| queue.flush().or_else(|_| queue.flush());
        if let Err(error) =
            self.each_output(|output| flush(&output.queue), |series| flush(&series.queue))
        {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            let _ =
                writeln!(io::stderr(), "events were lost: {error}: {}", cause.unwrap_or_default());
        }
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("folder", &self.folder).finish_non_exhaustive()
    }
}
