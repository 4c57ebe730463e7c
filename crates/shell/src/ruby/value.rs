//! What an argument can be.

use std::fmt;

use bytes::Bytes;
use itertools::Itertools;
use skep_model::{Comparator, Filter, Operator, Result, TableName};

use crate::invalid;

/// The entries of a hash, in the order written.
pub(crate) type Pairs = Vec<(String, Value)>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Nil,
    Flag(bool),
    Integer(i64),
    Float(f64),
    /// A string, a symbol, a constant or a Java `byte[]`.
    Text(Bytes),
    List(Vec<Value>),
    Hash(Pairs),
    Table(TableName),
    Filter(Filter),
    Comparator(Comparator),
    Operator(Operator),
}

impl Value {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into().into())
    }

    /// Ruby's `to_s`, so the number 7 is the text `7`.
    pub fn to_bytes(&self) -> Result<Bytes> {
        match self {
            Self::Nil => Ok(Bytes::new()),
            Self::Text(bytes) => Ok(bytes.clone()),
            Self::Flag(_) | Self::Integer(_) | Self::Float(_) => Ok(self.to_string().into()),
            _ => Err(self.is_not("a string")),
        }
    }

    pub fn to_text(&self) -> Result<String> {
        String::from_utf8(self.to_bytes()?.into()).map_err(|_| self.is_not("UTF-8 text"))
    }

    pub fn to_integer(&self) -> Result<i64> {
        self.to_text().ok().and_then(|text| text.trim().parse().ok()).ok_or_else(|| self.is_not("a whole number"))
    }

    pub fn to_flag(&self) -> Result<bool> {
        self.to_text()
            .ok()
            .and_then(|text| text.to_lowercase().parse().ok())
            .ok_or_else(|| self.is_not("true or false"))
    }

    pub fn into_pairs(self) -> Result<Pairs> {
        if let Self::Hash(pairs) = self { Ok(pairs) } else { Err(self.is_not("a hash")) }
    }

    /// The items of a list at any depth, or else the value itself. Nil is left out.
    pub fn flatten(self) -> Vec<Self> {
        match self {
            Self::Nil => Vec::new(),
            Self::List(items) => items.into_iter().flat_map(Self::flatten).collect(),
            value => vec![value],
        }
    }

    pub fn is_not(&self, wanted: &str) -> skep_model::Error {
        invalid(format!("{:.64} is not {wanted}", self.to_string()))
    }
}

/// Ruby's `inspect`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Float(number) => f.write_str(&show_float(*number)),
            Self::Text(bytes) => {
                let show = |&byte: &u8| match byte {
                    b'"' | b'\\' => format!("\\{}", byte as char),
                    b' '..=b'~' => (byte as char).into(),
                    _ => format!("\\x{byte:02X}"),
                };
                write!(f, "\"{}\"", bytes.iter().map(show).format(""))
            }
            Self::List(items) => write!(f, "[{}]", items.iter().format(", ")),
            Self::Hash(pairs) => {
                write!(f, "{{{}}}", pairs.iter().map(|(key, value)| format!("{key:?}=>{value}")).format(", "))
            }
            Self::Table(name) => write!(f, "Hbase::Table - {name}"),
            Self::Filter(_) => f.write_str("#<Filter>"),
            Self::Comparator(_) => f.write_str("#<Comparator>"),
            Self::Operator(_) => f.write_str("#<CompareOperator>"),
        }
    }
}

/// As Ruby prints it.
pub(crate) fn show_float(number: f64) -> String {
    let shortest = format!("{number:?}").replace("inf", "Infinity");
    let Some((digits, exponent)) = shortest.split_once('e') else { return shortest };
    let point = if digits.contains('.') { "" } else { ".0" };
    format!("{digits}{point}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
}
