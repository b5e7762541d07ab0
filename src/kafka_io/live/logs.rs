//! Samples the brokers' logs: their directories, sizes and offsets.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_log_dirs_response::{DescribeLogDirsPartition, DescribeLogDirsResult};
use kafka_protocol::messages::list_offsets_request::{ListOffsetsPartition, ListOffsetsTopic};
use kafka_protocol::messages::{DescribeLogDirsRequest, ListOffsetsRequest};

use super::brokers::Brokers;
use super::client::{Fault, Link, topic_name};
use super::placement::{Name, Placement, name};
use super::settings::previous_answer;
use super::write_rate::{Offsets, Reading, write_rate};
use crate::cluster::BrokerId;
use crate::kafka_io::import::facts::{Entity, Facts, Log, LogDir, Place, Stated};
use crate::units::{Bytes, Time, listed};

/// One deletion spoils only one of them.
const PERIODS: u32 = 2;
/// Of one log, over several looks.
const MOST_READINGS: usize = 15;
/// The timestamps by which `ListOffsets` asks for an end of the log.
const LATEST: i64 = -1;
const EARLIEST: i64 = -2;
const EARLIEST_LOCAL: i64 = -4;
/// A volume that other files fill by more than this share is worth a warning.
const FOREIGN_SHARE: f64 = 0.1;

/// For each topic: the timestamp that asks for its first offset on disk, and the partitions led.
type Led<'p> = BTreeMap<&'p str, (i64, Vec<u32>)>;

pub(super) struct Watch {
    began: Instant,
    /// Each broker's latest answer in this look.
    dirs: BTreeMap<BrokerId, Vec<DescribeLogDirsResult>>,
    readings: BTreeMap<Name, LeaderLog>,
}

/// The latest readings of a log, since its broker began to lead.
#[derive(Default)]
struct LeaderLog {
    broker: BrokerId,
    readings: Vec<Reading>,
}

impl Default for Watch {
    fn default() -> Self {
        Self { began: Instant::now(), dirs: BTreeMap::new(), readings: BTreeMap::new() }
    }
}

struct Sample {
    seconds: f64,
    dirs: Vec<DescribeLogDirsResult>,
    readings: Vec<(Name, Reading)>,
    /// Why offsets are missing, if they are.
    fault: Option<Fault>,
}

impl Watch {
    /// Samples for `interval`, or once if that is zero. Gives the time of the last sample, by the cluster's clock.
    pub fn keep(&mut self, brokers: &mut Brokers, placement: &Placement, facts: &Facts, interval: Duration) -> Time {
        let (led, mut sampled) = (led_by_each(placement, facts), 0.0);
        let began = (!placement.is_served).then_some(self.began);
        self.dirs.clear();
        self.readings.retain(|name, _| placement.partitions.contains_key(name));
        for period in 0..=if interval.is_zero() { 0 } else { PERIODS } {
            sleep(if period == 0 { Duration::ZERO } else { interval / PERIODS });
            let samples =
                brokers.ask_each("log sizes", |id, link| sample(link, id, led.get(&id).unwrap_or(&Led::new()), began));
            sampled = samples.values().map(|sample| sample.seconds).sum::<f64>() / samples.len().max(1) as f64;
            for (id, Sample { dirs, readings, fault, .. }) in samples {
                self.dirs.insert(id, dirs);
                for (name, reading) in readings {
                    let log = self.readings.entry(name).or_default();
                    let stale = if log.broker == id { log.readings.len() / MOST_READINGS } else { log.readings.len() };
                    log.readings.drain(..stale);
                    log.readings.push(reading);
                    log.broker = id;
                }
                fault.into_iter().for_each(|fault| brokers.gaps.note("offsets", Some(id), fault));
            }
        }
        Time::from_seconds(sampled)
    }

    pub fn add_to<'a>(&self, placement: &Placement, facts: &mut Facts<'a>, place: Place<'a>) {
        let (mut unlisted, mut crowded) = (BTreeSet::new(), Vec::new());
        for (&broker, dirs) in self.dirs.iter().filter(|(id, _)| placement.live.contains_key(id)) {
            for dir in dirs {
                let (path, capacity) = (dir.log_dir.to_string(), (dir.total_bytes > 0).then(|| bytes(dir.total_bytes)));
                crowded.extend(foreign_bytes(dir).map(|foreign| format!("{foreign} beside {path} on broker {broker}")));
                let at = facts.add_log_dir(broker, LogDir { path, failed: dir.error_code != 0, capacity }, place);
                for (name, log) in logs_in(dir) {
                    if log.is_future_key {
                        facts.future_copies += 1;
                    } else if placement.partitions.contains_key(&name) {
                        let log = Log { place, broker, dir: at, size: bytes(log.partition_size) };
                        facts.topic(&name.0).logs.entry(name.1).or_default().push(log);
                    } else {
                        facts.hide_logs.insert(broker);
                        unlisted.insert(format!("`{}`", name.0));
                    }
                }
            }
        }
        for ((topic, partition), log) in &self.readings {
            if let Some(value) = write_rate(&log.readings) {
                facts.topic(topic).rates.insert(Some(*partition), Stated { value, place });
            }
        }
        if !unlisted.is_empty() {
            facts.warnings.push(format!(
                "THE SNAPSHOT IS PARTIAL: the brokers hold logs of {}, which they do not list. Unless those were just \
                 deleted, allow this user Describe on every topic.",
                listed(unlisted)
            ));
        }
        if !crowded.is_empty() {
            facts.warnings.push(format!(
                "other files take up space on the volumes ({}). The simulation takes a whole volume to be there for \
                 its directory; set `disk` in the cluster file if it is not.",
                listed(crowded)
            ));
        }
    }
}

