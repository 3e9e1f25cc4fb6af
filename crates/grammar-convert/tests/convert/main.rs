//! Reading and printing Lark, GBNF and regexes.

mod assertions;
mod case;
mod consumers;
mod costly;
mod errors;
mod examples;
mod limits;
mod llguidance;
mod output;
mod properties;
mod random;
mod schemas;
mod vllm;
