//! Real processes on one store. Each test starts copies of itself, which find their task in a variable.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use skep_model::*;
use skep_store::{Options, Store};
use tempfile::TempDir;

use crate::support::*;

const TASK: &str = "SKEP_TEST_STORE_TASK";

/// `limits` are shell commands to run first.
fn start(test: &str, dir: &Path, number: u64, limits: &str) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{limits}\nexec \"$@\""), "sh"]).arg(std::env::current_exe().unwrap());
    command.args(["--exact", &format!("processes::{test}"), "--nocapture", "--include-ignored"]);
    command.env(TASK, format!("{number} {}", dir.display())).stdout(Stdio::piped()).spawn().unwrap()
}

fn task() -> Option<(Store, u64)> {
    let task = std::env::var(TASK).ok()?;
    let (number, dir) = task.split_once(' ').unwrap();
    let options = Options { lock_patience: Duration::from_secs(60), ..options() };
    Some((open_with(&PathBuf::from(dir), options), number.parse().unwrap()))
}

/// Touches both regions and both families, so that half of it would show.
fn statement(number: u64) -> Vec<Edit> {
    let mut edits = vec![put("last", "f", number), put(format!("x{number}"), "g", number), put("z", "f", number)];
    edits.extend(number.checked_sub(20).map(|old| delete(format!("x{old}"), "g")));
    edits
}

async fn write_until_killed(store: Store, first: u64) {
    for number in first..first + 1000 {
        match number % 3 {
            0 => bulk_load(&store, "t", &statement(number)).await.unwrap(),
            _ => mutate(&store, "t", &statement(number)).await.unwrap(),
        }
        println!("\nacknowledged {number}");
        if number % 7 == 0 {
            store.snapshot(&name("t"), &format!("s{number}"), None).await.unwrap();
            store.delete_snapshot(&format!("s{number}")).await.unwrap();
        }
    }
}

async fn kill_writers(test: &str, kills: usize) {
    if let Some((store, first)) = task() {
        return write_until_killed(store, first).await;
    }
    const SEED: u64 = 2;
    let mut random = StdRng::seed_from_u64(SEED);
    let dir = TempDir::new().unwrap();
    create(&open(dir.path())).await;
    let (mut expected, mut next) = (Contents::new(), 0);
    for kill in 0..kills {
        let mut child = start(test, dir.path(), next, "ulimit -n 64");
        let lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(|line| line.ok());
        let mut acknowledged = lines.filter_map(|line| line.strip_prefix("acknowledged ")?.parse::<u64>().ok());
        let first = acknowledged.next().expect("the store takes writes after a kill");
        std::thread::sleep(Duration::from_micros(random.random_range(0..40_000)));
        child.kill().unwrap();
        child.wait().unwrap();
        let acknowledged = acknowledged.last().unwrap_or(first);

        let found = contents(&open(dir.path()), "t").await;
        let last: u64 = found["last/f:q"].parse().unwrap();
        assert!(last == acknowledged || last == acknowledged + 1, "seed {SEED}, kill {kill}");
        (next..=last).for_each(|number| apply(&mut expected, &statement(number)));
        assert_eq!(found, expected, "seed {SEED}, kill {kill}");
        next = last + 1;
    }
    let store = open(dir.path());
    for snapshot in store.snapshots().await.unwrap() {
        store.delete_snapshot(&snapshot.name).await.unwrap();
    }
    store.compact(&name("t"), true).await.unwrap();
    assert_eq!(data_files(dir.path()), 3);
}

#[tokio::test]
async fn a_kill_loses_no_acknowledged_statement_and_shows_no_half() {
    kill_writers("a_kill_loses_no_acknowledged_statement_and_shows_no_half", 25).await;
}

#[tokio::test]
#[ignore = "takes a minute or more"]
async fn nor_do_a_thousand_kills() {
    kill_writers("nor_do_a_thousand_kills", 1000).await;
}

#[tokio::test]
async fn several_processes_share_a_fresh_store() {
    const PROCESSES: u64 = 8;
    const STATEMENTS: u64 = 15;
    if let Some((store, own)) = task() {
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
        (0..PROCESSES).map(|own| start("several_processes_share_a_fresh_store", &dir, own, "")).collect();
    for child in children {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(contents(&open(&dir), "t").await.len() as u64, PROCESSES * STATEMENTS + 2);
}

#[tokio::test]
async fn a_database_that_cannot_grow_fails_the_statement_and_keeps_the_rest() {
    if let Some((store, _)) = task() {
        let store = open_with(&store.root().await.unwrap().to_file_path().unwrap(), Options::default());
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
    let test = "a_database_that_cannot_grow_fails_the_statement_and_keeps_the_rest";
    assert!(start(test, dir.path(), 0, "trap '' XFSZ; ulimit -f 100").wait_with_output().unwrap().status.success());
    let before = contents(&open(dir.path()), "t").await.len();
    mutate(&open(dir.path()), "t", &[put("more", "f", 1)]).await.unwrap();
    assert!(before > 0 && contents(&open(dir.path()), "t").await.len() == before + 1);
}
