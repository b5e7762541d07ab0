//! A shell in which Kafka's own command lines act on a simulated cluster.
//!
//! Whatever changes the cluster becomes a scenario step, so a session is a scenario that is being
//! written while it runs. Nothing typed here starts a program or opens a connection, and only
//! `save` writes to the disk.

mod completion;
mod files;
mod filters;
mod grammar;
pub(crate) mod lessons;
mod pipeline;
mod runbook;
mod save;
mod script;
mod statement;
mod status;
#[cfg(feature = "cli")]
mod terminal;
pub(crate) mod tutorial;
mod verbs;
pub(crate) mod visit;
mod waits;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::admin::View;
use crate::analysis::narration::{Entry, Focus, Narrator, Subject, advice, clock};
use crate::cluster::Cluster;
use crate::input::{InputError, Problem, Source};
use crate::kafka_io::command::syntax::Variables;
use crate::kafka_io::command::{Command, Mistake};
use crate::kafka_io::runbook::Throttles;
use crate::report::terminal::wrap;
use crate::scenario::{Action, Scenario, Start, Step};
use crate::simulation::Simulation;
use crate::units::{Time, grouped};
use files::{Disk, Files};
use lessons::Progress;
#[cfg(feature = "serve")]
pub(crate) use status::picture;
use visit::Visit;

/// At most this much of the story is told after one command.
const MOST_TOLD: usize = 14;

/// Where a session's output goes.
pub(crate) trait Console {
    /// What a command prints.
    fn print(&mut self, text: &str);
    /// A paragraph of advice or narration, with its line end.
    fn note(&mut self, text: &str);
    fn error(&mut self, error: &InputError);
    /// Writes a whole file that is not one of `inputs`.
    fn save(&mut self, path: &Path, text: &str, inputs: &[PathBuf]) -> Result<(), InputError>;
}

/// What a session starts from, and returns to on `reset`.
#[derive(Clone)]
pub(crate) struct Setup {
    /// Its steps up to `start` have been taken before the user's first command.
    scenario: Scenario,
    start: Time,
    /// The JSON that the scenario's cluster and its steps were built from.
    cluster_file: String,
    written: Vec<Value>,
    /// Files that exist in the session without being on disk.
    built_in: BTreeMap<String, String>,
    disk: Disk,
}

impl Setup {
    pub fn of(source: &Source) -> Result<Self, InputError> {
        let cluster = Cluster::from_source(source).map_err(|error| match source.json::<BTreeMap<String, Value>>() {
            Ok(keys) if keys.contains_key("cluster") => source.error(
                "this is a scenario, not a cluster file",
                format!("write its cluster out with: brokersim describe {} --at 0 --json", source.name),
            ),
            _ => error,
        })?;
        Ok(Self { cluster_file: source.text.clone(), ..Self::new(Scenario::of(cluster), Disk::First) })
    }

    fn new(scenario: Scenario, disk: Disk) -> Self {
        let (start, cluster_file, written, built_in) = Default::default();
        Self { scenario, start, cluster_file, written, built_in, disk }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    /// Tell each change to the cluster as it happens.
    pub narrate: bool,
    /// Print each command before its output, and the status after one that fails.
    pub echo: bool,
    /// As `set -e`: a script stops at the first command that fails.
    pub stop_at_failure: bool,
}

pub(crate) struct Session<'a> {
    console: &'a mut dyn Console,
    options: Options,
    setup: Setup,
    world: World,
    files: Files,
    variables: Variables,
    /// Where `cd "$(dirname "$0")"` leads.
    script_folder: PathBuf,
    lesson: Option<Progress>,
    /// In the studio, what its page has to do for the commands so far.
    visit: Option<Visit>,
    /// What a runbook found at its start.
    earlier_throttles: Throttles,
    /// Notes that are given once.
    said: BTreeSet<String>,
    /// Notes that follow the output of the command under way.
    notes: Vec<String>,
    /// There a failure never ends the session, whatever has been pasted.
    is_at_terminal: bool,
    has_ended: bool,
}

/// The cluster, and what has been done to it.
struct World {
    /// Each step of the simulation, as a scenario file has it.
    written: Vec<Value>,
    simulation: Simulation,
    narrator: Narrator,
    /// How many of the narrator's entries the user has been shown.
    shown: usize,
}

/// What a command that was understood has printed, and its exit status.
#[derive(Default)]
struct Done {
    printed: String,
    status: u8,
}

impl From<String> for Done {
    fn from(printed: String) -> Self {
        Self { printed, status: 0 }
    }
}

impl World {
    fn new(setup: &Setup) -> Self {
        Self { written: setup.written.clone(), ..Self::of(Simulation::new(&setup.scenario), setup.start) }
    }

