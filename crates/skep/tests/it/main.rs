mod cases;
mod command_line;
mod interop;
mod linked_list;
mod skep;
mod suite;
