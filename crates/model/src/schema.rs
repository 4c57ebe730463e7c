//! Names and descriptors of HBase tables.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Excerpt, Result};

const DEFAULT_NAMESPACE: &str = "default";

/// Refuses a table or snapshot name that HBase would refuse. Whatever passes is safe as a part of a path.
pub fn check_name(what: &str, name: &str) -> Result<()> {
    let legal = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    if name.is_empty() || name.starts_with(['.', '-']) || !name.chars().all(legal) {
        return Err(bad_name(what, name, "letters, digits, '_', and after the first also '-' and '.'"));
    }
    Ok(())
}

fn bad_name(what: &str, name: &str, rule: &str) -> Error {
    Error::Invalid(format!("{} is not a valid HBase {what} name: use {rule}", Excerpt(name.as_bytes())))
}

/// A valid `namespace:name`. It prints without the default namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TableName {
    namespace: String,
    name: String,
}

impl TableName {
    pub fn new(namespace: &str, name: &str) -> Result<Self> {
        Self::check_namespace(namespace)?;
        check_name("table", name)?;
        Ok(Self { namespace: namespace.into(), name: name.into() })
    }

    pub fn check_namespace(namespace: &str) -> Result<()> {
        if namespace.is_empty() || !namespace.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return Err(bad_name("namespace", namespace, "letters, digits and '_'"));
        }
        Ok(())
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl FromStr for TableName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (namespace, name) = text.split_once(':').unwrap_or((DEFAULT_NAMESPACE, text));
        Self::new(namespace, name)
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            DEFAULT_NAMESPACE => f.write_str(&self.name),
            namespace => write!(f, "{namespace}:{}", self.name),
        }
    }
}

impl TryFrom<String> for TableName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<TableName> for String {
    fn from(name: TableName) -> Self {
        name.to_string()
    }
}

/// No real family has this name. See [`TableSchema::undescribed`].
pub const ANY_FAMILY: &str = "";

/// A column family. Attributes are text under HBase's own names, such as `VERSIONS` and `COMPRESSION`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FamilySchema {
    pub name: String,
    pub attributes: BTreeMap<String, String>,
    pub configuration: BTreeMap<String, String>,
}

impl FamilySchema {
    /// A family with default settings. Whatever name passes is safe as a part of a path.
    pub fn new(name: &str) -> Result<Self> {
        let illegal = |c: char| c.is_control() || matches!(c, ':' | '/' | '\\');
        if !(1..=i8::MAX as usize).contains(&name.len()) || name.starts_with('.') || name.contains(illegal) {
            return Err(bad_name(
                "family",
                name,
                r"1 to 127 bytes, no leading '.', and no ':', '/', '\' or control byte",
            ));
        }
        Ok(Self { name: name.into(), attributes: BTreeMap::new(), configuration: BTreeMap::new() })
    }

    pub fn with(mut self, attribute: &str, value: impl ToString) -> Self {
        self.attributes.insert(attribute.into(), value.to_string());
        self
    }

    /// An attribute, or `None` where HBase's default holds.
    pub fn attribute<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let bad = |text: &str| Error::Invalid(format!("family {} has an invalid {name}: '{text}'", self.name));
        self.attributes.get(name).map(|text| text.parse().map_err(|_| bad(text))).transpose()
    }

    pub fn versions(&self) -> Result<usize> {
        Ok(self.attribute("VERSIONS")?.unwrap_or(1))
    }

    /// Whether a read of an earlier time still sees the cells that were deleted after it.
    pub fn keeps_deleted_cells(&self) -> bool {
        self.attributes.get("KEEP_DELETED_CELLS").is_some_and(|mode| !mode.eq_ignore_ascii_case("false"))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.attributes.get(name).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableSchema {
    pub name: TableName,
    /// In name order.
    pub families: Vec<FamilySchema>,
    pub attributes: BTreeMap<String, String>,
    pub configuration: BTreeMap<String, String>,
}

impl TableSchema {
    pub fn new(name: TableName, mut families: Vec<FamilySchema>) -> Self {
        families.sort_by(|a, b| a.name.cmp(&b.name));
        Self { name, families, attributes: BTreeMap::new(), configuration: BTreeMap::new() }
    }

    /// Of a table whose descriptor the user may not read. Its one family, [`ANY_FAMILY`], stands for all, and the
    /// servers refuse those that do not exist.
    pub fn undescribed(name: TableName) -> Self {
        let any = FamilySchema { name: ANY_FAMILY.into(), attributes: BTreeMap::new(), configuration: BTreeMap::new() };
        Self::new(name, vec![any])
    }

    pub fn is_described(&self) -> bool {
        self.families.iter().all(|family| family.name != ANY_FAMILY)
    }

    /// For `work` that would go wrong without the real families.
    pub fn check_described(&self, work: &str) -> Result<()> {
        let (table, rights) = (&self.name, "which takes the right CREATE or ADMIN");
        let denied = || Error::Denied(format!("{work} must read the descriptor of HBase table {table}, {rights}"));
        self.is_described().then_some(()).ok_or_else(denied)
    }

    pub fn family(&self, name: &str) -> Result<&FamilySchema> {
        let missing = || Error::NotFound(format!("family '{name}' of HBase table {}", self.name));
        self.families.iter().find(|family| family.name == name || family.name == ANY_FAMILY).ok_or_else(missing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_leave_their_directory() {
        for name in ["", "../x", "/etc", ".tmp", "a/b", "a\nb"] {
            assert!(name.parse::<TableName>().is_err(), "{name}");
            assert!(format!("{name}:t").parse::<TableName>().is_err(), "{name}");
            assert!(FamilySchema::new(name).is_err(), "{name}");
        }
        assert_eq!("default:sales.orders".parse::<TableName>().unwrap().to_string(), "sales.orders");
    }
}
