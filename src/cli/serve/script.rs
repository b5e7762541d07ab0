//! The program that is given after `--`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use super::SERVER_VARIABLE;
use crate::cli::output::note;
use crate::input::{InputError, Source};
use crate::kafka_io::capture::pattern;

/// A longer file is data or a binary.
const LONGEST_SCRIPT: u64 = 4 << 20;

pub(super) struct Script {
    child: Child,
    /// It has a process group of its own, so a signal reaches it only if it is passed on.
    is_apart: bool,
    is_interrupted: bool,
}

/// Refuses a script that has another cluster's address written into it, since it would then act on that one.
/// Only the command line and the files that it names are looked at.
pub(super) fn check_addresses(words: &[OsString], port: u16) -> Result<(), InputError> {
    let is_script = |path: &&Path| path.metadata().is_ok_and(|file| file.is_file() && file.len() < LONGEST_SCRIPT);
    let files = words.iter().map(Path::new).filter(is_script).filter_map(|path| Source::read(path).ok());
    let line = Vec::from_iter(words.iter().map(|word| word.to_string_lossy())).join(" ");
    let flag = pattern!(
        r#"(?m)^[^#\n]*?(?:--(?:bootstrap-servers?|broker-addr|brokers|zookeeper)[ =]+|(?i:bootstrap|broker|zookeeper)\w*=)["']?([\w.-]+:\d+)"#
    );
    let is_own = |address: &str| ["127.0.0.1", "localhost"].iter().any(|host| address == format!("{host}:{port}"));
    // A script that reads the variable knows of rehearsals.
    for source in files.chain([Source::new("the command", line)]).filter(|it| !it.text.contains(SERVER_VARIABLE)) {
        if let Some(found) = flag.captures_iter(&source.text).filter_map(|it| it.get(1)).find(|it| !is_own(it.as_str()))
        {
            return Err(source.error_at(
                found.range(),
                format!("the script would act on the cluster at {}, and not on the simulated one", found.as_str()),
                "write \"$BOOTSTRAP_SERVER\" there; for an address on this machine, serve on its --port",
            ));
        }
    }
    Ok(())
}

impl Script {
    pub fn start(words: &[OsString], server: SocketAddr) -> Result<Option<Self>, InputError> {
        let Some((program, arguments)) = words.split_first() else { return Ok(None) };
        let mut command = Command::new(program);
        command.args(arguments).env_remove("ZOOKEEPER");
        command.envs([SERVER_VARIABLE, "BOOTSTRAP_SERVER"].map(|name| (name, server.to_string())));
        // At a terminal it must stay in the foreground, to be able to read an answer.
        let is_apart = cfg!(unix) && !io::stdin().is_terminal();
        #[cfg(unix)]
        is_apart.then(|| std::os::unix::process::CommandExt::process_group(&mut command, 0));
        let child = command.spawn().map_err(|error| {
            let cause = format!("cannot run {}: {error}", program.display());
            InputError::new(cause, "give its path, such as ./runbook.sh, or put `sh` before it")
        })?;
        Ok(Some(Self { child, is_apart, is_interrupted: false }))
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// The first time, it may clean up, and the cluster goes on answering.
    pub fn interrupt(&mut self) {
        if std::mem::replace(&mut self.is_interrupted, true) {
            return self.kill();
        }
        note("Waiting for the script to clean up. Another Ctrl-C kills it.");
        self.signal_group(false);
    }

    pub fn kill(&mut self) {
        self.signal_group(true);
        _ = self.child.kill();
    }

    fn signal_group(&self, kills: bool) {
        #[cfg(unix)]
        if self.is_apart {
            use nix::sys::signal::{Signal, killpg};
            let group = nix::unistd::Pid::from_raw(self.child.id() as i32);
            _ = killpg(group, if kills { Signal::SIGKILL } else { Signal::SIGINT });
        }
    }
}
