//! Expressions with their Hive types. Constants fold as they are built, since functions bind to constant arguments.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::Schema;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{Case, Expr, lit};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use skep_functions::{Argument, Bound, Context, Value};
use skep_model::{Error, Result};
use skep_types::HiveType;

use crate::error::Planning;
use crate::kernel::{HiveFunction, Operation, on_columns};

#[derive(Clone, Debug)]
pub(crate) struct Typed {
    pub expr: Expr,
    pub ty: HiveType,
}

impl Typed {
    pub fn new(expr: Expr, ty: HiveType) -> Self {
        Self { expr, ty }
    }

    pub fn null(ty: HiveType) -> Result<Self> {
        Ok(Self::new(lit(ScalarValue::try_from(ty.to_arrow()).planned()?), ty))
    }

    pub fn string(text: &str) -> Self {
        Self::new(lit(text), HiveType::String)
    }

    /// One of DataFusion's own operators, over operands that already agree in type.
    pub fn native(expr: Expr, ty: HiveType) -> Self {
        let stop_at_variable = |child: &Expr| {
            Ok(if matches!(child, Expr::Literal(..)) { TreeNodeRecursion::Continue } else { TreeNodeRecursion::Stop })
        };
        let is_constant = expr.apply_children(stop_at_variable).is_ok_and(|ended| ended != TreeNodeRecursion::Stop);
        let folded = is_constant.then(|| evaluate(&expr).ok()).flatten();
        Self::new(folded.map_or(expr, lit), ty)
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::native(expr, HiveType::Boolean)
    }

    pub fn constant(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    pub fn cast(self, to: &HiveType, context: &Context) -> Result<Self> {
        match (&self.ty, to) {
            (from, to) if from == to => Ok(self),
            (HiveType::Void, _) => Self::null(to.clone()),
            (HiveType::Varchar(_) | HiveType::Char(_), HiveType::String) => Ok(Self::new(self.expr, HiveType::String)),
            (from, to) => Ok(Self::bound(Operation::Cast, skep_functions::cast(from, to, context)?, vec![self])),
        }
    }

    /// Calls one of Hive's functions or operators.
    pub fn call(name: &str, arguments: Vec<Self>, context: &Context) -> Result<Self> {
        let describe = |argument: &Self| {
            let constant = argument.constant().map(ScalarValue::to_array).transpose().planned()?;
            Ok(Argument { ty: argument.ty.clone(), constant })
        };
        let bound = skep_functions::bind(name, &arguments.iter().map(describe).collect::<Result<Vec<_>>>()?, context)?;
        let converted = arguments.into_iter().zip(&bound.argument_types).map(|(value, ty)| value.cast(ty, context));
        let arguments = converted.collect::<Result<_>>()?;
        Ok(Self::bound(Operation::Call(name.to_owned()), bound, arguments))
    }

    pub fn field(self, name: &str, context: &Context) -> Result<Self> {
        Self::call(".", vec![self, Self::string(name)], context)
    }

    pub fn bound(operation: Operation, bound: Bound, arguments: Vec<Self>) -> Self {
        let (types, result, volatile) = (bound.argument_types.clone(), bound.result.clone(), bound.volatile);
        let kernel = Arc::new(move |values: &[Value], rows| bound.evaluate(values, rows));
        Self::apply(HiveFunction::new(operation, types, result, kernel).volatile(volatile), arguments)
    }

    /// Calls a kernel of the planner's own. Kernels of one name and the same types must do the same.
    pub fn internal(
        name: &'static str,
        arguments: Vec<Self>,
        result: HiveType,
        kernel: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let types = arguments.iter().map(|argument| argument.ty.clone()).collect();
        Self::apply(HiveFunction::new(Operation::Internal(name), types, result, on_columns(kernel)), arguments)
    }

    /// A constant call that fails is left to fail when it runs, which in a branch of CASE may be never.
    fn apply(function: HiveFunction, arguments: Vec<Self>) -> Self {
        let ty = function.result.clone();
        let fold = || {
            let constant = |argument: &Self| argument.constant()?.to_array().ok().map(Value::Scalar);
            let constants = arguments.iter().map(constant).collect::<Option<Vec<_>>>()?;
            ScalarValue::try_from_array(&function.evaluate(&constants, 1).ok()?, 0).ok()
        };
        match if function.is_volatile() { None } else { fold() } {
            Some(value) => Self::new(lit(value), ty),
            None => Self::new(function.call(arguments.into_iter().map(|argument| argument.expr).collect()), ty),
        }
    }

    /// Converts the values to the one type that `meet` finds for them. `what` names them in the error.
    pub fn unify(
        values: Vec<Self>,
        meet: fn(&HiveType, &HiveType) -> Option<HiveType>,
        what: &str,
        context: &Context,
    ) -> Result<(Vec<Expr>, HiveType)> {
        let ty = meeting_type(values.iter().map(|value| &value.ty), meet, what)?;
        let exprs = values.into_iter().map(|value| Ok(value.cast(&ty, context)?.expr)).collect::<Result<_>>()?;
        Ok((exprs, ty))
    }
}

pub(crate) fn meeting_type<'t>(
    mut types: impl Iterator<Item = &'t HiveType>,
    meet: fn(&HiveType, &HiveType) -> Option<HiveType>,
    what: &str,
) -> Result<HiveType> {
    types.try_fold(HiveType::Void, |so_far, ty| {
        meet(&so_far, ty).ok_or_else(|| Error::Invalid(format!("{what} have no common type: {so_far} and {ty}")))
    })
}

/// A searched CASE, NULL where no branch applies and `otherwise` is absent.
pub(crate) fn case(branches: impl IntoIterator<Item = (Expr, Expr)>, otherwise: Option<Expr>) -> Expr {
    let branches = branches.into_iter().map(|(when, then)| (Box::new(when), Box::new(then))).collect();
    Expr::Case(Case::new(None, branches, otherwise.map(Box::new)))
}

pub(crate) fn compile(expr: &Expr, schema: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
    create_physical_expr(expr, schema, &ExecutionProps::new(), &PhysicalPlanningContext::default()).planned()
}

/// The value of an expression that reads no column.
pub(crate) fn evaluate(expr: &Expr) -> Result<ScalarValue> {
    if let Some(value) = expr.as_literal() {
        return Ok(value.clone());
    }
    let value = compile(expr, &DFSchema::empty())?.evaluate(&one_row()).planned()?;
    ScalarValue::try_from_array(&value.into_array(1).planned()?, 0).planned()
}

pub(crate) fn one_row() -> RecordBatch {
    let options = RecordBatchOptions::new().with_row_count(Some(1));
    RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &options).expect("a row count is given")
}
