//! The harm done when a network, disk or fetcher is asked for more than it has.

use super::{Findings, remedy_for};
use crate::engine::record::{Mark, Shortfall};
use crate::engine::{Binding, Resource};
use crate::finding::Code;
use crate::finding::Severity::Warning;
use crate::units::{Rate, Time};

impl Findings<'_> {
    pub(super) fn overload(&mut self) {
        if let Some(((amount, partitions), first)) =
            self.shortfall(Shortfall::HeldBack).zip(self.record.first_held_back)
        {
            let message = format!(
                "Producers of {partitions} were held back by {amount}, since writes go no faster than the leader, or with acks=all its slowest in-sync follower. {} Real producers may fare worse, and the copies then end sooner.",
                self.cause_of_overload(first)
            );
            self.add(Warning, Code::ProducersHeldBack, message);
        }
        let (starved, evicted) = (self.record.marked(Mark::Starved), self.record.marked(Mark::Evicted));
        let fate = match evicted.len() {
            0 => "None was behind for long enough to leave the ISR.".into(),
            count if count == starved.len() => "All left the ISR after replica.lag.time.max.ms.".into(),
            _ => format!("Those of {} left the ISR after replica.lag.time.max.ms.", self.partitions(&evicted)),
        };
        if let Some(first) = self.record.first_starved {
            self.add(
                Warning,
                Code::FollowersStarved,
                format!(
                    "In-sync followers of {} could not keep up. {fate} {}",
                    self.partitions(&starved),
                    self.cause_of_overload(first)
                ),
            );
        }
        for (broker, record) in self.run.cluster().broker_indexes().zip(&self.record.brokers) {
            if let Some((time, asked)) = record.consumers_overload {
                let message = format!(
                    "At {time} consumers asked {} for {}, more than its whole network. They fall behind, which is not modelled further. Spread its leaders, or add capacity.",
                    self.broker(broker),
                    Rate(asked)
                );
                self.add(Warning, Code::ConsumersFallBehind, message);
            }
        }
    }

    fn cause_of_overload(&self, (time, binding): (Time, Binding)) -> String {
        let limit = self.limit(&binding);
        if binding.steady > binding.capacity || binding.limit.resource == Resource::Fetcher {
            format!(
                "It began at {time}, when the steady load was more than {limit} could carry: {}.",
                remedy_for(binding.limit.resource)
            )
        } else {
            let spare = binding.available;
            format!(
                "It began at {time}, when copies filled {limit}: in-sync traffic has no priority. Throttle the copies to less than the {spare} that was spare."
            )
        }
    }
}
