//! How long a restart, a rebuild and a rolling restart take, by simulation.

use serde::Serialize;

use super::outlook::Outlook;
use super::question::Question;
use super::resource::{Amounts, Resource};
use super::survey::{Survey, total};
use crate::analysis::{Run, Safety};
use crate::cluster::config::{FOLLOWER_RATE, FOLLOWER_REPLICAS};
use crate::cluster::load::Load;
use crate::cluster::{BrokerId, BrokerIndex, Cluster};
use crate::finding::{Code, Finding, Severity};
use crate::scenario::{Action, Gate, Outcome, RollingRestart, Scenario, Start, Step};
use crate::simulation::Simulation;
use crate::units::{Bytes, Time, TimeOfDay};

/// An operation that takes longer counts as one that does not end.
const LONGEST: Time = Time::DAY.times(90);

/// A throttle yields less than its rate.
const MARGIN_ON_THROTTLE: f64 = 1.15;

#[derive(Serialize)]
pub(crate) struct Durations {
    /// From a broker's stop until it is usable again. The times below include it.
    #[serde(rename = "downtime_s")]
    pub downtime: Time,
    /// Of the broker that takes most writes, until it is back in sync.
    pub restart: Timed,
    /// Of the broker that holds most bytes, from empty disks.
    pub rebuild: Timed,
    /// Of every broker in turn, each waiting until all is in sync.
    pub rolling_restart: Timed,
}

/// One operation.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Timed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broker: Option<BrokerId>,
    /// `None` if it does not end; `findings` say why.
    #[serde(rename = "duration_s")]
    pub duration: Option<Time>,
    /// The late end of its range, if it has one.
    #[serde(skip)]
    pub latest: Option<Time>,
    /// Whether it was not simulated, so that `duration` is the busiest broker's bytes over its spare rate.
    pub estimated: bool,
    /// The rule of thumb: a mean broker's backlog over its spare network or disk.
    #[serde(rename = "even_load_s", skip_serializing_if = "Option::is_none")]
    pub even_load: Option<Time>,
    pub copied_bytes: Bytes,
    /// The kind of limit that set the speed for longest.
    pub limited_by: Option<crate::admin::Resource>,
    /// The run's errors and warnings. A restart has only the warnings of overload.
    pub findings: Vec<Finding>,
    /// Settings of the cluster that the simulation does not use.
    #[serde(skip)]
    pub ignored: Vec<String>,
}

impl Timed {
    /// What it does to clients.
    pub(super) fn harm(&self) -> Option<&'static str> {
        self.findings.iter().find_map(|finding| match finding.code {
            Code::ProducersHeldBack | Code::WritesStalled | Code::WritesTimeOut => Some("holds producers back"),
            Code::FollowersStarved => Some("starves followers that are in sync"),
            Code::ConsumersFallBehind | Code::ConsumersLoseData => Some("makes consumers fall behind"),
            Code::Saturated => Some("saturates a broker that serves clients"),
            _ => None,
        })
    }
}

