//! Which qualifiers of a family are columns, and which are data and so the keys of a map.

use itertools::Itertools;

use super::sample::FamilySample;
use super::values::{Evidence, Guess, is_text};
use super::{Inferred, plain_name};

/// No schema has more columns that differ only behind a prefix, or in all.
const MAX_OF_A_PREFIX: usize = 100;
const MAX_COLUMNS: usize = 300;
/// Fewer qualifiers are columns, however few rows have each.
const MIN_SPARSE: usize = 12;

type Stored<'a> = (&'a Vec<u8>, &'a Evidence);

pub(super) fn infer(family: &str, sample: &FamilySample, rows: usize) -> Vec<Inferred> {
    let all = sample.columns.iter().collect_vec();
    let (mut maps, mut singles) = (Vec::<(&[u8], Vec<Stored<'_>>)>::new(), Vec::new());
    for (prefix, columns) in
        all.iter().copied().into_group_map_by(|(name, _)| prefix_of(name)).into_iter().sorted_by_key(|it| it.0)
    {
        let is_open = columns.len() > MAX_OF_A_PREFIX || is_sparse(&columns, rows);
        match maps.last_mut() {
            Some((shorter, more)) if prefix.starts_with(shorter) => more.extend(columns),
            _ if is_open && is_nameable(prefix) => maps.push((prefix, columns)),
            _ => singles.extend(columns),
        }
    }
    let is_data = |(name, _): &Stored<'_>| {
        !is_nameable(name) || name.len() > 4 && !name.iter().any(u8::is_ascii_alphabetic) && name.is_ascii()
    };
    let is_open = singles.len() > MAX_COLUMNS || is_sparse(&singles, rows) || singles.iter().any(is_data);
    if is_open || all.is_empty() || sample.further.is_some() {
        return vec![map(family, b"", &all, sample.further.as_ref())];
    }
    singles.sort_by_key(|(name, _)| *name);
    let single = |(name, values): Stored<'_>| {
        let Guess { ty, is_binary, doubt } = values.guess();
        let entry = format!("{family}:{}{}", String::from_utf8_lossy(name), if is_binary { "#b" } else { "" });
        Inferred { name: plain_name(name), ty, entry, doubt }
    };
    singles
        .into_iter()
        .map(single)
        .chain(maps.iter().map(|(prefix, columns)| map(family, prefix, columns, None)))
        .collect()
}

/// The letters that a qualifier starts with, and a separator behind them.
fn prefix_of(qualifier: &[u8]) -> &[u8] {
    let letters = qualifier.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    &qualifier
        [..letters + usize::from(letters > 0 && qualifier.get(letters).is_some_and(|byte| b"_:.-|/".contains(byte)))]
}

/// Whether there are many, and most are each in few rows.
fn is_sparse(columns: &[Stored<'_>], rows: usize) -> bool {
    let is_rare = |(_, values): &&Stored<'_>| values.cells * 4 <= rows;
    columns.len() >= MIN_SPARSE && columns.iter().filter(is_rare).count() * 4 >= columns.len() * 3
}

/// Whether `hbase.columns.mapping` can hold it.
pub(super) fn is_nameable(name: &[u8]) -> bool {
    let is_syntax = name.iter().any(|byte| b",#".contains(byte)) || name.ends_with(b".*");
    !name.is_empty() && is_text(name) && name.trim_ascii() == name && !is_syntax
}

fn map(family: &str, prefix: &[u8], columns: &[Stored<'_>], further: Option<&(Evidence, Evidence)>) -> Inferred {
    let (mut names, mut values) = further.cloned().unwrap_or_default();
    for (name, more) in columns {
        names.add(name);
        values.merge(more);
    }
    // A number has several spellings as text, which one map could not keep apart.
    let key = Some(names.guess()).filter(|it| it.is_binary && prefix.is_empty()).unwrap_or(Guess::text("STRING"));
    let value = values.guess();
    let storages = if key.is_binary || value.is_binary {
        format!("#{}:{}", key.storage(), value.storage())
    } else {
        String::new()
    };
    let (name, wildcard) = if prefix.is_empty() { (family.as_bytes(), "") } else { (prefix, ".*") };
    let doubts = [("keys", key.doubt), ("values", value.doubt)]
        .into_iter()
        .filter_map(|(of, doubt)| Some(format!("{of}: {}", doubt?)));
    Inferred {
        name: plain_name(name),
        ty: format!("MAP<{},{}>", key.ty, value.ty),
        entry: format!("{family}:{}{wildcard}{storages}", String::from_utf8_lossy(prefix)),
        doubt: doubts.reduce(|a, b| format!("{a}, {b}")),
    }
}
