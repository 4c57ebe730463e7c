//! A [`Filter`] at work, with the state and the order of calls that a RegionServer gives it.
//!
//! Each call sees the cells of one row and family, since each family has a scanner of its own: what HBase calls
//! "next row" only ends the family.

use std::cmp::Ordering;

use fancy_regex::Regex;
use skep_model::{Cell, CellPart, ColumnName, Comparator, Comparison, Error, Excerpt, Filter, Operator, Result};

/// HBase's return code.
#[derive(Clone, Copy)]
pub(crate) struct Verdict {
    pub keeps: bool,
    /// The next cell that the filter wants to see.
    pub resume: usize,
    /// It asked for the next column or row, which SKIP and WHILE take for a failure even if the cell is kept.
    seeks: bool,
    /// The value goes, and with `true` its length stands in.
    pub blank: Option<bool>,
}

#[derive(Clone)]
pub(crate) struct Sieve {
    filter: Filter,
    children: Vec<Sieve>,
    regex: Option<Regex>,
    row: RowState,
    /// Within an OR: the next cell that this one wants to see.
    resume: usize,
    rows: i64,
    is_over: bool,
}

#[derive(Clone, Default)]
struct RowState {
    key_passed: bool,
    key_failed: bool,
    cell_failed: bool,
    /// Within an OR: whether its last verdict was to seek.
    sought: bool,
    cells: i64,
    found: bool,
    matched: bool,
    timestamps: Vec<i64>,
}

impl Sieve {
    pub fn new(filter: &Filter) -> Result<Self> {
        let regex = match filter {
            Filter::Compare(_, test)
            | Filter::ColumnValue(_, test)
            | Filter::RowByValue { test, .. }
            | Filter::Dependent { test: Some(test), .. } => compile(&test.comparator)?,
            _ => None,
        };
        let children = filter.children().iter().map(Self::new).collect::<Result<_>>()?;
        let filter = match filter {
            Filter::All(_) => Filter::All(Vec::new()),
            Filter::Any(_) => Filter::Any(Vec::new()),
            filter => filter.clone(),
        };
        Ok(Self { filter, children, regex, row: RowState::default(), resume: 0, rows: 0, is_over: false })
    }

    pub fn begin_row(&mut self) {
        self.row = RowState::default();
        self.children.iter_mut().for_each(Self::begin_row);
    }

    pub fn begin_family(&mut self) {
        self.resume = 0;
        self.children.iter_mut().for_each(Self::begin_family);
    }

    /// `filterAllRemaining`
    pub fn is_done(&self) -> bool {
        match self.filter {
            Filter::All(_) => self.children.iter().any(Self::is_done),
            Filter::Any(_) => self.children.iter().all(Self::is_done),
            Filter::While(_) => self.is_over || self.children[0].is_done(),
            Filter::Page(rows) => self.rows >= rows,
            Filter::ColumnCount(limit) => self.row.cells > limit.into(),
            _ => self.is_over,
        }
    }

    /// `filterRowKey`
    pub fn drops_key(&mut self, key: &[u8], reverse: bool) -> Result<bool> {
        if self.is_done() {
            return Ok(true);
        }
        let beyond = if reverse { Ordering::Less } else { Ordering::Greater };
        let drops = match &self.filter {
            Filter::All(_) | Filter::Any(_) => {
                let mut dropping = 0;
                for child in &mut self.children {
                    dropping += usize::from(child.drops_key(key, reverse)?);
                }
                if matches!(self.filter, Filter::All(_)) { dropping > 0 } else { dropping == self.children.len() }
            }
            Filter::While(_) => {
                // HBase does not tell the inner filter of the direction.
                self.is_over = self.children[0].drops_key(key, false)?;
                self.is_over
            }
            Filter::Prefix(prefix) => {
                self.is_over = key.get(..prefix.len()).is_some_and(|start| start.cmp(prefix) == beyond);
                !key.starts_with(prefix)
            }
            Filter::InclusiveStop(last) => {
                self.is_over = key.cmp(last) == beyond;
                self.is_over
            }
            Filter::Compare(CellPart::Row, test) => !passes(test, &self.regex, key)?,
            _ => false,
        };
        (self.row.key_passed, self.row.key_failed) = (!drops, drops);
        Ok(drops)
    }

