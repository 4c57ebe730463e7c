//! Namespaces.

use itertools::Itertools;
use skep_model::Result;

use crate::arguments::Arguments;
use crate::ruby::Value;
use crate::{Shell, invalid};

impl Shell {
    pub(super) async fn create_namespace(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (name, properties) = (arguments.text()?, arguments.options()?.into_texts()?);
        self.admin.put_namespace(&name, &properties.into_iter().collect(), true).await.map(|()| Value::Nil)
    }

    pub(super) async fn alter_namespace(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (name, mut options) = (arguments.text()?, arguments.options()?);
        let mut properties = self.admin.namespace_properties(&name).await?;
        match options.get("METHOD", Value::to_text)?.as_deref() {
            Some("set") => properties.extend(options.into_texts()?),
            Some("unset") => {
                properties.remove(&options.get("NAME", Value::to_text)?.ok_or_else(|| invalid("unset needs a NAME"))?);
                options.end()?;
            }
            _ => return Err(invalid("METHOD must be 'set' or 'unset'")),
        }
        self.admin.put_namespace(&name, &properties, false).await.map(|()| Value::Nil)
    }

    pub(super) async fn drop_namespace(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (name, ()) = (arguments.text()?, arguments.end()?);
        self.admin.delete_namespace(&name).await.map(|()| Value::Nil)
    }

    pub(super) async fn describe_namespace(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (name, ()) = (arguments.text()?, arguments.end()?);
        let properties = self.admin.namespace_properties(&name).await?;
        let properties = properties.iter().map(|(name, value)| format!(", {name} => '{value}'")).join("");
        self.output.line(format_args!("DESCRIPTION\n{{NAME => '{name}'{properties}}}"))?;
        self.say_if_quotas_are_off().await
    }

    pub(super) async fn list_namespace(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (pattern, ()) = (arguments.pattern()?, arguments.end()?);
        let mut names = self.admin.namespaces().await?;
        names.retain(|name| pattern.matches(name));
        self.listing("NAMESPACE", names).map(|_| Value::Nil)
    }

    pub(super) async fn list_namespace_tables(&mut self, mut arguments: Arguments) -> Result<Value> {
        let (namespace, ()) = (arguments.text()?, arguments.end()?);
        self.admin.namespace_properties(&namespace).await?;
        let tables = self.admin.tables().await?.into_iter().filter(|table| table.namespace() == namespace);
        self.listing("TABLE", tables.map(|table| table.name().into()).collect())
    }
}
