use std::borrow::Cow;

use skep_model::{Error, Result};

use crate::MAX_STATEMENT_BYTES;

/// How many times values may refer to further variables.
const MAX_EXPANSIONS: usize = 40;

/// Replaces each `${name}`, inside quotes too, with what `lookup` gives for it. The name keeps its prefix, as in
/// `hivevar:day`. As in Hive, an unknown variable stays as it is.
pub fn substitute<'a>(text: &'a str, lookup: impl Fn(&str) -> Option<String>) -> Result<Cow<'a, str>> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..=MAX_EXPANSIONS {
        match expand_once(&text, &lookup)? {
            Some(expanded) => text = Cow::Owned(expanded),
            None => return Ok(text),
        }
    }
    Err(Error::Limit(format!("variables expand more than {MAX_EXPANSIONS} levels deep: does one refer to itself?")))
}

/// `None` when the text names no known variable.
fn expand_once(text: &str, lookup: &impl Fn(&str) -> Option<String>) -> Result<Option<String>> {
    let mut expanded = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices("${") {
        let rest = &text[start + 2..];
        let Some(length) = rest.find(['}', '$', ' ']) else { break };
        let is_reference = length > 0 && rest[length..].starts_with('}');
        let Some(value) = is_reference.then(|| lookup(&rest[..length])).flatten() else { continue };
        expanded.push_str(&text[copied..start]);
        expanded.push_str(&value);
        copied = start + length + 3;
        if expanded.len() > MAX_STATEMENT_BYTES {
            return Err(crate::too_long());
        }
    }
    Ok((copied > 0).then(|| expanded + &text[copied..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookup(name: &str) -> Option<String> {
        let value = match name {
            "hivevar:a" => "${b}",
            "b" => "1",
            "c1" => "nested",
            "loop" => "${loop}",
            "bomb" => &"${bomb}".repeat(1000),
            _ => return None,
        };
        Some(value.to_owned())
    }

    #[test]
    fn values_and_names_may_hold_variables() {
        assert_eq!(substitute("'${hivevar:a}' ${c${b}} ${no} ${", lookup).unwrap(), "'1' nested ${no} ${");
    }

    #[test]
    fn endless_expansion_is_refused() {
        assert!(substitute("${loop}", lookup).unwrap_err().to_string().contains("40 levels"));
        assert!(substitute("${bomb}", lookup).unwrap_err().to_string().contains("16 MiB"));
    }
}
