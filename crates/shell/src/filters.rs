//! HBase's filter language (`ParseFilter`).
//!
//! ```text
//! any    = all ("OR" all)*
//! all    = one ("AND" one)*
//! one    = ("SKIP" | "WHILE") one | "(" any ")" | name "(" arguments ")"
//! ```

use bytes::Bytes;
use skep_model::{CellPart, ColumnName, Comparator, Comparison, Error, Excerpt, Filter, Operator, Result};

use crate::ruby::Value;
use crate::{MAX_DEPTH, invalid};

/// In the order of HBase's `show_filters`.
pub(crate) const NAMES: [&str; 19] = [
    "DependentColumnFilter",
    "KeyOnlyFilter",
    "ColumnCountGetFilter",
    "SingleColumnValueFilter",
    "PrefixFilter",
    "SingleColumnValueExcludeFilter",
    "FirstKeyOnlyFilter",
    "ColumnRangeFilter",
    "ColumnValueFilter",
    "TimestampsFilter",
    "FamilyFilter",
    "QualifierFilter",
    "ColumnPrefixFilter",
    "RowFilter",
    "MultipleColumnPrefixFilter",
    "InclusiveStopFilter",
    "PageFilter",
    "ValueFilter",
    "ColumnPaginationFilter",
];

pub(crate) fn parse(text: &[u8]) -> Result<Filter> {
    let mut reader = Reader(text);
    let filter = reader.any(0)?;
    if reader.0.trim_ascii().is_empty() { Ok(filter) } else { Err(reader.expected("AND, OR or its end")) }
}

/// What is left of the text.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn expected(&self, what: &str) -> Error {
        let place = if self.0.is_empty() { "at its end".into() } else { format!("before {}", Excerpt(self.0)) };
        invalid(format!("the filter needs {what} {place}"))
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(sign.as_bytes()).inspect(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'a [u8] {
        let text = self.0.trim_ascii_start();
        let word;
        (word, self.0) = text.split_at(text.iter().take_while(|byte| !b" \t\r\n(),'".contains(byte)).count());
        word
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = Reader(self.0);
        (ahead.word() == word.as_bytes()).then(|| *self = ahead).is_some()
    }

    fn list(
        &mut self,
        between: &str,
        item: impl Fn(&mut Self) -> Result<Filter>,
        join: fn(Vec<Filter>) -> Filter,
    ) -> Result<Filter> {
        let mut filters = vec![item(self)?];
        while self.eat_word(between) {
            filters.push(item(self)?);
        }
        Ok(if filters.len() == 1 { filters.remove(0) } else { join(filters) })
    }

    fn any(&mut self, depth: usize) -> Result<Filter> {
        self.list("OR", |reader| reader.list("AND", |reader| reader.one(depth), Filter::All), Filter::Any)
    }

    fn one(&mut self, depth: usize) -> Result<Filter> {
        if depth > MAX_DEPTH {
            return Err(Error::Limit(format!("a filter may nest at most {MAX_DEPTH} levels")));
        }
        if self.eat("(") {
            let inner = self.any(depth + 1)?;
            return if self.eat(")") { Ok(inner) } else { Err(self.expected("AND, OR or `)`")) };
        }
        match self.word() {
            b"SKIP" => Ok(Filter::Skip(self.one(depth + 1)?.into())),
            b"WHILE" => Ok(Filter::While(self.one(depth + 1)?.into())),
            b"" => Err(self.expected("a filter's name")),
            name if self.eat("(") => build(&String::from_utf8_lossy(name), &self.arguments()?),
            _ => Err(self.expected("`(`")),
        }
    }

    fn arguments(&mut self) -> Result<Vec<Value>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !self.eat(",") {
                arguments.push(if self.eat("'") { self.quoted()? } else { self.bare()? });
            }
        }
        Ok(arguments)
    }

    /// Two quotes stand for one.
    fn quoted(&mut self) -> Result<Value> {
        let mut text = Vec::new();
        loop {
            let end = self.0.iter().position(|&byte| byte == b'\'').ok_or_else(|| self.expected("a closing quote"))?;
            let is_doubled = self.0.get(end + 1) == Some(&b'\'');
            text.extend(&self.0[..end + usize::from(is_doubled)]);
            self.0 = &self.0[end + 1 + usize::from(is_doubled)..];
            if !is_doubled {
                return Ok(Value::Text(text.into()));
            }
        }
    }

    fn bare(&mut self) -> Result<Value> {
        let before = Reader(self.0);
        let word = String::from_utf8_lossy(self.word()).to_lowercase();
        Ok(Value::Operator(match word.as_str() {
            "<" => Operator::Less,
            "<=" => Operator::LessOrEqual,
            "=" => Operator::Equal,
            "!=" => Operator::NotEqual,
            ">=" => Operator::GreaterOrEqual,
            ">" => Operator::Greater,
            _ => {
                let value = word.parse().map(Value::Integer).ok().or(word.parse().map(Value::Flag).ok());
                return value.ok_or_else(|| before.expected("`)`, an operator, a number, or text in single quotes"));
            }
        }))
    }
}

