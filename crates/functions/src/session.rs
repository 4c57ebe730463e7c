//! Functions of the session, and those that fail a statement on purpose.

use skep_model::{Error, Result};

use crate::Bound;
use crate::call::{BIGINT, BOOLEAN, Call, Functions, STRING};

pub(crate) const FUNCTIONS: Functions = &[
    ("current_database", |call| constant(call, call.context.database.clone())),
    ("current_user", |call| constant(call, call.context.user.clone())),
    ("logged_in_user", |call| constant(call, call.context.user.clone())),
    ("version", |call| constant(call, format!("3.1.3 skep-{}", env!("CARGO_PKG_VERSION")))),
    ("uuid", uuid),
    ("assert_true", assert_true),
    ("enforce_constraint", enforce_constraint),
];

fn constant(call: &Call, text: String) -> Result<Bound> {
    call.takes(&[])?.gives(STRING, move |batch| batch.copy(|_| Some(&text)))
}

pub(crate) fn now_millis(call: &Call) -> Result<Bound> {
    let now = call.context.now_millis;
    call.takes(&[])?.gives(BIGINT, move |batch| batch.fill(|_| Some(now)))
}

pub(crate) fn uuid(call: &Call) -> Result<Bound> {
    let bound = call.takes(&[])?.gives(STRING, |batch| {
        let (mut random, mut text) = (rand::rng(), [0; uuid::fmt::Hyphenated::LENGTH]);
        batch.write(|_, out| {
            let id = uuid::Builder::from_random_bytes(rand::RngExt::random(&mut random)).into_uuid();
            out.extend_from_slice(id.hyphenated().encode_lower(&mut text).as_bytes());
        })
    });
    bound.map(Bound::into_volatile)
}

fn check_all(call: &Call) -> Result<Bound> {
    let name = call.name.to_owned();
    call.takes(&[BOOLEAN])?.gives(BOOLEAN, move |batch| {
        let conditions = batch.integers(0);
        if (0..batch.rows).any(|row| batch.skips(row) || conditions.at(row) == 0) {
            return Err(Error::Invalid(format!("the condition of {name} does not hold")));
        }
        batch.array(0)
    })
}

/// Volatile, so that it is never run for a row that the query would not have reached.
fn enforce_constraint(call: &Call) -> Result<Bound> {
    check_all(call).map(Bound::into_volatile)
}

fn assert_true(call: &Call) -> Result<Bound> {
    let check = check_all(call)?;
    let bound = Bound::new(vec![BOOLEAN], skep_types::HiveType::Void, move |batch| {
        check.evaluate(batch.values, batch.rows)?;
        Ok(std::sync::Arc::new(arrow::array::NullArray::new(batch.rows)))
    });
    Ok(bound.into_volatile())
}
