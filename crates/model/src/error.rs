use std::fmt::Display;
use std::io;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, sorted by what the caller should do next. Messages are whole sentences for the user, in lower case.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The statement, a setting or an argument is wrong.
    #[error("{0}")]
    Invalid(String),
    /// A valid request that skep cannot honour. Holds the name of the feature.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A cell, field or inserted value does not fit its type.
    #[error("{0}")]
    BadValue(String),
    /// Stored bytes are damaged.
    #[error("{file} is damaged at offset {offset}: {problem}")]
    Corrupt { file: String, offset: u64, problem: String },
    /// Holds what is missing, such as "table ns:t".
    #[error("{0} does not exist")]
    NotFound(String),
    /// Holds what is in the way, such as "table ns:t".
    #[error("{0} already exists")]
    AlreadyExists(String),
    /// The user lacks a right.
    #[error("{0}")]
    Denied(String),
    /// A stated limit of size, memory or disk was reached.
    #[error("{0}")]
    Limit(String),
    /// A server or a lock was not to be had in time. Trying later may work.
    #[error("{0}")]
    Unavailable(String),
    /// A server refused the request.
    #[error("{0}")]
    Remote(String),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("the statement was cancelled")]
    Cancelled,
    /// A broken invariant in skep or a library.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    pub fn corrupt(file: impl Display, offset: u64, problem: impl Display) -> Self {
        Self::Corrupt { file: file.to_string(), offset, problem: problem.to_string() }
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        if error.is_cancelled() { Self::Cancelled } else { Self::internal(error) }
    }
}

/// Says what was being done when an I/O call failed.
pub trait IoContext<T> {
    /// `action` completes "cannot …", as in `open /a/b`.
    fn or_cannot(self, action: impl FnOnce() -> String) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn or_cannot(self, action: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|source| Error::Io { action: action(), source })
    }
}
