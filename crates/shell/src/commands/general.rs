//! Commands that touch no table.

use skep_model::Result;

use super::{USAGES, usage};
use crate::arguments::Arguments;
use crate::ruby::Value;
use crate::{Shell, filters};

impl Shell {
    pub(super) fn help(&mut self, mut arguments: Arguments) -> Result<Value> {
        match arguments.optional() {
            Some(name) => self.output.line(usage(&name.to_text()?)?)?,
            None => self.output.lines(USAGES.iter().map(|&(_, usage)| usage).chain(["exit [status]"]))?,
        }
        Ok(Value::Nil)
    }

    pub(super) fn puts(&mut self, mut arguments: Arguments) -> Result<Value> {
        let lines = arguments.rest().iter().map(Value::to_text).collect::<Result<Vec<_>>>()?;
        self.output.line(lines.join("\n")).map(|()| Value::Nil)
    }

    pub(super) fn show_filters(&mut self, arguments: Arguments) -> Result<Value> {
        arguments.end()?;
        self.output.lines(filters::NAMES).map(|()| Value::Nil)
    }

    pub(super) fn version(&mut self, arguments: Arguments) -> Result<Value> {
        arguments.end()?;
        self.output.line(concat!("skep ", env!("CARGO_PKG_VERSION"))).map(|()| Value::Nil)
    }

    pub(super) async fn status(&mut self, arguments: Arguments) -> Result<Value> {
        arguments.end()?;
        let status = self.admin.status().await?;
        self.output.line(status).map(|()| Value::Nil)
    }
}
