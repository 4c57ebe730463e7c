//! Runs HiveQL statements: the catalog, the settings, and the plans that read and write HBase tables and files.
//!
//! A [`Session`] takes parsed statements one at a time. Queries are bound by `skep-planner` and run on DataFusion.

mod added;
mod audit;
mod budget;
mod catalog;
mod context;
mod exec;
mod files;
mod hbase;
mod home;
mod query;
mod resources;
mod rows;
mod scratch;
mod session;
mod settings;
mod statements;

pub use audit::Audited;
pub use hbase::HBaseAccess;
pub use hbase::loads::LoadCommand;
pub use rows::Rows;
pub use session::Session;
pub use settings::known::{SETTINGS, Setting};
pub use skep_planner::STACK_BYTES;
pub use statements::Finding;
