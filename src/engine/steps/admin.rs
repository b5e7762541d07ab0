//! Steps that change what the cluster consists of: topics, partitions and settings.

use crate::cluster::config::Config;
use crate::cluster::release::Controller;
use crate::cluster::{BrokerIndex, Partition};
use crate::cluster_file::TopicEntry;
use crate::engine::Simulation;
use crate::input::Problem;
use crate::random::{Purpose, Random};
use crate::units::Rate;

impl Simulation {
    pub(super) fn create_topic(&mut self, topic: &TopicEntry) -> Result<(), Problem> {
        self.update_presence();
        let first = self.partitions.len() as u32;
        topic.add_to(&mut self.cluster, self.seed)?;
        self.adopt_new_partitions();
        self.reconcile_new_partitions(first);
        Ok(())
    }

    /// Existing partitions never move. Producers spread over the new ones at once, and the topic's
    /// write rate stays what it was.
    pub(super) fn add_partitions(&mut self, step: usize, name: &str, total: u32) -> Result<(), Problem> {
        self.update_presence();
        let topic = self.cluster.find_topic(name)?;
        let numbers = self.cluster.new_partition_numbers(topic, total)?;
        let existing = self.cluster.topics[topic as usize].partitions.clone();
        if self.cluster.rules.controller == Controller::Zookeeper
            && existing.iter().any(|&index| self.cluster.partition(index).state.moving)
        {
            return Err(Problem::new(
                format!("ZooKeeper adds no partitions to {name} while it is being reassigned"),
                "wait for the moves to end",
            ));
        }
        let model = self.cluster.partition(existing[0]).state.target();
        // Counting down keeps these draws apart from those that placed the topics.
        let mut random = Random::new(self.seed, Purpose::Placement, u32::MAX - step as u32);
        let lists = self.cluster.place(numbers.clone(), model.len(), Some(model[0]), &mut random)?;
        let count = (existing.len() + lists.len()) as f64;
        let each = Rate(existing.iter().map(|&index| self.cluster.partition(index).write_rate.0).sum::<f64>() / count);
        for &index in &existing {
            self.cluster.partitions[index as usize].write_rate.0 *= existing.len() as f64 / count;
            self.refresh(index);
        }
        for (number, replicas) in numbers.zip(lists) {
            self.cluster.push_partition(Partition {
                write_rate: each,
                unknown: self.cluster.partition(existing[0]).unknown,
                ..Partition::empty(&self.cluster, topic, number, replicas)
            });
        }
        self.adopt_new_partitions();
        self.auto_rebalance.partitions_changed = true;
        Ok(())
    }

    pub(super) fn configure(
        &mut self,
        topic: Option<&str>,
        broker: Option<BrokerIndex>,
        set: &Config,
        delete: &[String],
    ) -> Result<(), Problem> {
        let topic = topic.map(|name| self.cluster.find_topic(name)).transpose()?;
        self.write_throttle_lists();
        let config = match (topic, broker) {
            (Some(topic), _) => &mut self.cluster.topics[topic as usize].config,
            (None, Some(broker)) => &mut self.cluster.brokers[usize::from(broker)].config,
            (None, None) => &mut self.cluster.config,
        };
        delete.iter().for_each(|key| config.remove(key));
        config.overlay(set);
        self.controller = self.cluster.controller_settings();
        for broker in self.cluster.broker_indexes() {
            self.broker_mut(broker).settings = self.cluster.broker_settings(self.cluster.broker(broker));
            self.capacity_changed(broker);
        }
        for topic in topic.map_or(0..self.topics.len() as u32, |topic| topic..topic + 1) {
            self.reload_topic_settings(topic);
        }
        self.watch_retention();
        self.auto_rebalance.partitions_changed = true;
        self.reconsider_leaderless();
        Ok(())
    }

    fn reload_topic_settings(&mut self, topic: u32) {
        let spec = &self.cluster.topics[topic as usize];
        let (settings, partitions) = (self.cluster.topic_settings(spec), spec.partitions.clone());
        let before = &self.topics[topic as usize].settings;
        let (retention_changes, min_isr_changes) =
            (before.retention != settings.retention, before.min_isr != settings.min_isr);
        let hosts = partitions
            .iter()
            .flat_map(|&index| self.cluster.partition(index).state.replicas.clone())
            .filter(|_| retention_changes);
        let hosts: std::collections::BTreeSet<BrokerIndex> = hosts.collect();
        hosts.iter().for_each(|&broker| _ = self.measure_disk(broker));
        for index in partitions {
            let start = self.log_start(index);
            self.partitions[index as usize].log.pin_start(start);
            // Eligibility was judged against the old minimum (KIP-966).
            let state = &mut self.cluster.partitions[index as usize].state;
            if min_isr_changes && !state.isr.is_empty() {
                state.elr.clear();
            }
        }
        self.topics[topic as usize].settings = settings;
        self.refresh_topic(topic);
        hosts.iter().for_each(|&broker| _ = self.measure_disk(broker));
    }

    /// A topic may be created with data, or with its leader on a broker that is down.
    fn reconcile_new_partitions(&mut self, first: u32) {
        self.auto_rebalance.partitions_changed = true;
        let hosts =
            self.cluster.partitions[first as usize..].iter().flat_map(|partition| partition.state.replicas.clone());
        for broker in hosts.collect::<std::collections::BTreeSet<BrokerIndex>>() {
            self.report_lost_replicas(broker);
            self.measure_disk(broker);
        }
    }
}
