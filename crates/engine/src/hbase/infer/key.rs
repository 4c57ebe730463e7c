//! The parts of a row key, and the salt among them.

use std::sync::Arc;

use arrow::array::{AsArray, StringArray};
use arrow::record_batch::RecordBatch;
use itertools::Itertools;
use skep_model::{Error, Result};
use skep_planner::RowExpression;
use skep_types::{Field, HiveType, arrow_schema, string};

use super::Inferred;
use super::values::{Evidence, Guess, is_text};
use crate::context::StatementContext;

/// The likelier first. Those at the end also occur within words, dates and identifiers.
const SEPARATORS: &[u8] = b"|#\x00\x01^~:/;_-";
const MAX_PARTS: usize = 8;
/// With fewer keys a pattern is chance.
const MIN_KEYS: usize = 4;

/// One part of every key.
struct Part<'a> {
    values: Vec<&'a [u8]>,
    /// What follows it.
    separator: Option<u8>,
}

/// The key's columns, and its template if it has several parts.
pub(super) fn infer(context: &StatementContext, keys: &[Vec<u8>]) -> Result<(Vec<Inferred>, Option<String>)> {
    let keys = keys.iter().map(Vec::as_slice).collect_vec();
    let column = |name: String, Guess { ty, is_binary, doubt }| Inferred {
        name,
        ty,
        entry: if is_binary { ":key#b" } else { ":key" }.into(),
        doubt,
    };
    let Some(mut parts) = split(&keys).filter(|_| keys.len() >= MIN_KEYS) else {
        return Ok((vec![column("rowkey".into(), guess(&keys))], None));
    };
    let (mut template, mut columns) = (String::new(), Vec::new());
    let salt = find_salt(context, &parts[0].values, &parts[1..])?;
    if let Some((expression, _)) = &salt {
        template = format!("{{={expression}}}");
        template.extend(parts.remove(0).separator.map(char::from));
    }
    for (index, Part { values, separator }) in parts.iter().enumerate() {
        let name = format!("key{}", index + 1);
        let is_hashed = salt.as_ref().is_some_and(|(_, inputs)| inputs.contains(&index));
        let width = Evidence::of(values.iter().copied()).padded_width().filter(|_| !is_hashed);
        let guess = match width {
            _ if is_hashed => Guess::text("STRING"),
            _ if index == 0 && salt.is_none() && looks_like_salt(values) => {
                Guess::text("STRING").but("it looks like a salt, but of no hash that was tried")
            }
            Some(_) => Guess::text("BIGINT"),
            None => guess(values),
        };
        let width = width.filter(|_| guess.ty == "BIGINT").map(|width| format!(":{width}")).unwrap_or_default();
        template += &format!("{{{name}{width}}}");
        template.extend(separator.map(char::from));
        columns.push(column(name, guess));
    }
    Ok((columns, Some(template)))
}

/// A key is read as a number or a date only where a filter on it can still narrow a scan.
fn guess(values: &[&[u8]]) -> Guess {
    let guess = Evidence::of(values.iter().copied()).guess();
    let is_exact = guess.is_binary || ["BIGINT", "DATE", "STRING"].contains(&&*guess.ty);
    if is_exact { guess } else { Guess::text("STRING") }
}

/// `None` if the keys show no parts.
fn split<'a>(keys: &[&'a [u8]]) -> Option<Vec<Part<'a>>> {
    let cut = |at: &dyn Fn(&[u8]) -> usize| -> (Vec<&'a [u8]>, Vec<&'a [u8]>) {
        keys.iter().map(|key| key.split_at(at(key).min(key.len()))).unzip()
    };
    let is_number =
        |values: &[&[u8]]| values.iter().all(|value| matches!(value, [0 | 0x7F | 0xFF, ..]) && !is_text(value));
    let last = |values| Part { values, separator: None };
    if let Some(parts) = split_text(keys) {
        return Some(parts);
    }
    for width in [8, 4] {
        let (heads, tails) = cut(&|key| key.len().saturating_sub(width));
        let is_one_number = keys.iter().all(|key| key.len() == 8) && !heads.iter().all(|head| is_text(head));
        if is_one_number || !is_number(&tails) || heads.iter().any(|head| head.is_empty()) {
            continue;
        }
        let mut parts = match heads.iter().map(|head| head.len()).all_equal_value() {
            Ok(1 | 2 | 4 | 8) if !heads.iter().all(|head| is_text(head)) => vec![last(heads)],
            _ => match heads.iter().map(|head| head[head.len() - 1]).all_equal_value() {
                Ok(end)
                    if SEPARATORS.contains(&end) && heads.iter().all(|head| !head[..head.len() - 1].contains(&end)) =>
                {
                    let values = heads.iter().map(|head| &head[..head.len() - 1]).collect_vec();
                    vec![Part { values, separator: Some(end) }]
                }
                _ => vec![last(heads)],
            },
        };
        let heads = &parts[0].values;
        if heads.iter().all(|head| is_text(head))
            || parts[0].separator.is_none() && heads.iter().map(|it| it.len()).all_equal()
        {
            parts.push(last(tails));
            return Some(parts);
        }
    }
    None
}

