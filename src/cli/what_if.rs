//! The common changes as flags of `brokersim run`, and the scenario that they stand for.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use super::output::{Failure, Output, note};
use crate::balance::Policies;
use crate::cluster::{BrokerId, Cluster};
use crate::input::{InputError, Source, files};
use crate::scenario::{Scenario, folder_of};
use crate::units::{Rate, Time, TimeOfDay};

/// What errors would call the scenario that the flags make.
const NAME: &str = "the flags";
const DEFAULT_DOWNTIME: Time = Time::SECOND.times(120);

#[derive(clap::Args)]
#[command(
    next_help_heading = "Changes to a cluster file, made in this order",
    group(clap::ArgGroup::new("moves").multiple(true)),
    group(clap::ArgGroup::new("restarts"))
)]
pub(super) struct Changes {
    /// Kill these brokers, for good
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    lose: Vec<BrokerId>,
    /// Carry out this plan and verify it: Kafka's reassignment JSON, or Cruise Control's proposal
    #[arg(long, value_name = "FILE", group = "moves")]
    plan: Option<PathBuf>,
    /// Move every replica off these brokers, then stop them
    #[arg(long, value_name = "IDS", value_delimiter = ',', group = "moves")]
    retire: Vec<BrokerId>,
    /// Balance the running brokers
    #[arg(long, group = "moves")]
    rebalance: bool,
    /// Restart these brokers in turn, each once the cluster is in sync
    #[arg(long, value_name = "IDS", value_delimiter = ',', group = "restarts")]
    restart: Vec<BrokerId>,
    /// Restart every running broker in that way
    #[arg(long, group = "restarts")]
    rolling_restart: bool,
    /// End by electing the preferred leaders
    #[arg(long)]
    elect: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Details of those changes")]
pub(super) struct Details {
    /// The throttle of the moves, such as 50MB/s [default: none]
    #[arg(long, value_name = "RATE", requires = "moves")]
    throttle: Option<Rate>,
    /// How long each restarted broker is away [default: 2m]
    #[arg(long, value_name = "TIME", requires = "restarts")]
    downtime: Option<Time>,
    /// Lose the brokers at this time, whatever is under way [default: before the other changes]
    #[arg(long, value_name = "TIME", requires = "lose")]
    lose_at: Option<Time>,
    /// The time of day to begin at, for a cluster with a daily curve [default: 00:00]
    #[arg(long, value_name = "HH:MM")]
    start_time: Option<TimeOfDay>,
    /// Also write the changes as a scenario file, to edit or to give to other commands
    #[arg(long, value_name = "FILE")]
    pub save_scenario: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct WhatIf {
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    pub details: Details,
}

impl WhatIf {
    /// Whether the flags ask for any change. Details without one are refused.
    pub fn is_given(&self) -> Result<bool, InputError> {
        let is_given = !self.steps(&|_| Value::Null).is_empty();
        if !is_given && (self.details.start_time.is_some() || self.details.save_scenario.is_some()) {
            return Err(InputError::new(
                "--start-time and --save-scenario go with a change that is given as flags",
                "add one, such as --retire 4; a scenario file has its own `start_time`",
            ));
        }
        Ok(is_given)
    }

    /// The error for a cluster file that comes with no change.
    pub fn missing(source: &Source) -> Option<InputError> {
        let remedy = "add one, such as --plan FILE, --retire IDS or --rolling-restart, or name it in a scenario";
        let cause = "this is a cluster file, not a scenario, and no change is given";
        Scenario::is_cluster_file(source).then(|| source.error(cause, remedy))
    }

