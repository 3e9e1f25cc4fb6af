//! One request: its place in the shared tables, its overlays on their masks, and its forced text.

// Each imports only from those above it.
mod diagnosis;
mod distinct;

mod clocks;
mod cursor;
mod forced;
mod opening;
mod stops;

mod seats;

mod state;

mod overrides;

mod matcher;

pub(crate) use cursor::Cursor;
pub(crate) use distinct::{History, count_forced_items};
pub use matcher::Matcher;
pub use overrides::Override;
pub(crate) use seats::Seats;
pub(crate) use state::Shared;
