//! MOB references, labels, and families whose rules are refused.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use skep_fs::{MemoryFile, RandomRead};
use skep_model::*;
use skep_region::*;

use crate::tables::*;

struct OneMobFile(Bytes);

#[async_trait]
impl MobFiles for OneMobFile {
    async fn open(&self, table: &TableName, family: &str, name: &str) -> Result<Arc<dyn RandomRead>> {
        match format!("{table}/{family}/{name}") {
            path if path == "ns:origin/f/abc" => Ok(MemoryFile::open(path, self.0.clone())),
            path => Err(Error::NotFound(path)),
        }
    }
}

fn reference(row: &str, length: u32, file: &str) -> Entry {
    let value = [&length.to_be_bytes(), file.as_bytes()].concat();
    Entry { tags: [tag(5, b""), tag(6, b"ns:origin")].concat(), ..put(row, "q", value) }
}

async fn read_mob(entries: &[Entry], scan: &Scan) -> Result<Vec<Vec<Entry>>> {
    let values = file_bytes(&[put("a", "q", [1; 1000]), put("c", "q", [2; 20]), put("d", "q", [3; 20])]);
    let options = ReadOptions { mob_files: Some(Arc::new(OneMobFile(values))), ..ReadOptions::at(NOW) };
    rows(&source(vec![family().with("IS_MOB", true)], region_of(entries), options), scan, u64::MAX).await
}

#[tokio::test]
async fn a_mob_reference_reads_as_its_value() {
    let entries =
        [reference("a", 1000, "abc"), put("b", "q", "small"), reference("c", 20, "abc"), reference("d", 20, "abc")];
    let expected = [put("a", "q", [1; 1000]), put("b", "q", "small"), put("c", "q", [2; 20]), put("d", "q", [3; 20])];
    assert_eq!(read_mob(&entries, &whole()).await.unwrap().concat(), expected);
}

#[tokio::test]
async fn a_bad_mob_reference_is_an_error_only_if_its_value_is_wanted() {
    for (entry, problem) in [
        (reference("a", 1000, "gone"), "ns:origin/f/gone does not exist"),
        (reference("a", 999, "abc"), "lacks the MOB value"),
        (reference("b", 20, "abc"), "lacks the MOB value"),
        (reference("a", 1000, "../abc"), "not a valid"),
        (reference("a", u32::MAX, "abc"), "larger than"),
    ] {
        let entries = [entry];
        let error = read_mob(&entries, &whole()).await.unwrap_err();
        assert!(error.to_string().contains(problem), "{error}");
        let blanked = read_mob(&entries, &Scan { decoded: vec![], ..whole() }).await.unwrap();
        assert_eq!(blanked, [[put(entries[0].row.clone(), "q", "")]]);
    }
}

#[tokio::test]
async fn labels_and_acls_are_refused_on_puts_and_markers_unless_ignored() {
    for (tag_type, kind) in [(1, CellKind::PUT), (2, CellKind::DELETE), (7, CellKind::PUT)] {
        let entries = [put("a", "q", ""), Entry { tags: tag(tag_type, b"x"), kind, ..put("b", "q", "") }];
        let source = |ignore_labels| {
            source(vec![family()], region_of(&entries), ReadOptions { ignore_labels, ..ReadOptions::at(NOW) })
        };
        assert!(
            matches!(rows(&source(false), &whole(), u64::MAX).await, Err(Error::Denied(message)) if message.contains("'b'"))
        );
        assert_eq!(
            rows(&source(true), &whole(), u64::MAX).await.unwrap().len(),
            1 + usize::from(kind == CellKind::PUT)
        );
    }
}

#[tokio::test]
async fn the_new_version_behavior_and_a_missing_family_are_named() {
    let source = source(vec![family().with("NEW_VERSION_BEHAVIOR", true)], region_of(&[]), ReadOptions::at(NOW));
    for (family, name) in [("f", "NEW_VERSION_BEHAVIOR"), ("nope", "family 'nope'")] {
        let error = source.splits(&Scan::new(vec![Column::family(family)]), 1).await.unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
    }
}
