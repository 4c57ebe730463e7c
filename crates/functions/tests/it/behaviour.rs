//! What the generated expressions leave out: refusals, table functions, the session, bytes and strict casts.

use std::sync::Arc;

use arrow::array::{AsArray, StringArray};
use skep_functions::{Argument, Value, bind, cast, function_names, strict_cast};
use skep_model::Result;
use skep_types::{BadValues, HiveType};

use crate::evaluator::{Application, context, print};

fn value(sql: &str) -> Result<Argument> {
    Application::parse(sql)?.evaluate()
}

fn shown(outcome: Result<Argument>) -> String {
    outcome.map_or_else(|error| error.to_string(), |value| print(&value, 0))
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (sql, expected) in cases {
        assert_eq!(shown(value(sql)), *expected, "{sql}");
    }
}

#[test]
fn errors_name_their_cause() {
    check(&[
        ("nope(1)", "function nope does not exist"),
        ("in_file('a', 'b')", "the function in_file is not supported"),
        ("reflect('java.io.File', 'delete')", "the Java method java.io.File.delete is not supported"),
        ("encode('a', 'IBM037')", "the character set 'IBM037' is not supported"),
        ("upper()", "cannot apply upper to (): it has too few arguments"),
        ("pi(1)", "cannot apply pi to (int): it has too many arguments"),
        ("sqrt(array(1))", "cannot apply sqrt to (array<int>): argument 1 must be double"),
        ("1.5 div 2", "cannot apply div to (decimal(2,1), int): argument 1 must be an integer"),
        ("cast(1 as binary)", "cannot convert int to binary"),
        ("split('a', '(')", "the regular expression '(' is invalid: unclosed group"),
        ("regexp_extract('a', '(a)', 2)", "the regular expression has no group 2"),
        ("regexp_replace('a', 'a', '$')", r"the replacement '$' needs a \ before a plain $ or \"),
        ("from_unixtime(0, 'q')", "the date pattern 'q' has the unknown letter q"),
        ("printf('%d', 'a')", "printf cannot write a value of type string with %d"),
        ("repeat('abc', 2000000000)", "a function's answers for one batch of rows are above 1 GiB"),
        ("assert_true(false)", "the condition of assert_true does not hold"),
    ]);
}

#[test]
fn table_functions_give_a_struct_for_each_row() {
    check(&[
        ("explode(array(1, null))", r#"[{"col":1},{"col":null}]"#),
        ("explode(map('a', 1))", r#"[{"key":"a","value":1}]"#),
        ("posexplode(array('x', 'y'))", r#"[{"pos":0,"val":"x"},{"pos":1,"val":"y"}]"#),
        ("inline(array(struct(1, 2), null))", r#"[{"col1":1,"col2":2},{"col1":null,"col2":null}]"#),
        ("stack(2, 1, 'a', 2)", r#"[{"col0":1,"col1":"a"},{"col0":2,"col1":null}]"#),
        ("replicate_rows(2L, 'a')", r#"[{"col0":2,"col1":"a"},{"col0":2,"col1":"a"}]"#),
        (r#"json_tuple('{"a":1.50,"b":[1, 2]}', 'a', 'b', 'c')"#, r#"[{"c0":"1.5","c1":"[1,2]","c2":null}]"#),
        ("json_tuple('[1]', 'a')", r#"[{"c0":null}]"#),
        ("parse_url_tuple('http://a.b/c?x=1', 'HOST', 'QUERY:x', 'host')", r#"[{"c0":"a.b","c1":"1","c2":null}]"#),
    ]);
}

#[test]
fn only_the_present_is_in_the_sessions_zone() {
    check(&[
        ("current_timestamp()", "2026-10-01 04:00:00.123"),
        ("current_date()", "2026-10-01"),
        ("from_unixtime(unix_timestamp())", "2026-09-30 20:00:00"),
        ("concat(current_user(), '@', current_database())", "ann@db"),
    ]);
}

#[test]
fn bytes_that_are_not_text_survive() {
    let bytes = "cast(unhex('61FF80') as string)";
    check(&[
        (&format!("hex(concat({bytes}, 'b'))"), "61FF8062"),
        (&format!("hex(substr({bytes}, 2, 1))"), "FF"),
        (&format!("octet_length({bytes})"), "3"),
        (&format!("hash({bytes})"), &(97 * 31 * 31 - 31 - 128).to_string()),
        (&format!("md5({bytes})"), &shown(value("md5(unhex('61FF80'))"))),
    ]);
}

#[test]
fn volatile_functions_differ_by_row() {
    let uuid = bind("uuid", &[], &context()).unwrap();
    let ids = uuid.evaluate(&[], 2).unwrap();
    assert!(uuid.volatile);
    assert_ne!(ids.as_string::<i32>().value(0), ids.as_string::<i32>().value(1));
}

#[test]
fn patterns_may_vary_by_row() {
    let column = |texts: [&str; 3]| Value::Array(Arc::new(StringArray::from(texts.to_vec())));
    let extract = bind("regexp_extract", &vec![Argument::varying(HiveType::String); 2], &context()).unwrap();
    let found = extract.evaluate(&[column(["a1", "a1", "b2"]), column([r"(\d)", r"(\D)", r"(\d)"])], 3).unwrap();
    assert_eq!(found.as_string::<i32>(), &StringArray::from(vec!["1", "a", "2"]));
}

fn insert(sql: &str, ty: &str, bad_values: &BadValues) -> String {
    let (Argument { ty: from, constant }, to) = (value(sql).unwrap(), skep_hiveql::parse_type(ty).unwrap());
    let converted =
        strict_cast(&from, &to, "column c", bad_values).unwrap().evaluate(&[Value::Array(constant.unwrap())], 1);
    shown(converted.map(|values| Argument::constant(to, values)))
}

#[test]
fn an_insert_may_round_and_cut() {
    for (sql, ty, expected) in [
        ("''", "int", "NULL"),
        ("' 12.0 '", "tinyint", "12"),
        ("12.9", "int", "12"),
        ("1000000.005", "decimal(12,2)", "1000000.01"),
        ("'abcdef'", "varchar(3)", "abc"),
        ("'2024-02-29'", "timestamp", "2024-02-29 00:00:00"),
        ("'No'", "boolean", "false"),
        ("map('1', array('2', null))", "map<int,array<double>>", "{1:[2.0,null]}"),
    ] {
        assert_eq!(insert(sql, ty, &BadValues::default()), expected, "{sql}");
    }
}

#[test]
fn an_insert_reports_what_does_not_fit() {
    let lenient = BadValues::default().with_mode(Some("null")).unwrap();
    let cases = [
        ("300", "tinyint", "'300' does not fit the type tinyint"),
        ("1e19", "bigint", "'1.0E19' does not fit the type bigint"),
        ("1e300", "float", "'1.0E300' does not fit the type float"),
        ("1000", "decimal(4,2)", "'1000' does not fit the type decimal(4,2)"),
        ("'12.9'", "int", "'12.9' does not fit the type int"),
        ("'maybe'", "boolean", "'maybe' does not fit the type boolean"),
        ("'2024-02-30'", "date", "'2024-02-30' does not fit the type date"),
        ("'2024-01-15 08:09'", "timestamp", "'2024-01-15 08:09' does not fit the type timestamp"),
        ("array(struct('x'))", "array<struct<a:int>>", "'x' does not fit the type int"),
    ];
    for (sql, ty, problem) in cases {
        let message = insert(sql, ty, &BadValues::default());
        assert!(message.starts_with(&format!("column c: {problem}")), "{message}");
        assert!(insert(sql, ty, &lenient).to_lowercase().contains("null"), "{sql}");
    }
    assert_eq!(lenient.count(), cases.len() as u64);
}

/// Calls every function with seeded choices of awkward arguments.
#[test]
fn no_arguments_cause_a_panic() {
    use rand::prelude::*;
    let awkward = r#"null ; 0 ; -1 ; 2 ; cast(-2147483648 as int) ; 70000 ; -9223372036854775807L ; 1e300 ; -2.5 ; true ;
        cast('NaN' as double) ; 99999999999999999999999999999999999999BD ; '' ; 'é' ; 'a' ; '%5.2e%' ; '$[0].a' ; '0.0E0' ;
        '[{"a":"\\ud83d"}]' ; '<a>é</a>' ; 'yyyyéMMdd' ; '2024-01-01Té' ; 'http://[é' ; cast('a' as char(3)) ; unhex('FF') ;
        date '0000-01-01' ; timestamp '9999-12-31 23:59:59.9' ; interval '-1' day ; interval '1' month ; array(null) ;
        array(struct(null, 'a')) ; map('a', null) ; cast(null as string) ; split(null, ',')"#;
    let pool: Vec<_> = awkward.split(';').map(|sql| value(sql.trim()).unwrap()).collect();
    let (mut random, mut calls) = (StdRng::seed_from_u64(1), 0);
    for name in function_names() {
        for _ in 0..300 {
            let count = *[0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4].choose(&mut random).unwrap();
            let arguments: Vec<_> = (0..count).map(|_| pool.choose(&mut random).unwrap().clone()).collect();
            let Ok(bound) = bind(name, &arguments, &context()) else { continue };
            let convert = |(argument, to): (&Argument, &HiveType)| {
                let constant = [Value::Scalar(argument.constant.clone().unwrap())];
                Value::Scalar(cast(&argument.ty, to, &context()).expect(name).evaluate(&constant, 1).unwrap())
            };
            let values: Vec<_> = arguments.iter().zip(&bound.argument_types).map(convert).collect();
            match bound.evaluate(&values, 2) {
                Ok(result) => assert_eq!((result.data_type(), result.len()), (&bound.result.to_arrow(), 2), "{name}"),
                Err(error) => assert!(!matches!(error, skep_model::Error::Internal(_)), "{name}{arguments:?}: {error}"),
            }
            calls += 1;
        }
    }
    assert!(calls > 5000, "only {calls} calls were bound");
}
