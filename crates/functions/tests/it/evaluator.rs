//! Evaluates constant HiveQL expressions with nothing but this crate.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int8Array, Int16Array, Int32Array, Int64Array, NullArray,
    StringArray,
};
use skep_functions::{Argument, Bound, Context, Value, bind, cast};
use skep_hiveql::ast::{Arithmetic, Expr, ExprKind, IntervalUnit, Literal};
use skep_model::{Error, Result};
use skep_types::HiveType;
use skep_types::print::ValuePrinter;

pub fn context() -> Context {
    Context {
        time_zone: "Asia/Shanghai".into(),
        now_millis: 1_790_798_400_123,
        user: "ann".into(),
        database: "db".into(),
    }
}

/// The outermost call of an expression.
pub struct Application {
    function: Function,
    pub arguments: Vec<Argument>,
}

enum Function {
    Named(String),
    Cast(HiveType),
}

impl Application {
    /// Syntax that is left to the planner gives [`Error::NotFound`].
    pub fn parse(sql: &str) -> Result<Self> {
        Self::of(&skep_hiveql::parse_expr(sql).unwrap_or_else(|error| panic!("{sql}: {error:?}")))
    }

    fn of(expr: &Expr) -> Result<Self> {
        let named = |name: &str, arguments| Self { function: Function::Named(name.into()), arguments };
        let cast = |argument, ty| Self { function: Function::Cast(ty), arguments: vec![argument] };
        let value = |expr: &Expr| Self::of(expr)?.evaluate();
        Ok(match &expr.kind {
            ExprKind::Literal(Literal::Date(date)) => cast(text(date), HiveType::Date),
            ExprKind::Literal(Literal::Timestamp(moment)) => cast(text(moment), HiveType::Timestamp),
            ExprKind::Literal(other) => cast(literal(other), literal(other).ty),
            ExprKind::Interval(count, unit) => {
                let (spelling, ty) = interval(&print(&value(count)?, 0), *unit);
                cast(text(&spelling), ty)
            }
            ExprKind::Cast(inner, ty) => cast(value(inner)?, ty.clone()),
            ExprKind::Field(base, name) => named(".", vec![value(base)?, text(&name.name)]),
            ExprKind::Index(base, index) => named("index", vec![value(base)?, value(index)?]),
            ExprKind::Negate(inner) => named("-", vec![value(inner)?]),
            ExprKind::BitNot(inner) => named("~", vec![value(inner)?]),
            ExprKind::Arithmetic(a, operator, b) => named(symbol(*operator), vec![value(a)?, value(b)?]),
            ExprKind::Call(call) => named(&call.name.to_string(), call.args.iter().map(value).collect::<Result<_>>()?),
            _ => return Err(Error::NotFound("the operator".into())),
        })
    }

    pub fn bind(&self, arguments: &[Argument]) -> Result<Bound> {
        match &self.function {
            Function::Named(name) => bind(name, arguments, &context()),
            Function::Cast(ty) => cast(&arguments[0].ty, ty, &context()),
        }
    }

    /// Converts the values as the planner would, and calls the function.
    pub fn call(&self, bound: &Bound, values: &[Value], rows: usize) -> Result<Argument> {
        assert_eq!(bound.argument_types.len(), values.len());
        let convert = |((argument, to), value): ((&Argument, &HiveType), &Value)| {
            let convert = |rows| cast(&argument.ty, to, &context())?.evaluate(std::slice::from_ref(value), rows);
            if let Value::Scalar(_) = value { convert(1).map(Value::Scalar) } else { convert(rows).map(Value::Array) }
        };
        let values = self.arguments.iter().zip(&bound.argument_types).zip(values).map(convert);
        let result = bound.evaluate(&values.collect::<Result<Vec<_>>>()?, rows)?;
        assert_eq!((result.data_type(), result.len()), (&bound.result.to_arrow(), rows));
        Ok(Argument::constant(bound.result.clone(), result))
    }

    pub fn evaluate(&self) -> Result<Argument> {
        let values: Vec<_> =
            self.arguments.iter().map(|known| Value::Scalar(known.constant.clone().unwrap())).collect();
        self.call(&self.bind(&self.arguments)?, &values, 1)
    }
}

pub fn print(values: &Argument, row: usize) -> String {
    let mut out = Vec::new();
    ValuePrinter::new(values.constant.as_ref().unwrap(), &values.ty).unwrap().write(row, &mut out);
    String::from_utf8(out).unwrap()
}

fn text(value: &str) -> Argument {
    Argument::constant(HiveType::String, Arc::new(StringArray::from(vec![value])))
}

fn literal(literal: &Literal) -> Argument {
    let (ty, value): (_, ArrayRef) = match *literal {
        Literal::Null => (HiveType::Void, Arc::new(NullArray::new(1))),
        Literal::Boolean(value) => (HiveType::Boolean, Arc::new(BooleanArray::from(vec![value]))),
        Literal::TinyInt(value) => (HiveType::TinyInt, Arc::new(Int8Array::from(vec![value]))),
        Literal::SmallInt(value) => (HiveType::SmallInt, Arc::new(Int16Array::from(vec![value]))),
        Literal::Int(value) => (HiveType::Int, Arc::new(Int32Array::from(vec![value]))),
        Literal::BigInt(value) => (HiveType::BigInt, Arc::new(Int64Array::from(vec![value]))),
        Literal::Double(value) => (HiveType::Double, Arc::new(Float64Array::from(vec![value]))),
        Literal::Decimal { unscaled, precision, scale } => {
            let ty = HiveType::Decimal { precision, scale };
            (ty.clone(), Arc::new(Decimal128Array::from(vec![unscaled]).with_data_type(ty.to_arrow())))
        }
        Literal::String(ref value) | Literal::Date(ref value) | Literal::Timestamp(ref value) => return text(value),
    };
    Argument::constant(ty, value)
}

/// An interval in the spelling that casts to its type.
fn interval(count: &str, unit: IntervalUnit) -> (String, HiveType) {
    let (sign, amount) = count.strip_prefix('-').map_or(("", count), |amount| ("-", amount));
    let whole = || amount.parse::<u32>().unwrap();
    match unit {
        IntervalUnit::YearToMonth => (count.into(), HiveType::IntervalYearMonth),
        IntervalUnit::Year => (format!("{count}-0"), HiveType::IntervalYearMonth),
        IntervalUnit::Month => (format!("{sign}{}-{}", whole() / 12, whole() % 12), HiveType::IntervalYearMonth),
        IntervalUnit::DayToSecond => (count.into(), HiveType::IntervalDayTime),
        IntervalUnit::Day => (format!("{count} 0:0:0"), HiveType::IntervalDayTime),
        IntervalUnit::Hour => (format!("{sign}{} {}:0:0", whole() / 24, whole() % 24), HiveType::IntervalDayTime),
        IntervalUnit::Minute => (format!("{sign}0 {}:{}:0", whole() / 60, whole() % 60), HiveType::IntervalDayTime),
        IntervalUnit::Second => (format!("{sign}0 0:0:{amount}"), HiveType::IntervalDayTime),
    }
}

fn symbol(operator: Arithmetic) -> &'static str {
    match operator {
        Arithmetic::Add => "+",
        Arithmetic::Subtract => "-",
        Arithmetic::Multiply => "*",
        Arithmetic::Divide => "/",
        Arithmetic::IntegerDivide => "div",
        Arithmetic::Remainder => "%",
        Arithmetic::BitAnd => "&",
        Arithmetic::BitOr => "|",
        Arithmetic::BitXor => "^",
    }
}
