//! The parts of TensorBoard's protocol buffers that this crate uses.
//!
//! A `oneof` is spelled as optional fields and an enum as `i32`, which is the same on the wire.

use prost::Message;

pub const SESSION_START: i32 = 1;
pub const DATA_CLASS_SCALAR: i32 = 1;

pub mod dtype {
    pub const FLOAT: i32 = 1;
    pub const DOUBLE: i32 = 2;
    pub const INT32: i32 = 3;
    pub const UINT8: i32 = 4;
    pub const INT16: i32 = 5;
    pub const INT8: i32 = 6;
    pub const STRING: i32 = 7;
    pub const INT64: i32 = 9;
    pub const BOOL: i32 = 10;
    pub const BFLOAT16: i32 = 14;
    pub const UINT16: i32 = 17;
    pub const HALF: i32 = 19;
    pub const UINT32: i32 = 22;
    pub const UINT64: i32 = 23;
}

#[derive(Clone, PartialEq, Message)]
pub struct Event {
    #[prost(double, tag = "1")]
    pub wall_time: f64,
    #[prost(int64, tag = "2")]
    pub step: i64,
    #[prost(string, optional, tag = "3")]
    pub file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    pub summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    pub session_log: Option<SessionLog>,
}

#[derive(Clone, PartialEq, Message)]
pub struct SessionLog {
    #[prost(int32, tag = "1")]
    pub status: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Summary {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<Value>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Value {
    #[prost(string, tag = "1")]
    pub tag: String,
    #[prost(float, optional, tag = "2")]
    pub scalar: Option<f32>,
    /// No reader shows it, so an empty one serves as a blank.
    #[prost(bytes, optional, tag = "3")]
    pub obsolete_histogram: Option<Vec<u8>>,
    #[prost(message, optional, tag = "4")]
    pub image: Option<Box<Image>>,
    #[prost(message, optional, tag = "5")]
    pub histogram: Option<Box<Histogram>>,
    #[prost(message, optional, tag = "6")]
    pub audio: Option<Box<Audio>>,
    #[prost(message, optional, tag = "8")]
    pub tensor: Option<Box<Tensor>>,
    #[prost(message, optional, tag = "9")]
    pub metadata: Option<Box<Metadata>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Metadata {
    #[prost(message, optional, tag = "1")]
    pub plugin: Option<Plugin>,
    #[prost(int32, tag = "4")]
    pub data_class: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Plugin {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes, tag = "2")]
    pub content: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Image {
    #[prost(int32, tag = "1")]
    pub height: i32,
    #[prost(int32, tag = "2")]
    pub width: i32,
    #[prost(int32, tag = "3")]
    pub channels: i32,
    #[prost(bytes, tag = "4")]
    pub encoded: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Histogram {
    #[prost(double, tag = "1")]
    pub min: f64,
    #[prost(double, tag = "2")]
    pub max: f64,
    #[prost(double, tag = "3")]
    pub count: f64,
    #[prost(double, tag = "4")]
    pub sum: f64,
    #[prost(double, tag = "5")]
    pub sum_of_squares: f64,
    #[prost(double, repeated, tag = "6")]
    pub right_edges: Vec<f64>,
    #[prost(double, repeated, tag = "7")]
    pub counts: Vec<f64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Audio {
    #[prost(float, tag = "1")]
    pub sample_rate: f32,
    #[prost(int64, tag = "2")]
    pub channels: i64,
    #[prost(int64, tag = "3")]
    pub frames: i64,
    #[prost(bytes, tag = "4")]
    pub encoded: Vec<u8>,
    #[prost(string, tag = "5")]
    pub content_type: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Tensor {
    #[prost(int32, tag = "1")]
    pub dtype: i32,
    #[prost(message, optional, tag = "2")]
    pub shape: Option<Shape>,
    #[prost(bytes, tag = "4")]
    pub content: Vec<u8>,
    #[prost(float, repeated, tag = "5")]
    pub floats: Vec<f32>,
    #[prost(double, repeated, tag = "6")]
    pub doubles: Vec<f64>,
    #[prost(int32, repeated, tag = "7")]
    pub ints: Vec<i32>,
    #[prost(bytes, repeated, tag = "8")]
    pub strings: Vec<Vec<u8>>,
    #[prost(int64, repeated, tag = "10")]
    pub longs: Vec<i64>,
    #[prost(bool, repeated, tag = "11")]
    pub bools: Vec<bool>,
    #[prost(int32, repeated, tag = "13")]
    pub halves: Vec<i32>,
    #[prost(uint32, repeated, tag = "16")]
    pub unsigned_ints: Vec<u32>,
    #[prost(uint64, repeated, tag = "17")]
    pub unsigned_longs: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Shape {
    #[prost(message, repeated, tag = "2")]
    pub dimensions: Vec<Dimension>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Dimension {
    #[prost(int64, tag = "1")]
    pub size: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct PrCurvePlugin {
    #[prost(uint32, tag = "2")]
    pub thresholds: u32,
}

impl Value {
    /// A tensor for the plugin of this name.
    pub fn for_plugin(tag: String, name: &str, content: Vec<u8>, tensor: Tensor) -> Self {
        let plugin = Some(Plugin { name: name.to_owned(), content });
        let metadata = Some(Box::new(Metadata { plugin, data_class: 0 }));
        Self { tag, metadata, tensor: Some(Box::new(tensor)), ..Self::default() }
    }
}

impl Tensor {
    pub fn shaped(dtype: i32, sizes: &[usize]) -> Self {
        let dimensions = sizes.iter().map(|&size| Dimension { size: size as i64 }).collect();
        Self { dtype, shape: Some(Shape { dimensions }), ..Self::default() }
    }
}
