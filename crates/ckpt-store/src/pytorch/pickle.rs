//! Reads a pickle into plain values, and runs none of it.
//!
//! A call is kept as its callable and its arguments. A value that the pickle refers to twice is stored
//! once, so the memory is linear in the pickle's size, and nothing here recurses.

use std::collections::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ValueId(usize);

#[derive(Debug)]
pub(super) enum Value {
    Int(i64),
    Text(String),
    /// A class or a function.
    Global {
        module: String,
        name: String,
    },
    /// A tuple, a list or a set.
    Items(Vec<ValueId>),
    /// A dict, of whichever class. Each key comes before its value.
    Entries(Vec<ValueId>),
    Call {
        callable: ValueId,
        args: ValueId,
    },
    /// PyTorch's reference to a storage.
    Persistent(ValueId),
    /// Anything that cannot be part of a tensor or of a key.
    Other,
}

#[derive(Debug, Default)]
pub(super) struct Values(Vec<Value>);

impl Values {
    pub fn get(&self, id: ValueId) -> &Value {
        &self.0[id.0]
    }

    pub fn all(&self) -> impl Iterator<Item = ValueId> {
        (0..self.0.len()).map(ValueId)
    }

    /// None unless it is a tuple or a list.
    pub fn items(&self, id: ValueId) -> &[ValueId] {
        if let Value::Items(items) = self.get(id) { items } else { &[] }
    }

    /// A key as text.
    pub fn label(&self, id: ValueId) -> String {
        match self.get(id) {
            Value::Text(text) => text.clone(),
            Value::Int(number) => number.to_string(),
            _ => format!("<key {}>", id.0),
        }
    }

    /// Reads one pickle off the front of `bytes`.
    pub fn read(&mut self, bytes: &mut &[u8]) -> Result<ValueId, String> {
        let mut machine = Machine {
            values: self,
            bytes,
            stack: Vec::new(),
            marks: Vec::new(),
            memo: HashMap::new(),
        };
        machine.run().map_err(|reason| format!("its pickle cannot be read: {reason}"))
    }
}

struct Machine<'a, 'b> {
    values: &'a mut Values,
    bytes: &'a mut &'b [u8],
    stack: Vec<ValueId>,
    /// Lengths of the stack.
    marks: Vec<usize>,
    memo: HashMap<u64, ValueId>,
}

const CUT_SHORT: &str = "it is cut short";
const UNBALANCED: &str = "it takes a value that is not there";

