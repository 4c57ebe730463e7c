-- Makes 240,000 rows of hourly page views, bulk-loads them into an HBase table and queries it.
-- With no cluster named, the table lives in the embedded store. The script can be run again.
CREATE DATABASE IF NOT EXISTS example;
USE example;

CREATE TABLE IF NOT EXISTS raw_views (hour STRING, project STRING, page STRING, views BIGINT)
ROW FORMAT DELIMITED FIELDS TERMINATED BY ' ';

INSERT OVERWRITE TABLE raw_views
SELECT concat('20260101-', lpad(h.hour, 2, '0')),
       array('de', 'en', 'fr', 'ja')[p.page % 4],
       concat('Page_', p.page),
       1 + pmod(hash(p.page * 7919, h.hour), 1000) DIV (1 + p.page % 97)
FROM (SELECT posexplode(split(space(9999), ' ')) AS (page, unused)) p
CROSS JOIN (SELECT posexplode(split(space(23), ' ')) AS (hour, unused)) h;

CREATE TABLE IF NOT EXISTS page_views (rowkey STRING, views BIGINT)
STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler'
WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:views#b')
TBLPROPERTIES ('skep.splits' = 'en,fr,ja');

SET skep.write.mode = bulk;
INSERT INTO page_views SELECT concat_ws('/', project, page, hour), views FROM raw_views;

-- A full scan, on every core.
SELECT substring_index(rowkey, '/', 1) AS project, count(*) AS hours, sum(views) AS views
FROM page_views GROUP BY substring_index(rowkey, '/', 1) ORDER BY project;

-- A key range, which reads only its own blocks.
SELECT * FROM page_views WHERE rowkey LIKE 'en/Page_97/%' LIMIT 3;
