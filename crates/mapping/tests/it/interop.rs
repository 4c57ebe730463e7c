mod quick {
    use std::fmt::Write;

    use rand::prelude::*;
    use skep_testkit::Bed;
    use skep_types::float::{self, Float};

    fn text(value: impl Float) -> String {
        let mut out = Vec::new();
        float::write(value, &mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    #[ignore = "needs the testbed"]
    fn floats_print_as_in_java() {
        let mut random = StdRng::seed_from_u64(1);
        let mut values: Vec<f64> =
            (-1074..1024).map(|exponent| 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)).collect();
        for _ in 0..10_000 {
            let short = format!("{}e{}", random.random_range(1..10_000), random.random_range(-30..30));
            let whole = random.random::<i64>() >> random.random_range(0..63);
            let any = [f64::from_bits(random.random()), f32::from_bits(random.random()).into()];
            values
                .extend([short.parse().unwrap(), whole as f64, random.random::<f64>() * 1000.0].into_iter().chain(any));
        }
        let mut lines = String::new();
        values.iter().for_each(|value| writeln!(lines, "{}", value.to_bits() as i64).unwrap());
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines).unwrap();
        let java = Bed::shared().judge("PrintFloats", &[file.path()]);
        let ours = values.iter().map(|&value| format!("{} {}", text(value), text(value as f32)));
        let unlike: Vec<_> = java.lines().zip(ours).filter(|(java, ours)| java != ours).collect();
        assert_eq!(java.lines().count(), values.len());
        assert!(unlike.is_empty(), "{} differ: {:#?}", unlike.len(), &unlike[..unlike.len().min(20)]);
    }
}

mod full {
    use skep_model::Escaped;
    use skep_testkit::{Bed, unique};

    use crate::hive_bytes::tables;
    use crate::support::{lenient, read};

    /// Hive stores each as a cell's bytes and then reads that cell as every type.
    const FIELDS: &[u8] = b"|+007|1.9|.5|-.|1.|1e3| 1|128|0x1p3|1.5f|NaN|-Infinity|TRUE|t|999.995|-0.005|2024-1-2|\
        2024-01-02 x|2024-01-02T03:04:05|2024-01-02 3:4:5.678|2024-01-02 03:04|125|hello world|aGk=|a!|\xC3\xA9\xFFxyz|\
        a\x022\x02c|\x02|7\x03a\x03b\x0207\x03c\x02\x028|\\N|\\N\x02\\N|\"\\/\x1F";
    const TYPES: &str = "tinyint double float boolean decimal(5,2) date timestamp string varchar(3) char(3) binary \
        array<string> array<int> map<int,string> struct<a:string,b:int>";

    #[test]
    #[ignore = "needs the testbed"]
    fn odd_cells_read_leniently_as_in_hive() {
        let (name, fields) = (unique("odd"), FIELDS.split(|&byte| byte == b'|').zip(10..));
        let hex = |field: &[u8]| field.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let values: Vec<_> = fields.clone().map(|(field, key)| format!("{key}, '{}'", hex(field))).collect();
        let columns: Vec<_> = TYPES.split(' ').enumerate().map(|(index, ty)| format!("c{index} {ty}")).collect();
        let stored = "STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' WITH SERDEPROPERTIES";
        let script = format!(
            "CREATE TABLE {name} (k int, v binary) {stored} ('hbase.columns.mapping' = ':key,f:v#b');
             INSERT INTO {name} SELECT k, unhex(v) FROM (SELECT stack({}, {}) AS (k, v)) x;
             CREATE EXTERNAL TABLE {name}_typed (k int, {}) {stored} ('hbase.columns.mapping' = ':key{}')
             TBLPROPERTIES ('hbase.table.name' = '{name}');
             SELECT * FROM {name}_typed;
             DROP TABLE {name}_typed;
             DROP TABLE {name};",
            values.len(),
            values.join(", "),
            columns.join(", "),
            ",f:v".repeat(columns.len()),
        );
        let lines: Vec<_> = fields.map(|(field, key)| format!("{key}\tf:v\t{}", Escaped(field))).collect();
        let ours = read(&tables(&script)[1].1, &lines, &lenient()).unwrap().join("\n") + "\n";
        let hive = Bed::shared().hive(&script);
        let unlike: Vec<_> = hive.lines().zip(ours.lines()).filter(|(hive, ours)| hive != ours).collect();
        assert!(hive == ours, "{unlike:#?}");
    }
}
