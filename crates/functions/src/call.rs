//! A call being bound: its arguments, and the checks that every function makes of them.

use std::fmt::Display;
use std::ops::RangeBounds;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::Int32Type;
use skep_model::{Error, Result};
use skep_types::HiveType;

use crate::batch::Batch;
use crate::{Argument, Bound, Context, Value, cast};

pub(crate) const BOOLEAN: HiveType = HiveType::Boolean;
pub(crate) const INT: HiveType = HiveType::Int;
pub(crate) const BIGINT: HiveType = HiveType::BigInt;
pub(crate) const DOUBLE: HiveType = HiveType::Double;
pub(crate) const STRING: HiveType = HiveType::String;
/// As a parameter, it also takes text, which [`Batch::bytes`] reads.
pub(crate) const BINARY: HiveType = HiveType::Binary;
pub(crate) const DATE: HiveType = HiveType::Date;
pub(crate) const TIMESTAMP: HiveType = HiveType::Timestamp;

/// The functions of one module, by name.
pub(crate) type Functions = &'static [(&'static str, fn(&Call) -> Result<Bound>)];

pub(crate) struct Call<'a> {
    pub name: &'a str,
    pub arguments: &'a [Argument],
    pub context: &'a Context,
}

/// The types that a call's arguments are converted to.
pub(crate) struct Signature(pub Vec<HiveType>);

impl Signature {
    pub fn gives(
        self,
        result: HiveType,
        kernel: impl Fn(Batch) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Bound> {
        Ok(Bound::new(self.0, result, kernel))
    }
}

impl Call<'_> {
    pub fn len(&self) -> usize {
        self.arguments.len()
    }

    /// VOID past the last argument, so that a function may look before it counts.
    pub fn ty(&self, index: usize) -> &HiveType {
        self.arguments.get(index).map_or(&HiveType::Void, |argument| &argument.ty)
    }

    pub fn types(&self) -> Vec<HiveType> {
        self.arguments.iter().map(|argument| argument.ty.clone()).collect()
    }

    pub fn takes(&self, parameters: &[HiveType]) -> Result<Signature> {
        self.takes_at_least(parameters.len(), parameters)
    }

    /// The parameters after the first `required` may be left out.
    pub fn takes_at_least(&self, required: usize, parameters: &[HiveType]) -> Result<Signature> {
        self.expect_count(required..=parameters.len())?;
        let converted = parameters.iter().take(self.len()).enumerate().map(|(index, to)| self.convert(index, to));
        converted.collect::<Result<_>>().map(Signature)
    }

    /// Any number of arguments from `required` up, all of one type.
    pub fn takes_many(&self, required: usize, parameter: &HiveType) -> Result<Signature> {
        self.takes(&vec![parameter.clone(); self.len().max(required)])
    }

    pub fn takes_unchanged(&self, count: impl RangeBounds<usize>) -> Result<Signature> {
        self.expect_count(count)?;
        Ok(Signature(self.types()))
    }

    pub fn expect_count(&self, count: impl RangeBounds<usize>) -> Result<()> {
        match self.len() {
            given if count.contains(&given) => Ok(()),
            given if (0..given).any(|fewer| count.contains(&fewer)) => Err(self.invalid("it has too many arguments")),
            _ => Err(self.invalid("it has too few arguments")),
        }
    }

    fn convert(&self, index: usize, to: &HiveType) -> Result<HiveType> {
        let from = self.ty(index);
        let is_allowed = match to {
            _ if from == to || *from == HiveType::Void => true,
            HiveType::Binary => return self.convert(index, &STRING),
            _ if to.is_text() => from.is_primitive(),
            _ if to.is_integer() => from.is_integer() || from.is_text(),
            HiveType::Date | HiveType::Timestamp => {
                from.is_text() || matches!(from, HiveType::Date | HiveType::Timestamp)
            }
            HiveType::Boolean => false,
            _ if to.is_numeric() => from.is_numeric() || from.is_text(),
            _ => cast(from, to, self.context).is_ok(),
        };
        if is_allowed { Ok(to.clone()) } else { Err(self.wrong_type(index, to)) }
    }

    /// A constant argument's value, as an array of one element of the given type.
    pub fn constant(&self, index: usize, ty: &HiveType) -> Result<Option<ArrayRef>> {
        let Some(Argument { ty: from, constant: Some(value) }) = self.arguments.get(index) else { return Ok(None) };
        cast(from, ty, self.context)?.evaluate(&[Value::Scalar(value.clone())], 1).map(Some)
    }

    /// `None` if the argument is absent, varies or is NULL.
    pub fn constant_text(&self, index: usize) -> Result<Option<String>> {
        let value = self.constant(index, &STRING)?;
        Ok(value.and_then(|value| value.as_string::<i32>().iter().next().flatten().map(str::to_owned)))
    }

    /// `None` if the argument is absent, varies or is NULL.
    pub fn constant_int(&self, index: usize) -> Result<Option<i32>> {
        Ok(self.constant(index, &INT)?.and_then(|value| value.as_primitive::<Int32Type>().iter().next().flatten()))
    }

    pub fn required_text(&self, index: usize) -> Result<String> {
        self.constant_text(index)?.ok_or_else(|| self.wrong_type(index, "a constant string"))
    }

    pub fn required_int(&self, index: usize) -> Result<i32> {
        self.constant_int(index)?.ok_or_else(|| self.wrong_type(index, "a constant integer"))
    }

    pub fn wrong_type(&self, index: usize, wanted: impl Display) -> Error {
        self.invalid(format_args!("argument {} must be {wanted}", index + 1))
    }

    pub fn invalid(&self, problem: impl Display) -> Error {
        let types: Vec<_> = self.arguments.iter().map(|argument| argument.ty.to_string()).collect();
        Error::Invalid(format!("cannot apply {} to ({}): {problem}", self.name, types.join(", ")))
    }

    /// A function from STRING to STRING that appends its answer.
    pub fn rewrites_text(&self, write: impl Fn(&str, &mut Vec<u8>) + Send + Sync + 'static) -> Result<Bound> {
        self.takes(&[STRING])?.gives(STRING, move |batch| {
            let text = batch.texts(0);
            batch.write(|row, out| write(text.at(row), out))
        })
    }

    /// A function from BINARY to STRING that appends its answer.
    pub fn describes_bytes(&self, write: impl Fn(&[u8], &mut Vec<u8>) + Send + Sync + 'static) -> Result<Bound> {
        self.takes(&[BINARY])?.gives(STRING, move |batch| {
            let bytes = batch.bytes(0);
            batch.write(|row, out| write(bytes.at(row), out))
        })
    }
}
