//! Guesses the next tokens, for the model to verify in one pass.
//!
//! A guess is made in bytes, a *piece* at a time: a key, a closer, a word. Each piece has a chance, and the
//! guess ends where their product is too low. Only then is it tokenised, with the last token before it and
//! one piece more after it, so that its tokens end where the model's would.

// Each imports only from those above it.
mod corpus;
mod layout;
mod odds;
mod unconstrained;

mod outline;
mod prompt;

mod notes;

mod lookup;

mod next;

mod guess;

pub use guess::Guess;
pub(super) use guess::Guesser;
pub(super) use layout::Layout;
pub(super) use notes::Notes;
pub use unconstrained::PromptLookup;
