//! MIT's GSSAPI library, loaded on first use so that skep starts without it. The layouts are those of RFC 2744.

use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libloading::Library;
use skep_model::{Error, Result};

const FILE: &str = if cfg!(target_os = "macos") { "libgssapi_krb5.dylib" } else { "libgssapi_krb5.so.2" };

pub type Handle = *mut c_void;

#[repr(C)]
pub struct Buffer {
    pub length: usize,
    pub start: *mut u8,
}

impl Buffer {
    pub const EMPTY: Self = Self { length: 0, start: std::ptr::null_mut() };

    /// For the library to read, while `bytes` lives.
    pub fn lend(bytes: &[u8]) -> Self {
        Self { length: bytes.len(), start: bytes.as_ptr().cast_mut() }
    }
}

#[repr(C)]
pub struct Oid(u32, *const u8);

impl Oid {
    pub const KERBEROS: Self = Self::new(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02");
    pub const PRINCIPAL: Self = Self::new(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01");
    pub const SESSION_KEY: Self = Self::new(b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x05\x05");

    const fn new(bytes: &'static [u8]) -> Self {
        Self(bytes.len() as u32, bytes.as_ptr())
    }
}

#[repr(C)]
pub struct Oids(pub usize, pub *const Oid);

#[repr(C)]
pub struct Buffers(pub usize, pub *const Buffer);

/// Pairs of a name and a value, which say where credentials are.
#[repr(C)]
pub struct Places(pub u32, pub *const [*const c_char; 2]);

/// A kind, and bytes.
#[repr(C)]
pub struct Part(pub u32, pub Buffer);

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        /// Each takes a place for the minor status first, and returns the major one.
        pub struct Functions {
            $(pub $name: unsafe extern "C" fn(*mut u32, $($argument),*) -> u32,)*
            _library: Library,
        }

        fn load() -> Result<Functions, libloading::Error> {
            // SAFETY: the library's initializers have no preconditions. Each type is the function's in its header,
            // and the library stays loaded beside the pointers.
            unsafe {
                let library = Library::new(FILE)?;
                Ok(Functions { $($name: *library.get(stringify!($name))?,)* _library: library })
            }
        }
    };
}

functions! {
    gss_import_name(*const Buffer, *const Oid, *mut Handle);
    gss_display_name(Handle, *mut Buffer, *mut Handle);
    gss_release_name(*mut Handle);
    gss_acquire_cred_from(Handle, u32, *const Oids, c_int, *const Places, *mut Handle, *mut Handle, *mut u32);
    gss_inquire_cred(Handle, *mut Handle, *mut u32, *mut c_int, *mut Handle);
    gss_release_cred(*mut Handle);
    gss_init_sec_context(
        Handle, *mut Handle, Handle, *const Oid, u32, u32, Handle, *const Buffer, *mut Handle, *mut Buffer, *mut u32,
        *mut u32
    );
    gss_delete_sec_context(*mut Handle, *mut Buffer);
    gss_wrap(Handle, c_int, u32, *const Buffer, *mut c_int, *mut Buffer);
    gss_unwrap_iov(Handle, *mut c_int, *mut u32, *mut Part, c_int);
    gss_inquire_sec_context_by_oid(Handle, *const Oid, *mut *mut Buffers);
    gss_release_buffer_set(*mut *mut Buffers);
    gss_display_status(u32, c_int, *const Oid, *mut u32, *mut Buffer);
    gss_release_buffer(*mut Buffer);
}

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Call it last in `main`. If Kerberos was used, it ends the process without the library's destructors, which make
/// any thread that is still logging in or closing a connection abort.
pub fn exit_past_kerberos(status: u8) {
    unsafe extern "C" {
        safe fn _exit(status: c_int) -> !;
    }
    if IS_IN_USE.load(Relaxed) {
        let _ = std::io::Write::flush(&mut std::io::stdout());
        _exit(status.into());
    }
}

pub fn functions() -> Result<&'static Functions> {
    IS_IN_USE.store(true, Relaxed);
    static LOADED: LazyLock<Result<Functions, libloading::Error>> = LazyLock::new(load);
    LOADED.as_ref().map_err(|error| {
        let cause = std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string);
        Error::Invalid(format!(
            "Kerberos needs MIT's library {FILE}, which cannot be loaded ({cause}). Install libgssapi-krb5-2 or krb5-libs"
        ))
    })
}
