mod table;
mod text;
