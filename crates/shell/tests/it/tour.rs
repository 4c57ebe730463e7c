//! `tests/shell/tour.out` is what HBase's own shell prints for `tour.rb`. A test in `interop::full` sees to that.

use crate::support::*;

pub const SCRIPT: &str = include_str!("../../../../tests/shell/tour.rb");
pub const PRINTED: &str = include_str!("../../../../tests/shell/tour.out");
/// Stands for the namespace in both.
pub const NAMESPACE: &str = "SPACE";

#[tokio::test]
async fn the_embedded_store_prints_what_hbase_does() {
    assert_same(&Session::embedded().run(SCRIPT).await, PRINTED, "the tour");
}
