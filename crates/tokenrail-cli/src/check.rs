//! `tokenrail check`: whether a text matches a grammar.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use tokenrail::grammar_convert::{Reader, Syntax};
use tokenrail::grammar_match::Recognizer;

use crate::grammar_file::GrammarFile;
use crate::mismatch;
use crate::schema_options::SchemaOptions;

#[derive(clap::Args)]
#[command(after_help = "Exit 0: it matches. Exit 1: it does not. Exit 2: the grammar is refused.

Examples:
  tokenrail check --grammar person.schema.json answer.json
  printf '1 + 2' | tokenrail check --grammar arithmetic.gbnf")]
pub struct Args {
    /// A JSON Schema, Lark, GBNF or regex file
    #[arg(long, value_name = "FILE")]
    grammar: PathBuf,
    /// lark, llguidance, gbnf, regex, python-regex, json-schema or structural-tag
    /// [default: detected]
    #[arg(long, value_name = "S")]
    syntax: Option<Syntax>,
    /// The text, taken exactly; around a JSON document, whitespace and a BOM are ignored
    #[arg(value_name = "TEXT_FILE", default_value = "-")]
    text: PathBuf,
    #[command(flatten)]
    schema: SchemaOptions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let stdin = Path::new("-");
    ensure!(
        args.grammar != stdin || args.text != stdin,
        "the grammar and the text cannot both come from stdin"
    );
    let file = GrammarFile::open(&args.grammar, args.syntax)?;
    let grammar = file.load(args.schema.reader(Reader::new()))?;
    let recognizer =
        Recognizer::new(&grammar).with_context(|| args.grammar.display().to_string())?;
    let mut bytes = Vec::new();
    let read = if args.text == stdin {
        std::io::stdin().read_to_end(&mut bytes).map(drop)
    } else {
        std::fs::read(&args.text).map(|all| bytes = all)
    };
    read.with_context(|| format!("cannot read {}", args.text.display()))?;

    let (whole, start, end) = match file.syntax {
        Syntax::JsonSchema => json_document(&bytes),
        _ => (&*bytes, 0, bytes.len()),
    };
    let text = &whole[start..end];
    let Some(found) = recognizer.mismatch(text)? else {
        println!("matches");
        return Ok(ExitCode::SUCCESS);
    };
    eprintln!("{}", mismatch::report(&found, whole, start + found.offset()));
    let is_match = |other: Option<&[u8]>| {
        other.is_some_and(|other| matches!(recognizer.mismatch(other), Ok(None)))
    };
    if is_match(text.strip_suffix(b"\n")) || is_match(text.strip_suffix(b"\r\n")) {
        eprintln!("hint: only the final newline is in the way; the text matches without it");
    } else if is_match(text.strip_prefix(BOM)) {
        eprintln!("hint: only the byte order mark is in the way; the text matches without it");
    } else if file.syntax == Syntax::JsonSchema
        && let Ok(unordered) = file.read(args.schema.reader(Reader::new()).any_order(true))
        && let Ok(None) = Recognizer::new(&unordered).and_then(|any| any.mismatch(text))
    {
        eprintln!("hint: only the order of keys is in the way; the text matches with --any-order");
    }
    Ok(ExitCode::FAILURE)
}

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The text without its BOM, and where the document starts and ends in that.
fn json_document(bytes: &[u8]) -> (&[u8], usize, usize) {
    let whole = bytes.strip_prefix(BOM).unwrap_or(bytes);
    let is_content = |byte: &u8| !b" \t\r\n".contains(byte);
    let end = whole.iter().rposition(is_content).map_or(0, |last| last + 1);
    (whole, whole.iter().position(is_content).unwrap_or(0), end)
}
