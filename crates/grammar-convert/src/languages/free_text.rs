//! Free text, which may be anything that does not contain certain markers.

use grammar_core::ir::Expr;

/// The texts that contain none of `excluded`.
pub(crate) fn without(excluded: &[impl AsRef<str>]) -> Expr {
    holding(excluded).complement()
}

/// Like [`without`], for text that `marker` follows: its end must not join the start of `marker` to
/// make an excluded text.
///
/// Before `---`, that leaves out `a-`, because in `a----` the marker would be found one character
/// too early. Returns `None` if no such overlap is possible, and [`without`] is enough.
pub(crate) fn before(marker: &str, excluded: &[impl AsRef<str>]) -> Option<Expr> {
    let endings = overlaps(marker, excluded);
    (!endings.is_empty()).then(|| {
        let ending = Expr::choice(endings.into_iter().map(Expr::literal));
        Expr::choice([holding(excluded), Expr::seq([Expr::anything(), ending])]).complement()
    })
}

/// The starts of excluded texts that the start of `marker` would complete.
pub(crate) fn overlaps<'t>(marker: &str, excluded: &'t [impl AsRef<str>]) -> Vec<&'t str> {
    let is_completed = |tail: &str| tail.len() < marker.len() && marker.starts_with(tail);
    let cut = excluded.iter().flat_map(|text| cuts(text.as_ref()));
    cut.filter(|(_, tail)| is_completed(tail)).map(|(head, _)| head).collect()
}

/// The ways to cut a text in two, with something on each side.
pub(crate) fn cuts(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.char_indices().skip(1).map(|(cut, _)| text.split_at(cut))
}

/// The texts that contain nothing of a language.
pub(crate) fn free_of(excluded: Expr) -> Expr {
    Expr::seq([Expr::anything(), excluded, Expr::anything()]).complement()
}

fn holding(texts: &[impl AsRef<str>]) -> Expr {
    let any = Expr::choice(texts.iter().map(|text| Expr::literal(text.as_ref())));
    Expr::seq([Expr::anything(), any, Expr::anything()])
}