/// One filter, from the arguments that the language or its Java constructor takes.
pub(crate) fn build(name: &str, arguments: &[Value]) -> Result<Filter> {
    let column = |family: &Value, qualifier: &Value| {
        Ok::<_, Error>(ColumnName { family: family.to_bytes()?, qualifier: qualifier.to_bytes()? })
    };
    let count = |value: &Value| {
        let count = i32::try_from(value.to_integer()?).ok().filter(|&count| count >= 0);
        count.ok_or_else(|| value.is_not("a count"))
    };
    let bound = |value: &Value| Ok::<_, Error>(Some(value.to_bytes()?).filter(|bytes| !bytes.is_empty()));
    let flag = |index: usize, default| arguments.get(index).map_or(Ok(default), Value::to_flag);
    let compare = |part| Ok(Filter::Compare(part, comparison(&arguments[0], &arguments[1])?));
    match (name, arguments) {
        ("KeyOnlyFilter", [] | [_]) => Ok(Filter::KeyOnly { length_as_value: flag(0, false)? }),
        ("FirstKeyOnlyFilter", []) => Ok(Filter::FirstKeyOnly),
        ("PrefixFilter", [prefix]) => prefix.to_bytes().map(Filter::Prefix),
        ("InclusiveStopFilter", [row]) => row.to_bytes().map(Filter::InclusiveStop),
        ("PageFilter", [rows]) if rows.to_integer()? < 0 => Err(rows.is_not("a count")),
        ("PageFilter", [rows]) => rows.to_integer().map(Filter::Page),
        ("ColumnPrefixFilter", [prefix]) => prefix.to_bytes().map(Filter::ColumnPrefix),
        ("MultipleColumnPrefixFilter", all) => {
            all.iter().map(Value::to_bytes).collect::<Result<_>>().map(Filter::ColumnPrefixes)
        }
        ("ColumnRangeFilter", [min, _, max, _]) => Ok(Filter::ColumnRange {
            min: bound(min)?,
            includes_min: flag(1, true)?,
            max: bound(max)?,
            includes_max: flag(3, true)?,
        }),
        ("ColumnCountGetFilter", [limit]) => count(limit).map(Filter::ColumnCount),
        ("ColumnPaginationFilter", [limit, offset]) => {
            Ok(Filter::ColumnPage { limit: count(limit)?, offset: count(offset)? })
        }
        ("TimestampsFilter", all) => all.iter().map(Value::to_integer).collect::<Result<_>>().map(Filter::Timestamps),
        ("RowFilter", [_, _]) => compare(CellPart::Row),
        ("FamilyFilter", [_, _]) => compare(CellPart::Family),
        ("QualifierFilter", [_, _]) => compare(CellPart::Qualifier),
        ("ValueFilter", [_, _]) => compare(CellPart::Value),
        ("ColumnValueFilter", [family, qualifier, operator, operand]) => {
            Ok(Filter::ColumnValue(column(family, qualifier)?, comparison(operator, operand)?))
        }
        (
            "SingleColumnValueFilter" | "SingleColumnValueExcludeFilter",
            [family, qualifier, operator, operand] | [family, qualifier, operator, operand, _, _],
        ) => Ok(Filter::RowByValue {
            column: column(family, qualifier)?,
            test: comparison(operator, operand)?,
            drops_missing: flag(4, false)?,
            newest_only: flag(5, true)?,
            hides_column: name.contains("Exclude"),
        }),
        ("DependentColumnFilter", [family, qualifier, rest @ ..]) if matches!(rest.len(), 0 | 1 | 3) => {
            let test = if let [_, operator, operand] = rest { Some(comparison(operator, operand)?) } else { None };
            Ok(Filter::Dependent { column: column(family, qualifier)?, test, hides_column: flag(2, false)? })
        }
        _ if NAMES.contains(&name) => Err(invalid(format!("{name} does not take {} argument(s)", arguments.len()))),
        _ => Err(invalid(format!("{} is no filter; show_filters lists them", Excerpt(name.as_bytes())))),
    }
}

fn comparison(operator: &Value, operand: &Value) -> Result<Comparison> {
    let &Value::Operator(operator) = operator else { return Err(operator.is_not("one of <, <=, =, !=, >= and >")) };
    let comparator = match operand {
        Value::Comparator(comparator) => comparator.clone(),
        _ => {
            let text = operand.to_bytes()?;
            let colon = text.iter().position(|&byte| byte == b':');
            let colon = colon.ok_or_else(|| operand.is_not("a comparator, such as 'binary:abc'"))?;
            comparator(&text[..colon], text.slice(colon + 1..))?
        }
    };
    let has_order = matches!(comparator, Comparator::Binary(_) | Comparator::BinaryPrefix(_));
    if !has_order && !matches!(operator, Operator::Equal | Operator::NotEqual) {
        return Err(invalid("substring and regexstring go only with = and !="));
    }
    Ok(Comparison { operator, comparator })
}

pub(crate) fn comparator(kind: &[u8], operand: Bytes) -> Result<Comparator> {
    let text = String::from_utf8_lossy(&operand).into_owned();
    match kind {
        b"binary" => Ok(Comparator::Binary(operand)),
        b"binaryprefix" => Ok(Comparator::BinaryPrefix(operand)),
        b"substring" => Ok(Comparator::Substring(text.to_lowercase())),
        b"regexstring" => Ok(Comparator::Regex { pattern: text, ignores_case: false }),
        b"regexstringnocase" => Ok(Comparator::Regex { pattern: text, ignores_case: true }),
        _ => Err(invalid(format!(
            "{} is no comparator: use binary, binaryprefix, substring, regexstring or regexstringnocase",
            Excerpt(kind)
        ))),
    }
}
