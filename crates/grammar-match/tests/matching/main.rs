//! The matcher against a naive recogniser, a JSON Schema validator and its own promises.

mod branches;
mod budget;
mod composed;
mod conformance;
mod exactness;
mod formats;
mod healing;
mod isolation;
mod limits;
mod llguidance;
mod markers;
mod opening;
mod patterns;
mod random_grammar;
mod random_schema;
mod real_schemas;
mod reference;
mod requests;
mod schemas;
mod serving;
mod strings;
mod structural_tags;
mod styles;
mod unique_items;
mod vocabularies;
