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

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_no_draft_behind() {
    // The process opens its report, then waits for a reader of the pipe that it is to write events to.
    let folder = Folder::new();
    assert!(Command::new("mkfifo").arg("pipe").current_dir(&folder.0).status().unwrap().success());
    let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
    command.args(["run", "scenario.json", "--out", "report", "--events", "pipe"]).current_dir(&folder.0);
    let mut child = command.spawn().unwrap();
    let files = || folder.0.path().join("report").read_dir().map_or(0, Iterator::count);
    while files() == 0 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!((child.wait().unwrap().code(), files()), (Some(130), 0));
}
