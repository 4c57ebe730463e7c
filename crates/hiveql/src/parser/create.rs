use skep_types::Field;

use super::Parser;
use crate::SqlResult;
use crate::ast::{
    Buckets, ColumnDef, Constraint, ConstraintKind, CreateDatabase, CreateMacro, CreateTable, CreateView, Ident,
    Property, RowFormat, Statement, Storage, Text, ViewQuery,
};
use crate::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn create(&mut self) -> SqlResult<Statement> {
        self.refuse(&["MATERIALIZED VIEW", "INDEX", "ROLE", "RESOURCE PLAN", "TRANSACTIONAL"])?;
        if self.eat_any(&["DATABASE", "SCHEMA"]) {
            return Ok(Statement::CreateDatabase(CreateDatabase {
                if_not_exists: self.eat("IF NOT EXISTS"),
                name: self.ident()?,
                comment: self.comment()?,
                location: self.after("LOCATION", Self::string)?,
                properties: self.properties_after("WITH DBPROPERTIES")?,
            }));
        }
        if let Some(or_replace) = self.choose(&[("OR REPLACE VIEW", true), ("VIEW", false)]) {
            return self.create_view(or_replace);
        }
        let temporary = self.eat("TEMPORARY");
        if self.eat("FUNCTION") {
            let name = self.object_name()?;
            self.expect("AS")?;
            let class = self.string()?;
            self.after("USING", |parser| parser.list(|parser| parser.any_word().and_then(|_| parser.string())))?;
            return Ok(Statement::CreateFunction { name, class, temporary });
        }
        if temporary && self.eat("MACRO") {
            let name = self.ident()?;
            let parameter = |parser: &mut Self| Ok(Field::new(parser.ident()?.name, parser.data_type()?));
            let parameters = if self.eat("( )") { Vec::new() } else { self.paren_list(parameter)? };
            return Ok(Statement::CreateMacro(Box::new(CreateMacro { name, parameters, body: self.expr()? })));
        }
        let external = self.eat("EXTERNAL");
        self.expect("TABLE")?;
        self.create_table(temporary, external)
    }

    fn create_view(&mut self, or_replace: bool) -> SqlResult<Statement> {
        let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.object_name()?);
        let column = |parser: &mut Self| Ok((parser.ident()?, parser.comment()?));
        let columns = if self.at("(") { self.paren_list(column)? } else { Vec::new() };
        let comment = self.comment()?;
        self.refuse(&["PARTITIONED ON"])?;
        let properties = self.properties_after("TBLPROPERTIES")?;
        self.expect("AS")?;
        let query = self.view_query()?;
        Ok(Statement::CreateView(Box::new(CreateView {
            name,
            or_replace,
            if_not_exists,
            columns,
            comment,
            properties,
            query,
        })))
    }

    pub(super) fn view_query(&mut self) -> SqlResult<ViewQuery> {
        let query = self.query()?;
        Ok(ViewQuery { text: self.source(query.span).to_owned(), query })
    }

    fn create_table(&mut self, temporary: bool, external: bool) -> SqlResult<Statement> {
        let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.object_name()?);
        let like = self.after("LIKE", Self::object_name)?;
        let (mut columns, mut constraints) = (Vec::new(), Vec::new());
        if like.is_none() && self.at("(") {
            self.paren_list(|parser| {
                match parser.table_constraint()? {
                    Some(constraint) => constraints.push(constraint),
                    None => columns.push(parser.column_def(&mut constraints)?),
                }
                Ok(())
            })?;
        }
        let comment = self.comment()?;
        let (mut partitioned_by, mut partitioned_by_names) = (Vec::new(), Vec::new());
        if self.eat("PARTITIONED BY") {
            if self.is(2, ",") || self.is(2, ")") {
                partitioned_by_names = self.column_names()?;
            } else {
                partitioned_by = self.paren_list(|parser| parser.column_def(&mut constraints))?;
            }
        }
        let buckets = self.buckets()?;
        self.skew()?;
        let table = CreateTable {
            name,
            temporary,
            external,
            if_not_exists,
            columns,
            constraints,
            comment,
            partitioned_by,
            partitioned_by_names,
            buckets,
            row_format: self.row_format()?,
            storage: self.storage()?,
            location: self.after("LOCATION", Self::string)?,
            properties: self.properties_after("TBLPROPERTIES")?,
            query: if like.is_none() { self.after("AS", Self::query)? } else { None },
            like,
        };
        Ok(Statement::CreateTable(Box::new(table)))
    }

    pub(super) fn column_def(&mut self, constraints: &mut Vec<Constraint>) -> SqlResult<ColumnDef> {
        let (name, ty) = (self.ident()?, self.data_type()?);
        while let Some(constraint) = self.constraint(Some(&name))? {
            constraints.push(constraint);
        }
        Ok(ColumnDef { name, ty, comment: self.comment()? })
    }

    pub(super) fn table_constraint(&mut self) -> SqlResult<Option<Constraint>> {
        let is_next = self.at_any(&["CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE (", "CHECK ("]);
        if is_next { self.constraint(None) } else { Ok(None) }
    }

    fn constraint(&mut self, column: Option<&Ident>) -> SqlResult<Option<Constraint>> {
        let start = self.span();
        let named = self.after("CONSTRAINT", Self::ident)?.is_some();
        let mut columns = Vec::from_iter(column.cloned());
        let kind = match () {
            _ if self.eat("NOT NULL") => ConstraintKind::NotNull,
            _ if self.eat("DEFAULT") => ConstraintKind::Default(self.expr()?),
            _ if self.eat("CHECK") => ConstraintKind::Check(self.expr()?),
            _ if self.eat("PRIMARY KEY") => ConstraintKind::PrimaryKey,
            _ if self.eat("UNIQUE") => ConstraintKind::Unique,
            _ if self.eat("FOREIGN KEY") || self.at("REFERENCES") => ConstraintKind::ForeignKey,
            _ if named => return Err(self.expected("a constraint")),
            _ => return Ok(None),
        };
        columns.extend(self.column_names()?);
        self.after("REFERENCES", |parser| parser.object_name().and_then(|_| parser.column_names()))?;
        let states = [("ENABLE", true), ("ENFORCED", true), ("DISABLE", false), ("NOT ENFORCED", false)];
        let enforced = self.choose(&states).unwrap_or(true)
            && matches!(kind, ConstraintKind::NotNull | ConstraintKind::Default(_) | ConstraintKind::Check(_));
        self.eat_any(&["VALIDATE", "NOVALIDATE"]);
        self.eat_any(&["RELY", "NORELY"]);
        Ok(Some(Constraint { kind, columns, enforced, span: self.since(start) }))
    }

    pub(super) fn buckets(&mut self) -> SqlResult<Option<Buckets>> {
        let start = self.span();
        self.after("CLUSTERED BY", |parser| {
            let columns = parser.paren_list(Self::ident)?;
            let sort_column = |parser: &mut Self| Ok((parser.ident()?, parser.descending()));
            let sorted_by = parser.after("SORTED BY", |parser| parser.paren_list(sort_column))?.unwrap_or_default();
            parser.expect("INTO")?;
            let count = parser.unsigned()?;
            parser.expect("BUCKETS")?;
            Ok(Buckets { columns, sorted_by, count, span: parser.since(start) })
        })
    }

    /// SKEWED BY is only advice to Hive's optimizer, unless it changes the layout of the files.
    pub(super) fn skew(&mut self) -> SqlResult<()> {
        if self.eat("SKEWED BY") {
            self.paren_list(Self::ident)?;
            self.expect("ON")?;
            self.paren_list(Self::expr)?;
        }
        self.refuse(&["STORED AS DIRECTORIES"])
    }

    pub(super) fn row_format(&mut self) -> SqlResult<Option<RowFormat>> {
        const CLAUSES: [(&str, &[&str]); 6] = [
            ("FIELDS TERMINATED BY", &["field.delim", "serialization.format"]),
            ("ESCAPED BY", &["escape.delim"]),
            ("COLLECTION ITEMS TERMINATED BY", &["collection.delim"]),
            ("MAP KEYS TERMINATED BY", &["mapkey.delim"]),
            ("LINES TERMINATED BY", &["line.delim"]),
            ("NULL DEFINED AS", &["serialization.null.format"]),
        ];
        self.after("ROW FORMAT", |parser| {
            if parser.eat("SERDE") {
                let (class, properties) = parser.class_with_properties()?;
                return Ok(RowFormat::Serde { class, properties });
            }
            parser.expect("DELIMITED")?;
            let mut properties = Vec::new();
            while let Some(keys) = parser.choose(&CLAUSES) {
                let Text { value, span } = parser.string()?;
                properties.extend(keys.iter().map(|&key| Property { key: key.to_owned(), value: value.clone(), span }));
            }
            Ok(RowFormat::Delimited(properties))
        })
    }

    pub(super) fn class_with_properties(&mut self) -> SqlResult<(Text, Vec<Property>)> {
        Ok((self.string()?, self.properties_after("WITH SERDEPROPERTIES")?))
    }

    pub(super) fn storage(&mut self) -> SqlResult<Option<Storage>> {
        let storage = if self.eat("STORED BY") {
            let class = match self.kind() {
                TokenKind::String => self.string()?,
                _ => self.ident().map(|name| Text { value: name.name, span: name.span })?,
            };
            Some(Storage::Handler { class, properties: self.properties_after("WITH SERDEPROPERTIES")? })
        } else {
            self.after("STORED AS", Self::file_format)?
        };
        if storage.is_some() && self.at("STORED") {
            return Err(self.span().invalid("a table takes one STORED BY or STORED AS, not both"));
        }
        Ok(storage)
    }

    pub(super) fn file_format(&mut self) -> SqlResult<Storage> {
        let Some(input) = self.after("INPUTFORMAT", Self::string)? else { return Ok(Storage::Named(self.ident()?)) };
        self.expect("OUTPUTFORMAT")?;
        Ok(Storage::Classes { input, output: self.string()? })
    }
}
