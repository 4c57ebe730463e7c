-- The nightly export: a snapshot of `events`, yesterday's rows, ORC partitioned by day.
--
--   skep -f nightly_export.hql --hivevar warehouse=hdfs://offline/warehouse
--
-- Running it again replaces that day's partition and no other.
CREATE EXTERNAL TABLE IF NOT EXISTS events (
  rowkey       STRING,  -- salt|user|yyyyMMddHH
  event_type   STRING,
  amount_cents BIGINT,
  attrs        MAP<STRING,STRING>)
STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler'
WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,e:type,e:amt#b,a:')
TBLPROPERTIES ('hbase.table.name' = 'events');

CREATE EXTERNAL TABLE IF NOT EXISTS events_daily (
  user_id    STRING,
  hour       TINYINT,
  event_type STRING,
  amount     DECIMAL(18,2),
  attrs      MAP<STRING,STRING>)
PARTITIONED BY (dt STRING)
STORED AS ORC
LOCATION '${hivevar:warehouse}/events_daily'
TBLPROPERTIES ('orc.compress' = 'SNAPPY');

-- Takes a snapshot, reads its files with no RegionServer in the path, and removes it.
SET skep.read.mode = snapshot;

INSERT OVERWRITE TABLE events_daily PARTITION (dt)
SELECT part[1], substr(part[2], 9, 2), event_type, CAST(amount_cents AS DECIMAL(18,0)) / 100, attrs, substr(part[2], 1, 8)
FROM (SELECT split(rowkey, '\\|') AS part, event_type, amount_cents, attrs FROM events) e
WHERE substr(part[2], 1, 8) = date_format(date_sub(current_date, 1), 'yyyyMMdd');