    /// What happens up to `start` is not shown.
    fn of(mut simulation: Simulation, start: Time) -> Self {
        let mut narrator = Narrator::new(&simulation, Focus::default());
        narrator.follow(&mut simulation, start);
        Self { written: Vec::new(), shown: narrator.entries.len(), simulation, narrator }
    }

    fn cluster(&self) -> &Cluster {
        self.simulation.cluster()
    }

    fn now(&self) -> Time {
        self.simulation.now()
    }

    fn advance_to(&mut self, time: Time) {
        self.narrator.follow(&mut self.simulation, time);
    }

    /// Starts a step now. `written` is its action as a scenario file has it.
    fn take(&mut self, action: Action, mut written: Value) {
        let step = Step { start: Start::At(self.now()), note: None, action };
        written["at"] = json!(self.now());
        self.simulation.add_step(step);
        self.written.push(written);
        self.advance_to(self.now());
    }
}

impl<'a> Session<'a> {
    /// `inputs` are the files that it was started from, which `save` must not replace.
    pub fn new(setup: Setup, inputs: Vec<PathBuf>, options: Options, console: &'a mut dyn Console) -> Self {
        Self::in_world(World::new(&setup), setup, inputs, options, console)
    }

    fn in_world(
        world: World,
        setup: Setup,
        inputs: Vec<PathBuf>,
        options: Options,
        console: &'a mut dyn Console,
    ) -> Self {
        Self {
            console,
            options,
            files: Files::new(&setup, inputs),
            setup,
            world,
            variables: Variables::default(),
            script_folder: PathBuf::new(),
            lesson: None,
            visit: None,
            earlier_throttles: Throttles::default(),
            said: BTreeSet::new(),
            notes: Vec::new(),
            is_at_terminal: false,
            has_ended: false,
        }
    }

    /// Takes note of the script file, and of the folder that it is in.
    pub fn is_run_from(&mut self, script: &Path, folder: &Path) {
        self.files.inputs.push(script.to_owned());
        self.script_folder = folder.to_owned();
    }

    fn reset(&mut self) {
        self.world = World::new(&self.setup);
        if let Some(progress) = &mut self.lesson {
            progress.standing = Default::default();
        }
        if let Some(visit) = &mut self.visit {
            visit.was_reset = true;
        }
    }

    /// Runs one of Kafka's tools. Only a command that changes something becomes a step.
    fn run_tool(&mut self, words: &[String]) -> Result<Done, Mistake> {
        let parsed = Command::from_words(words, &mut |name| self.files.read(name));
        if let Err(Mistake::InFile { error, fault: Some(fault) }) = &parsed {
            let place = error.location().map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
            self.notes.push(advice(&Problem::new(place + error.cause(), error.remedy())));
            let reply = fault.reply(self.world.cluster().release);
            return Ok(Done { printed: reply.printed, status: reply.status });
        }
        let command = parsed?;
        self.world.simulation.snapshot();
        let reply = command.answer(self.world.simulation.look());
        let about_flags = reply.beyond_release.iter().map(advice).chain(command.ignored());
        self.notes.extend(about_flags.filter(|note| self.said.insert(note.clone())).chain(reply.notes));
        if reply.actions.is_empty() {
            self.notes.extend(reply.refusal.as_ref().map(advice));
            if reply.refusal.is_some() && self.world.simulation.look().is_moving_replicas() {
                self.notes.push("a move is under way, and `wait reassigned` lets time pass until it has ended.".into());
            }
        } else {
            let written = json!({"command": command.to_json()});
            self.world.take(Action::Command(command.into()), written);
        }
        Ok(Done { printed: reply.printed, status: reply.status })
    }

    /// Gives the notes on the last command, and tells what has happened since the one before.
    fn catch_up(&mut self) {
        let entries = &self.world.narrator.entries[self.world.shown..];
        self.world.shown += entries.len();
        let refusals = entries.iter().filter(|entry| entry.subject == Subject::Refusal).map(|entry| &entry.text);
        for note in self.notes.iter().chain(refusals.filter(|text| !self.said.contains(*text))) {
            self.console.note(&wrap(note, "note: ", "      "));
        }
        self.notes.clear();
        let is_story = |entry: &&Entry| !matches!(entry.subject, Subject::Step | Subject::Printed | Subject::Refusal);
        let mut story = entries.iter().filter(is_story).filter(|_| self.options.narrate);
        for entry in story.by_ref().take(MOST_TOLD) {
            self.console.note(&wrap(&entry.text, &format!("{:>9}  ", clock(entry.time)), &" ".repeat(11)));
        }
        let untold = story.count();
        if untold > 0 {
            self.console.note(&format!("{:11}... and {} more. Try `status` or `why`.\n", "", grouped(untold)));
        }
    }
}
