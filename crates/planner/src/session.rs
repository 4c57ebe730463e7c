use std::sync::Arc;

use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::optimizer::{self as rules, OptimizerRule};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::prelude::SessionConfig;

/// A session that runs this crate's plans. `physical_rules` run after DataFusion's own.
///
/// Rows are never dealt round-robin, so a scan, filter, projection or UNION ALL keeps each partition's order.
pub fn session_state(
    config: SessionConfig,
    runtime: Arc<RuntimeEnv>,
    physical_rules: Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>>,
) -> SessionState {
    let config = config.with_round_robin_repartition(false).with_create_default_catalog_and_schema(false);
    let builder = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        .with_analyzer_rules(Vec::new())
        .with_optimizer_rules(optimizer_rules());
    physical_rules.into_iter().fold(builder, SessionStateBuilder::with_physical_optimizer_rule).build()
}

/// DataFusion's, in its order, less those for nodes that the binder never makes.
fn optimizer_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    vec![
        Arc::new(rules::optimize_unions::OptimizeUnions::new()),
        Arc::new(rules::simplify_expressions::SimplifyExpressions::new()),
        Arc::new(rules::extract_equijoin_predicate::ExtractEquijoinPredicate::new()),
        Arc::new(rules::eliminate_duplicated_expr::EliminateDuplicatedExpr::new()),
        Arc::new(rules::eliminate_filter::EliminateFilter::new()),
        Arc::new(rules::eliminate_cross_join::EliminateCrossJoin::new()),
        Arc::new(rules::eliminate_limit::EliminateLimit::new()),
        Arc::new(rules::propagate_empty_relation::PropagateEmptyRelation::new()),
        Arc::new(rules::eliminate_outer_join::EliminateOuterJoin::new()),
        Arc::new(rules::push_down_limit::PushDownLimit::new()),
        Arc::new(rules::push_down_filter::PushDownFilter::new()),
        Arc::new(rules::single_distinct_to_groupby::SingleDistinctToGroupBy::new()),
        Arc::new(rules::common_subexpr_eliminate::CommonSubexprEliminate::new()),
        Arc::new(rules::optimize_projections::OptimizeProjections::new()),
    ]
}
