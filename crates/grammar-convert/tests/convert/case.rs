//! A grammar with texts to accept and to reject.

use grammar_convert::{Dialect, Grammar, Reader, Syntax};
use grammar_match::Recognizer;

pub const DIALECTS: [Dialect; 3] = [Dialect::Gbnf, Dialect::Ebnf, Dialect::Lark];

pub struct Case {
    pub syntax: Syntax,
    pub source: String,
    pub texts: Vec<String>,
    pub verdicts: Vec<bool>,
}

impl Case {
    pub fn new(syntax: Syntax, source: &str, accept: &[&str], reject: &[&str]) -> Self {
        let texts: Vec<String> = accept.iter().chain(reject).map(|&text| text.to_owned()).collect();
        let verdicts = (0..texts.len()).map(|index| index < accept.len()).collect();
        Self { syntax, source: source.to_owned(), texts, verdicts }
    }

    /// A case whose verdicts are our own, for comparing with others'.
    pub fn judged(syntax: Syntax, source: String, texts: Vec<String>) -> Self {
        Self { verdicts: verdicts(&read(syntax, &source), &texts), syntax, source, texts }
    }

    pub fn grammar(&self) -> Grammar {
        read(self.syntax, &self.source)
    }

    /// The verdicts hold as it is written, and after printing in each dialect.
    pub fn check(&self) {
        let grammar = self.grammar();
        self.assert_agrees(&verdicts(&grammar, &self.texts), "as written");
        for dialect in DIALECTS {
            if let Some(printed) = self.print(dialect) {
                self.assert_agrees(&verdicts(&reread(&printed, dialect), &self.texts), &printed);
            }
        }
    }

    /// `None` if the grammar has no sentence, or counts keys that only a matcher can tell apart.
    pub fn print(&self, dialect: Dialect) -> Option<String> {
        match self.grammar().print(dialect) {
            Ok(printed) => Some(printed),
            Err(error) if error.message().contains("no sentence") => {
                assert!(Recognizer::new(&self.grammar()).is_err(), "{}", self.source);
                None
            }
            Err(error) if error.message().contains("needs several undeclared keys") => {
                assert!(self.source.contains("Properties\""), "{}", self.source);
                None
            }
            Err(error) => panic!("{}\n{error}", self.source),
        }
    }

    pub fn assert_agrees(&self, found: &[bool], context: &str) {
        assert_eq!(found.len(), self.texts.len());
        for ((text, expected), found) in self.texts.iter().zip(&self.verdicts).zip(found) {
            assert_eq!(found, expected, "on {text:?}\n{}\n--- {context}", self.source);
        }
    }
}

pub fn read(syntax: Syntax, source: &str) -> Grammar {
    Reader::new().syntax(syntax).read(source).unwrap_or_else(|error| panic!("{source}\n{error}"))
}

pub fn reread(printed: &str, dialect: Dialect) -> Grammar {
    let syntax = if dialect == Dialect::Lark { Syntax::Lark } else { Syntax::Gbnf };
    assert_eq!(Syntax::detect(printed), syntax, "{printed}");
    read(syntax, printed)
}

pub fn verdicts(grammar: &Grammar, texts: &[String]) -> Vec<bool> {
    match Recognizer::new(grammar) {
        Ok(recognizer) => {
            texts.iter().map(|text| recognizer.mismatch(text).unwrap().is_none()).collect()
        }
        Err(error) => {
            assert!(error.to_string().contains("no sentence"), "{error}");
            vec![false; texts.len()]
        }
    }
}
