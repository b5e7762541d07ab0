//! Serves the page and its request handler on loopback, to the one user who was given the address.
//!
//! Every path starts with a secret, which other users of the machine cannot know. `Host` must be this server, so that
//! no other name can be pointed at it, and `Origin` too, so that no other site can ask. Each connection carries one
//! request. The answer to `ask` is lines of JSON: reports of progress, and then the handler's.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{Opened, Studio, error_answer, page, to_json};
use crate::input::InputError;

const LONGEST_HEAD: u64 = 64 << 10;
const LONGEST_BODY: u64 = 1 << 30;
const PATIENCE: Duration = Duration::from_secs(30);
const PROGRESS_EVERY: Duration = Duration::from_millis(100);

const HEADERS: &str = "Cache-Control: no-store\r\nConnection: close\r\nReferrer-Policy: no-referrer\r\n\
    X-Content-Type-Options: nosniff\r\nContent-Security-Policy: frame-ancestors 'none'\r\n\
    Cross-Origin-Resource-Policy: same-origin\r\n";

pub(crate) struct Server {
    listener: TcpListener,
    port: u16,
    token: String,
    /// A second secret, which leads to the first once.
    ticket: Mutex<Option<String>>,
    /// The file of the command line, as JSON.
    given: String,
    /// For a served cluster: its time and its steps after so many, as JSON.
    pub follow: Option<Box<dyn Fn(usize) -> String + Send + Sync>>,
    /// To cancel is to leave one to its work, and go on with a new one.
    studio: Mutex<Arc<Mutex<Studio>>>,
}

struct Head {
    method: String,
    path: String,
    host: Option<String>,
    origin: Option<String>,
    length: Option<u64>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// How long this takes says nothing of where they differ.
fn is_same(given: &str, secret: &str) -> bool {
    given.len() == secret.len() && given.bytes().zip(secret.bytes()).fold(0, |so_far, (a, b)| so_far | a ^ b) == 0
}

impl Server {
    /// Port 0 is any free one.
    pub fn bind(port: u16, given: Option<&Opened>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (port, token, ticket) = (listener.local_addr()?.port(), secret()?, Mutex::new(Some(secret()?)));
        Ok(Self { listener, port, token, ticket, given: to_json(&given), follow: None, studio: Mutex::default() })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// An address that works once. It is for a browser's command line, which every user of the machine can read.
    pub fn ticket_url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, lock(&self.ticket).as_deref().unwrap_or_default())
    }

    /// Never returns.
    pub fn serve(&self) {
        std::thread::scope(|threads| {
            for stream in self.listener.incoming().flatten() {
                // The handler is used to a main thread's stack. A client that has gone needs no answer.
                let thread = std::thread::Builder::new().stack_size(8 << 20);
                let _ = thread.spawn_scoped(threads, move || self.answer(&stream));
            }
        });
    }

