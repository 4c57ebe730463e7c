//! A native asynchronous client for Apache HBase.

mod address;
mod cluster;
mod directories;
mod settings;

pub use address::{Address, Endpoint};
pub use cluster::Cluster;
pub use settings::Settings;
