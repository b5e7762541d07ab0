//! What an operator would type to take each step on a real cluster, and the files that those commands name.

use std::collections::BTreeMap;

use crate::cluster::plan::{Move, Plan, Reassignment};
use crate::cluster::{BrokerId, BrokerIndex, Cluster};
use crate::kafka_io::plan::{election_json, plan_json};
use crate::scenario::{Action, Configure, Elect, ElectionKind, Gate, Pace, RollingRestart, Throttle};
use crate::simulation::{MoveSummary, Note, Simulation};
use crate::units::{Time, counted, listed};

const BROKER: &str = "--bootstrap-server localhost:9092";
const ZOOKEEPER: &str = "--zookeeper localhost:2181";
const STOP: &str = "kafka-server-stop.sh";
const START: &str = "kafka-server-start.sh -daemon config/server.properties";

/// The way to take one step. A line that starts with `#` is a remark.
#[derive(Default)]
pub(super) struct Way {
    pub lines: Vec<String>,
    pub files: Vec<String>,
}

/// Moves that a step began together.
struct Submitted<'a> {
    step: usize,
    time: Time,
    file: String,
    summary: &'a MoveSummary,
}

struct Writer<'a> {
    simulation: &'a Simulation,
    cluster: &'a Cluster,
    plans: Vec<Submitted<'a>>,
    /// The cluster file has moves under way.
    starts_moving: bool,
}

/// For each step of a run that has ended.
pub(super) fn of(simulation: &Simulation) -> Vec<Way> {
    let writer = Writer::new(simulation);
    simulation.scenario().steps.iter().enumerate().map(|(step, it)| writer.way(step, &it.action)).collect()
}

/// The text of a file that a [`Way`] lists.
pub(super) fn file(simulation: &Simulation, name: &str) -> Option<String> {
    let Writer { cluster, plans, .. } = Writer::new(simulation);
    if let Some(plan) = plans.iter().find(|plan| plan.file == name) {
        return Some(plan_json(&Plan::new(plan.summary.moves.iter().map(|one| entry(cluster, one)).collect())));
    }
    let (_, step) = (0..).zip(&simulation.scenario().steps).find(|&(step, _)| step_file(step, 1) == name)?;
    match &step.action {
        Action::Elect(Elect { partitions: Some(partitions), .. }) => Some(election_json(partitions)),
        Action::Reassign { plan, .. }
        | Action::Verify { plan: Some(plan), .. }
        | Action::Cancel { plan: Some(plan), .. } => Some(plan_json(plan)),
        _ => None,
    }
}

fn step_file(step: usize, part: usize) -> String {
    if part == 1 { format!("step-{}.json", step + 1) } else { format!("step-{}-{part}.json", step + 1) }
}

fn entry(cluster: &Cluster, one: &Move) -> Reassignment {
    let (topic, number) = (&cluster.topic_of(one.partition).name, cluster.partition(one.partition).number);
    let dir_of = |&broker: &BrokerIndex| {
        let dir = one.log_dirs.iter().find(|&&(named, _)| named == broker);
        dir.and_then(|&(_, dir)| cluster.broker(broker).log_dirs[usize::from(dir)].path.clone()).unwrap_or("any".into())
    };
    let log_dirs = one.target.iter().filter(|_| !one.log_dirs.is_empty()).map(dir_of).collect();
    Reassignment { log_dirs, ..Reassignment::new(topic, number, cluster.ids(&one.target)) }
}

fn on(command: &str, brokers: &[BrokerId]) -> String {
    let names = listed(brokers);
    format!("{command}    # on broker{} {names}", if brokers.len() == 1 { "" } else { "s" })
}

fn throttle_flag(throttle: Option<&Throttle>) -> String {
    match throttle {
        None => String::new(),
        Some(Throttle::Fixed(rate)) => format!(" --throttle {}", rate.0.round()),
        Some(varying) => format!(" --throttle RATE    # set again and again, {varying}"),
    }
}

