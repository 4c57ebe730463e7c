mod commits;
mod faults;
mod fixture;
mod guard;
mod interop;
mod listing;
mod load_data;
