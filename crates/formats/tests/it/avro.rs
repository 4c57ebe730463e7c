use skep_formats::Storage;
use skep_types::Field;
use skep_types::HiveType::{self, BigInt};

use crate::table::{Table, columns, rows};

fn numbers() -> Vec<Field> {
    columns(&[("n", BigInt), ("words", HiveType::array(HiveType::String))])
}

fn lines(count: usize) -> String {
    (0..count).map(|n| format!("{n}|a,word {n}\n")).collect()
}

#[tokio::test]
async fn each_block_is_in_one_split_with_every_codec() {
    let batches = rows(&numbers(), lines(3500)).await;
    for codec in ["null", "deflate", "snappy", "zstandard", "bzip2"] {
        let mut table = Table::new(Storage::Avro, numbers(), &[("avro.output.codec", codec)]);
        let path = table.write(&batches).await.unwrap();
        for split_bytes in [u64::MAX, 5000, 97] {
            table.split_bytes = split_bytes;
            assert!(table.rows_in(&path).await == table.print(&batches), "{codec} in splits of {split_bytes}");
        }
        assert_eq!(table.rows_in(&table.write(&[]).await.unwrap()).await, "");
    }
}

#[tokio::test]
async fn a_cut_file_is_an_error_and_no_damage_is_a_panic() {
    let table = Table::new(Storage::Avro, numbers(), &[]);
    let whole = std::fs::read(table.write(&rows(&numbers(), lines(3)).await).await.unwrap()).unwrap();
    assert!(table.error_of(&whole[..whole.len() - 1]).await.contains("cut short"));
    for at in 0..whole.len() {
        for byte in [0, 0x7E, 0xFF] {
            let mut damaged = whole.clone();
            damaged[at] = byte;
            let _ = table.read(&table.put("damaged", damaged)).await;
        }
    }
}
