//! What set the speed of moves and of catching up, and what throttles did besides.

use std::collections::BTreeMap;

use super::steps::Moved;
use super::{Findings, remedy_for, steady_use};
use crate::admin::{Binding, Health, Limit, Resource};
use crate::cluster::config::{FOLLOWER_REPLICAS, LEADER_REPLICAS};
use crate::cluster::throttled_replicas::ThrottledReplicas;
use crate::cluster::{BrokerIndex, Cluster};
use crate::finding::Code;
use crate::finding::Severity::{Info, Warning};
use crate::scenario::Throttle;
use crate::simulation::record::LimitTrack;
use crate::simulation::{CopyKind, MoveSummary, Note};
use crate::units::{Bytes, Rate, Time, listed};

/// As a part of the bytes to copy.
const NOTABLE_HEAD_START: f64 = 0.02;
/// The part of a copy's rate that writes take, from which a change in it has over twice its size in time.
const NARROW_MARGIN: f64 = 0.6;

/// The kind of limit that bound longest, and within it the one broker's that did.
struct Dominant {
    binding: Binding,
    /// The time for which that kind bound, and for which anything was being copied.
    bound: Time,
    copying: Time,
    brokers: usize,
}

fn dominant(track: &LimitTrack, from: Time, to: Time, counts: fn(Resource) -> bool) -> Option<Dominant> {
    // For each limit: its time in all, and its longest stretch with that stretch's numbers.
    let mut limits: BTreeMap<Limit, (Time, Time, Binding)> = BTreeMap::new();
    for (start, end, binding) in track.spans(from, to).filter(|(.., binding)| counts(binding.limit.resource)) {
        let (total, longest, numbers) = limits.entry(binding.limit).or_insert((Time::ZERO, Time::ZERO, binding));
        *total = *total + (end - start);
        if end - start > *longest {
            (*longest, *numbers) = (end - start, binding);
        }
    }
    let of_kind = |resource| limits.iter().filter(move |(limit, _)| limit.resource == resource).map(|(_, times)| times);
    let sum = |times: &mut dyn Iterator<Item = &(Time, Time, Binding)>| {
        times.fold(Time::ZERO, |sum, &(total, ..)| sum + total)
    };
    let resource = limits.keys().map(|limit| limit.resource).max_by_key(|&resource| sum(&mut of_kind(resource)))?;
    let &(.., binding) = of_kind(resource).max_by_key(|&&(total, ..)| total)?;
    Some(Dominant {
        binding,
        bound: sum(&mut of_kind(resource)),
        copying: sum(&mut limits.values()),
        brokers: of_kind(resource).count(),
    })
}

