//! Why one attempt failed, and what to do about it. Every exception of HBase is sorted here.

use std::fmt::Display;
use std::time::Duration;

use skep_model::{Error, Escaped, TableName};

use crate::Endpoint;
use crate::proto::Object;

pub type Attempt<T> = Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// The server is gone or has lost its role: find the right one.
    Relocate,
    /// No server has the region. Do the same, unless the table turns out to be disabled or deleted.
    FindRegion,
    /// Try the same server again, with a new scanner if there was one.
    Repeat,
    /// The server is overloaded: ask for less, and wait at least so long.
    Yield(Duration),
    /// A reply would be too large. A scanner can fetch the same rows in parts.
    Divide,
    Fail,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub remedy: Remedy,
    /// Whether the server may have done the work all the same.
    pub in_doubt: bool,
    /// The server closed the connection before its first answer.
    pub is_hang_up: bool,
    pub message: String,
    /// The exception's class without its package; empty if none was thrown.
    class: String,
    /// Makes the error for the user, if the class does not decide it.
    kind: fn(String) -> Error,
}

impl Failure {
    pub fn new(remedy: Remedy, message: String) -> Self {
        Self { remedy, in_doubt: false, is_hang_up: false, message, class: String::new(), kind: Error::Unavailable }
    }

    pub fn fatal(kind: fn(String) -> Error, message: String) -> Self {
        Self { kind, ..Self::new(Remedy::Fail, message) }
    }

    /// The request was not sent.
    pub fn unreached(server: &Endpoint, cause: impl Display) -> Self {
        Self::new(Remedy::Relocate, format!("no connection to {server}: {cause}"))
    }

    /// The request may have arrived, but no reply did.
    pub fn lost(server: &Endpoint, cause: impl Display) -> Self {
        Self { in_doubt: true, ..Self::new(Remedy::Relocate, format!("no answer from {server}: {cause}")) }
    }

    /// `suspicion` completes "as a server does".
    pub fn hung_up(server: &Endpoint, suspicion: String) -> Self {
        Self { is_hang_up: true, ..Self::lost(server, format!("it hung up at once, as a server does {suspicion}")) }
    }

    /// Only a KDC that is out of reach is worth another try.
    pub fn of_login(server: impl Display, error: Error) -> Self {
        let message = format!("no login to {server}: {error}");
        match error {
            Error::Unavailable(_) => Self::new(Remedy::Repeat, message),
            Error::Denied(_) => Self::fatal(Error::Remote, message),
            _ => Self::fatal(Error::Invalid, message),
        }
    }

    pub fn garbled(server: &Endpoint, problem: impl Display) -> Self {
        let message = format!("{server} sent a reply that is not valid in HBase's protocol: {problem}");
        Self { in_doubt: true, ..Self::fatal(Error::Remote, message) }
    }

    pub fn thrown(server: &Endpoint, class: &str, trace: &[u8], do_not_retry: bool) -> Self {
        let text = summary(class, trace);
        let class = Escaped(class.rsplit(['.', '$']).next().unwrap_or_default().as_bytes()).to_string();
        if class == "AccessDeniedException" && text.contains("Authentication is required") {
            let mend =
                "Point HBASE_CONF_DIR at the cluster's site files, or set hbase.security.authentication=kerberos";
            return Self::of_login(server, Error::Denied(format!("it demands Kerberos. {mend}")));
        }
        let known = remedy(&class, &text);
        Self {
            remedy: known.unwrap_or(if do_not_retry { Remedy::Fail } else { Remedy::Relocate }),
            // A server that stops may do so between logging a write and answering.
            in_doubt: known.is_none() || class.starts_with("RegionServer"),
            is_hang_up: false,
            message: format!("{server} answered {class}: {text}"),
            kind: if known.is_none() || known == Some(Remedy::Fail) { Error::Remote } else { Error::Unavailable },
            class,
        }
    }

    /// An exception inside a reply, which comes without the flag against retries.
    pub fn carried(server: &Endpoint, exception: &Object) -> Self {
        Self::thrown(server, &exception.class, exception.state(), false)
    }

    pub fn is(&self, class: &str) -> bool {
        self.class == class
    }

    pub fn needs_new_location(&self) -> bool {
        matches!(self.remedy, Remedy::Relocate | Remedy::FindRegion)
    }

