//! Where a broker listens.

use std::fmt;

use crate::input::InputError;
use crate::kafka_io::capture::pattern;

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// As `--bootstrap-server` takes them. Kafka looks past a listener's name, as in `SSL://host:9093`.
    pub fn list(text: &str) -> Result<Vec<Self>, InputError> {
        if text.contains('@') {
            // The value is not shown, since it may hold a password.
            return Err(InputError::new(
                "--bootstrap-server takes no user or password",
                "put them in --command-config",
            ));
        }
        let parse = |text: &str| {
            let found = pattern!(r"^(?:[\w-]+://)?(?:\[([\w:.%]+)\]|([\w.-]+)):(\d+)$").captures(text)?;
            let port = found[3].parse().ok().filter(|&port| port > 0)?;
            Some(Self { host: found.get(1).or(found.get(2))?.as_str().to_owned(), port })
        };
        let refuse = |text: &str| {
            let remedy = "write HOST:PORT, such as broker1:9092 or [::1]:9092, with commas between several";
            InputError::new(format!("`{text}` in --bootstrap-server is not a host and a port"), remedy)
        };
        text.trim_end_matches(',')
            .split(',')
            .map(str::trim)
            .map(|text| parse(text).ok_or_else(|| refuse(text)))
            .collect()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
