//! Binds HiveQL queries to DataFusion's logical plans, with Hive's semantics.
//!
//! Every expression is bound with its [`HiveType`](skep_types::HiveType) and every conversion is explicit, so the
//! plans need none of DataFusion's analysis. Run them in the session that [`session_state`] makes.

mod aggregates;
mod bind;
mod catalog;
mod error;
mod fetch;
mod kernel;
mod plans;
mod row_expression;
mod session;
mod transform;
mod typed;

use datafusion::logical_expr::LogicalPlan;
use skep_functions::Context;
use skep_hiveql::SqlResult;
use skep_hiveql::ast::Query;
use skep_types::{BadValues, Field};

use crate::bind::Binder;
pub use crate::catalog::{Catalog, Resolved, Table, View};
pub use crate::error::{from_datafusion, to_datafusion};
pub use crate::kernel::{HiveFunction, Operation};
pub use crate::row_expression::RowExpression;
pub use crate::session::session_state;

/// The stack that a thread needs to plan and run the deepest query that the parser accepts, even in a debug build.
pub const STACK_BYTES: usize = 64 << 20;

pub struct Planned {
    /// Its fields match `columns` by position. Their names and nullability are DataFusion's own.
    pub plan: LogicalPlan,
    /// Names may repeat.
    pub columns: Vec<Field>,
    /// What `hive.cli.print.header` prints: as in `columns`, but `table.column` for those written so or from a `*`.
    pub headers: Vec<String>,
}

/// Where an INSERT puts its rows.
pub struct InsertInto<'a> {
    /// For messages.
    pub table: &'a str,
    pub columns: &'a [Field],
    /// For each column of the query, its index in `columns`. The others are NULL.
    pub filled: &'a [usize],
    pub bad_values: &'a BadValues,
}

pub fn plan_query(query: &Query, catalog: &dyn Catalog, context: &Context) -> SqlResult<Planned> {
    Binder::new(catalog, context).plan_query(query)
}

/// The plan yields exactly the target's columns. A value that does not fit goes to the target's `bad_values`; those
/// of a VALUES clause do so now.
pub fn plan_insert(query: &Query, target: &InsertInto, catalog: &dyn Catalog, context: &Context) -> SqlResult<Planned> {
    Binder::new(catalog, context).plan_insert(query, target)
}

/// Hive lists these as functions. The binder builds them from their syntax.
const SYNTAX: [&str; 17] =
    ["!", "!=", "<", "<=", "<=>", "<>", "=", "==", ">", ">=", "and", "between", "case", "in", "not", "or", "when"];

/// Every function and operator that a query can use, sorted.
pub fn function_names() -> Vec<&'static str> {
    let mut names = skep_functions::function_names();
    names.extend(bind::SPECIAL_FORMS.iter().chain(&bind::WINDOW_FUNCTIONS).chain(&aggregates::NAMES).chain(&SYNTAX));
    names.sort_unstable();
    names.dedup();
    names
}
