//! The terminals that `%import common` and `%import unicode` give.
//!
//! Where one of lark's is made from another, so is ours, because `%extend` reaches through that.

pub(super) fn source(name: &str) -> Option<&'static str> {
    match name {
        "common" => Some(COMMON),
        "unicode" => Some(UNICODE),
        _ => None,
    }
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

_STRING_INNER: /[^\n]*?/
_STRING_ESC_INNER: _STRING_INNER /(?<!\\)(?:\\{2})*?/
ESCAPED_STRING: /"/ _STRING_ESC_INNER /"/

C_COMMENT: "/*" /.*?/s "*/"
CPP_COMMENT: "//" /.*/
SH_COMMENT: "#" /.*/
SQL_COMMENT: "--" /.*/
"##;

const UNICODE: &str = r"
WS: /[\t\n\f\r \u00a0]+/
WS_INLINE: /[\t \u00a0]+/
";

pub(super) fn is_common(name: &str) -> bool {
    COMMON.lines().any(|line| line.split_once(':').is_some_and(|(defined, _)| defined == name))
}
