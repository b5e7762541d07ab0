//! Whether an answer depends on something that the cluster file does not know, or may have wrong.

use super::aftermath::steady_rates;
use super::{LACKS, Transition, name_dir};
use crate::analysis::findings::sentence;
use crate::cluster::unknown::Fact;
use crate::cluster::{BrokerIndex, Brokers, Cluster, DirIndex, PartitionIndex, Presence};
use crate::finding::{Code, Finding, Severity};
use crate::units::Time;

/// A network that would carry this many consumer groups on every topic does not depend on their number.
const MANY_GROUPS: f64 = 100.0;

/// What a change disturbs.
#[derive(Default)]
pub(crate) struct Reach {
    /// The partitions of which a whole log is copied.
    pub copied: Vec<PartitionIndex>,
    /// Those with a replica that has to catch up.
    pub caught_up: Vec<PartitionIndex>,
    /// The most that each broker sends, where that is known to be more than in the end.
    pub peak_sent: Vec<f64>,
}

/// The finding for an answer that depends on `what`, a noun phrase for the unknown part of `fact`.
pub(crate) fn cannot_tell(fact: Fact, what: &str) -> Finding {
    let (noun, effect) = match fact {
        Fact::Rack => ("racks", "Replicas may end in fewer racks than before, which one outage could then take"),
        Fact::LogDirs => {
            ("log directories", "Its disks may be fuller, and its replicas further behind, than they count as")
        }
        Fact::Disk => ("disk sizes", "A disk may fill"),
        Fact::Size => ("log sizes", "Such a log counts as empty, so copies really take longer and more space"),
        Fact::WriteRate => {
            ("write rates", "Such a log counts as idle, so copies and catching up really take longer, or never end")
        }
        Fact::ConsumerGroups => ("consumers", "They count as none, so the leaders' networks are really fuller"),
        Fact::Replicas => ("some replicas", "What happens to them is not simulated"),
    };
    let message = format!("The cluster file does not know {what}. {effect}. To tell, {}", fact.remedy());
    Finding::new(Code::MissingInput, Severity::Warning, sentence(&message)).with_gist(format!("{LACKS}{noun}"))
}

