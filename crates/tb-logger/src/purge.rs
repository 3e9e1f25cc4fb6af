//! The events that make TensorBoard hide what a run logged from some step on.
//!
//! Its two loaders differ. The Python one obeys a session's start. The default one ignores that, and
//! drops a tag's later points only when the tag is logged again at an earlier step. So each tag that
//! has such points gets a value at the purge step, of a kind that neither loader shows.

use std::collections::BTreeSet;
use std::path::Path;

use crate::proto::{Event, SESSION_START, SessionLog, Value};
use crate::{Error, Reader, Result, event_file, record};

/// The records that purge the event files in `folder`.
pub(crate) fn records(folder: &Path, step: i64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let blank = |tag| Value { tag, obsolete_histogram: Some(Vec::new()), ..Value::default() };
    let blanks: Vec<Value> = tags_from(folder, step)?.into_iter().map(blank).collect();
    if !blanks.is_empty() {
        record::append(&event_file::summary(blanks, step), &mut bytes);
    }
    let session_log = Some(SessionLog { status: SESSION_START });
    let start = Event { wall_time: event_file::now(), step, session_log, ..Event::default() };
    // The first start of a run is taken for its beginning, and the second for a restart.
    (0..2).for_each(|_| record::append(&start, &mut bytes));
    Ok(bytes)
}

/// The tags with a point at `step` or later. Hyperparameters belong to no step.
fn tags_from(folder: &Path, step: i64) -> Result<BTreeSet<String>> {
    let mut tags = BTreeSet::new();
    for file in event_file::list(folder)? {
        let mut reader = Reader::open(file)?;
        while let Some(event) = reader.next_event() {
            match event {
                Ok(Event { step: logged, summary: Some(summary), .. }) if logged >= step => {
                    tags.extend(summary.values.into_iter().map(|value| value.tag));
                }
                Err(error @ Error::Io { .. }) => return Err(error),
                // A killed run's file may be torn, and TensorBoard shows no more of it than this.
                _ => {}
            }
        }
    }
    tags.retain(|tag| !tag.starts_with("_hparams_/"));
    Ok(tags)
}
