//! `kafka-reassign-partitions --execute`.

use std::sync::Arc;

use super::answer::{Answer, Refused, joined, plural};
use super::assignment::{dir_targets, entry_name, sorted_entries};
use super::flags::Flags;
use super::reassign::unknown_topic;
use crate::balance::{Oversize, SizeLimit};
use crate::cluster::PartitionIndex;
use crate::cluster::plan::{Plan, Reassignment};
use crate::input::Problem;
use crate::kafka_io::dialect::{SERVER_ERROR, TOO_LONG};
use crate::scenario::{Action, Execution, Throttle};
use crate::units::{Rate, grouped};

/// Rates are kept as `f64`, which holds whole numbers exactly up to here.
const HIGHEST_THROTTLE: i64 = 1 << 53;

#[derive(Clone, Debug)]
pub(super) struct Execute {
    pub plan: Arc<Plan>,
    /// In bytes a second.
    throttle: Option<i64>,
    log_dir_throttle: Option<i64>,
    additional: bool,
    keeps_factor: bool,
}

impl Execute {
    pub fn parse(flags: &Flags, plan: Arc<Plan>) -> Result<Self, Problem> {
        let rate = |name| match flags.number::<i64>(name) {
            Ok(rate) => Ok(rate.filter(|&rate| rate >= 0)),
            Err(problem) => Err(Problem::new(problem.cause, "give bytes per second with no unit: 50 MB/s is 50000000")),
        };
        Ok(Self {
            plan,
            throttle: rate("throttle")?,
            log_dir_throttle: rate("replica-alter-log-dirs-throttle")?,
            additional: flags.has("additional"),
            keeps_factor: flags.has("disallow-replication-factor-change"),
        })
    }

    /// Carries out `plan`, which is this command's or a part of it.
    pub fn action(&self, plan: Arc<Plan>) -> Action {
        let execution = Execution {
            throttle: self.throttle.map(|limit| Throttle::Fixed(rate(limit))),
            log_dir_throttle: self.log_dir_throttle.map(rate),
            ..Execution::default()
        };
        Action::Reassign { plan, execution }
    }
}

fn split_up(oversize: &Oversize) -> Problem {
    Problem::new(
        &oversize.cause,
        format!("split the plan into files of at most {} partitions", grouped(oversize.fits.get())),
    )
}

fn rate(bytes_per_second: i64) -> Rate {
    Rate(bytes_per_second.min(HIGHEST_THROTTLE) as f64)
}

