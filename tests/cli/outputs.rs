use std::process::{Command, Stdio};

use crate::{CLUSTER, Folder};

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::new();
    folder.run("run scenario.json --events ./cluster.json").fails(2, &["one of the inputs"]);
    assert_eq!(folder.read("cluster.json"), CLUSTER);
}

#[test]
fn an_output_that_cannot_be_written_gives_status_3() {
    Folder::new().run("run scenario.json --events missing/events.jsonl").fails(3, &["missing/events.jsonl"]);
}

#[test]
fn a_command_that_fails_leaves_the_earlier_output_and_nothing_else() {
    let folder = Folder::new().with("out.json", "earlier");
    let before = folder.names();
    folder.run("plan cluster.json --replication-factor 9 -o out.json").fails(2, &[]);
    assert_eq!((folder.read("out.json").as_str(), folder.names()), ("earlier", before));
}

#[test]
fn a_closed_pipe_is_silent() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
    let output = command.arg("example").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
