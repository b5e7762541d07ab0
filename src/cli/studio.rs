//! `brokersim studio`.

use std::path::{Path, PathBuf};

use super::output::{Failure, note, print};
use crate::input::{InputError, Source};
use crate::scenario::{Scenario, folder_of};
use crate::studio::Opened;
use crate::studio::server::Server;

/// See a cluster in the browser, change it, and learn by doing
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim studio
  brokersim studio cluster.json
  brokersim studio scenario.json --port 8080 --no-open

It listens on 127.0.0.1 only, and prints the address to open. Ctrl-C stops it.")]
pub(super) struct Arguments {
    /// A cluster, a scenario, a lesson, or the output of kafka-topics --describe [default: the first lesson]
    file: Option<PathBuf>,
    /// The port to listen on [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let (opened, port) = (self.file.as_deref().map(read).transpose()?, self.port.unwrap_or(0));
        let server = Server::bind(port, opened.as_ref()).map_err(|error| {
            InputError::new(format!("cannot listen on port {port}: {error}"), "choose another --port, or leave it out")
        })?;
        drop(opened);
        print(&format!("{}\n", server.url()))?;
        let is_shown = !self.no_open && open::that_detached(server.ticket_url()).is_ok();
        note(if is_shown {
            "The studio opens in your browser. Ctrl-C stops it."
        } else {
            "Open that address. Ctrl-C stops the studio."
        });
        server.serve();
        Ok(())
    }
}

/// This is the only time that the studio reads the disk.
fn read(path: &Path) -> Result<Opened, InputError> {
    let source = Source::read(path)?;
    if Opened::is_scenario(&source) { Ok(open_scenario(&source, path)?.0) } else { Opened::sole(source) }
}

/// Also gives the other files that it names.
pub(super) fn open_scenario(source: &Source, path: &Path) -> Result<(Opened, Vec<PathBuf>), InputError> {
    let scenario = Scenario::from_source(source, folder_of(path), None)?;
    let opened = Opened::scenario(source, &scenario, &mut |name| {
        let path = folder_of(path).join(name);
        scenario.inputs.contains(&path).then(|| Ok(Source::read(&path)?.text)).transpose()
    })?;
    Ok((opened, scenario.inputs))
}
