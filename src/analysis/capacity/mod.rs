//! How full a cluster is, how much more it takes, and how many brokers it needs.
//!
//! Use is summed over the real placement, and elections after a loss are the controller's own.
//! Whatever takes time is simulated. The rule of thumb for an even load stands beside each figure.

mod assumptions;
mod conditions;
mod cost;
mod durations;
mod layouts;
mod limits;
mod migration;
mod outlook;
mod placement;
mod question;
mod reasons;
mod resource;
mod sizing;
mod survey;
mod verdict;

use serde::Serialize;

pub(crate) use conditions::{BrokerUsage, Condition, Harm, Usage};
pub(crate) use cost::Cost;
pub(crate) use durations::{Durations, Timed};
pub(crate) use limits::{Forecast, LOOK_AHEAD, Limit, Reach, in_days};
pub(crate) use question::{BrokerType, OWN_TYPES, Question, Survive, Targets, Workload};
pub(crate) use resource::{Amounts, Reading, Resource, Status};
pub(crate) use sizing::{Fit, Sizing};
pub(crate) use verdict::Answer;

use crate::analysis::{Safety, judge};
use crate::cluster::load::Growth;
use crate::cluster::release::Release;
use crate::cluster::unknown::Fact;
use crate::cluster::{Broker, Cluster};
use crate::cluster_file::FormatVersion;
use crate::finding::Finding;
use crate::input::Problem;
use crate::scenario::Scenario;
use crate::units::{Rate, Time};
use layouts::Layout;
use outlook::Outlook;
use resource::Supply;
use sizing::Search;
use survey::Survey;

/// The answers. `capacity --json` is its serialisation.
#[derive(Serialize)]
pub(crate) struct Capacity {
    version: FormatVersion,
    pub safety: Safety,
    pub answer: Answer,
    pub verdict: String,
    /// What `safety` and `answer` follow from, the gravest first.
    pub findings: Vec<Finding>,
    pub targets: Targets,
    pub peak_factor: Option<f64>,
    pub growth: Option<Growth>,
    /// For the moves in `sizing`, if it was given.
    pub throttle: Option<Rate>,
    /// For a workload: the type of the proposed brokers, which the other figures are about.
    pub proposed_type: Option<String>,
    pub brokers: usize,
    pub partitions: usize,
    /// Over all brokers, at the stated write rates.
    pub total: Amounts,
    /// The resources whose capacity is not stated, or whose load is unknown.
    pub unknown: Vec<Resource>,
    pub conditions: Vec<Usage>,
    pub losses: Losses,
    pub limits: Vec<Limit>,
    pub forecast: Vec<Forecast>,
    pub durations: Durations,
    pub sizing: Vec<Sizing>,
    pub monthly_cost: Cost,
    pub assumptions: Vec<String>,
    #[serde(skip)]
    pub release: Release,
    #[serde(skip)]
    pub load_is_unknown: bool,
}

/// Only the losses that do harm are listed, the worst first.
#[derive(Serialize)]
pub(crate) struct Losses {
    /// What is offline or under min ISR before any loss.
    pub already: Harm,
    pub brokers: Vec<Harm>,
    /// `None` if the brokers have no racks, or if those that are known do no harm but some are unknown.
    pub racks: Option<Vec<Harm>>,
}

impl Capacity {
    pub fn of_cluster(mut cluster: Cluster, question: &Question) -> Self {
        cluster.brokers.iter_mut().for_each(|broker| question.present.equip(broker));
        let cluster = settled(cluster);
        let outlook = Outlook::new(&cluster.load, question);
        let survey = |cluster| Survey::of(cluster, question.present.max_replicas, &outlook, question.targets);
        let (busier, understated) = outlook.as_logs_imply(&cluster).unzip();
        let expected = busier.as_ref().unwrap_or(&cluster);
        let healed = layouts::healed(expected);
        let whole = survey(&healed);
        let degraded = assumptions::is_degraded(&cluster).then(|| survey(expected));
        let now = degraded.as_ref().unwrap_or(&whole);
        let stated = busier.is_some().then(|| survey(&cluster));
        let surveys = [stated.as_ref().unwrap_or(now), now, &whole];
        Self::gather(surveys, understated, size_cluster(&whole, question), question, None)
    }

    /// Sizes each type, and surveys the cheapest cluster, or without prices the smallest.
    pub fn of_workload(workload: &Workload, question: &Question) -> Result<Self, Problem> {
        let kinds = question.sizes_own_type().then_some(&question.present).into_iter().chain(&question.other_types);
        let smallest = workload.replication_factor.max(workload.racks as usize);
        let sample = layouts::placed(workload, &question.present, smallest)?;
        let outlook = Outlook::new(&sample.load, question);
        let demand = Survey::of(&sample, None, &outlook, question.targets);
        let request = question.request(outlook.grown(outlook.horizon));
        let (mut sizing, mut proposals) = (Vec::new(), Vec::new());
        for kind in kinds {
            let supply = vec![Supply::of(&kind.broker_like(&sample.brokers[0]), kind.max_replicas)];
            let layout = &|count| layouts::created(workload, kind, count, &request);
            let has_fixed_partitions = workload.partitions.is_some();
            let (one, cluster) = Search { question, demand: &demand, kind, supply, has_fixed_partitions, layout }.run();
            proposals.push((kind, cluster));
            sizing.push(one);
        }
        let Some((kind, Some(cluster))) = best(&sizing).map(|best| &proposals[best]) else {
            let obstacle = sizing[0].obstacle.as_deref().unwrap_or_default();
            let (cause, remedy) =
                obstacle.split_once("; ").unwrap_or((obstacle, "choose larger brokers, or more partitions"));
            return Err(Problem::new(format!("no number of brokers meets the targets: {cause}"), remedy));
        };
        let survey = Survey::of(cluster, kind.max_replicas, &outlook, question.targets);
        Ok(Self::gather([&survey; 3], None, sizing, question, Some((workload, kind))))
    }

