mod hints;
mod history;
mod interop;
mod limits;
mod model;
mod planning;
mod special_cells;
mod tables;