impl<'a> Writer<'a> {
    fn new(simulation: &'a Simulation) -> Self {
        let (mut plans, mut parts) = (Vec::new(), BTreeMap::<usize, usize>::new());
        for (time, note) in simulation.notes() {
            if let Note::MovesStarted { step, summary } = note {
                let part = *parts.entry(*step).and_modify(|part| *part += 1).or_insert(1);
                plans.push(Submitted { step: *step, time: *time, file: step_file(*step, part), summary });
            }
        }
        let starts_moving = simulation.scenario().cluster.partitions.iter().any(|partition| partition.state.moving);
        Self { simulation, cluster: simulation.cluster(), plans, starts_moving }
    }

    fn reassign(&self, verb: &str, file: &str) -> String {
        let address = if self.cluster.release.tools().reassigns_through_broker { BROKER } else { ZOOKEEPER };
        format!("kafka-reassign-partitions.sh {address} --{verb} --reassignment-json-file {file}")
    }

    /// `is_beside` says that other moves are under way.
    fn execute(&self, file: &str, throttle: Option<&Throttle>, is_beside: bool) -> String {
        let is_additional = is_beside && self.cluster.release.tools().reassigns_through_broker;
        self.reassign(if is_additional { "execute --additional" } else { "execute" }, file) + &throttle_flag(throttle)
    }

    fn elect(&self, kind: ElectionKind, file: Option<&str>) -> String {
        let which = file.map(|file| format!(" --path-to-json-file {file}"));
        if kind == ElectionKind::Preferred && !self.cluster.release.tools().has_leader_election {
            return format!("kafka-preferred-replica-election.sh {ZOOKEEPER}{}", which.unwrap_or_default());
        }
        let kind = if kind == ElectionKind::Preferred { "preferred" } else { "unclean" };
        let which = which.unwrap_or(" --all-topic-partitions".into());
        format!("kafka-leader-election.sh {BROKER} --election-type {kind}{which}")
    }

