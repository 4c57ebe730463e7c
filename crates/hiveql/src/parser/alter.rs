use super::Parser;
use crate::SqlResult;
use crate::ast::{
    AlterAction, AlterDatabase, AlterTable, ColumnDef, ColumnPosition, Comparison, Ident, Statement, Text,
};

impl Parser<'_> {
    pub(super) fn alter(&mut self) -> SqlResult<Statement> {
        self.refuse(&["MATERIALIZED VIEW", "INDEX", "RESOURCE PLAN"])?;
        if self.eat_any(&["DATABASE", "SCHEMA"]) {
            let name = self.ident()?;
            self.expect("SET")?;
            let action = match () {
                _ if self.eat("DBPROPERTIES") => AlterDatabase::SetProperties(self.properties()?),
                _ if self.eat("OWNER") => AlterDatabase::SetOwner(self.owner()?),
                _ if self.eat("LOCATION") => AlterDatabase::SetLocation(self.string()?),
                _ => return Err(self.expected("DBPROPERTIES, OWNER or LOCATION")),
            };
            return Ok(Statement::AlterDatabase { name, action });
        }
        let is_view =
            self.choose(&[("TABLE", false), ("VIEW", true)]).ok_or_else(|| self.expected("TABLE, VIEW or DATABASE"))?;
        let name = self.object_name()?;
        if self.eat("RECOVER PARTITIONS") {
            return Ok(Statement::Msck { table: name, repair: true, add: true, drop: false });
        }
        self.refuse(&["PARTITION COLUMN"])?;
        let (partition, start) = (self.partition_spec()?, self.span());
        let action = if is_view && (self.eat("AS") || self.at_any(&["SELECT", "WITH"])) {
            AlterAction::SetQuery(Box::new(self.view_query()?))
        } else {
            self.alter_action()?
        };
        Ok(Statement::AlterTable(Box::new(AlterTable { name, is_view, partition, action, span: self.since(start) })))
    }

    fn owner(&mut self) -> SqlResult<Ident> {
        if !self.eat_any(&["USER", "ROLE", "GROUP"]) {
            return Err(self.expected("USER or ROLE"));
        }
        self.ident()
    }

    fn alter_action(&mut self) -> SqlResult<AlterAction> {
        self.refuse(&["ARCHIVE", "UNARCHIVE", "COMPACT", "SET SKEWED LOCATION", "UPDATE COLUMNS"])?;
        Ok(match () {
            _ if self.eat("RENAME TO") => match self.at("PARTITION (") {
                true => AlterAction::RenamePartition(self.partition_spec()?),
                false => AlterAction::Rename(self.object_name()?),
            },
            _ if self.eat("SET TBLPROPERTIES") => AlterAction::SetProperties(self.properties()?),
            _ if self.eat("UNSET TBLPROPERTIES") => {
                AlterAction::UnsetProperties { if_exists: self.eat("IF EXISTS"), keys: self.property_keys()? }
            }
            _ if self.eat("SET SERDEPROPERTIES") => AlterAction::SetSerdeProperties(self.properties()?),
            _ if self.eat("UNSET SERDEPROPERTIES") => AlterAction::UnsetSerdeProperties(self.property_keys()?),
            _ if self.eat("SET SERDE") => {
                let (class, properties) = self.class_with_properties()?;
                AlterAction::SetSerde { class, properties }
            }
            _ if self.eat("SET FILEFORMAT") => {
                AlterAction::SetFileFormat { storage: self.file_format()?, serde: self.after("SERDE", Self::string)? }
            }
            _ if self.eat("SET LOCATION") => AlterAction::SetLocation(self.string()?),
            _ if self.eat("SET OWNER") => AlterAction::SetOwner(self.owner()?),
            _ if self.at("CLUSTERED BY") => AlterAction::SetBuckets(self.buckets()?),
            _ if self.eat("NOT CLUSTERED") => AlterAction::SetBuckets(None),
            _ if self.eat("ADD COLUMNS") => {
                AlterAction::AddColumns { columns: self.paren_list(Self::plain_column)?, cascade: self.cascade() }
            }
            _ if self.eat("REPLACE COLUMNS") => {
                AlterAction::ReplaceColumns { columns: self.paren_list(Self::plain_column)?, cascade: self.cascade() }
            }
            _ if self.eat("CHANGE") => self.change_column()?,
            _ if self.eat("ADD") => match self.table_constraint()? {
                Some(constraint) => AlterAction::AddConstraint(constraint),
                None => self.add_partitions()?,
            },
            _ if self.eat("DROP CONSTRAINT") => AlterAction::DropConstraint(self.ident()?),
            _ if self.eat("DROP") => self.drop_partitions()?,
            _ if self.eat_any(&["TOUCH", "CONCATENATE"]) => self.partition_spec().map(|_| AlterAction::Housekeeping)?,
            _ if self.eat_any(&["NOT SKEWED", "NOT SORTED", "NOT STORED AS DIRECTORIES"]) => AlterAction::Housekeeping,
            _ if self.at("SKEWED BY") => self.skew().map(|()| AlterAction::Housekeeping)?,
            _ if self.at("EXCHANGE PARTITION") => {
                self.advance();
                let partition = self.partition_spec()?;
                self.expect("WITH TABLE")?;
                AlterAction::ExchangePartition { partition, source: self.object_name()? }
            }
            _ if self.eat("UPDATE STATISTICS") => {
                self.after("FOR COLUMN", Self::ident)?;
                self.expect("SET")?;
                self.properties().map(|_| AlterAction::Housekeeping)?
            }
            _ => return Err(self.expected("a change such as RENAME TO, SET, ADD, DROP or CHANGE")),
        })
    }

    fn property_keys(&mut self) -> SqlResult<Vec<Text>> {
        self.paren_list(|parser| {
            let key = parser.string()?;
            parser.after("=", Self::string)?;
            Ok(key)
        })
    }

    pub(super) fn cascade(&mut self) -> bool {
        self.choose(&[("CASCADE", true), ("RESTRICT", false)]).unwrap_or(false)
    }

    fn plain_column(&mut self) -> SqlResult<ColumnDef> {
        let mut constraints = Vec::new();
        let column = self.column_def(&mut constraints)?;
        match constraints.iter().find(|constraint| constraint.enforced) {
            Some(constraint) => Err(constraint.span.unsupported("an enforced constraint in ALTER TABLE")),
            None => Ok(column),
        }
    }

    fn change_column(&mut self) -> SqlResult<AlterAction> {
        self.eat("COLUMN");
        let (old, new) = (self.ident()?, self.plain_column()?);
        let position = match self.eat("FIRST") {
            true => Some(ColumnPosition::First),
            false => self.after("AFTER", Self::ident)?.map(ColumnPosition::After),
        };
        Ok(AlterAction::ChangeColumn { old, new, position, cascade: self.cascade() })
    }

    fn add_partitions(&mut self) -> SqlResult<AlterAction> {
        let if_not_exists = self.eat("IF NOT EXISTS");
        let mut partitions = Vec::new();
        while self.at("PARTITION") {
            partitions.push((self.partition_spec()?, self.after("LOCATION", Self::string)?));
        }
        if partitions.is_empty() {
            return Err(self.expected("COLUMNS, PARTITION or CONSTRAINT"));
        }
        Ok(AlterAction::AddPartitions { if_not_exists, partitions })
    }

    fn drop_partitions(&mut self) -> SqlResult<AlterAction> {
        const COMPARISONS: [(&str, Comparison); 8] = [
            ("=", Comparison::Eq),
            ("==", Comparison::Eq),
            ("<>", Comparison::NotEq),
            ("!=", Comparison::NotEq),
            ("<", Comparison::Lt),
            ("<=", Comparison::LtEq),
            (">", Comparison::Gt),
            (">=", Comparison::GtEq),
        ];
        let if_exists = self.eat("IF EXISTS");
        let partitions = self.list(|parser| match parser.at("PARTITION") {
            true => parser.partition_comparisons(&COMPARISONS),
            false => Err(parser.expected("PARTITION")),
        })?;
        self.eat("IGNORE PROTECTION");
        Ok(AlterAction::DropPartitions { if_exists, partitions, purge: self.eat("PURGE") })
    }
}
