use super::Parser;
use crate::SqlResult;
use crate::ast::{Describe, Detail, ExplainMode, Ident, ObjectName, Show, Statement};
use crate::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn statement(&mut self) -> SqlResult<Statement> {
        self.refuse(&["MERGE", "GRANT", "REVOKE", "EXPORT", "IMPORT", "REPL", "LOCK", "UNLOCK", "KILL QUERY"])?;
        self.refuse(&["START TRANSACTION", "COMMIT", "ROLLBACK", "ABORT TRANSACTIONS"])?;
        match () {
            _ if self.at_any(&["SELECT", "INSERT", "WITH", "FROM", "VALUES", "(", "MAP", "REDUCE"]) => {
                self.query_or_insert()
            }
            _ if self.eat("CREATE") => self.create(),
            _ if self.eat("ALTER") => self.alter(),
            _ if self.eat("DROP") => self.drop(),
            _ if self.eat("LOAD") => self.load(),
            _ if self.eat("UPDATE") => self.update(),
            _ if self.eat("DELETE") => self.delete(),
            _ if self.eat("EXPLAIN") => self.explain(),
            _ if self.eat("TRUNCATE") => self.truncate(),
            _ if self.eat("MSCK") => self.msck(),
            _ if self.eat("ANALYZE") => self.analyze(),
            _ if self.eat("USE") => self.ident().map(Statement::Use),
            _ if self.eat("SHOW") => self.show().map(Statement::Show),
            _ if self.eat_any(&["DESCRIBE", "DESC"]) => self.describe().map(Statement::Describe),
            _ if self.eat("INFER TABLE") => self.string().map(Statement::InferTable),
            _ if self.eat_any(&["RELOAD FUNCTIONS", "RELOAD FUNCTION", "RELOAD"]) => Ok(Statement::Reload),
            _ => Err(self.expected("a statement such as SELECT, INSERT, CREATE or SET")),
        }
    }

    fn drop(&mut self) -> SqlResult<Statement> {
        self.refuse(&["MATERIALIZED VIEW", "INDEX", "ROLE", "RESOURCE PLAN"])?;
        Ok(match () {
            _ if self.eat("TABLE") => Statement::DropTable {
                if_exists: self.eat("IF EXISTS"),
                name: self.object_name()?,
                purge: self.eat("PURGE"),
            },
            _ if self.eat("VIEW") => {
                Statement::DropView { if_exists: self.eat("IF EXISTS"), name: self.object_name()? }
            }
            _ if self.eat_any(&["DATABASE", "SCHEMA"]) => Statement::DropDatabase {
                if_exists: self.eat("IF EXISTS"),
                name: self.ident()?,
                cascade: self.cascade(),
            },
            _ if self.eat_any(&["TEMPORARY FUNCTION", "FUNCTION"]) => {
                Statement::DropFunction { if_exists: self.eat("IF EXISTS"), name: self.object_name()? }
            }
            _ if self.eat("TEMPORARY MACRO") => {
                Statement::DropMacro { if_exists: self.eat("IF EXISTS"), name: self.ident()? }
            }
            _ => return Err(self.expected("TABLE, VIEW, DATABASE, FUNCTION or TEMPORARY MACRO")),
        })
    }

    fn explain(&mut self) -> SqlResult<Statement> {
        const DETAILS: [&str; 11] = [
            "EXTENDED",
            "FORMATTED",
            "LOGICAL",
            "DEPENDENCY",
            "AUTHORIZATION",
            "VECTORIZATION",
            "ONLY",
            "SUMMARY",
            "OPERATOR",
            "EXPRESSION",
            "DETAIL",
        ];
        let mut mode = ExplainMode::Plain;
        while !self.at("ANALYZE TABLE") {
            if self.eat("ANALYZE") {
                mode = ExplainMode::Analyze;
            } else if !self.eat_any(&DETAILS) {
                break;
            } else if mode == ExplainMode::Plain {
                mode = ExplainMode::Extended;
            }
        }
        if self.at("EXPLAIN") {
            return Err(self.expected("a statement to explain"));
        }
        Ok(Statement::Explain { mode, statement: Box::new(self.statement()?) })
    }

    fn truncate(&mut self) -> SqlResult<Statement> {
        self.eat("TABLE");
        let (table, partition) = (self.object_name()?, self.partition_spec()?);
        self.refuse(&["COLUMNS"])?;
        Ok(Statement::Truncate { table, partition })
    }

    fn msck(&mut self) -> SqlResult<Statement> {
        let repair = self.eat("REPAIR");
        self.expect("TABLE")?;
        let table = self.object_name()?;
        let changes =
            [("ADD PARTITIONS", (true, false)), ("DROP PARTITIONS", (false, true)), ("SYNC PARTITIONS", (true, true))];
        let (add, drop) = self.choose(&changes).unwrap_or((true, false));
        Ok(Statement::Msck { table, repair, add, drop })
    }

    fn analyze(&mut self) -> SqlResult<Statement> {
        self.expect("TABLE")?;
        let (table, partition) = (self.object_name()?, self.partition_spec()?);
        self.expect("COMPUTE STATISTICS")?;
        if self.eat("FOR COLUMNS") && !self.at_end() {
            self.list(Self::ident)?;
        }
        self.eat("NOSCAN");
        Ok(Statement::Analyze { table, partition })
    }

    fn show(&mut self) -> SqlResult<Show> {
        self.refuse(&[
            "LOCKS",
            "TRANSACTIONS",
            "COMPACTIONS",
            "GRANT",
            "ROLES",
            "ROLE",
            "CURRENT ROLES",
            "PRINCIPALS",
        ])?;
        self.refuse(&["INDEX", "INDEXES", "MATERIALIZED VIEWS"])?;
        Ok(match () {
            _ if self.eat_any(&["DATABASES", "SCHEMAS"]) => Show::Databases { pattern: self.pattern()? },
            _ if self.eat("TABLES") => Show::Tables { database: self.in_database()?, pattern: self.pattern()? },
            _ if self.eat("VIEWS") => Show::Views { database: self.in_database()?, pattern: self.pattern()? },
            _ if self.eat("TABLE EXTENDED") => Show::TableExtended {
                database: self.in_database()?,
                pattern: self.pattern()?.ok_or_else(|| self.expected("LIKE"))?,
                partition: self.partition_spec()?,
            },
            _ if self.eat_any(&["COLUMNS FROM", "COLUMNS IN"]) => {
                let table = self.object_name()?;
                let database = self.in_database()?.map(|database| database.name).or(table.database);
                Show::Columns { table: ObjectName { database, ..table }, pattern: self.pattern()? }
            }
            _ if self.eat("PARTITIONS") => {
                Show::Partitions { table: self.object_name()?, partition: self.partition_spec()? }
            }
            _ if self.eat("TBLPROPERTIES") => Show::Properties {
                table: self.object_name()?,
                key: self.at("(").then(|| self.in_parens(Self::string)).transpose()?.map(|key| key.value),
            },
            _ if self.eat("CREATE TABLE") => Show::CreateTable(self.object_name()?),
            _ if self.eat_any(&["CREATE DATABASE", "CREATE SCHEMA"]) => Show::CreateDatabase(self.ident()?),
            _ if self.eat("FUNCTIONS") => Show::Functions { pattern: self.pattern()? },
            _ if self.eat("CONF") => Show::Conf(self.string()?),
            _ if self.eat("REGIONS") => {
                self.eat_any(&["FROM", "IN"]);
                Show::Regions(self.object_name()?)
            }
            _ => return Err(self.expected("something to show, such as TABLES, PARTITIONS or CREATE TABLE")),
        })
    }

    fn in_database(&mut self) -> SqlResult<Option<Ident>> {
        self.eat_any(&["IN", "FROM"]).then(|| self.ident()).transpose()
    }

    fn pattern(&mut self) -> SqlResult<Option<String>> {
        let required = self.eat("LIKE");
        match self.kind() {
            TokenKind::Word | TokenKind::QuotedName => Ok(Some(self.ident()?.name)),
            TokenKind::End if !required => Ok(None),
            _ => Ok(Some(self.string()?.value)),
        }
    }

    fn describe(&mut self) -> SqlResult<Describe> {
        if self.eat_any(&["DATABASE", "SCHEMA"]) {
            return Ok(Describe::Database { extended: self.eat("EXTENDED"), name: self.ident()? });
        }
        if self.eat("FUNCTION") {
            let (extended, span) = (self.eat("EXTENDED"), self.span());
            let name = match self.kind() {
                TokenKind::String => self.string()?.value,
                TokenKind::Symbol => self.advance().to_owned(),
                _ => self.any_word()?.name,
            };
            return Ok(Describe::Function { name, extended, span });
        }
        let detail = self.choose(&[("EXTENDED", Detail::Extended), ("FORMATTED", Detail::Formatted)]);
        let (name, partition) = (self.object_name()?, self.partition_spec()?);
        let mut column = Vec::new();
        while !self.at_end() && (column.is_empty() || self.eat(".")) {
            column.push(self.ident()?);
        }
        Ok(Describe::Table { name, detail: detail.unwrap_or(Detail::Plain), partition, column })
    }
}
