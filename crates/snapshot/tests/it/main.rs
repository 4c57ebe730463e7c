mod damage;
mod interop;
mod layouts;
mod sample;
