mod interop;
mod language;
mod random;
mod safety;
mod support;
mod tour;
