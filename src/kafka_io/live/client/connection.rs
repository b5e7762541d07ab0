//! One open connection to a broker, with one request in flight.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::ops::RangeInclusive;
use std::time::Instant;

use kafka_protocol::messages::{ApiKey, ApiVersionsRequest, ApiVersionsResponse, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};
use rustls::pki_types::ServerName;
use rustls::{ClientConnection, Stream};

use super::fault::CHECK_PROTOCOL;
use super::requests::ReadOnly;
use super::socket::Socket;
use super::{Address, Client, Fault};
use crate::kafka_io::features::METADATA_VERSION;

/// The first bytes of a TLS alert or an HTTP answer, read as a length, are beyond this.
const MAX_RESPONSE_BYTES: u32 = 256 << 20;
const TLS_ALERT: u8 = 0x15;

pub(super) struct Connection {
    socket: Socket,
    tls: Option<ClientConnection>,
    header: RequestHeader,
    pub capabilities: Capabilities,
}

/// What a broker says of itself.
#[derive(Clone, Default)]
pub(crate) struct Capabilities {
    versions: BTreeMap<i16, RangeInclusive<i16>>,
    /// The highest level of each feature that this broker could run.
    pub supported: BTreeMap<String, i16>,
    /// The level of each feature that the cluster does run.
    pub finalized: BTreeMap<String, i16>,
}

impl Capabilities {
    fn of(answer: &ApiVersionsResponse) -> Self {
        Self {
            versions: answer.api_keys.iter().map(|api| (api.api_key, api.min_version..=api.max_version)).collect(),
            supported: answer.supported_features.iter().map(|it| (it.name.to_string(), it.max_version)).collect(),
            finalized: answer.finalized_features.iter().map(|it| (it.name.to_string(), it.max_version_level)).collect(),
        }
    }

    /// The newest version of a request that both sides speak.
    pub(super) fn version<R: ReadOnly>(&self) -> Option<i16> {
        let theirs = self.versions.get(&(R::KEY as i16))?;
        R::VERSIONS.rev().find(|version| theirs.contains(version))
    }

    pub fn is_kraft(&self) -> bool {
        self.finalized.contains_key(METADATA_VERSION) || self.versions.contains_key(&(ApiKey::DescribeQuorum as i16))
    }
}

impl Connection {
    /// Connects and logs in, all within one timeout.
    pub fn open(address: &Address, client: &Client) -> Result<Self, Fault> {
        let start_tls = |config| {
            let name = ServerName::try_from(address.host.clone());
            let name = name.map_err(|_| Fault::new("TLS cannot check such a host name", "connect by another name"))?;
            ClientConnection::new(config, name).map_err(Fault::from)
        };
        let mut connection = Self {
            socket: Socket::connect(address, Instant::now() + client.timeout)?,
            tls: client.tls.clone().map(start_tls).transpose()?,
            header: RequestHeader::default().with_client_id(Some(client.id.clone().into())),
            capabilities: Capabilities::default(),
        };
        // Every broker takes version 0. One that wants a login takes no second such request before it.
        let versions = connection.exchange(&ApiVersionsRequest::default(), 0)?;
        Fault::check(versions.error_code)?;
        connection.capabilities = Capabilities::of(&versions);
        if let Some(login) = &client.login {
            login.perform(&mut connection, &address.host)?;
        }
        let request = ApiVersionsRequest::default()
            .with_client_software_name("brokersim".into())
            .with_client_software_version(env!("CARGO_PKG_VERSION").into());
        let features = connection.send(&request)?;
        Fault::check(features.error_code)?;
        connection.capabilities = Capabilities::of(&features);
        Ok(connection)
    }

    pub fn set_deadline(&mut self, deadline: Instant) {
        self.socket.deadline = deadline;
    }

    pub fn send<R: ReadOnly>(&mut self, request: &R) -> Result<R::Response, Fault> {
        self.exchange(request, self.capabilities.version::<R>().ok_or_else(unsupported::<R>)?)
    }

    fn exchange<R: ReadOnly>(&mut self, request: &R, version: i16) -> Result<R::Response, Fault> {
        (self.header.request_api_key, self.header.request_api_version) = (R::KEY as i16, version);
        self.header.correlation_id += 1;
        let mut frame = vec![0; 4];
        let encoded = self
            .header
            .encode(&mut frame, R::header_version(version))
            .and_then(|()| request.encode(&mut frame, version));
        encoded.map_err(|_| {
            Fault::new(format!("cannot encode {:?}", R::KEY), "check that client.id is of a usual length")
        })?;
        let length = frame.len() as u32 - 4;
        frame[..4].copy_from_slice(&length.to_be_bytes());

        let answer = match &mut self.tls {
            Some(tls) => round_trip(Stream::new(tls, &mut self.socket), &frame),
            None => round_trip(&mut self.socket, &frame),
        }?;
        let mut rest = answer.as_slice();
        let header = ResponseHeader::decode(&mut rest, R::Response::header_version(version)).ok();
        header.filter(|header| header.correlation_id == self.header.correlation_id).ok_or_else(not_kafka)?;
        R::Response::decode(&mut rest, version).map_err(|_| not_kafka())
    }
}

fn round_trip(mut stream: impl Read + Write, frame: &[u8]) -> Result<Vec<u8>, Fault> {
    stream.write_all(frame)?;
    stream.flush()?;
    let mut prefix = [0; 4];
    stream.read_exact(&mut prefix)?;
    match u32::from_be_bytes(prefix) {
        _ if prefix[0] == TLS_ALERT => Err(Fault::new("the listener expects TLS", CHECK_PROTOCOL)),
        length if length > MAX_RESPONSE_BYTES => Err(not_kafka()),
        length => {
            let mut answer = Vec::new();
            let is_whole = stream.take(length.into()).read_to_end(&mut answer)? == length as usize;
            if is_whole { Ok(answer) } else { Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()) }
        }
    }
}

fn not_kafka() -> Fault {
    Fault::new("the answer is not in Kafka's protocol", CHECK_PROTOCOL)
}

pub(super) fn unsupported<R: ReadOnly>() -> Fault {
    Fault::new(
        format!("the broker does not take {:?} requests", R::KEY),
        "it may be too old for that, or be a controller and not a broker",
    )
}
