use crate::interop::check_on_hbase;
use crate::pushdown::layouts::LAYOUTS;
use crate::pushdown::random::Trial;

#[test]
#[ignore = "needs the testbed"]
fn ten_thousand_random_queries_agree_on_every_source() {
    for seed in [3, 4] {
        (0..LAYOUTS.len()).for_each(|layout| check_on_hbase(&Trial::new(layout, seed, 280)));
    }
}
