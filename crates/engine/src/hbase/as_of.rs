//! `FOR SYSTEM_TIME AS OF`.
//!
//! HBase's own time range is not enough. It passes over a cell whose version of that time is gone, and it shows
//! versions beyond a family's VERSIONS only until they are compacted away. So a second scan reads the keys of the later
//! versions. A column with VERSIONS of those is a gap: nothing can be known of its past.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{Array, AsArray};
use async_trait::async_trait;
use futures::stream::{self, BoxStream, StreamExt, TryStreamExt};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use skep_functions::Zone;
use skep_hiveql::ast::Expr;
use skep_model::{
    Cell, CellBatch, CellBatchBuilder, CellKind, Column, Error, Escaped, Excerpt, Hints, KeyRange, Reads, Result, Scan,
    Source, Split, TableSchema, TimeRange,
};
use skep_planner::RowExpression;
use skep_types::HiveType;
use skep_types::datetime::{NANOS_PER_DAY, NANOS_PER_MILLI, parse_date, parse_timestamp, split_seconds};

use crate::context::StatementContext;
use crate::settings::known::AS_OF_GAPS;

type Batches = BoxStream<'static, Result<CellBatch>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Past {
    /// The last millisecond that counts.
    pub millis: i64,
    pub accepts_gaps: bool,
}

/// A whole number is milliseconds since 1970. A date or a timestamp is in the session's time zone.
pub(super) fn millis(context: &StatementContext, time: &Expr) -> Result<i64> {
    let functions = context.function_context();
    let value = RowExpression::constant(time, &HiveType::String, &functions).map_err(|error| error.cause)?;
    let text = if value.is_null(0) { "NULL" } else { value.as_string::<i32>().value(0).trim() };
    let on_the_wall = || {
        let day = || Some(i128::from(parse_date(text.as_bytes()).filter(|_| text.len() <= 10)?) * NANOS_PER_DAY);
        let local = parse_timestamp(text.as_bytes()).or_else(day)?;
        let offset = Zone::find_or_utc(&functions.time_zone).offset_of_local(split_seconds(local).0);
        Some(local.div_euclid(NANOS_PER_MILLI) as i64 - i64::from(offset) * 1000)
    };
    let millis: i64 = text.parse().ok().or_else(on_the_wall).ok_or_else(|| {
        let given = Excerpt(text.as_bytes());
        Error::Invalid(format!("SYSTEM_TIME AS OF takes a timestamp, a date or milliseconds since 1970, not {given}"))
    })?;
    Ok(millis.clamp(-1, i64::MAX - 1))
}

pub(super) struct PastSource {
    pub present: Arc<dyn Source>,
    pub past: Past,
}

#[async_trait]
impl Source for PastSource {
    fn schema(&self) -> &TableSchema {
        self.present.schema()
    }

    async fn region_ranges(&self) -> Result<Vec<KeyRange>> {
        self.present.region_ranges().await
    }

    /// A row that a test of its cells left out would look like one with nothing but gaps.
    fn usable_hints(&self, scan: &Scan) -> Hints {
        Hints { key_tails: self.present.usable_hints(scan).key_tails, ..Hints::default() }
    }

    fn reads(&self) -> Reads {
        self.present.reads()
    }

    async fn splits(&self, scan: &Scan, target_bytes: u64) -> Result<Vec<Split>> {
        self.present.splits(scan, target_bytes).await
    }

    fn scan(&self, scan: &Scan, split: Split) -> Batches {
        let end = self.past.millis + 1;
        // Any of a row's cells may be the only one that is not a gap.
        let then = Scan {
            decoded: scan.columns.clone(),
            ignores_values: scan.decoded.is_empty(),
            hints: self.usable_hints(scan),
            time_range: TimeRange { start: 0, end },
            limit: None,
            ..scan.over(split.ranges.clone())
        };
        let mut rows = self.present.scan(&then, split.clone());
        // Where deleted cells are kept they use up versions, and only a raw scan shows them.
        for raw in [false, true] {
            let is_in_turn =
                |column: &&Column| self.schema().family(&column.family).is_ok_and(|it| it.keeps_deleted_cells() == raw);
            let columns = scan.columns.iter().filter(is_in_turn).cloned().collect_vec();
            if columns.is_empty() {
                continue;
            }
            let since = Scan {
                decoded: columns.clone(),
                columns,
                ignores_values: true,
                raw,
                max_versions: u32::MAX,
                time_range: TimeRange { start: end, end: i64::MAX },
                ..then.clone()
            };
            let later = Some(self.present.scan(&since, split.clone()));
            let (schema, scan) = (self.schema().clone(), scan.over(Default::default()));
            let sieve =
                Sieve { rows, later, gaps: VecDeque::new(), schema, scan, accepts_gaps: self.past.accepts_gaps };
            let step = |mut sieve: Sieve| async { Ok(sieve.next_batch().await?.map(|batch| (batch, sieve))) };
            rows = stream::try_unfold(sieve, step).boxed();
        }
        rows
    }
}

