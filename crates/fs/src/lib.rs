//! Files on the local disk, HDFS and S3, all named by [`Url`] and reached through [`FileSystems`].
//!
//! A missing file is always `Error::NotFound`, and one in the way `Error::AlreadyExists`. Call from within Tokio.

mod driver;
mod faulty;
mod file_systems;
mod hdfs;
mod local;
mod lock;
mod path;
mod placement;
mod read;
mod remote;
mod s3;
mod scratch;
mod write;

pub use driver::Stat;
pub use faulty::{FaultyDisk, Operation};
pub use file_systems::{FileSystems, found};
pub use lock::{Lock, Pin};
pub use path::{UrlExt, local_url};
pub use read::{MemoryFile, RandomRead, read_ranges};
pub use s3::credentials::withhold_s3_keys;
pub use scratch::ScratchDir;
pub use url::Url;
pub use write::FileWriter;
