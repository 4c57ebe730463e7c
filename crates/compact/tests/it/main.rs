mod holds;
mod interop;
