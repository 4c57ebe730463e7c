//! Real processes on one store. Each test starts copies of itself, which find their task in a variable.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use skep_model::*;
use skep_store::Options;
use tempfile::TempDir;

use crate::support::*;

const TASK: &str = "SKEP_TEST_STORE_TASK";

/// `limits` are shell commands to run first.
pub fn start(test: &str, dir: &Path, number: u64, limits: &str) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{limits}\nexec \"$@\""), "sh"]).arg(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture", "--include-ignored"]);
    command.env(TASK, format!("{number} {}", dir.display())).stdout(Stdio::piped()).spawn().unwrap()
}

pub fn task() -> Option<(PathBuf, u64)> {
    let task = std::env::var(TASK).ok()?;
    let (number, dir) = task.split_once(' ').unwrap();
    Some((dir.into(), number.parse().unwrap()))
}

/// One-row statements with deletes among them, each on a connection of its own, with few files allowed open.
pub async fn small_statements_leave_few_files(test: &str, statements: u64) {
    let edit = |number: u64| [if number % 5 == 4 { delete(number / 2, "f") } else { put(number, "f", number) }];
    if let Some((dir, _)) = task() {
        for number in 0..statements {
            mutate(&open(&dir), "t", &edit(number)).await.unwrap();
        }
        return;
    }
    let (dir, mut expected) = (TempDir::new().unwrap(), Contents::new());
    create(&open(dir.path())).await;
    assert!(start(test, dir.path(), 0, "ulimit -n 256").wait_with_output().unwrap().status.success());
    (0..statements).for_each(|number| apply(&mut expected, &edit(number)));
    assert_eq!(contents(&open(dir.path()), "t").await, expected);
    assert!(data_files(dir.path()) <= 8);
}

#[tokio::test]
async fn files_do_not_pile_up() {
    small_statements_leave_few_files("processes::files_do_not_pile_up", 200).await;
}

#[tokio::test]
async fn several_processes_share_a_fresh_store() {
    const PROCESSES: u64 = 8;
    const STATEMENTS: u64 = 15;
    if let Some((dir, own)) = task() {
        let store = open_with(&dir, Options { lock_patience: Duration::from_secs(60), ..options() });
        let created = store.create_table(&schema("t"), &["m".into()]).await;
        assert!(matches!(created, Ok(()) | Err(Error::AlreadyExists(_))), "{created:?}");
        for number in 0..STATEMENTS {
            let mark = format!("{own}-{number}");
            mutate(&store, "t", &[put("a", "f", &mark), put("z", "g", &mark), put(&mark, "f", "")]).await.unwrap();
            let seen = contents(&store, "t").await;
            assert!(seen["a/f:q"] == seen["z/g:q"] && seen.contains_key(&format!("{mark}/f:q")));
        }
        return;
    }
    let dir = TempDir::new().unwrap();
    let dir = dir.path().join("new/store");
    let children: Vec<_> =
        (0..PROCESSES).map(|own| start("processes::several_processes_share_a_fresh_store", &dir, own, "")).collect();
    for child in children {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(contents(&open(&dir), "t").await.len() as u64, PROCESSES * STATEMENTS + 2);
}

#[tokio::test]
async fn a_database_that_cannot_grow_fails_the_statement_and_keeps_the_rest() {
    if let Some((dir, _)) = task() {
        let store = open_with(&dir, Options::default());
        for count in 0..200 {
            if let Err(error) = mutate(&store, "t", &[put(count, "f", "x".repeat(1000))]).await {
                assert!(error.to_string().contains("store.db"), "{error}");
                return assert_eq!(contents(&store, "t").await.len(), count);
            }
        }
        panic!("the limit was never reached");
    }
    let dir = TempDir::new().unwrap();
    create(&open(dir.path())).await;
    let test = "processes::a_database_that_cannot_grow_fails_the_statement_and_keeps_the_rest";
    assert!(start(test, dir.path(), 0, "trap '' XFSZ; ulimit -f 100").wait_with_output().unwrap().status.success());
    let before = contents(&open(dir.path()), "t").await.len();
    mutate(&open(dir.path()), "t", &[put("more", "f", 1)]).await.unwrap();
    assert!(before > 0 && contents(&open(dir.path()), "t").await.len() == before + 1);
}
