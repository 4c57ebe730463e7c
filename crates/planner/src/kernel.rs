//! The one kind of scalar function in our plans.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, ArrowPrimitiveType, AsArray, new_null_array};
use arrow::datatypes::{DataType, Float32Type, Float64Type};
use datafusion::common::Result as DataFusionResult;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use itertools::Itertools;
use skep_functions::Value;
use skep_model::Result;
use skep_types::HiveType;

use crate::to_datafusion;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A function or operator, by the name that [`skep_functions::bind`] knows.
    Call(String),
    /// CAST, written or implied.
    Cast,
    /// The strict cast of an INSERT into the column that this names.
    Store(String),
    /// A step that only the planner has, such as the last one of an aggregate.
    Internal(&'static str),
}

pub(crate) type Kernel = Arc<dyn Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync>;

/// A kernel that is bound to its argument types. Its constants are also among the arguments of its call.
#[derive(Clone)]
pub struct HiveFunction {
    pub operation: Operation,
    pub argument_types: Vec<HiveType>,
    pub result: HiveType,
    name: String,
    signature: Signature,
    kernel: Kernel,
}

impl HiveFunction {
    /// The function that `expr` calls, and its arguments.
    pub fn of(expr: &Expr) -> Option<(&Self, &[Expr])> {
        let Expr::ScalarFunction(call) = expr else { return None };
        Some((call.func.inner().downcast_ref()?, &call.args))
    }

    pub(crate) fn new(operation: Operation, argument_types: Vec<HiveType>, result: HiveType, kernel: Kernel) -> Self {
        let name = match &operation {
            Operation::Call(name) => name.clone(),
            Operation::Cast => format!("cast<{result}>"),
            Operation::Store(_) => format!("store<{result}>"),
            Operation::Internal(name) => (*name).to_owned(),
        };
        let signature = match argument_types.len() {
            0 => Signature::nullary(Volatility::Immutable),
            count => Signature::any(count, Volatility::Immutable),
        };
        Self { operation, argument_types, result, name, signature, kernel }
    }

    pub(crate) fn volatile(mut self, volatile: bool) -> Self {
        self.signature.volatility = if volatile { Volatility::Volatile } else { Volatility::Immutable };
        self
    }

    pub(crate) fn is_volatile(&self) -> bool {
        self.signature.volatility == Volatility::Volatile
    }

    pub(crate) fn call(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::new_from_impl(self).call(arguments)
    }

    pub(crate) fn evaluate(&self, arguments: &[Value], rows: usize) -> Result<ArrayRef> {
        let values = (self.kernel)(arguments, rows)?;
        Ok(match values.data_type() {
            DataType::Float32 => one_nan::<Float32Type>(values, f32::is_nan, f32::NAN),
            DataType::Float64 => one_nan::<Float64Type>(values, f64::is_nan, f64::NAN),
            _ => values,
        })
    }

    fn identity(&self) -> (&Operation, &[HiveType], &HiveType) {
        (&self.operation, &self.argument_types, &self.result)
    }
}

/// Java has one NaN, above every number. Arrow orders by bits, and the NaN that a processor makes may be negative.
fn one_nan<T: ArrowPrimitiveType>(array: ArrayRef, is_nan: impl Fn(T::Native) -> bool, nan: T::Native) -> ArrayRef {
    let numbers = array.as_primitive::<T>();
    if !numbers.values().iter().fold(false, |found, &number| found | is_nan(number)) {
        return array;
    }
    Arc::new(numbers.unary::<_, T>(|number| if is_nan(number) { nan } else { number }))
}

/// Lets a kernel of the planner's see every argument as a whole column.
pub(crate) fn on_columns(kernel: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static) -> Kernel {
    Arc::new(move |values, rows| kernel(&values.iter().map(|value| value.expand(rows)).collect::<Result<Vec<_>>>()?))
}

impl ScalarUDFImpl for HiveFunction {
    fn name(&self) -> &str {
        &self.name
    }

    /// Different calls need different names. The default spells out nested calls, which is slow for deep ones.
    fn schema_name(&self, arguments: &[Expr]) -> DataFusionResult<String> {
        let short = |argument: &Expr| match argument {
            Expr::Column(_) | Expr::Literal(..) => argument.to_string(),
            nested => format!("#{:x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(nested)),
        };
        Ok(format!("{}({})", self.name, arguments.iter().map(short).join(",")))
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> DataFusionResult<DataType> {
        Ok(self.result.to_arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        let value = |(position, argument): (usize, ColumnarValue)| match argument {
            // To learn whether a join's condition rejects NULL, the optimizer passes a column that has no type.
            ColumnarValue::Array(array)
                if array.data_type().is_null()
                    && let Some(ty) = self.argument_types.get(position) =>
            {
                Ok(Value::Array(new_null_array(&ty.to_arrow(), array.len())))
            }
            ColumnarValue::Array(array) => Ok(Value::Array(array)),
            ColumnarValue::Scalar(scalar) => scalar.to_array().map(Value::Scalar),
        };
        let arguments = call.args.into_iter().enumerate().map(value).collect::<DataFusionResult<Vec<_>>>()?;
        self.evaluate(&arguments, call.number_rows).map(ColumnarValue::Array).map_err(to_datafusion)
    }
}

impl PartialEq for HiveFunction {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for HiveFunction {}

impl Hash for HiveFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for HiveFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity().fmt(f)
    }
}