    /// `name` gives a path as the scenario has it.
    fn steps(&self, name: &dyn Fn(&Path) -> Value) -> Vec<Value> {
        let Changes { lose, plan, retire, rebalance, restart, rolling_restart, elect } = &self.changes;
        let throttled = |mut action: Value| {
            if let Some(rate) = self.details.throttle {
                action["throttle"] = json!(rate);
            }
            action
        };
        let downtime = self.details.downtime.unwrap_or(DEFAULT_DOWNTIME);
        let mut steps = Vec::new();
        if let Some(plan) = plan {
            steps.push(json!({"reassign": throttled(json!({"plan": name(plan)}))}));
            steps.push(json!({"verify": {}}));
        }
        if !retire.is_empty() {
            steps.push(json!({"decommission": throttled(json!({"brokers": retire}))}));
        }
        if *rebalance {
            steps.push(json!({"rebalance": throttled(json!({}))}));
        }
        if !restart.is_empty() {
            steps.push(json!({"rolling_restart": {"brokers": restart, "downtime": downtime}}));
        }
        if *rolling_restart {
            steps.push(json!({"rolling_restart": {"downtime": downtime}}));
        }
        if *elect {
            steps.push(json!({"elect": {"type": "preferred"}}));
        }
        match self.details.lose_at {
            _ if lose.is_empty() => {}
            Some(time) => steps.push(json!({"at": time, "crash": {"brokers": lose}})),
            None => steps.insert(0, json!({"crash": {"brokers": lose}})),
        }
        steps
    }

    /// The scenario's text, with a step to a line. `cluster` is JSON.
    fn text(&self, cluster: &str, seed: Option<u64>, name: &dyn Fn(&Path) -> Value) -> String {
        let mut text = format!("{{\n  \"version\": 1,\n  \"cluster\": {cluster},\n");
        if let Some(seed) = seed {
            text += &format!("  \"seed\": {seed},\n");
        }
        if let Some(time) = self.details.start_time {
            text += &format!("  \"start_time\": \"{time}\",\n");
        }
        let steps: Vec<String> = self.steps(name).iter().map(|step| format!("    {step}")).collect();
        format!("{text}  \"steps\": [\n{}\n  ]\n}}\n", steps.join(",\n"))
    }

    /// The changes as a scenario on the cluster file at `path`, which is saved if that was asked for.
    pub fn scenario(
        &self,
        source: &Source,
        path: &Path,
        seed: Option<u64>,
        policies: &Policies,
    ) -> Result<Scenario, Failure> {
        if !Scenario::is_cluster_file(source) && source.json::<Value>()?.get("cluster").is_some() {
            let remedy = "give its cluster file in its place, or add the change to its `steps`";
            return Err(source.error("this is a scenario, and flags change a cluster file", remedy).into());
        }
        // What came through a pipe cannot be read again, so it goes into the scenario itself.
        let is_inline = !files::is_file(path);
        if is_inline {
            Cluster::from_source(source)?;
        }
        let text = |name: &dyn Fn(&Path) -> Value| {
            let cluster = if is_inline { source.text.trim().to_owned() } else { name(path).to_string() };
            self.text(&cluster, seed, name)
        };
        let made = Source::new(NAME, text(&|path| json!(path.to_string_lossy())));
        let scenario =
            Scenario::from_source_with(&made, Path::new(""), None, policies).map_err(without_place_in_flags)?;
        if let Some(target) = &self.details.save_scenario {
            let output = Output::open(Some(target), &scenario.inputs)?;
            output.save(&text(&|path| json!(relative(path, folder_of(target)).to_string_lossy())))?;
        }
        if self.details.downtime.is_none() && (self.changes.rolling_restart || !self.changes.restart.is_empty()) {
            note(&format!("Each broker is taken to be away for {DEFAULT_DOWNTIME}; --downtime changes that."));
        }
        Ok(scenario)
    }
}

/// The user has never seen the scenario, so a place in it would not help.
fn without_place_in_flags(error: InputError) -> InputError {
    match error.location() {
        Some((NAME, _)) if error.remedy() == files::SCENARIO_REMEDY => InputError::new(error.cause(), "check the path"),
        Some((NAME, _)) => InputError::new(error.cause(), error.remedy()),
        _ => error,
    }
}

/// The way to `path` from `folder`, so that a saved scenario can be moved together with its files.
pub(super) fn relative(path: &Path, folder: &Path) -> PathBuf {
    let (Ok(path), Ok(folder)) = (path.canonicalize(), Path::new(".").join(folder).canonicalize()) else {
        return path.to_owned();
    };
    let shared = path.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    if shared <= 1 {
        return path;
    }
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}
