mod contract;
mod interop;
mod local;
mod paths;
mod unreachable;
