//! Text that holds none of some markers.

use crate::ir::Expr;

/// The texts that hold none of `excluded`.
pub(crate) fn without(excluded: &[impl AsRef<str>]) -> Expr {
    holding(excluded).complement()
}

/// The texts that hold none of `excluded`, and complete none with the start of `marker`.
///
/// Before `---`, that leaves out `a-`: in `a----` the marker has ended one character earlier. `None` if
/// nothing can overlap the marker, so that [`without`] says the same.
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
