//! `kafka-topics --create` and `--alter`.

use super::answer::{Answer, Refused, joined};
use super::configs::changes_in;
use super::flags::{Flags, number};
use crate::admin::ConfigResource;
use crate::cluster::{BrokerId, Cluster};
use crate::input::Problem;
use crate::kafka_io::brokers::{Changes, Lists, NewTopic};
use crate::scenario::Action;

#[derive(Clone, Debug)]
pub(super) struct Create {
    topic: NewTopic,
    if_not_exists: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Alter {
    total: Option<u32>,
    /// Of the old partitions too.
    lists: Option<Lists>,
    changes: Changes,
}

impl Create {
    pub fn parse(flags: &Flags) -> Result<Self, Problem> {
        let topic = NewTopic {
            name: flags.required("topic")?.to_owned(),
            partitions: flags.number("partitions")?,
            factor: flags.number("replication-factor")?,
            lists: replica_lists(flags)?,
            config: changes_in(flags.values("config"), flags.values("delete-config"))?.set,
        };
        if topic.lists.is_some() && (topic.partitions.is_some() || topic.factor.is_some()) {
            let cause = "--replica-assignment can't be used with --partitions or --replication-factor";
            return Err(Problem::new(cause, "the assignment gives both, so remove them"));
        }
        Ok(Self { topic, if_not_exists: flags.has("if-not-exists") })
    }

    pub fn action(&self, cluster: &Cluster) -> Action {
        Action::CreateTopic(Box::new(self.topic.entry(cluster)))
    }
}

impl Alter {
    pub fn parse(flags: &Flags) -> Result<Self, Problem> {
        let changes = changes_in(flags.values("config"), flags.values("delete-config"))?;
        if !changes.is_empty() && !flags.has("zookeeper") {
            let cause = "--alter changes a topic's settings only through ZooKeeper";
            return Err(Problem::new(cause, "use kafka-configs.sh --alter --entity-type topics"));
        }
        if changes.is_empty() || flags.has("replica-assignment") {
            flags.required("partitions")?;
        }
        Ok(Self { total: flags.number("partitions")?, lists: replica_lists(flags)?, changes })
    }

    fn new_lists(&self, cluster: &Cluster, topic: u32) -> Option<&[Vec<BrokerId>]> {
        let existing = cluster.topics[topic as usize].partitions.len();
        self.lists.as_ref().map(|lists| lists.get(existing..).unwrap_or_default())
    }

    pub fn growth(&self, cluster: &Cluster, topic: u32) -> Option<Action> {
        let (name, replicas) = (&cluster.topics[topic as usize].name, self.new_lists(cluster, topic).map(Vec::from));
        self.total.map(|total| Action::AddPartitions { topic: name.clone(), total, replicas })
    }
}

fn replica_lists(flags: &Flags) -> Result<Option<Lists>, Problem> {
    let Some(text) = flags.value("replica-assignment") else { return Ok(None) };
    let list = |text: &str| text.split(':').map(|id| number("replica-assignment", id)).collect::<Result<Vec<_>, _>>();
    let lists: Lists = text.split(',').map(list).collect::<Result<_, _>>()?;
    for (partition, replicas) in lists.iter().enumerate() {
        if (1..replicas.len()).any(|at| replicas[..at].contains(&replicas[at])) {
            let cause = format!("partition replica lists may not contain duplicate entries: {}", joined(replicas, ":"));
            return Err(Problem::new(cause, "list each broker once"));
        }
        if replicas.len() != lists[0].len() {
            let cause = format!("partition {partition} has a different replication factor");
            return Err(Problem::new(cause, "put colons between a partition's brokers, and commas between partitions"));
        }
    }
    Ok(Some(lists))
}

impl Answer<'_> {
    pub(super) fn create(&mut self, create: &Create) -> Result<(), Refused> {
        let topic = &create.topic;
        if topic.name.contains(['.', '_']) {
            self.line(
                "WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could \
                 collide. To avoid issues it is best to use either, but not both.",
            );
        }
        if create.if_not_exists && self.cluster.topic_index.contains_key(&topic.name) {
            return Ok(());
        }
        self.check_flags(topic)?;
        let ignored = self.check_topic(topic)?;
        self.reply.notes.extend(ignored);
        if self.through_zookeeper || !self.dialect.old_create {
            self.line(format!("Created topic {}.", topic.name));
        }
        self.act(create.action(self.cluster));
        Ok(())
    }

    /// What the tool refuses before it asks a broker.
    fn check_flags(&self, topic: &NewTopic) -> Result<(), Refused> {
        let has_defaults = topic.lists.is_some() || !self.dialect.old_create && !self.through_zookeeper;
        let given = [("partitions", topic.partitions.is_some()), ("replication-factor", topic.factor.is_some())];
        if let Some((flag, _)) = given.iter().find(|(_, given)| !given && !has_defaults) {
            let problem = Problem::new(format!("this tool has no default for --{flag}"), "give it a value");
            return Err(Refused::new(format!("Missing required argument \"[{flag}]\""), problem));
        }
        let printed = match (topic.partitions, topic.factor) {
            (Some(0), _) if !self.through_zookeeper => "The partitions must be greater than 0",
            (_, Some(0)) if !self.through_zookeeper => "The replication factor must be between 1 and 32767 inclusive",
            _ => return Ok(()),
        };
        Err(Refused::new(printed, Problem::new("a topic needs a partition and a replica", "give 1 or more")))
    }

    pub(super) fn alter(&mut self, topic: u32, alter: &Alter) -> Result<(), Refused> {
        let cluster = self.cluster;
        if !alter.changes.is_empty() {
            self.line(
                "WARNING: Altering topic configuration from this script has been deprecated and \
             may be removed in future releases.",
            );
            self.line("         Going forward, please use kafka-configs.sh for this functionality");
            self.change(ConfigResource::Topic(topic), &alter.changes)?;
            self.line(format!("Updated config for topic {}.", cluster.topics[topic as usize].name));
        }
        let Some(total) = alter.total else { return Ok(()) };
        if self.through_zookeeper {
            self.line(
                "WARNING: If partitions are increased for a topic that has a key, the partition \
             logic or ordering of the messages will be affected",
            );
        }
        self.check_growth(topic, total, alter.new_lists(cluster, topic))?;
        self.reply.actions.extend(alter.growth(cluster, topic));
        if self.through_zookeeper {
            self.line("Adding partitions succeeded!");
        }
        Ok(())
    }
}
