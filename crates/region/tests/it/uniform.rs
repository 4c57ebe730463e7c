//! Blocks whose rows have the same columns, or nearly.

use rand::prelude::*;
use skep_model::*;
use skep_region::*;

use crate::tables::*;

const QUALIFIERS: [&str; 4] = ["a", "b", "c", "d"];

#[tokio::test]
async fn an_odd_row_among_uniform_ones_keeps_its_own_cells() {
    for seed in 0..200 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut some = || Vec::from_iter(QUALIFIERS.into_iter().filter(|_| rng.random()));
        let (usual, odd, mapped, decoded) = (some(), some(), some(), some());
        let decoded = Vec::from_iter(decoded.into_iter().filter(|name| mapped.contains(name)));
        let cells_of = |row: u64| {
            let names = if row % 97 == seed % 97 { &odd } else { &usual };
            Vec::from_iter(names.iter().map(|&name| put(format!("{row:03}"), name, name)))
        };
        let stored = Vec::from_iter((0..300).map(cells_of));
        let source = source(vec![family()], region_of(&stored.concat()), ReadOptions::at(NOW));
        let columns = |names: &[&'static str]| names.iter().map(|&name| Column::one("f", name)).collect();
        let scan = Scan { decoded: columns(&decoded), ..Scan::new(columns(&mapped)) };

        let is_among = |names: &[&str], cell: &Entry| names.iter().any(|name| name.as_bytes() == cell.qualifier);
        let shown = |row: &Vec<Entry>| {
            (row[0].row.clone(), Vec::from_iter(row.iter().filter(|cell| is_among(&decoded, cell)).cloned()))
        };
        let existing = stored.iter().filter(|row| row.iter().any(|cell| is_among(&mapped, cell)));
        let found = rows(&source, &scan, u64::MAX).await.unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(shown)), Vec::from_iter(existing.map(shown)), "seed {seed}");
    }
}
