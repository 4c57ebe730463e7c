//! What people and their monitors learn of a load.

mod alerts;
mod metrics;
mod report;

pub use alerts::{Alerts, Event};
pub use metrics::metrics;
pub use report::{LoadReport, RegionShare, TargetReport};
