//! The options of `%llguidance`.

use crate::json::{Documents, Value};
use crate::{Error, Reader, Warning};

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    /// Ignored text may come before the first terminal.
    pub allow_initial_skip: bool,
    /// Ignored text is one match, and not a run of them.
    pub ignore_once: bool,
    /// Regexes are over bytes. Those that can match invalid UTF-8 are still refused.
    pub allow_invalid_utf8: bool,
}

impl Options {
    /// Takes in one directive's JSON object. An error's offset is within `json`.
    pub fn merge(
        &mut self,
        json: &str,
        reader: &Reader,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), Error> {
        let mut documents = Documents::default();
        let root = documents.parse_outline(json, reader, "`%llguidance`", &|_| false)?;
        // The mask never forces one tokenisation, so `no_forcing` is always in effect.
        let (mut no_forcing, mut unknown) = (false, None);
        for (name, value) in documents.members(root) {
            let option = match name {
                "allow_initial_skip" => &mut self.allow_initial_skip,
                "ignore_once" => &mut self.ignore_once,
                "allow_invalid_utf8" => &mut self.allow_invalid_utf8,
                "no_forcing" => &mut no_forcing,
                _ => {
                    unknown = unknown.or(Some(name));
                    continue;
                }
            };
            let Value::Bool(is_on) = documents.get(value) else {
                let error = Error::invalid(format!("`{name}` must be `true` or `false`"));
                return Err(error.at(json, documents.offset_in_first(value).unwrap_or(0)));
            };
            *option = is_on;
        }
        let warning =
            |name| Warning::at("`%llguidance`", format!("the option `{name}` is not known"));
        warnings.extend(unknown.map(warning));
        Ok(())
    }
}
