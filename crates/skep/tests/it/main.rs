mod cases;
mod command_line;
mod expressions;
mod interop;
mod linked_list;
mod manual;
mod skep;
mod suite;
