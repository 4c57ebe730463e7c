mod model;
mod puts;
mod sorting;
