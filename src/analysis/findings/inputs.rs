//! What the input left out, and what in it has no effect.

use std::collections::{BTreeMap, BTreeSet};

use super::Findings;
use crate::analysis::Run;
use crate::cluster::config::{Config, Scope};
use crate::cluster::{Broker, BrokerIndex, Topic};
use crate::engine::Binding;
use crate::engine::record::Incident;
use crate::finding::Code;
use crate::finding::Severity::{Info, Warning};
use crate::scenario::Action;
use crate::units::{Time, listed};

/// Each value that the input left out, and what was taken for it.
pub(in crate::analysis) fn assumptions(run: &Run) -> Vec<String> {
    let cluster = run.cluster();
    type Applies = fn(&Broker) -> bool;
    let defaults: [(Applies, &str); 4] = [
        (|broker| broker.stated_network.is_none(), "The network is 10 Gbit/s each way on {} (set `network`)."),
        (|broker| broker.disk_throughput.is_none(), "Disk throughput is unlimited on {} (set `disk_throughput`)."),
        (|broker| broker.disk().is_none(), "Disk space is unlimited on {} (set `disk`)."),
        (
            |broker| broker.rtt == Time::ZERO,
            "Round trips take no time on {}, so fetchers have no limit of their own (set `rtt`).",
        ),
    ];
    let mut assumed = run.scenario.cluster.assumed.clone();
    for (applies, text) in defaults {
        let brokers: Vec<BrokerIndex> =
            cluster.broker_indexes().filter(|&broker| applies(cluster.broker(broker))).collect();
        let named =
            if brokers.len() == cluster.brokers.len() { "every broker".into() } else { cluster.name_brokers(&brokers) };
        assumed.extend((!brokers.is_empty()).then(|| text.replace("{}", &named)));
    }
    if run.scenario.steps.iter().any(|step| matches!(step.action, Action::Start { startup: Time::ZERO, .. })) {
        assumed.push("A broker is usable as soon as it is launched (set `startup`).".into());
    }
    let is_throttled = |(.., binding): (Time, Time, Binding)| binding.limit.resource.is_throttle();
    let tracks = [&run.simulation.record().move_limits, &run.simulation.record().catch_up_limits];
    if cluster.config.get("batch.size").is_none()
        && tracks.into_iter().any(|track| track.spans(Time::ZERO, run.end()).any(is_throttled))
    {
        assumed
            .push("Producers write batches of 16 KiB; larger ones waste more of a throttle (set `batch.size`).".into());
    }
    assumed.push("Kafka settings that are not given have this release's defaults.".into());
    assumed
}

impl Findings<'_> {
    pub(super) fn inputs(&mut self) {
        self.missing_input();
        self.growing_topics();
        self.ignored_settings();
    }

    fn missing_input(&mut self) {
        let partitions = &self.run.cluster().partitions;
        let moves = self
            .incidents()
            .any(|(_, incident)| matches!(incident, Incident::MovesStarted { summary, .. } if summary.copies > 0));
        let restarts = self
            .run
            .scenario
            .steps
            .iter()
            .any(|step| matches!(step.action, Action::Start { .. } | Action::RollingRestart(_)));
        let under_way = self.run.scenario.cluster.partitions.iter().any(|partition| partition.state.moving);
        if (moves || restarts || under_way) && partitions.iter().all(|partition| partition.write_rate.0 == 0.0) {
            let message = "No partition has a write rate, so durations are too short: logs do not grow while they are copied, a restarted broker has nothing to catch up on, and no throttle is too low. Give `write_rate`, or import a CSV of rates.";
            self.add(Warning, Code::MissingInput, message.into());
        }
        if moves && self.run.scenario.cluster.partitions.iter().all(|partition| partition.size.0 == 0) {
            self.add(Warning, Code::MissingInput, "No partition has a size, so moves have next to nothing to copy. Give `size`, or import the output of kafka-log-dirs.".into());
        }
    }

    fn growing_topics(&mut self) {
        let cluster = &self.run.scenario.cluster;
        let grows = |topic: &&Topic| {
            let retention = cluster.topic_settings(topic).retention;
            let (mut size, mut steady) = (0.0, 0.0);
            for partition in topic.partitions.iter().map(|&index| cluster.partition(index)) {
                let by_time = retention.time.map_or(f64::INFINITY, |kept| partition.write_rate.0 * kept.seconds());
                size += partition.size.as_f64();
                steady += if partition.write_rate.0 > 0.0 {
                    retention.bytes.map_or(by_time, |limit| by_time.min(limit.as_f64()))
                } else {
                    partition.size.as_f64()
                };
            }
            !retention.compacted && steady > 2.0 * size
        };
        let names = listed(cluster.topics.iter().filter(grows).map(|topic| &topic.name));
        if !names.is_empty() {
            let message = format!(
                "Write rate and retention are set to grow {names} past twice the stated size. If that is not so, check `size`, `write_rate` and retention.ms."
            );
            self.add(Info, Code::TopicsGrowing, message);
        }
    }

    fn ignored_settings(&mut self) {
        let mut configs: Vec<(&Config, Scope)> = Vec::new();
        for cluster in [&self.run.scenario.cluster, self.run.cluster()] {
            configs.push((&cluster.config, Scope::Cluster));
            configs.extend(cluster.brokers.iter().map(|broker| (&broker.config, Scope::Broker)));
            configs.extend(cluster.topics.iter().map(|topic| (&topic.config, Scope::Topic)));
        }
        let mut ignored: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (key, reason) in
            configs.into_iter().flat_map(|(config, scope)| config.ignored(scope, &self.run.cluster().rules))
        {
            ignored.entry(reason).or_default().insert(key);
        }
        for (reason, keys) in ignored {
            self.add(Info, Code::SettingIgnored, format!("Ignored, as {reason}: {}.", Vec::from_iter(keys).join(", ")));
        }
    }
}