/// At a separator that every key has as often, or one of the likeliest that every key has at all.
fn split_text<'a>(keys: &[&'a [u8]]) -> Option<Vec<Part<'a>>> {
    let whole = Evidence::of(keys.iter().copied()).guess();
    let is_uuid = |key: &&[u8]| key.len() == 36 && uuid::Uuid::try_parse_ascii(key).is_ok();
    if ["DATE", "TIMESTAMP", "BIGINT"].contains(&&*whole.ty) || keys.iter().all(is_uuid) {
        return None;
    }
    SEPARATORS.iter().find_map(|&separator| {
        let counts = keys.iter().map(|key| key.iter().filter(|&&byte| byte == separator).count() + 1);
        let (least, most) = counts.minmax().into_option()?;
        if !(2..=MAX_PARTS).contains(&least) || least != most && !b"|#".contains(&separator) {
            return None;
        }
        let part = |index| Part {
            values: keys.iter().filter_map(|key| key.splitn(least, |&byte| byte == separator).nth(index)).collect(),
            separator: (index + 1 < least).then_some(separator),
        };
        let parts = (0..least).map(part).collect_vec();
        parts.iter().flat_map(|part| &part.values).all(|value| !value.is_empty() && is_text(value)).then_some(parts)
    })
}

fn looks_like_salt(values: &[&[u8]]) -> bool {
    let is_short = values.iter().all(|value| value.len() <= 8 && value.iter().all(u8::is_ascii_hexdigit));
    is_short
        && values.iter().map(|value| value.len()).all_equal()
        && values.iter().any(|value| !value.iter().all(u8::is_ascii_digit))
}

/// The expression that gives the first part in every key, and the indexes of the `others` that it reads.
fn find_salt(context: &StatementContext, salts: &[&[u8]], others: &[Part<'_>]) -> Result<Option<(String, Vec<usize>)>> {
    let is_hex = salts.iter().all(|salt| salt.iter().all(u8::is_ascii_hexdigit));
    if !is_hex || salts.iter().all_equal() || !others.iter().flat_map(|part| &part.values).all(|value| is_text(value)) {
        return Ok(None);
    }
    let fields = (1..=others.len()).map(|number| Field::new(format!("key{number}"), HiveType::String)).collect_vec();
    let array = |part: &Part<'_>| {
        Arc::new(StringArray::from_iter_values(part.values.iter().map(|it| string::from_bytes(it)))) as _
    };
    let batch =
        RecordBatch::try_new(arrow_schema(&fields), others.iter().map(array).collect()).map_err(Error::internal)?;

    let mut inputs = fields.iter().map(|field| field.name.clone()).collect_vec();
    if let Some(separator) = others[0].separator.filter(u8::is_ascii_graphic) {
        inputs.push(format!("concat_ws('{}', {})", char::from(separator), inputs.join(", ")));
    }
    let width = salts.iter().map(|salt| salt.len()).max().unwrap_or_default();
    let greatest = salts.iter().map(|salt| str::from_utf8(salt).ok()?.parse::<u16>().ok()).collect::<Option<Vec<_>>>();
    let buckets = greatest.and_then(|numbers| numbers.into_iter().max()).map(|greatest| u32::from(greatest) + 1);
    let buckets = buckets
        .iter()
        .flat_map(|&least| [least, least.next_power_of_two(), least.next_multiple_of(10)])
        .unique()
        .collect_vec();
    let mut candidates = Vec::new();
    for input in &inputs {
        for digest in [format!("md5({input})"), format!("sha1({input})"), format!("sha2({input}, 256)")] {
            candidates
                .extend([format!("substr({digest}, 1, {width})"), format!("upper(substr({digest}, 1, {width}))")]);
        }
        for (hash, buckets) in [format!("hash({input})"), format!("abs(hash({input}))"), format!("crc32({input})")]
            .iter()
            .cartesian_product(&buckets)
        {
            candidates
                .extend([format!("pmod({hash}, {buckets})"), format!("lpad(pmod({hash}, {buckets}), {width}, '0')")]);
        }
    }
    let functions = context.function_context();
    for text in candidates {
        let bind = |syntax| RowExpression::bind(&syntax, &fields, Some(&HiveType::String), &functions);
        let expression = skep_hiveql::parse_expr(&text).and_then(bind).map_err(|error| error.cause)?;
        let values = expression.evaluate(&batch)?;
        if values.as_string::<i32>().iter().map(|value| value.map(str::as_bytes)).eq(salts.iter().copied().map(Some)) {
            return Ok(Some((text, expression.inputs)));
        }
    }
    Ok(None)
}
