use std::io;

use arrow::error::ArrowError;
use datafusion::common::DataFusionError;
use skep_model::{Error, Result};

/// Carries one of our errors through DataFusion.
pub fn to_datafusion(error: Error) -> DataFusionError {
    DataFusionError::External(Box::new(error))
}

/// Recovers an error that [`to_datafusion`] wrapped, or sorts one of DataFusion's own.
pub fn from_datafusion(error: DataFusionError) -> Error {
    match error.find_root() {
        DataFusionError::External(cause) if let Some(ours) = cause.downcast_ref() => copy(ours),
        DataFusionError::ResourcesExhausted(message) => Error::Limit(format!(
            "the query needs more memory or spill space; raise skep.memory.limit\n  {}",
            message.lines().last().unwrap_or_default()
        )),
        DataFusionError::NotImplemented(feature) => Error::Unsupported(format!("this query ({feature})")),
        DataFusionError::IoError(source) => Error::Io { action: "run the query".into(), source: copy_io(source) },
        DataFusionError::ArrowError(cause, _) if matches!(**cause, ArrowError::OffsetOverflowError(_)) => {
            Error::Limit("one column of a batch of rows is larger than 2 GiB".into())
        }
        root => Error::internal(root.message()),
    }
}

/// DataFusion shares an error among the partitions that wait for it, so it cannot be moved out.
fn copy(error: &Error) -> Error {
    match error {
        Error::Invalid(text) => Error::Invalid(text.clone()),
        Error::Unsupported(text) => Error::Unsupported(text.clone()),
        Error::BadValue(text) => Error::BadValue(text.clone()),
        Error::Corrupt { file, offset, problem } => Error::corrupt(file, *offset, problem),
        Error::NotFound(text) => Error::NotFound(text.clone()),
        Error::AlreadyExists(text) => Error::AlreadyExists(text.clone()),
        Error::Denied(text) => Error::Denied(text.clone()),
        Error::Limit(text) => Error::Limit(text.clone()),
        Error::Unavailable(text) => Error::Unavailable(text.clone()),
        Error::Remote(text) => Error::Remote(text.clone()),
        Error::Io { action, source } => Error::Io { action: action.clone(), source: copy_io(source) },
        Error::Cancelled => Error::Cancelled,
        Error::Internal(text) => Error::Internal(text.clone()),
    }
}

fn copy_io(error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), error.to_string())
}

pub(crate) trait Planning<T> {
    /// Turns the result of a call to DataFusion or Arrow into one of ours.
    fn planned(self) -> Result<T>;
}

impl<T, E: Into<DataFusionError>> Planning<T> for Result<T, E> {
    fn planned(self) -> Result<T> {
        self.map_err(|error| from_datafusion(error.into()))
    }
}
