//! The `xpath` family. Empty XML or an empty path gives NULL, and broken XML is an error.

mod evaluate;
mod parse;

use skep_model::{Error, Excerpt, Result};
use skep_types::HiveType;

use self::evaluate::{Focus, Outcome};
use self::parse::{Expression, parse};
use crate::Bound;
use crate::call::{BIGINT, BOOLEAN, Call, DOUBLE, Functions, INT, STRING};
use crate::pattern::Pattern;

pub(crate) const FUNCTIONS: Functions = &[
    ("xpath", |call| xpath(call, HiveType::array(STRING))),
    ("xpath_string", |call| xpath(call, STRING)),
    ("xpath_boolean", |call| xpath(call, BOOLEAN)),
    ("xpath_short", |call| xpath(call, HiveType::SmallInt)),
    ("xpath_int", |call| xpath(call, INT)),
    ("xpath_long", |call| xpath(call, BIGINT)),
    ("xpath_float", |call| xpath(call, HiveType::Float)),
    ("xpath_double", |call| xpath(call, DOUBLE)),
    ("xpath_number", |call| xpath(call, DOUBLE)),
];

fn xpath(call: &Call, result: HiveType) -> Result<Bound> {
    let path = Pattern::bind(call, 1, |path| (!path.is_empty()).then(|| parse(path)).transpose())?;
    call.takes(&[STRING, STRING])?.gives(result, move |batch| {
        let (texts, mut paths) = (batch.texts(0), path.read(&batch));
        let mut number = |row| ask(texts.at(row), paths.at(row)?, |outcome| outcome.number());
        match batch.result {
            HiveType::Float => batch.try_fill(|row| Ok(number(row)?.map(|x| x as f32))),
            HiveType::Double => batch.try_fill(number),
            HiveType::SmallInt => batch.try_fill(|row| Ok(number(row)?.map(|x| x as i32 as i16))),
            HiveType::Int => batch.try_fill(|row| Ok(number(row)?.map(|x| x as i32))),
            HiveType::BigInt => batch.try_fill(|row| Ok(number(row)?.map(|x| x as i64))),
            HiveType::Boolean => batch.try_test(|row| ask(texts.at(row), paths.at(row)?, |outcome| outcome.boolean())),
            HiveType::String => batch.try_write(|row, out| {
                ask(texts.at(row), paths.at(row)?, |outcome| out.extend_from_slice(outcome.text().as_bytes()))
            }),
            _ => batch.write_lists(|row, items| {
                let push_all = |outcome: Outcome| {
                    outcome
                        .items()
                        .iter()
                        .filter_map(|item| item.own_text())
                        .try_for_each(|text| items.push(Some(text)))
                };
                ask(texts.at(row), paths.at(row)?, push_all)?.unwrap_or(Ok(()))
            }),
        }
    })
}

/// No DTD is read, so a document can neither fetch anything nor expand.
fn ask<T>(xml: &str, path: &Option<Expression>, read: impl FnOnce(Outcome) -> T) -> Result<Option<T>> {
    let Some(path) = path.as_ref().filter(|_| !xml.is_empty()) else { return Ok(None) };
    let document = roxmltree::Document::parse(xml)
        .map_err(|error| Error::Invalid(format!("the XML {} is invalid: {error}", Excerpt(xml.as_bytes()))))?;
    Ok(Some(read(Focus::on(document.root()).evaluate(path))))
}
