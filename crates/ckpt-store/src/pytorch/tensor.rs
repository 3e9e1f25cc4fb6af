//! A pickled tensor: a strided view of a storage.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use safetensors::{Dtype, View};

use super::pickle::{Value, ValueId, Values};

/// Where in the file each storage is, by its key.
pub(super) type Storages = HashMap<String, Range<usize>>;

/// How large a tensor may be if it is larger than its storage, as one made by `expand` is.
const LARGEST_EXPANSION: usize = 1 << 30;
/// PyTorch's own limit.
const MOST_DIMENSIONS: usize = 64;
const MOST_WRAPPERS: usize = 4;

fn dtype(class: &str) -> Result<Dtype, String> {
    Ok(match class {
        "BoolStorage" => Dtype::BOOL,
        "ByteStorage" | "UntypedStorage" => Dtype::U8,
        "CharStorage" => Dtype::I8,
        "ShortStorage" => Dtype::I16,
        "IntStorage" => Dtype::I32,
        "LongStorage" => Dtype::I64,
        "HalfStorage" => Dtype::F16,
        "BFloat16Storage" => Dtype::BF16,
        "FloatStorage" => Dtype::F32,
        "DoubleStorage" => Dtype::F64,
        "ComplexFloatStorage" => Dtype::C64,
        "uint16" => Dtype::U16,
        "uint32" => Dtype::U32,
        "uint64" => Dtype::U64,
        "float8_e4m3fn" => Dtype::F8_E4M3,
        "float8_e4m3fnuz" => Dtype::F8_E4M3FNUZ,
        "float8_e5m2" => Dtype::F8_E5M2,
        "float8_e5m2fnuz" => Dtype::F8_E5M2FNUZ,
        "float8_e8m0fnu" => Dtype::F8_E8M0,
        _ => return Err(format!("is of type {class}, which cannot be imported")),
    })
}

/// The key and the element type, if this is a reference to a storage.
pub(super) fn storage(values: &Values, id: ValueId) -> Option<(&str, Result<Dtype, String>)> {
    let &Value::Persistent(id) = values.get(id) else { return None };
    let &[_, class, key, ..] = values.items(id) else { return None };
    match (values.get(class), values.get(key)) {
        (Value::Global { name, .. }, Value::Text(key)) => Some((key, dtype(name))),
        _ => None,
    }
}

fn number(values: &Values, id: ValueId) -> Result<usize, String> {
    let number =
        if let &Value::Int(number) = values.get(id) { number.try_into().ok() } else { None };
    number.ok_or_else(|| "has a size, stride or offset that is not a count".to_owned())
}

/// The name of PyTorch's function that makes the value, and its arguments, if it is a tensor.
fn rebuilder(values: &Values, id: ValueId) -> Option<(&str, &[ValueId])> {
    let as_call = |id| {
        if let &Value::Call { callable, args } = values.get(id) {
            Some((callable, args))
        } else {
            None
        }
    };
    let (mut callable, mut args) = as_call(id)?;
    // A parameter, a subclass or a tensor of a device without storages is a tensor in a wrapper.
    for _ in 0..MOST_WRAPPERS {
        let Value::Global { module, name } = values.get(callable) else { break };
        (callable, args) = match (name.as_str(), values.items(args)) {
            _ if !is_pytorchs(module) || !name.starts_with("_rebuild") => break,
            (
                "_rebuild_parameter"
                | "_rebuild_parameter_with_state"
                | "_rebuild_device_tensor_from_cpu_tensor",
                &[tensor, ..],
            ) => as_call(tensor)?,
            ("_rebuild_from_type_v2", &[callable, _, args, ..]) => (callable, args),
            call => return Some(call),
        };
    }
    None
}

/// torch_npu saves the tensors on an Ascend device through a function of its own.
fn is_pytorchs(module: &str) -> bool {
    module.starts_with("torch.") || module.starts_with("torch_npu.")
}

/// What the pickle says about a tensor. Offsets and strides are in elements.
pub(super) struct Description<'a> {
    key: &'a str,
    tensor: Strided,
}

impl<'a> Description<'a> {
    pub fn is_tensor(values: &Values, id: ValueId) -> bool {
        rebuilder(values, id).is_some()
    }

    /// Whether it is a tensor of one element.
    pub fn is_scalar(values: &'a Values, id: ValueId) -> bool {
        Self::parse(values, id).is_ok_and(|found| found.tensor.shape.iter().all(|&size| size == 1))
    }

