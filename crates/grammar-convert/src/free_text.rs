//! Free text, which may be anything that does not contain certain markers.

use crate::ir::Expr;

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
    let mut endings = Vec::new();
    for text in excluded.iter().map(AsRef::as_ref) {
        let cuts = text.char_indices().skip(1).map(|(cut, _)| text.split_at(cut));
        let is_completed = |tail: &str| tail.len() < marker.len() && marker.starts_with(tail);
        endings.extend(cuts.filter(|(_, tail)| is_completed(tail)).map(|(head, _)| head));
    }
    (!endings.is_empty()).then(|| {
        let ending = Expr::choice(endings.into_iter().map(Expr::literal));
        Expr::choice([holding(excluded), Expr::seq([Expr::anything(), ending])]).complement()
    })
}

fn holding(texts: &[impl AsRef<str>]) -> Expr {
    let any = Expr::choice(texts.iter().map(|text| Expr::literal(text.as_ref())));
    Expr::seq([Expr::anything(), any, Expr::anything()])
}
