//! Why a run did not settle.

use super::{Findings, remedy_for, sentence, steady_use};
use crate::admin::Resource;
use crate::finding::{Code, Severity};
use crate::scenario::Outcome;
use crate::simulation::{Diagnosis, SlowCopies};
use crate::units::{Bytes, Rate, counted};

impl Findings<'_> {
    pub(super) fn stalls(&mut self) {
        let Some(diagnosis) = &self.run.diagnosis else { return };
        let stalled = self.run.outcome == Outcome::Stalled;
        let severity = if stalled { Severity::Error } else { Severity::Warning };
        if !stalled {
            self.time_limit(diagnosis);
        }
        for copies in diagnosis.slow.iter().filter(|copies| stalled || copies.getting <= copies.written) {
            let code =
                if copies.binding.limit.resource.is_throttle() { Code::ThrottleTooLow } else { Code::CapacityTooLow };
            self.add(severity, code, self.losing_ground(copies, diagnosis.throttle_needed, stalled));
        }
        for (&broker, partitions) in &diagnosis.waiting_for {
            let message = format!(
                "The replicas of {} on {} are out of service, and a move or a wait needs them. Kafka has no timeout for this. Start or restart that broker, or cancel and use a plan without it.",
                self.partitions(partitions),
                self.broker(broker)
            );
            self.add(severity, Code::WaitingForBroker, message);
        }
        if !diagnosis.unelectable.is_empty() {
            let message = format!(
                "No replica of {} is known to hold every committed record, so none is elected. Only an unclean election ends this.",
                self.partitions(&diagnosis.unelectable)
            );
            self.add(severity, Code::WaitingForBroker, message);
        }
    }

    fn losing_ground(&self, copies: &SlowCopies, throttle_needed: Rate, stalled: bool) -> String {
        let SlowCopies { binding, partitions, getting, written } = copies;
        let remedy = match binding.limit.resource {
            Resource::LeaderThrottle | Resource::FollowerThrottle => {
                format!(
                    "Raise the throttle above {}, the least at which every copy gains, and well above it to finish soon.",
                    throttle_needed.rounded_up()
                )
            }
            Resource::LogDirThrottle => format!("Raise `log_dir_throttle` well above {written}."),
            other => sentence(remedy_for(other)),
        };
        let pace = match self.run.cluster().load.is_constant() {
            true => format!("It gets {getting}, while {written} is written"),
            false => format!("It gains nothing over a whole day, in which {written} is written on average"),
        };
        let (ending, limit) = (if stalled { "never ends" } else { "is not gaining" }, self.limit(binding));
        format!(
            "Copying {} {ending}. {pace}. The limit is {limit}. {} {remedy}",
            self.partitions(partitions),
            steady_use(binding)
        )
    }

    fn time_limit(&mut self, diagnosis: &Diagnosis) {
        let unfinished = self.run.simulation.step_times().filter(|(_, end)| end.is_none()).count();
        let copying: usize = diagnosis.slow.iter().map(|copies| copies.partitions.len()).sum();
        let left = Bytes::nearest(self.record.bytes_left_to_move());
        let (why, remedy) = match (self.run.simulation.is_over_work_limit(), self.run.scenario().until) {
            (true, _) => {
                ("the limit on computing work", "Simulate a shorter time, or a cluster that is less overloaded.")
            }
            (false, Some(_)) => ("`until`", "Raise `until` to see the end."),
            (false, None) => ("the limit on simulated time", "Raise the throttle."),
        };
        let message = format!(
            "The run reached {why} at {}, with {} unfinished, {} copying and {left} left to move. {remedy}",
            self.run.end(),
            counted(unfinished, "step"),
            counted(copying, "partition")
        );
        self.add(Severity::Warning, Code::TimeLimit, message);
    }

    /// The first cause, in a clause.
    pub(super) fn cause_of_stall(&self) -> String {
        let diagnosis = self.run.diagnosis.as_ref();
        if let Some(copies) = diagnosis.and_then(|diagnosis| diagnosis.slow.first()) {
            return format!(
                "{} leaves too little to copy {}",
                self.limit(&copies.binding),
                self.partitions(&copies.partitions)
            );
        }
        match diagnosis
            .map(|diagnosis| Vec::from_iter(diagnosis.waiting_for.keys().copied()))
            .filter(|brokers| !brokers.is_empty())
        {
            Some(brokers) => format!(
                "it waits for replicas on {} that are out of service",
                self.run.cluster().name_brokers(&brokers)
            ),
            None => "it waits for partitions that have no leader".into(),
        }
    }
}
