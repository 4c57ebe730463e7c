mod beds;
mod changes;
mod hive;
mod language;
mod loads;
mod pushdown;
mod security;
