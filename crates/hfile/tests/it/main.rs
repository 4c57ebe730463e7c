mod damage;
mod interop;
mod reading;
mod samples;
mod writing;
