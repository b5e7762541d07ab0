//! Serves a simulated cluster to Kafka's own clients, on loopback.
//!
//! One thread accepts connections and keeps the clock going. Each connection has a thread of its own, which holds
//! the [`Session`] only while it answers. Real time decides when a step is taken, and nothing else.

mod clock;
mod orders;
mod ports;
mod session;

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mio::{Events, Poll};

pub(crate) use clock::Speed;
pub(crate) use orders::{Order, Told};
pub(crate) use session::Session;

use crate::scenario::Scenario;
use crate::studio::Draft;
use crate::units::Time;
use ports::{Accepted, Ports};

/// Kafka's defaults of `socket.request.max.bytes` and `connections.max.idle.ms`.
const LONGEST_FRAME: u32 = 100 << 20;
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const TICK: Duration = Duration::from_millis(20);

pub(crate) struct Server {
    poll: Poll,
    events: Events,
    session: Shared,
}

#[derive(Clone)]
pub(crate) struct Shared(Arc<Mutex<Session>>);

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    /// `scenario` is `draft`, checked. Port 0 is any free one. `tell` hears what the user should know.
    pub fn bind(draft: Draft, scenario: &Scenario, port: u16, speed: Speed, tell: fn(&str)) -> io::Result<Self> {
        let poll = Poll::new()?;
        let ports = Ports::bind(poll.registry().try_clone()?, port, scenario.cluster.brokers.len())?;
        let session = Shared(Arc::new(Mutex::new(Session::new(draft, scenario, ports, speed, tell))));
        Ok(Self { poll, events: Events::with_capacity(256), session })
    }

    pub fn session(&self) -> &Shared {
        &self.session
    }

    pub fn address(&self) -> SocketAddr {
        self.session.lock().ports.bootstrap()
    }

    /// Accepts connections for a moment, and moves the clock on.
    pub fn tick(&mut self) {
        // A signal interrupts it.
        _ = self.poll.poll(&mut self.events, Some(TICK));
        let mut session = self.session.lock();
        session.keep_time();
        for accepted in self.events.iter().flat_map(|event| session.ports.accept(event.token())) {
            let shared = self.session.clone();
            // The engine is used to a main thread's stack.
            _ = std::thread::Builder::new().stack_size(8 << 20).spawn(move || converse(&shared, &accepted));
        }
    }
}

/// Whatever goes wrong closes this connection alone.
fn converse(session: &Shared, Accepted { stream, broker }: &Accepted) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(LONGEST_SILENCE))?;
    stream.set_write_timeout(Some(LONGEST_SILENCE))?;
    let mut previous = Time::ZERO;
    loop {
        let answer = match read_frame(stream) {
            Ok(frame) => session.lock().answer(&frame, *broker, &mut previous),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => session.lock().hang_up(&error.to_string()),
            Err(error) => return Err(error),
        };
        let Some(answer) = answer else { return Ok(()) };
        write_frame(stream, &answer)?;
    }
}

/// Memory is taken as the bytes arrive, not as they are announced.
fn read_frame(mut stream: &TcpStream) -> io::Result<Vec<u8>> {
    let (mut length, mut frame) = ([0; 4], Vec::new());
    stream.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length);
    if length > LONGEST_FRAME {
        let cause = "it announced over 100 MiB, as TLS and HTTP seem to; use security.protocol=PLAINTEXT";
        return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
    }
    let is_whole = stream.take(length.into()).read_to_end(&mut frame)? == length as usize;
    if is_whole { Ok(frame) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

fn write_frame(mut stream: &TcpStream, frame: &[u8]) -> io::Result<()> {
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}
