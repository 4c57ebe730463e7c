//! The `dfs` command: the part of Hadoop's file system shell that scripts use.

mod contents;

use skep_fs::{FileSystems, Stat, Url, UrlExt, local_url};
use skep_model::{Error, Result};

use self::contents::{cat, count, merge, sizes, tree};
use crate::context::StatementContext;
use crate::rows::Rows;

#[derive(Clone, Copy, PartialEq)]
enum Verb {
    List,
    Cat { decompress: bool },
    Count,
    MakeDir,
    Touch,
    Copy,
    Move,
    Remove,
    Test,
    Sizes,
    Merge,
    SetMode(u32),
}

pub(super) struct Command {
    verb: Verb,
    flags: Vec<String>,
    paths: Vec<Url>,
}

impl Command {
    pub fn parse(context: &StatementContext, words: &[String]) -> Result<Self> {
        let (name, rest) = words.split_first().ok_or_else(|| Error::Invalid("dfs needs a command".into()))?;
        let (verb, known): (_, &[&str]) = match name.as_str() {
            "-ls" | "-lsr" => (Verb::List, &["-R", "-d", "-C"]),
            "-cat" | "-text" => (Verb::Cat { decompress: name == "-text" }, &[]),
            "-test" => (Verb::Test, &["-e", "-d", "-f", "-s", "-z"]),
            "-du" | "-dus" => (Verb::Sizes, &["-s"]),
            "-getmerge" => (Verb::Merge, &["-nl"]),
            "-chmod" => (Verb::SetMode(0), &["-R"]),
            "-count" => (Verb::Count, &[]),
            "-mkdir" => (Verb::MakeDir, &["-p"]),
            "-touchz" => (Verb::Touch, &[]),
            "-cp" | "-put" | "-get" | "-copyFromLocal" | "-copyToLocal" => (Verb::Copy, &["-f"]),
            "-mv" => (Verb::Move, &[]),
            "-rm" | "-rmr" => (Verb::Remove, &["-r", "-R", "-f", "-skipTrash"]),
            _ => return Err(Error::Unsupported(format!("dfs {name}"))),
        };
        let (flags, texts) = rest.split_at(rest.iter().take_while(|word| word.starts_with('-')).count());
        if let Some(flag) = flags.iter().find(|flag| !known.contains(&flag.as_str())) {
            return Err(Error::Unsupported(format!("dfs {name} {flag}")));
        }
        let (verb, texts) = match (verb, texts) {
            (Verb::SetMode(_), [mode, paths @ ..]) => {
                let octal = u32::from_str_radix(mode, 8).ok().filter(|mode| *mode <= 0o1777);
                (
                    Verb::SetMode(
                        octal.ok_or_else(|| Error::Unsupported(format!("the mode {mode}, which is not octal,")))?,
                    ),
                    paths,
                )
            }
            other => other,
        };
        let needed = if matches!(verb, Verb::Copy | Verb::Move | Verb::Merge) { 2 } else { 1 };
        if texts.len() < needed {
            return Err(Error::Invalid(format!("dfs {name} needs at least {needed} path(s)")));
        }
        let path = |(index, text): (usize, &String)| match (name.as_str(), index + 1 == texts.len()) {
            _ if text.contains("${") => Err(Error::Invalid(format!("{text} holds a variable that is not set"))),
            ("-put" | "-copyFromLocal", false) | ("-get" | "-copyToLocal" | "-getmerge", true) => {
                context.files.parse_local(text)
            }
            _ => context.files.parse(text),
        };
        let implied = match name.as_str() {
            "-lsr" | "-rmr" => Some("-R".to_owned()),
            "-dus" => Some("-s".to_owned()),
            _ => None,
        };
        let paths = texts.iter().enumerate().map(path).collect::<Result<_>>()?;
        Ok(Self { verb, flags: flags.iter().cloned().chain(implied).collect(), paths })
    }

