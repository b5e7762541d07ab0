//! `kafka-reassign-partitions --verify` and `--cancel`: the two that clear throttles.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::answer::{Answer, Refused, joined, plural};
use super::assignment::{DirTarget, dir_targets, entry_name, sorted_entries};
use crate::cluster::BrokerId;
use crate::cluster::config::{FOLLOWER_RATE, FOLLOWER_REPLICAS, LEADER_RATE, LEADER_REPLICAS, LOG_DIR_RATE};
use crate::cluster::plan::{Plan, Reassignment};
use crate::controller::{Refusal, Trigger};
use crate::input::Problem;
use crate::scenario::Action;

#[derive(Clone, PartialEq, Eq)]
enum Progress {
    Complete,
    Running,
    /// Nothing is moving, and the state is not the plan's. The tool of 2.6 and later says this.
    Differs(String),
}

impl Answer<'_> {
    pub(super) fn verify(&mut self, plan: &Plan, preserve_throttles: bool) -> Result<(), Refused> {
        let old = self.dialect.old_reassign;
        self.line(if old { "Status of partition reassignment: " } else { "Status of partition reassignment:" });
        let mut all_complete = true;
        for entry in if old { plan.partitions.iter().collect() } else { sorted_entries(plan) } {
            let progress = self.progress(entry);
            all_complete &= progress == Progress::Complete;
            self.report_progress("partition", &entry_name(entry), progress);
        }
        let targets = dir_targets(plan);
        for target in &targets {
            let progress = self.dir_progress(target);
            all_complete &= progress == Progress::Complete;
            self.report_progress("replica", &target.name(), progress);
        }
        if targets.is_empty() && !old {
            self.line("");
        }
        let moving = self.live.is_moving_replicas();
        if preserve_throttles || !moving && old && !all_complete {
            return Ok(());
        }
        self.act(self.clearing(plan, moving));
        match (moving, old) {
            (false, false) => return self.announce_clearing(plan),
            (false, true) if self.is_throttled(plan) => self.line("Throttle was removed."),
            _ => {}
        }
        Ok(())
    }

    /// The lists are cleared by topic, so any of its partitions can stand for a topic. With none
    /// that exists only the brokers' rates go, as when nothing is cancelled.
    fn clearing(&self, plan: &Plan, moving: bool) -> Action {
        let cluster = self.cluster;
        let names: BTreeSet<&String> = plan.partitions.iter().map(|entry| &entry.topic).collect();
        let stand_in = |name: &String| {
            let first = cluster.topics[*cluster.topic_index.get(name)? as usize].partitions[0];
            Some(Reassignment::new(name, cluster.partition(first).number, Vec::new()))
        };
        let plan = Arc::new(Plan::new(names.into_iter().filter_map(stand_in).collect()));
        match plan.partitions.is_empty() && !moving && !self.dialect.old_reassign {
            true => Action::Cancel { plan: Some(plan), preserve_throttles: false },
            false => Action::Verify { plan: Some(plan), preserve_throttles: false },
        }
    }

    fn report_progress(&mut self, kind: &str, name: &str, progress: Progress) {
        let ending = match (progress, self.dialect.old_reassign) {
            (Progress::Complete, true) => "completed successfully",
            (Progress::Running, true) => "is still in progress",
            (Progress::Differs(_), true) => "failed",
            (Progress::Complete, false) if kind == "replica" => "completed successfully.",
            (Progress::Complete, false) => self.dialect.partition_is_complete,
            (Progress::Running, false) => "is still in progress.",
            (Progress::Differs(sentence), false) => return self.line(sentence),
        };
        self.line(format!("Reassignment of {kind} {name} {ending}"));
    }

    fn progress(&self, entry: &Reassignment) -> Progress {
        let state = self.index_of(entry).map(|index| &self.cluster.partition(index).state);
        let replicas = state.map(|state| self.cluster.ids(&state.replicas)).unwrap_or_default();
        match state.is_some_and(|state| state.moving) {
            true => Progress::Running,
            false if replicas == entry.replicas => Progress::Complete,
            false => Progress::Differs(format!(
                "There is no active reassignment of partition {}, but replica set is {} rather than {}.",
                entry_name(entry),
                joined(replicas, ","),
                joined(&entry.replicas, ",")
            )),
        }
    }

    fn dir_progress(&self, target: &DirTarget) -> Progress {
        let (name, id, wanted) = (entry_name(target.entry), target.broker, target.path);
        let logs = self.index_of(target.entry).map(|index| self.live.logs(index)).unwrap_or_default();
        let path = |future| {
            let broker = self.live_broker(id).ok()?;
            let log = logs.iter().find(|log| log.broker == broker && log.future == future)?;
            // A broker whose directories are not named has one, and any path is that one.
            let is_wanted = self
                .cluster
                .broker(broker)
                .find_log_dir(wanted)
                .map_or(self.cluster.broker(broker).log_dirs[0].path.is_none(), |dir| dir == log.dir);
            Some((self.path(broker, log.dir), is_wanted))
        };
        Progress::Differs(match (path(false), path(true)) {
            (Some((_, true)), None) => return Progress::Complete,
            (Some(_), Some((_, true))) => return Progress::Running,
            (Some(_), Some((other, _))) => {
                format!("Partition {name} on broker {id} is being moved to log dir {other} instead of {wanted}.")
            }
            (Some((current, _)), None) => {
                format!("Partition {name} on broker {id} is not being moved from log dir {current} to {wanted}.")
            }
            (None, _) => format!("Partition {name} cannot be found in any live log directory on broker {id}."),
        })
    }

    fn is_throttled(&self, plan: &Plan) -> bool {
        let cluster = self.cluster;
        let topics = plan.partitions.iter().filter_map(|entry| cluster.topic_index.get(&entry.topic));
        let mut configs = (cluster.brokers.iter().map(|broker| &broker.config))
            .chain(topics.map(|&topic| &cluster.topics[topic as usize].config));
        let keys = [LEADER_RATE, FOLLOWER_RATE, LOG_DIR_RATE, LEADER_REPLICAS, FOLLOWER_REPLICAS];
        configs.any(|config| keys.iter().any(|key| config.get(key).is_some()))
    }

    fn announce_clearing(&mut self, plan: &Plan) -> Result<(), Refused> {
        let named = plan.partitions.iter().flat_map(|entry| entry.replicas.iter().copied());
        let brokers: BTreeSet<BrokerId> = named.chain(self.cluster.ids(&self.live_brokers())).collect();
        let topics: BTreeSet<&String> = plan.partitions.iter().map(|entry| &entry.topic).collect();
        self.line(format!(
            "Clearing broker-level throttles on broker{} {}",
            plural(brokers.len()),
            joined(&brokers, ",")
        ));
        self.line(format!("Clearing topic-level throttles on topic{} {}", plural(topics.len()), joined(&topics, ",")));
        for name in topics {
            let message = format!(
                "org.apache.kafka.common.errors.UnknownTopicOrPartitionException: The topic '{name}' does not exist."
            );
            self.cluster.find_topic(name).map_err(|problem| self.exception(&message, problem))?;
        }
        Ok(())
    }

    /// The tool passes over partitions that do not exist.
    fn known_part(&self, plan: &Plan) -> Arc<Plan> {
        Arc::new(Plan::new(plan.partitions.iter().filter(|entry| self.index_of(entry).is_some()).cloned().collect()))
    }

    pub(super) fn cancel(&mut self, plan: &Plan, preserve_throttles: bool) -> Result<(), Refused> {
        let cluster = self.cluster;
        let is_active = |&index: &u32| {
            let state = &cluster.partition(index).state;
            state.moving && !(state.removing.is_empty() && cluster.rules.tool_cancel_skips_growth)
        };
        let active: Vec<_> =
            sorted_entries(plan).into_iter().filter_map(|it| self.index_of(it)).filter(is_active).collect();
        let would_lose_data = |&index: &u32| {
            self.live.would_decide(index, &Trigger::Cancel).is_err_and(|it| it == Refusal::InvalidReplicaAssignment)
        };
        let refused: Vec<_> = active.iter().copied().filter(would_lose_data).collect();
        // A failure ends the tool before it comes to the throttles.
        let preserve_throttles = preserve_throttles || !refused.is_empty();
        self.act(Action::Cancel { plan: Some(self.known_part(plan)), preserve_throttles });
        if !refused.is_empty() {
            return Err(self.cannot_cancel(&refused));
        }
        self.line(match joined(active.iter().map(|&index| cluster.partition_name(index)), ",") {
            names if names.is_empty() => "None of the specified partition reassignments are active.".into(),
            names => format!("Successfully cancelled partition reassignment{} for: {names}", plural(active.len())),
        });
        if dir_targets(plan).iter().all(|target| self.dir_progress(target) != Progress::Running) {
            // The real tool ends no line here.
            self.print("None of the specified partition moves are active.");
        }
        if preserve_throttles { Ok(()) } else { self.announce_clearing(plan) }
    }

    fn cannot_cancel(&self, refused: &[u32]) -> Refused {
        let cluster = self.cluster;
        let line = |&index: &u32| {
            let (topic, number) = (&cluster.topic_of(index).name, cluster.partition(index).number);
            format!(
                "{topic}-{number}: Unable to revert partition assignment for {topic}:{number} because it would require \
                 an unclean leader election."
            )
        };
        let lines = joined(refused.iter().map(line), "\n");
        Refused::new(
            format!("Error cancelling partition reassignment{} for:\n{lines}", plural(refused.len())),
            Problem::new("no throttle was cleared, since a move could not be cancelled", "cancel again once it can be"),
        )
    }
}
