use std::path::Path;
use std::sync::Arc;

use skep_hiveql::ast::{ResourceAction, Statement};
use skep_hiveql::{At, SqlResult};
use skep_model::{Config, Error, Progress, Result};

use crate::audit::Audited;
use crate::context::{SessionState, StatementContext};
use crate::hbase::loads::LoadCommand;
use crate::resources::Resources;
use crate::rows::Rows;
use crate::settings::{self, Settings};
use crate::statements::{self, DEFAULT_DATABASE, Finding};

/// One user's settings, current database and temporary tables. Any number of sessions may share a home.
pub struct Session {
    resources: Arc<Resources>,
    state: Arc<SessionState>,
}

impl Session {
    /// `site` holds the site files' settings. `notify` gets what the user should know and is no error.
    pub fn open(home: &Path, site: Config, notify: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        Self::on(Resources::open(home, false, Box::new(notify))?, site)
    }

    /// A session for [`Self::check`], on a scratch copy of the catalog.
    pub fn dry_run(home: &Path, site: Config, notify: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        Self::on(Resources::open(home, true, Box::new(notify))?, site)
    }

    fn on(resources: Resources, site: Config) -> Result<Self> {
        let state = SessionState {
            settings: Settings::new(site)?,
            database: DEFAULT_DATABASE.into(),
            macros: Default::default(),
            java_functions: Default::default(),
            added: Default::default(),
        };
        Ok(Self { resources: Arc::new(resources), state: Arc::new(state) })
    }

