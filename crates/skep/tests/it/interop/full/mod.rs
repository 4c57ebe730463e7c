mod beds;
mod hive;
mod language;
mod loads;
mod pushdown;
