//! `RegexSerDe`: each column is a group of a pattern that matches the whole line.

use arrow::array::{ArrayRef, BinaryBuilder};
use serde::{Deserialize, Serialize};
use skep_functions::JavaRegex;
use skep_model::{Error, Excerpt, Result};
use skep_types::{Field, TextOptions, string};

use super::read::{Block, Parser};
use crate::convert;
use crate::format::Settings;
use crate::scan::Request;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pattern {
    regex: String,
    ignores_case: bool,
}

impl Pattern {
    pub fn new(settings: &Settings<'_>) -> Result<Self> {
        let regex = settings.properties.get("input.regex").cloned();
        let regex = regex.ok_or_else(|| Error::Invalid("RegexSerDe needs the property input.regex".into()))?;
        Ok(Self { regex, ignores_case: settings.is_on(&["input.regex.case.insensitive"]) })
    }

    pub fn compile(&self, columns: &[Field]) -> Result<JavaRegex> {
        if let Some(Field { name, ty }) = columns.iter().find(|column| !column.ty.is_primitive()) {
            return Err(Error::Invalid(format!("RegexSerDe cannot read the column {name}, since it is {ty}")));
        }
        let whole = format!(r"(?s{})\A(?:{})\z", if self.ignores_case { "i" } else { "" }, self.regex);
        let regex = JavaRegex::compile(&whole)?;
        let (groups, columns) = (regex.group_count() - 1, columns.len());
        if groups != columns {
            return Err(Error::Invalid(format!(
                "input.regex has {groups} groups, but the table has {columns} columns"
            )));
        }
        Ok(regex)
    }

    pub fn parser(&self, request: &Request) -> Result<Box<dyn Parser>> {
        let groups = request.wanted.iter().map(|position| position + 1);
        let columns = groups.zip(request.wanted_columns().cloned()).collect();
        Ok(Box::new(RegexParser { regex: self.compile(&request.columns)?, columns }))
    }
}

struct RegexParser {
    regex: JavaRegex,
    /// The wanted ones, with the numbers of their groups.
    columns: Vec<(usize, Field)>,
}

impl Parser for RegexParser {
    fn parse(&self, block: &Block<'_>) -> Result<Vec<ArrayRef>> {
        let mut builders = Vec::from_iter(self.columns.iter().map(|_| BinaryBuilder::new()));
        let mut regex = self.regex.clone();
        for (row, line) in block.iter().enumerate() {
            let text = string::from_bytes(line);
            if regex.capture(&text, 0)?.is_none() {
                block
                    .bad_values
                    .report(|| format!("{}: {} does not match input.regex", block.line(row), Excerpt(line)))?;
            }
            for ((group, _), builder) in self.columns.iter().zip(&mut builders) {
                builder.append_option(regex.group(*group).map(|found| string::to_bytes(&text[found])));
            }
        }
        let parse = |((_, column), builder): (&(usize, Field), &mut BinaryBuilder)| {
            let place = |row| block.field(row, &column.name);
            convert::parse(&builder.finish(), &column.ty, &TextOptions::default(), block.bad_values, &place)
        };
        self.columns.iter().zip(&mut builders).map(parse).collect()
    }
}
