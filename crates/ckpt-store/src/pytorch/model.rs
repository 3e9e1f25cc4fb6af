//! Finds the model's tensors among whatever else a training script has saved beside them.

use super::pickle::{Value, ValueId, Values};
use super::tensor::Description;

/// The keys under which trainers put the weights of a larger checkpoint.
const WRAPPERS: [&str; 5] = ["state_dict", "model_state_dict", "model", "module", "model_state"];
/// A key with one of these words, as in `lr_scheduler` or `optimizerG`, holds the trainer's state.
const TRAINER_WORDS: [&str; 8] =
    ["optim", "optimizer", "optimiser", "sched", "scheduler", "scaler", "gradscaler", "rng"];
/// The keys of the files that hold only an optimiser's state or the random generators'.
const TRAINER_FILES: [(&[&str], &str); 3] = [
    (&["state", "param_groups"], "an optimiser's state"),
    (&["python", "numpy", "cpu"], "the state of random generators"),
    (&["random_state", "torch_manual_seed"], "the state of random generators"),
];
const REMEDY: &str = "save `model.state_dict()`, not the model";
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

#[derive(Clone, Copy, PartialEq)]
enum Holding {
    AnyTensor,
    /// A tensor of more than one element.
    Weights,
}

struct Selector<'a> {
    values: &'a Values,
    bytes_left: usize,
    /// Whether a key has said that this is the model, so that all its tensors count.
    is_in_model: bool,
    selection: Selection,
}

/// With a `key`, the model is that entry of the root. Dots in it lead into nested dicts.
pub(super) fn select(
    values: &Values,
    root: ValueId,
    key: Option<&str>,
) -> Result<Selection, String> {
    if !matches!(values.get(root), Value::Entries(_) | Value::Items(_)) {
        return Err(format!("it holds no state dict: {REMEDY}"));
    }
    let mut selector = Selector {
        values,
        bytes_left: MOST_NAME_BYTES,
        is_in_model: false,
        selection: Selection::default(),
    };
    let mut model = key.map_or(Ok(root), |key| selector.descend(root, key))?;
    if Description::is_tensor(values, model) {
        selector.selection.tensors.push((key.unwrap_or_default().to_owned(), model));
    }
    selector.is_in_model = key.is_some();
    for _ in 0..DEEPEST_NESTING {
        let Some(inner) = selector.unwrap(model)? else { break };
        model = inner;
    }
    if !selector.is_in_model {
        let members = selector.members(root)?;
        let has = |key: &&str| members.iter().any(|member| member.key == *key);
        if let Some((_, what)) = TRAINER_FILES.iter().find(|(keys, _)| keys.iter().all(has)) {
            return Err(format!(
                "it holds {what}, not a model: give the weights, or the whole folder"
            ));
        }
    }
    selector.flatten(model, "", 0)?;
    let mut selection = selector.selection;
    selection.skipped.sort();
    // A loss that stands beside a pickled module must not pass for the model.
    if selection.tensors.iter().all(|&(_, tensor)| Description::is_scalar(values, tensor))
        && !selector.is_in_model
        && let Some(key) = selection.skipped.iter().find(|key| WRAPPERS.contains(&key.as_str()))
    {
        return Err(format!("its `{key}` is no state dict: {REMEDY}"));
    }
    Ok(selection)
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
            if self.holds(member, Holding::AnyTensor, 0)? {
                parts.push(index);
            }
        }
        let values = self.values;
        let is_dict =
            |index: &usize| matches!(values.get(members[*index].value), Value::Entries(_));
        let named = |wrapper: &&str| {
            parts.iter().copied().filter(is_dict).find(|&index| members[index].key == *wrapper)
        };
        if let Some(index) = WRAPPERS.iter().find_map(named) {
            self.is_in_model = true;
            return Ok(Some(self.pick(members, index).value));
        }
        // A loss or a step may be a tensor too, and so is the state of a random generator.
        let is_weight = |member: &Member| {
            Description::is_tensor(values, member.value)
                && !Description::is_scalar(values, member.value)
                && !is_trainers(&member.key)
        };
        // So may the metrics in a dict beside the weights.
        let mut with_weights = Vec::new();
        for &index in &parts {
            if self.holds(&members[index], Holding::Weights, 0)? {
                with_weights.push(index);
            }
        }
        Ok(match if with_weights.is_empty() { &parts[..] } else { &with_weights } {
            &[only]
                if !self.is_in_model
                    && is_dict(&only)
                    && !members[only].key.ends_with("_extra_state")
                    && !members.iter().any(is_weight) =>
            {
                Some(self.pick(members, only).value)
            }
            _ => None,
        })
    }

    /// Whether it is a dict or a list with such tensors in it, other than the trainer's.
    fn holds(&mut self, member: &Member, what: Holding, depth: usize) -> Result<bool, String> {
        if depth >= DEEPEST_NESTING || (!self.is_in_model && is_trainers(&member.key)) {
            return Ok(false);
        }
        let members = self.members(member.value)?;
        if members.iter().any(|inner| inner.key == "param_groups") {
            return Ok(false);
        }
        // A list of scalars is a history of losses.
        let is_list = !matches!(self.values.get(member.value), Value::Entries(_));
        let takes_scalars = what == Holding::AnyTensor && (self.is_in_model || !is_list);
        for inner in &members {
            let is_tensor = Description::is_tensor(self.values, inner.value);
            if (is_tensor && (takes_scalars || !Description::is_scalar(self.values, inner.value)))
                || self.holds(inner, what, depth + 1)?
            {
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
            } else if self.holds(&member, Holding::AnyTensor, depth)? {
                self.flatten(member.value, &format!("{name}."), depth + 1)?;
            } else if member.key != "_metadata" {
                // That one is PyTorch's note of each module's version.
                self.selection.skipped.push(name);
            }
        }
        Ok(())
    }
}

/// Whole words only: an `upscaler` and an `optimized_net` are models.
fn is_trainers(key: &str) -> bool {
    let mut spaced = String::new();
    let mut follows_lower = false;
    for letter in key.chars() {
        if follows_lower && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lower = letter.is_ascii_lowercase();
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    let mut words = spaced.split(' ').map(|word| word.strip_suffix('s').unwrap_or(word));
    spaced.contains("random state") || words.any(|word| TRAINER_WORDS.contains(&word))
}
