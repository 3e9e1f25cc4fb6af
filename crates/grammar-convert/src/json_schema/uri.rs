//! Resolving references as schemas write them: without an absolute base, or with spaces in them.

use fluent_uri::{Iri, IriRef};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// RFC 3986 needs an absolute base, so a relative one is put under this scheme for a while.
const STAND_IN_SCHEME: &str = "x-relative:";
/// A relative base is also put below one folder of this name for each `..`, which would otherwise
/// be dropped at the root.
const STAND_IN_FOLDER: &str = "x-parent/";
/// All but what gives a URI its structure.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b':').remove(b'/').remove(b'?').remove(b'.').remove(b'-').remove(b'+');

pub(super) fn split_fragment(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Resolves a reference without a fragment. One that cannot be resolved stands for itself.
pub(super) fn join(base: &str, reference: &str) -> String {
    if reference.is_empty() {
        return base.to_owned();
    }
    let escaped = |text| utf8_percent_encode(text, ESCAPED).to_string();
    resolve(base, reference)
        .or_else(|| resolve(&escaped(base), &escaped(reference)).map(|uri| decoded(&uri)))
        .unwrap_or_else(|| reference.to_owned())
}

fn resolve(base: &str, reference: &str) -> Option<String> {
    let parsed = IriRef::parse(reference).ok()?;
    let against =
        |base: &str| Some(parsed.resolve_against(&Iri::parse(base).ok()?).ok()?.into_string());
    if IriRef::parse(base).ok()?.has_scheme() {
        return against(base);
    }
    let is_rooted = base.starts_with('/') || reference.starts_with('/');
    let depth = base.matches("..").count() + reference.matches("..").count();
    let root = if base.starts_with('/') {
        String::new()
    } else {
        format!("/{}", STAND_IN_FOLDER.repeat(depth))
    };
    let uri = against(&[STAND_IN_SCHEME, &root, base].concat())?;
    Some(match uri.strip_prefix(STAND_IN_SCHEME) {
        None => uri,
        Some(path) if is_rooted => path.to_owned(),
        Some(path) => {
            let path = path.strip_prefix('/')?;
            let rest = path.trim_start_matches(STAND_IN_FOLDER);
            let kept = (path.len() - rest.len()) / STAND_IN_FOLDER.len();
            "../".repeat(depth.checked_sub(kept)?) + rest
        }
    })
}
