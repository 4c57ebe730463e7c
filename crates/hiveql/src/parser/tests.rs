use super::*;
use crate::ast::{ExprKind, InsertTarget, QueryBody};
use crate::{Position, split_script};

/// One or more of every kind of statement.
const STATEMENTS: &str = include_str!("statements.hql");

fn error(sql: &str) -> String {
    parse_statement(sql).unwrap_err().render(sql, Position::START)
}

/// The tree of an expression, with every operator's reach made plain.
fn shape(expr: &Expr) -> String {
    let all = |exprs: &[Expr]| exprs.iter().map(shape).collect::<Vec<_>>().join(" ");
    match &expr.kind {
        ExprKind::Column(name) => name.clone(),
        ExprKind::Field(base, field) => format!("{}.{}", shape(base), field.name),
        ExprKind::Index(base, index) => format!("{}[{}]", shape(base), shape(index)),
        ExprKind::Negate(value) => format!("(- {})", shape(value)),
        ExprKind::Not(value) => format!("(not {})", shape(value)),
        ExprKind::IsNull(value) => format!("(null? {})", shape(value)),
        ExprKind::Arithmetic(left, operator, right) => format!("({operator:?} {} {})", shape(left), shape(right)),
        ExprKind::Compare(left, operator, right) => format!("({operator:?} {} {})", shape(left), shape(right)),
        ExprKind::And(terms) => format!("(and {})", all(terms)),
        ExprKind::Or(terms) => format!("(or {})", all(terms)),
        ExprKind::Between { value, low, high } => format!("(between {} {} {})", shape(value), shape(low), shape(high)),
        ExprKind::Call(call) => format!("({} {})", call.name, all(&call.args)),
        other => format!("{other:?}"),
    }
}

#[test]
fn every_kind_of_statement_parses() {
    for statement in split_script(STATEMENTS) {
        if let Err(error) = parse_statement(statement.text) {
            panic!("{}", error.render(statement.text, statement.origin));
        }
    }
}

#[test]
fn operators_bind_as_in_hive() {
    for (text, expected) in [
        ("a OR b AND NOT c = d OR e", "(or a (and b (not (Eq c d))) e)"),
        ("a - b - c DIV d ^ e", "(Subtract (Subtract a b) (IntegerDivide c (BitXor d e)))"),
        ("a || b + c || d & e", "(BitAnd (concat a (Add b c) d) e)"),
        ("a IS NULL = b IS NOT NULL", "(Eq (null? a) (not (null? b)))"),
        ("a < b = c NOT LIKE d", "(Eq (Lt a b) (not (like c d)))"),
        ("a NOT BETWEEN b AND c AND d", "(and (not (between a b c)) d)"),
        ("-T.`A``b`[i].x", "(- t.a`b[i].x)"),
        ("a IS DISTINCT FROM (b, c)", "(not (NullSafeEq a (struct b c)))"),
    ] {
        assert_eq!(shape(&parse_expr(text).unwrap()), expected);
    }
}

#[test]
fn each_insert_of_a_multi_insert_gets_the_source() {
    let sql = "WITH w AS (SELECT 1) FROM w INSERT INTO a SELECT * LIMIT 1 INSERT OVERWRITE DIRECTORY 'b' SELECT 2";
    let Statement::Insert(inserts) = parse_statement(sql).unwrap() else { panic!() };
    assert!(matches!((&inserts[0].target, &inserts[1].target), (InsertTarget::Table(_), InsertTarget::Directory(_))));
    for insert in &inserts {
        assert!(matches!(&insert.query.body, QueryBody::Select(select) if select.from.is_some()));
        assert_eq!(insert.query.with.len(), 1);
    }
}

#[test]
fn commands_keep_their_bare_values() {
    let parsed = |sql| format!("{:?}", parse_statement(sql).unwrap());
    assert_eq!(parsed("set hivevar:A = x='y' \\; -- z"), r#"Set { name: "hivevar:A", value: "x='y' ;" }"#);
    assert_eq!(parsed("dfs -cp 'a b' /c/*"), r#"Dfs(["-cp", "a b", "/c/*"])"#);
}

#[test]
fn types_read_back_from_their_text() {
    let text = "map<char(3),array<struct<a:decimal(5,2),from:varchar(9)>>>";
    assert_eq!(parse_type(text).unwrap().to_string(), text);
}

#[test]
fn errors_show_the_place_and_hide_secrets() {
    let expected = "line 2, column 6: syntax error: expected an expression\n    b, FROM t\n       ^^^^";
    assert_eq!(error("SELECT a,\n  b, FROM t"), expected);
    assert!(error("SELECT ${day}").starts_with("line 1, column 8: this variable is not set"));
    assert!(error("MERGE INTO t").contains("MERGE is not supported"));
    for tail in ["('x.password'='hunter2' 'a'=", "('x.password' 'hunter2')", "('x.password'='hunter2"] {
        assert!(!error(&format!("ALTER TABLE t SET TBLPROPERTIES {tail}")).contains("hunter2"));
    }
}

#[test]
fn sizes_are_limited() {
    let nest = |open: &str, close: &str, levels| format!("SELECT {}1{}", open.repeat(levels), close.repeat(levels));
    for (open, close) in [("(", ")"), ("f(", ")"), ("NOT ", ""), ("- ", ""), ("* FROM (SELECT ", ") t")] {
        assert!(parse_statement(&nest(open, close, 256)).is_ok(), "{open}");
        assert!(error(&nest(open, close, 100_000)).contains("256 levels"), "{open}");
    }
    assert!(error(&nest("", "+1", 100_000)).contains("1024 operators"));
    assert!(parse_statement(&nest("", " OR k = 1", 20_000)).is_ok());
    assert!(error(&" ".repeat(16 << 20 | 1).replacen(' ', "(", 1)).contains("16 MiB"));
}

#[test]
fn damaged_statements_never_panic() {
    const INSERTIONS: [&str; 12] = ["", "(", ")", "'", "`", "é", "\\", ".", ",", "/*", " 1e", "\n"];
    for statement in split_script(STATEMENTS) {
        let text = statement.text;
        for (count, (at, _)) in text.char_indices().enumerate().step_by(3) {
            let tail = if count % 2 == 0 { &text[text.ceil_char_boundary(at + count % 5)..] } else { "" };
            let damaged = format!("{}{}{tail}", &text[..at], INSERTIONS[count / 3 % INSERTIONS.len()]);
            for piece in split_script(&damaged) {
                if let Err(error) = parse_statement(piece.text) {
                    assert!(error.render(piece.text, piece.origin).starts_with("line "));
                }
            }
        }
    }
}
