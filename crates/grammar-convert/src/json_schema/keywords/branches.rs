//! The branches of `oneOf` and `anyOf`.
//!
//! A *tag* is the value of a key that tells objects' branches apart, such as `"kind": "cat"`. Branches
//! without a common tag exclude each other, so they need not be compared.

use std::collections::BTreeMap;

use crate::Error;
use crate::json::ValueId;
use crate::json_schema::Schema;
use crate::json_schema::formula::{
    ALL, ARRAY, BOOLEAN, Formula, Key, NULL, NUMBER, Node, OBJECT, ObjectRule, STRING, Scalar,
    Types,
};
use crate::json_schema::sides::Side;

/// Comparing fewer branches with each other is quicker than looking for their tags.
const MANY_BRANCHES: usize = 16;

/// The branches that each tag picks.
pub(super) type Tags = BTreeMap<Scalar, Vec<Formula>>;

impl Schema<'_> {
    /// The values in some branch, or in exactly one if it `is_exclusive`.
    pub(super) fn union(
        &mut self,
        keyword: ValueId,
        branches: &[Formula],
        is_exclusive: bool,
    ) -> Result<Formula, Error> {
        if !is_exclusive {
            return Ok(self.formulas.or(branches.iter().copied()));
        }
        if branches.len() < MANY_BRANCHES {
            return self.exactly_one(keyword, branches);
        }
        self.blamed = keyword;
        let objects = self.branches_with(OBJECT, branches)?;
        let Some((key, tags)) = self.distinguishing_key(&objects)? else {
            return self.exactly_one(keyword, branches);
        };
        let tagged = self.switch(keyword, key, tags, branches, true)?;
        let mut optional = Vec::new();
        for branch in objects {
            if !self.requires(branch, key)? {
                optional.push(branch);
            }
        }
        let untagged = [
            self.formulas.add(Node::Types(OBJECT)),
            self.formulas.object(ObjectRule::Property(key, Formula::FALSE)),
            self.exactly_one(keyword, &optional)?,
        ];
        let untagged = self.formulas.and(untagged);
        Ok(self.formulas.or([tagged, untagged]))
    }

    /// The formula of branches that `key` tells apart. An object must fit a branch that its tag
    /// picks. A value of another type is tested against all the branches.
    pub(super) fn switch(
        &mut self,
        keyword: ValueId,
        key: Key,
        tags: Tags,
        branches: &[Formula],
        is_exclusive: bool,
    ) -> Result<Formula, Error> {
        let mut groups: BTreeMap<Vec<Formula>, Vec<Scalar>> = BTreeMap::new();
        tags.into_iter().for_each(|(tag, picked)| groups.entry(picked).or_default().push(tag));
        let (has_key, mut cases) = (self.has_key(key), Vec::new());
        for (picked, tags) in groups {
            let tags = self.formulas.one_of_values(tags);
            let has_tag = self.formulas.object(ObjectRule::Property(key, tags));
            let fits = self.nested(keyword, |this| this.union(keyword, &picked, is_exclusive))?;
            cases.push(self.formulas.and([has_key, has_tag, fits]));
        }
        let others = self.branches_with(ALL & !OBJECT, branches)?;
        let others = if is_exclusive {
            self.exactly_one(keyword, &others)?
        } else {
            self.formulas.or(others)
        };
        // As a negation, since a list of the other types would say that the author means them.
        let objects = self.formulas.add(Node::Types(OBJECT));
        let no_object = self.formulas.add(Node::Not(objects));
        cases.push(self.formulas.both(no_object, others));
        Ok(self.formulas.or(cases))
    }

    pub(in crate::json_schema) fn branches_with(
        &mut self,
        types: Types,
        branches: &[Formula],
    ) -> Result<Vec<Formula>, Error> {
        let mut kept = Vec::new();
        for &branch in branches {
            if self.summary(branch)?.some & types != 0 {
                kept.push(branch);
            }
        }
        Ok(kept)
    }

    /// A key to use as the tag: every branch lists its values, and no value is in more than half of
    /// the branches.
    fn distinguishing_key(&mut self, branches: &[Formula]) -> Result<Option<(Key, Tags)>, Error> {
        let (mut pending, mut keys) = (Vec::from_iter(branches.first().copied()), Vec::new());
        while let Some(formula) = pending.pop() {
            self.spend(1)?;
            let body = self.body(formula)?;
            match self.formulas.get(body) {
                Node::And(list) | Node::Or(list) => pending.extend_from_slice(list),
                Node::Object(ObjectRule::Properties(all)) => {
                    keys.extend(all.iter().map(|&(key, _)| key))
                }
                _ => {}
            }
        }
        keys.sort_unstable();
        keys.dedup();
        'keys: for key in keys {
            let mut tags = Tags::new();
            for &branch in branches {
                let value = self.value_of_key(branch, key)?;
                let Some(listed) = self.listed_scalars(value)? else { continue 'keys };
                for tag in listed {
                    let picked = tags.entry(tag).or_default();
                    picked.push(branch);
                    if picked.len() > branches.len() / 2 {
                        continue 'keys;
                    }
                }
            }
            return Ok(Some((key, tags)));
        }
        Ok(None)
    }

    /// A formula that has every value which the key can have in these objects, and maybe more.
    pub(super) fn value_of_key(&mut self, objects: Formula, key: Key) -> Result<Formula, Error> {
        self.spend(1)?;
        if self.summary(objects)?.some & OBJECT == 0 {
            return Ok(Formula::FALSE);
        }
        let body = self.body(objects)?;
        let each = |this: &mut Self, list: &[Formula]| -> Result<Vec<Formula>, Error> {
            list.iter().map(|&one| this.value_of_key(one, key)).collect()
        };
        Ok(match self.formulas.get(body).clone() {
            Node::And(list) => each(self, &list).map(|values| self.formulas.and(values))?,
            Node::Or(list) => each(self, &list).map(|values| self.formulas.or(values))?,
            Node::Object(ObjectRule::Properties(all)) => {
                self.spend(all.len() / 16)?;
                all.iter().find(|&&(one, _)| one == key).map_or(Formula::TRUE, |&(_, value)| value)
            }
            Node::Object(ObjectRule::Property(one, value)) if one == key => value,
            _ => Formula::TRUE,
        })
    }

    /// Whether surely all these objects have the key.
    fn requires(&mut self, objects: Formula, key: Key) -> Result<bool, Error> {
        self.spend(1)?;
        let body = self.body(objects)?;
        Ok(match self.formulas.get(body).clone() {
            Node::And(list) => {
                list.iter().try_fold(false, |any, &one| Ok(any || self.requires(one, key)?))?
            }
            Node::Or(list) => {
                list.iter().try_fold(true, |all, &one| Ok(all && self.requires(one, key)?))?
            }
            Node::Object(ObjectRule::Required(keys)) => {
                self.spend(keys.len() / 32)?;
                keys.contains(&key)
            }
            _ => self.summary(body)?.some & OBJECT == 0,
        })
    }

    /// Every value that may be in a formula, if it lists them and they are all scalars.
    pub(in crate::json_schema) fn listed_scalars(
        &mut self,
        formula: Formula,
    ) -> Result<Option<Vec<Scalar>>, Error> {
        if self.summary(formula)?.some & (ARRAY | OBJECT) != 0 {
            return Ok(None);
        }
        let mut all = Vec::new();
        for json_type in [NULL, BOOLEAN, NUMBER, STRING] {
            let Some(values) = self.values(formula, json_type, Side::Outer)? else {
                return Ok(None);
            };
            self.spend(8 * values.len())?;
            all.extend(values);
        }
        Ok(Some(all))
    }

    /// The values in exactly one branch: in one of the left half and none of the right, or the
    /// other way round. Halving keeps the formula small, where "this one and none of the others"
    /// for each branch would be quadratic.
    fn exactly_one(&mut self, keyword: ValueId, branches: &[Formula]) -> Result<Formula, Error> {
        if let [] | [_] = branches {
            return Ok(branches.first().copied().unwrap_or(Formula::FALSE));
        }
        let (left, right) = branches.split_at(branches.len() / 2);
        let mut cases = [Formula::FALSE; 2];
        for (case, (chosen, others)) in cases.iter_mut().zip([(left, right), (right, left)]) {
            let (one, any_other) =
                (self.exactly_one(keyword, chosen)?, self.formulas.or(others.iter().copied()));
            let no_other = self.formulas.not(any_other);
            *case = self.formulas.both(one, no_other);
        }
        self.spend(branches.len())?;
        let formula = self.formulas.or(cases);
        self.formulas.set_origin(formula, keyword);
        Ok(formula)
    }
}
