//! Addresses, and what is said when no broker is behind them.

use std::io::{self, Read, Write};
use std::thread::sleep;
use std::time::Duration;

use assert_cmd::cargo::cargo_bin_cmd;

use crate::broker::{Quirks, listen, new_port, start};
use crate::{secret, snapshot, snapshot_with};

fn answering(answer: &'static [u8]) -> String {
    listen(new_port(), move |mut stream| {
        stream.read_exact(&mut [0; 4])?;
        stream.write_all(answer)?;
        io::copy(&mut stream, &mut io::sink()).map(drop)
    })
}

#[test]
fn there_is_no_default_address() {
    let output = cargo_bin_cmd!("brokersim").arg("snapshot").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--bootstrap-server"));
}

#[test]
fn what_is_not_a_host_and_port_is_refused() {
    for address in ["", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:70000", "::1:9092", ":9092"] {
        snapshot(address).ends(2, &["is not a host and a port", "HOST:PORT"]);
    }
    let password = secret();
    snapshot(&format!("me:{password}@127.0.0.1")).ends(2, &["--command-config"]).never_shows(&password);
}

#[test]
fn one_address_that_answers_is_enough() {
    let addresses = format!("{}, PLAINTEXT://{}", answering(b""), start(Quirks::default()));
    assert_eq!(snapshot_with(&addresses, "", &["--timeout", "1h"]).cluster()["kafka"], "4.1");
}

#[test]
fn a_cluster_that_stays_silent_fails_and_leaves_no_file() {
    let address = answering(b"");
    let run = snapshot_with(&address, "", &["--timeout", "200ms", "-o", "cluster.json"]);
    assert!(run.ends(3, &[&address, "no answer within the timeout"]).files.is_empty());
    snapshot_with(&address, "request.timeout.ms=200", &[]).ends(3, &["no answer"]).never_shows("ignored");
}

#[test]
fn an_answer_that_trickles_does_not_extend_the_timeout() {
    let address = listen(new_port(), |mut stream| {
        stream.write_all(&1_000_000u32.to_be_bytes())?;
        loop {
            stream.write_all(&[0])?;
            sleep(Duration::from_millis(20));
        }
    });
    snapshot_with(&address, "", &["--timeout", "500ms"]).ends(3, &["no answer within the timeout"]);
}

#[test]
fn a_port_that_speaks_something_else_is_named_as_such() {
    for (answer, cause) in [
        (&b"HTTP/1.1 400 Bad Request\r\n\r\n"[..], "not in Kafka's protocol"),
        (b"\0\0\0\x04\0\0\0\x09", "not in Kafka's protocol"),
        (b"\0\0\0\x05\0\0\0\x01\0", "not in Kafka's protocol"),
        (b"\x15\x03\x03\0\x02\x02\x50", "the listener expects TLS"),
    ] {
        snapshot(&answering(answer)).ends(3, &[cause, "security.protocol"]);
    }
    snapshot_with(&answering(b"HTTP/1.1 400\r\n\r\n"), "security.protocol=SSL", &[]).ends(3, &["TLS failed"]);
}

#[test]
fn a_listener_that_wants_a_login_points_to_the_security_protocol() {
    let address = start(Quirks { password: Some(secret()), ..Quirks::default() });
    snapshot(&address).ends(3, &["the connection was closed", "security.protocol"]);
}

#[test]
fn the_output_never_replaces_the_properties() {
    snapshot_with(&answering(b""), "client.id=me", &["-o", "client.properties"]).ends(2, &["is one of the inputs"]);
}
