//! The terminals that `%import common`, `%import unicode` and `%import python` give.
//!
//! Where one of lark's is made from another, so is ours, because `%extend` reaches through that.

use super::tree::Flavour;

pub(super) fn source(name: &str, flavour: Flavour) -> Option<String> {
    Some(match (name, flavour) {
        ("common", Flavour::Python) => [COMMON, COMMON_BY_FIRST_MATCH].concat(),
        ("common", Flavour::Llguidance) => [COMMON, COMMON_AS_SETS].concat(),
        ("unicode", _) => UNICODE.to_owned(),
        ("python", Flavour::Python) => [PYTHON, PYTHON_BY_FIRST_MATCH].concat(),
        ("python", Flavour::Llguidance) => [PYTHON, PYTHON_AS_SETS].concat(),
        _ => return None,
    })
}

const COMMON: &str = r##"
CR: "\r"
LF: "\n"
NEWLINE: ([CR] LF)+
WS: /[\t\n\f\r ]+/
WS_INLINE: /[\t ]+/

UCASE_LETTER: /[A-Z]/
LCASE_LETTER: /[a-z]/
LETTER: UCASE_LETTER | LCASE_LETTER
WORD: LETTER+
CNAME: (LETTER | "_") (LETTER | DIGIT | "_")*

DIGIT: /[0-9]/
HEXDIGIT: DIGIT | /[A-Fa-f]/
INT: DIGIT+
DECIMAL: INT "." [INT] | "." INT
_EXP: /[Ee]/ SIGNED_INT
FLOAT: INT _EXP | DECIMAL [_EXP]
NUMBER: FLOAT | INT
SIGNED_INT: /[+-]?/ INT
SIGNED_FLOAT: /[+-]?/ FLOAT
SIGNED_NUMBER: /[+-]?/ NUMBER

CPP_COMMENT: "//" /.*/
SH_COMMENT: "#" /.*/
SQL_COMMENT: "--" /.*/
"##;

const COMMON_BY_FIRST_MATCH: &str = r#"
_STRING_INNER: /[^\n]*?/
_STRING_ESC_INNER: _STRING_INNER /(?<!\\)(?:\\{2})*?/
ESCAPED_STRING: /"/ _STRING_ESC_INNER /"/
C_COMMENT: "/*" /.*?/s "*/"
"#;

const COMMON_AS_SETS: &str = r#"
ESCAPED_STRING: /"(?:[^"\\]|\\.)*"/
C_COMMENT: "/*" (/[^*]/ | /\*+[^*\/]/)* /\*+\//
"#;

/// Python's names and literals. Its statements need a lexer that counts indents, and are left out.
const PYTHON: &str = r##"
name: NAME
number: DEC_NUMBER | HEX_NUMBER | BIN_NUMBER | OCT_NUMBER | FLOAT_NUMBER | IMAG_NUMBER
string: STRING | LONG_STRING

NAME: /[^\d\W]\w*/
COMMENT: "#" /.*/
_NEWLINE: (/\r?\n[ \t]*/ | COMMENT)+
SLASH: "/"
AWAIT: "await"

_SPECIAL_DEC: /[0-9](?:_?[0-9])*/
HEX_NUMBER: /0[Xx](?:_?[0-9A-Fa-f])+/
OCT_NUMBER: /0[Oo](?:_?[0-7])+/
BIN_NUMBER: /0[Bb](?:_?[01])+/
_EXP: /[Ee][+-]?/ _SPECIAL_DEC
DECIMAL: _SPECIAL_DEC "." [_SPECIAL_DEC] | "." _SPECIAL_DEC
FLOAT_NUMBER: _SPECIAL_DEC _EXP | DECIMAL [_EXP]
IMAG_NUMBER: (FLOAT_NUMBER | _SPECIAL_DEC) /[Jj]/

_PREFIX: /(?:r[bfu]|[bfu]?r?)/i
LONG_STRING: _PREFIX (/"{3}(?:"{0,2}(?:[^"\\]|\\.))*"{3}/s | /'{3}(?:'{0,2}(?:[^'\\]|\\.))*'{3}/s)
"##;

const PYTHON_BY_FIRST_MATCH: &str = r#"
DEC_NUMBER: /[1-9](?:_?[0-9])*|0(?:_?0)*(?![1-9])/
STRING: _PREFIX (/"(?!"{2})(?:[^"\\\n]|\\.)*"/ | /'(?!'{2})(?:[^'\\\n]|\\.)*'/)
"#;

const PYTHON_AS_SETS: &str = r#"
DEC_NUMBER: /[1-9](?:_?[0-9])*|0(?:_?0)*/
STRING: _PREFIX (/"(?:[^"\\\n]|\\.)*"/ | /'(?:[^'\\\n]|\\.)*'/)
"#;

const UNICODE: &str = r"
WS: /[\t\n\f\r \u00a0]+/
WS_INLINE: /[\t \u00a0]+/
";

pub(super) fn is_common(name: &str) -> bool {
    let mut lines = COMMON.lines().chain(COMMON_BY_FIRST_MATCH.lines());
    lines.any(|line| line.split_once(':').is_some_and(|(defined, _)| defined == name))
}
