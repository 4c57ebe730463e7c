mod beds;
mod hive;
mod loads;
