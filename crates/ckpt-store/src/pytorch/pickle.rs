//! Runs candle's pickle reader within limits.
//!
//! That reader copies a value each time the pickle refers to it and recurses over nesting, so a few
//! hundred bytes could otherwise exhaust the memory or the stack.

use candle_core::pickle::{Object, Stack};

const DEEPEST_NESTING: usize = 64;
/// Steps of work: a state dict needs fewer than 20 for each byte of its pickle.
const BASE_BUDGET: usize = 1 << 20;
const BUDGET_PER_BYTE: usize = 64;
/// A copy takes memory as well as time.
const COPY_COST: usize = 4;
const MEMO_OPCODES: &[u8] = b"hjqr";
const LONG1: u8 = 0x8a;

/// Reads one pickle off the front of `bytes`.
pub(super) fn read(bytes: &mut &[u8]) -> Result<Object, String> {
    let (mut stack, mut spent, len) = (Stack::empty(), 0, bytes.len());
    loop {
        let cost = match bytes {
            [0x80, protocol @ 4..=255, ..] => {
                return Err(format!(
                    "it uses pickle protocol {protocol}; save it with `torch.save`'s default"
                ));
            }
            [opcode, ..] if MEMO_OPCODES.contains(opcode) => COPY_COST,
            _ => 1,
        };
        let unreadable = |error| format!("its pickle is not that of a state dict: {error}");
        // An integer beyond `i64`, such as a seed, is no part of a tensor. It is read as `None`.
        if let [LONG1, length @ 9..=255, rest @ ..] = *bytes {
            *bytes = rest.get(usize::from(*length)..).unwrap_or_default();
            stack.read(&mut &b"N"[..]).map_err(unreadable)?;
        } else if stack.read(bytes).map_err(unreadable)? {
            return stack.finalize().map_err(unreadable);
        }
        spent += cost * stack.stack().last().map_or(Ok(0), |top| size(top, 0))?;
        if spent > BASE_BUDGET + BUDGET_PER_BYTE * (len - bytes.len()) {
            return Err("its pickle expands past the limit of work for its size".to_owned());
        }
    }
}

fn size(object: &Object, depth: usize) -> Result<usize, String> {
    if depth > DEEPEST_NESTING {
        return Err(format!("its pickle is nested more than {DEEPEST_NESTING} deep"));
    }
    let own = match object {
        Object::Unicode(text) => text.len(),
        Object::Class { module_name, class_name } => module_name.len() + class_name.len(),
        _ => 0,
    };
    children(object)
        .into_iter()
        .try_fold(1 + own / 64, |sum, child| Ok(sum + size(child, depth + 1)?))
}

pub(super) fn children(object: &Object) -> Vec<&Object> {
    match object {
        Object::Tuple(items) | Object::List(items) => items.iter().collect(),
        Object::Dict(entries) => entries.iter().flat_map(|(key, value)| [key, value]).collect(),
        Object::Reduce { callable, args } | Object::Build { callable, args } => {
            vec![callable, args]
        }
        Object::PersistentLoad(id) => vec![id],
        _ => Vec::new(),
    }
}
