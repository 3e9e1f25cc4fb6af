//! The keywords about an object's keys.

use super::Site;
use crate::Error;
use crate::json::{Value, ValueId};
use crate::json_schema::Schema;
use crate::json_schema::formula::{Formula, Key, Node, OBJECT, ObjectRule};

impl Schema<'_> {
    pub(super) fn properties(&mut self, site: Site, value: ValueId) -> Result<Formula, Error> {
        let (mut properties, mut required) = (Vec::new(), Vec::new());
        for (key, schema) in self.named(value)? {
            properties.push((key, self.subschema(schema, site.scope)));
            let flag = self.documents.member(schema, "required").or_else(|| {
                let target = self.local_target(schema)?;
                self.documents.member(target, "required")
            });
            if let Some(flag) = flag.filter(|&flag| self.documents.get(flag) == Value::Bool(true)) {
                self.warn_of_required_flag(flag);
                required.push(key);
            }
        }
        let properties = self.formulas.object(ObjectRule::Properties(properties.into()));
        let required = self.requiring(required);
        Ok(self.formulas.both(properties, required))
    }

    fn warn_of_required_flag(&mut self, flag: ValueId) {
        let message =
            "`required` is not a list, and is read as in draft 3: as a flag on its property";
        self.warn_of_mistake(flag, message.to_owned());
    }

    /// Invites the keys that some subschemas declare.
    pub(super) fn invite_declared(&mut self, schemas: &[ValueId]) -> Result<Formula, Error> {
        let mut keys = Vec::new();
        for &schema in schemas {
            let properties = self.documents.member(schema, "properties");
            if let Some(all) = properties.filter(|&all| self.documents.get(all) == Value::Object) {
                keys.extend(self.named(all)?.into_iter().map(|(key, _)| key));
            }
        }
        if keys.is_empty() {
            return Ok(Formula::TRUE);
        }
        let others = self.formulas.other_keys(keys);
        let keys = self.formulas.not(others);
        Ok(self.invite(keys))
    }

    /// The keys of each of `patternProperties`, with its subschema.
    pub(in crate::json_schema) fn key_patterns(
        &mut self,
        value: ValueId,
    ) -> Result<Vec<(Formula, ValueId)>, Error> {
        if self.documents.get(value) != Value::Object {
            return Err(self.malformed(value, "an object"));
        }
        let patterns: Vec<(String, ValueId)> =
            self.documents.members(value).map(|(key, value)| (key.to_owned(), value)).collect();
        patterns.into_iter().map(|(key, value)| Ok((self.pattern(&key, value)?, value))).collect()
    }

    pub(super) fn additional_keys(&mut self, site: Site) -> Result<Formula, Error> {
        let declared =
            self.sibling(site, "properties").map_or(Ok(Vec::new()), |value| self.named(value))?;
        let mut parts = vec![self.formulas.other_keys(declared.into_iter().map(|(key, _)| key))];
        if let Some(patterns) = self.sibling(site, "patternProperties") {
            parts.extend(
                self.key_patterns(patterns)?.into_iter().map(|(keys, _)| self.formulas.not(keys)),
            );
        }
        Ok(self.formulas.and(parts))
    }

    /// The rule that these keys have values in `subschema`. Unless that is `false`, the author
    /// expects such keys, so they are also invited.
    pub(in crate::json_schema) fn each(
        &mut self,
        site: Site,
        keys: Formula,
        subschema: ValueId,
    ) -> Formula {
        match self.subschema(subschema, site.scope) {
            Formula::TRUE => self.invite(keys),
            Formula::FALSE => self.formulas.object(ObjectRule::Each(keys, Formula::FALSE)),
            values => {
                let rules =
                    [self.formulas.object(ObjectRule::Each(keys, values)), self.invite(keys)];
                self.formulas.and(rules)
            }
        }
    }

    /// Lets a strict object have these keys although it does not declare them.
    pub(super) fn invite(&mut self, keys: Formula) -> Formula {
        if self.reader.options.has_strict_objects() && !self.reader.options.closed_objects {
            self.formulas.object(ObjectRule::Invites(keys))
        } else {
            Formula::TRUE
        }
    }

    fn required_keys(&mut self, value: ValueId) -> Result<Vec<Key>, Error> {
        let mut keys = Vec::new();
        for name in self.list(value)? {
            if self.documents.string_has_lone_surrogate(name) {
                return Err(self.unwritable_key(name));
            }
            let Some(name) = self.documents.string(name) else {
                return Err(self.malformed(name, "an array of strings"));
            };
            let key = self.formulas.key(name);
            self.formulas.set_requirement(key, value);
            keys.push(key);
        }
        Ok(keys)
    }

    pub(super) fn required(&mut self, value: ValueId) -> Result<Formula, Error> {
        if let Value::Bool(_) = self.documents.get(value) {
            self.warn_of_required_flag(value);
            return Ok(Formula::TRUE);
        }
        self.required_keys(value).map(|keys| self.requiring(keys))
    }

    fn requiring(&mut self, keys: Vec<Key>) -> Formula {
        if keys.is_empty() {
            Formula::TRUE
        } else {
            self.formulas.object(ObjectRule::Required(keys.into()))
        }
    }

    /// The objects that have a key.
    pub(in crate::json_schema) fn has_key(&mut self, key: Key) -> Formula {
        let parts = [
            self.formulas.add(Node::Types(OBJECT)),
            self.formulas.object(ObjectRule::Required([key].into())),
        ];
        self.formulas.and(parts)
    }

    /// The values that are in `then` if they have a key.
    pub(in crate::json_schema) fn with_key(&mut self, key: Key, then: Formula) -> Formula {
        let present = self.has_key(key);
        self.formulas.when(present, then, Formula::TRUE)
    }

    pub(super) fn dependencies(&mut self, site: Site, value: ValueId) -> Result<Formula, Error> {
        let mut parts = Vec::new();
        for (key, dependency) in self.named(value)? {
            let part = if self.documents.get(dependency) == Value::Array {
                let keys = self.required_keys(dependency)?;
                self.formulas.object(ObjectRule::Needs(key, keys.into()))
            } else {
                let then = self.subschema(dependency, site.scope);
                self.with_key(key, then)
            };
            self.formulas.set_origin(part, value);
            parts.push(part);
        }
        Ok(self.formulas.and(parts))
    }
}