fn bytes(count: i64) -> Bytes {
    Bytes(count.try_into().unwrap_or(0))
}

fn logs_in(dir: &DescribeLogDirsResult) -> impl Iterator<Item = (Name, &DescribeLogDirsPartition)> {
    dir.topics.iter().flat_map(|topic| topic.partitions.iter().map(|log| (name(&topic.name, log.partition_index), log)))
}

/// What is neither free nor this directory's logs, if that is much.
fn foreign_bytes(dir: &DescribeLogDirsResult) -> Option<Bytes> {
    let (total, logs) = (dir.total_bytes as f64, logs_in(dir).map(|(_, log)| log.partition_size as f64).sum::<f64>());
    let foreign = total - dir.usable_bytes as f64 - logs;
    (total > 0.0 && foreign > total * FOREIGN_SHARE).then(|| Bytes::nearest(foreign))
}

fn led_by_each<'p>(placement: &'p Placement, facts: &Facts) -> BTreeMap<BrokerId, Led<'p>> {
    let earliest = |topic: &String| {
        let settings = facts.settings.get(&Entity::Topic(topic.clone()));
        let tiered = settings.and_then(|settings| settings.values.get("remote.storage.enable"));
        if tiered.is_some_and(|flag| flag.value == "true") { EARLIEST_LOCAL } else { EARLIEST }
    };
    let mut led = BTreeMap::<_, Led>::new();
    for ((topic, partition), state) in &placement.partitions {
        if let Some(leader) = state.leader {
            led.entry(leader)
                .or_default()
                .entry(topic)
                .or_insert_with(|| (earliest(topic), Vec::new()))
                .1
                .push(*partition);
        }
    }
    led
}

/// The time counts from when the watch `began`, or with none is a served cluster's own.
fn sample(link: &mut Link, id: BrokerId, led: &Led, began: Option<Instant>) -> Result<Sample, Fault> {
    let first_before = offsets(link, led, None);
    let asked = began.map(|began| (began, began.elapsed()));
    let dirs = log_dirs(link)?;
    let seconds = match asked {
        Some((began, asked)) => (asked + began.elapsed()).as_secs_f64() / 2.0,
        None => previous_answer(link, id)?,
    };
    let (ends, first_after) = (offsets(link, led, Some(LATEST)), offsets(link, led, None));

    let is_led =
        |(topic, partition): &Name| led.get(topic.as_str()).is_some_and(|led| led.1.binary_search(partition).is_ok());
    let readings = dirs.iter().flat_map(logs_in).filter(|(name, log)| !log.is_future_key && is_led(name));
    let readings = readings.map(|(name, log)| {
        let offsets = match [&first_before, &first_after, &ends].map(|all| all.as_ref().ok()?.get(&name).copied()) {
            [Some(first_before), Some(first_after), Some(end)] => Some(Offsets { first_before, first_after, end }),
            _ => None,
        };
        (name, Reading { seconds, size: bytes(log.partition_size), offsets })
    });
    Ok(Sample { seconds, readings: readings.collect(), fault: first_before.and(ends).and(first_after).err(), dirs })
}

fn log_dirs(link: &mut Link) -> Result<Vec<DescribeLogDirsResult>, Fault> {
    let report = link.send(&DescribeLogDirsRequest::default().with_topics(None))?;
    Fault::check(report.error_code)?;
    // Before Kafka 3.2, a denial is an answer with no directories.
    if report.results.is_empty() {
        return Err(ResponseError::ClusterAuthorizationFailed.into());
    }
    Ok(report.results)
}

/// At `timestamp`, or else at the start of each log. A partition that has changed leader is left out.
fn offsets(link: &mut Link, led: &Led, timestamp: Option<i64>) -> Result<BTreeMap<Name, i64>, Fault> {
    let topics = led.iter().map(|(topic, (earliest, partitions))| {
        let asked = ListOffsetsPartition::default().with_timestamp(timestamp.unwrap_or(*earliest));
        let partitions = partitions.iter().map(|&partition| asked.clone().with_partition_index(partition as i32));
        ListOffsetsTopic::default().with_name(topic_name(topic)).with_partitions(partitions.collect())
    });
    let listed =
        link.send(&ListOffsetsRequest::default().with_replica_id((-1).into()).with_topics(topics.collect()))?;
    let found = listed.topics.iter().flat_map(|topic| {
        let known = topic.partitions.iter().filter(|it| it.error_code == 0 && it.offset >= 0);
        known.map(|it| (name(&topic.name, it.partition_index), it.offset))
    });
    Ok(found.collect())
}
