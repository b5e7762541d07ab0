//! `kafka-topics`: its requests, and the listings (`TopicCommand`).

use regex::Regex;

use super::answer::{Answer, Refused};
use super::create::{Alter, Create};
use super::flags::Flags;
use crate::cluster::{Cluster, PartitionIndex};
use crate::input::Problem;
use crate::kafka_io::brokers::INTERNAL_TOPICS;
use crate::kafka_io::describe::{Listing, topic_id};
use crate::scenario::Action;

#[derive(Clone, Debug)]
pub(super) enum Request {
    List(Selection),
    Describe { topics: Selection, filters: Vec<Filter>, with_overrides: bool },
    Create(Create),
    Alter(Selection, Alter),
}

#[derive(Clone, Debug)]
pub(super) struct Selection {
    /// `--topic` as it was given, and as the pattern that it is.
    pattern: Option<(String, Regex)>,
    id: Option<String>,
    exclude_internal: bool,
    if_exists: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Filter {
    UnderReplicated,
    Unavailable,
    UnderMinIsr,
    AtMinIsr,
}

pub(super) fn parse(flags: &Flags) -> Result<Request, Problem> {
    if flags.has("delete") {
        return Err(Problem::new("deleting a topic is not simulated", "leave the topic out of the cluster file"));
    }
    if flags.has("create") {
        return Create::parse(flags).map(Request::Create);
    }
    let topics = Selection::parse(flags)?;
    if flags.has("alter") {
        flags.required("topic")?;
        return Ok(Request::Alter(topics, Alter::parse(flags)?));
    }
    if flags.has("list") {
        return Ok(Request::List(topics));
    }
    let filters = [
        ("under-replicated-partitions", Filter::UnderReplicated),
        ("unavailable-partitions", Filter::Unavailable),
        ("under-min-isr-partitions", Filter::UnderMinIsr),
        ("at-min-isr-partitions", Filter::AtMinIsr),
    ];
    let filters: Vec<Filter> = filters.into_iter().filter(|(name, _)| flags.has(name)).map(|(_, it)| it).collect();
    let with_overrides = flags.has("topics-with-overrides");
    if with_overrides && !filters.is_empty() {
        return Err(Problem::new("--topics-with-overrides can't be used with a filter of partitions", "keep one"));
    }
    Ok(Request::Describe { topics, filters, with_overrides })
}

impl Request {
    pub fn growth(&self, cluster: &Cluster) -> Vec<Action> {
        match self {
            Self::Create(create) => vec![create.action(cluster)],
            Self::Alter(topics, alter) => {
                topics.matches(cluster).filter_map(|name| alter.growth(cluster, cluster.topic_index[name])).collect()
            }
            Self::List(_) | Self::Describe { .. } => Vec::new(),
        }
    }
}

impl Selection {
    fn parse(flags: &Flags) -> Result<Self, Problem> {
        let compile = |given: &str| {
            let alternatives = given.trim_matches(['"', '\'']).replace(',', "|").replace(' ', "");
            let regex = Regex::new(&format!("^(?:{alternatives})$")).map_err(|_| {
                Problem::new(
                    format!("`{given}` is an invalid regex"),
                    "give a topic's name, or a pattern such as 'test.*'",
                )
            })?;
            Ok::<_, Problem>((given.to_owned(), regex))
        };
        Ok(Self {
            pattern: flags.value("topic").map(compile).transpose()?,
            id: flags.value("topic-id").map(str::to_owned),
            exclude_internal: flags.has("exclude-internal"),
            if_exists: flags.has("if-exists"),
        })
    }

    /// In order of name.
    fn matches<'a>(&'a self, cluster: &'a Cluster) -> impl Iterator<Item = &'a str> {
        cluster.topic_index.keys().map(String::as_str).filter(|name| {
            let named = match (&self.id, &self.pattern) {
                (Some(id), _) => *id == topic_id(name),
                (None, pattern) => pattern.as_ref().is_none_or(|(_, regex)| regex.is_match(name)),
            };
            named && !(self.exclude_internal && INTERNAL_TOPICS.contains(name))
        })
    }
}

impl Answer<'_> {
    pub(super) fn topics(&mut self, request: &Request) -> Result<(), Refused> {
        let done = match request {
            Request::List(topics) => {
                topics.matches(self.cluster).for_each(|name| self.line(name));
                if self.reply.printed.is_empty() && !self.through_zookeeper {
                    self.line("");
                }
                Ok(())
            }
            Request::Describe { topics, filters, with_overrides } => self
                .existing(topics)
                .map(|topics| topics.into_iter().for_each(|topic| self.describe(topic, filters, *with_overrides))),
            Request::Create(create) => self.create(create),
            Request::Alter(topics, alter) => self
                .existing(topics)
                .and_then(|topics| topics.into_iter().try_for_each(|topic| self.alter(topic, alter))),
        };
        done.map_err(|refused| {
            Refused::new(format!("Error while executing topic command : {}", refused.printed), refused.problem)
        })
    }

    fn existing(&mut self, selection: &Selection) -> Result<Vec<u32>, Refused> {
        let topics: Vec<u32> = selection.matches(self.cluster).map(|name| self.cluster.topic_index[name]).collect();
        match (&selection.id, &selection.pattern) {
            _ if !topics.is_empty() || selection.if_exists => Ok(topics),
            (Some(id), _) => Err(Refused::new(
                format!("TopicId '{id}' does not exist as expected"),
                Problem::new(format!("no topic has the id {id}"), "ids are made up from the names, so use --topic"),
            )),
            (None, Some((name, _))) => match self.cluster.find_topic(name) {
                Ok(_) => Ok(topics),
                Err(problem) if self.dialect.old_create && !self.through_zookeeper => {
                    self.reply.refusal = Some(problem);
                    Ok(topics)
                }
                Err(problem) => Err(Refused::new(format!("Topic '{name}' does not exist as expected"), problem)),
            },
            (None, None) => Ok(topics),
        }
    }

    fn describe(&mut self, topic: u32, filters: &[Filter], with_overrides: bool) {
        let (cluster, topic) = (self.cluster, &self.cluster.topics[topic as usize]);
        let listing = Listing { cluster, through_zookeeper: self.through_zookeeper };
        if filters.is_empty() && !(with_overrides && listing.configs(topic).is_empty()) {
            self.print(listing.header(topic));
        }
        let min_isr = cluster.topic_settings(topic).min_isr;
        for &index in topic.partitions.iter().filter(|_| !with_overrides) {
            if filters.is_empty() || filters.iter().any(|&filter| self.passes(filter, index, min_isr)) {
                self.print(listing.row(index));
            }
        }
    }

    fn passes(&self, filter: Filter, index: PartitionIndex, min_isr: usize) -> bool {
        let state = &self.cluster.partition(index).state;
        let factor = Listing::of(self.cluster).replication_factor(index);
        match filter {
            Filter::UnderReplicated => state.isr.len() < factor,
            Filter::Unavailable => state.leader.is_none_or(|leader| !self.live.is_listed(leader)),
            Filter::UnderMinIsr => state.leader.is_none() || state.isr.len() < min_isr,
            Filter::AtMinIsr => state.isr.len() == min_isr,
        }
    }
}