    pub fn into_error(self, task: &Task) -> Error {
        let described = || format!("cannot {}: {}", task.action, self.message);
        let namespace = task.namespace.as_deref().or(task.table.as_ref().map(TableName::namespace));
        match (self.class.as_str(), &task.table, namespace, &task.snapshot) {
            ("TableNotFoundException", Some(table), ..) => missing_table(table),
            ("TableExistsException", Some(table), ..) => Error::AlreadyExists(format!("HBase table {table}")),
            ("TableNotEnabledException", Some(table), ..) => disabled_table(table),
            ("TableNotDisabledException", Some(table), ..) => {
                Error::Invalid(format!("HBase table {table} is not disabled"))
            }
            ("NamespaceNotFoundException", _, Some(name), _) => Error::NotFound(format!("HBase namespace {name}")),
            ("NamespaceExistException", _, Some(name), _) => Error::AlreadyExists(format!("HBase namespace {name}")),
            ("SnapshotDoesNotExistException", .., Some(name)) => Error::NotFound(format!("snapshot {name}")),
            ("SnapshotExistsException", .., Some(name)) => Error::AlreadyExists(format!("snapshot {name}")),
            ("AccessDeniedException", ..) => Error::Denied(described()),
            ("RowTooBigException" | "RequestTooBigException" | "SpaceLimitingException", ..) => {
                Error::Limit(described())
            }
            _ => match (self.kind)(described()) {
                // It names a feature, and is no sentence.
                Error::Unsupported(_) => Error::Unsupported(self.message),
                error => error,
            },
        }
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::fatal(Error::Internal, error.to_string())
    }
}

pub fn missing_table(table: &TableName) -> Error {
    Error::NotFound(format!("HBase table {table}"))
}

pub fn disabled_table(table: &TableName) -> Error {
    Error::Unavailable(format!("HBase table {table} is disabled"))
}

/// What the client was asked to do, for its errors to name.
#[derive(Clone, Default)]
pub struct Task {
    /// Completes "cannot …".
    pub action: String,
    pub table: Option<TableName>,
    pub namespace: Option<String>,
    pub snapshot: Option<String>,
}

impl Task {
    pub fn new(action: impl Into<String>) -> Self {
        Self { action: action.into(), ..Self::default() }
    }

    pub fn on_table(verb: &str, table: &TableName) -> Self {
        Self { table: Some(table.clone()), ..Self::new(format!("{verb} HBase table {table}")) }
    }

    pub fn on_namespace(verb: &str, name: &str) -> Self {
        Self { namespace: Some(name.into()), ..Self::new(format!("{verb} HBase namespace {name}")) }
    }

    pub fn on_snapshot(verb: &str, name: &str, table: Option<&TableName>) -> Self {
        Self { table: table.cloned(), snapshot: Some(name.into()), ..Self::new(format!("{verb} snapshot {name}")) }
    }
}

/// The wire carries only the concrete class, so subclasses are listed by name.
fn remedy(class: &str, text: &str) -> Option<Remedy> {
    const BUSY_PAUSE: Duration = Duration::from_millis(100);
    Some(match class {
        "NotServingRegionException" | "RegionMovedException" | "RegionOpeningException" | "WrongRegionException" => {
            Remedy::FindRegion
        }
        "RegionServerStoppedException"
        | "RegionServerAbortedException"
        | "ServerNotRunningYetException"
        | "PleaseHoldException"
        | "MasterNotRunningException"
        | "MasterStoppedException" => Remedy::Relocate,
        // These four come flagged against retries, which holds only for the same scanner.
        "UnknownScannerException" | "ScannerResetException" | "OutOfOrderScannerNextException" | "LeaseException" => {
            Remedy::Repeat
        }
        "MultiActionResultTooLarge" | "RegionInRecoveryException" => Remedy::Repeat,
        "SnapshotCreationException" if text.contains("already running") => Remedy::Repeat,
        "RegionTooBusyException" | "CallQueueTooBigException" | "CallDroppedException" | "ServerTooBusyException" => {
            Remedy::Yield(BUSY_PAUSE)
        }
        "RpcThrottlingException" | "ThrottlingException" => Remedy::Yield(demanded_wait(text).max(BUSY_PAUSE)),
        "TableNotFoundException"
        | "TableNotEnabledException"
        | "TableNotDisabledException"
        | "TableExistsException"
        | "NamespaceNotFoundException"
        | "NamespaceExistException"
        | "SnapshotDoesNotExistException"
        | "SnapshotExistsException"
        | "NoSuchColumnFamilyException"
        | "AccessDeniedException"
        | "FailedSanityCheckException"
        | "InvalidLabelException"
        | "RowTooBigException"
        | "RequestTooBigException"
        | "SpaceLimitingException"
        | "QuotaExceededException"
        | "ConstraintException"
        | "CoprocessorException"
        | "CorruptHFileException"
        | "UnknownRegionException"
        | "IllegalArgumentIOException"
        | "IllegalArgumentException"
        | "UnsupportedOperationException"
        | "FatalConnectionException"
        | "DoNotRetryRegionException"
        | "DoNotRetryIOException" => Remedy::Fail,
        _ => return None,
    })
}

