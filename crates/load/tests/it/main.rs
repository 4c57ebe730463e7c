mod bulk;
mod interop;
mod model;
mod puts;
mod sorting;
