use super::{Call, Expr, Ident, ObjectName, Text, Window};
use crate::Span;

#[derive(Clone, Debug)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: QueryBody,
    pub order_by: Vec<OrderItem>,
    /// `CLUSTER BY` fills both this and `sort_by`.
    pub distribute_by: Vec<Expr>,
    pub sort_by: Vec<OrderItem>,
    pub limit: Option<Limit>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Cte {
    pub name: Ident,
    pub columns: Vec<Ident>,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub enum QueryBody {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    /// A query in parentheses.
    Nested(Box<Query>),
    /// Applied from left to right: Hive gives INTERSECT no precedence.
    SetOperations(Box<QueryBody>, Vec<SetOperation>),
}

#[derive(Clone, Debug)]
pub struct SetOperation {
    pub operator: SetOperator,
    pub all: bool,
    pub right: QueryBody,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, Default)]
pub struct Select {
    pub distinct: bool,
    pub items: Vec<SelectItem>,
    /// A script that `items` are piped through.
    pub transform: Option<Transform>,
    pub from: Option<FromClause>,
    pub filter: Option<Expr>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Expr>,
    pub windows: Vec<(Ident, Window)>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum SelectItem {
    /// `*` or `table.*`
    Wildcard { table: Option<ObjectName>, span: Span },
    /// Only a table function takes more than one alias.
    Expr { expr: Expr, aliases: Vec<Ident> },
}

/// `TRANSFORM (…) USING 'command' AS …`, also spelt MAP and REDUCE.
#[derive(Clone, Debug)]
pub struct Transform {
    pub command: Text,
    pub input_format: Option<super::RowFormat>,
    /// Empty for Hive's default, `key` and `value`.
    pub columns: Vec<skep_types::Field>,
    pub output_format: Option<super::RowFormat>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct GroupBy {
    pub keys: Vec<Expr>,
    pub sets: GroupingSets,
}

#[derive(Clone, Debug)]
pub enum GroupingSets {
    Plain,
    Rollup,
    Cube,
    Listed(Vec<Vec<Expr>>),
}

#[derive(Clone, Debug)]
pub struct OrderItem {
    pub expr: Expr,
    pub descending: bool,
    /// When not stated, true exactly for ascending order.
    pub nulls_first: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub offset: usize,
    pub count: usize,
}

/// A relation and what is done to it, from left to right.
#[derive(Clone, Debug)]
pub struct FromClause {
    pub first: Relation,
    pub steps: Vec<FromStep>,
}

#[derive(Clone, Debug)]
pub enum FromStep {
    Join(Join),
    LateralView(LateralView),
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    /// The relation with its own lateral views, which apply before the join.
    pub right: FromClause,
    pub on: Option<Expr>,
    pub using: Vec<Ident>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    /// Also CROSS JOIN and the comma.
    Inner,
    Left,
    Right,
    Full,
    LeftSemi,
    LeftAnti,
}

#[derive(Clone, Debug)]
pub struct LateralView {
    pub outer: bool,
    pub call: Call,
    pub alias: Ident,
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub struct Relation {
    pub kind: RelationKind,
    pub alias: Option<Ident>,
    /// New names for the columns, as in `t(a, b)`.
    pub columns: Vec<Ident>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum RelationKind {
    Table {
        name: ObjectName,
        as_of: Option<AsOf>,
        sample: Option<Sample>,
    },
    /// `hbase_cells('t')`
    Function {
        name: Ident,
        args: Vec<Text>,
        as_of: Option<AsOf>,
    },
    Query(Box<Query>),
    /// Joins in parentheses.
    Joined(Box<FromClause>),
}

#[derive(Clone, Debug)]
pub enum AsOf {
    /// `FOR SYSTEM_VERSION AS OF 'snapshot'`
    Version(String),
    /// `FOR SYSTEM_TIME AS OF 'timestamp'`
    Time(Box<Expr>),
}

#[derive(Clone, Debug)]
pub enum Sample {
    Rows(usize),
    Percent(f64),
    Bytes(u64),
    /// `BUCKET bucket OUT OF buckets ON …`, counted from 1.
    Bucket {
        bucket: u32,
        buckets: u32,
        on: Vec<Expr>,
    },
}
