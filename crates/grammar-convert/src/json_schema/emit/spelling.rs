//! How a declared key or a constant string may be written.
//!
//! Only in the ways that JSON writers use. Allowing `\u0061` for `a` would leave a model a choice at
//! every character, and an engine nothing to skip.

use crate::ir::Expr;

pub(super) fn string(value: &str) -> Expr {
    let (mut parts, mut run) = (Vec::new(), String::with_capacity(value.len() + 2));
    run.push('"');
    for c in value.chars() {
        let short = match c {
            '"' | '\\' => {
                run.extend(['\\', c]);
                continue;
            }
            '/' => Some("\\/"),
            ' '..='~' => {
                run.push(c);
                continue;
            }
            '\u{8}' => Some("\\b"),
            '\u{c}' => Some("\\f"),
            '\n' => Some("\\n"),
            '\r' => Some("\\r"),
            '\t' => Some("\\t"),
            _ => None,
        };
        let mut ways: Vec<String> =
            (c >= ' ').then(|| c.to_string()).into_iter().chain(short.map(str::to_owned)).collect();
        if c != '/' {
            let units = c.encode_utf16(&mut [0; 2]).to_vec();
            ways.push(units.iter().map(|unit| format!("\\u{unit:04x}")).collect());
            ways.push(units.iter().map(|unit| format!("\\u{unit:04X}")).collect());
            ways.dedup();
        }
        parts.push(Expr::literal(&std::mem::take(&mut run)));
        parts.push(Expr::choice(ways.iter().map(|way| Expr::literal(way))));
    }
    run.push('"');
    if parts.is_empty() {
        return Expr::literal(&run);
    }
    parts.push(Expr::literal(&run));
    Expr::seq(parts)
}
