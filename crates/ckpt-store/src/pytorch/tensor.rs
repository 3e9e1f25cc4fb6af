//! A pickled tensor: a strided view of a storage.

use std::borrow::Cow;

use candle_core::pickle::Object;
use safetensors::{Dtype, View};

use super::container::Storages;

/// How large a tensor may be if it is larger than its storage, as one made by `expand` is.
const LARGEST_EXPANSION: usize = 1 << 30;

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
pub(super) fn storage(object: &Object) -> Option<(&str, Result<Dtype, String>)> {
    let Object::PersistentLoad(id) = object else { return None };
    match items(id) {
        [_, Object::Class { class_name, .. }, Object::Unicode(key), ..] => {
            Some((key, dtype(class_name)))
        }
        _ => None,
    }
}

fn items(object: &Object) -> &[Object] {
    if let Object::Tuple(items) = object { items } else { &[] }
}

fn number(object: &Object) -> Result<usize, String> {
    let number = object.clone().int_or_long().ok().and_then(|number| number.try_into().ok());
    number.ok_or_else(|| "has a size, stride or offset that is not a count".to_owned())
}

/// What the pickle says about a tensor. Offsets and strides are in elements.
pub(super) struct Description<'a> {
    key: &'a str,
    tensor: Strided,
}

impl<'a> Description<'a> {
    /// `None` if the object is not a tensor.
    pub fn parse(object: &'a Object) -> Result<Option<Self>, String> {
        match object {
            Object::Reduce { callable, args } => Self::parse_call(callable, items(args)),
            _ => Ok(None),
        }
    }

    fn parse_call(callable: &'a Object, args: &'a [Object]) -> Result<Option<Self>, String> {
        let Object::Class { module_name, class_name } = callable else { return Ok(None) };
        if !module_name.starts_with("torch.") || !class_name.starts_with("_rebuild") {
            return Ok(None);
        }
        match (class_name.as_str(), args) {
            ("_rebuild_parameter" | "_rebuild_parameter_with_state", [tensor, ..]) => {
                Self::parse(tensor)
            }
            ("_rebuild_from_type_v2", [callable, _, args, ..]) => {
                Self::parse_call(callable, items(args))
            }
            (
                "_rebuild_tensor_v2" | "_rebuild_tensor_v3",
                [source, offset, shape, strides, _, _, rest @ ..],
            ) => {
                let (key, stored) = storage(source).ok_or("has no storage")?;
                let (dtype, flags) = match rest {
                    [Object::Class { class_name, .. }, flags @ ..] => (dtype(class_name)?, flags),
                    flags => (stored?, flags),
                };
                if matches!(flags, [Object::Dict(set), ..] if !set.is_empty()) {
                    return Err("is lazily conjugated or negated".to_owned());
                }
                let numbers = |tuple| items(tuple).iter().map(number).collect::<Result<_, _>>();
                let tensor = Strided {
                    dtype,
                    start: number(offset)?,
                    shape: numbers(shape)?,
                    strides: numbers(strides)?,
                };
                Ok(Some(Self { key, tensor }))
            }
            _ => Err(format!("is not a dense tensor ({class_name})")),
        }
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
