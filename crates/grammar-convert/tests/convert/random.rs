//! Seeded grammars over a few characters, and the texts to try them on.

use fastrand::Rng;

/// How many times the usual number of grammars to try: `GRAMMAR_ROUNDS=50` for a long run.
pub fn seeds(usual: u64) -> impl Iterator<Item = Rng> {
    let rounds = std::env::var("GRAMMAR_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    (0..usual * rounds).map(Rng::with_seed)
}

/// Every text of up to `longest` characters.
pub fn texts(alphabet: &str, longest: usize) -> Vec<String> {
    let mut texts = vec![String::new()];
    for index in 0.. {
        if texts[index].chars().count() == longest {
            break;
        }
        let stem = texts[index].clone();
        texts.extend(alphabet.chars().map(|c| format!("{stem}{c}")));
    }
    texts
}

pub fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}

/// A notation's leaves, its repeats, and what it puts between the parts of a sequence.
pub struct Notation<'a> {
    pub leaves: &'a [&'a str],
    pub repeats: &'a [&'a str],
    pub space: &'a str,
}

impl Notation<'_> {
    pub fn expression(&self, rng: &mut Rng, depth: u32) -> String {
        if depth == 0 {
            return pick(rng, self.leaves).to_owned();
        }
        let operand = |rng: &mut Rng| {
            let depth = rng.u32(depth.saturating_sub(2)..depth);
            self.expression(rng, depth)
        };
        match rng.u32(..5) {
            0 | 1 => format!("{}{}{}", operand(rng), self.space, operand(rng)),
            2 => format!("({}|{})", operand(rng), operand(rng)),
            _ => format!("({}){}", operand(rng), pick(rng, self.repeats)),
        }
    }
}

/// Over `ab`. Left recursion, empty rules and dead rules are all common.
pub fn gbnf(rng: &mut Rng) -> String {
    let notation = Notation {
        leaves: &["root", "x", "y", "x", "y", "\"a\"", "\"b\"", "\"ab\"", "\"\"", "[ab]"],
        repeats: &["*", "+", "?", "{2}", "{0,2}", "{2,}"],
        space: " ",
    };
    let mut rule = |name| {
        format!("{name} ::= {} | {}\n", notation.expression(rng, 3), notation.expression(rng, 1))
    };
    ["root", "x", "y"].map(&mut rule).concat()
}

/// A Python regex over `ab` that cannot match the empty text, and whose choices have an order.
pub fn python_regex(rng: &mut Rng) -> String {
    let notation = Notation {
        leaves: &["a", "b", "ab", "[ab]", ".", "a(?<!b)", "(?!a).", "b"],
        repeats: &["*", "+", "?", "*?", "+?", "??", "{1,2}", "{0,2}?"],
        space: "",
    };
    let (body, solid) = (notation.expression(rng, 4), pick(rng, &["a", "b", "."]));
    if rng.bool() { format!("/{solid}{body}/") } else { format!("/{body}{solid}/") }
}

/// Over `ab #`.
pub fn lark(rng: &mut Rng) -> String {
    let in_terminals = Notation {
        leaves: &["\"a\"", "\"ab\"", "/a|b/", "/b+/", "/.+?/", "\" \"", "/a|ab/i"],
        repeats: &["+", "~1..2", "~2"],
        space: " ",
    };
    let in_rules = Notation {
        leaves: &["start", "x", "A", "B", "A", "\"a\"", "\"b\"", "\" \"", "/[a#]+/"],
        repeats: &["*", "+", "?"],
        space: " ",
    };
    let ignored = ["\" \"", "/ +/", "/#[^ ]*/", "/#.*?#/", "/[ #]+/", "\"#\" \"a\"?"];
    let mut source = format!(
        "start: {} | {}\nx: {} | B\nA: {}\nB: {} A?\n",
        in_rules.expression(rng, 2),
        in_rules.expression(rng, 1),
        in_rules.expression(rng, 2),
        in_terminals.expression(rng, 2),
        in_terminals.expression(rng, 1),
    );
    for _ in 0..rng.u32(..3) {
        source += &format!("%ignore {}\n", pick(rng, &ignored));
    }
    source
}
