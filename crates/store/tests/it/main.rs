mod faults;
mod format;
mod history;
mod interop;
mod processes;
mod readers;
mod support;
mod tables;
