//! Reading and printing Lark, GBNF and regexes.

mod case;
mod consumers;
mod errors;
mod examples;
mod limits;
mod output;
mod properties;
mod random;
mod schemas;
mod vllm;
