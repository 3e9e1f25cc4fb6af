//! The order of an object's keys.
//!
//! For generation, no key comes before a required key that is listed ahead of it. Under a union that
//! alone would let the first key choose the branch by accident, so two kinds of key are freed: a
//! *tag*, whose value tells the branches apart, and, until a tag has come, a key that another branch
//! allows sooner.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use grammar_core::ir::{Waits, components};

use super::Emitter;
use crate::Error;
use crate::json_schema::formula::{ARRAY, Formula, Key, OBJECT, Scalar};
use crate::json_schema::shapes::{ArrayShape, ObjectShape};
use crate::reader::KeyOrder;

/// A key waits for the nearest required key that is ahead of it in every branch, of this many.
const MAX_AHEAD: usize = 8;

/// What the branches of a union have in common.
#[derive(Default)]
pub(super) struct Union {
    tags: HashSet<Key>,
    /// For each key, required keys that are ahead of it in every branch that has it.
    always_ahead: HashMap<Key, Vec<Key>>,
}

#[derive(Default)]
pub(super) struct Unions {
    /// For the value of a key or an item that differs between branches: its values in them all.
    around: HashMap<Formula, Formula>,
    of_objects: HashMap<Formula, Option<Rc<Union>>>,
    of_arrays: HashSet<Formula>,
}

/// A member of an object's list, as far as its place goes.
pub(super) struct Placed {
    /// `None` for a set of undeclared keys.
    pub key: Option<Key>,
    pub is_required: bool,
}

impl Emitter<'_, '_> {
    /// The union that a formula's objects, which have these shapes, are branches of.
    pub(super) fn union_of(
        &mut self,
        formula: Formula,
        shapes: &[ObjectShape],
    ) -> Result<Option<Rc<Union>>, Error> {
        if self.schema.reader.options.key_order() != KeyOrder::AfterRequired {
            return Ok(None);
        }
        let Some(&whole) = self.unions.around.get(&formula) else { return self.compare(shapes) };
        if let Some(known) = self.unions.of_objects.get(&whole) {
            return Ok(known.clone());
        }
        let union = match self.schema.exact_shapes(whole)? {
            Some(all) => self.compare(&all)?,
            None => self.compare(shapes)?,
        };
        self.unions.of_objects.insert(whole, union.clone());
        Ok(union)
    }

    /// Notes the items that differ between the branches which a formula's arrays belong to.
    pub(super) fn compare_arrays(
        &mut self,
        formula: Formula,
        shapes: &[ArrayShape],
    ) -> Result<(), Error> {
        if self.schema.reader.options.key_order() != KeyOrder::AfterRequired {
            return Ok(());
        }
        let around = self.unions.around.get(&formula).copied();
        let all = match around {
            Some(whole) if self.unions.of_arrays.insert(whole) => {
                self.schema.exact_shapes(whole)?
            }
            Some(_) => return Ok(()),
            None => None,
        };
        let shapes = all.as_deref().unwrap_or(shapes);
        if shapes.len() > 1 {
            let longest = shapes.iter().map(|shape| shape.prefix.len()).max().unwrap_or(0);
            for index in 0..=longest as u32 {
                self.note_rivals(shapes.iter().map(|shape| shape.item(index)).collect())?;
            }
        }
        Ok(())
    }

    /// Notes the values that one place has in different branches.
    fn note_rivals(&mut self, values: Vec<Formula>) -> Result<(), Error> {
        self.schema.spend(values.len())?;
        let mut containers = Vec::new();
        for value in values {
            let summary = self.schema.summary(value)?;
            if summary.some & !summary.all & (ARRAY | OBJECT) != 0 {
                containers.push(self.schema.body(value)?);
            }
        }
        if containers.iter().any(|&value| value != containers[0]) {
            let whole = self.schema.formulas.or(containers.iter().copied());
            self.unions.around.extend(containers.into_iter().map(|value| (value, whole)));
        }
        Ok(())
    }

    fn compare(&mut self, shapes: &[ObjectShape]) -> Result<Option<Rc<Union>>, Error> {
        if shapes.len() < 2 {
            return Ok(None);
        }
        let mut union = Union::default();
        let mut values = std::collections::BTreeMap::<Key, Vec<Formula>>::new();
        for shape in shapes {
            self.schema.spend(4 * shape.slots.len())?;
            let listed = shape.orders.iter().flat_map(|order| order.iter().map(|&(key, _)| key));
            let only_required = shape.slots.iter().filter(|(_, slot)| slot.is_required);
            let (mut seen, mut required) = (HashSet::default(), Vec::new());
            for key in listed.chain(only_required.map(|(&key, _)| key)) {
                let slot = shape.slots[&key];
                if slot.value == Formula::FALSE || seen.contains(&key) {
                    continue;
                }
                let is_ahead = |one: &Key| seen.contains(one) && shape.slots[one].is_required;
                let nearest = || required[required.len().saturating_sub(MAX_AHEAD)..].to_vec();
                union.always_ahead.entry(key).or_insert_with(nearest).retain(is_ahead);
                seen.insert(key);
                required.extend(slot.is_required.then_some(key));
                values.entry(key).or_default().push(slot.value);
            }
        }
        for (key, mut values) in values {
            let is_everywhere = values.len() == shapes.len();
            values.sort_unstable();
            values.dedup();
            if self.tells_apart(&values, is_everywhere)? {
                union.tags.insert(key);
            }
            self.note_rivals(values)?;
        }
        Ok(Some(Rc::new(union)))
    }