    /// `filterCell` for `cells[at]`.
    pub fn judge(&mut self, cells: &[Cell], at: usize) -> Result<Verdict> {
        let Cell { key, value } = cells[at];
        let step = |keeps| Verdict { keeps, resume: at + 1, seeks: false, blank: None };
        let next_column = |keeps| Verdict { resume: column_end(cells, at), seeks: true, ..step(keeps) };
        let next_row = Verdict { resume: cells.len(), seeks: true, ..step(false) };
        let keep_or_leave = |keeps| if keeps { step(true) } else { next_row };
        let seek_to = |qualifier: &[u8]| Verdict {
            resume: cells.partition_point(|cell| cell.key.qualifier < qualifier).max(at + 1),
            ..step(false)
        };
        let is = |column: &ColumnName| column.family == key.family && column.qualifier == key.qualifier;
        let (row, regex) = (&mut self.row, &self.regex);
        row.cells += 1;
        Ok(match &self.filter {
            Filter::All(_) => {
                let mut all = step(true);
                for child in &mut self.children {
                    let own = if child.is_done() { next_row } else { child.judge(cells, at)? };
                    let (resume, blank) = (all.resume.max(own.resume), own.blank.or(all.blank));
                    all = Verdict { keeps: own.keeps, resume, seeks: all.seeks || own.seeks, blank };
                    if !all.keeps {
                        break;
                    }
                }
                all
            }
            Filter::Any(_) => {
                let mut any = None::<Verdict>;
                for child in self.children.iter_mut().filter(|child| !child.is_done()) {
                    let own = match child.resume > at {
                        true => Verdict { resume: child.resume, seeks: child.row.sought, ..step(false) },
                        false => child.judge(cells, at)?,
                    };
                    (child.resume, child.row.sought) = (own.resume, own.seeks);
                    let blank = own.blank.filter(|_| own.keeps);
                    any = Some(any.map_or(Verdict { blank, ..own }, |any| Verdict {
                        keeps: any.keeps || own.keeps,
                        resume: if any.seeks == own.seeks { any.resume.min(own.resume) } else { at + 1 },
                        seeks: any.seeks && own.seeks,
                        blank: blank.or(any.blank),
                    }));
                }
                any.unwrap_or(step(false))
            }
            Filter::Skip(_) | Filter::While(_) => {
                let own = self.children[0].judge(cells, at)?;
                let failed =
                    if matches!(self.filter, Filter::Skip(_)) { &mut row.cell_failed } else { &mut self.is_over };
                *failed |= !own.keeps || own.seeks;
                own
            }
            Filter::KeyOnly { length_as_value } => Verdict { blank: Some(*length_as_value), ..step(true) },
            Filter::FirstKeyOnly => keep_or_leave(row.cells == 1),
            Filter::Prefix(_) => keep_or_leave(row.key_passed),
            Filter::InclusiveStop(_) => keep_or_leave(!self.is_over),
            Filter::Page(_) => step(true),
            Filter::ColumnPrefix(prefix) if key.qualifier < &prefix[..] => seek_to(prefix),
            Filter::ColumnPrefix(prefix) => keep_or_leave(key.qualifier.starts_with(prefix)),
            Filter::ColumnPrefixes(prefixes) => {
                // Only the nearest prefix is tried, so "ab" hides "ac" from "a".
                let nearest = prefixes.iter().filter(|prefix| prefix[..] <= *key.qualifier).max();
                match prefixes.iter().filter(|prefix| prefix[..] > *key.qualifier).min() {
                    _ if prefixes.is_empty() || nearest.is_some_and(|it| key.qualifier.starts_with(it)) => step(true),
                    Some(next) => seek_to(next),
                    None => next_row,
                }
            }
            Filter::ColumnRange { min, includes_min, max, includes_max } => match min.as_deref() {
                Some(min) if key.qualifier < min => seek_to(min),
                Some(min) if key.qualifier == min && !includes_min => next_column(false),
                _ => keep_or_leave(
                    max.as_deref().is_none_or(|max| key.qualifier < max || (*includes_max && key.qualifier == max)),
                ),
            },
            Filter::ColumnCount(limit) => next_column(row.cells <= i64::from(*limit)),
            Filter::ColumnPage { limit, offset } if row.cells > i64::from(*limit) + i64::from(*offset) => next_row,
            Filter::ColumnPage { offset, .. } => next_column(row.cells > i64::from(*offset)),
            Filter::Timestamps(wanted) if wanted.iter().min().is_some_and(|&oldest| oldest <= key.timestamp) => {
                step(wanted.contains(&key.timestamp))
            }
            Filter::Timestamps(_) => next_column(false),
            Filter::Compare(CellPart::Row, _) => keep_or_leave(!row.key_failed),
            Filter::Compare(CellPart::Family, test) => keep_or_leave(passes(test, regex, key.family)?),
            Filter::Compare(CellPart::Qualifier, test) => step(passes(test, regex, key.qualifier)?),
            Filter::Compare(CellPart::Value, test) => step(passes(test, regex, value)?),
            Filter::ColumnValue(column, test) if is(column) => {
                row.found = true;
                step(passes(test, regex, value)?)
            }
            Filter::ColumnValue(..) if row.found => next_row,
            Filter::ColumnValue(..) => next_column(false),
            Filter::RowByValue { column, test, newest_only, .. } => {
                let is_settled = row.matched || (row.found && *newest_only);
                if !is_settled && is(column) {
                    (row.found, row.matched) = (true, passes(test, regex, value)?);
                }
                keep_or_leave(row.matched || !row.found || !newest_only)
            }
            Filter::Dependent { column, test, hides_column } if is(column) => {
                let counts = test.as_ref().map_or(Ok(true), |test| passes(test, regex, value))?;
                row.timestamps.extend(counts.then_some(key.timestamp));
                step(counts && !hides_column)
            }
            Filter::Dependent { .. } => step(true),
        })
    }