impl Findings<'_> {
    pub(super) fn speed(&mut self) {
        let plans = self.plans();
        plans.iter().for_each(|plan| self.move_speed(plan, &plans));
        let started = self.notes().find(|(_, note)| matches!(note, Note::MovesStarted { .. }));
        let first_plan = started.map_or(self.run.end(), |(start, _)| start);
        if let Some(limit) = dominant(&self.record.move_limits, Time::ZERO, first_plan, |_| true) {
            self.add(
                Info,
                Code::MoveSpeed,
                format!("The moves that were already under way copied for {}. {}", limit.copying, self.explain(&limit)),
            );
        }
        self.catch_up_speed();
        self.throttles_left();
    }

    fn move_speed(&mut self, &Moved { name: ref step, summary, start, end }: &Moved, all: &[Moved]) {
        // The track follows the copy that has longest to go, so it is no longer this step's once a later-ending one runs.
        let outlasts =
            |other: &&Moved| other.summary.copies > 0 && end.is_some_and(|end| other.end.is_none_or(|its| its > end));
        let until = all.iter().filter(outlasts).map(|other| other.start).fold(end.unwrap_or(self.run.end()), Time::min);
        if summary.copies == 0 || until <= start && Some(until) != end {
            return;
        }
        let limit = dominant(&self.record.move_limits, start, until, |_| true);
        let Some(limit) = limit.filter(|limit| limit.binding.capacity.0.is_finite()) else { return };
        let (bytes, took) = (
            Bytes::nearest(summary.bytes),
            end.map_or("and did not end".into(), |end| format!("and took {}", end - start)),
        );
        let guess = match summary.throttle {
            Some(Throttle::Fixed(rate)) if rate.0 > 0.0 && summary.busiest_bytes > 0.0 => {
                let (most, naive) = (summary.busiest_bytes, Time::from_seconds(summary.busiest_bytes / rate.0));
                let whose = format!(" for the busiest broker's {}", Bytes::nearest(most));
                format!(", where size / throttle gives {naive}{}", if most < summary.bytes { &whose } else { "" })
            }
            _ => String::new(),
        };
        let during = start..end.unwrap_or(self.run.end());
        let head_starts = self.record.head_starts.iter().filter(|(time, _)| during.contains(time));
        let head_start = match head_starts.map(|&(_, bytes)| bytes).sum::<f64>() {
            bytes if bytes > NOTABLE_HEAD_START * summary.bytes => {
                format!(
                    " A throttle is a mean over a window, so an unused one passed {} at once.",
                    Bytes::nearest(bytes)
                )
            }
            _ => String::new(),
        };
        self.add(
            Info,
            Code::MoveSpeed,
            format!("{step} had {bytes} to copy {took}{guess}.{head_start} {}", self.explain(&limit)),
        );
        self.varying_throttle(step, summary, during.start, during.end);
        if end.is_some() {
            self.narrow_margin(step, &limit.binding);
        }
        let Binding { limit: Limit { resource, .. }, capacity, steady, available, .. } = limit.binding;
        if resource.is_throttle() && available.0 + steady.0 > 1.1 * capacity.0 {
            let beside = if steady.0 > 0.0 { format!(" with its in-sync traffic of {steady}") } else { String::new() };
            let message = format!(
                "{step} ran at up to {}{beside}, over {}: Kafka lets whole fetch responses through in each quota window, from several fetchers at once, however low the rate. To go slower, lower replica.fetch.max.bytes.",
                Rate(available.0 + steady.0),
                self.limit(&limit.binding)
            );
            // A quarter more takes up the fifth that an advised throttle leaves spare.
            self.add(
                if available.0 + steady.0 > 1.25 * capacity.0 { Warning } else { Info },
                Code::ThrottleLeaks,
                message,
            );
        }
    }

    fn narrow_margin(&mut self, step: &str, binding: &Binding) {
        let Binding { steady, available, rewritten, .. } = *binding;
        if (NARROW_MARGIN..1.0).contains(&rewritten) && available.0 > 0.0 {
            let message = format!(
                "{step} barely outruns the writes, which take {:.0}% of what its slowest copies get. So its time is uncertain: each 1% in the write rates changes it by about {:.0}%, and real copies get unequal shares. For a surer time, {}.",
                100.0 * rewritten,
                (steady.0 / available.0 + rewritten) / (1.0 - rewritten),
                remedy_for(binding.limit.resource)
            );
            self.add(Info, Code::NarrowMargin, message);
        }
    }

    fn varying_throttle(&mut self, step: &str, summary: &MoveSummary, from: Time, to: Time) {
        let (how, remedy) = match summary.throttle {
            Some(Throttle::Schedule(_)) => ("the time of day", "Start nearer the fast hours, or lengthen them."),
            Some(Throttle::Headroom(_)) => {
                ("each broker's spare network", "A higher `percent` is faster, and leaves less for bursts.")
            }
            _ => return,
        };
        let throttles =
            self.record.move_limits.spans(from, to).filter(|(.., binding)| binding.limit.resource.is_throttle());
        let mut rates: Vec<Rate> = throttles.map(|(.., binding)| binding.capacity).collect();
        rates.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let (Some(lowest), Some(highest)) = (rates.first(), rates.last()) {
            let range =
                if lowest == highest { format!("at {lowest}") } else { format!("between {lowest} and {highest}") };
            self.add(
                Info,
                Code::Pacing,
                format!("{step} had a throttle that follows {how}. Where it set the speed, it stood {range}. {remedy}"),
            );
        }
    }

    fn explain(&self, limit: &Dominant) -> String {
        let share = (100.0 * limit.bound.seconds() / limit.copying.seconds().max(1e-6)).round();
        let named = match limit.brokers {
            1 => self.limit(&limit.binding),
            count => format!(
                "the {} of {count} brokers in turn, longest {}",
                limit.binding.limit.resource,
                self.limit(&limit.binding)
            ),
        };
        let when = if share < 100.0 { format!(" for {share}% of the copying") } else { String::new() };
        format!(
            "The limit{when} was {named}. {} To go faster, {}.",
            steady_use(&limit.binding),
            remedy_for(limit.binding.limit.resource)
        )
    }

    fn catch_up_speed(&mut self) {
        let over_run = |counts| {
            dominant(&self.record.catch_up_limits, Time::ZERO, self.run.end(), counts)
                .filter(|limit| limit.copying >= Time::SECOND)
        };
        let (any, throttled) = (over_run(|_| true), over_run(Resource::is_throttle));
        if let Some(limit) = any {
            let bytes = self.run.copied(CopyKind::CatchUp);
            self.add(
                Info,
                Code::CatchUpSpeed,
                format!(
                    "Replicas outside the ISR spent {} catching up on {bytes}. {}",
                    limit.copying,
                    self.explain(&limit)
                ),
            );
        }
        if let Some(limit) = throttled {
            let message = format!(
                "For {} replicas that were only catching up were held by {}. A throttle applies to every listed replica outside the ISR, until `verify` clears it.",
                limit.copying,
                self.limit(&limit.binding)
            );
            self.add(Warning, Code::CatchUpThrottled, message);
        }
    }

    /// Says nothing of throttles that stood at the start and are as they were.
    fn throttles_left(&mut self) {
        let (start, cluster) = (&self.run.scenario().cluster, self.run.cluster());
        let rates_in = |cluster: &Cluster, broker: BrokerIndex| {
            let settings = cluster.broker_settings(cluster.broker(broker));
            [settings.leader_throttle, settings.follower_throttle]
        };
        let lists_in = |cluster: &Cluster, topic: usize| {
            let list = |key| ThrottledReplicas::parse(cluster.topics.get(topic)?.config.get(key)?);
            [LEADER_REPLICAS, FOLLOWER_REPLICAS].map(list)
        };
        let rate_of = |broker| Some((broker, rates_in(cluster, broker).into_iter().flatten().next()?));
        let (brokers, rates): (Vec<BrokerIndex>, Vec<Rate>) = cluster.broker_indexes().filter_map(rate_of).unzip();
        let topics =
            Vec::from_iter((0..cluster.topics.len()).filter(|&topic| lists_in(cluster, topic) != [None, None]));
        let is_new = brokers.iter().any(|&broker| rates_in(start, broker) != rates_in(cluster, broker))
            || topics.iter().any(|&topic| lists_in(start, topic) != lists_in(cluster, topic));
        let topics = listed(topics.into_iter().map(|topic| &cluster.topics[topic].name));
        let is_left = is_new && !topics.is_empty() && self.record.conditions.count(Health::MOVING) == 0;
        if let Some(rate) = rates.first().filter(|_| is_left) {
            let message = format!(
                "A throttle of {rate} is still set on {}, for {topics}. Brokers never remove one, and it will slow any later catch-up. End with `verify`.",
                cluster.name_brokers(&brokers)
            );
            self.add(Warning, Code::ThrottleLeftInPlace, message);
        }
    }
}
