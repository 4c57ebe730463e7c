//! Controls when HBase compacts.

mod hold;

pub use hold::{Hold, hold, restore};
