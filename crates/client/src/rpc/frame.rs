//! What crosses a connection. Lengths are big-endian, and a delimited message follows its length as a varint.
//!
//! ```text
//! connection = "HBas", version 0, authentication method, [SASL], u32 length, connection header, request*
//! request    = u32 length, delimited header, delimited parameter, cell block
//! response   = u32 length, delimited header, [delimited result, cell block]
//! ```

use std::io;
use std::time::Duration;

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use prost::Message;
use skep_security::Reader;
use tokio::io::AsyncRead;

use super::Reply;
use crate::Endpoint;
use crate::failure::{Attempt, Failure, Remedy};
use crate::proto::Service;
use crate::proto::header::{CellBlock, ConnectionHeader, RequestHeader, ResponseHeader, User, VersionInfo};

const MAX_RESPONSE_BYTES: usize = 256 << 20;
/// How much of a larger response is read to learn which call it answers.
const MAX_HEADER_BYTES: usize = 64 << 10;

pub type Frame = Chain<Bytes, Bytes>;

/// After SASL the server knows the user.
pub fn connection_header(service: Service, user: Option<&str>, wants_aes: bool) -> Vec<u8> {
    let header = ConnectionHeader {
        user: user.map(|name| User { name: name.into() }),
        cipher: wants_aes.then(|| "AES/CTR/NoPadding".into()),
        service: service.name().into(),
        cell_codec: "org.apache.hadoop.hbase.codec.KeyValueCodec".into(),
        // The version of the protocol that we speak. Without one, servers treat a client as very old.
        version: VersionInfo {
            version: "2.6.0".into(),
            revision: concat!("skep ", env!("CARGO_PKG_VERSION")).into(),
            major: 2,
            minor: 6,
            ..VersionInfo::default()
        },
    };
    [&(header.encoded_len() as u32).to_be_bytes()[..], &header.encode_to_vec()].concat()
}

pub fn request(call_id: u32, method: &str, timeout: Duration, parameter: &impl Message, cells: Bytes) -> Frame {
    let header = RequestHeader {
        call_id,
        method: method.into(),
        has_parameter: true,
        cell_block: (!cells.is_empty()).then_some(CellBlock { length: cells.len() as u32 }),
        timeout_millis: timeout.as_millis() as u32,
    };
    let (header, parameter) = (header.encode_length_delimited_to_vec(), parameter.encode_length_delimited_to_vec());
    let length = (header.len() + parameter.len() + cells.len()) as u32;
    Buf::chain(Bytes::from([&length.to_be_bytes()[..], &header, &parameter].concat()), cells)
}

pub struct Response {
    pub header: ResponseHeader,
    pub body: Bytes,
    is_oversized: bool,
}

impl Response {
    /// The body of an oversized response is skipped, so that the connection's other calls go on.
    pub async fn read(stream: &mut Reader<impl AsyncRead + Unpin>) -> io::Result<Self> {
        let length = stream.read_u32().await? as usize;
        let is_oversized = length > MAX_RESPONSE_BYTES;
        let kept = if is_oversized { MAX_HEADER_BYTES } else { length };
        let mut body = stream.read(kept).await?;
        let header = ResponseHeader::decode_length_delimited(&mut body)?;
        stream.skip(length - kept).await?;
        Ok(Self { header, body, is_oversized })
    }

    pub fn exception(&self, server: &Endpoint) -> Option<Failure> {
        let thrown = self.header.exception.as_ref()?;
        Some(Failure::thrown(server, thrown.class(), thrown.stack_trace(), thrown.do_not_retry()))
    }

