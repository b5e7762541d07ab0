//! A TCP connection on which nothing waits beyond a deadline.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::Address;

pub(super) struct Socket {
    stream: TcpStream,
    pub deadline: Instant,
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(io::ErrorKind::TimedOut.into()) } else { Ok(left) }
}

impl Socket {
    pub fn connect(address: &Address, deadline: Instant) -> io::Result<Self> {
        let candidates = resolve(address, deadline)?;
        let mut failure = io::Error::other("the host has no address");
        for (tried, candidate) in candidates.iter().enumerate() {
            // One that drops packets must leave time for the rest.
            match TcpStream::connect_timeout(candidate, time_left(deadline)? / (candidates.len() - tried) as u32) {
                Ok(stream) => return stream.set_nodelay(true).map(|()| Self { stream, deadline }),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }
}

/// The system's resolver takes no timeout, so it gets a thread that can be left behind.
fn resolve(address: &Address, deadline: Instant) -> io::Result<Vec<SocketAddr>> {
    let (Address { host, port }, (sender, answer)) = (address.clone(), mpsc::channel());
    thread::spawn(move || sender.send((host, port).to_socket_addrs().map(Vec::from_iter)).is_ok());
    answer.recv_timeout(time_left(deadline)?).map_err(|_| io::Error::other("looking up the host timed out"))?
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(time_left(self.deadline)?))?;
        self.stream.read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(time_left(self.deadline)?))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
