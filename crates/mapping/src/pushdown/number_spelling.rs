//! The bytes that may be read as a set of numbers, booleans, dates or times.

use std::ops::RangeInclusive;

use skep_model::{KeyRange, KeyRanges};
use skep_types::datetime::{self, DATES, TIMESTAMPS};
use skep_types::{HiveType, Storage};

use super::spelling::{Reading, Spellings};
use super::values::{FEW_VALUES, integer_bounds, intervals};

/// `None` for the types with too many spellings to bound: decimals, floats as text, and base64.
pub fn spell(reading: &Reading<'_>, set: &KeyRanges, out: &mut Spellings) -> Option<()> {
    let ty = reading.ty;
    match (ty, reading.storage) {
        (HiveType::Boolean, storage) => intervals(set, 0..=1).flatten().for_each(|value| match (storage, value) {
            (Storage::Binary, 0) => push_binary(reading, 1, 0..=0, out),
            (Storage::Binary, _) => push_binary(reading, 1, 1..=0xFF, out),
            (Storage::Text, _) => [b"0Ff", b"1Tt"][value as usize].iter().for_each(|&first| out.push_prefix(&[first])),
        }),
        (HiveType::Float | HiveType::Double, Storage::Binary) => {
            let (width, magnitudes) = (ty.to_arrow().primitive_width()?, *integer_bounds(ty).end());
            let sign = magnitudes + 1;
            intervals(set, 0..=magnitudes).for_each(|bits| push_binary(reading, width, bits, out));
            for below in intervals(set, -magnitudes..=0) {
                push_binary(reading, width, sign - below.end()..=sign - below.start(), out);
            }
        }
        _ if ty.is_integer() => {
            let (least, greatest) = integer_bounds(ty).into_inner();
            for numbers in intervals(set, least..=-1).chain(intervals(set, 0..=greatest)) {
                match (reading.storage, reading.padded.and_then(|part| part.width)) {
                    (Storage::Binary, _) => push_binary(reading, ty.to_arrow().primitive_width()?, numbers, out),
                    (Storage::Text, Some(width)) => push_zero_padded(reading, width, &numbers, out),
                    (Storage::Text, None) => push_integers(reading, &numbers, out),
                }
            }
        }
        (HiveType::Date, Storage::Text) => push_dates(set, out),
        (HiveType::Timestamp, Storage::Text) if !reading.options.has_timestamp_formats() => {
            for times in intervals(set, TIMESTAMPS) {
                push_days(datetime::date_of(*times.start()), datetime::date_of(*times.end()), out);
            }
        }
        _ => return None,
    }
    Some(())
}

/// Holds every text that is cast to one of the dates.
pub fn texts_of_dates(set: &KeyRanges) -> KeyRanges {
    let mut texts = Spellings::default();
    push_dates(set, &mut texts);
    texts.exact.iter().map(|text| KeyRange::point(text)).chain(texts.open).collect()
}

fn push_dates(set: &KeyRanges, out: &mut Spellings) {
    for days in intervals(set, i128::from(*DATES.start())..=i128::from(*DATES.end())) {
        push_days(*days.start() as i32, *days.end() as i32, out);
    }
}

fn is_few(numbers: &RangeInclusive<i128>) -> bool {
    numbers.end().abs_diff(*numbers.start()) < FEW_VALUES
}

/// Numbers of one sign, big-endian.
fn push_binary(reading: &Reading<'_>, width: usize, numbers: RangeInclusive<i128>, out: &mut Spellings) {
    let bytes = |number: i128| number.to_be_bytes()[16 - width..].to_vec();
    // Leniency reads the first bytes of a longer key.
    let is_exact =
        if reading.is_last { numbers.start() == numbers.end() && !reading.is_lenient } else { is_few(&numbers) };
    match is_exact {
        true => out.exact.extend(numbers.map(bytes)),
        false => out.push_span(&bytes(*numbers.start()), &bytes(*numbers.end())),
    }
}

/// The sign and the magnitudes of numbers of one sign.
fn split_sign(numbers: &RangeInclusive<i128>) -> (&'static str, RangeInclusive<i128>) {
    if *numbers.start() < 0 { ("-", -numbers.end()..=-numbers.start()) } else { ("", numbers.clone()) }
}

