//! Disks that fill, fail or come close, and what retention did to a copy.

use std::collections::BTreeMap;

use super::Findings;
use crate::cluster::{BrokerIndex, DirIndex};
use crate::engine::record::{Incident, Mark};
use crate::finding::Code;
use crate::finding::Severity::{Error, Info, Warning};
use crate::units::Bytes;

const NEARLY_FULL: f64 = 0.85;

impl Findings<'_> {
    pub(super) fn disks(&mut self) {
        let (mut strays, mut filled) = (BTreeMap::<BrokerIndex, f64>::new(), Vec::new());
        for (time, incident) in self.incidents() {
            match *incident {
                Incident::Stray { broker, bytes } => *strays.entry(broker).or_default() += bytes,
                Incident::DirFailed { broker, dir, full, halted, replicas } => {
                    let effect = if halted {
                        "the broker halted".into()
                    } else {
                        format!("its replicas went offline ({replicas} of them)")
                    };
                    let dir_name = self.dir(broker, dir);
                    if full {
                        filled.push((broker, dir));
                        self.add(
                            Error,
                            Code::DiskFull,
                            format!("At {time} {dir_name} was full, and {effect}. {}", self.remedy_for_space(broker)),
                        );
                    } else {
                        let message = format!(
                            "At {time} {dir_name} failed, and {effect}. Kafka rebuilds nothing by itself: restart the broker with a new disk, or move the replicas away."
                        );
                        self.add(Warning, Code::LogDirFailed, message);
                    }
                }
                _ => {}
            }
        }
        for (broker, bytes) in strays {
            let message = format!(
                "Replicas of {} were moved off {} while it was down, and Kafka does not erase them. Delete them by hand if it returns.",
                Bytes::nearest(bytes),
                self.broker(broker)
            );
            self.add(Info, Code::StrayReplicas, message);
        }
        self.near_misses(&filled);
        self.peak();
        let overtaken = self.record.marked(Mark::Overtaken);
        if !overtaken.is_empty() {
            let message = format!(
                "Retention deleted records of {} faster than a follower copied them, so it started again from the leader's log start. Retention never rescues a slow copy: give it more bandwidth.",
                self.partitions(&overtaken)
            );
            self.add(Info, Code::RetentionEffect, message);
        }
    }

    fn dir(&self, broker: BrokerIndex, dir: DirIndex) -> String {
        let spec = &self.run.cluster().broker(broker).log_dirs[usize::from(dir)];
        let size = spec.capacity.map(|bytes| format!(" ({bytes})")).unwrap_or_default();
        format!(
            "{}'s {}{size}",
            self.broker(broker),
            spec.path.as_ref().map_or("disk".into(), |path| format!("log directory {path}"))
        )
    }

    fn remedy_for_space(&self, broker: BrokerIndex) -> String {
        let spec = self.run.cluster().broker(broker);
        let general = "Kafka never checks free space. Lower the retention, move replicas off before moving others on, or add disk.";
        match spec.disk().filter(|_| spec.log_dirs.len() > 1) {
            Some(total) => format!(
                "The broker as a whole peaked at {:.0}%, but Kafka places replicas by count, not by bytes: name `log_dirs` in the plan. {general}",
                100.0 * self.record.brokers[usize::from(broker)].peak_disk.1 / total.as_f64()
            ),
            None => general.into(),
        }
    }

    fn near_misses(&mut self, filled: &[(BrokerIndex, DirIndex)]) {
        let cluster = self.run.cluster();
        let mut near = Vec::new();
        for (broker, record) in cluster.broker_indexes().zip(&self.record.brokers) {
            for ((dir, spec), peak) in (0..).zip(&cluster.broker(broker).log_dirs).zip(&record.peak_by_dir) {
                let share = spec.capacity.map_or(0.0, |capacity| peak / capacity.as_f64());
                near.extend((share >= NEARLY_FULL && !filled.contains(&(broker, dir))).then_some((share, broker, dir)));
            }
        }
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (share, broker, dir) in near {
            self.add(
                Warning,
                Code::DiskNearlyFull,
                format!(
                    "Use of {} reached {:.0}%. {}",
                    self.dir(broker, dir),
                    100.0 * share,
                    self.remedy_for_space(broker)
                ),
            );
        }
    }

    /// The broker whose peak moves have put furthest above both its start and its end, if by a tenth.
    fn peak(&mut self) {
        let excess = |broker: BrokerIndex| {
            let record = &self.record.brokers[usize::from(broker)];
            let (start, end) = (record.disk.first()?.1, self.run.simulation.bytes_kept_on(broker));
            let (at, peak) = record.peak_disk;
            (peak > 1.1 * start.max(end) && end > 0.0 && record.deleted_bytes > (peak - end) / 2.0)
                .then(|| (Bytes::nearest(peak - start.max(end)), broker, at, [start, peak, end].map(Bytes::nearest)))
        };
        if let Some((_, broker, at, [start, peak, end])) = self.run.cluster().broker_indexes().filter_map(excess).max()
        {
            let message = format!(
                "The disk of {} peaked at {peak} at {at}, against {start} at the start and {end} at the end. An old copy stays until its move completes, and for a minute more. Smaller batches lower the peak.",
                self.broker(broker)
            );
            self.add(Info, Code::DiskPeak, message);
        }
    }
}
