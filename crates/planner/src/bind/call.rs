use datafusion::logical_expr::{Expr, Operator};
use skep_hiveql::{SqlResult, ast};
use skep_model::{Error, Result};

use super::compare::connect;
use super::scope::{Clause, Column};
use super::{Binder, Scope, WINDOW_FUNCTIONS, compare, inside};
use crate::aggregates::{self, AggregateCall};
use crate::typed::Typed;

/// Functions that are bound here, and not as kernels.
pub(crate) const SPECIAL_FORMS: [&str; 14] = [
    "coalesce",
    "grouping",
    "if",
    "isfalse",
    "isnotfalse",
    "isnotnull",
    "isnottrue",
    "isnull",
    "istrue",
    "like",
    "likeall",
    "likeany",
    "nullif",
    "nvl",
];

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &ast::Call, scope: &mut Scope) -> SqlResult<Typed> {
        let (name, span) = (&call.name.to_string(), call.name.span);
        if let Some(class) = self.catalog.java_class(name) {
            return Err(span.unsupported(format!("the Java function {name} ({class})")));
        }
        if let Some(window) = &call.over {
            return self.window_call(call, window, scope);
        }
        if aggregates::NAMES.contains(&name.as_str()) {
            return self.aggregate_call(call, scope);
        }
        let misuse = match () {
            _ if aggregates::REFUSED.contains(&name.as_str()) => {
                return Err(span.unsupported(format!("function {name}")));
            }
            _ if WINDOW_FUNCTIONS.contains(&name.as_str()) => Some("needs an OVER clause"),
            _ if skep_functions::is_table_function(name) => {
                Some("makes rows, so it must be alone in the select list or in a LATERAL VIEW")
            }
            _ if call.distinct || call.star => Some("is not an aggregate, so it takes neither DISTINCT nor *"),
            _ => None,
        };
        if let Some(misuse) = misuse {
            return Err(span.invalid(format!("{name} {misuse}")));
        }
        if name == "grouping" {
            let keys = scope.within(Clause::plain("grouping()"), |scope| self.exprs(&call.args, scope))?;
            let grouping = scope.grouping.filter(|_| scope.clause.aggregates);
            return Ok(grouping.ok_or_else(|| span.invalid("grouping() needs GROUP BY"))?.absence_bits(&keys)?);
        }
        let arguments = self.exprs(&call.args, scope)?;
        match self.catalog.find_macro(name) {
            Some(definition) => self.expand_macro(&definition, arguments, call),
            None => Ok(self.scalar_call(name, arguments)?),
        }
    }

    fn scalar_call(&self, name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
        let test = |test: fn(Expr) -> Expr, arguments| {
            let [value] = exactly(name, arguments)?;
            Ok(Typed::boolean(test(if name.ends_with("null") { value.expr } else { self.as_condition(value)? })))
        };
        match name {
            "isnull" => test(Expr::is_null, arguments),
            "isnotnull" => test(Expr::is_not_null, arguments),
            "istrue" => test(Expr::is_true, arguments),
            "isnottrue" => test(Expr::is_not_true, arguments),
            "isfalse" => test(Expr::is_false, arguments),
            "isnotfalse" => test(Expr::is_not_false, arguments),
            "if" => {
                let [condition, then, otherwise] = exactly(name, arguments)?;
                self.choose(None, vec![self.as_condition(condition)?], vec![then, otherwise])
            }
            "nullif" => exactly(name, arguments).and_then(|[value, other]| self.null_if(value, other)),
            "nvl" => self.coalesce(exactly::<2>(name, arguments)?.into()),
            "like" => exactly(name, arguments).and_then(|[value, pattern]| compare::like(value, pattern, self.context)),
            "coalesce" | "likeany" | "likeall" if arguments.is_empty() => {
                Err(Error::Invalid(format!("{name} needs arguments")))
            }
            "coalesce" => self.coalesce(arguments),
            "likeany" | "likeall" => {
                let value = arguments.remove(0);
                let like = |pattern| Ok(compare::like(value.clone(), pattern, self.context)?.expr);
                let matches = arguments.into_iter().map(like).collect::<Result<_>>()?;
                Ok(connect(matches, if name == "likeany" { Operator::Or } else { Operator::And }))
            }
            _ => Typed::call(name, arguments, self.context),
        }
    }

    fn aggregate_call(&mut self, call: &ast::Call, scope: &mut Scope) -> SqlResult<Typed> {
        if !scope.clause.aggregates {
            return Err(call
                .name
                .span
                .invalid(format!("the aggregate {} cannot be in {}", call.name, scope.clause.name)));
        }
        let arguments = scope.within(Clause::plain("another aggregate"), |scope| self.exprs(&call.args, scope))?;
        let order = scope.input.map_or(&[][..], |input| &input.order);
        let summed = arguments.first().map(|argument| (argument.expr.clone(), call.distinct));
        let follows_sum = summed.as_ref().is_some_and(|summed| scope.sums.contains(summed));
        scope.sums.extend(summed.filter(|_| call.name.name == "sum"));
        Ok(AggregateCall { call, order, follows_sum, place: &Expr::AggregateFunction, context: self.context }
            .bind(arguments)?)
    }

    fn expand_macro(
        &mut self,
        definition: &ast::CreateMacro,
        arguments: Vec<Typed>,
        call: &ast::Call,
    ) -> SqlResult<Typed> {
        let (name, span) = (&definition.name.name, call.name.span);
        if arguments.len() != definition.parameters.len() {
            return Err(wrong_count(name, definition.parameters.len(), arguments.len()).into());
        }
        let parameters = definition.parameters.iter().zip(arguments);
        let parameters =
            parameters.map(|(field, value)| Ok(Column::new(&field.name, value.cast(&field.ty, self.context)?)));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        let body =
            self.expand(span, |binder| binder.expr(&definition.body, &mut Scope::over_columns(&parameters, "a macro")));
        inside(body, &format!("macro {name}"), span)
    }
}

fn exactly<const N: usize>(name: &str, arguments: Vec<Typed>) -> Result<[Typed; N]> {
    arguments.try_into().map_err(|given: Vec<_>| wrong_count(name, N, given.len()))
}

fn wrong_count(name: &str, wanted: usize, given: usize) -> Error {
    Error::Invalid(format!("{name} takes {wanted} argument{}, not {given}", if wanted == 1 { "" } else { "s" }))
}
