//! Turns a scenario file into a [`Scenario`]: reads the files it names, and checks every name.

mod actions;
mod commands;
mod plans;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::file::{ScenarioFile, StepEntry};
use super::{Action, MAX_TICKS, Scenario, Start, Step};
use crate::balance::Policies;
use crate::cluster::{Assumed, Cluster, PartitionState, Presence};
use crate::cluster_file::{BrokerEntry, ClusterFile};
use crate::input::{InputError, Problem, Source, TextOr, files};
use crate::random::DEFAULT_SEED;
use crate::units::{Time, grouped};

/// A fault in the scenario file itself, or one already placed in another file.
enum Fault {
    Here(Problem),
    Elsewhere(InputError),
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Here(problem)
    }
}

impl From<InputError> for Fault {
    fn from(error: InputError) -> Self {
        Self::Elsewhere(error)
    }
}

impl Fault {
    fn under(self, path: impl std::fmt::Display) -> Self {
        match self {
            Self::Here(problem) => Self::Here(problem.under(path)),
            elsewhere => elsewhere,
        }
    }
}

/// Reads the files that a scenario names, and remembers them.
struct Files<'a> {
    folder: &'a Path,
    /// Texts by name. With these, the disk is never looked at.
    given: Option<&'a BTreeMap<String, String>>,
    read: Vec<PathBuf>,
}

impl<'a> Files<'a> {
    fn in_folder(folder: &'a Path) -> Self {
        Self { folder, given: None, read: Vec::new() }
    }

    fn has(&self, name: &str) -> bool {
        match self.given {
            Some(given) => find_given(given, name).is_some(),
            None => files::is_file(&self.folder.join(name)),
        }
    }

    fn read(&mut self, name: &str) -> Result<Source, Problem> {
        if let Some(given) = self.given {
            let missing = || Problem::new(format!("{name} was not given"), "open it together with the scenario");
            return find_given(given, name).map(|text| Source::new(name, text)).ok_or_else(missing);
        }
        let path = self.folder.join(name);
        let source = Source::read(&path).map_err(|error| Problem::new(error.cause(), files::SCENARIO_REMEDY))?;
        self.read.push(path);
        Ok(source)
    }
}

/// A browser hands over a file without its folder.
pub(crate) fn find_given<'a>(given: &'a BTreeMap<String, String>, name: &str) -> Option<&'a String> {
    given.get(name).or_else(|| given.get(name.rsplit(['/', '\\']).next()?))
}

/// What steps are checked against.
struct Checker<'a> {
    files: Files<'a>,
    seed: u64,
    exact: bool,
    policies: Policies,
    /// The cluster with every topic and partition that the steps so far create.
    cluster: Cow<'a, Cluster>,
    /// Whether a step so far may have changed a replica list.
    replicas_changed: bool,
    /// Sentences about the parts of command lines that have no effect on a run.
    ignored: BTreeSet<String>,
}

impl Scenario {
    /// Checks a scenario whose paths are relative to `folder`. A `seed` replaces the file's own.
    pub(crate) fn from_source(source: &Source, folder: &Path, seed: Option<u64>) -> Result<Self, InputError> {
        Self::from_source_with(source, folder, seed, &Policies::default())
    }

    pub(crate) fn from_source_with(
        source: &Source,
        folder: &Path,
        seed: Option<u64>,
        policies: &Policies,
    ) -> Result<Self, InputError> {
        Self::check(source, Files::in_folder(folder), seed, policies)
    }

    /// Checks a scenario whose paths are the names of `given` texts.
    pub(crate) fn from_given(source: &Source, given: &BTreeMap<String, String>) -> Result<Self, InputError> {
        Self::check(source, Files { given: Some(given), ..Files::in_folder(Path::new("")) }, None, &Policies::default())
    }

