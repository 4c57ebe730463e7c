//! `INFER TABLE`: the CREATE statement that fits a sample of an HBase table, with comments where it is a guess.

mod families;
mod key;
mod sample;
mod values;

use std::collections::HashSet;

use itertools::Itertools;
use skep_model::{Result, TableName};

use self::sample::Sample;
use super::unmapped;
use crate::context::StatementContext;
use crate::rows::Rows;
use crate::statements::{identifier, literal};

struct Inferred {
    name: String,
    ty: String,
    /// Of `hbase.columns.mapping`.
    entry: String,
    /// Goes into a comment, so it holds nothing of the table's own text.
    doubt: Option<String>,
}

pub(crate) async fn infer(context: &StatementContext, name: &str) -> Result<Rows> {
    let name: TableName = name.trim().parse()?;
    let source = context.sources.open(context, &unmapped::choose_source(context, &name, None).await?).await?;
    context.progress().begin("sampling");
    let sample = Sample::draw(context, &*source).await?;
    let (mut columns, template) = key::infer(context, &sample.keys)?;
    let (named, unnamed): (Vec<_>, Vec<_>) =
        sample.families.iter().partition(|(family, _)| families::is_nameable(family.as_bytes()));
    for (family, cells) in named {
        columns.extend(families::infer(family, cells, sample.keys.len()));
    }
    make_distinct(&mut columns);

    let (rows, regions) = (sample.keys.len(), source.region_ranges().await?.len());
    let mut lines = vec![match sample.is_whole {
        true => format!("-- From all {rows} row(s) of {name}."),
        false => format!(
            "-- From a sample of {rows} row(s) across the {regions} region(s) of {name}. Other rows may differ."
        ),
    }];
    if !unnamed.is_empty() {
        lines.push(format!("-- Left out: {} of its families, which no mapping can name.", unnamed.len()));
    }
    lines.push(format!("CREATE EXTERNAL TABLE {} (", identifier(&plain_name(name.name().as_bytes()))));
    for (index, Inferred { name, ty, doubt, .. }) in columns.iter().enumerate() {
        let comma = if index + 1 < columns.len() { "," } else { "" };
        let doubt = doubt.as_ref().map(|doubt| format!(" -- unsure: {doubt}")).unwrap_or_default();
        lines.push(format!("  {} {ty}{comma}{doubt}", identifier(name)));
    }
    let mapping = columns.iter().map(|column| &column.entry).join(",");
    let template = template.map(|template| format!(", 'skep.key' = {}", literal(&template))).unwrap_or_default();
    lines.extend([
        ")".into(),
        format!("STORED BY '{}'", super::HANDLER_CLASS),
        format!("WITH SERDEPROPERTIES ('hbase.columns.mapping' = {})", literal(&mapping)),
        format!("TBLPROPERTIES ('hbase.table.name' = '{name}'{template});"),
    ]);
    Rows::lines("statement", lines)
}

/// Lower-case letters, digits and single underscores, starting with a letter.
fn plain_name(bytes: &[u8]) -> String {
    const MAX_LENGTH: usize = 100;
    let words = bytes.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.map(String::from_utf8_lossy).join("_").to_ascii_lowercase();
    let lead = if name.starts_with(|first: char| first.is_ascii_alphabetic()) { "" } else { "c" };
    format!("{lead}{name:.MAX_LENGTH$}")
}

/// A name that is taken gets its family in front, and then a number behind.
fn make_distinct(columns: &mut [Inferred]) {
    let mut taken = HashSet::new();
    for column in columns {
        let family = plain_name(column.entry.split(':').next().unwrap_or_default().as_bytes());
        let long = format!("{family}_{}", column.name);
        let numbered = (2..).map(|number| format!("{long}_{number}"));
        let mut names = [column.name.clone(), long.clone()].into_iter().chain(numbered);
        column.name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
    }
}
