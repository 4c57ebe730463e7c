//! Between instants and text, and between zones.
//!
//! As in Hive 3.1, only the present depends on the session's zone. Conversions from and to the epoch are in UTC.

use skep_model::{Error, Excerpt, Result};
use skep_types::datetime::{NANOS_PER_MILLI, NANOS_PER_SECOND, TIMESTAMPS, civil_from_days, date_of, split_seconds};

use super::format::DateFormat;
use super::zone::Zone;
use crate::call::{BIGINT, Call, DATE, Functions, STRING, Signature, TIMESTAMP};
use crate::pattern::Pattern;
use crate::{Bound, cast};

const USUAL_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

pub(crate) const FUNCTIONS: Functions = &[
    ("current_timestamp", |call| {
        let now = local_now(call)?;
        call.takes(&[])?.gives(TIMESTAMP, move |batch| batch.fill(|_| Some(now)))
    }),
    ("current_date", |call| {
        let today = date_of(local_now(call)?);
        call.takes(&[])?.gives(DATE, move |batch| batch.fill(|_| Some(today)))
    }),
    ("unix_timestamp", unix_timestamp),
    ("to_unix_timestamp", to_unix_timestamp),
    ("from_unixtime", from_unixtime),
    ("date_format", date_format),
    ("from_utc_timestamp", |call| shift(call, Zone::offset_at)),
    ("to_utc_timestamp", |call| shift(call, |zone, local| -zone.offset_of_local(local))),
];

fn local_now(call: &Call) -> Result<i128> {
    let (name, millis) = (&call.context.time_zone, call.context.now_millis);
    let zone = Zone::find(name).ok_or_else(|| Error::NotFound(format!("time zone {}", Excerpt(name.as_bytes()))))?;
    Ok(i128::from(millis) * NANOS_PER_MILLI + i128::from(zone.offset_at(millis / 1000)) * NANOS_PER_SECOND)
}

fn unix_timestamp(call: &Call) -> Result<Bound> {
    if call.len() > 0 {
        return to_unix_timestamp(call);
    }
    let now = call.context.now_millis / 1000;
    call.takes(&[])?.gives(BIGINT, move |batch| batch.fill(|_| Some(now)))
}

fn to_unix_timestamp(call: &Call) -> Result<Bound> {
    if [DATE, TIMESTAMP].contains(call.ty(0)) {
        return call.takes_at_least(1, &[TIMESTAMP, STRING])?.gives(BIGINT, |batch| {
            let moments = batch.numbers(0);
            batch.fill(|row| Some(split_seconds(moments.at(row)).0))
        });
    }
    let format = Pattern::bind_or(call, 1, USUAL_PATTERN, DateFormat::compile)?;
    let this_year = civil_from_days(date_of(i128::from(call.context.now_millis) * NANOS_PER_MILLI)).0.into();
    call.takes_at_least(1, &[STRING, STRING])?.gives(BIGINT, move |batch| {
        let (texts, mut formats) = (batch.texts(0), format.read(&batch));
        batch
            .try_fill(|row| Ok(formats.at(row)?.parse(texts.at(row).as_bytes(), this_year).map(|millis| millis / 1000)))
    })
}

fn from_unixtime(call: &Call) -> Result<Bound> {
    let format = Pattern::bind_or(call, 1, USUAL_PATTERN, DateFormat::compile)?;
    call.takes_at_least(1, &[BIGINT, STRING])?.gives(STRING, move |batch| {
        let (seconds, mut formats) = (batch.numbers(0), format.read(&batch));
        batch.try_write(|row, out| Ok(formats.at(row)?.write(seconds.at(row), 0, out)))
    })
}

/// Here alone a bad pattern gives NULL.
fn date_format(call: &Call) -> Result<Bound> {
    let format = Pattern::bind(call, 1, |pattern| Ok(DateFormat::compile(pattern).ok()))?;
    call.takes(&[TIMESTAMP, STRING])?.gives(STRING, move |batch| {
        let (moments, mut formats) = (batch.numbers(0), format.read(&batch));
        batch.try_write(|row, out| {
            let (seconds, nanos) = split_seconds(moments.at(row));
            Ok(formats.at(row)?.as_ref().and_then(|format| format.write(seconds, nanos / 1_000_000, out)))
        })
    })
}

/// The first argument is anything that casts to TIMESTAMP.
fn shift(call: &Call, offset: impl Fn(Zone, i64) -> i32 + Send + Sync + 'static) -> Result<Bound> {
    call.expect_count(2..=2)?;
    cast(call.ty(0), &TIMESTAMP, call.context)?;
    let zone = Pattern::bind(call, 1, |name| Ok(Zone::find_or_utc(name)))?;
    Signature(vec![TIMESTAMP, STRING]).gives(TIMESTAMP, move |batch| {
        let (moments, mut zones) = (batch.numbers::<i128>(0), zone.read(&batch));
        batch.try_fill(|row| {
            let offset = offset(*zones.at(row)?, split_seconds(moments.at(row)).0);
            Ok(Some(moments.at(row) + i128::from(offset) * NANOS_PER_SECOND).filter(|at| TIMESTAMPS.contains(at)))
        })
    })
}
