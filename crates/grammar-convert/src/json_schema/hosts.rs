//! The formats of host names and e-mail addresses.

use std::sync::Arc;

use grammar_core::ir::{CharSet, Expr, Simplified};

use super::formats::{Format, IPV4, ipv6, parse};

/// RFC 1035's limits on a label and on a name, and RFC 5321's on the part before an `@` and on an address.
const MAX_LABEL: u32 = 63;
const MAX_NAME: u32 = 253;
const MAX_LOCAL: u32 = 64;
const MAX_ADDRESS: u32 = 254;

/// Letters and marks that IDNA does not allow although their category would: compatibility forms,
/// fillers and selectors, and the exceptions of RFC 5892.
const NOT_IN_NAMES: &str = r"\p{Changes_When_Casefolded}\p{Default_Ignorable_Code_Point}\u{AA}\u{BA}\u{133}\u{140}\u{149}\u{1C4}-\u{1CC}\u{1F1}-\u{1F3}\u{2B0}-\u{2FF}\u{340}-\u{37A}\u{3D0}-\u{3F9}\u{587}\u{640}\u{675}-\u{678}\u{7FA}\u{958}-\u{95F}\u{9DC}-\u{9DF}\u{A33}\u{A36}\u{A59}-\u{A5E}\u{B5C}\u{B5D}\u{E33}\u{EB3}\u{EDC}\u{EDD}\u{F0C}\u{F43}\u{F4D}\u{F52}\u{F57}\u{F5C}\u{F69}-\u{FBC}\u{10FC}-\u{11FF}\u{1C80}-\u{1DFF}\u{1E9A}\u{1F71}-\u{2CFF}\u{2D6F}\u{2E2F}\u{302E}-\u{303B}\u{309F}\u{30FF}\u{3131}-\u{318E}\u{A67F}-\u{ABFF}\u{D7B0}-\u{10FFFF}";
const RIGHT_TO_LEFT: &str = r"\u{590}-\u{8FF}";

fn at_most(chars: u32) -> Expr {
    Expr::Class(CharSet::any()).repeat(0, Some(chars))
}

fn label(longest: u32) -> String {
    format!(r"[A-Za-z0-9]([A-Za-z0-9\-]{{0,{}}}[A-Za-z0-9])?", longest - 2)
}

/// Names of any length. A printer, which cannot count them, gets those with few enough labels to
/// stay within `room` characters.
fn labels(room: u32) -> Option<Expr> {
    let [long, middling, short] = [MAX_LABEL, 35, 20].map(label);
    let (more_middling, more_short) = ((room - 35) / 36, (room - 2 * MAX_LABEL - 1) / 21);
    let printed = format!(
        r"{long}(\.{long}(\.{short}){{0,{more_short}}})?|{middling}(\.{middling}){{2,{more_middling}}}"
    );
    Some(Expr::Simplified(Arc::new(Simplified {
        exact: parse(&format!(r"{long}(\.{long})*"))?,
        printed: parse(&printed)?,
        difference: "a host name is narrowed in print: it has a few labels, and only the first two can be long",
        narrows: true,
    })))
}

fn class(pattern: &str) -> Option<CharSet> {
    let hir = regex_syntax::parse(pattern).ok()?;
    let regex_syntax::hir::HirKind::Class(regex_syntax::hir::Class::Unicode(class)) = hir.kind()
    else {
        return None;
    };
    Some(CharSet::new(class.ranges().iter().map(|range| (range.start(), range.end()))))
}

