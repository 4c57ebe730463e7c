use skep_types::HiveType;

use super::{Expr, Ident, ObjectName, PartitionSpec, Property, Query, Text};
use crate::Span;

#[derive(Clone, Debug)]
pub struct CreateDatabase {
    pub name: Ident,
    pub if_not_exists: bool,
    pub comment: Option<String>,
    pub location: Option<Text>,
    pub properties: Vec<Property>,
}

#[derive(Clone, Debug)]
pub enum AlterDatabase {
    SetProperties(Vec<Property>),
    SetOwner(Ident),
    SetLocation(Text),
}

#[derive(Clone, Debug)]
pub struct CreateTable {
    pub name: ObjectName,
    pub temporary: bool,
    pub external: bool,
    pub if_not_exists: bool,
    pub columns: Vec<ColumnDef>,
    /// Those of the columns too.
    pub constraints: Vec<Constraint>,
    pub comment: Option<String>,
    pub partitioned_by: Vec<ColumnDef>,
    /// `PARTITIONED BY (a, b) AS SELECT …`, which names columns of the query.
    pub partitioned_by_names: Vec<Ident>,
    pub buckets: Option<Buckets>,
    pub row_format: Option<RowFormat>,
    pub storage: Option<Storage>,
    pub location: Option<Text>,
    pub properties: Vec<Property>,
    pub like: Option<ObjectName>,
    pub query: Option<Query>,
}

#[derive(Clone, Debug)]
pub struct ColumnDef {
    pub name: Ident,
    pub ty: HiveType,
    pub comment: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub kind: ConstraintKind,
    pub columns: Vec<Ident>,
    /// Whether Hive would apply it on insert: NOT NULL, DEFAULT and CHECK, unless DISABLE follows.
    pub enforced: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ConstraintKind {
    PrimaryKey,
    Unique,
    ForeignKey,
    NotNull,
    Default(Expr),
    Check(Expr),
}

/// `CLUSTERED BY (…) SORTED BY (…) INTO n BUCKETS`
#[derive(Clone, Debug)]
pub struct Buckets {
    pub columns: Vec<Ident>,
    /// Each with whether it is descending.
    pub sorted_by: Vec<(Ident, bool)>,
    pub count: u32,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum RowFormat {
    /// The clauses as the SerDe properties that Hive turns them into: `field.delim` (with `serialization.format`),
    /// `escape.delim`, `collection.delim`, `mapkey.delim`, `line.delim` and `serialization.null.format`.
    Delimited(Vec<Property>),
    Serde {
        class: Text,
        properties: Vec<Property>,
    },
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// `STORED AS orc`
    Named(Ident),
    /// `STORED AS INPUTFORMAT '…' OUTPUTFORMAT '…'`
    Classes { input: Text, output: Text },
    /// `STORED BY '…' WITH SERDEPROPERTIES (…)`
    Handler { class: Text, properties: Vec<Property> },
}

#[derive(Clone, Debug)]
pub struct CreateView {
    pub name: ObjectName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    /// Each with its comment.
    pub columns: Vec<(Ident, Option<String>)>,
    pub comment: Option<String>,
    pub properties: Vec<Property>,
    pub query: ViewQuery,
}

#[derive(Clone, Debug)]
pub struct ViewQuery {
    pub query: Query,
    pub text: String,
}

/// ALTER TABLE or ALTER VIEW.
#[derive(Clone, Debug)]
pub struct AlterTable {
    pub name: ObjectName,
    pub is_view: bool,
    /// The partition to alter in place of the table.
    pub partition: PartitionSpec,
    pub action: AlterAction,
    /// Of the action.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum AlterAction {
    Rename(ObjectName),
    RenamePartition(PartitionSpec),
    SetProperties(Vec<Property>),
    UnsetProperties {
        if_exists: bool,
        keys: Vec<Text>,
    },
    SetSerde {
        class: Text,
        properties: Vec<Property>,
    },
    SetSerdeProperties(Vec<Property>),
    UnsetSerdeProperties(Vec<Text>),
    SetFileFormat {
        storage: Storage,
        serde: Option<Text>,
    },
    SetLocation(Text),
    SetOwner(Ident),
    /// `None` for NOT CLUSTERED.
    SetBuckets(Option<Buckets>),
    AddColumns {
        columns: Vec<ColumnDef>,
        cascade: bool,
    },
    ReplaceColumns {
        columns: Vec<ColumnDef>,
        cascade: bool,
    },
    ChangeColumn {
        old: Ident,
        new: ColumnDef,
        position: Option<ColumnPosition>,
        cascade: bool,
    },
    AddPartitions {
        if_not_exists: bool,
        partitions: Vec<(PartitionSpec, Option<Text>)>,
    },
    DropPartitions {
        if_exists: bool,
        partitions: Vec<PartitionSpec>,
        purge: bool,
    },
    /// Moves the matching partitions here from `source`.
    ExchangePartition {
        partition: PartitionSpec,
        source: ObjectName,
    },
    AddConstraint(Constraint),
    DropConstraint(Ident),
    /// TOUCH, CONCATENATE, UPDATE STATISTICS and advice on skew or order, none of which changes a row.
    Housekeeping,
    /// `ALTER VIEW … AS`
    SetQuery(Box<ViewQuery>),
}

#[derive(Clone, Debug)]
pub enum ColumnPosition {
    First,
    After(Ident),
}

#[derive(Clone, Debug)]
pub struct CreateMacro {
    pub name: Ident,
    pub parameters: Vec<skep_types::Field>,
    pub body: Expr,
}
