//! Legal and distinct names for rules.

use foldhash::{HashMap, HashSet};
use grammar_core::ir::{Rule, RuleId};

use super::Dialect;

/// Words that xgrammar does not read as names.
const XGRAMMAR_WORDS: &str =
    "true false TagDispatch TokenTagDispatch Token ExcludeToken Regex Substring";

/// A name for each rule, which is its own if that is legal and free. If two rules end up with the
/// same name, it goes to the one whose name needed no change, or else to the earlier. The other
/// gets a number.
pub(super) fn names(rules: &[Rule], start: RuleId, dialect: Dialect) -> Vec<String> {
    let (root, joint) = match dialect {
        Dialect::Gbnf => ("root", '-'),
        Dialect::Ebnf => ("root", '_'),
        Dialect::Lark => ("start", '_'),
    };
    let mut names: Vec<String> =
        rules.iter().map(|rule| legal(&rule.name, dialect, joint)).collect();
    let mut taken = HashSet::from_iter([root.to_owned()]);
    if dialect != Dialect::Lark {
        taken.extend(XGRAMMAR_WORDS.split(' ').map(str::to_owned));
    }
    let mut order: Vec<usize> = (0..rules.len()).filter(|&index| index != start.index()).collect();
    order.sort_by_key(|&index| names[index] != rules[index].name);
    order.retain(|&index| !taken.insert(names[index].clone()));
    order.sort_unstable();

    let mut counts: HashMap<String, u32> = HashMap::default();
    for index in order {
        let wish = names[index].clone();
        let count = counts.entry(wish.clone()).or_insert(1);
        while !taken.insert(names[index].clone()) {
            *count += 1;
            names[index] = format!("{wish}{joint}{count}");
        }
    }
    names[start.index()] = root.to_owned();
    names
}

fn legal(wish: &str, dialect: Dialect, joint: char) -> String {
    let spelled = wish.chars().map(|c| match dialect {
        Dialect::Ebnf if c == '-' => c,
        _ if !c.is_ascii_alphanumeric() => joint,
        Dialect::Lark => c.to_ascii_lowercase(),
        _ => c,
    });
    let name = String::from_iter(spelled);
    let name = name.trim_start_matches(|c| c == '-' || c == '_' && dialect == Dialect::Lark);
    match name.chars().next() {
        None => "rule".to_owned(),
        Some('0'..='9') => format!("rule{joint}{name}"),
        Some(_) => name.to_owned(),
    }
}