    /// `filterRowCells`, for a cell that was kept.
    pub fn hides(&self, cell: &Cell) -> bool {
        match &self.filter {
            Filter::All(_) | Filter::Any(_) => self.children.iter().any(|child| child.hides(cell)),
            Filter::RowByValue { column, hides_column: true, .. } => {
                column.family == cell.key.family && column.qualifier == cell.key.qualifier
            }
            Filter::Dependent { .. } => !self.row.timestamps.contains(&cell.key.timestamp),
            _ => false,
        }
    }

    /// `filterRow`, for a row that has cells left.
    pub fn drops_row(&mut self) -> bool {
        match self.filter {
            Filter::All(_) => self.children.iter_mut().any(Self::drops_row),
            Filter::Any(_) => self.children.iter_mut().all(Self::drops_row),
            Filter::Skip(_) => self.row.cell_failed,
            Filter::While(_) => {
                let drops = self.children[0].drops_row();
                self.is_over |= drops;
                drops
            }
            Filter::Prefix(_) => !self.row.key_passed,
            Filter::Compare(CellPart::Row, _) => self.row.key_failed,
            Filter::Page(rows) => {
                self.rows += 1;
                self.rows > rows
            }
            Filter::RowByValue { drops_missing, .. } if !self.row.found => drops_missing,
            Filter::RowByValue { .. } => !self.row.matched,
            _ => false,
        }
    }
}

/// The index after the last version of the column of `cells[at]`.
pub(crate) fn column_end(cells: &[Cell], at: usize) -> usize {
    at + cells[at..].iter().take_while(|cell| cell.key.qualifier == cells[at].key.qualifier).count()
}

fn compile(comparator: &Comparator) -> Result<Option<Regex>> {
    let Comparator::Regex { pattern, ignores_case } = comparator else { return Ok(None) };
    let bad = |cause| Error::Invalid(format!("{} is no regular expression: {cause}", Excerpt(pattern.as_bytes())));
    Regex::new(&format!("(?s{}){pattern}", if *ignores_case { "i" } else { "" })).map(Some).map_err(bad)
}

fn passes(test: &Comparison, regex: &Option<Regex>, stored: &[u8]) -> Result<bool> {
    let equal_if = |holds| if holds { Ordering::Equal } else { Ordering::Less };
    let order = match &test.comparator {
        Comparator::Binary(value) => stored.cmp(value),
        Comparator::BinaryPrefix(prefix) => stored[..prefix.len().min(stored.len())].cmp(prefix),
        Comparator::Substring(part) => equal_if(String::from_utf8_lossy(stored).to_lowercase().contains(part)),
        Comparator::Regex { .. } => {
            let found = regex.as_ref().map_or(Ok(false), |regex| regex.is_match(&*String::from_utf8_lossy(stored)));
            equal_if(found.map_err(|cause| Error::Limit(format!("the filter's regular expression gave up: {cause}")))?)
        }
    };
    Ok(match test.operator {
        Operator::Less => order.is_lt(),
        Operator::LessOrEqual => order.is_le(),
        Operator::Equal => order.is_eq(),
        Operator::NotEqual => order.is_ne(),
        Operator::GreaterOrEqual => order.is_ge(),
        Operator::Greater => order.is_gt(),
    })
}
