//! Guesses why a field does not fit its type, and what would mend it.

use super::Storage;
use crate::{HiveType, boolean, datetime, decimal, float, string};

/// `is_whole_cell` says that `#b` could apply to the field.
pub fn suggest(bytes: &[u8], ty: &HiveType, storage: Storage, is_whole_cell: bool) -> String {
    let is_printable = bytes.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | b'\n'));
    let size = if bytes.len() == 1 { "1 byte".into() } else { format!("{} bytes", bytes.len()) };
    match storage {
        Storage::Binary if matches!(ty, HiveType::Decimal { .. }) => {
            "it is out of range, or not in Hive's binary form of a decimal".into()
        }
        Storage::Binary if is_printable => format!("{size} of text: is this #s?"),
        Storage::Binary => match bytes.len() {
            1 => format!("{size}: is this tinyint or boolean?"),
            2 => format!("{size}: is this smallint?"),
            4 => format!("{size}: is this int or float?"),
            8 => format!("{size}: is this bigint or double?"),
            _ => format!("{size}: map it as binary to see what it holds"),
        },
        Storage::Text if *ty == HiveType::Binary && is_whole_cell => "it is not base64: is this #b?".into(),
        Storage::Text if !is_printable && is_whole_cell => match ty {
            HiveType::Date | HiveType::Timestamp => format!("{size}: is this a number with #b?"),
            _ => format!("{size}: is this #b?"),
        },
        Storage::Text => for_text(bytes, ty).into(),
    }
}

fn for_text(text: &[u8], ty: &HiveType) -> &'static str {
    let number = float::parse::<f64>(text).filter(|number| number.is_finite());
    match ty {
        HiveType::Binary => "it is not base64: hive.serialization.decode.binary.as.base64=false reads raw bytes",
        _ if [&b"null"[..], b"\\N", b"NA", b"N/A", b"None"].iter().any(|word| text.eq_ignore_ascii_case(word)) => {
            "if it stands for NULL, set serialization.null.format"
        }
        HiveType::Boolean if boolean::parse_extended(text).is_some() => {
            "hive.lazysimple.extended_boolean_literal=true accepts it"
        }
        HiveType::Boolean => "expected true or false",
        HiveType::Date if datetime::parse_timestamp(text).is_some() => "it has a time: is this a timestamp?",
        HiveType::Date => "expected a date that exists, as yyyy-MM-dd",
        HiveType::Timestamp if datetime::parse_date(text).is_some() && !text.contains(&b':') => {
            "it has no time: is this a date?"
        }
        HiveType::Timestamp => "expected a time that exists, as yyyy-MM-dd HH:mm:ss or as timestamp.formats allows",
        _ if number.is_some() && string::trim(text) != text => "it has blanks around it: read it as string and trim it",
        HiveType::Decimal { .. } if decimal::parse_unconstrained(text).is_some() => "it needs a larger precision",
        _ if ty.is_integer() && number.is_some_and(|number| number.fract() != 0.0) => {
            "it has a fraction: is this a decimal or a double?"
        }
        _ if number.is_some() && text.iter().all(|byte| b"+-.0123456789".contains(byte)) => {
            "it is out of range: use a wider type"
        }
        _ if number.is_some() => "is this a double?",
        _ => "is this a string?",
    }
}
