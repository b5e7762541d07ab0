//! `brokersim serve`.

mod script;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use serde_json::{Value, json};

use super::drafts::interrupts;
use super::output::{Failure, Output, note, print, warn};
use super::run::Reporting;
use super::studio::open_scenario;
use super::what_if::relative;
use crate::input::{InputError, Source};
use crate::report::terminal::wrap;
use crate::scenario::folder_of;
use crate::serve::{Server, Shared, Speed};
use crate::studio::{self, Draft, Opened};
use crate::units::counted;
use script::Script;

/// Holds the server's address for a script. Runbooks then go there, whatever address they were written for.
pub(super) const SERVER_VARIABLE: &str = "BROKERSIM_SERVER";
const SCENARIO_NAME: &str = "scenario.json";

/// Let Kafka's own tools and your scripts rehearse against a simulated cluster
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  brokersim serve cluster.json --port 9092
  brokersim serve cluster.json --speed 600 --out report -- sh book/runbook.sh
  brokersim serve faults.json --fail-on error -- ./tonight.sh

It listens on 127.0.0.1 only, and first prints the bootstrap address. A script finds that in $BOOTSTRAP_SERVER.
`brokersim ctl` stops and starts brokers. Ctrl-C, or the script's end, prints the verdict.
The exit status is 1 if the script or a check fails.")]
pub(super) struct Arguments {
    /// A cluster file, or a scenario whose steps happen meanwhile and whose `expect` is checked
    #[arg(value_name = "CLUSTER_OR_SCENARIO")]
    file: PathBuf,
    /// The port of the bootstrap address [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// How many times as fast as real time the clock runs. At 0, only `brokersim ctl` moves it
    #[arg(long, value_name = "X", default_value = "60")]
    speed: Speed,
    /// Write what the clients did as a scenario [default: scenario.json in the folder of --out]
    #[arg(long, value_name = "FILE")]
    save_scenario: Option<PathBuf>,
    /// Also show the cluster live in the studio, at the address on the second line
    #[arg(long)]
    studio: bool,
    #[command(flatten)]
    reporting: Reporting,
    /// A program to run against the cluster, with its arguments
    #[arg(last = true, value_name = "SCRIPT")]
    script: Vec<OsString>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let (opened, mut inputs) = self.open()?;
        let draft = opened.draft.clone().expect("a cluster and a scenario each make a draft");
        let (scenario, port) = (draft.scenario()?, self.port.unwrap_or(0));
        inputs.extend(self.script.iter().map(PathBuf::from));
        script::check_addresses(&self.script, port)?;
        let folder = self.reporting.open(&inputs)?;
        let saved = self.save_scenario.clone().or_else(|| Some(self.reporting.out.as_ref()?.join(SCENARIO_NAME)));
        folder.iter().zip(&saved).try_for_each(|(folder, saved)| folder.check_apart(saved))?;
        let output = saved.as_deref().map(|path| Output::open(Some(path), &inputs)).transpose()?;

        let mut server = Server::bind(draft, &scenario, port, self.speed, warn).map_err(cannot_listen(port))?;
        let studio = self.studio.then(|| show(opened, server.session())).transpose().map_err(cannot_listen(0))?;
        drop(scenario);
        let status = self.serve(&mut server, studio)?;

