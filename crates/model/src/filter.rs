//! HBase's stock filters: those that its filter language can name.

use bytes::Bytes;

use crate::KeyRange;

#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    /// Drops a row if the inner filter drops any of its cells.
    Skip(Box<Filter>),
    /// Ends the scan of a region at the first cell or row that the inner filter drops.
    While(Box<Filter>),
    KeyOnly {
        length_as_value: bool,
    },
    FirstKeyOnly,
    Prefix(Bytes),
    InclusiveStop(Bytes),
    /// So many rows of each region.
    Page(i64),
    ColumnPrefix(Bytes),
    ColumnPrefixes(Vec<Bytes>),
    ColumnRange {
        min: Option<Bytes>,
        includes_min: bool,
        max: Option<Bytes>,
        includes_max: bool,
    },
    ColumnCount(i32),
    ColumnPage {
        limit: i32,
        offset: i32,
    },
    Timestamps(Vec<i64>),
    Compare(CellPart, Comparison),
    /// Keeps only the cells of one column that pass.
    ColumnValue(ColumnName, Comparison),
    /// Keeps the rows in which one column passes (`SingleColumnValueFilter`).
    RowByValue {
        column: ColumnName,
        test: Comparison,
        drops_missing: bool,
        newest_only: bool,
        hides_column: bool,
    },
    /// Keeps the cells whose timestamp one column has too.
    Dependent {
        column: ColumnName,
        test: Option<Comparison>,
        hides_column: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CellPart {
    Row,
    Family,
    Qualifier,
    Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnName {
    pub family: Bytes,
    pub qualifier: Bytes,
}

/// The stored bytes stand on the left of the operator.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub operator: Operator,
    pub comparator: Comparator,
}

/// With HBase's numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Less = 0,
    LessOrEqual = 1,
    Equal = 2,
    NotEqual = 3,
    GreaterOrEqual = 4,
    Greater = 5,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Comparator {
    Binary(Bytes),
    BinaryPrefix(Bytes),
    /// In lower case, which it ignores.
    Substring(String),
    Regex {
        pattern: String,
        ignores_case: bool,
    },
}

impl Filter {
    pub fn children(&self) -> &[Self] {
        match self {
            Self::All(filters) | Self::Any(filters) => filters,
            Self::Skip(inner) | Self::While(inner) => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// Whether one row can change what becomes of later ones. Such a scan cannot be shared out.
    pub fn spans_rows(&self) -> bool {
        matches!(self, Self::Page(_) | Self::While(_) | Self::ColumnCount(_))
            || self.children().iter().any(Self::spans_rows)
    }

    /// Whether it returns each row that it reads.
    pub fn keeps_every_row(&self) -> bool {
        match self {
            Self::All(filters) => filters.iter().all(Self::keeps_every_row),
            filter => matches!(filter, Self::KeyOnly { .. } | Self::FirstKeyOnly | Self::Page(_)),
        }
    }

    /// Rows outside this range need not be read. HBase itself would go through them from the table's start.
    pub fn bounds(&self) -> KeyRange {
        let from = |start| KeyRange { start, end: None };
        let until = |end| KeyRange { start: Bytes::new(), end: Some(end) };
        let nothing = || until(Bytes::new());
        match self {
            // A row that is dropped still counts for these, unlike for a page.
            _ if self.learns_from_dropped_rows() => KeyRange::ALL,
            Self::All(filters) => filters
                .iter()
                .fold(KeyRange::ALL, |range, filter| range.intersect(&filter.bounds()).unwrap_or_else(nothing)),
            Self::Any(filters) if !self.spans_rows() => {
                let hull = |a: KeyRange, b: KeyRange| KeyRange {
                    start: a.start.min(b.start),
                    end: a.end.zip(b.end).map(|(a, b)| a.max(b)),
                };
                filters.iter().map(Self::bounds).reduce(hull).unwrap_or(KeyRange::ALL)
            }
            Self::Prefix(prefix) => KeyRange::prefix(prefix),
            Self::Compare(CellPart::Row, Comparison { operator, comparator }) => {
                let equal = match comparator {
                    Comparator::Binary(key) => KeyRange::point(key),
                    Comparator::BinaryPrefix(prefix) => KeyRange::prefix(prefix),
                    _ => return KeyRange::ALL,
                };
                match operator {
                    Operator::Less => until(equal.start),
                    Operator::LessOrEqual => KeyRange { start: Bytes::new(), end: equal.end },
                    Operator::Equal => equal,
                    Operator::NotEqual => KeyRange::ALL,
                    Operator::GreaterOrEqual => from(equal.start),
                    Operator::Greater => equal.end.map_or_else(nothing, from),
                }
            }
            _ => KeyRange::ALL,
        }
    }

    fn learns_from_dropped_rows(&self) -> bool {
        matches!(self, Self::While(_) | Self::ColumnCount(_))
            || self.children().iter().any(Self::learns_from_dropped_rows)
    }
}