    pub fn decode<R: Message + Default>(mut self, server: &Endpoint) -> Attempt<Reply<R>> {
        if let Some(failure) = self.exception(server) {
            return Err(failure);
        }
        if self.is_oversized {
            let message = format!("{server} sent a reply of more than {} MiB", MAX_RESPONSE_BYTES >> 20);
            return Err(Failure::new(Remedy::Divide, message));
        }
        // A scan's reply has two numbers for each row, which decode much faster from a slice than from `Bytes`.
        let mut rest = &self.body[..];
        let message = R::decode_length_delimited(&mut rest).map_err(|error| Failure::garbled(server, error))?;
        self.body = self.body.slice_ref(rest);
        if self.body.len() != self.header.cell_block.map_or(0, |block| block.length as usize) {
            return Err(Failure::garbled(server, "its cell block is not as long as it says"));
        }
        Ok(Reply { message, cells: self.body })
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};
    use skep_model::{Cell, Key};
    use tokio::io::AsyncReadExt;

    use super::*;
    use crate::proto::data::{MultiResponse, ScanResponse};
    use crate::scan::rows::{Pieces, RowAssembler};

    fn server() -> Endpoint {
        Endpoint { host: "rs".into(), port: 1 }
    }

    fn scan_reply() -> Vec<u8> {
        let mut cells = Vec::new();
        for row in [b"a", b"a", b"b", b"b", b"c"] {
            crate::cell_block::push(Cell { key: Key::first_on_row(row), value: b"value" }, &mut cells);
        }
        let cell_block = Some(CellBlock { length: cells.len() as u32 });
        let header = ResponseHeader { call_id: Some(1), exception: None, cell_block };
        let (cells_per_result, partial_flags) = (vec![2, 1, 1, 1], vec![false, true, false, true]);
        let message = ScanResponse { cells_per_result, partial_flags, ..ScanResponse::default() };
        let body = [header.encode_length_delimited_to_vec(), message.encode_length_delimited_to_vec(), cells].concat();
        [&(body.len() as u32).to_be_bytes()[..], &body].concat()
    }

    /// The number of cells, all of which are looked at.
    fn read_scan(bytes: &[u8]) -> Option<usize> {
        let reply = block_on(Response::read(&mut Reader::new(bytes))).ok()?.decode::<ScanResponse>(&server()).ok()?;
        let mut rows = RowAssembler::new(server(), u64::MAX, None);
        rows.push(Pieces::of_scan(reply)).ok()?;
        rows.end_row();
        Some(rows.take().batch.rows().map(|row| row.cells().filter(|cell| cell.key.row == row.key()).count()).sum())
    }

    #[test]
    fn a_cut_reply_is_an_error() {
        let bytes = scan_reply();
        assert_eq!(read_scan(&bytes), Some(5));
        assert!((0..bytes.len()).all(|end| read_scan(&bytes[..end]).is_none()));
    }

    #[test]
    fn damaged_replies_never_panic() {
        let mut random = StdRng::seed_from_u64(7);
        let mut refused = 0;
        for _ in 0..20_000 {
            let mut bytes = scan_reply();
            for _ in 0..random.random_range(1..4) {
                let at = random.random_range(2..bytes.len());
                bytes[at] = [0, 0xFF, random.random(), bytes[at].wrapping_add(1)][random.random_range(0..4)];
            }
            refused += usize::from(read_scan(&bytes).is_none());
            if let Ok(response) = block_on(Response::read(&mut Reader::new(&bytes[..]))) {
                let _ = response.decode::<MultiResponse>(&server());
            }
        }
        assert!(refused > 5_000, "{refused}");
    }

    #[test]
    fn an_oversized_reply_fails_only_its_own_call() {
        let length = MAX_RESPONSE_BYTES as u32 + 1;
        let header = ResponseHeader { call_id: Some(9), ..ResponseHeader::default() }.encode_length_delimited_to_vec();
        let (head, next) = ([&length.to_be_bytes()[..], &header].concat(), scan_reply());
        let padding = tokio::io::repeat(0).take(u64::from(length) - header.len() as u64);
        let mut stream = Reader::new(AsyncReadExt::chain(&head[..], padding).chain(&next[..]));
        let oversized = block_on(Response::read(&mut stream)).unwrap();
        assert_eq!(oversized.header.call_id, Some(9));
        assert!(oversized.decode::<()>(&server()).is_err_and(|failure| failure.remedy == Remedy::Divide));
        assert_eq!(block_on(Response::read(&mut stream)).unwrap().header.call_id, Some(1));
    }
}
