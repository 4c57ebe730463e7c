//! The client against real HBase.

mod fixture;
mod full;
mod hints;
mod quick;
mod suite;
