//! The shell's constants, and the Java calls that statements use.

use skep_model::{Filter, Operator, Result, unescape};

use super::{Value, refuse};
use crate::{descriptors, filters, invalid};

/// Each stands for its own name, as do the attributes of families and tables.
const CONSTANTS: &str = "ALLOW_PARTIAL_RESULTS ALL_METRICS ATTRIBUTES AUTHORIZATIONS BATCH CACHE CACHE_BLOCKS COLUMN \
    COLUMNS CONFIGURATION CONSISTENCY ENCRYPTION ENCRYPTION_KEY FILTER FORMATTER FORMATTER_CLASS INTERVAL \
    ISOLATION_LEVEL LIMIT MAXLENGTH MAX_RESULT_SIZE METADATA METHOD METRICS NAME NUMREGIONS RAW READ_TYPE \
    REGION_REPLICA_ID RESTORE_ACL REVERSED ROWPREFIXFILTER SKIP_FLUSH SPLITALGO SPLITS SPLITS_FILE STARTROW STOPROW \
    TABLE_ATTRIBUTES TIMERANGE TIMESTAMP VISIBILITY";

pub(super) fn literal(word: &str) -> Option<Value> {
    match word {
        "nil" => Some(Value::Nil),
        "ENDROW" => Some(Value::text("STOPROW")),
        _ if CONSTANTS.split(' ').any(|name| name == word) || descriptors::is_attribute(word) => {
            Some(Value::text(word))
        }
        _ => word.parse().ok().map(Value::Flag),
    }
}

/// `owner.member(arguments)`, where the owner is a class without its package.
pub(super) fn evaluate(owner: &str, member: &str, arguments: Vec<Value>) -> Result<Value> {
    let bytes = |bytes: &[u8]| Value::Text(bytes.to_vec().into());
    let is_operator = matches!(owner, "CompareOp" | "CompareOperator");
    Ok(match (owner, member, &arguments[..]) {
        ("", ..) => return Err(invalid(format!("{member:.64} is no variable or constant; put text in quotes"))),
        ("Bytes", "toBytes", [Value::Integer(number)]) => bytes(&number.to_be_bytes()),
        ("Bytes", "toBytes", [Value::Float(number)]) => bytes(&number.to_be_bytes()),
        ("Bytes", "toBytes", [Value::Flag(flag)]) => bytes(&[if *flag { 0xFF } else { 0 }]),
        ("Bytes", "toBytes" | "toString", [text]) => Value::Text(text.to_bytes()?),
        ("Bytes", "toBytesBinary", [text]) => bytes(&unescape(&text.to_text()?)),
        ("Bytes", "fromHex", [text]) => bytes(&hex::decode(text.to_bytes()?).map_err(|_| text.is_not("hexadecimal"))?),
        ("Bytes", "add", parts) => bytes(&parts.iter().map(Value::to_bytes).collect::<Result<Vec<_>>>()?.concat()),
        (_, "valueOf", [name]) if is_operator => operator(&name.to_text()?)?,
        (_, name, []) if is_operator => operator(name)?,
        ("Operator", "MUST_PASS_ALL" | "MUST_PASS_ONE", []) => Value::text(member),
        ("HBaseConstants", ..) => literal(member).map_or_else(|| evaluate("", member, Vec::new()), Ok)?,
        ("BinaryComparator", "new", [operand]) => comparator("binary", operand)?,
        ("BinaryPrefixComparator", "new", [operand]) => comparator("binaryprefix", operand)?,
        ("SubstringComparator", "new", [operand]) => comparator("substring", operand)?,
        ("RegexStringComparator", "new", [operand]) => comparator("regexstring", operand)?,
        ("SkipFilter", "new", [Value::Filter(inner)]) => Value::Filter(Filter::Skip(inner.clone().into())),
        ("WhileMatchFilter", "new", [Value::Filter(inner)]) => Value::Filter(Filter::While(inner.clone().into())),
        ("FilterList", "new", _) => filter_list(Value::List(arguments).flatten())?,
        (class, "new", _) if filters::NAMES.contains(&class) => {
            let mut arguments = Value::List(arguments).flatten();
            // After an operator, plain bytes stand for a binary comparator.
            if let [.., Value::Operator(_), operand @ Value::Text(_)] = &mut arguments[..] {
                *operand = comparator("binary", operand)?;
            }
            Value::Filter(filters::build(class, &arguments)?)
        }
        _ => return Err(refuse(format_args!("call `{owner:.64}.{member:.64}`"))),
    })
}

fn comparator(kind: &str, operand: &Value) -> Result<Value> {
    filters::comparator(kind.as_bytes(), operand.to_bytes()?).map(Value::Comparator)
}

fn operator(name: &str) -> Result<Value> {
    Ok(Value::Operator(match name {
        "LESS" => Operator::Less,
        "LESS_OR_EQUAL" => Operator::LessOrEqual,
        "EQUAL" => Operator::Equal,
        "NOT_EQUAL" => Operator::NotEqual,
        "GREATER_OR_EQUAL" => Operator::GreaterOrEqual,
        "GREATER" => Operator::Greater,
        _ => return Err(invalid(format!("{name:.64} is no comparison operator"))),
    }))
}

fn filter_list(mut items: Vec<Value>) -> Result<Value> {
    let operator = matches!(items.first(), Some(Value::Text(_))).then(|| items.remove(0));
    let filter = |item| if let Value::Filter(filter) = item { Ok(filter) } else { Err(item.is_not("a filter")) };
    let filters: Vec<_> = items.into_iter().map(filter).collect::<Result<_>>()?;
    let is_any = operator == Some(Value::text("MUST_PASS_ONE")) && !filters.is_empty();
    Ok(Value::Filter(if is_any { Filter::Any(filters) } else { Filter::All(filters) }))
}
