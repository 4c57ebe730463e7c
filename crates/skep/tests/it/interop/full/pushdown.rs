use crate::interop::check_on_hbase;
use crate::pushdown::layouts::LAYOUTS;
use crate::pushdown::random::Trial;

/// A thousand, unless `SKEP_TEST_QUERIES` asks for more.
#[test]
#[ignore = "needs the testbed"]
fn random_queries_agree_on_every_source() {
    let queries = std::env::var("SKEP_TEST_QUERIES").map_or(1000, |count| count.parse::<usize>().unwrap());
    (0..LAYOUTS.len()).for_each(|layout| check_on_hbase(&Trial::new(layout, 3, queries.div_ceil(LAYOUTS.len()))));
}
