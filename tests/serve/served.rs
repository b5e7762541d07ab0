//! A running `brokersim serve`, in a folder of its own.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Served {
    pub address: String,
    pub folder: TempDir,
    pub child: Child,
    pub stdout: BufReader<ChildStdout>,
}

/// With the program on `PATH`, as scripts need it.
pub fn command(program: &str, folder: &Path) -> Command {
    let own = Path::new(env!("CARGO_BIN_EXE_brokersim")).parent().unwrap().to_owned();
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let mut command = Command::new(if program == "brokersim" { env!("CARGO_BIN_EXE_brokersim") } else { program });
    command.env("PATH", std::env::join_paths([own].into_iter().chain(std::env::split_paths(&inherited))).unwrap());
    command.current_dir(folder).env_remove("BROKERSIM_SERVER").stdin(Stdio::null());
    command
}

impl Served {
    /// `input` is a cluster or a scenario. The server's standard error goes to `stderr.txt`.
    pub fn start(input: &Value, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("input.json"), input.to_string()).unwrap();
        let stderr = std::fs::File::create(folder.path().join("stderr.txt")).unwrap();
        let mut serve = command("brokersim", folder.path());
        let mut child =
            serve.args(["serve", "input.json"]).args(flags).stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let (mut stdout, mut address) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        stdout.read_line(&mut address).unwrap();
        Self { address: address.trim_end().into(), folder, child, stdout }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
