//! How long a restart, a rebuild, a rolling restart and a resize take, by simulation.

use std::sync::Arc;

use serde::Serialize;

use super::question::Question;
use super::resource::{Amounts, Resource};
use super::survey::{Survey, total};
use crate::analysis::Run;
use crate::balance::Request;
use crate::cluster::load::Load;
use crate::cluster::plan::Plan;
use crate::cluster::{BrokerId, BrokerIndex, Cluster};
use crate::finding::{Code, Finding, Severity};
use crate::input::ListOr;
use crate::scenario::{
    Action, Execution, Gate, Outcome, Planner, Rebalance, RollingRestart, Scenario, Start, Step, Throttle,
};
use crate::units::{Bytes, Time, TimeOfDay};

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

/// One simulated operation.
#[derive(Serialize)]
pub(crate) struct Timed {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub broker: Option<BrokerId>,
    /// `None` if it does not end; `findings` say why.
    #[serde(rename = "duration_s")]
    pub duration: Option<Time>,
    /// The rule of thumb: a mean broker's backlog over its spare network or disk.
    #[serde(rename = "even_load_s", skip_serializing_if = "Option::is_none")]
    pub even_load: Option<Time>,
    pub copied_bytes: Bytes,
    /// The kind of limit that set the speed for longest.
    pub limited_by: Option<crate::engine::Resource>,
    /// The run's errors, and its warnings of overload.
    pub findings: Vec<Finding>,
    /// Settings of the cluster that the simulation does not use.
    #[serde(skip)]
    pub ignored: Vec<String>,
}

impl Survey<'_> {
    pub fn durations(&self, question: &Question) -> Durations {
        let (steady, downtime) = (&self.placement.steady, question.downtime);
        let restart_of = |resource: Resource, wipe: bool| {
            let busiest = (0..steady.len()).rev().max_by(|&a, &b| steady[a][resource].total_cmp(&steady[b][resource]));
            let brokers = vec![busiest.unwrap_or(0) as BrokerIndex];
            let broker = Some(self.cluster().broker(brokers[0]).id);
            let start = Action::Start { brokers: brokers.clone(), wipe, startup: downtime };
            let actions = vec![Action::Stop(brokers), start, Action::WaitInSync];
            let even_load = self.even_restart(downtime, wipe);
            Timed { broker, even_load, ..simulate(self.cluster().clone(), actions, question) }
        };
        let (restart, rebuild) = (restart_of(Resource::NetworkIn, false), restart_of(Resource::DiskSpace, true));
        let roll =
            RollingRestart { brokers: None, downtime, gate: Gate::InSync, by_rack: false, demote: false, elect: None };
        let rolling_restart = Timed {
            even_load: restart.even_load.map(|one| one.times(steady.len() as u64)),
            ..simulate(self.cluster().clone(), vec![Action::RollingRestart(roll)], question)
        };
        Durations { downtime, restart, rebuild, rolling_restart }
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

/// Carries out `plan`, elects the preferred leaders and stops the brokers in `remove`.
pub(super) fn resize(cluster: Cluster, plan: Plan, remove: Vec<BrokerId>, question: &Question) -> Timed {
    let rebalance = Rebalance {
        planner: Planner::File(Arc::new(plan)),
        request: Request { remove, ..Request::default() },
        execution: Execution { throttle: question.throttle.map(Throttle::Fixed), ..Execution::default() },
        elect: true,
    };
    simulate(cluster, vec![Action::Rebalance(rebalance)], question)
}

/// Starts at the daily curve's peak, or with a peak factor stays at that load. Nothing grows.
fn simulate(mut cluster: Cluster, actions: Vec<Action>, question: &Question) -> Timed {
    let daily = question.peak_factor.map(|peak| ListOr::List(vec![peak; 24])).or(cluster.load.daily.take());
    cluster.load = Load { daily, growth: None };
    let factors = cluster.load.daily_factors();
    let peak = (0..factors.len()).rev().max_by(|&a, &b| factors[a].total_cmp(&factors[b])).unwrap_or(0);
    let step = |action| Step { start: Start::After(Time::ZERO), note: None, action };
    let scenario = Scenario {
        start_time: TimeOfDay(Time::DAY.divided_by(factors.len() as u64).times(peak as u64)),
        steps: actions.into_iter().map(step).collect(),
        ..Scenario::of(cluster)
    };
    let run = Run::of(&scenario, None);
    let result = run.result();
    let matters = |finding: &&Finding| {
        finding.severity == Severity::Error
            || matches!(finding.code, Code::ProducersHeldBack | Code::FollowersStarved | Code::TimeLimit)
    };
    let ignored = result.findings.iter().filter(|finding| finding.code == Code::SettingIgnored);
    Timed {
        broker: None,
        duration: result.steps.last().and_then(|step| step.end).filter(|_| result.outcome == Outcome::Settled),
        even_load: None,
        copied_bytes: Bytes(result.totals.reassignment_bytes.0.saturating_add(result.totals.catch_up_bytes.0)),
        limited_by: run.series().main_limit().map(|limit| limit.span.resource),
        findings: result.findings.iter().filter(matters).cloned().collect(),
        ignored: ignored.map(|finding| finding.message.clone()).collect(),
    }
}