    pub fn parse(values: &'a Values, id: ValueId) -> Result<Self, String> {
        let (name, args) = rebuilder(values, id).ok_or("is not a tensor")?;
        let (
            "_rebuild_tensor_v2" | "_rebuild_tensor_v3" | "_rebuild_npu_tensor",
            &[source, offset, shape, strides, _, _, ref rest @ ..],
        ) = (name, args)
        else {
            return Err(format!("is not a dense tensor ({name})"));
        };
        let (key, stored) = storage(values, source).ok_or("has no storage")?;
        let (dtype, flags) =
            match rest.split_first().map(|(&first, flags)| (values.get(first), flags)) {
                Some((Value::Global { name, .. }, flags)) => (dtype(name)?, flags),
                _ => (stored?, rest),
            };
        if flags
            .first()
            .is_some_and(|&set| matches!(values.get(set), Value::Entries(set) if !set.is_empty()))
        {
            return Err("is lazily conjugated or negated".to_owned());
        }
        let numbers = |tuple| match values.items(tuple) {
            items if items.len() > MOST_DIMENSIONS => {
                Err(format!("has over {MOST_DIMENSIONS} dimensions"))
            }
            items => items.iter().map(|&item| number(values, item)).collect(),
        };
        let tensor = Strided {
            dtype,
            start: number(values, offset)?,
            shape: numbers(shape)?,
            strides: numbers(strides)?,
        };
        Ok(Self { key, tensor })
    }

    /// Checks that every element lies within the storage, and finds the first in the file.
    pub fn locate(self, storages: &Storages) -> Result<Strided, String> {
        let Strided { dtype, start, shape, strides } = &self.tensor;
        let range = storages.get(self.key).ok_or("has no data in the file")?;
        let width = dtype.bitsize() / 8;
        let len = shape.iter().try_fold(width, |len, &size| len.checked_mul(size));
        let last = shape.iter().zip(strides).try_fold(*start, |last, (size, stride)| {
            last.checked_add(size.saturating_sub(1).checked_mul(*stride)?)
        });
        let fits = last.is_some_and(|last| last < range.len() / width);
        match len {
            _ if shape.len() != strides.len() => Err("has no stride for each dimension".to_owned()),
            Some(0) => Ok(Strided { start: 0, ..self.tensor }),
            Some(_) if !fits => Err("reaches past the end of its data".to_owned()),
            Some(len) if len <= range.len().max(LARGEST_EXPANSION) => {
                Ok(Strided { start: range.start + start * width, ..self.tensor })
            }
            _ => Err("expands to more than 1 GiB".to_owned()),
        }
    }
}

/// Once located, `start` is a position in the file, in bytes.
#[derive(Debug)]
pub(super) struct Strided {
    dtype: Dtype,
    start: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl Strided {
    pub fn view<'a>(&'a self, file: &'a [u8]) -> impl View + 'a {
        StridedView { tensor: self, bytes: &file[self.start..] }
    }
}

struct StridedView<'a> {
    tensor: &'a Strided,
    bytes: &'a [u8],
}

impl View for StridedView<'_> {
    fn dtype(&self) -> Dtype {
        self.tensor.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.tensor.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let (width, len) = (self.dtype().bitsize() / 8, self.data_len());
        if len == 0 {
            return Cow::Borrowed(&[]);
        }
        // The trailing dimensions that are already in order make one run of bytes.
        let dimensions =
            self.shape().iter().zip(&self.tensor.strides).filter(|(size, _)| **size > 1);
        let mut outer: Vec<_> = dimensions.map(|(size, stride)| (*size, stride * width)).collect();
        let mut run = width;
        while let Some((size, _)) = outer.pop_if(|(_, stride)| *stride == run) {
            run *= size;
        }
        if outer.is_empty() {
            return Cow::Borrowed(&self.bytes[..run]);
        }
        let mut gathered = Vec::with_capacity(len);
        gather(self.bytes, &outer, run, &mut gathered);
        Cow::Owned(gathered)
    }

    fn data_len(&self) -> usize {
        self.shape().iter().fold(self.dtype().bitsize() / 8, |len, size| len * size)
    }
}

fn gather(bytes: &[u8], dimensions: &[(usize, usize)], run: usize, gathered: &mut Vec<u8>) {
    match dimensions {
        [] => gathered.extend_from_slice(&bytes[..run]),
        [(size, stride), inner @ ..] => {
            (0..*size)
                .for_each(|position| gather(&bytes[position * stride..], inner, run, gathered));
        }
    }
}
