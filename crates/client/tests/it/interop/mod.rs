//! The client against real HBase.

mod fixture;
mod full;
mod quick;
mod suite;
