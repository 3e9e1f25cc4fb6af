//! A dict as Python prints it, which is how transformers' `Trainer` reports its metrics.

use serde_json::{Map, Value};

const DEEPEST_NESTING: usize = 64;

/// The dict that `text` starts with, and the text after it.
///
/// A call stands for its first argument, and a name for itself: `{'a': nan, 'b': tensor(0.5, device='npu:0')}`
/// gives `{"a": "nan", "b": 0.5}`.
pub fn dict(text: &str) -> Option<(Map<String, Value>, &str)> {
    let mut parser = Parser(text);
    match parser.value(0)? {
        Value::Object(fields) => Some((fields, parser.0)),
        _ => None,
    }
}

struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn eat(&mut self, mark: char) -> bool {
        self.0.trim_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > DEEPEST_NESTING {
            return None;
        }
        if self.eat('{') {
            let entries = self.until('}', |parser| {
                let key = parser.value(depth + 1)?;
                let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
                parser.eat(':').then_some(())?;
                Some((key, parser.value(depth + 1)?))
            });
            return Some(Value::Object(entries?.into_iter().collect()));
        }
        for (open, close) in [('[', ']'), ('(', ')')] {
            if self.eat(open) {
                return self.until(close, |parser| parser.value(depth + 1)).map(Value::Array);
            }
        }
        for (open, close) in [('\'', '\''), ('"', '"'), ('<', '>')] {
            if self.eat(open) {
                return self.string(close);
            }
        }
        let word = self.word()?;
        if self.eat('=') {
            return self.value(depth + 1);
        }
        if self.eat('(') {
            let arguments = self.until(')', |parser| parser.value(depth + 1))?;
            return Some(arguments.into_iter().next().unwrap_or_default());
        }
        Some(match &*word {
            "True" | "False" => (word == "True").into(),
            "None" => Value::Null,
            _ => word.parse().map_or_else(|_| word.into(), Value::Number),
        })
    }

    /// Items with commas between them.
    fn until<T>(&mut self, close: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(',') {
                return self.eat(close).then_some(items);
            }
        }
        Some(items)
    }

    fn string(&mut self, close: char) -> Option<Value> {
        let (mut text, mut chars) = (String::new(), self.0.chars());
        loop {
            match chars.next()? {
                '\\' => text.push(chars.next()?),
                c if c == close => break,
                c => text.push(c),
            }
        }
        self.0 = chars.as_str();
        Some(text.into())
    }

    /// A number or a name.
    fn word(&mut self) -> Option<String> {
        let text = self.0.trim_start();
        self.0 = text.trim_start_matches(|c: char| c.is_alphanumeric() || "_.+-".contains(c));
        (self.0.len() < text.len()).then(|| text[..text.len() - self.0.len()].to_owned())
    }
}