    fn check(source: &Source, files: Files, seed: Option<u64>, policies: &Policies) -> Result<Self, InputError> {
        let file = source.json::<ScenarioFile>().map_err(|error| {
            if Self::is_cluster_file(source) {
                return source.error(
                    "this is a cluster file, not a scenario",
                    format!(r#"name it in a scenario: {{"cluster": "{}", "steps": [...]}}"#, source.name),
                );
            }
            error
        })?;
        build(file, files, seed, policies).map_err(|fault| match fault {
            Fault::Here(problem) => source.locate(problem),
            Fault::Elsewhere(error) => error,
        })
    }

    /// Whether the JSON has brokers of its own, where a scenario has a cluster.
    pub(crate) fn is_cluster_file(source: &Source) -> bool {
        let keys = source.json::<BTreeMap<String, serde::de::IgnoredAny>>().unwrap_or_default();
        !keys.contains_key("cluster") && (keys.contains_key("brokers") || keys.contains_key("topics"))
    }
}

fn build(file: ScenarioFile, mut files: Files, seed: Option<u64>, policies: &Policies) -> Result<Scenario, Fault> {
    let seed = seed.or(file.seed).unwrap_or(DEFAULT_SEED);
    let mut cluster = match file.cluster {
        TextOr::Object(inline) => build_cluster(&inline, &file.steps, seed, |problem| problem.under("cluster").into())?,
        TextOr::Text(path) => {
            let source = files.read(&path).map_err(|problem| problem.under("cluster"))?;
            build_cluster(&source.json()?, &file.steps, seed, |problem| source.locate(problem).into())?
        }
    };
    cluster.config.overlay(&file.config);
    if let Some(load) = file.load {
        load.check().map_err(|problem| problem.under("load"))?;
        cluster.load = load;
    }
    if file.start_time.is_none() && cluster.load.daily.is_some() {
        cluster.assumed.push((Assumed::Start, "The run starts at midnight (set `start_time`).".into()));
    }
    let mut checker = Checker { exact: file.exact, policies: policies.clone(), ..Checker::new(files, seed, &cluster) };
    let check = |(at, step)| checker.step(step).map_err(|fault| fault.under(format!("steps/{at}")));
    let mut steps = file.steps.into_iter().enumerate().map(check).collect::<Result<Vec<Step>, _>>()?;
    if let Some(until) = file.until.filter(|_| steps.is_empty() && only_disks_can_change(&cluster)) {
        steps.push(Step { start: Start::At(until), note: Some("to watch its disks".into()), action: Action::NOTHING });
    }
    check_length(&cluster, &steps, file.until)?;
    let (inputs, ignored) = (checker.files.read, checker.ignored);
    cluster.assumed.extend(ignored.into_iter().map(|text| (Assumed::Start, text)));
    Ok(Scenario {
        name: file.name.unwrap_or_default(),
        seed,
        cluster: cluster.into(),
        start_time: file.start_time.unwrap_or_default(),
        steps,
        until: file.until,
        expect: file.expect,
        exact: file.exact,
        inputs,
    })
}

/// Whether a run with no step would end at once, although a written log has a disk to fill.
fn only_disks_can_change(cluster: &Cluster) -> bool {
    let is_at_rest = |state: &PartitionState| {
        !state.moving && state.isr.len() == state.replicas.len() && state.leader == Some(state.preferred_leader())
    };
    cluster.brokers.iter().any(|broker| broker.disk().is_some())
        && cluster.partitions.iter().any(|partition| partition.write_rate.0 > 0.0)
        && cluster.partitions.iter().all(|partition| is_at_rest(&partition.state))
}

/// Refuses a step that starts so late that the load curve cannot be followed to it.
fn check_length(cluster: &Cluster, steps: &[Step], until: Option<Time>) -> Result<(), Problem> {
    let (slots_a_day, mut earliest) = (cluster.load.daily_factors().len() as u64, Time::ZERO);
    for (at, step) in steps.iter().enumerate().filter(|_| !cluster.load.is_constant()) {
        earliest = match step.start {
            Start::At(time) => time,
            Start::After(delay) => earliest + delay,
        };
        if earliest.min(until.unwrap_or(earliest)).periods(Time::DAY) * slots_a_day > MAX_TICKS {
            let cause = format!("by then the load has changed over the limit of {} times", grouped(MAX_TICKS as usize));
            let remedy = "simulate a shorter time, or give the daily curve fewer points";
            return Err(Problem::new(cause, remedy).under(format!("steps/{at}")));
        }
    }
    Ok(())
}

/// Builds the cluster with a place kept for each broker that a step adds, so that no index shifts.
fn build_cluster(
    file: &ClusterFile,
    steps: &[StepEntry],
    seed: u64,
    in_cluster: impl Fn(Problem) -> Fault,
) -> Result<Cluster, Fault> {
    let mut cluster = file.without_topics().map_err(&in_cluster)?;
    for (at, step) in steps.iter().enumerate() {
        for (position, entry) in step.add_brokers.iter().flat_map(|entries| entries.iter()).enumerate() {
            let added = match entry.state {
                Some(_) => Err(Problem::new("a broker that is added starts up", "remove `state`").under("state")),
                None => BrokerEntry { state: Some(Presence::Planned), ..entry.clone() }
                    .add_to(&mut cluster, &file.broker_defaults),
            };
            added.map_err(|problem| problem.under(format!("steps/{at}/add_brokers/{position}")))?;
        }
    }
    file.add_topics(&mut cluster, seed).map_err(in_cluster)?;
    Ok(cluster)
}

impl Step {
    /// Checks one step, as it would be written in a scenario on `cluster`.
    pub(crate) fn from_value(value: serde_json::Value, cluster: &Cluster) -> Result<Self, Problem> {
        Ok(Self::from_values([value], cluster)?.remove(0))
    }

