//! Log directories: where logs go, and what becomes of deleted ones.

use std::collections::VecDeque;

use crate::cluster::{Broker, BrokerIndex, Cluster, DirIndex};
use crate::units::Time;

#[derive(Clone)]
pub(super) struct Disks(Vec<Disk>);

#[derive(Clone)]
struct Disk {
    /// By directory: how many logs it has.
    logs: Vec<u32>,
    /// The bytes of logs that no partition owns: deleted ones, and strays that are never erased.
    orphaned: Vec<f64>,
    /// Whether its contents are lost. A directory that only filled up is offline, but not broken.
    broken: Vec<bool>,
    /// Deleted logs that still take space: when each is erased, where, and its bytes.
    deleted: VecDeque<(Time, DirIndex, f64)>,
}

impl Disks {
    pub fn new(brokers: &[Broker]) -> Self {
        let disk = |Broker { log_dirs, .. }: &Broker| Disk {
            logs: vec![0; log_dirs.len()],
            orphaned: vec![0.0; log_dirs.len()],
            broken: log_dirs.iter().map(|dir| dir.failed).collect(),
            deleted: VecDeque::new(),
        };
        Self(brokers.iter().map(disk).collect())
    }

    fn of(&mut self, broker: BrokerIndex) -> &mut Disk {
        &mut self.0[usize::from(broker)]
    }

    pub fn logs(&self, broker: BrokerIndex) -> &[u32] {
        &self.0[usize::from(broker)].logs
    }

    pub fn orphaned(&self, broker: BrokerIndex) -> &[f64] {
        &self.0[usize::from(broker)].orphaned
    }

    /// A new log goes to the directory that is asked for, or else to the broker's own choice.
    pub fn place(&mut self, cluster: &Cluster, broker: BrokerIndex, wanted: Option<DirIndex>) -> DirIndex {
        let (logs, spec) = (&mut self.of(broker).logs, cluster.broker(broker));
        let dir = wanted
            .or((logs.len() == 1).then_some(0))
            .unwrap_or_else(|| spec.next_log_dir(logs, cluster.cordoned_dirs(spec)));
        logs[usize::from(dir)] += 1;
        dir
    }

    /// Deletes a log. Its bytes stay until `erased_at`, or with none for good.
    pub fn delete(&mut self, broker: BrokerIndex, dir: DirIndex, bytes: f64, erased_at: Option<Time>) {
        let disk = self.of(broker);
        disk.logs[usize::from(dir)] -= 1;
        disk.orphaned[usize::from(dir)] += bytes;
        disk.deleted.extend(erased_at.map(|due| (due, dir, bytes)));
    }

    pub fn has_erasure_due(&self, broker: BrokerIndex, now: Time) -> bool {
        self.0[usize::from(broker)].deleted.front().is_some_and(|&(due, ..)| due <= now)
    }

    /// Erases what is due, and says how many bytes that was.
    pub fn erase(&mut self, broker: BrokerIndex, now: Time) -> f64 {
        let (disk, mut erased) = (self.of(broker), 0.0);
        while let Some(&(_, dir, bytes)) = disk.deleted.front().filter(|&&(due, ..)| due <= now) {
            disk.deleted.pop_front();
            disk.orphaned[usize::from(dir)] -= bytes;
            erased += bytes;
        }
        erased
    }

    /// The bytes that a broker has deleted and is about to erase.
    pub fn awaiting_erasure(&self, broker: BrokerIndex) -> f64 {
        self.0[usize::from(broker)].deleted.iter().map(|&(.., bytes)| bytes).sum()
    }

    pub fn break_dir(&mut self, broker: BrokerIndex, dir: DirIndex) {
        self.of(broker).broken[usize::from(dir)] = true;
    }

    /// Whether a start would find each directory replaced: the broken ones, or with `wipe` all.
    pub fn to_replace(&self, broker: BrokerIndex, wipe: bool) -> Vec<bool> {
        self.0[usize::from(broker)].broken.iter().map(|&broken| broken || wipe).collect()
    }

    /// Puts empty directories in the place of these.
    pub fn replace(&mut self, broker: BrokerIndex, replaced: &[bool]) {
        let disk = self.of(broker);
        disk.deleted.retain(|&(_, dir, _)| !replaced[usize::from(dir)]);
        for dir in (0..replaced.len()).filter(|&dir| replaced[dir]) {
            (disk.logs[dir], disk.orphaned[dir], disk.broken[dir]) = (0, 0.0, false);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::audit::tests::catches;

    #[test]
    fn logs_go_by_count_and_deleted_ones_keep_their_space_for_a_while() {
        let dirs = r#"[{"path": "/a", "failed": true}, {"path": "/b"}, {"path": "/c"}]"#;
        let cluster = Cluster::from_json(&format!(r#"{{"brokers": [{{"id": 1, "log_dirs": {dirs}}}]}}"#)).unwrap();
        let mut disks = Disks::new(&cluster.brokers);
        assert_eq!([Some(1), None, None].map(|wanted| disks.place(&cluster, 0, wanted)), [1, 2, 1]);
        disks.delete(0, 1, 5.0, Some(Time::SECOND));
        disks.delete(0, 1, 7.0, None);
        assert_eq!([Time::ZERO, Time::DAY].map(|now| disks.erase(0, now)), [0.0, 5.0]);
        assert_eq!((disks.logs(0), disks.orphaned(0)), (&[0, 0, 1][..], &[0.0, 7.0, 0.0][..]));
    }

    #[test]
    fn the_audit_catches_a_wrong_count() {
        catches("the logs in the directories", |engine| engine.books.disks.0[0].logs[0] += 1);
    }
}