    fn answer(&self, mut stream: &TcpStream) -> io::Result<()> {
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.set_nodelay(true)?;
        let mut reader = BufReader::new(stream);
        let Some(head) = Head::read(&mut reader)? else { return refuse(stream, "400 Bad Request") };
        let name = match self.admit(&head) {
            Some((secret, name)) if is_same(secret, &self.token) => name,
            Some((secret, _)) if lock(&self.ticket).take_if(|ticket| is_same(secret, ticket)).is_some() => {
                return write!(stream, "HTTP/1.1 303 See Other\r\nLocation: /{}/\r\n{HEADERS}\r\n", self.token);
            }
            _ => return refuse(stream, "403 Forbidden"),
        };
        match (head.method.as_str(), name, head.length) {
            ("GET", "given.json", _) => send(stream, "200 OK", "application/json", &self.given),
            ("GET", name, _) if name.starts_with("live/") => match self.follow.as_ref().zip(name[5..].parse().ok()) {
                Some((follow, known)) => send(stream, "200 OK", "application/json", &follow(known)),
                None => refuse(stream, "404 Not Found"),
            },
            ("GET", name, _) => match page::find(if name.is_empty() { "index.html" } else { name }) {
                Some((kind, text)) => send(stream, "200 OK", kind, text),
                None => refuse(stream, "404 Not Found"),
            },
            ("POST", "cancel", _) => {
                let left = std::mem::take(&mut *lock(&self.studio));
                send(stream, "200 OK", "text/plain", "").map(|()| drop(left))
            }
            ("POST", "ask", Some(length @ ..=LONGEST_BODY)) => {
                let mut request = String::new();
                if reader.take(length).read_to_string(&mut request).is_err() {
                    return refuse(stream, "400 Bad Request");
                }
                stream.write_all(
                    format!("HTTP/1.1 200 OK\r\nContent-Type: application/jsonl\r\n{HEADERS}\r\n").as_bytes(),
                )?;
                stream.write_all((self.ask(&request, stream) + "\n").as_bytes())
            }
            ("POST", "ask", Some(_)) => refuse(stream, "413 Content Too Large"),
            ("POST", "ask", None) => refuse(stream, "411 Length Required"),
            _ => refuse(stream, "405 Method Not Allowed"),
        }
    }

    /// The path's secret and the rest of it, if the request comes from the right place.
    fn admit<'a>(&self, head: &'a Head) -> Option<(&'a str, &'a str)> {
        let is_own = |host: &&str| {
            let (name, port) = host.rsplit_once(':').unwrap_or((host, "80"));
            ["127.0.0.1", "localhost"].contains(&name) && port.parse() == Ok(self.port)
        };
        let host = head.host.as_deref().filter(is_own)?;
        let is_from_here = head.origin.as_deref().is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
        head.path.split('?').next()?.strip_prefix('/')?.split_once('/').filter(|_| is_from_here)
    }

    fn ask(&self, request: &str, mut stream: &TcpStream) -> String {
        let (studio, mut reported) = (lock(&self.studio).clone(), Instant::now());
        let mut watch = |seconds: f64| {
            if reported.elapsed() < PROGRESS_EVERY {
                return true;
            }
            reported = Instant::now();
            stream.write_all(format!("{{\"progress\":{seconds}}}\n").as_bytes()).is_ok()
        };
        let mut studio = lock(&studio);
        catch_unwind(AssertUnwindSafe(|| studio.handle(request, &mut watch))).unwrap_or_else(|_| {
            *studio = Studio::default();
            error_answer(&InputError::new("brokersim has met a fault of its own", "report what its terminal shows"))
        })
    }
}

impl Head {
    /// `None` if it is not HTTP.
    fn read(reader: &mut impl BufRead) -> io::Result<Option<Self>> {
        let (mut bytes, mut reader) = (Vec::new(), reader.take(LONGEST_HEAD));
        while reader.read_until(b'\n', &mut bytes)? > 2 {}
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        if !request.parse(&bytes).is_ok_and(|status| status.is_complete()) {
            return Ok(None);
        }
        // Two of a kind make one that nothing accepts.
        let header = |name: &str| {
            let named = request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name));
            named.map(|header| String::from_utf8_lossy(header.value).into_owned()).reduce(|a, b| a + ", " + &b)
        };
        Ok(Some(Self {
            method: request.method.unwrap_or_default().into(),
            path: request.path.unwrap_or_default().into(),
            host: header("host"),
            origin: header("origin"),
            length: header("content-length").and_then(|length| length.parse().ok()),
        }))
    }
}

fn send(mut stream: &TcpStream, status: &str, kind: &str, body: &str) -> io::Result<()> {
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Type: {kind}; charset=utf-8\r\nContent-Length: {}\r\n", body.len());
    stream.write_all(format!("{head}{HEADERS}\r\n{body}").as_bytes())
}

fn refuse(stream: &TcpStream, status: &str) -> io::Result<()> {
    send(stream, status, "text/plain", &format!("{status}\nOpen the whole address that `brokersim studio` printed.\n"))
}
