use skep_compact::{Hold, hold, restore};
use skep_fs::FileSystems;
use skep_model::{Backend, FamilySchema, TableSchema};
use skep_store::Store;

#[tokio::test]
async fn overlapping_holds_leave_the_owners_setting_in_either_order() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::new(FileSystems::default(), dir.path()).unwrap();
    for (name, setting) in [("unset", None), ("on", Some("true")), ("off", Some("false"))] {
        let mut schema = TableSchema::new(name.parse().unwrap(), vec![FamilySchema::new("f").unwrap()]);
        schema.attributes.extend(setting.map(|value| ("COMPACTION_ENABLED".into(), value.into())));
        store.create_table(&schema, &[]).await.unwrap();
        let before = store.describe(&schema.name).await.unwrap();
        for order in [[0, 1], [1, 0]] {
            let holds = [hold(&store, &schema.name).await.unwrap(), hold(&store, &schema.name).await.unwrap()];
            let held = store.describe(&schema.name).await.unwrap();
            assert_eq!(held.attributes["COMPACTION_ENABLED"], "false");
            assert_eq!(Hold::on(&held).is_some(), name != "off");
            for index in order {
                let journaled = serde_json::to_string(&holds[index]).unwrap();
                restore(&store, &serde_json::from_str(&journaled).unwrap()).await.unwrap();
                assert_eq!(store.describe(&schema.name).await.unwrap(), before);
            }
        }
    }
    restore(&store, &Hold { table: "dropped".parse().unwrap(), previous: None }).await.unwrap();
}