fn push_zero_padded(reading: &Reading<'_>, width: usize, numbers: &RangeInclusive<i128>, out: &mut Spellings) {
    let (sign, magnitudes) = split_sign(numbers);
    let digits = width - sign.len();
    let (first, last) = (*magnitudes.start(), *magnitudes.end().min(&(10i128.pow(digits.min(20) as u32) - 1)));
    let text = |magnitude: i128| format!("{sign}{magnitude:0digits$}").into_bytes();
    if first > last || is_few(&(first..=last)) {
        out.exact.extend((first..=last).map(text));
    } else if reading.wants_prefixes && digits <= 20 {
        let mut next = first;
        while next <= last {
            let fits = |free: &u32| next % 10i128.pow(*free) == 0 && next + 10i128.pow(*free) - 1 <= last;
            let free = (1..=digits as u32).take_while(fits).count();
            out.push_prefix(&text(next)[..width - free]);
            next += 10i128.pow(free as u32);
        }
    } else {
        out.push_span(&text(first), &text(last));
    }
}

/// Besides its usual form, 7 may be `+7`, `007` or `7.0`, and zero also `-0` or `.0`.
fn push_integers(reading: &Reading<'_>, numbers: &RangeInclusive<i128>, out: &mut Spellings) {
    let (sign, magnitudes) = split_sign(numbers);
    let other_starts: &[&str] = match *numbers.start() {
        ..0 => &["-0"],
        0 => &["+", "0", ".", "-0", "-."],
        1.. => &["+", "0"],
    };
    other_starts.iter().for_each(|start| out.push_prefix(start.as_bytes()));
    if is_few(&magnitudes) {
        for text in magnitudes.map(|magnitude| format!("{sign}{magnitude}").into_bytes()) {
            let with_fraction = [&text[..], b"."].concat();
            if reading.is_last {
                out.push_span(&text, &with_fraction);
            } else {
                out.push_prefix(&with_fraction);
                out.exact.push(text);
            }
        }
        return;
    }
    // Only numbers of one length sort as their text does.
    for digits in 1..=19 {
        let first = (*magnitudes.start()).max(10i128.pow(digits - 1));
        let last = (*magnitudes.end()).min(10i128.pow(digits) - 1);
        if first <= last {
            out.push_span(format!("{sign}{first}").as_bytes(), format!("{sign}{last}").as_bytes());
        }
    }
}

/// Dates, and the times on them. Blanks may lead, and each number may have more or fewer zeros in front.
fn push_days(first: i32, last: i32, out: &mut Spellings) {
    let [first, last] =
        [first, last].map(datetime::civil_from_days).map(|(year, month, day)| [year as u32, month, day]);
    out.push_span(&[0], b" ");
    out.push_prefix(b"0");
    // An early year may lack its zeros, and then sorts among the late ones.
    (first[0]..=last[0].min(999)).for_each(|year| out.push_prefix(format!("{year}-").as_bytes()));
    if first[0] + 1 < last[0] {
        out.push_span(format!("{:04}-", first[0] + 1).as_bytes(), format!("{:04}-", last[0] - 1).as_bytes());
    }
    for year in [first[0], last[0]] {
        out.push_prefix(format!("{year}-00").as_bytes());
        for month in (1..=12).filter(|&month| first[..2] <= [year, month][..] && [year, month][..] <= last[..2]) {
            let days: Vec<_> = (1..=31).filter(|&day| (first..=last).contains(&[year, month, day])).collect();
            for start in [format!("{year}-{month}-"), format!("{year}-0{month}-")] {
                push_month(&start, &days, out);
            }
        }
    }
}

fn push_month(start: &str, days: &[u32], out: &mut Spellings) {
    if days.len() == 31 {
        return out.push_prefix(start.as_bytes());
    }
    out.push_prefix(format!("{start}00").as_bytes());
    for date in days.iter().flat_map(|day| [format!("{start}{day}"), format!("{start}0{day}")]) {
        // A blank or a time may follow.
        out.push_span(date.as_bytes(), format!("{date} ").as_bytes());
        out.push_prefix(format!("{date}T").as_bytes());
        out.exact.push(date.into());
    }
}