    /// The same for steps that follow each other.
    pub(crate) fn from_values(
        values: impl IntoIterator<Item = serde_json::Value>,
        cluster: &Cluster,
    ) -> Result<Vec<Self>, Problem> {
        let mut checker = Checker::new(Files::in_folder(Path::new("")), DEFAULT_SEED, cluster);
        let check = |value| {
            let entry = serde_json::from_value(value).map_err(|error| {
                let message = error.to_string();
                let (cause, remedy) = message.rsplit_once('\n').unwrap_or((&message, "correct the value"));
                Problem::new(cause, remedy)
            })?;
            checker.step(entry).map_err(|fault| match fault {
                Fault::Here(problem) => problem,
                Fault::Elsewhere(error) => Problem::new(error.cause(), error.remedy()),
            })
        };
        values.into_iter().map(check).collect()
    }
}

impl<'a> Checker<'a> {
    fn new(files: Files<'a>, seed: u64, cluster: &'a Cluster) -> Self {
        let (exact, policies) = Default::default();
        Self {
            files,
            seed,
            exact,
            policies,
            cluster: Cow::Borrowed(cluster),
            replicas_changed: false,
            ignored: BTreeSet::new(),
        }
    }

    fn step(&mut self, mut entry: StepEntry) -> Result<Step, Fault> {
        let start = match (entry.at, entry.after) {
            (Some(_), Some(_)) => {
                return Err(Problem::new(
                    "a step starts `at` a time or `after` the step before, not both",
                    "remove one of them",
                )
                .under("after")
                .into());
            }
            (Some(at), None) => Start::At(at),
            (None, after) => Start::After(after.unwrap_or_default()),
        };
        let note = entry.note.take();
        let mut actions = entry.into_actions().into_iter();
        match (actions.next(), actions.next()) {
            (Some((key, action)), None) => {
                Ok(Step { start, note, action: self.action(action).map_err(|fault| fault.under(key))? })
            }
            (Some((first, _)), Some((second, _))) => {
                Err(Problem::new(format!("this step has both `{first}` and `{second}`"), "give each its own step")
                    .under(second)
                    .into())
            }
            (None, _) => {
                Err(Problem::new("this step does nothing", format!("add one of: {}", StepEntry::ACTIONS.join(", ")))
                    .into())
            }
        }
    }
}