    pub async fn run(&self, context: &StatementContext) -> Result<Option<Rows>> {
        let files = &context.files;
        let lines = match self.verb {
            Verb::List => self.list(files, self.matches(context, &self.paths).await?).await?,
            Verb::Cat { decompress } => cat(files, self.matches(context, &self.paths).await?, decompress).await?,
            Verb::Sizes => sizes(files, self.matches(context, &self.paths).await?, self.has("-s")).await?,
            Verb::Test => return self.test(context).await.map(|()| None),
            Verb::SetMode(mode) => return self.set_mode(context, mode).await.map(|()| None),
            Verb::Merge => {
                let (target, patterns) = self.paths.split_last().expect("parsing has counted the paths");
                let sources = self.matches(context, patterns).await?;
                let write = async |copy: &Url| merge(files, sources, copy, self.has("-nl")).await;
                return replace(context, target, write).await.map(|()| None);
            }
            Verb::Count => count(files, self.matches(context, &self.paths).await?).await?,
            Verb::MakeDir | Verb::Touch => return self.create(context).await.map(|()| None),
            Verb::Copy | Verb::Move => return self.transfer(context).await.map(|()| None),
            Verb::Remove => return self.remove(context).await.map(|()| None),
        };
        Rows::lines("dfs", lines).map(Some)
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given.eq_ignore_ascii_case(flag))
    }

    async fn matches(&self, context: &StatementContext, patterns: &[Url]) -> Result<Vec<Stat>> {
        let mut all = Vec::new();
        for pattern in patterns {
            let found = context.warehouse()?.expand(pattern).await?;
            if found.is_empty() && !(self.verb == Verb::Remove && self.has("-f")) {
                return Err(Error::NotFound(pattern.to_hadoop()));
            }
            all.extend(found);
        }
        Ok(all)
    }

    /// In Hadoop's eight columns. Permissions, replicas and owners are not known.
    async fn list(&self, files: &FileSystems, found: Vec<Stat>) -> Result<Vec<String>> {
        let line = |entry: &Stat| {
            let time = chrono::DateTime::from_timestamp_millis(entry.modified).unwrap_or_default().format("%F %R");
            let (kind, size, path) = (if entry.is_dir { 'd' } else { '-' }, entry.size, entry.url.to_hadoop());
            if self.has("-C") { path } else { format!("{kind}?????????   - ? ? {size:>10} {time} {path}") }
        };
        let mut lines = Vec::new();
        for entry in found {
            if !entry.is_dir || self.has("-d") {
                lines.push(line(&entry));
            } else if self.has("-R") {
                lines.extend(tree(files, entry).await?.iter().skip(1).map(line));
            } else {
                let entries = files.list(&entry.url).await?;
                lines
                    .extend((!entries.is_empty() && !self.has("-C")).then(|| format!("Found {} items", entries.len())));
                lines.extend(entries.iter().map(line));
            }
        }
        Ok(lines)
    }

    /// A test that does not hold fails the statement, which is how scripts stop when their input is missing.
    async fn test(&self, context: &StatementContext) -> Result<()> {
        for entry in self.matches(context, &self.paths).await? {
            let tests = [("-d", entry.is_dir), ("-f", !entry.is_dir), ("-s", entry.size > 0), ("-z", entry.size == 0)];
            if let Some((flag, _)) = tests.into_iter().find(|(flag, holds)| self.has(flag) && !holds) {
                return Err(Error::Invalid(format!("dfs -test {flag} does not hold for {}", entry.url.to_hadoop())));
            }
        }
        Ok(())
    }

    async fn set_mode(&self, context: &StatementContext, mode: u32) -> Result<()> {
        for top in self.matches(context, &self.paths).await? {
            let all = if self.has("-R") && !top.is_symlink { tree(&context.files, top).await? } else { vec![top] };
            for entry in all.iter().rev().filter(|entry| !entry.is_symlink) {
                context.files.set_mode(&entry.url, mode).await?;
            }
        }
        Ok(())
    }

    async fn create(&self, context: &StatementContext) -> Result<()> {
        for path in &self.paths {
            match (context.files.try_stat(path).await?, self.verb) {
                (None, Verb::Touch) => context.files.write(path, Vec::new()).await?,
                (None, _) => drop(context.warehouse()?.create_directory(path).await?),
                (Some(stat), Verb::Touch) if !stat.is_dir && stat.size == 0 => {}
                (Some(stat), Verb::MakeDir) if stat.is_dir && self.has("-p") => {}
                (Some(_), _) => return Err(Error::AlreadyExists(path.to_hadoop())),
            }
        }
        Ok(())
    }

    async fn transfer(&self, context: &StatementContext) -> Result<()> {
        let (target, patterns) = self.paths.split_last().expect("parsing has counted the paths");
        let (files, sources) = (&context.files, self.matches(context, patterns).await?);
        let is_into = files.try_stat(target).await?.is_some_and(|stat| stat.is_dir);
        if sources.len() > 1 && !is_into {
            return Err(Error::Invalid(format!("{} is not a directory", target.to_hadoop())));
        }
        for source in sources {
            let to = if is_into { target.child(&source.name())? } else { target.clone() };
            if to.is_within(&source.url) {
                return Err(Error::Invalid(format!("{} cannot go into itself", source.url.to_hadoop())));
            }
            if self.verb == Verb::Move {
                check_removable(context, &source).await?;
                files.rename(&source.url, &to).await?;
                continue;
            }
            let depth = source.url.path_text().trim_end_matches('/').len();
            for entry in tree(files, source).await? {
                let to = to.descend(entry.url.path_text()[depth..].split('/').filter(|name| !name.is_empty()))?;
                match files.try_stat(&to).await? {
                    _ if entry.is_dir => drop(context.warehouse()?.create_directory(&to).await?),
                    Some(old) if self.has("-f") && !old.is_dir => {
                        replace(context, &old.url, async |copy: &Url| files.copy(&entry.url, copy).await.map(drop))
                            .await?
                    }
                    _ => drop(files.copy(&entry.url, &to).await?),
                }
            }
        }
        Ok(())
    }

    /// Every path is checked before any is deleted.
    async fn remove(&self, context: &StatementContext) -> Result<()> {
        let found = self.matches(context, &self.paths).await?;
        for entry in &found {
            if entry.is_dir && !entry.is_symlink && !self.has("-r") {
                return Err(Error::Invalid(format!("{} is a directory; add -r", entry.url.to_hadoop())));
            }
            check_removable(context, entry).await?;
        }
        for entry in &found {
            context.files.delete(&entry.url).await?;
            context.summarize(format!("Deleted {}", entry.url.to_hadoop()));
        }
        Ok(())
    }
}

/// The old file goes only once the copy is whole, so that it survives a failure, or being the source.
async fn replace(context: &StatementContext, target: &Url, write: impl AsyncFnOnce(&Url) -> Result<()>) -> Result<()> {
    match context.files.try_stat(target).await? {
        Some(old) if old.is_dir => return Err(Error::Invalid(format!("{} is a directory", target.to_hadoop()))),
        Some(old) => check_removable(context, &old).await?,
        None => {}
    }
    let dir = target.parent().ok_or_else(|| Error::internal("a file is a root"))?;
    let copy = dir.child(&format!(".skep-{}", uuid::Uuid::new_v4()))?;
    write(&copy).await?;
    context.files.delete(target).await?;
    context.files.rename(&copy, target).await
}

async fn check_removable(context: &StatementContext, entry: &Stat) -> Result<()> {
    let home = &context.resources.home;
    let mut sealed = vec![local_url(home.store())?, local_url(home.catalog())?];
    sealed.extend(context.config.get("hbase.rootdir").and_then(|root| context.files.parse(&root).ok()));
    context.warehouse()?.check_removable(entry, &sealed).await
}
