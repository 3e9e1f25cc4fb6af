//! vLLM's grammar functions, under their names.

use crate::source::Scanner;
use crate::{Dialect, Error, Grammar, Printer};

/// False for empty text and for text that defines a rule with `::=`; otherwise true.
///
/// A `::=` inside a comment, a string or a regex does not count. [`Syntax::detect`](crate::Syntax)
/// also tells regexes and schemas apart.
///
/// ```
/// use grammar_convert::grammar_is_likely_lark;
///
/// assert!(grammar_is_likely_lark(r#"rule: "::=""#));
/// assert!(!grammar_is_likely_lark(r#"rule ::= "abc""#));
/// ```
pub fn grammar_is_likely_lark(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim();
    !text.is_empty() && !has_bare_definition(text)
}

fn has_bare_definition(text: &str) -> bool {
    let mut scanner = Scanner::new(text);
    while !scanner.sees("::=") {
        if scanner.sees("#") || scanner.sees("//") {
            scanner.take_while(|c| c != '\n' && c != '\r');
            continue;
        }
        let Some(opening) = scanner.bump() else { return false };
        // Only a regex goes on past the end of its line.
        while "\"'/".contains(opening) {
            match scanner.bump() {
                Some('\\') => drop(scanner.bump()),
                Some(c) if c != opening && (c != '\n' || opening == '/') => {}
                _ => break,
            }
        }
    }
    true
}

/// A Lark grammar as xgrammar's EBNF: `root ::=` the start rule, then a line for each rule, with
/// the same names and in the same order. There is no final newline.
///
/// The start rule is `start`, or else the first rule, and an undefined `root` means it too. A rule
/// that is itself called `root` gets a number. Imported terminals and other rules that the
/// conversion needs come last.
///
/// ```
/// use grammar_convert::convert_lark_to_ebnf;
///
/// assert_eq!(convert_lark_to_ebnf("rule: 'hello'")?, "root ::= rule\nrule ::= \"hello\"");
/// # Ok::<(), grammar_convert::Error>(())
/// ```
///
/// # Errors
/// Those of [`Grammar::from_lark`], among them an empty grammar, no rules, an unclosed quote, `|`
/// before any rule, and undefined rules; and a special token by name, which xgrammar cannot say.
pub fn convert_lark_to_ebnf(text: &str) -> Result<String, Error> {
    if text.trim_start_matches('\u{feff}').trim().is_empty() {
        return Err(Error::invalid("the grammar is empty"));
    }
    Printer::new(Dialect::Ebnf).print_each_rule(&Grammar::from_lark(text)?).map(without_newline)
}

/// The EBNF grammar whose sentences are exactly these texts, without a final newline.
///
/// ```
/// use grammar_convert::choice_as_grammar;
///
/// assert_eq!(choice_as_grammar(["a", "b"])?, r#"root ::= "a" | "b""#);
/// # Ok::<(), grammar_convert::Error>(())
/// ```
///
/// # Errors
/// When there is no choice, or the grammar would be over 16 MiB.
pub fn choice_as_grammar(
    choices: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<String, Error> {
    Grammar::from_choices(choices)?.print(Dialect::Ebnf).map(without_newline)
}

fn without_newline(mut text: String) -> String {
    text.pop();
    text
}
