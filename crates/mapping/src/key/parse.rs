//! The syntax of `skep.key`.
//!
//! ```text
//! template = (text | "{" column [":" width] ["#" storage] "}" | "{=" expression [":" width] "}")*
//! ```
//!
//! `{{` and `}}` are braces in text.

use skep_model::{Error, Excerpt, MAX_ROW_KEY_BYTES, Result};
use skep_types::{Field, FieldCodec, HiveType, Storage, TextOptions};

use super::{ColumnPart, Part, Salt, Template};
use crate::entry::parse_storage;

/// The columns mapped to `:key`, each with its entry's storage.
type KeyColumns<'a> = &'a [(usize, Storage)];

impl Template {
    pub fn parse(text: &str, columns: &[Field], key_columns: KeyColumns<'_>) -> Result<Self> {
        let checked = parts(text, columns, key_columns).and_then(|parts| {
            check_columns(&parts, columns, key_columns)?;
            Self::new(text, parts)
        });
        checked
            .map_err(|problem| Error::Invalid(format!("skep.key {} is not valid: {problem}", Excerpt(text.as_bytes()))))
    }
}

fn parts(mut text: &str, columns: &[Field], key_columns: KeyColumns<'_>) -> Result<Vec<Part>, String> {
    let (mut parts, mut salts) = (Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().first() {
        let is_doubled = text.starts_with("{{") || text.starts_with("}}");
        if byte == b'{' && !is_doubled {
            let end = closing_brace(text).ok_or("a { is not closed")?;
            parts.push(match text[1..end].strip_prefix('=') {
                Some(expression) => {
                    let (expression, width) = split_width(expression)?;
                    salts += 1;
                    Part::Salt(Salt::parse(expression, salts - 1, width, columns)?)
                }
                None => Part::Column(column_part(&text[1..end], columns, key_columns)?),
            });
            text = &text[end + 1..];
            continue;
        }
        if byte == b'}' && !is_doubled {
            return Err("a } closes nothing; write }} for the character".into());
        }
        let length = text.ceil_char_boundary(1);
        match parts.last_mut() {
            Some(Part::Literal(literal)) => literal.extend_from_slice(&text.as_bytes()[..length]),
            _ => parts.push(Part::Literal(text[..length].into())),
        }
        text = &text[length + usize::from(is_doubled)..];
    }
    Ok(parts)
}

/// The first `}` outside quotes.
fn closing_brace(text: &str) -> Option<usize> {
    let (mut bytes, mut quote) = (text.bytes().enumerate(), None);
    loop {
        match (bytes.next()?, quote) {
            ((at, b'}'), None) => return Some(at),
            ((_, byte @ (b'\'' | b'"' | b'`')), None) => quote = Some(byte),
            ((_, b'\\'), Some(_)) => _ = bytes.next(),
            ((_, byte), _) => _ = quote.take_if(|open| *open == byte),
        }
    }
}

fn split_width(text: &str) -> Result<(&str, Option<usize>), String> {
    match text.rsplit_once(':').map(|(before, width)| (before, width.trim().parse())) {
        Some((before, Ok(width @ 1..=MAX_ROW_KEY_BYTES))) => Ok((before, Some(width))),
        Some((_, Ok(width))) => Err(format!("a width is from 1 to {MAX_ROW_KEY_BYTES}, not {width}")),
        _ => Ok((text, None)),
    }
}

fn column_part(text: &str, columns: &[Field], key_columns: KeyColumns<'_>) -> Result<ColumnPart, String> {
    let (sized, chosen) = match text.split_once('#') {
        Some((sized, option)) => (sized, Some(parse_storage(option.trim()).ok_or("a storage is #b or #s")?)),
        None => (text, None),
    };
    let (name, width) = split_width(sized)?;
    let name = name.trim().trim_matches('`');
    let column = columns.iter().position(|column| column.name.eq_ignore_ascii_case(name));
    let column = column.ok_or_else(|| format!("the table has no column {name}"))?;
    let Some(&(_, mapped)) = key_columns.iter().find(|key| key.0 == column) else {
        return Err(format!("column {name} needs the entry :key in hbase.columns.mapping"));
    };
    let ty = &columns[column].ty;
    if !ty.is_primitive() {
        return Err(format!("column {name} is {ty}, and only primitive types can be parts of a key"));
    }
    let storage = chosen.unwrap_or(if width.is_some() && *ty != HiveType::Binary { Storage::Text } else { mapped });
    let codec = FieldCodec::for_cell(ty, &TextOptions::default(), storage).map_err(|error| error.to_string())?;
    codec.check_usable().map_err(|error| error.to_string())?;
    let own_width = match (codec.storage(), ty) {
        (Storage::Text, _) | (_, HiveType::Binary | HiveType::Decimal { .. }) => None,
        _ => Some(ty.to_arrow().primitive_width().unwrap_or(1)),
    };
    if let (Some(width), Some(own_width)) = (width, own_width)
        && width != own_width
    {
        return Err(format!("{ty} with #b has {own_width} bytes, not {width}"));
    }
    Ok(ColumnPart { column, name: columns[column].name.clone(), codec, width: width.or(own_width) })
}

fn check_columns(parts: &[Part], columns: &[Field], key_columns: KeyColumns<'_>) -> Result<(), String> {
    if parts.iter().all(|part| matches!(part, Part::Literal(_))) {
        return Err("it has no {column}".into());
    }
    for &(column, _) in key_columns {
        let name = &columns[column].name;
        match parts.iter().filter(|part| matches!(part, Part::Column(part) if part.column == column)).count() {
            0 => return Err(format!("column {name} cannot be read back: add {{{name}}}, or map the column to a cell")),
            1 => {}
            _ => return Err(format!("it has {{{name}}} twice; write {{={name}}} for a copy")),
        }
    }
    Ok(())
}
