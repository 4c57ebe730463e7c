//! The options of `get`, `scan` and `count`.

use bytes::Bytes;
use skep_model::{Column, Error, KeyRange, Result, Scan, Selection, TableSchema, TimeRange};

use crate::arguments::Options;
use crate::cells::{CellFormat, Formatter};
use crate::ruby::Value;
use crate::{filters, invalid};

/// These only tune Java's client, or ask for no more than every read here gives.
const IDLE_OPTIONS: [&str; 5] =
    ["ALLOW_PARTIAL_RESULTS", "CONSISTENCY", "ISOLATION_LEVEL", "MAX_RESULT_SIZE", "READ_TYPE"];

/// `family`, `family:qualifier` or `family:qualifier:formatter`.
pub(crate) struct ColumnSpec {
    pub family: String,
    pub qualifier: Option<Bytes>,
    formatter: Option<Formatter>,
}

impl ColumnSpec {
    pub fn parse(value: &Value) -> Result<Self> {
        let text = value.to_bytes()?;
        let is_colon = |&byte: &u8| byte == b':';
        let family = |end| String::from_utf8_lossy(&text[..end]).into_owned();
        let Some(colon) = text.iter().position(is_colon) else {
            return Ok(Self { family: family(text.len()), qualifier: None, formatter: None });
        };
        let (mut qualifier, mut formatter) = (text.slice(colon + 1..), None);
        if let Some(last) = qualifier.iter().rposition(is_colon) {
            formatter = Formatter::named(&String::from_utf8_lossy(&qualifier[last + 1..]))?;
            qualifier.truncate(if formatter.is_some() { last } else { qualifier.len() });
        }
        Ok(Self { family: family(colon), qualifier: Some(qualifier), formatter })
    }

    fn column(&self) -> Column {
        match &self.qualifier {
            Some(qualifier) => Column::one(&self.family, qualifier.clone()),
            None => Column::family(&self.family),
        }
    }
}

pub(crate) struct Query {
    /// With no columns, it is of every family.
    scan: Scan,
    pub selection: Selection,
    pub format: CellFormat,
    /// The shell counts each piece of so many cells as a row.
    pub batch: Option<u32>,
}

impl Query {
    /// `columns` come on top of those in the options.
    pub fn parse(mut options: Options, mut columns: Vec<Value>, mut format: CellFormat) -> Result<Self> {
        columns.extend(["COLUMNS", "COLUMN"].into_iter().filter_map(|key| options.take(key)).flat_map(Value::flatten));
        let specs: Vec<_> = columns.iter().map(ColumnSpec::parse).collect::<Result<_>>()?;
        let mut scan = Scan::new(specs.iter().map(ColumnSpec::column).collect());
        scan.reverse = options.flag("REVERSED")?.unwrap_or(false);
        scan.max_versions = options.count("VERSIONS")?.unwrap_or(1);
        scan.limit = options.count("LIMIT")?.map(u64::from);
        scan.time_range = time_range(&mut options)?;
        scan.tuning.rows_per_call = options.count("CACHE")?;
        scan.tuning.cache_blocks = options.flag("CACHE_BLOCKS")?.unwrap_or(false);

        let filter = options.get("FILTER", |filter| match filter {
            Value::Filter(filter) => Ok(filter.clone()),
            text => filters::parse(&text.to_bytes()?),
        })?;
        let selection = Selection { filter };
        scan.raw = options.flag("RAW")?.unwrap_or(false);
        if scan.raw && specs.iter().any(|spec| spec.qualifier.is_some()) {
            return Err(invalid("a RAW scan takes only whole families"));
        }
        let bounds = selection.filter.as_ref().map_or(KeyRange::ALL, |filter| filter.bounds());
        scan.ranges = key_range(&mut options, scan.reverse)?.intersect(&bounds).into_iter().collect();

        options.get("FORMATTER_CLASS", |class| Formatter::check_class(&class.to_text()?))?;
        let named = |name: &Value| Formatter::named(&name.to_text()?)?.ok_or_else(|| name.is_not("a formatter"));
        format.formatter = options.get("FORMATTER", named)?.unwrap_or_default();
        format.by_column = specs.iter().filter_map(|spec| Some((spec.column(), spec.formatter?))).collect();
        format.max_length = options.count("MAXLENGTH")?.map(|length| length as usize);
        let batch = options.count("BATCH")?;
        options.0.retain(|(key, _)| !IDLE_OPTIONS.contains(&key.as_str()));
        options.end()?;
        Ok(Self { scan, selection, format, batch })
    }

    pub fn scan_of(&self, schema: &TableSchema) -> Result<Scan> {
        self.scan.columns.iter().try_for_each(|column| schema.family(&column.family).map(drop))?;
        let columns =
            if self.scan.columns.is_empty() { Scan::whole(schema).columns } else { self.scan.columns.clone() };
        Ok(Scan { decoded: columns.clone(), columns, ..self.scan.clone() })
    }
}

pub(crate) fn timestamp(value: &Value) -> Result<i64> {
    Some(value.to_integer()?).filter(|&millis| millis >= 0).ok_or_else(|| value.is_not("a timestamp"))
}

fn time_range(options: &mut Options) -> Result<TimeRange> {
    let instant = options.get("TIMESTAMP", timestamp)?.map(|start| TimeRange { start, end: start.saturating_add(1) });
    let range = options.get("TIMERANGE", |range| match &range.clone().flatten()[..] {
        [start, end] if timestamp(start)? <= timestamp(end)? => {
            Ok(TimeRange { start: timestamp(start)?, end: timestamp(end)? })
        }
        _ => Err(range.is_not("two timestamps, the earlier first")),
    })?;
    Ok(range.or(instant).unwrap_or(TimeRange::ALL))
}

/// The start is included and the stop is not, in either direction. As in HBase, a prefix replaces both.
fn key_range(options: &mut Options, reverse: bool) -> Result<KeyRange> {
    let mut bound = |key| Ok::<_, Error>(options.get(key, Value::to_bytes)?.filter(|row| !row.is_empty()));
    let after = |row: Bytes| KeyRange::successor(&row);
    Ok(match (bound("ROWPREFIXFILTER")?, bound("STARTROW")?, bound("STOPROW")?) {
        (Some(prefix), ..) => KeyRange::prefix(&prefix),
        (_, Some(start), Some(stop)) if start == stop => KeyRange::point(&start),
        (_, start, stop) if reverse => KeyRange { start: stop.map(after).unwrap_or_default(), end: start.map(after) },
        (_, start, end) => KeyRange { start: start.unwrap_or_default(), end },
    })
}
