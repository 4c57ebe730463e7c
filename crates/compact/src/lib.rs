//! Controls when HBase compacts.
//!
//! A [`Scheduler`] works in rounds. Each surveys the cluster, lets a [`Policy`] decide, notes its requests in a ledger
//! that schedulers share, and sends them. A [`Hold`] turns a table's compactions off for the time of a load.

mod decide;
mod hold;
mod ledger;
mod policy;
mod scheduler;
mod survey;
mod tables;
mod window;

pub use decide::{Step, Verdict};
pub use hold::{Hold, hold, restore};
pub use policy::{Policy, parse_duration};
pub use scheduler::{Round, Scheduler};
pub use tables::Tables;
pub use window::Window;

/// A moment, with the offset in which the window's hours are read.
pub type Time = chrono::DateTime<chrono::FixedOffset>;
