//! Finds the model's tensors among whatever else a training script has saved beside them.

use super::pickle::{Value, ValueId, Values};
use super::tensor::Description;

/// The keys under which trainers put the weights of a larger checkpoint.
const WRAPPERS: [&str; 4] = ["state_dict", "model_state_dict", "model", "module"];
/// A key that holds a dict and has one of these words is the trainer's state, not the model's.
const TRAINER_WORDS: [&str; 5] = ["optim", "sched", "scaler", "rng", "random_state"];
/// Deeper values are left out, which also ends a cycle.
const DEEPEST_NESTING: usize = 32;
/// A pickle can mention one dict many times, so the bytes of the names that are made are limited.
const MOST_NAME_BYTES: usize = 64 << 20;

/// The model's tensors, and the names of all that is left out.
#[derive(Default)]
pub(super) struct Selection {
    pub tensors: Vec<(String, ValueId)>,
    pub skipped: Vec<String>,
}

struct Member {
    key: String,
    value: ValueId,
}

struct Selector<'a> {
    values: &'a Values,
    bytes_left: usize,
    selection: Selection,
}

/// With a `key`, the model is that entry of the root. Dots in it lead into nested dicts.
pub(super) fn select(
    values: &Values,
    root: ValueId,
    key: Option<&str>,
) -> Result<Selection, String> {
    if !matches!(values.get(root), Value::Entries(_)) {
        return Err("it holds no state dict: save `model.state_dict()`, not the model".to_owned());
    }
    let mut selector =
        Selector { values, bytes_left: MOST_NAME_BYTES, selection: Selection::default() };
    let mut model = key.map_or(Ok(root), |key| selector.descend(root, key))?;
    if Description::is_tensor(values, model) {
        selector.selection.tensors.push((key.unwrap_or_default().to_owned(), model));
    }
    for _ in 0..DEEPEST_NESTING {
        let Some(inner) = selector.unwrap(model)? else { break };
        model = inner;
    }
    selector.flatten(model, "", 0)?;
    selector.selection.skipped.sort();
    Ok(selector.selection)
}

impl Selector<'_> {
    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let left = self.bytes_left.checked_sub(bytes + 16);
        self.bytes_left = left.ok_or("its pickle expands past the limit of work")?;
        Ok(())
    }

    /// A dict's entries, or a list's items by their index.
    fn members(&mut self, container: ValueId) -> Result<Vec<Member>, String> {
        let (values, mut members) = (self.values, Vec::new());
        let mut add = |key: String, value| {
            self.spend(key.len()).map(|()| members.push(Member { key, value }))
        };
        match values.get(container) {
            Value::Entries(entries) => {
                entries.chunks_exact(2).try_for_each(|pair| add(values.label(pair[0]), pair[1]))?
            }
            _ => values
                .items(container)
                .iter()
                .enumerate()
                .try_for_each(|(index, &item)| add(index.to_string(), item))?,
        }
        Ok(members)
    }

    /// Takes one member, and leaves the others out.
    fn pick(&mut self, mut members: Vec<Member>, index: usize) -> Member {
        let picked = members.remove(index);
        self.selection.skipped.extend(members.into_iter().map(|member| member.key));
        picked
    }

    fn descend(&mut self, mut container: ValueId, path: &str) -> Result<ValueId, String> {
        let mut rest = path;
        loop {
            let members = self.members(container)?;
            let leads_on = |member: &Member| {
                rest.strip_prefix(&member.key).is_some_and(|after| after.starts_with('.'))
            };
            let found = members
                .iter()
                .position(|member| member.key == rest)
                .or_else(|| members.iter().position(leads_on));
            let Some(index) = found else {
                let keys: Vec<&str> = members.iter().take(40).map(|member| &*member.key).collect();
                return Err(format!("it has no entry `{path}`; the keys there are {keys:?}"));
            };
            let Member { key, value } = self.pick(members, index);
            let Some(after) = rest.get(key.len() + 1..) else { return Ok(value) };
            (container, rest) = (value, after);
        }
    }

    /// The member that is the model, if this dict is a checkpoint around one.
    fn unwrap(&mut self, dict: ValueId) -> Result<Option<ValueId>, String> {
        let (members, mut parts) = (self.members(dict)?, Vec::new());
        for (index, member) in members.iter().enumerate() {
            if self.is_model_part(member, 0)? {
                parts.push(index);
            }
        }
        let is_dict =
            |index: &usize| matches!(self.values.get(members[*index].value), Value::Entries(_));
        let named = |wrapper: &&str| {
            parts.iter().copied().filter(is_dict).find(|&index| members[index].key == *wrapper)
        };
        // A loss or a step may be a tensor too, and so is the state of a random generator.
        let is_weight = |member: &Member| {
            Description::is_tensor(self.values, member.value)
                && !Description::is_scalar(self.values, member.value)
                && !is_trainers(&member.key)
        };
        let only = match parts[..] {
            [only]
                if is_dict(&only)
                    && !members[only].key.ends_with("_extra_state")
                    && !members.iter().any(is_weight) =>
            {
                Some(only)
            }
            _ => None,
        };
        Ok(WRAPPERS.iter().find_map(named).or(only).map(|index| self.pick(members, index).value))
    }

    /// Whether it is a dict or a list with tensors in it, other than the trainer's.
    fn is_model_part(&mut self, member: &Member, depth: usize) -> Result<bool, String> {
        if depth >= DEEPEST_NESTING || is_trainers(&member.key) {
            return Ok(false);
        }
        let members = self.members(member.value)?;
        if members.iter().any(|inner| inner.key == "param_groups") {
            return Ok(false);
        }
        // A list of scalars is a history of losses.
        let is_list = !matches!(self.values.get(member.value), Value::Entries(_));
        for inner in &members {
            let is_tensor = Description::is_tensor(self.values, inner.value);
            let is_history = is_list && Description::is_scalar(self.values, inner.value);
            if (is_tensor && !is_history) || self.is_model_part(inner, depth + 1)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn flatten(&mut self, container: ValueId, prefix: &str, depth: usize) -> Result<(), String> {
        for member in self.members(container)? {
            self.spend(prefix.len())?;
            let name = [prefix, &member.key].concat();
            if Description::is_tensor(self.values, member.value) {
                self.selection.tensors.push((name, member.value));
            } else if self.is_model_part(&member, depth)? {
                self.flatten(member.value, &format!("{name}."), depth + 1)?;
            } else if member.key != "_metadata" {
                // That one is PyTorch's note of each module's version.
                self.selection.skipped.push(name);
            }
        }
        Ok(())
    }
}

fn is_trainers(key: &str) -> bool {
    let key = key.to_lowercase();
    TRAINER_WORDS.iter().any(|word| key.contains(word))
}