impl<'b> Machine<'_, 'b> {
    /// The opcodes are those of Python's `pickletools`, for protocols 2 to 5.
    fn run(&mut self) -> Result<ValueId, String> {
        loop {
            match self.take(1)?[0] {
                b'.' => return self.pop(),
                0x80 => _ = self.take(1)?,
                0x95 => _ = self.take(8)?,
                b'(' => self.marks.push(self.stack.len()),
                b'0' => _ = self.pop()?,
                b'1' => _ = self.pop_marked()?,
                b'q' => self.number(1).and_then(|key| self.remember(key))?,
                b'r' => self.number(4).and_then(|key| self.remember(key))?,
                0x94 => self.remember(self.memo.len() as u64)?,
                opcode @ (b'h' | b'j') => {
                    let key = self.number(if opcode == b'h' { 1 } else { 4 })?;
                    self.stack.push(*self.memo.get(&key).ok_or(UNBALANCED)?);
                }
                b'a' => self.pop_last(1).and_then(|items| self.append(items))?,
                b'e' | 0x90 => self.pop_marked().and_then(|items| self.append(items))?,
                b's' => self.pop_last(2).and_then(|entries| self.set(entries))?,
                b'u' => self.pop_marked().and_then(|entries| self.set(entries))?,
                // An object's attributes, such as a state dict's `_metadata`.
                b'b' => _ = self.pop()?,
                opcode => {
                    let value = self.value(opcode)?;
                    self.stack.push(ValueId(self.values.0.len()));
                    self.values.0.push(value);
                }
            }
        }
    }

    fn value(&mut self, opcode: u8) -> Result<Value, String> {
        let text = |bytes: &[u8]| Value::Text(String::from_utf8_lossy(bytes).into_owned());
        Ok(match opcode {
            b'N' | 0x88 | 0x89 => Value::Other,
            b'G' => self.take(8).map(|_| Value::Other)?,
            b'K' => Value::Int(self.number(1)?.cast_signed()),
            b'M' => Value::Int(self.number(2)?.cast_signed()),
            b'J' => integer(self.take(4)?),
            0x8a => integer(self.counted(1)?),
            0x8b => integer(self.counted(4)?),
            b'U' | 0x8c => text(self.counted(1)?),
            b'T' | b'X' => text(self.counted(4)?),
            0x8d => text(self.counted(8)?),
            b'C' => self.counted(1).map(|_| Value::Other)?,
            b'B' => self.counted(4).map(|_| Value::Other)?,
            0x8e | 0x96 => self.counted(8).map(|_| Value::Other)?,
            b')' | b']' | 0x8f => Value::Items(Vec::new()),
            0x85..=0x87 => Value::Items(self.pop_last(usize::from(opcode - 0x84))?),
            b't' | b'l' | 0x91 => Value::Items(self.pop_marked()?),
            b'}' => Value::Entries(Vec::new()),
            b'd' => Value::Entries(self.pop_marked()?),
            b'c' => Value::Global { module: self.line()?, name: self.line()? },
            0x93 => {
                // Only names as short as those of PyTorch are copied.
                let short = |id: ValueId| match self.values.get(id) {
                    Value::Text(text) if text.len() <= 256 => text.clone(),
                    _ => String::new(),
                };
                let [.., module, name] = self.stack[..] else { return Err(UNBALANCED.into()) };
                let global = Value::Global { module: short(module), name: short(name) };
                self.pop_last(2).map(|_| global)?
            }
            b'R' | 0x81 => Value::Call { args: self.pop()?, callable: self.pop()? },
            0x92 => self.pop_last(3).map(|_| Value::Other)?,
            b'Q' => Value::Persistent(self.pop()?),
            _ => return Err(format!("it has the unknown opcode {opcode:#04x}")),
        })
    }

    fn take(&mut self, count: u64) -> Result<&'b [u8], String> {
        let count = usize::try_from(count).map_err(|_| CUT_SHORT)?;
        Ok(self.bytes.split_off(..count).ok_or(CUT_SHORT)?)
    }

    fn number(&mut self, width: u64) -> Result<u64, String> {
        Ok(self.take(width)?.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Bytes that follow their count, which has this width.
    fn counted(&mut self, width: u64) -> Result<&'b [u8], String> {
        self.number(width).and_then(|count| self.take(count))
    }

    fn line(&mut self) -> Result<String, String> {
        let length = self.bytes.iter().position(|&byte| byte == b'\n').ok_or(CUT_SHORT)?;
        Ok(String::from_utf8_lossy(&self.take(length as u64 + 1)?[..length]).into_owned())
    }

    fn remember(&mut self, key: u64) -> Result<(), String> {
        self.memo.insert(key, *self.stack.last().ok_or(UNBALANCED)?);
        Ok(())
    }

    fn pop(&mut self) -> Result<ValueId, String> {
        Ok(self.stack.pop().ok_or(UNBALANCED)?)
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<ValueId>, String> {
        Ok(self.stack.split_off(self.stack.len().checked_sub(count).ok_or(UNBALANCED)?))
    }

    fn pop_marked(&mut self) -> Result<Vec<ValueId>, String> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop_last(count.ok_or(UNBALANCED)?)
    }

    fn top(&mut self) -> Result<&mut Value, String> {
        Ok(&mut self.values.0[self.stack.last().ok_or(UNBALANCED)?.0])
    }

    /// An object that takes items, as a `deque` does, is read as a list.
    fn append(&mut self, more: Vec<ValueId>) -> Result<(), String> {
        match self.top()? {
            Value::Items(items) => items.extend(more),
            other => *other = Value::Items(more),
        }
        Ok(())
    }

    /// And one that takes entries, as an `OrderedDict` does, as a dict.
    fn set(&mut self, more: Vec<ValueId>) -> Result<(), String> {
        match self.top()? {
            Value::Entries(entries) => entries.extend(more),
            other => *other = Value::Entries(more),
        }
        Ok(())
    }
}

/// From little-endian two's complement. One beyond `i64`, such as a seed, is no part of a tensor.
fn integer(bytes: &[u8]) -> Value {
    let sign = -i64::from(bytes.last().is_some_and(|&top| top >= 0x80));
    match bytes.len() {
        ..=8 => Value::Int(bytes.iter().rfold(sign, |number, &byte| number << 8 | i64::from(byte))),
        _ => Value::Other,
    }
}
