//! Which log directory fills after a change, and when, as retention lets its logs grow.

use std::collections::BTreeMap;

use super::Transition;
use crate::cluster::settings::Retention;
use crate::cluster::space::{Contents, DISK_CEILING};
use crate::cluster::{BrokerIndex, Cluster, DirIndex, Partition, Presence};
use crate::finding::Severity::{Error, Info, Warning};
use crate::finding::{Code, Finding};
use crate::units::{Time, counted};

/// A disk that fills within this is a harm; one that fills within [`LOOK_AHEAD`] is worth knowing of.
const SOON: Time = Time::DAY.times(30);
const LOOK_AHEAD: Time = Time::DAY.times(365);

/// A change brings the day nearer if it takes more than a tenth off.
const NEARER: f64 = 0.9;

type Dir = (BrokerIndex, DirIndex);

/// How one directory's use develops.
#[derive(Clone, Copy)]
struct Prospect {
    /// As parts of its capacity: now, and the most within [`SOON`].
    now: f64,
    peak: f64,
    full_after: Option<Time>,
}

/// `broker 2's disk (4 TB)`, or `broker 2's log directory /data/1 (2 TB)`.
pub(crate) fn name_dir(cluster: &Cluster, broker: BrokerIndex, dir: DirIndex) -> String {
    let spec = &cluster.broker(broker).log_dirs[usize::from(dir)];
    let size = spec.capacity.map(|bytes| format!(" ({bytes})")).unwrap_or_default();
    let name = spec.path.as_ref().map_or("disk".into(), |path| format!("log directory {path}"));
    format!("{}'s {name}{size}", cluster.name_brokers(&[broker]))
}

impl Transition<'_> {
    pub(super) fn later_disk_use(&self) -> Vec<Finding> {
        let after = prospects(self.after, self.took);
        let before = if after.is_empty() { BTreeMap::new() } else { prospects(self.before, Time::ZERO) };
        // By severity, the directories that fill; and those that only pass the ceiling.
        let (mut filling, mut crowded) = (BTreeMap::<_, Vec<(Time, Dir)>>::new(), Vec::new());
        // One that is over its size already has a finding of its own.
        for (&dir, prospect) in after.iter().filter(|(_, prospect)| prospect.now <= 1.0) {
            let before = before.get(&dir);
            if let Some(full_after) = prospect.full_after {
                let anyway = before.and_then(|before| before.full_after);
                let is_nearer = anyway.is_none_or(|then| (self.took + full_after).seconds() < NEARER * then.seconds());
                let severity = match (full_after <= SOON, is_nearer) {
                    (true, true) => Error,
                    (false, false) => Info,
                    _ => Warning,
                };
                filling.entry((severity, is_nearer)).or_default().push((full_after, dir));
            } else if prospect.now < DISK_CEILING && before.is_none_or(|before| before.peak < prospect.peak - 0.01) {
                crowded.extend((prospect.peak > DISK_CEILING).then_some((prospect.peak, dir)));
            }
        }
        let others = |count: usize| match count {
            1 => String::new(),
            _ => format!(", and so {} {}", if count == 2 { "does" } else { "do" }, counted(count - 1, "other")),
        };
        let name = |(broker, dir): Dir| name_dir(self.after, broker, dir);
        let mut findings = Vec::new();
        for ((severity, is_nearer), dirs) in filling {
            let &(when, dir) = dirs.iter().min().expect("a list is made for its first item");
            let gist = format!("{} fills {when} later", name(dir));
            let message = format!(
                "As retention lets its logs grow, {} fills {when} after the end{}. {} Put the growing partitions where there is room, lower their retention, or add disk.",
                name(dir),
                others(dirs.len()),
                if is_nearer { "The change brings that on." } else { "It would without the change too." }
            );
            findings.push(Finding::new(Code::DiskWillFill, severity, message).with_gist(gist));
        }
        if let Some(&(peak, dir)) = crowded.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
            let message = format!(
                "As retention lets its logs grow, {} passes {:.0}%{}. It reaches {:.0}% within {SOON}. Put the growing partitions where there is room, or lower their retention.",
                name(dir),
                100.0 * DISK_CEILING,
                others(crowded.len()),
                100.0 * peak
            );
            findings.push(Finding::new(Code::DiskNearlyFull, Warning, message));
        }
        findings
    }
}

