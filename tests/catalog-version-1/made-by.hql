-- skep 0.1.0 made catalog.db from these statements. Never write it again: a new format gets a new folder.
CREATE DATABASE shop COMMENT 'a shop' LOCATION '/tmp/skep-version-1/shop' WITH DBPROPERTIES ('team' = 'data');
USE shop;
CREATE TABLE sales (price DECIMAL(6,2) COMMENT 'net', item STRING, tags MAP<STRING,ARRAY<STRUCT<a:CHAR(2)>>>)
PARTITIONED BY (day INT) CLUSTERED BY (item) INTO 2 BUCKETS ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
ALTER TABLE sales ADD PARTITION (day = 1) PARTITION (day = NULL) LOCATION 'unknown';
CREATE VIEW cheap AS SELECT item, price FROM sales WHERE price < 2 AND day = 1;
CREATE TABLE cells (k STRING, v INT) STORED BY 'hbase' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v');
