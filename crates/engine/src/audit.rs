//! The audit log: who ran which statement on which tables, and how it ended.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::time::Instant;

use chrono::{SecondsFormat, Utc};
use parking_lot::Mutex;
use serde_json::{Value, json};
use skep_client::Login;
use skep_hiveql::mask_secrets;
use skep_model::{Config, IoContext, Result, TableName};

use crate::catalog::FullName;
use crate::resources::Resources;
use crate::settings::known::AUDIT_LOG;
use crate::settings::user_name;

/// The tables that the running statement has named, through views too.
#[derive(Default)]
pub(crate) struct Touched {
    tables: Mutex<BTreeSet<String>>,
    hbase_tables: Mutex<BTreeSet<String>>,
}

impl Touched {
    pub fn table(&self, name: &FullName) {
        self.tables.lock().insert(name.to_string());
    }

    pub fn hbase_table(&self, name: &TableName) {
        self.hbase_tables.lock().insert(name.to_string());
    }

    fn take(&self) -> [BTreeSet<String>; 2] {
        [&self.tables, &self.hbase_tables].map(|names| std::mem::take(&mut *names.lock()))
    }
}

/// A statement whose end is to be logged, if there is a log.
#[must_use]
pub struct Audited(Option<Entry>);

struct Entry {
    file: File,
    path: String,
    fields: Value,
    began: Instant,
    resources: Arc<Resources>,
}

impl Audited {
    pub(crate) fn begin(resources: Arc<Resources>, config: &Config, database: &str, text: &str) -> Result<Self> {
        resources.touched.take();
        let Some(path) = AUDIT_LOG.text(config).filter(|_| !resources.is_dry_run) else { return Ok(Self(None)) };
        let file = File::options().append(true).create(true).mode(0o600).open(&path);
        let file = file.or_cannot(|| format!("open the audit log {path} ({})", AUDIT_LOG.name))?;
        let fields = json!({
            "time": Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true),
            "account": whoami::username().ok(),
            "user": config.get("hadoop.user.name").unwrap_or_else(user_name),
            "principal": null,
            "pid": std::process::id(),
            "database": database,
            "statement": text.trim(),
        });
        Ok(Self(Some(Entry { file, path, fields, began: Instant::now(), resources })))
    }

    /// `outcome` is `ok`, `failed` or `cancelled`.
    pub fn end(self, outcome: &str, error: Option<&str>) -> Result<()> {
        let Some(Entry { mut file, path, mut fields, began, resources }) = self.0 else { return Ok(()) };
        let [tables, hbase_tables] = resources.touched.take();
        // Only now are the statement's own secrets known.
        fields["statement"] = json!(fields["statement"].as_str().map(mask_secrets));
        fields["principal"] = json!(Login::last_principal());
        fields["tables"] = json!(tables);
        fields["hbase_tables"] = json!(hbase_tables);
        fields["outcome"] = json!(outcome);
        fields["error"] = json!(error.map(mask_secrets));
        fields["millis"] = json!(began.elapsed().as_millis() as u64);
        // One write, so that the lines of several processes do not mix.
        file.write_all(format!("{fields}\n").as_bytes()).or_cannot(|| format!("write to the audit log {path}"))
    }
}
