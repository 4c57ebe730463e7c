use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use serde::{Deserialize, Serialize};
use skep_model::{Error, Result};
use skep_types::HiveType;

/// What a function may know of its statement. Fixed at planning, so that every worker gives the same answers.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Context {
    /// As Java names it, such as `UTC`, `Asia/Shanghai` or `GMT+8`.
    pub time_zone: String,
    pub now_millis: i64,
    pub user: String,
    pub database: String,
}

/// An argument as it is known at planning, before any conversion.
#[derive(Clone, Debug)]
pub struct Argument {
    pub ty: HiveType,
    /// The value of a constant, as an array of one element.
    pub constant: Option<ArrayRef>,
}

impl Argument {
    pub fn varying(ty: HiveType) -> Self {
        Self { ty, constant: None }
    }

    pub fn constant(ty: HiveType, value: ArrayRef) -> Self {
        Self { ty, constant: Some(value) }
    }
}

/// An argument's values in one batch.
#[derive(Clone, Debug)]
pub enum Value {
    Array(ArrayRef),
    /// One element that stands for every row.
    Scalar(ArrayRef),
}

impl Value {
    pub(crate) fn inner(&self) -> &ArrayRef {
        let (Self::Array(array) | Self::Scalar(array)) = self;
        array
    }

    /// One element for each row.
    pub(crate) fn expand(&self, rows: usize) -> Result<ArrayRef> {
        match self {
            Self::Scalar(one) if rows != 1 => {
                arrow::compute::take(one, &UInt32Array::from(vec![0; rows]), None).map_err(Error::internal)
            }
            _ => Ok(self.inner().clone()),
        }
    }
}

type Kernel = dyn Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync;

/// A function or operator, settled for one list of arguments.
#[derive(Clone)]
pub struct Bound {
    /// The caller must [`cast`](crate::cast) each argument to its type here.
    pub argument_types: Vec<HiveType>,
    pub result: HiveType,
    /// Whether two calls with the same arguments may differ.
    pub volatile: bool,
    kernel: Arc<Kernel>,
}

impl Bound {
    pub(crate) fn new(
        argument_types: Vec<HiveType>,
        result: HiveType,
        kernel: impl Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { argument_types, result, volatile: false, kernel: Arc::new(kernel) }
    }

    /// Returns `rows` values of the Arrow type of [`Self::result`].
    pub fn evaluate(&self, arguments: &[Value], rows: usize) -> Result<ArrayRef> {
        (self.kernel)(arguments, rows)
    }
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bound({:?} -> {})", self.argument_types, self.result)
    }
}
