use super::{
    AlterDatabase, AlterTable, CreateDatabase, CreateMacro, CreateTable, CreateView, Expr, Ident, ObjectName,
    PartitionSpec, Query, RowFormat, Storage, Text,
};
use crate::Span;

#[derive(Clone, Debug)]
pub enum Statement {
    Query(Box<Query>),
    /// One insert, or the several of a FROM-first statement. Each query is complete, with the shared WITH and FROM.
    Insert(Vec<Insert>),
    /// UPDATE or DELETE.
    Change(Box<ChangeRows>),
    Load(Load),
    Explain {
        mode: ExplainMode,
        statement: Box<Statement>,
    },

    /// `SET name=value`. The name keeps its case and any prefix such as `hivevar:`.
    Set {
        name: String,
        value: String,
    },
    /// `SET name`, or with no name `SET` and `SET -v`.
    ShowSettings(Option<String>),
    /// Every setting when empty.
    Reset(Vec<String>),
    Use(Ident),

    CreateDatabase(CreateDatabase),
    AlterDatabase {
        name: Ident,
        action: AlterDatabase,
    },
    DropDatabase {
        name: Ident,
        if_exists: bool,
        cascade: bool,
    },
    CreateTable(Box<CreateTable>),
    CreateView(Box<CreateView>),
    AlterTable(Box<AlterTable>),
    DropTable {
        name: ObjectName,
        if_exists: bool,
        purge: bool,
    },
    DropView {
        name: ObjectName,
        if_exists: bool,
    },
    Truncate {
        table: ObjectName,
        partition: PartitionSpec,
    },
    /// `MSCK [REPAIR] TABLE`, also spelt `ALTER TABLE … RECOVER PARTITIONS`. Without `repair` it only reports.
    Msck {
        table: ObjectName,
        repair: bool,
        add: bool,
        drop: bool,
    },
    Analyze {
        table: ObjectName,
        partition: PartitionSpec,
    },

    CreateFunction {
        name: ObjectName,
        class: Text,
        temporary: bool,
    },
    DropFunction {
        name: ObjectName,
        if_exists: bool,
    },
    CreateMacro(Box<CreateMacro>),
    DropMacro {
        name: Ident,
        if_exists: bool,
    },
    /// `RELOAD [FUNCTION]`
    Reload,

    Show(Show),
    Describe(Describe),
    /// `INFER TABLE 'ns:t'`
    InferTable(Text),

    /// `ADD JAR a b`, `LIST FILES`, `DELETE ARCHIVE a`
    Resource {
        action: ResourceAction,
        kind: ResourceKind,
        paths: Vec<String>,
    },
    /// The words after `dfs`.
    Dfs(Vec<String>),
    Source(String),
    /// The text after `!`.
    Shell(String),
    /// `quit` or `exit`
    Quit,
}

#[derive(Clone, Debug)]
pub struct ChangeRows {
    pub table: ObjectName,
    pub alias: Option<Ident>,
    /// Empty for a DELETE.
    pub assignments: Vec<(Ident, Expr)>,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Insert {
    pub target: InsertTarget,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub enum InsertTarget {
    Table(TableTarget),
    Directory(DirectoryTarget),
}

#[derive(Clone, Debug)]
pub struct TableTarget {
    pub name: ObjectName,
    pub overwrite: bool,
    pub partition: PartitionSpec,
    pub if_not_exists: bool,
    /// Every column when empty.
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug)]
pub struct DirectoryTarget {
    pub local: bool,
    pub path: Text,
    pub row_format: Option<RowFormat>,
    pub storage: Option<Storage>,
}

#[derive(Clone, Debug)]
pub struct Load {
    pub local: bool,
    pub path: Text,
    pub overwrite: bool,
    pub table: ObjectName,
    pub partition: PartitionSpec,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplainMode {
    Plain,
    /// EXTENDED, FORMATTED, LOGICAL and the other requests for more.
    Extended,
    Analyze,
}

/// Patterns are Hive's: `*` for any characters and `|` between choices.
#[derive(Clone, Debug)]
pub enum Show {
    Databases { pattern: Option<String> },
    Tables { database: Option<Ident>, pattern: Option<String> },
    Views { database: Option<Ident>, pattern: Option<String> },
    TableExtended { database: Option<Ident>, pattern: String, partition: PartitionSpec },
    Columns { table: ObjectName, pattern: Option<String> },
    Partitions { table: ObjectName, partition: PartitionSpec },
    Properties { table: ObjectName, key: Option<String> },
    CreateTable(ObjectName),
    CreateDatabase(Ident),
    Functions { pattern: Option<String> },
    Conf(Text),
    Regions(ObjectName),
}

#[derive(Clone, Debug)]
pub enum Describe {
    Database {
        name: Ident,
        extended: bool,
    },
    Function {
        name: String,
        extended: bool,
        span: Span,
    },
    /// `column` is a column and then any fields inside it.
    Table {
        name: ObjectName,
        detail: Detail,
        partition: PartitionSpec,
        column: Vec<Ident>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Plain,
    Extended,
    Formatted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceAction {
    Add,
    List,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    Jar,
    File,
    Archive,
}