    /// As `SET name=value`. The name may start with `hivevar:`, `hiveconf:` or `system:`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.state().settings.set(name, value)?;
        if settings::is_ignored_safeguard(name, value) {
            (self.resources.notify)(&format!("{name} is accepted, but skep does not enforce it"));
        }
        Ok(())
    }

    /// The site files' settings under the session's.
    pub fn config(&self) -> Config {
        self.state.settings.config()
    }

    /// A setting that is false unless it is set.
    pub fn flag(&self, name: &str) -> Result<bool> {
        settings::flag(&self.state.settings.config(), name, false)
    }

    pub fn database(&self) -> &str {
        &self.state.database
    }

    pub fn use_database(&mut self, name: &str) -> Result<()> {
        self.state().database = self.resources.catalog.database(name)?.name;
        Ok(())
    }

    /// A statement's text with its variables filled in.
    pub fn substitute(&self, text: &str) -> Result<String> {
        if self.state.settings.lookup("hiveconf:hive.variable.substitute").is_some_and(|flag| flag == "false") {
            return Ok(text.into());
        }
        Ok(skep_hiveql::substitute(text, |name| self.state.settings.lookup(name))?.into())
    }

    /// The names of databases and functions, and of the tables and columns of the current database, sorted.
    pub fn names(&self) -> Result<Vec<String>> {
        let mut names: Vec<_> = skep_planner::function_names().into_iter().map(String::from).collect();
        names.extend(self.resources.catalog.databases()?.into_iter().map(|database| database.name));
        for table in self.resources.catalog.tables(Some(self.database()))? {
            names.extend(table.all_columns().map(|column| column.field.name.clone()));
            names.push(table.name.table);
        }
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The cluster that the settings name, or else the embedded store.
    pub fn hbase(&self) -> Result<crate::HBaseAccess> {
        crate::HBaseAccess::new(self.resources.clone(), self.state.clone())
    }

    /// Call it before a statement or a command. It fails if there is an audit log and that cannot be opened.
    pub fn audit(&self, text: &str) -> Result<Audited> {
        Audited::begin(self.resources.clone(), &self.config(), self.database(), text)
    }

    /// Of whichever statement is running.
    pub fn progress(&self) -> Arc<Progress> {
        self.resources.progress.clone()
    }

    /// Runs a statement, hands any rows to `consume`, and returns a few lines on what was written.
    ///
    /// When `cancelled` completes, the statement stops with [`Error::Cancelled`] after cleaning up.
    pub async fn execute(
        &mut self,
        statement: Statement,
        cancelled: impl Future<Output = ()>,
        consume: impl AsyncFnOnce(Rows) -> Result<()>,
    ) -> SqlResult<Vec<String>> {
        if self.resources.is_dry_run {
            return Err(Error::internal("a dry run executes nothing").into());
        }
        match self.change_state(statement)? {
            Some(statement) => self.run(statement, cancelled, consume).await,
            None => Ok(Vec::new()),
        }
    }

    /// Plans a statement in a [dry run](Self::dry_run), and fails where running it would for certain.
    pub async fn check(&mut self, statement: Statement) -> SqlResult<Vec<Finding>> {
        if !self.resources.is_dry_run {
            return Err(Error::internal("only a dry run checks statements").into());
        }
        let Some(statement) = self.change_state(statement)? else { return Ok(Vec::new()) };
        let context = Arc::new(StatementContext::new(self.resources.clone(), self.state.clone())?.running(&statement));
        Box::pin(statements::check(&context, statement)).await
    }

    /// Runs a statement that changes only the session, and gives back any other.
    fn change_state(&mut self, statement: Statement) -> SqlResult<Option<Statement>> {
        match statement {
            Statement::Set { name, value } => self.set(&name, &value)?,
            Statement::Reset(names) => self.state().settings.reset(&names),
            Statement::Use(name) => self.use_database(&name.name).at(name.span)?,
            Statement::CreateMacro(definition) => {
                drop(self.state().macros.insert(definition.name.name.clone(), *definition))
            }
            Statement::DropMacro { name, .. } => drop(self.state().macros.remove(&name.name)),
            Statement::CreateFunction { name, class, .. } => {
                drop(self.state().java_functions.insert(name.name, class.value))
            }
            Statement::DropFunction { name, .. } => drop(self.state().java_functions.remove(&name.name)),
            Statement::Resource { action: action @ (ResourceAction::Add | ResourceAction::Delete), kind, paths } => {
                let (files, mut added) =
                    (self.resources.files(&self.state.settings.config()), self.state.added.clone());
                if action == ResourceAction::Delete {
                    added.delete(&files, kind, &paths)?;
                } else {
                    added.add(&files, kind, &paths)?;
                    // In a dry run, the command that makes the file has not run.
                    if !self.resources.is_dry_run {
                        added.check_files_exist()?;
                    }
                }
                self.state().added = added;
            }
            statement => return Ok(Some(statement)),
        }
        Ok(None)
    }

    async fn run(
        &self,
        statement: Statement,
        cancelled: impl Future<Output = ()>,
        consume: impl AsyncFnOnce(Rows) -> Result<()>,
    ) -> SqlResult<Vec<String>> {
        let context = Arc::new(StatementContext::new(self.resources.clone(), self.state.clone())?.running(&statement));
        context.progress().begin("planning");
        let work = async {
            if let Some(rows) = Box::pin(statements::run(&context, statement)).await? {
                consume(rows).await?;
            }
            SqlResult::Ok(())
        };
        let outcome = tokio::select! {
            biased;
            () = cancelled => Err(Error::Cancelled.into()),
            outcome = work => outcome,
        };
        context.loads.conclude(&context, outcome.as_ref().err().map(|error| &error.cause)).await;
        context.sources.release(&context).await;
        let bad_values = context.bad_values.finish();
        outcome?;
        bad_values?.into_iter().for_each(|notice| context.notify(notice));
        if let blank @ 1.. = context.lines.blank() {
            context.notify(format!("skipped {blank} blank line(s)"));
        }
        Ok(context.take_summary())
    }

    /// Runs one of the commands of `skep load`, and returns what it prints.
    pub async fn manage_loads(&self, command: LoadCommand, cancelled: impl Future<Output = ()>) -> Result<String> {
        let context = StatementContext::new(self.resources.clone(), self.state.clone())?;
        let outcome = tokio::select! {
            biased;
            () = cancelled => Err(Error::Cancelled),
            outcome = Box::pin(command.run(&context)) => outcome,
        };
        context.loads.conclude(&context, outcome.as_ref().err()).await;
        Ok(outcome? + &context.take_summary().into_iter().map(|line| line + "\n").collect::<String>())
    }

    /// Removes the temporary tables, and lets the servers know that we are done.
    pub async fn close(self) {
        if let Ok(context) = StatementContext::new(self.resources.clone(), self.state) {
            statements::drop_temporary_tables(&context).await;
        }
        self.resources.close().await;
    }

    fn state(&mut self) -> &mut SessionState {
        Arc::make_mut(&mut self.state)
    }
}
