//! Whole statements, judged by real HBase and real Hive.

mod quick;
