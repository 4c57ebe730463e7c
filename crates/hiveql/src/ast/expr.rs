use skep_types::HiveType;

use super::{Ident, ObjectName, OrderItem, Query};
use crate::Span;

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    Column(String),
    /// `base.name`: a column of a table, or a field of a struct. Only the binder can tell which.
    Field(Box<Expr>, Ident),
    /// `base[index]`
    Index(Box<Expr>, Box<Expr>),
    Negate(Box<Expr>),
    BitNot(Box<Expr>),
    Arithmetic(Box<Expr>, Arithmetic, Box<Expr>),
    Compare(Box<Expr>, Comparison, Box<Expr>),
    /// Also holds the negated forms: `NOT IN`, `NOT LIKE`, `NOT BETWEEN`, `IS NOT` and `IS DISTINCT FROM`.
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    IsNull(Box<Expr>),
    /// `IS TRUE` or `IS FALSE`
    IsBoolean(Box<Expr>, bool),
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    InList(Box<Expr>, Vec<Expr>),
    InQuery(Box<Expr>, Box<Query>),
    Exists(Box<Query>),
    Subquery(Box<Query>),
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Cast(Box<Expr>, HiveType),
    Interval(Box<Expr>, IntervalUnit),
    /// Also holds syntax that is short for a function: `LIKE`, `RLIKE`, `||`, `EXTRACT`, `FLOOR(x TO unit)`,
    /// `CURRENT_DATE`, and `(a, b)`, which is a `struct`.
    Call(Box<Call>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    TinyInt(i8),
    SmallInt(i16),
    Int(i32),
    BigInt(i64),
    Double(f64),
    Decimal { unscaled: i128, precision: u8, scale: u8 },
    String(String),
    Date(String),
    Timestamp(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// `DIV`
    IntegerDivide,
    Remainder,
    BitAnd,
    BitOr,
    BitXor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    NotEq,
    Lt,
    LtEq,
    Gt,
    GtEq,
    /// `<=>`
    NullSafeEq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalUnit {
    YearToMonth,
    DayToSecond,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: ObjectName,
    pub args: Vec<Expr>,
    pub distinct: bool,
    /// `f(*)`, which has no `args`.
    pub star: bool,
    pub over: Option<Window>,
}

#[derive(Clone, Debug, Default)]
pub struct Window {
    /// A window of the WINDOW clause that supplies whatever this one leaves out.
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<OrderItem>,
    pub frame: Option<Frame>,
}

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// ROWS, not RANGE.
    pub rows: bool,
    pub start: FrameBound,
    pub end: FrameBound,
    pub span: Span,
}

/// `None` is UNBOUNDED.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameBound {
    Preceding(Option<u32>),
    CurrentRow,
    Following(Option<u32>),
}