/// Reads the end of a throttling message, as in "… - wait 1mins, 2sec, 300ms".
fn demanded_wait(text: &str) -> Duration {
    let wait = text.rsplit_once("wait ").map_or("", |(_, wait)| wait);
    let seconds = wait.split(',').filter_map(|part| {
        let units = [("hrs", 3600.0), ("mins", 60.0), ("sec", 1.0), ("ms", 0.001)];
        units.iter().find_map(|(unit, seconds)| Some(part.trim().strip_suffix(unit)?.parse::<f64>().ok()? * seconds))
    });
    Duration::try_from_secs_f64(seconds.sum()).unwrap_or_default()
}

/// The message and the last cause of a stack trace, cut short and safe to print.
pub fn summary(class: &str, trace: &[u8]) -> String {
    const SHOWN: usize = 300;
    let trace = String::from_utf8_lossy(trace);
    let shown = |line: &str| {
        let printable = line.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
        printable.take(SHOWN).chain(line.trim().chars().nth(SHOWN).map(|_| '…')).collect::<String>()
    };
    let mut first = trace.lines().next().unwrap_or_default();
    while let Some(rest) = first.strip_prefix(class).and_then(|rest| rest.strip_prefix(": ")) {
        first = rest;
    }
    match trace.lines().rev().find_map(|line| line.strip_prefix("Caused by: ")).filter(|&cause| !first.contains(cause))
    {
        Some(cause) => format!("{} (caused by {})", shown(first), shown(cause)),
        None => shown(first),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn thrown(class: &str, text: &str, do_not_retry: bool) -> Failure {
        let class = format!("org.apache.hadoop.hbase.{class}");
        let trace = format!("{class}: {text}\n\tat Somewhere.java:1");
        Failure::thrown(&Endpoint { host: "rs".into(), port: 1 }, &class, trace.as_bytes(), do_not_retry)
    }

    #[test]
    fn the_class_outranks_the_flag() {
        assert_eq!(thrown("UnknownScannerException", "", true).remedy, Remedy::Repeat);
        assert_eq!(thrown("regionserver.NoSuchColumnFamilyException", "", false).remedy, Remedy::Fail);
        assert_eq!(thrown("NovelException", "", true).remedy, Remedy::Fail);
        assert_eq!(thrown("NovelException", "", false).remedy, Remedy::Relocate);
    }

    #[test]
    fn a_throttled_call_waits_as_told() {
        let failure =
            thrown("quotas.RpcThrottlingException", "request size limit exceeded - wait 1mins, 2.5sec", false);
        assert_eq!(failure.remedy, Remedy::Yield(Duration::from_millis(62_500)));
    }

    #[test]
    fn errors_name_the_table_and_spill_little() {
        let task = Task::on_table("read", &"ns:t".parse().unwrap());
        let error = thrown("TableNotFoundException", "ns:t", true).into_error(&task);
        assert_eq!(error.to_string(), "HBase table ns:t does not exist");
        let message = thrown("DoNotRetryIOException", &"\x1b[2J".repeat(999), true).into_error(&task).to_string();
        assert!(message.starts_with("cannot read HBase table ns:t: rs:1 answered DoNotRetryIOException: "));
        assert!(message.len() < 400 && !message.contains('\x1b'));
    }
}