    /// `stated` is the cluster as its file has it, `now` the same with the write rates that its logs
    /// imply, and `whole` that with nothing down or moving.
    fn gather(
        [stated, now, whole]: [&Survey; 3],
        understated: Option<Finding>,
        sizing: Vec<Sizing>,
        question: &Question,
        proposal: Option<(&Workload, &BrokerType)>,
    ) -> Self {
        let (limits, durations) = (now.limits(), whole.durations(question));
        let rack_harms = now.rack_losses.as_ref().map(|losses| now.harms(losses));
        let mut capacity = Self {
            version: FormatVersion,
            safety: Safety::CannotTell,
            answer: Answer::Unknown,
            verdict: String::new(),
            findings: understated.into_iter().chain(judge::slips(stated.cluster())).collect(),
            targets: question.targets,
            peak_factor: now.outlook.peak,
            growth: now.outlook.growth,
            throttle: question.throttle,
            proposed_type: proposal.map(|(_, kind)| kind.name.clone()),
            brokers: now.supply.len(),
            partitions: now.cluster().partitions.len(),
            total: survey::total(&stated.placement.steady),
            unknown: now.unknown(&now.supply),
            conditions: stated.conditions(),
            losses: Losses {
                already: now.harm("nothing", &now.placement.present_damage()),
                brokers: now.harms(&now.broker_losses),
                racks: rack_harms.filter(|harms| !harms.is_empty() || !now.gaps.has(Fact::Rack)),
            },
            forecast: now.forecast(&limits),
            limits,
            sizing,
            monthly_cost: whole.cost(proposal.map_or(&question.present, |(_, kind)| kind).price, question),
            assumptions: assumptions::all(now, question, proposal.map(|(workload, _)| workload), &durations),
            durations,
            release: now.cluster().release,
            load_is_unknown: !Resource::ALL.into_iter().all(|resource| now.knows_load(resource)),
        };
        capacity.judge(now);
        capacity
    }

    /// The sizing that costs least, or without prices the one with fewest brokers.
    pub fn best_sizing(&self) -> Option<(&Sizing, &Fit)> {
        let sizing = &self.sizing[best(&self.sizing)?];
        Some((sizing, sizing.fit.as_ref()?))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a result has only JSON's types") + "\n"
    }
}

/// A file may show a state that the controller would not leave, such as a leader that is down.
fn settled(cluster: Cluster) -> Cluster {
    if !assumptions::is_degraded(&cluster) {
        return cluster;
    }
    Scenario::of(cluster).cluster_at(Some(Time::ZERO)).expect("the limit on work does not stop time 0")
}

/// The present type first. With no capacity or no load stated there is nothing to size by.
fn size_cluster(whole: &Survey, question: &Question) -> Vec<Sizing> {
    let (cluster, request) = (whole.cluster(), question.request(whole.outlook.grown(whole.outlook.horizon)));
    let run = |kind: &BrokerType, brokers: &[Broker], layout: &dyn Fn(usize) -> Result<Layout, Problem>| {
        let supply = brokers.iter().map(|broker| Supply::of(broker, kind.max_replicas)).collect();
        Search { question, demand: whole, kind, supply, has_fixed_partitions: true, layout }.run().0
    };
    let fits_as_it_is = !resource::exceeds(whole.tightest().strain);
    let resized = |count| match count == cluster.brokers.len() && fits_as_it_is {
        true => Ok(Layout { cluster: cluster.clone(), way: None }),
        false => layouts::resized(cluster, count, &request),
    };
    let has_load = |resource| whole.uses(resource) || whole.uses(Resource::NetworkIn);
    let can_size = Resource::ALL.into_iter().any(|one| has_load(one) && survey::states(&whole.supply, one));
    let present = can_size.then(|| run(&question.present, &cluster.brokers, &resized));
    let others = question.other_types.iter().map(|kind| {
        run(kind, &[kind.broker_like(&cluster.brokers[0])], &|count| layouts::replaced(cluster, kind, count, &request))
    });
    present.into_iter().chain(others).collect()
}

/// One with no safe way to it comes last. Prices decide only if every type has one.
fn best(sizing: &[Sizing]) -> Option<usize> {
    let fits = || sizing.iter().enumerate().filter_map(|(at, sizing)| Some((at, sizing.fit.as_ref()?)));
    let is_priced = fits().all(|(_, fit)| fit.monthly_cost.total.is_some());
    let score = |fit: &Fit| fit.monthly_cost.total.filter(|_| is_priced).unwrap_or(fit.brokers as f64);
    let is_harmful = |fit: &Fit| fit.migration.as_ref().is_some_and(|way| way.safety == Safety::NotSafe);
    fits()
        .min_by(|a, b| is_harmful(a.1).cmp(&is_harmful(b.1)).then(score(a.1).total_cmp(&score(b.1))))
        .map(|(at, _)| at)
}
