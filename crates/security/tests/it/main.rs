mod interop;
