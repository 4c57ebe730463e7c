mod first_contact;
mod interop;
