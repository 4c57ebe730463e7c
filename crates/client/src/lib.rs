//! A native asynchronous client for Apache HBase. It speaks HBase's own RPC protocol, so it needs no JVM and no
//! Thrift or REST gateway.
//!
//! ```no_run
//! use futures::TryStreamExt;
//! use skep_client::Cluster;
//! use skep_client::model::{Backend, Config, FamilySchema, KeyRange, TableSchema};
//!
//! # async fn example() -> skep_client::model::Result<()> {
//! let config: Config = [("hbase.zookeeper.quorum", "zk1,zk2,zk3")].into_iter().collect();
//! let cluster = Cluster::new(&config)?;
//! let schema = TableSchema::new("users".parse()?, vec![FamilySchema::new("f")?]);
//! cluster.create_table(&schema, &[]).await?;
//!
//! let users = cluster.table(&schema.name).await?;
//! users.put(b"ann", &[("f", b"city", b"Oslo")]).await?;
//! if let Some(row) = users.get(b"ann").await? {
//!     assert_eq!(row.value("f", b"city"), Some(&b"Oslo"[..]));
//! }
//! let mut rows = users.scan(KeyRange::prefix(b"a"));
//! while let Some(row) = rows.try_next().await? {
//!     users.delete(row.key()).await?;
//! }
//! cluster.close().await;
//! # Ok(())
//! # }
//! ```
//!
//! A [`Cluster`] is a [`Backend`](model::Backend), and a [`Table`] is a [`Source`](model::Source) and a
//! [`Writer`](model::Writer). Those traits have the calls that work in batches.
//!
//! Scans return each row once and whole, and writes return when every row is acknowledged, while regions split,
//! merge or move and while servers die. Sockets and timers live on [a runtime of their own](model::network), so the
//! futures can be polled from any executor.

mod address;
mod admin;
mod backend;
mod bulk_load;
mod cell_block;
mod clock;
mod cluster;
mod counters;
mod directories;
mod failure;
mod groups;
mod master;
mod meta;
mod mutate;
mod proto;
mod region_cache;
mod registry;
mod retry;
mod rpc;
mod scan;
mod security;
mod settings;
mod shared;
mod shell_calls;
mod table;
mod table_state;
mod tokens;
mod zookeeper;

pub use address::{Address, Endpoint};
pub use admin::RegionLoad;
pub use cluster::Cluster;
pub use counters::Counters;
pub use settings::Settings;
pub use skep_model as model;
pub use skep_security::{Login, Token, exit_past_kerberos};
pub use table::{Record, Table};