impl Answer<'_> {
    pub(super) fn execute(&mut self, execute: &Execute) -> Result<(), Refused> {
        let busy = !execute.additional && self.cluster.partitions.iter().any(|partition| partition.state.moving);
        if busy && !self.dialect.old_reassign {
            return Err(Refused::new(
                "Cannot execute because there is an existing partition assignment.  Use --additional to override this \
                 and create a new partition assignment in addition to the existing one. The --additional flag can also \
                 be used to change the throttle by resubmitting the current reassignment.",
                Problem::new("a reassignment is running", "wait for it to end, or add --additional"),
            ));
        }
        let named = self.check_plan(&execute.plan)?;
        if busy {
            self.change_throttle_only(execute);
            return Ok(());
        }
        let topics = execute.plan.partitions.iter().map(|entry| &entry.topic);
        let current =
            self.current_assignment(&if self.dialect.old_reassign { self.partitions_of(topics) } else { named });
        self.line(format!("Current partition replica assignment\n\n{current}\n"));
        self.line("Save this to use as the --reassignment-json-file option during rollback");
        let oversizes = self.oversizes(execute);
        if let Some(oversize) = oversizes.iter().find(|oversize| oversize.limit != SizeLimit::Partitions) {
            let message = match oversize.limit {
                SizeLimit::Znode => "KeeperErrorCode = ConnectionLoss for /admin/reassign_partitions",
                SizeLimit::ThrottleList => TOO_LONG,
                _ => self.dialect.too_many_records,
            };
            return Err(self.exception(message, split_up(oversize)));
        }
        self.announce_throttles(execute);
        if let Some(oversize) = oversizes.first() {
            return Err(self.start_first_records(execute, oversize));
        }
        let (refused, accepted): (Vec<_>, Vec<_>) = execute
            .plan
            .partitions
            .iter()
            .cloned()
            .partition(|entry| execute.keeps_factor && self.factor_change(entry).is_some());
        if !accepted.is_empty() {
            self.act(execute.action(Arc::new(Plan::new(accepted))));
        }
        if !refused.is_empty() {
            let lines = joined(refused.iter().filter_map(|entry| self.factor_change(entry)), "\n");
            let cause =
                format!("the plan changes the replication factor of {}", joined(refused.iter().map(entry_name), ", "));
            let problem = Problem::new(cause, "correct the plan, or remove --disallow-replication-factor-change");
            return Err(Refused::new(format!("Error reassigning partition(s):\n{lines}"), problem));
        }
        self.announce_start(&execute.plan);
        Ok(())
    }

    fn oversizes(&self, execute: &Execute) -> Vec<Oversize> {
        let moves = execute.plan.partitions.iter().filter_map(|entry| self.cluster.resolve_move(entry).ok());
        let shifts = Vec::from_iter(moves.map(|one| self.cluster.shift(&one)));
        self.cluster.oversizes(&shifts, execute.throttle.is_some(), &[])
    }

    /// The controller goes through a request by topic and partition, and fails each entry that it has no record left for.
    fn start_first_records(&mut self, execute: &Execute, oversize: &Oversize) -> Refused {
        let mut changes = sorted_entries(&execute.plan);
        changes.retain(|entry| {
            let replicas = |index| self.cluster.ids(&self.cluster.partition(index).state.original());
            self.index_of(entry).is_some_and(|index| replicas(index) != entry.replicas)
        });
        let (started, failed) =
            changes.split_at(if self.cluster.rules.bounds_requests { oversize.fits.get() } else { 0 });
        if !started.is_empty() {
            self.act(execute.action(Arc::new(Plan::new(started.iter().copied().cloned().collect()))));
        }
        let lines = joined(failed.iter().map(|entry| format!("{}: {SERVER_ERROR}", entry_name(entry))), "\n");
        Refused::new(format!("Error reassigning partition(s):\n{lines}"), split_up(oversize))
    }

    /// The plan's partitions in order, if they exist and all their new brokers are live.
    fn check_plan(&self, plan: &Plan) -> Result<Vec<PartitionIndex>, Refused> {
        let (cluster, old) = (self.cluster, self.dialect.old_reassign);
        let check = |entry: &Reassignment| {
            let name = entry_name(entry);
            let index = cluster.find_partition(&entry.topic, entry.partition).map_err(|problem| {
                let message = match cluster.topic_index.contains_key(&entry.topic) {
                    _ if old => format!("The proposed assignment contains non-existent partitions: ListBuffer({name})"),
                    true => format!(
                        "org.apache.kafka.common.errors.UnknownTopicOrPartitionException: \
                     Unable to find partition: {name}"
                    ),
                    false => unknown_topic(&entry.topic),
                };
                self.exception(&message, problem)
            })?;
            for &id in &entry.replicas {
                let message =
                    if old { "The proposed assignment contains non-existent brokerIDs:" } else { "Unknown broker id" };
                self.live_broker(id).map_err(|problem| self.exception(&format!("{message} {id}"), problem))?;
            }
            let no_dir = |problem| self.exception(&format!("Failed to alter dir for {name}"), problem);
            let dirs = cluster.resolve_move(entry).map_err(no_dir)?.log_dirs;
            match dirs.iter().find(|&&(broker, dir)| cluster.broker(broker).log_dirs[usize::from(dir)].failed) {
                Some(&(broker, dir)) => Err(no_dir(Problem::new(
                    format!("{} is offline", self.path(broker, dir)),
                    "choose another directory",
                ))),
                None => Ok(index),
            }
        };
        sorted_entries(plan).into_iter().map(check).collect()
    }

    /// Up to 2.5 this is how the throttle of a running plan is changed. The tool calls it a success.
    fn change_throttle_only(&mut self, execute: &Execute) {
        self.line("There is an existing assignment running.");
        let is_under_way = |entry: &Reassignment| {
            let target = |index| self.cluster.ids(&self.cluster.partition(index).state.target());
            self.index_of(entry).is_some_and(|index| target(index) == entry.replicas)
        };
        if execute.throttle.is_none() || !execute.plan.partitions.iter().all(is_under_way) {
            let cause = format!("{} runs one plan at a time, so nothing was started", self.cluster.release);
            self.reply.refusal = Some(Problem::new(cause, "wait for the running one to end"));
        }
        if let Some(limit) = execute.throttle {
            self.line(format!("The inter-broker throttle limit was set to {limit} B/s"));
            self.act(Action::Throttle(Throttle::Fixed(rate(limit))));
        }
    }

    fn announce_throttles(&mut self, execute: &Execute) {
        match self.dialect.old_reassign {
            true if execute.throttle.is_some() => self.line(
                "Warning: You must run Verify periodically, until the reassignment completes, to ensure the throttle \
                 is removed. You can also alter the throttle by rerunning the Execute command passing a new value.",
            ),
            false if execute.throttle.or(execute.log_dir_throttle).is_some() => self.line(
                "Warning: You must run --verify periodically, until the reassignment completes, to ensure the throttle \
                 is removed.",
            ),
            _ => {}
        }
        for (kind, limit) in [("inter-broker", execute.throttle), ("replica-alter-dir", execute.log_dir_throttle)] {
            if let Some(limit) = limit {
                self.line(format!("The {kind} throttle limit was set to {limit} B/s"));
            }
        }
    }

    fn factor_change(&self, entry: &Reassignment) -> Option<String> {
        let (now, then) = (self.cluster.partition(self.index_of(entry)?).state.target().len(), entry.replicas.len());
        (now != then).then(|| format!("{}: The replication factor is changed from {now} to {then}", entry_name(entry)))
    }

    fn announce_start(&mut self, plan: &Plan) {
        if self.dialect.old_reassign {
            return self.line("Successfully started reassignment of partitions.");
        }
        let names = joined(sorted_entries(plan).into_iter().map(entry_name), ",");
        self.line(format!("Successfully started partition reassignment{} for {names}", plural(plan.partitions.len())));
        let targets = dir_targets(plan);
        if self.dialect.lists_each_dir_move {
            for target in targets {
                let (path, name, broker) = (target.path, entry_name(target.entry), target.broker);
                self.line(format!(
                    "Successfully started moving log directory to {path} for replica {name} with broker {broker} "
                ));
            }
        } else if !targets.is_empty() {
            let names = joined(targets.iter().map(|target| target.name()), ",");
            self.line(format!("Successfully started log directory move{} for: {names}", plural(targets.len())));
        }
    }
}
