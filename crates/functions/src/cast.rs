use skep_model::{Error, Result};
use skep_types::HiveType;

use crate::{Bound, Context};

/// Binds `CAST(from AS to)`, a function of one argument. A value that cannot be converted gives NULL.
pub fn cast(from: &HiveType, to: &HiveType, _context: &Context) -> Result<Bound> {
    if from != to {
        return Err(Error::Unsupported(format!("a cast from {from} to {to}")));
    }
    Ok(Bound::new(vec![from.clone()], to.clone(), |values, rows| values[0].expand(rows)))
}