/// Names with letters beyond ASCII. The limits on length apply to their punycode, which no pattern can
/// measure. So these are the lengths that fit whatever the letters are.
fn international(room: u32) -> Option<Expr> {
    let allowed = |chars: &str| class(&format!(r"[[{chars}]--[{NOT_IN_NAMES}]]"));
    let letters = allowed(r"[\p{Ll}\p{Lo}\p{Lm}]&&\p{Age=9.0}")?.union(&CharSet::of("ßς"));
    // Only the scripts of South and South-East Asia need marks that cannot be composed with a letter.
    let marks = allowed(r"[\p{Mn}\p{Mc}]&&\p{Age=9.0}&&[\u{900}-\u{109F}\u{1780}-\u{17FF}]")?;
    let backwards = class(&format!("[{RIGHT_TO_LEFT}]"))?;
    let (digits, hyphen) = (CharSet::new([('0', '9')]), CharSet::of("-"));
    let word = |letters: &CharSet, marks: &CharSet, longest: u32| {
        let end = letters.union(marks).union(&digits);
        let (inner, end) = (Expr::Class(end.union(&hyphen)), Expr::Class(end));
        // Two hyphens in the third and fourth place are reserved for punycode.
        let third_and_fourth = Expr::choice([
            Expr::seq([end.clone(), inner.clone()]),
            Expr::seq([Expr::literal("-"), end.clone()]),
        ]);
        let long = Expr::seq([
            inner.clone(),
            third_and_fourth,
            inner.clone().repeat(0, Some(longest - 5)),
        ]);
        let middle = Expr::choice([inner.repeat(0, Some(2)), long]);
        Expr::seq([Expr::Class(letters.clone()), Expr::seq([middle, end]).optional()])
    };
    let only = |range: &str| Some(letters.intersection(&class(range)?));
    let (forwards, none) = (letters.intersection(&backwards.complement()), CharSet::of(""));
    // The letters of one small alphabet take two characters each in punycode, and others up to four.
    let rare_ideographs = class(r"[\u{20000}-\u{2A6D6}\u{2A700}-\u{2B734}]")?;
    let forward_label = Expr::choice([
        word(&forwards.union(&digits), &marks, 14),
        word(&forwards.union(&rare_ideographs), &none, 10),
        word(&only(r"[a-z\u{DF}-\u{17F}]")?.union(&digits), &none, 26),
        word(&only(r"[\u{3AC}-\u{45F}]")?.union(&digits), &none, 26),
        word(&only(r"[\u{E01}-\u{E46}]")?, &marks.intersection(&class(r"[\u{E31}-\u{E4E}]")?), 26),
    ]);
    let backward_label = Expr::choice([
        word(&only(r"[\u{5D0}-\u{5EA}]")?, &none, 26),
        word(&only(r"[\u{620}-\u{6D3}]")?, &none, 22),
        word(&letters.intersection(&backwards), &none, 14),
    ]);
    let names = |label: Expr| {
        Expr::seq([label.clone(), Expr::seq([Expr::literal("."), label]).repeat(0, None)])
    };
    let ascii = parse(&label(MAX_LABEL))?;
    // No label may start with a digit in a name that has a label from right to left.
    let two_way = Expr::and([
        names(Expr::choice([ascii.clone(), forward_label.clone(), backward_label])),
        parse(r"[^0-9.][^.]*(\.[^0-9.][^.]*)*")?,
    ]);
    let spelled = Expr::choice([names(Expr::choice([ascii, forward_label])), two_way]);
    // Each label beyond ASCII may grow to a full one. A few short ones fit as well.
    let fitting = (1..=3).map(|wide| {
        let labels = parse(&format!(r"[ -~]*([^ -~][^.]*(\.[ -~]*)?){{1,{wide}}}"))?;
        Some(Expr::and([labels, at_most(room.saturating_sub(wide * (MAX_LABEL - 1)))]))
    });
    let few = [
        parse(r"[^.]*(\.[^.]*){0,2}").map(|three| Expr::and([three, at_most(80)])),
        parse(r"[^.]*(\.[^.]*){3,5}").map(|six| Expr::and([six, at_most(56)])),
    ];
    Some(Expr::and([spelled, Expr::choice(fitting.chain(few).collect::<Option<Vec<_>>>()?)]))
}

/// Counting the letters of every script takes a printer too many rules, so it leaves these texts out.
fn unprinted(exact: Expr) -> Expr {
    Expr::Simplified(Arc::new(Simplified {
        exact,
        printed: Expr::nothing(),
        difference: "an `idn-` format is narrowed in print: it has no letters beyond ASCII",
        narrows: true,
    }))
}

/// `hostname`, `email` and their `idn-` forms.
pub(super) fn format(name: &str) -> Option<Format> {
    let is_international = name.starts_with("idn-");
    let lost = is_international.then_some(
        "a label with letters beyond ASCII has up to 14 of them, or 26 of one alphabet, in lower case",
    );
    let host = |room| {
        let wide = if is_international { unprinted(international(room)?) } else { Expr::nothing() };
        Some(Expr::choice([labels(room)?, wide]))
    };
    if name.ends_with("hostname") {
        let inner = Expr::and([host(MAX_NAME)?, at_most(MAX_NAME)]);
        let outer = if is_international { Expr::anything() } else { inner.clone() };
        return Some(Format { inner, outer, lost });
    }
    let atoms = |more: &str| {
        let atom = format!(r"[\w!#$%&'*+/=?^`{{|}}~\-{more}]+");
        parse(&format!(r"{atom}(\.{atom})*"))
    };
    // The limit is on bytes, so it depends on the widest letter.
    let wide = match is_international {
        true => unprinted(Expr::choice([
            Expr::and([atoms(r"\u{C0}-\u{7FF}")?, at_most(MAX_LOCAL / 2)]),
            Expr::and([atoms(r"\u{C0}-\u{D7FF}")?, at_most(MAX_LOCAL / 3)]),
            Expr::and([atoms(r"\u{C0}-\u{D7FF}\u{10000}-\u{3134A}")?, at_most(MAX_LOCAL / 4)]),
        ])),
        false => Expr::nothing(),
    };
    let quoted = parse(r#""([ !#-\[\]-~]|\\[!-~])+""#)?;
    let ascii = Expr::and([Expr::choice([atoms("")?, quoted]), at_most(MAX_LOCAL)]);
    let address = parse(&format!(r"\[({IPV4}|IPv6:{})\]", ipv6()))?;
    let domain = Expr::choice([host(MAX_ADDRESS - MAX_LOCAL - 1)?, address]);
    let whole = Expr::seq([Expr::choice([ascii, wide]), Expr::literal("@"), domain]);
    Some(Format {
        inner: Expr::and([whole, at_most(MAX_ADDRESS)]),
        outer: parse("[^]*@[^]*")?,
        lost,
    })
}