        let mut session = server.session().lock();
        if status.is_some() && !session.is_used() {
            let ending = status.filter(|status| !status.success()).map(|status| format!(", and failed ({status})"));
            let cause = format!("the script never asked the simulated cluster{}", ending.unwrap_or_default());
            return Err(InputError::new(cause, "have it connect to $BOOTSTRAP_SERVER, and to no other address").into());
        }
        let (now, made, to_come) = (session.now(), session.steps().len(), session.steps_to_come());
        let (draft, run) = session.end()?;
        if let Some((output, path)) = output.zip(saved.as_deref()) {
            output.save(&self.text_at(draft.clone(), path))?;
        }
        let mut said = format!("The rehearsal ended at {now}, after {}.", counted(made, "change"));
        said.extend((to_come > 0).then(|| format!(" The scenario had {} still to come.", counted(to_come, "step"))));
        said.extend((run.end() > now).then_some(" The verdict follows the cluster on from there."));
        said.extend(
            (self.speed.0 > 1.0).then_some(
                " The clients' own delays were sped up too, so their steps are further apart than real ones.",
            ),
        );
        said.extend(saved.map(|path| format!(" `brokersim run {}` replays it.", path.display())));
        note(&wrap(&said, "", ""));
        let checked = self.reporting.conclude(run, folder, format!("brokersim run {SCENARIO_NAME} --out report"));
        match status.filter(|status| !status.success()) {
            Some(status) => {
                note(&format!("check failed: the script did not succeed ({status}). The verdict is on what it did."));
                checked.and(Err(Failure::Expectations))
            }
            None => checked,
        }
    }

    /// With the files that no output may replace.
    fn open(&self) -> Result<(Opened, Vec<PathBuf>), InputError> {
        let source = Source::read(&self.file)?;
        let (opened, mut inputs) = match Opened::is_scenario(&source) {
            true => open_scenario(&source, &self.file)?,
            false => (Opened::cluster(&source)?.0, Vec::new()),
        };
        inputs.push(self.file.clone());
        Ok((opened, inputs))
    }

    /// Until Ctrl-C, or until the script ends. Gives its status.
    fn serve(&self, server: &mut Server, studio: Option<String>) -> Result<Option<ExitStatus>, Failure> {
        let (interrupts, address) = (interrupts(), server.address());
        print(&[address.to_string()].into_iter().chain(studio).map(|line| line + "\n").collect::<String>())?;
        let mut script = Script::start(&self.script, address)?;
        if script.is_none() {
            note(&format!("The clock runs {} times as fast as real time. Ctrl-C ends the rehearsal.", self.speed.0));
        }
        let mut is_over = false;
        loop {
            server.tick();
            let obstacle = server.session().lock().obstacle().filter(|_| !std::mem::replace(&mut is_over, true));
            obstacle.inspect(|obstacle| warn(&format!("{obstacle}, so the cluster answers no more.")));
            let is_interrupted = interrupts.try_recv().is_ok();
            let Some(script) = &mut script else {
                if is_interrupted || is_over {
                    return Ok(None);
                }
                continue;
            };
            if let Some(status) = script.status() {
                return Ok(Some(status));
            } else if obstacle.is_some() {
                script.kill();
            } else if is_interrupted {
                script.interrupt();
            }
        }
    }

    /// A step's `policy` may be a plan file, which is named from the scenario's own folder.
    fn text_at(&self, mut draft: Draft, target: &Path) -> String {
        for step in draft.steps.iter_mut().filter(|_| !draft.files.is_empty()) {
            let mut written: Value = serde_json::from_str(step).expect("the scenario is checked");
            for policy in written.as_object_mut().into_iter().flatten().filter_map(|(_, entry)| entry.get_mut("policy"))
            {
                if let Some(name) = policy.as_str().filter(|name| draft.files.contains_key(*name)) {
                    *policy = json!(relative(&folder_of(&self.file).join(name), folder_of(target)).to_string_lossy());
                }
            }
            *step = written.to_string();
        }
        draft.text()
    }
}

fn cannot_listen(port: u16) -> impl Fn(std::io::Error) -> InputError {
    move |error| {
        InputError::new(format!("cannot listen on port {port}: {error}"), "choose another --port, or leave it out")
    }
}

/// Starts a studio that follows the session, and gives its address.
fn show(mut opened: Opened, session: &Shared) -> std::io::Result<String> {
    opened.live = true;
    let (mut studio, session) = (studio::server::Server::bind(0, Some(&opened))?, session.clone());
    studio.follow = Some(Box::new(move |known| {
        let session = session.lock();
        json!({"time": session.now(), "steps": session.steps().get(known..).unwrap_or_default()}).to_string()
    }));
    let url = studio.url();
    std::thread::Builder::new().spawn(move || studio.serve()).map(|_| url)
}