struct Gap {
    row: Vec<u8>,
    /// An index into the schema's families.
    family: usize,
    qualifier: Vec<u8>,
}

/// Takes the gaps out of rows, or fails at the first that bears on the answer.
struct Sieve {
    rows: Batches,
    /// The later versions, until they are used up.
    later: Option<Batches>,
    gaps: VecDeque<Gap>,
    schema: TableSchema,
    scan: Scan,
    accepts_gaps: bool,
}

impl Sieve {
    async fn next_batch(&mut self) -> Result<Option<CellBatch>> {
        let Some(batch) = self.rows.try_next().await? else {
            return if self.accepts_gaps { Ok(None) } else { self.gaps_of(None).await.map(|_| None) };
        };
        let Some(last) = batch.rows().next_back() else { return Ok(Some(batch)) };
        if self.next_gap(Some(last.key())).await?.is_gt() {
            return Ok(Some(batch));
        }
        let mut kept = CellBatchBuilder::default();
        for row in (0..batch.row_count()).map(|row| batch.row(row)) {
            let gaps = self.gaps_of(Some(row.key())).await?;
            let name = |gap: &Gap| self.schema.families[gap.family].name.as_bytes();
            let is_gap = |cell: &Cell<'_>| {
                gaps.binary_search_by(|gap| (name(gap), &gap.qualifier[..]).cmp(&(cell.key.family, cell.key.qualifier)))
                    .is_ok()
            };
            let is_mapped = |cell: &Cell<'_>| is_among(&self.scan.columns, cell.key.family, cell.key.qualifier);
            let mut is_there = false;
            for cell in row.cells().filter(|cell| is_mapped(cell) && !is_gap(cell)) {
                kept.push(cell);
                is_there = true;
            }
            kept.end_row();
            let matters = |gap: &&Gap| !is_there || is_among(&self.scan.decoded, name(gap), &gap.qualifier);
            gaps.iter().find(matters).map_or(Ok(()), |gap| self.accept(gap))?;
        }
        Ok(Some(kept.finish()))
    }

    /// Gaps before that row are those of rows with no cell from the time. `None` is after every row.
    async fn gaps_of(&mut self, row: Option<&[u8]>) -> Result<Vec<Gap>> {
        let mut own = Vec::new();
        loop {
            let place = self.next_gap(row).await?;
            match self.gaps.pop_front_if(|_| place.is_le()) {
                Some(gap) if place.is_eq() => own.push(gap),
                Some(gap) => self.accept(&gap)?,
                None => return Ok(own),
            }
        }
    }

    /// Where the scan meets the next gap, as seen from `row`.
    async fn next_gap(&mut self, row: Option<&[u8]>) -> Result<Ordering> {
        while self.gaps.is_empty()
            && let Some(later) = &mut self.later
        {
            match later.try_next().await? {
                Some(batch) => self.find_gaps(&batch)?,
                None => self.later = None,
            }
        }
        Ok(match (self.gaps.front(), row) {
            (None, _) => Ordering::Greater,
            (_, None) => Ordering::Less,
            (Some(gap), Some(row)) if self.scan.reverse => row.cmp(&gap.row),
            (Some(gap), Some(row)) => gap.row[..].cmp(row),
        })
    }

    fn find_gaps(&mut self, later: &CellBatch) -> Result<()> {
        self.schema.check_described("FOR SYSTEM_TIME AS OF")?;
        let families = &self.schema.families;
        let kept_versions: Vec<usize> = families.iter().map(|it| it.versions()).try_collect()?;
        let puts = later.cells().filter(|cell| cell.key.kind == CellKind::PUT);
        let columns = puts.map(|Cell { key, .. }| (key.row, key.family, key.qualifier)).dedup_with_count();
        for (versions, (row, name, qualifier)) in columns {
            if let Some(family) = families.iter().position(|family| family.name.as_bytes() == name)
                && versions >= kept_versions[family]
                && is_among(&self.scan.columns, name, qualifier)
            {
                self.gaps.push_back(Gap { row: row.into(), family, qualifier: qualifier.into() });
            }
        }
        Ok(())
    }

    fn accept(&self, gap: &Gap) -> Result<()> {
        if self.accepts_gaps {
            return Ok(());
        }
        let family = &self.schema.families[gap.family];
        Err(Error::Invalid(format!(
            "family {name} of HBase table {} keeps {} version(s), and all that row {} has of {name}:{:.64} are later than \
             the time asked for, so its value then is unknown. SET {}=null reads such cells as absent",
            self.schema.name,
            family.versions()?,
            Excerpt(&gap.row),
            Escaped(&gap.qualifier).to_string(),
            AS_OF_GAPS.name,
            name = family.name,
        )))
    }
}

fn is_among(columns: &[Column], family: &[u8], qualifier: &[u8]) -> bool {
    columns.iter().any(|column| column.matches(family, qualifier))
}
