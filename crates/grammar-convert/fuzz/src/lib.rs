//! What every fuzz target checks.

use grammar_convert::{Dialect, ErrorKind, Printer, Reader, Syntax};

/// Far below the default, so that the fuzzer's time goes to many inputs.
const WORK: u64 = 100_000;

/// Nothing panics or hangs, and whatever is printed can be read again.
pub fn read_and_print(text: &str, syntax: Syntax) {
    Syntax::detect(text);
    // A NUL divides the grammar from the one file that every import and reference gets.
    let (text, neighbour) = text.split_once('\0').unwrap_or((text, ""));
    let neighbour = neighbour.to_owned();
    let reader = Reader::new().max_work(WORK).max_bytes(1 << 16);
    let grammar = match reader.resolver(move |_| Ok(neighbour.clone())).syntax(syntax).read(text) {
        Ok(grammar) => grammar,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    for (dialect, syntax) in [
        (Dialect::Gbnf, Syntax::Gbnf),
        (Dialect::Ebnf, Syntax::Gbnf),
        (Dialect::Lark, Syntax::Lark),
    ] {
        if let Ok(printed) = Printer::new(dialect).max_work(WORK).max_bytes(1 << 18).print(&grammar)
            && let Err(error) = Reader::new().syntax(syntax).read(&printed)
        {
            assert_eq!(error.kind(), ErrorKind::Limit, "{printed}\n{error}");
        }
    }
}
