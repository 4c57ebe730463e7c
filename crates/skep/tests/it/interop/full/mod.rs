mod beds;
mod hive;
mod loads;
mod pushdown;