impl Survey<'_> {
    pub fn durations(&self, question: &Question) -> Durations {
        let (steady, downtime) = (&self.placement.steady, question.downtime);
        let timed = |actions| {
            let (mut timed, _) =
                simulate(self.outlook.cluster_on(self.cluster().clone(), Time::ZERO), actions, question);
            timed.findings.retain(|finding| {
                finding.severity == Severity::Error
                    || matches!(finding.code, Code::ProducersHeldBack | Code::FollowersStarved | Code::TimeLimit)
            });
            timed
        };
        let restart_of = |resource: Resource, wipe: bool| {
            let (broker, actions) = self.restart_of_most(steady.iter().map(|one| one[resource]), wipe, question);
            let even_load = self.even_restart(downtime, wipe);
            Timed { broker, even_load, ..timed(actions) }
        };
        let (restart, rebuild) = (restart_of(Resource::NetworkIn, false), restart_of(Resource::DiskSpace, true));
        let roll =
            RollingRestart { brokers: None, downtime, gate: Gate::InSync, by_rack: false, demote: false, elect: None };
        let rolling_restart = Timed {
            even_load: restart.even_load.map(|one| one.times(steady.len() as u64)),
            ..timed(vec![Action::RollingRestart(roll)])
        };
        Durations { downtime, restart, rebuild, rolling_restart }
    }

    /// Of the broker that holds most on `date`, with retention full. Given a time to take, that broker has the
    /// follower throttle which is just enough for it.
    pub fn rebuild(&self, date: Time, to_take: Option<Time>, question: &Question) -> Timed {
        let load = self.load_by(date, false).0;
        let (broker, actions) = self.restart_of_most(load.iter().map(|one| one[Resource::DiskSpace]), true, question);
        let mut cluster = self.outlook.cluster_by(self.cluster().clone(), date);
        if let Some((time, at)) = to_take.zip(cluster.brokers.iter().position(|one| Some(one.id) == broker)) {
            let copied = load[at][Resource::DiskSpace] / (time - question.downtime).seconds();
            let rate = MARGIN_ON_THROTTLE * (copied + load[at][Resource::NetworkIn]);
            cluster.brokers[at].config.set(FOLLOWER_RATE, rate.ceil().max(1.0));
            cluster.topics.iter_mut().for_each(|topic| topic.config.set(FOLLOWER_REPLICAS, "*"));
        }
        Timed { broker, ..simulate(cluster, actions, question).0 }
    }

    /// The first broker with the largest of `amounts`, and the steps of its restart.
    fn restart_of_most(
        &self,
        amounts: impl Iterator<Item = f64>,
        wipe: bool,
        question: &Question,
    ) -> (Option<BrokerId>, Vec<Action>) {
        let most = amounts.enumerate().reduce(|most, next| if next.1 > most.1 { next } else { most });
        let broker = most.map_or(0, |(broker, _)| broker as BrokerIndex);
        let start = Action::Start { brokers: vec![broker], wipe, startup: question.downtime };
        (Some(self.cluster().broker(broker).id), vec![Action::Stop(vec![broker]), start, Action::WaitInSync])
    }

    fn even_restart(&self, downtime: Time, wipe: bool) -> Option<Time> {
        let count = self.supply.len() as f64;
        let all: Amounts = total(&self.placement.steady).at_load(self.outlook.highest());
        let capacity = |resource| self.supply.iter().map(|supply| supply[resource].capacity).sum::<Option<f64>>();
        let intake =
            [Resource::NetworkIn, Resource::DiskThroughput].into_iter().filter_map(capacity).reduce(f64::min)?;
        let (written, spare) = (all[Resource::NetworkIn] / count, (intake - all[Resource::NetworkIn]) / count);
        let backlog = written * downtime.seconds() + if wipe { all[Resource::DiskSpace] / count } else { 0.0 };
        (spare > 0.0).then(|| downtime + Time::from_seconds(backlog / spare))
    }
}

/// Writes at `peak` times the stated rates, for longer than any real peak lasts. Retention is cut to
/// match, so that logs hold no more than they would.
fn hold_at_peak(cluster: &mut Cluster, peak: f64, outlook: &Outlook) {
    cluster.partitions.iter_mut().for_each(|partition| partition.write_rate.0 *= peak);
    for at in 0..cluster.topics.len() {
        let settings = cluster.topic_settings(&cluster.topics[at]);
        if let Some(kept) = settings.retention.time {
            let millis = 1000.0 * kept.seconds() * (outlook.factor_on(&settings.retention) / peak).min(1.0);
            let key = if settings.tiered { "local.retention.ms" } else { "retention.ms" };
            cluster.topics[at].config.set(key, millis.ceil());
        }
    }
}

/// Starts at the daily curve's peak, or with a peak factor stays at that load. Nothing grows.
pub(super) fn simulate(mut cluster: Cluster, actions: Vec<Action>, question: &Question) -> (Timed, Safety) {
    // The engine has no uploads. On the network they are as one more consumer group.
    for at in 0..cluster.topics.len() {
        cluster.topics[at].consumer_groups += u32::from(cluster.topic_settings(&cluster.topics[at]).tiered);
    }
    if let Some(peak) = question.peak_factor {
        let outlook = Outlook::new(&cluster, question);
        hold_at_peak(&mut cluster, peak, &outlook);
    }
    let daily = cluster.load.daily.take().filter(|_| question.peak_factor.is_none());
    cluster.load = Load { daily, growth: None };
    let factors = cluster.load.daily_factors();
    let peak = (0..factors.len()).rev().max_by(|&a, &b| factors[a].total_cmp(&factors[b])).unwrap_or(0);
    let step = |action| Step { start: Start::After(Time::ZERO), note: None, action };
    let scenario = Scenario {
        start_time: TimeOfDay(Time::DAY.divided_by(factors.len() as u64).times(peak as u64)),
        steps: actions.into_iter().map(step).collect(),
        until: Some(LONGEST),
        ..Scenario::of(cluster)
    };
    let run = Run::from(|| Simulation::new(&scenario).uncharted(), None);
    let result = run.result();
    let matters = |finding: &&Finding| finding.severity != Severity::Info;
    let ignored = result.findings.iter().filter(|finding| finding.code == Code::SettingIgnored);
    let timed = Timed {
        duration: result.steps.last().and_then(|step| step.end).filter(|_| result.outcome == Outcome::Settled),
        latest: result.steps.last().and_then(|step| step.end_range.latest),
        copied_bytes: Bytes(result.totals.reassignment_bytes.0.saturating_add(result.totals.catch_up_bytes.0)),
        limited_by: run.series().main_limit().map(|limit| limit.span.resource),
        findings: result.findings.iter().filter(matters).cloned().collect(),
        ignored: ignored.map(|finding| finding.message.clone()).collect(),
        ..Timed::default()
    };
    (timed, result.safety)
}
