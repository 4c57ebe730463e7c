mod cases;
mod command_line;
mod interop;
mod skep;
mod suite;