/// The working directories that may pass the ceiling. The load has grown for `elapsed` already.
fn prospects(cluster: &Cluster, elapsed: Time) -> BTreeMap<Dir, Prospect> {
    let capacity = |(broker, dir): Dir| {
        let (broker, dir) = (cluster.broker(broker), &cluster.broker(broker).log_dirs[usize::from(dir)]);
        dir.capacity.filter(|_| broker.presence == Presence::Up && !dir.failed).map(|bytes| bytes.as_f64())
    };
    if cluster.brokers.iter().flat_map(|broker| &broker.log_dirs).all(|dir| dir.capacity.is_none()) {
        return BTreeMap::new();
    }
    let retention: Vec<Retention> =
        cluster.topics.iter().map(|topic| cluster.topic_settings(topic).retention).collect();
    let mean = cluster.load.mean_factor();
    let size_after = |partition: &Partition, time: Time| {
        let retention = &retention[partition.topic as usize];
        let kept = retention.time.unwrap_or(Time::NEVER);
        let seconds = mean * cluster.load.grown_seconds(elapsed + (time - kept), time.min(kept));
        // As in a run, a log that is not written keeps its size.
        let expires = retention.time.filter(|_| partition.write_rate.0 > 0.0);
        let left = expires.map_or(1.0, |kept| 1.0 - time.min(kept).seconds() / kept.seconds());
        retention.size_with(partition, Contents { left, seconds, sizes: 0.0 })
    };
    let mut logs: Vec<Vec<(f64, Vec<&Partition>)>> =
        cluster.brokers.iter().map(|broker| vec![(0.0, Vec::new()); broker.log_dirs.len()]).collect();
    for (partition, dirs) in cluster.partitions.iter().zip(cluster.replica_dirs()) {
        let most = size_after(partition, LOOK_AHEAD).max(partition.size.as_f64());
        for (&broker, dir) in partition.state.replicas.iter().zip(dirs) {
            let (bound, logs) = &mut logs[usize::from(broker)][usize::from(dir)];
            *bound += most;
            logs.push(partition);
        }
    }
    let dirs =
        (0..).zip(&logs).flat_map(|(broker, dirs)| (0..).zip(dirs).map(move |(dir, logs)| ((broker, dir), logs)));
    let prospect = |(dir, (bound, logs)): (Dir, &(f64, Vec<&Partition>))| {
        let capacity = capacity(dir).filter(|capacity| *bound > DISK_CEILING * capacity)?;
        Some((dir, Prospect::of(|time| logs.iter().map(|log| size_after(log, time)).sum::<f64>() / capacity)))
    };
    dirs.filter_map(prospect).collect()
}

impl Prospect {
    /// Use bends where a retention period ends, so it is looked at on the usual ones, and by doubling.
    fn of(share_after: impl Fn(Time) -> f64) -> Self {
        const HOURS: [u64; 17] = [1, 3, 6, 12, 24, 48, 72, 120, 168, 240, 336, 504, 720, 1440, 2160, 4320, 8760];
        let now = share_after(Time::ZERO);
        let (mut peak, mut from) = (now, Time::ZERO);
        for mut to in HOURS.map(|hours| Time::DAY.divided_by(24).times(hours)) {
            let share = share_after(to);
            if share > 1.0 {
                while to - from > to.divided_by(1000).max(Time::SECOND) {
                    let middle = from + (to - from).divided_by(2);
                    if share_after(middle) > 1.0 { to = middle } else { from = middle }
                }
                return Self { now, peak: share, full_after: Some(to) };
            }
            (peak, from) = (if to <= SOON { peak.max(share) } else { peak }, to);
        }
        Self { now, peak, full_after: None }
    }
}
