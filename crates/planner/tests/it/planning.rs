//! What the engine relies on, besides the rows.

use std::sync::Arc;

use arrow::array::{AsArray, Int32Array, RecordBatch, StringArray};
use itertools::Itertools;
use skep_hiveql::parse_expr;
use skep_planner::RowExpression;
use skep_types::{Field, HiveType, arrow_schema};

use crate::tables::{Tables, context};

#[tokio::test]
async fn columns_have_hives_names_and_types() {
    let tables = Tables::new(1).await;
    let planned =
        tables.plan("SELECT r.*, who, s.a, id + 1L, 1.50, sum(amount) OVER () total FROM rich r, nest").unwrap();
    assert_eq!(planned.headers, ["r.who", "r.amount", "who", "a", "_c3", "_c4", "total"]);
    let types = planned.columns.iter().map(|column| &column.ty).join(" ");
    assert_eq!(types, "string decimal(8,2) string int bigint decimal(2,1) decimal(18,2)");
}

#[tokio::test]
async fn a_column_meets_constants_unconverted() {
    let tables = Tables::new(1).await;
    let sql =
        "SELECT id FROM emp WHERE '7' >= boss AND (name = concat('A', 'sh') OR name = 'a' OR name = 'b' OR name = 'c')";
    let plan = tables.session.optimize(&tables.plan(sql).unwrap().plan).unwrap().to_string();
    assert!(plan.contains(r#"emp.boss <= Int64(7) AND emp.name IN ([Utf8("Ash"), "#), "{plan}");
}

#[tokio::test]
async fn an_insert_names_the_column_that_a_value_does_not_fit() {
    let mut tables = Tables::new(1).await;
    for source in ["VALUES (1, 1), (2, 300)", "SELECT id, code FROM emp", "SELECT 1, 300"] {
        let error = tables.execute(&format!("INSERT INTO dept (dept, small) {source}")).await.unwrap_err().to_string();
        assert!(error.starts_with("column small of dept: '"), "{error}");
    }
    let error = tables.execute("INSERT INTO dept (dept, small) VALUES (1)").await.unwrap_err().to_string();
    assert_eq!(error, "the insert into dept needs 2 columns (dept, small), but gets 1");
    tables.execute("INSERT INTO dept (dept, small) VALUES (99, '5')").await.unwrap();
    assert_eq!(tables.answer("SELECT title, small FROM dept WHERE dept = 99").await, "NULL\t5\n");
}

#[tokio::test]
async fn a_star_skips_virtual_columns_and_may_be_a_pattern() {
    let mut tables = Tables::new(1).await;
    tables.execute("CREATE TABLE files (a INT, b INT, input__file__name STRING)").await.unwrap();
    tables.execute("INSERT INTO files VALUES (1, 2, 'f')").await.unwrap();
    assert_eq!(tables.answer("SELECT * FROM (SELECT *, upper(INPUT__FILE__NAME) FROM files) t").await, "1\t2\tF\n");
    tables.settings.insert("hive.support.quoted.identifiers", "none");
    assert_eq!(tables.answer("SELECT `(a)?+.+` FROM files").await, "2\n");
}

#[test]
fn a_lone_expression_runs_on_a_batch() {
    let columns = [Field::new("a", HiveType::Int), Field::new("b", HiveType::String)];
    let expression =
        RowExpression::bind(&parse_expr("B + 1").unwrap(), &columns, Some(&HiveType::String), &context()).unwrap();
    let arrays = vec![Arc::new(Int32Array::from(vec![1])) as _, Arc::new(StringArray::from(vec!["2"])) as _];
    let values = expression.evaluate(&RecordBatch::try_new(arrow_schema(&columns), arrays).unwrap()).unwrap();
    assert_eq!((values.as_string::<i32>().value(0), &expression.inputs[..]), ("3.0", &[1][..]));
}
