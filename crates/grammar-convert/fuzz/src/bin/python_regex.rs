#![no_main]

use grammar_convert::Syntax;
use grammar_convert_fuzz::read_and_print;

libfuzzer_sys::fuzz_target!(|text: &str| read_and_print(text, Syntax::PythonRegex));
