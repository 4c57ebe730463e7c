//! CASE and its short forms.

use arrow::compute::is_not_null;
use arrow::compute::kernels::zip::zip;
use datafusion::logical_expr::{Case, Expr};
use skep_functions::common_type;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::{self, Comparison};
use skep_model::Result;
use skep_types::HiveType;

use super::{Binder, Scope, compare};
use crate::error::Planning;
use crate::typed::Typed;

impl Binder<'_> {
    pub(super) fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        scope: &mut Scope,
    ) -> SqlResult<Typed> {
        let whens = branches.iter().map(|(when, _)| when);
        let (operand, whens) = match operand {
            Some(operand) => {
                let (operand, whens) = (self.expr(operand, scope)?, self.exprs(whens, scope)?);
                let (operand, whens) = compare::align(operand, whens, self.context)?;
                (Some(operand), whens)
            }
            None => (None, whens.map(|when| self.condition(when, scope)).collect::<SqlResult<_>>()?),
        };
        let results = self.exprs(branches.iter().map(|(_, then)| then).chain(otherwise), scope)?;
        Ok(self.choose(operand, whens, results)?)
    }

    /// A result beyond those of `whens` is the ELSE.
    pub(super) fn choose(&self, operand: Option<Expr>, whens: Vec<Expr>, results: Vec<Typed>) -> Result<Typed> {
        let (mut results, ty) = Typed::unify(results, common_type, "the results of this choice", self.context)?;
        if ty == HiveType::Void {
            return Typed::null(ty);
        }
        let otherwise = results.split_off(whens.len()).pop().map(Box::new);
        let branches = whens.into_iter().map(Box::new).zip(results.into_iter().map(Box::new)).collect();
        Ok(Typed::native(Expr::Case(Case::new(operand.map(Box::new), branches, otherwise)), ty))
    }

    pub(super) fn null_if(&self, value: Typed, other: Typed) -> Result<Typed> {
        let is_equal = compare::compare(value.clone(), Comparison::Eq, other, self.context)?;
        self.choose(None, vec![is_equal.expr], vec![Typed::null(HiveType::Void)?, value])
    }

    /// Not a CASE, which would compute each value twice.
    pub(super) fn coalesce(&self, values: Vec<Typed>) -> Result<Typed> {
        let (values, ty) = Typed::unify(values, common_type, "the arguments of coalesce", self.context)?;
        if ty == HiveType::Void {
            return Typed::null(ty);
        }
        let values = values.into_iter().map(|value| Typed::new(value, ty.clone())).collect();
        Ok(Typed::internal("coalesce", values, ty, |columns| {
            let fill = |so_far: arrow::array::ArrayRef, next| match so_far.null_count() {
                0 => Ok(so_far),
                _ => zip(&is_not_null(&so_far)?, &so_far, next),
            };
            columns[1..].iter().try_fold(columns[0].clone(), |so_far, next| fill(so_far, next)).planned()
        }))
    }
}
