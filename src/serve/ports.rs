//! The addresses on loopback: one to bootstrap from, and one for each broker.
//!
//! A broker without a process keeps its port bound and does not listen. So connections to it are refused, and no
//! other program can be given that port and be taken for the broker.

use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpStream};
use std::sync::{Arc, Weak};

use mio::net::TcpListener;
use mio::{Interest, Registry, Token};
use socket2::{Domain, Socket, Type};

use crate::cluster::BrokerIndex;

const BOOTSTRAP: Token = Token(usize::MAX);
const BACKLOG: i32 = 1024;
/// Each has a thread.
const MOST_CONNECTIONS: usize = 8192;

pub(crate) struct Ports {
    registry: Registry,
    bootstrap: (TcpListener, SocketAddr),
    /// By broker.
    addresses: Vec<SocketAddr>,
    ports: Vec<Port>,
    connections: Vec<(Option<BrokerIndex>, Weak<TcpStream>)>,
}

enum Port {
    Listening(TcpListener),
    /// `None` if it could not be bound again.
    Refusing(Option<Socket>),
}

pub(super) struct Accepted {
    pub stream: Arc<TcpStream>,
    /// `None` at the bootstrap address.
    pub broker: Option<BrokerIndex>,
}

fn bound(port: u16) -> io::Result<(Socket, SocketAddr)> {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
    // The connections of its last life may linger. On Windows this would mean sharing the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into())?;
    let address = socket.local_addr()?.as_socket().expect("it is an internet socket");
    Ok((socket, address))
}

fn listen(socket: Socket, registry: &Registry, token: Token) -> io::Result<TcpListener> {
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    let mut listener = TcpListener::from_std(socket.into());
    registry.register(&mut listener, token, Interest::READABLE)?;
    Ok(listener)
}

/// A thousand brokers and their connections are more than the usual limit on open files.
fn allow_many_files() {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource, getrlimit, setrlimit};
        if let Ok((usual, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
            _ = setrlimit(Resource::RLIMIT_NOFILE, usual.max(most.min(10_240)), most);
        }
    }
}

impl Ports {
    /// No broker listens yet.
    pub(super) fn bind(registry: Registry, port: u16, brokers: usize) -> io::Result<Self> {
        allow_many_files();
        let (socket, address) = bound(port)?;
        let bootstrap = (listen(socket, &registry, BOOTSTRAP)?, address);
        let each = (0..brokers).map(|_| bound(0).map(|(socket, address)| (Port::Refusing(Some(socket)), address)));
        let (ports, addresses) = each.collect::<io::Result<_>>()?;
        Ok(Self { registry, bootstrap, addresses, ports, connections: Vec::new() })
    }

    pub(super) fn bootstrap(&self) -> SocketAddr {
        self.bootstrap.1
    }

    pub(super) fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    /// Has a broker listen, or refuse connections and drop those that it has.
    pub(super) fn set_open(&mut self, broker: BrokerIndex, is_open: bool) -> io::Result<()> {
        let (at, number) = (usize::from(broker), self.addresses[usize::from(broker)].port());
        match (&mut self.ports[at], is_open) {
            (Port::Refusing(socket), true) => {
                let socket = socket.take().map_or_else(|| bound(number).map(|(socket, _)| socket), Ok)?;
                self.ports[at] = Port::Listening(listen(socket, &self.registry, Token(at))?);
            }
            (Port::Listening(listener), false) => {
                _ = self.registry.deregister(listener);
                self.ports[at] = Port::Refusing(None);
                let own = self.connections.iter().filter(|(owner, _)| *owner == Some(broker));
                own.filter_map(|(_, stream)| stream.upgrade()).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
                self.ports[at] = Port::Refusing(Some(bound(number)?.0));
            }
            _ => {}
        }
        Ok(())
    }

    /// Every connection that waits at a port.
    pub(super) fn accept(&mut self, token: Token) -> Vec<Accepted> {
        let (listener, broker) = match self.ports.get(token.0) {
            None => (&self.bootstrap.0, None),
            Some(Port::Listening(listener)) => (listener, Some(token.0 as BrokerIndex)),
            Some(Port::Refusing(_)) => return Vec::new(),
        };
        self.connections.retain(|(_, stream)| stream.strong_count() > 0);
        let mut accepted = Vec::new();
        while let Ok((stream, _)) = listener.accept() {
            if self.connections.len() < MOST_CONNECTIONS {
                let stream = Arc::new(TcpStream::from(stream));
                self.connections.push((broker, Arc::downgrade(&stream)));
                accepted.push(Accepted { stream, broker });
            }
        }
        accepted
    }
}
