mod beds;
mod hive;
