//! Stands between the client and a real RegionServer, and drops, delays or cuts chosen replies.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

#[derive(Clone, Copy)]
pub enum Fault {
    None,
    /// The server does the work, and its reply never arrives.
    Drop,
    Delay(Duration),
    /// Half the reply arrives, and the connection closes.
    Cut,
}

/// What the relay has seen of one server.
#[derive(Default)]
pub struct Seen {
    pub open_scanners: HashSet<u64>,
    pub most_in_flight: usize,
    pub largest_request: usize,
    pub faults: usize,
    in_flight: usize,
    calls: HashMap<String, usize>,
}

/// Takes a method and how often it has been called. It is not asked about reads of meta.
type Rule = dyn Fn(&str, usize) -> Fault + Send + Sync;

pub struct Relay {
    /// For `skep.client.routes`.
    pub routes: String,
    pub seen: Arc<Mutex<Seen>>,
    _listeners: JoinSet<()>,
}

impl Relay {
    pub async fn start(servers: &[impl Display], rule: impl Fn(&str, usize) -> Fault + Send + Sync + 'static) -> Self {
        let (rule, seen): (Arc<Rule>, Arc<Mutex<Seen>>) = (Arc::new(rule), Arc::default());
        let (mut routes, mut listeners) = (Vec::new(), JoinSet::new());
        for server in servers {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            routes.push(format!("{server}={}", listener.local_addr().unwrap()));
            let (server, rule, seen) = (server.to_string(), rule.clone(), seen.clone());
            listeners.spawn(async move {
                while let Ok((client, _)) = listener.accept().await {
                    tokio::spawn(serve(client, server.clone(), rule.clone(), seen.clone()));
                }
            });
        }
        Self { routes: routes.join(","), seen, _listeners: listeners }
    }
}

#[derive(Message)]
struct RequestHeader {
    #[prost(uint32, tag = 1)]
    call_id: u32,
    #[prost(string, tag = 3)]
    method: String,
}

#[derive(Message)]
struct ResponseHeader {
    #[prost(uint32, tag = 1)]
    call_id: u32,
}

#[derive(Message)]
struct ScanRequest {
    #[prost(uint64, optional, tag = 3)]
    scanner_id: Option<u64>,
    #[prost(bool, tag = 5)]
    close: bool,
}

#[derive(Message)]
struct ScanResponse {
    #[prost(uint64, optional, tag = 2)]
    scanner_id: Option<u64>,
    #[prost(bool, tag = 3)]
    more_results: bool,
    #[prost(bool, tag = 8)]
    more_in_region: bool,
}

async fn read_frame(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = stream.read_u32().await?;
    let mut frame = [&length.to_be_bytes()[..], &vec![0; length as usize]].concat();
    stream.read_exact(&mut frame[4..]).await?;
    Ok(frame)
}

async fn serve(client: TcpStream, server: String, rule: Arc<Rule>, seen: Arc<Mutex<Seen>>) -> io::Result<()> {
    let server = TcpStream::connect(server).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let ((mut from_client, to_client), (mut from_server, mut to_server)) = (client.into_split(), server.into_split());
    let to_client = Arc::new(tokio::sync::Mutex::new(to_client));
    let calls = Mutex::new(HashMap::new());

    let requests = async {
        let mut preamble = [0; 6];
        from_client.read_exact(&mut preamble).await?;
        to_server.write_all(&[&preamble[..], &read_frame(&mut from_client).await?].concat()).await?;
        loop {
            let frame = read_frame(&mut from_client).await?;
            let mut body = &frame[4..];
            let header = RequestHeader::decode_length_delimited(&mut body)?;
            let reads_meta = body.windows(11).take(32).any(|part| part == b"hbase:meta,");
            let scan = (header.method == "Scan").then(|| ScanRequest::decode_length_delimited(body).unwrap());
            {
                let mut seen = seen.lock();
                seen.in_flight += 1;
                seen.most_in_flight = seen.most_in_flight.max(seen.in_flight);
                seen.largest_request = seen.largest_request.max(frame.len());
                let count = seen.calls.entry(header.method.clone()).or_default();
                *count += usize::from(!reads_meta);
                let fault = if reads_meta { Fault::None } else { rule(&header.method, *count) };
                seen.faults += usize::from(!matches!(fault, Fault::None));
                calls.lock().insert(header.call_id, (fault, scan));
            }
            to_server.write_all(&frame).await?;
        }
    };
    let replies = async {
        loop {
            let frame = read_frame(&mut from_server).await?;
            let mut body = &frame[4..];
            let header = ResponseHeader::decode_length_delimited(&mut body)?;
            let (fault, scan) = calls.lock().remove(&header.call_id).ok_or(io::ErrorKind::InvalidData)?;
            if let Some(request) = scan {
                let reply = ScanResponse::decode_length_delimited(body).unwrap_or_default();
                let (is_open, mut seen) = (!request.close && reply.more_results && reply.more_in_region, seen.lock());
                for id in request.scanner_id.or(reply.scanner_id).into_iter() {
                    _ = if is_open { seen.open_scanners.insert(id) } else { seen.open_scanners.remove(&id) };
                }
            }
            let delay = match fault {
                Fault::None => Duration::ZERO,
                Fault::Delay(delay) => delay,
                Fault::Drop => continue,
                Fault::Cut => {
                    let mut to_client = to_client.lock().await;
                    to_client.write_all(&frame[..frame.len() / 2]).await?;
                    return to_client.shutdown().await;
                }
            };
            let (to_client, seen) = (to_client.clone(), seen.clone());
            tokio::spawn(async move {
                tokio::time::sleep(delay).await;
                seen.lock().in_flight -= 1;
                to_client.lock().await.write_all(&frame).await
            });
        }
    };
    tokio::select! { ended = requests => ended, ended = replies => ended }
}
