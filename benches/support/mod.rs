//! What the benchmarks share.

use std::process::Command;

/// The text of a seeded cluster file from `gen_cluster.py`, with 20 MB/s written to each broker
/// and `empty` further brokers that hold nothing.
pub fn cluster(brokers: usize, partitions: usize, empty: usize) -> String {
    let output = Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/gen_cluster.py"))
        .args([brokers.to_string(), partitions.to_string(), format!("--empty={empty}"), "--write-rate=20e6".into()])
        .output()
        .expect("the benchmarks need python3");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("JSON is UTF-8")
}
