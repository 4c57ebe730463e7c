//! Reading files through [`RandomRead`](skep_fs::RandomRead).

mod blocks;
mod check;
mod file;
mod filter;
mod print;
mod walk;

pub use blocks::BlockReader;
pub use check::{Checked, check, check_with_bloom_sample};
pub use file::HFile;
pub use print::{print_cells, print_summary};
pub use walk::Extent;
