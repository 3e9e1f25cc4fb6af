//! JSON Schema: normalise first, emit second.
//!
//! `keywords` turns a schema into a Boolean [`formula`] of simple constraints. For each JSON type,
//! `emit` turns a formula into grammar: scalars by the algebra of regular languages, arrays and
//! objects through the alternatives that `shapes` finds. Negation is pushed down to single
//! constraints before anything is approximated, so an approximation only ever loses documents.

mod decimal;
pub(crate) mod document;
mod emit;
mod evaluated;
mod formats;
mod formula;
mod keywords;
mod pattern;
mod references;
mod scalars;
mod shapes;
mod uri;

use foldhash::{HashMap, HashSet};

use self::document::{Documents, Value, ValueId};
use self::formula::{Formula, Formulas};
use self::references::References;
use crate::terms::Terms;
use crate::work::{Work, text_steps};
use crate::{Error, ErrorKind, Grammar, Reader, Syntax, Warning};

/// Past this many, annotations share one warning.
const MAX_WARNINGS: usize = 200;

impl Grammar {
    /// Reads a JSON Schema with the default options; [`Reader`] has the others.
    ///
    /// # Errors
    /// When the text is not a schema, uses what cannot be enforced, or passes a limit.
    pub fn from_json_schema(schema: &str) -> Result<Self, Error> {
        Reader::new().syntax(Syntax::JsonSchema).read(schema)
    }

    /// The grammar of the JSON that deserialises to `T`: strict objects and plain integers.
    ///
    /// # Errors
    /// When the type's schema uses what cannot be enforced.
    #[cfg(feature = "schemars")]
    pub fn from_type<T: schemars::JsonSchema>() -> Result<Self, Error> {
        let reader =
            Reader::new().syntax(Syntax::JsonSchema).strict_objects(true).plain_integers(true);
        reader.read(&schemars::schema_for!(T).as_value().to_string())
    }
}

/// `text` has been through [`Reader::admit`].
pub(crate) fn read(reader: &Reader, text: &str, work: &mut Work) -> Result<Grammar, Error> {
    let mut documents = Documents::default();
    let root = documents.parse(text, reader)?;
    let is_list =
        |key| documents.member(root, key).is_some_and(|list| documents.get(list) == Value::Array);
    if is_list("structures") && is_list("triggers") {
        // As a schema it would allow any JSON.
        return Err(Error::invalid("`structures` and `triggers` are not keywords of a schema"));
    }
    let mut schema = Schema {
        reader,
        text,
        documents,
        references: References::default(),
        formulas: Formulas::new(work.left()),
        terms: Terms::new(work.left()),
        scalars: scalars::Memo::default(),
        unsatisfiable: HashMap::default(),
        depth: 0,
        blamed: root,
        warnings: Vec::new(),
        first_loss: None,
        warned: HashSet::default(),
    };
    schema.refuse_wrapper(root)?;
    let formula = schema.subschema(root, references::Scope::EMPTY);
    let rules = emit::rules(&mut schema, formula);
    // Work that was cut short leaves a wrong grammar, or a misleading error.
    if !rules.as_ref().is_err_and(|error| error.kind() == ErrorKind::Limit) {
        schema.spend(0)?;
    }
    let (rules, start) = rules?;
    if let Some(refusal) = schema.first_loss {
        return Err(refusal);
    }
    work.spend((work.left() - schema.terms.fuel()) as usize).map_err(|_| schema.out_of_fuel())?;
    Ok(Grammar::with_warnings(rules, start, schema.warnings))
}

/// A schema that is being read, and all that is known of it.
struct Schema<'a> {
    reader: &'a Reader,
    text: &'a str,
    documents: Documents,
    references: References,
    formulas: Formulas,
    /// Decides questions about strings and numbers, and counts all work.
    terms: Terms,
    scalars: scalars::Memo,
    unsatisfiable: HashMap<Formula, bool>,
    /// How many schemas apply to one value through each other.
    depth: usize,
    /// The keyword to name if the work limit is passed.
    blamed: ValueId,
    warnings: Vec<Warning>,
    /// The refusal, if the reader is to be exact and a keyword was narrowed.
    first_loss: Option<Error>,
    warned: HashSet<String>,
}

impl Schema<'_> {
    fn spend(&mut self, steps: usize) -> Result<(), Error> {
        if self.try_to_spend(steps) { Ok(()) } else { Err(self.out_of_fuel()) }
    }

    /// For what cannot fail. After a `false` it may skip its work, as the schema will be refused.
    #[inline]
    fn try_to_spend(&mut self, steps: usize) -> bool {
        let uncharged =
            self.documents.uncharged.take() + std::mem::take(&mut self.formulas.uncharged);
        self.terms.spend(steps + uncharged).is_ok()
    }

    /// Lends what is left of the work to a reader of patterns.
    fn lend<T>(&mut self, read: impl FnOnce(&mut Work) -> T) -> T {
        let mut work = Work::new(self.terms.fuel());
        let outcome = read(&mut work);
        self.try_to_spend((self.terms.fuel() - work.left()) as usize);
        outcome
    }

    fn out_of_fuel(&self) -> Error {
        self.too_complex(self.reader.too_much_work().message())
    }

    fn too_complex(&self, why: &str) -> Error {
        let subject = match self.documents.key(self.blamed) {
            Some(keyword) => format!("`{keyword}`"),
            None => "the schema".to_owned(),
        };
        self.place(Error::limit(format!("{subject} has too many combinations: {why}")), self.blamed)
    }

    fn place(&self, error: Error, value: ValueId) -> Error {
        let error = error.with_pointer(self.documents.pointer(value));
        match self.documents.offset_in_first(value) {
            Some(offset) => error.at(self.text, offset),
            None => error,
        }
    }

    fn warn_of_replaced_keys(&mut self) {
        for member in std::mem::take(&mut self.documents.replaced) {
            let key = self.documents.key(member).unwrap_or_default();
            self.warn(
                member,
                false,
                format!("the key `{key}` comes twice, and only the last counts"),
            );
        }
    }

    /// Each message is given once, at its first place.
    fn warn(&mut self, value: ValueId, narrows: bool, mut message: String) {
        if !self.try_to_spend(text_steps(&message)) {
            return;
        }
        if narrows && self.reader.exact && self.first_loss.is_none() {
            let error = Error::unsupported(format!("valid values would be lost: {message}"));
            self.first_loss = Some(self.place(error, value));
        }
        if !narrows && self.warnings.len() >= MAX_WARNINGS && !self.warned.contains(&message) {
            message = "more keywords or formats are read as annotations".to_owned();
        }
        if !self.warned.contains(&message) {
            self.warned.insert(message.clone());
            self.warnings.push(Warning {
                pointer: self.documents.pointer(value),
                message,
                narrows,
            });
        }
    }
}
