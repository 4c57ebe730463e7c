//! Safe calls to GSSAPI's Kerberos mechanism. Those that may ask the KDC block.
#![allow(unsafe_code)]

mod library;

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::time::Duration;

use bytes::Bytes;

use self::library::{Buffer, Buffers, Handle, Oid, Oids, Part, Places};
pub use self::library::{Functions, exit_past_kerberos, functions};

const CONTINUE: u32 = 1;
const MUTUAL: u32 = 2;
/// Checks for replay and order, privacy and integrity. The user's ticket is never delegated.
const FLAGS: u32 = MUTUAL | 4 | 8 | 16 | 32;

pub type Outcome<T> = Result<T, Status>;

/// Why a call failed.
pub struct Status {
    major: u32,
    minor: u32,
    pub text: String,
}

impl Status {
    pub fn is_expired(&self) -> bool {
        self.major >> 16 == 11 || self.is_kerberos(32)
    }

    pub fn is_unknown_server(&self) -> bool {
        self.is_kerberos(7)
    }

    pub fn is_kdc_unreachable(&self) -> bool {
        self.is_kerberos(156)
    }

    fn is_kerberos(&self, code: i32) -> bool {
        const FIRST_CODE: i32 = -1_765_328_384;
        self.minor as i32 == FIRST_CODE + code
    }

    fn other(text: &str) -> Self {
        Self { major: 0, minor: 0, text: text.into() }
    }
}

impl Functions {
    /// Whether the call wants to be continued. A token that is replayed or out of order is a failure.
    fn call(&self, function: impl FnOnce(*mut u32) -> u32) -> Outcome<bool> {
        let mut minor = 0;
        let major = function(&mut minor);
        if major <= CONTINUE {
            return Ok(major == CONTINUE);
        }
        let ((code, kind), mut text) = (if minor == 0 { (major, 1) } else { (minor, 2) }, Buffer::EMPTY);
        // SAFETY: every pointer is to a live value.
        unsafe { (self.gss_display_status)(&mut 0, code, kind, &Oid::KERBEROS, &mut 0, &mut text) };
        Err(Status { major, minor, text: String::from_utf8_lossy(&self.take(text)).into_owned() })
    }

    /// Copies and frees a buffer that is empty or that the library has filled.
    fn take(&self, mut buffer: Buffer) -> Vec<u8> {
        if buffer.start.is_null() {
            return Vec::new();
        }
        // SAFETY: the library allocated that many bytes, and they are freed only after the copy.
        unsafe {
            let bytes = std::slice::from_raw_parts(buffer.start, buffer.length).to_vec();
            (self.gss_release_buffer)(&mut 0, &mut buffer);
            bytes
        }
    }

    fn name(&self, principal: &str) -> Outcome<Owned> {
        let (mut name, text) = (Owned(null_mut(), self.gss_release_name), Buffer::lend(principal.as_bytes()));
        // SAFETY: every pointer is to a live value.
        self.call(|minor| unsafe { (self.gss_import_name)(minor, &text, &Oid::PRINCIPAL, &mut name.0) })?;
        Ok(name)
    }
}

/// A handle, which may be null, and the function that frees it.
struct Owned(Handle, unsafe extern "C" fn(*mut u32, *mut Handle) -> u32);

// SAFETY: the library ties no handle to a thread.
unsafe impl Send for Owned {}

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: the handle is live, and of the kind that the function frees.
            unsafe { (self.1)(&mut 0, &mut self.0) };
        }
    }
}

/// A ticket-granting ticket.
pub struct Credential {
    library: &'static Functions,
    handle: Owned,
    pub principal: String,
    pub lifetime: Duration,
}

impl Credential {
    /// `places` may name a `ccache` and a `client_keytab`. From a keytab, the library gets a new ticket into the
    /// cache whenever the one there is past half its life.
    pub fn acquire(library: &'static Functions, principal: Option<&str>, places: &[[&str; 2]]) -> Outcome<Self> {
        const INITIATE: i32 = 1;
        let texts = places.as_flattened().iter().map(|text| CString::new(*text)).collect::<Result<Vec<_>, _>>();
        let texts = texts.map_err(|_| Status::other("a path holds a NUL"))?;
        let pairs: Vec<_> = texts.chunks(2).map(|pair| [pair[0].as_ptr(), pair[1].as_ptr()]).collect();
        let (places, kerberos) = (Places(pairs.len() as u32, pairs.as_ptr()), Oid::KERBEROS);
        let wanted = principal.map(|principal| library.name(principal)).transpose()?;
        let mut handle = Owned(null_mut(), library.gss_release_cred);
        let (mut name, mut text, mut seconds) = (Owned(null_mut(), library.gss_release_name), Buffer::EMPTY, 0);
        // SAFETY: every pointer is to a live value, or is null where the library allows that.
        unsafe {
            let (wanted, mechanisms) = (wanted.as_ref().map_or(null_mut(), |name| name.0), Oids(1, &kerberos));
            let places = if pairs.is_empty() { null() } else { &raw const places };
            let acquire = library.gss_acquire_cred_from;
            library.call(|minor| {
                acquire(minor, wanted, u32::MAX, &mechanisms, INITIATE, places, &mut handle.0, null_mut(), &mut seconds)
            })?;
            let inquire = library.gss_inquire_cred;
            library.call(|minor| inquire(minor, handle.0, &mut name.0, &mut seconds, null_mut(), null_mut()))?;
            library.call(|minor| (library.gss_display_name)(minor, name.0, &mut text, null_mut()))?;
        }
        let principal = String::from_utf8_lossy(&library.take(text)).into_owned();
        Ok(Self { library, handle, principal, lifetime: Duration::from_secs(seconds.into()) })
    }
}