    /// The plans that other steps had submitted by the start of this one. With `running`, only those that had not ended.
    fn earlier(&self, step: usize, running: bool) -> impl Iterator<Item = &Submitted<'a>> {
        let tasks = self.simulation.tasks();
        let start = tasks[step].started.unwrap_or(Time::NEVER);
        let is_on = move |plan: &&Submitted| !running || tasks[plan.step].ended.is_none_or(|end| end > start);
        self.plans.iter().filter(move |plan| (plan.time, plan.step) < (start, step)).filter(is_on)
    }

    /// A command for each of those plans. The moves of a cluster file come with none.
    fn for_earlier(&self, step: usize, running: bool, line: impl Fn(&str) -> String) -> Vec<String> {
        match Vec::from_iter(self.earlier(step, running))[..] {
            [] => vec![line("PLAN")],
            ref few @ ([_] | [_, _] | [_, _, _]) => few.iter().map(|plan| line(&plan.file)).collect(),
            [ref others @ .., last] => {
                vec![line(&last.file), format!("# And the same for {} before it.", counted(others.len(), "plan"))]
            }
        }
    }

    fn way(&self, step: usize, action: &Action) -> Way {
        let (own_file, ids) = (step_file(step, 1), |brokers: &[BrokerIndex]| self.cluster.ids(brokers));
        let own = || self.plans.iter().filter(|plan| plan.step == step);
        let is_beside = self.starts_moving || self.earlier(step, true).next().is_some();
        let carry_out = |plan: &Submitted| {
            let verify = self.reassign("verify", &plan.file) + "    # until all is complete";
            [self.execute(&plan.file, plan.summary.throttle.as_ref(), is_beside), verify]
        };
        let mut files: Vec<String> = own().map(|plan| plan.file.clone()).collect();
        let mut lines = match action {
            Action::Stop(brokers) => vec![on(STOP, &ids(brokers))],
            Action::Crash(brokers) => vec![on("kill -9 PID", &ids(brokers))],
            Action::Start { brokers, wipe: true, .. } => {
                vec![on(START, &ids(brokers)) + ", with empty log directories"]
            }
            Action::Start { brokers, .. } | Action::AddBrokers(brokers) => vec![on(START, &ids(brokers))],
            Action::Elect(Elect { kind, partitions, .. }) => {
                files.extend(partitions.as_ref().map(|_| own_file));
                vec![self.elect(*kind, files.first().map(String::as_str))]
            }
            Action::Reassign { execution, .. } => {
                files = vec![own_file];
                let dirs =
                    execution.log_dir_throttle.map(|it| format!(" --replica-alter-log-dirs-throttle {}", it.0.round()));
                let line = self.execute(&files[0], None, is_beside) + &dirs.unwrap_or_default();
                vec![line + &throttle_flag(execution.throttle.as_ref())]
            }
            Action::Throttle(throttle) => self.for_earlier(step, true, |file| self.execute(file, Some(throttle), true)),
            Action::Cancel { plan, preserve_throttles } | Action::Verify { plan, preserve_throttles } => {
                let verb = if matches!(action, Action::Cancel { .. }) { "cancel" } else { "verify" };
                let flag = if *preserve_throttles { " --preserve-throttles" } else { "" };
                let line = |file: &str| self.reassign(verb, file) + flag;
                files = Vec::from_iter(plan.as_ref().map(|_| own_file));
                files.first().map_or_else(|| self.for_earlier(step, false, line), |file| vec![line(file)])
            }
            Action::WaitInSync => vec![self.until_in_sync()],
            Action::WaitReassigned => {
                vec![format!("kafka-reassign-partitions.sh {BROKER} --list    # until it lists none")]
            }
            Action::Command(command) => {
                let written = command.to_json();
                vec![written.get("line").unwrap_or(&written).as_str().unwrap_or_default().to_owned()]
            }
            Action::Rebalance(rebalance) => {
                let mut lines: Vec<String> = own().flat_map(carry_out).collect();
                lines.extend(rebalance.elect.then(|| self.elect(ElectionKind::Preferred, None)));
                lines.extend((!rebalance.request.remove.is_empty()).then(|| on(STOP, &rebalance.request.remove)));
                lines
            }
            Action::RollingRestart(roll) => self.roll(roll),
            Action::AddPartitions { topic, total, replicas: None } => {
                vec![format!("kafka-topics.sh {BROKER} --alter --topic {topic} --partitions {total}")]
            }
            Action::Configure(all) => all.iter().map(|one| self.configure(one)).collect(),
            _ => own().flat_map(carry_out).collect(),
        };
        let execution = match action {
            Action::Reassign { execution, .. } => Some(execution),
            Action::Rebalance(rebalance) => Some(&rebalance.execution),
            _ => None,
        };
        if execution.is_some_and(|execution| execution.pace != Pace::default()) {
            lines.insert(
                0,
                "# Kafka starts a file's moves all at once. To keep this step's pace, cut it into parts.".into(),
            );
        }
        Way { lines, files }
    }

    fn roll(&self, roll: &RollingRestart) -> Vec<String> {
        let each = format!("# For each {} in turn:", if roll.by_rack { "rack" } else { "broker" });
        let gate = match roll.gate {
            Gate::Delay(delay) => format!("sleep {}", delay.seconds()),
            Gate::MinIsr => "# Wait until the next stop takes no partition under min ISR.".into(),
            Gate::InSync => self.until_in_sync(),
        };
        let election = roll.elect.as_ref().map(|elect| self.elect(elect.kind, None));
        [each, STOP.into(), START.into(), gate].into_iter().chain(election).collect()
    }

    fn until_in_sync(&self) -> String {
        format!("kafka-topics.sh {BROKER} --describe --under-replicated-partitions    # until it lists none")
    }

    fn configure(&self, Configure { topic, broker, set, delete }: &Configure) -> String {
        let entity = match (topic, *broker) {
            (Some(topic), _) => format!("topics --entity-name {topic}"),
            (_, Some(broker)) => format!("brokers --entity-name {}", self.cluster.broker(broker).id),
            _ => "brokers --entity-default".into(),
        };
        let pair = |(key, value): (&str, &str)| {
            if value.contains(',') { format!("{key}=[{value}]") } else { format!("{key}={value}") }
        };
        let lists = [
            ("--add-config", Vec::from_iter(set.entries().map(pair)).join(",")),
            ("--delete-config", delete.join(",")),
        ];
        let flags: Vec<String> = lists
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .flat_map(|(flag, list)| [flag.into(), list])
            .collect();
        let flags = shlex::try_join(flags.iter().map(String::as_str)).unwrap_or_default();
        let remark = if topic.is_some() { "" } else { "    # or in server.properties, if it is not dynamic" };
        format!("kafka-configs.sh {BROKER} --alter --entity-type {entity} {flags}{remark}")
    }
}
