use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array, new_empty_array, new_null_array};
use serde::{Deserialize, Serialize};
use skep_model::{Error, Result};
use skep_types::HiveType;

use crate::batch::Batch;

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

    /// A row's index, masked with this, is its place in [`Self::inner`].
    pub(crate) fn mask(&self) -> usize {
        if matches!(self, Self::Array(_)) { usize::MAX } else { 0 }
    }

    /// One element for each row.
    pub fn expand(&self, rows: usize) -> Result<ArrayRef> {
        match self {
            Self::Scalar(one) if rows != 1 => {
                arrow::compute::take(one, &UInt32Array::from(vec![0; rows]), None).map_err(Error::internal)
            }
            _ => Ok(self.inner().clone()),
        }
    }
}

type Kernel = dyn Fn(Batch) -> Result<ArrayRef> + Send + Sync;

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
        kernel: impl Fn(Batch) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { argument_types, result, volatile: false, kernel: Arc::new(kernel) }
    }

    pub(crate) fn always_null(argument_types: Vec<HiveType>, result: HiveType) -> Self {
        Self::new(argument_types, result, |batch| Ok(new_null_array(&batch.result.to_arrow(), batch.rows)))
    }

    pub(crate) fn into_volatile(self) -> Self {
        Self { volatile: true, ..self }
    }

    /// Returns `rows` values of the Arrow type of [`Self::result`].
    pub fn evaluate(&self, arguments: &[Value], rows: usize) -> Result<ArrayRef> {
        if rows == 0 {
            return Ok(new_empty_array(&self.result.to_arrow()));
        }
        if rows > 1 && !self.volatile && arguments.iter().all(|value| matches!(value, Value::Scalar(_))) {
            return Value::Scalar(self.evaluate(arguments, 1)?).expand(rows);
        }
        (self.kernel)(Batch::new(arguments, rows, &self.result))
    }
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Bound({:?} -> {})", self.argument_types, self.result)
    }
}