    /// Whether a key with these values, in the branches that have it, is a tag.
    fn tells_apart(&mut self, values: &[Formula], is_everywhere: bool) -> Result<bool, Error> {
        if is_everywhere && values.len() == 1 {
            return Ok(false);
        }
        let mut lists = Vec::new();
        for &value in values {
            // The type `boolean` lists its values too.
            let is_type = |listed: &Vec<Scalar>| {
                listed.contains(&Scalar::Bool(true)) && listed.contains(&Scalar::Bool(false))
            };
            let listed = self.schema.listed_scalars(value)?;
            lists.push(listed.filter(|listed| !listed.is_empty() && !is_type(listed)));
        }
        let differs = lists.iter().any(|listed| *listed != lists[0]);
        Ok(lists.iter().flatten().any(|listed| differs || (!is_everywhere && listed.len() == 1)))
    }
}

/// What each member waits for, given the lists that declare members and the union around them.
/// A member that no list has counts as the last of each.
pub(super) fn waits(
    members: &[Placed],
    mut lists: Vec<Vec<usize>>,
    union: Option<&Union>,
) -> Waits {
    let mut is_listed = vec![false; members.len()];
    lists.iter().flatten().for_each(|&member| is_listed[member] = true);
    let is_tag = |&member: &usize| {
        union.zip(members[member].key).is_some_and(|(union, key)| union.tags.contains(&key))
    };
    let tags: Vec<usize> = (0..members.len()).filter(is_tag).collect();
    lists.iter_mut().for_each(|list| list.retain(|member| !is_tag(member)));
    free_disputed(&mut lists, members.len(), |member| members[member].is_required);
    let unlisted: Vec<usize> =
        (0..members.len()).filter(|member| !is_listed[*member] && !is_tag(member)).collect();

    let mut usual = vec![Vec::new(); members.len()];
    let mut before_tag = usual.clone();
    for list in &lists {
        let mut ahead: Vec<usize> = Vec::new();
        for &member in list.iter().chain(&unlisted) {
            usual[member].extend(ahead.last());
            let shared = union
                .zip(members[member].key)
                .and_then(|(union, key)| union.always_ahead.get(&key));
            let is_shared = |one: &&usize| {
                shared.zip(members[**one].key).is_none_or(|(shared, key)| shared.contains(&key))
            };
            before_tag[member].extend(ahead.iter().rev().take(MAX_AHEAD).filter(is_shared));
            ahead.extend((is_listed[member] && members[member].is_required).then_some(member));
        }
    }
    let is_same = usual
        .iter()
        .zip(&before_tag)
        .all(|(usual, early)| usual.iter().all(|one| early.contains(one)));
    if is_same {
        before_tag.clear();
    }
    if usual.iter().all(Vec::is_empty) {
        return Waits::default();
    }
    Waits { usual, tags, before_tag }
}

/// Takes out of the lists the members whose order they disagree on. Only a member that `binds`
/// must stay ahead of those after it.
fn free_disputed(lists: &mut [Vec<usize>], members: usize, binds: impl Fn(usize) -> bool) {
    if lists.len() < 2 {
        return;
    }
    let mut next = vec![Vec::new(); members];
    for list in lists.iter() {
        let mut last = None::<usize>;
        for &member in list {
            last.inspect(|&last| next[last].push(member as u32));
            last = Some(member).filter(|&member| binds(member)).or(last);
        }
    }
    let mut disputed = HashSet::default();
    components(
        members,
        0..members as u32,
        |member, out| out.extend(&next[member as usize]),
        |cycle| {
            disputed.extend(cycle.iter().filter(|_| cycle.len() > 1).map(|&member| member as usize))
        },
    );
    lists.iter_mut().for_each(|list| list.retain(|member| !disputed.contains(member)));
}

/// Trims lists of members so that all their orders can be kept at once. Members on which the lists
/// disagree may come anywhere: `[a, b, c, d]` and `[b, a]` leave `[c, d]`.
pub(super) fn reconcile(mut orders: Vec<Vec<usize>>, members: usize) -> Vec<Vec<usize>> {
    if orders.len() > 1 {
        free_disputed(&mut orders, members, |_| true);
        free_shared(&mut orders, members);
    }
    orders.retain(|order| order.len() > 1);
    orders
}

/// Takes a shared key out of each list, unless every other list with that key contains this whole
/// list. With `[a, id]` and `[id, b]`, `id` may come anywhere, since a writer puts it with
/// whichever list they start on.
fn free_shared(orders: &mut Vec<Vec<usize>>, members: usize) {
    orders.sort_unstable();
    orders.dedup();
    let mut lists_of = vec![Vec::new(); members];
    for (list, order) in orders.iter().enumerate() {
        order.iter().for_each(|&member| lists_of[member].push(list));
    }
    let mut shared = vec![0; orders.len()];
    for order in orders {
        let lists = || order.iter().flat_map(|&member| &lists_of[member]);
        lists().for_each(|&list| shared[list] = 0);
        lists().for_each(|&list| shared[list] += 1);
        let length = order.len();
        order.retain(|&member| lists_of[member].iter().all(|&list| shared[list] == length));
    }
}
