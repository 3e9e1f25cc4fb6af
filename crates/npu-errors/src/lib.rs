#![doc = include_str!("../README.md")]

mod cann;
mod code;
mod colour;
mod error;
mod handler;
mod line;
mod parse;
mod process;
mod status;
mod time;
#[cfg(feature = "triage")]
mod triage;

pub use crate::cann::CannCode;
pub use crate::code::{Code, ErrorKind, Submodule};
pub use crate::error::{Error, Tag};
pub use crate::handler::{Handler, last_failure, set_force_stop};
pub use crate::line::{Line, dist_error, graph_error, ops_error, prof_error, pta_error};
pub use crate::parse::find_lines;
pub use crate::process::{set_device, set_device_with, set_interactive, set_rank, set_rank_with};
pub use crate::status::Status;
pub use crate::time::Time;
#[cfg(feature = "triage")]
pub use crate::triage::{Cause, First, Group, Report, Triage};