/// No directory holds more than its size, so a file that says so has one of them wrong. `shares` are
/// of each directory's size, at the start.
pub(crate) fn impossible_fill(
    cluster: &Cluster,
    shares: impl Iterator<Item = (f64, BrokerIndex, DirIndex)>,
) -> Option<Finding> {
    let (share, broker, dir) = shares.filter(|&(share, ..)| share > 1.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let message = format!(
        "The logs in {} begin at {:.0}% of its size, which no real disk does. To tell, give each broker and directory its true `disk`.",
        name_dir(cluster, broker, dir),
        100.0 * share
    );
    let gist = "a disk holds more than its stated size";
    Some(Finding::new(Code::MissingInput, Severity::Warning, message).with_gist(gist))
}

/// What a file may say, and is taken as written, though it is probably a slip.
pub(crate) fn slips(cluster: &Cluster) -> Vec<Finding> {
    let mut cordons = cluster.brokers.iter().filter(|_| cluster.rules.cordons);
    let cordon = cordons.find_map(|broker| broker.check_cordon().err()).map(|problem| {
        let message = format!(
            "An entry of cordoned.log.dirs keeps nothing out: {}. {}",
            problem.cause,
            sentence(&problem.remedy)
        );
        Finding::new(Code::SettingIgnored, Severity::Warning, message).with_gist("a cordon names no directory")
    });
    let growth = cluster.load.growth.filter(|growth| growth.per < Time::DAY.divided_by(24)).map(|growth| {
        let message = format!(
            "The load grows by {}% every {}. In `load.growth.per`, `m` is minutes and `mo` is months.",
            growth.percent, growth.per
        );
        Finding::new(Code::TopicsGrowing, Severity::Warning, message)
            .with_gist("the load's growth is stated by the minute")
    });
    cordon.into_iter().chain(growth).collect()
}

impl Transition<'_> {
    pub fn unknowns(&self, reach: &Reach) -> Vec<Finding> {
        let after = self.after;
        let disturbed = || reach.copied.iter().chain(&reach.caught_up).copied();
        let depends_on = |fact: Fact| {
            let all = after.unknown(fact)?;
            match fact {
                Fact::Rack => self.lists().any(|(old, new)| !same_brokers(&old, &new)).then_some(all),
                Fact::Replicas => Some(all),
                Fact::Size => after.unknown_among(fact, self.neighbours(reach.copied.iter().copied())),
                Fact::WriteRate => after.unknown_among(fact, self.neighbours(disturbed())),
                Fact::ConsumerGroups => (disturbed().next().is_some() && self.consumers_matter(reach)).then_some(all),
                Fact::LogDirs | Fact::Disk => {
                    let lacks = |broker| {
                        after.broker(broker).unknown.has(fact) && after.broker(broker).presence == Presence::Up
                    };
                    let is_affected = |&index: &PartitionIndex| {
                        let old = self.before.partitions.get(index as usize).map(|old| old.state.original());
                        let is_new =
                            |broker| fact == Fact::LogDirs || !old.iter().flatten().any(|&held| held == broker);
                        after.partition(index).state.replicas.iter().any(|&broker| lacks(broker) && is_new(broker))
                    };
                    reach.copied.iter().any(is_affected).then_some(all)
                }
            }
        };
        Fact::ALL.into_iter().filter_map(|fact| Some(cannot_tell(fact, &depends_on(fact)?))).collect()
    }

    /// Each partition's replicas before, and those that it is to have.
    fn lists(&self) -> impl Iterator<Item = (Brokers, Brokers)> {
        let pairs = self.before.partitions.iter().zip(&self.after.partitions);
        pairs.map(|(old, new)| (old.state.original(), new.state.target()))
    }

    /// The partitions that share a broker with any of these, before or after.
    fn neighbours(&self, partitions: impl Iterator<Item = PartitionIndex>) -> impl Iterator<Item = PartitionIndex> {
        let holders = |index: PartitionIndex| {
            let both = [self.before, self.after].into_iter().filter_map(move |one| one.partitions.get(index as usize));
            both.flat_map(|partition| &partition.state.replicas).map(|&broker| usize::from(broker))
        };
        let mut is_involved = vec![false; self.after.brokers.len()];
        partitions.flat_map(holders).for_each(|broker| is_involved[broker] = true);
        self.after.partition_indexes().filter(move |&index| holders(index).any(|broker| is_involved[broker]))
    }

    /// Whether some number of groups that a real cluster could have would fill a leader's network.
    fn consumers_matter(&self, reach: &Reach) -> bool {
        let cluster: &Cluster = self.after;
        let peak = cluster.load.peak_factor();
        let mut sent: Vec<f64> = steady_rates(cluster, peak).into_iter().map(|[_, sent]| sent).collect();
        sent.iter_mut().zip(&reach.peak_sent).for_each(|(sent, peak)| *sent = sent.max(*peak));
        let unread = cluster.topics.iter().filter(|topic| topic.unknown.has(Fact::ConsumerGroups));
        for partition in unread.flat_map(|topic| &topic.partitions).map(|&index| cluster.partition(index)) {
            let rate =
                if partition.unknown.has(Fact::WriteRate) { f64::INFINITY } else { partition.write_rate.0 * peak };
            partition.state.leader.iter().for_each(|&leader| sent[usize::from(leader)] += MANY_GROUPS * rate);
        }
        cluster.brokers.iter().zip(sent).any(|(broker, sent)| sent > broker.network().0)
    }
}

fn same_brokers(one: &[BrokerIndex], other: &[BrokerIndex]) -> bool {
    one.len() == other.len() && one.iter().all(|broker| other.contains(broker))
}
