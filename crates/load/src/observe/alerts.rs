//! Tells a webhook and a command that a load needs attention. Both get the report as JSON, and no shell sees it.

use std::process::Stdio;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use skep_fs::Url;
use skep_model::{Error, IoContext, Result};
use tokio::io::AsyncWriteExt;

use super::report::LoadReport;

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Event {
    Failed,
    MissedDeadline,
}

/// A webhook's URL is a secret beyond its host, so this has no `Debug`.
#[derive(Clone)]
pub struct Alerts {
    webhook: Option<Url>,
    /// The program and its arguments.
    command: Vec<String>,
}

impl Alerts {
    pub fn new(webhook: Option<&str>, command: Vec<String>) -> Result<Self> {
        let parse = |text| {
            let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            url.ok_or_else(|| Error::Invalid("skep.load.webhook must be an http:// or https:// URL".into()))
        };
        Ok(Self { webhook: webhook.map(parse).transpose()?, command })
    }

    /// Returns why any of them was not reached.
    pub async fn raise(&self, event: Event, report: &LoadReport) -> Vec<Error> {
        let LoadReport { id, table, .. } = report;
        let (event, text) = match (event, report.failure.as_deref().unwrap_or_default()) {
            (Event::Failed, why) => ("failed", format!("load {id} into {table} failed: {why}")),
            (Event::MissedDeadline, _) => ("missed_deadline", format!("load {id} into {table} missed its deadline")),
        };
        let body = serde_json::json!({ "event": event, "text": text, "load": report }).to_string();
        let (posted, ran) = tokio::join!(self.post(&body), self.run(event, id, &body));
        posted.err().into_iter().chain(ran.err()).collect()
    }

    async fn post(&self, body: &str) -> Result<()> {
        let Some(url) = &self.webhook else { return Ok(()) };
        let failed = |why: String| {
            Error::Unavailable(format!("the webhook at {} was not told: {why}", url.origin().ascii_serialization()))
        };
        let send = async {
            let client = reqwest::Client::builder().timeout(TIMEOUT).redirect(Policy::none()).build()?;
            client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body.to_owned()).send().await
        };
        let status = send.await.map_err(|error| failed(root_cause(&error.without_url())))?.status();
        if status.is_success() { Ok(()) } else { Err(failed(format!("it answered {status}"))) }
    }

    async fn run(&self, event: &str, id: &str, body: &str) -> Result<()> {
        let Some((program, arguments)) = self.command.split_first() else { return Ok(()) };
        let run = async {
            let mut command = tokio::process::Command::new(program);
            command.args(arguments).env("SKEP_LOAD_EVENT", event).env("SKEP_LOAD_ID", id).kill_on_drop(true);
            let mut child = command.stdin(Stdio::piped()).stdout(std::io::stderr()).spawn()?;
            if let Some(mut input) = child.stdin.take() {
                // It need not read the report.
                let _ = input.write_all(body.as_bytes()).await;
            }
            child.wait().await
        };
        let ended = tokio::time::timeout(TIMEOUT, run).await.unwrap_or_else(|late| Err(late.into()));
        let status = ended.or_cannot(|| format!("run {program}"))?;
        if status.success() { Ok(()) } else { Err(Error::Remote(format!("{program} failed with {status}"))) }
    }
}

fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
