mod avro;
mod columnar;
mod interop;
mod sample;
mod serdes;
mod table;
mod text;
