//! Steps that are command lines: the tool looks at the cluster, and asks for ordinary actions.

use super::Operation;
use crate::cluster::{BrokerIndex, Cluster, PartitionIndex};
use crate::controller::{Decision, Refusal, Trigger};
use crate::engine::Simulation;
use crate::engine::record::{Health, Incident};
use crate::input::Problem;
use crate::scenario::command::{Command, Live, ReplicaLog, Reply};
use crate::units::Bytes;

impl Simulation {
    /// What a command would print and do now. Only a step carries that out.
    pub fn answer(&mut self, command: &Command) -> Reply {
        self.snapshot();
        self.progress.work += self.partitions.len() as u64;
        command.answer(self)
    }

    /// What a step's command line has printed.
    pub fn printed_by(&self, step: usize) -> &str {
        &self.steps.tasks[step].printed
    }

    pub(super) fn run_command(&mut self, step: usize, command: &Command) -> Result<Vec<Operation>, Problem> {
        let Reply { printed, refusal, beyond_release, actions, .. } = self.answer(command);
        let task = &mut self.steps.tasks[step];
        (task.printed, task.beyond_release) = (printed, !beyond_release.is_empty());
        for problem in beyond_release {
            self.record.note(self.now, Incident::ReleaseRule { step, problem });
        }
        match refusal {
            Some(problem) if actions.is_empty() => return Err(problem),
            Some(problem) => self.record.note(self.now, Incident::Incomplete { step, problem }),
            None => {}
        }
        Ok(actions.into_iter().map(|action| Operation::Act(Box::new(action))).collect())
    }
}

impl Live for Simulation {
    fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    fn seed(&self) -> u64 {
        self.seed
    }

    fn is_listed(&self, broker: BrokerIndex) -> bool {
        self.broker(broker).is_listed()
    }

    fn would_decide(&self, index: PartitionIndex, trigger: &Trigger) -> Result<Decision, Refusal> {
        self.decide(index, trigger)
    }

    fn logs(&self, index: PartitionIndex) -> Vec<ReplicaLog> {
        let logs = self.partitions[index as usize].replicas.iter().map(|replica| ReplicaLog {
            broker: replica.broker,
            dir: replica.dir,
            future: replica.future,
            size: Bytes::nearest(self.bytes_held(index, replica)),
        });
        logs.collect()
    }

    fn is_moving_replicas(&self) -> bool {
        self.record.count(Health::MOVING) > 0 || self.brokers.iter().any(|broker| broker.dir_moves.is_busy())
    }
}