/// The client's side of a session with one server.
pub struct Context {
    credential: Credential,
    server: Owned,
    handle: Handle,
    pub is_established: bool,
}

// SAFETY: the library ties no context to a thread, and every use of this one is exclusive.
unsafe impl Send for Context {}

impl Context {
    pub fn new(credential: Credential, server: &str) -> Outcome<Self> {
        Ok(Self { server: credential.library.name(server)?, credential, handle: null_mut(), is_established: false })
    }

    /// Takes the server's token, which is empty at first, and returns the one to send.
    pub fn step(&mut self, token: &[u8]) -> Outcome<Vec<u8>> {
        let (library, input) = (self.credential.library, Buffer::lend(token));
        let (mut output, mut granted) = (Buffer::EMPTY, 0);
        // SAFETY: every pointer is to a live value, or is null where the library allows that.
        let goes_on = library.call(|minor| unsafe {
            (library.gss_init_sec_context)(
                minor,
                self.credential.handle.0,
                &mut self.handle,
                self.server.0,
                &Oid::KERBEROS,
                FLAGS,
                0,
                null_mut(),
                &input,
                null_mut(),
                &mut output,
                &mut granted,
                null_mut(),
            )
        });
        let output = library.take(output);
        self.is_established = !goes_on?;
        if self.is_established && granted & MUTUAL == 0 {
            return Err(Status::other("the server did not prove who it is"));
        }
        Ok(output)
    }

    /// Kerberos's number for the cipher, and the key.
    pub fn session_key(&mut self) -> Option<(u8, Vec<u8>)> {
        let (library, mut found) = (self.credential.library, null_mut::<Buffers>());
        // SAFETY: every pointer is to a live value. The library gives a set of buffers, which is freed after the copy.
        unsafe {
            let inquire = library.gss_inquire_sec_context_by_oid;
            library.call(|minor| inquire(minor, self.handle, &Oid::SESSION_KEY, &mut found)).ok()?;
            let &Buffers(count, first) = found.as_ref()?;
            let copy =
                |index| std::slice::from_raw_parts((*first.add(index)).start, (*first.add(index)).length).to_vec();
            let parts: Vec<_> = (0..count).map(copy).collect();
            (library.gss_release_buffer_set)(&mut 0, &mut found);
            // The cipher is the last part of an OID.
            let [key, cipher] = <[Vec<u8>; 2]>::try_from(parts).ok()?;
            Some((*cipher.last()?, key))
        }
    }

    pub fn wrap(&mut self, plain: &[u8], encrypt: bool) -> Outcome<Vec<u8>> {
        let (library, input) = (self.credential.library, Buffer::lend(plain));
        let (mut output, mut was_encrypted) = (Buffer::EMPTY, 0);
        // SAFETY: every pointer is to a live value.
        library.call(|minor| unsafe {
            (library.gss_wrap)(minor, self.handle, encrypt.into(), 0, &input, &mut was_encrypted, &mut output)
        })?;
        let output = library.take(output);
        if encrypt && was_encrypted == 0 { Err(Status::other("the library did not encrypt")) } else { Ok(output) }
    }

    /// Works in place.
    pub fn unwrap(&mut self, mut token: Vec<u8>, must_be_encrypted: bool) -> Outcome<Bytes> {
        const DATA: u32 = 1;
        const WHOLE_TOKEN: u32 = 10;
        let (library, mut was_encrypted) = (self.credential.library, 0);
        let whole = Buffer { length: token.len(), start: token.as_mut_ptr() };
        let mut parts = [Part(WHOLE_TOKEN, whole), Part(DATA, Buffer::EMPTY)];
        // SAFETY: every pointer is to a live value. The library writes only within the token.
        library.call(|minor| unsafe {
            (library.gss_unwrap_iov)(minor, self.handle, &mut was_encrypted, null_mut(), parts.as_mut_ptr(), 2)
        })?;
        if must_be_encrypted && was_encrypted == 0 {
            return Err(Status::other("a message was not encrypted"));
        }
        let Part(_, plain) = &parts[1];
        let start = plain.start.addr().wrapping_sub(token.as_ptr().addr());
        match plain.length {
            0 => Ok(Bytes::new()),
            length if start <= token.len() && length <= token.len() - start => {
                Ok(Bytes::from(token).slice(start..start + length))
            }
            _ => Err(Status::other("the library did not unwrap in place")),
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if !self.handle.is_null() {
            // SAFETY: the handle is live, and no token is asked for.
            unsafe { (self.credential.library.gss_delete_sec_context)(&mut 0, &mut self.handle, null_mut()) };
        }
    }
}
