mod answers;
mod interop;
mod limits;
mod planning;
mod tables;
