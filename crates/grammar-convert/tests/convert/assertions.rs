//! Python's regexes, and assertions in Lark's terminals, against Python.

use fastrand::Rng;
use grammar_convert::{Grammar, Syntax};

use crate::case::{Case, read, verdicts};
use crate::consumers::assert_agrees;
use crate::examples::{Row, cases};
use crate::random::{Notation, pick, seeds, texts};

/// `re.fullmatch` must give the same verdicts.
#[rustfmt::skip]
const PYTHON_REGEX: &[Row] = &[
    (r"(?=.*\d)(?!.*\bno\b).{3,12}", &["a 1", "not 1"], &["abc", "1 no", "1"]),
    (r"\A\<{a}b{,2}{\}\>\Z", &["<{a}bb{}>", "<{a}{}>"], &["<{a}bbb{}>"]),
    (r"\w+\s\b\S", &["é\u{a0}ü"], &["é -"]),
    (r"^a$\n?", &["a", "a\n"], &["a\n\n"]),
    (r"^[a-z]+$", &["ab"], &["ab\n"]),
    (r"(?:(?!ab|b{2}).)+(?<!ca)x", &["bax", "cx"], &["abx", "cax", "bbx"]),
    (r"(?:\w(?<!aa)(?=\w*-))+-", &["aba-"], &["baa-"]),
    (r"(?ix) (?P<n> é+? ) \# [ ] # why", &["Éé# "], &["é#"]),
];

pub fn examples() -> Vec<Case> {
    cases(Syntax::PythonRegex, PYTHON_REGEX)
}

fn assert_engine_agrees(engine: &str, cases: &[Case]) {
    let Some(python) = test_oracles::python() else { return };
    let jobs = Vec::from_iter(cases.iter().map(|case| (case.source.clone(), case)));
    assert_agrees(python, &[engine], &jobs);
}

/// Look-around within look-around, repeats and choices.
fn regex(rng: &mut Rng, depth: u32) -> String {
    let mut leaves = Vec::from(["a", "b", "-", ".", "[ab]", "a*"].map(String::from));
    leaves.push(pick(rng, &[r"\b", "^", "$", r"\Z", "(?<!ab)", "(?<=a.)", r"(?<=\ba)"]).into());
    if depth > 0 {
        leaves.extend(["(?=", "(?!"].map(|open| format!("{open}{})", regex(rng, depth - 1))));
    }
    let leaves = Vec::from_iter(leaves.iter().map(String::as_str));
    let repeats = &["*", "+", "?", "{2}", "{,5}", "+?"];
    Notation { leaves: &leaves, repeats, space: "" }.expression(rng, depth + 1)
}

#[test]
fn python_reads_regexes_the_same() {
    let case = |mut rng| {
        let source = regex(&mut rng, 2) + &regex(&mut rng, 1);
        Case::judged(Syntax::PythonRegex, source, texts("ab-", 4))
    };
    assert_engine_agrees("re", &Vec::from_iter(seeds(500).map(case).chain(examples())));
}

#[test]
fn digits_are_ascii_unless_asked_otherwise() {
    let digits = ["7", "\u{967}"].map(String::from);
    for (source, expected) in
        [(r"\d", [true, false]), (r"[\d_]", [true, false]), (r"(?u)\d", [true; 2])]
    {
        assert_eq!(verdicts(&read(Syntax::PythonRegex, source), &digits), expected, "{source}");
    }
}

#[test]
fn a_posix_class_gets_a_warning() {
    let warnings = |source| Grammar::from_python_regex(source).unwrap().warnings().len();
    assert_eq!([warnings("[[:alpha:]]"), warnings("[:a[]")], [1, 0]);
}

#[test]
fn lark_reads_look_around_within_a_terminal_the_same() {
    let notation = Notation {
        leaves: &["a", "b", "(?!ab).[ab]", "(?=.a|bb)..", "[ab].(?<!ab)", "(?!.(?!a))[ab]b?."],
        repeats: &["*", "+", "?", "*?", "??", "{1,2}"],
        space: "",
    };
    let case = |mut rng| {
        let source = format!("start: /{}a/", notation.expression(&mut rng, 3));
        Case::judged(Syntax::Lark, source, texts("ab", 6))
    };
    assert_engine_agrees("lark", &Vec::from_iter(seeds(60).map(case)));
}

/// Each terminal has one length. lark tries the shorter matches of others without their context.
#[test]
fn lark_reads_terminals_that_look_at_their_neighbours_the_same() {
    let rules = Notation {
        leaves: &["A", "B", "x", "A", "\"a\"", "\"-\"", "/[ab]+/"],
        repeats: &["*", "+", "?", "~2..3"],
        space: " ",
    };
    let terminal = |rng: &mut Rng| {
        let before = pick(rng, &["", "^", r"\b", "(?<!a)", "(?<=[b ])", "(?!.a)"]);
        let after = pick(rng, &["", "$", r"\b", r"\B", "(?!a)", "(?=.*b)", "(?!-a)"]);
        format!("/{before}{}{after}/", pick(rng, &["a", "[ab]", "[a-]", "ab"]))
    };
    let case = |mut rng| {
        let rng = &mut rng;
        let source = format!(
            "start: {} | {}\nx: A x \"b\" | x B | B\nA: {}\nB: {}\n{}",
            rules.expression(rng, 2),
            rules.expression(rng, 1),
            terminal(rng),
            terminal(rng),
            pick(rng, &["", "%ignore \" \"", "%ignore / +/", r"%ignore / \b/"]),
        );
        Case::judged(Syntax::Lark, source, texts("ab- ", 4))
    };
    let cases = Vec::from_iter(seeds(30).map(case));
    assert_engine_agrees("lark", &cases);
    cases[..8].iter().for_each(Case::check);
}
