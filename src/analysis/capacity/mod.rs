//! How full a cluster is, how much more it takes, and what to buy for it when.
//!
//! Use is summed over the real placement, and elections after a loss are the controller's own.
//! Whatever takes time is simulated. The rule of thumb for an even load stands beside each figure.

mod assumptions;
mod conditions;
mod cost;
mod decision;
mod demand;
mod durations;
mod layouts;
mod limits;
mod migration;
mod outlook;
mod placement;
mod prices;
mod question;
mod reasons;
mod resource;
mod schedule;
mod search;
mod sizing;
mod survey;
mod targets;
mod variants;
mod verdict;

use serde::Serialize;

pub(crate) use conditions::{BrokerUsage, Condition, Harm, Usage};
pub(crate) use cost::{Bill, Cost, Item};
pub(crate) use decision::{day, money};
pub(crate) use demand::{Demand, Trend};
pub(crate) use durations::{Durations, Timed};
pub(crate) use limits::{Forecast, LOOK_AHEAD, Limit, Reach, in_days};
pub(crate) use prices::PriceList;
pub(crate) use question::{BrokerType, OWN_TYPES, Question, Survive, Targets, Workload};
pub(crate) use resource::{Amounts, PerResource, Reading, Resource, Status};
pub(crate) use schedule::Row;
pub(crate) use sizing::{Fit, Sizing};
pub(crate) use variants::{Change, Driver, Variant};
pub(crate) use verdict::Answer;

use crate::analysis::study::Progress;
use crate::analysis::{Safety, judge};
use crate::cluster::Cluster;
use crate::cluster::release::Release;
use crate::cluster::unknown::Fact;
use crate::cluster_file::FormatVersion;
use crate::finding::Finding;
use crate::input::Problem;
use crate::scenario::Scenario;
use crate::units::{Rate, Time};
use outlook::Outlook;
use search::{Origin, Search};
use sizing::Choice;
use survey::Survey;
use targets::Term;
use variants::Chosen;

/// The answers. `capacity --json` is its serialisation.
#[derive(Serialize)]
pub(crate) struct Capacity {
    version: FormatVersion,
    pub safety: Safety,
    pub answer: Answer,
    pub verdict: String,
    /// With a horizon: why, what to buy and when, and what that costs.
    pub decision: Option<String>,
    /// What `safety` and `answer` follow from, the gravest first.
    pub findings: Vec<Finding>,
    pub targets: Targets,
    pub peak_factor: Option<f64>,
    pub growth: Option<Trend>,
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
    /// The `broker_type` of the best of those.
    pub chosen: Option<String>,
    /// With a horizon: the chosen schedule under low, expected and high growth, and what could be done instead.
    pub cases: Vec<Variant>,
    pub alternatives: Vec<Variant>,
    /// The topics that take most of each resource.
    pub drivers: PerResource<Vec<Driver>>,
    pub currency: Option<String>,
    pub monthly_cost: Cost,
    pub assumptions: Vec<String>,
    #[serde(skip)]
    pub release: Release,
    #[serde(skip)]
    pub load_is_unknown: bool,
    #[serde(skip)]
    pub load_changes: bool,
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
    /// An error is a fault of `question.demand`.
    pub fn of_cluster(mut cluster: Cluster, question: &Question, progress: &dyn Progress) -> Result<Self, Problem> {
        cluster.brokers.iter_mut().for_each(|broker| question.present.equip(broker));
        let cluster = settled(cluster);
        let larger = question.demand.applied_to(&cluster)?;
        let outlook = Outlook::new(larger.as_ref().unwrap_or(&cluster), question);
        let survey = |cluster| Survey::of(cluster, question.present.max_replicas, &outlook, question.targets);
        let (busier, understated) = outlook.as_logs_imply(larger.as_ref().unwrap_or(&cluster)).unzip();
        let changed = busier.or(larger);
        let expected = changed.as_ref().unwrap_or(&cluster);
        let healed = layouts::healed(expected);
        let whole = survey(&healed);
        let degraded = assumptions::is_degraded(&cluster).then(|| survey(expected));
        let now = degraded.as_ref().unwrap_or(&whole);
        let stated = changed.is_some().then(|| survey(&cluster));
        let surveys = [stated.as_ref().unwrap_or(now), now, &whole];
        let searches = searches(&whole, question);
        let planned = || {
            let choice = Choice::among(&searches, progress);
            let variants = variants(&searches, &choice, progress);
            (choice.sizing, variants)
        };
        let (planned, durations) = rayon::join(planned, || whole.durations(question));
        Ok(Self::gather(surveys, understated, planned, durations, question, None))
    }

    /// Sizes each type, and surveys the last cluster of the cheapest, or without prices of the smallest.
    pub fn of_workload(workload: &Workload, question: &Question, progress: &dyn Progress) -> Result<Self, Problem> {
        let kinds = question.sizes_own_type().then_some(&question.present).into_iter().chain(&question.other_types);
        let smallest = workload.replication_factor.max(workload.racks as usize);
        let sample = layouts::placed(workload, &question.present, smallest)?;
        let outlook = Outlook::new(&sample, question);
        let demand = Survey::of(&sample, None, &outlook, question.targets);
        let (as_it_is, origin) = (Term { until: None, runs_out: None }, Origin::New(workload.clone()));
        let at_once =
            |kind| Search { question, demand: &demand, as_it_is, kind, origin: origin.clone(), every: Time::NEVER };
        let mut searches = Vec::from_iter(kinds.map(at_once));
        // A topic that grows has from the start the partitions that its last cluster is to have.
        let grows = outlook.changes() && outlook.horizon > Time::ZERO;
        let final_topic = |search: &Search| {
            let partitions = workload.partitions.or_else(|| Some(search.route().ok()?.last.partitions.len() as u32))?;
            let workload = Workload { partitions: Some(partitions), ..workload.clone() };
            Some((layouts::placed(&workload, &question.present, smallest).ok()?, workload))
        };
        let finals = Vec::from_iter(searches.iter().map(|search| grows.then(|| final_topic(search)).flatten()));
        let survey = |cluster| Survey::of(cluster, None, &outlook, question.targets);
        let demands = Vec::from_iter(finals.iter().map(|one| one.as_ref().map(|(sample, all)| (survey(sample), all))));
        for (search, (demand, workload)) in
            searches.iter_mut().zip(&demands).filter_map(|(a, b)| Some((a, b.as_ref()?)))
        {
            (search.demand, search.origin) = (demand, Origin::New((*workload).clone()));
            search.every = question.purchase_interval(demand.cluster().partitions.len());
        }
        let choice = Choice::among(&searches, progress);
        let variants = variants(&searches, &choice, progress);
        let Some((kind, route)) = choice.best.map(|(best, route)| (searches[best].kind, route)) else {
            let obstacle = choice.sizing[0].obstacle.as_deref().unwrap_or_default();
            let (cause, remedy) =
                obstacle.split_once("; ").unwrap_or((obstacle, "choose larger brokers, or more partitions"));
            return Err(Problem::new(format!("no number of brokers meets the targets: {cause}"), remedy));
        };
        let survey = Survey::of(&route.last, kind.max_replicas, &outlook, question.targets);
        let durations = survey.durations(question);
        Ok(Self::gather([&survey; 3], None, (choice.sizing, variants), durations, question, Some((workload, kind))))
    }

    /// `stated` is the cluster as its file has it, `now` the same with the new topics and the write rates
    /// that its logs imply, and `whole` that with nothing down or moving.
    fn gather(
        [stated, now, whole]: [&Survey; 3],
        understated: Option<Finding>,
        (sizing, variants): (Vec<Sizing>, Vec<Variant>),
        durations: Durations,
        question: &Question,
        proposal: Option<(&Workload, &BrokerType)>,
    ) -> Self {
        let limits = now.limits();
        let rack_harms = now.rack_losses.as_ref().map(|losses| now.harms(losses));
        let is_case = |variant: &Variant| matches!(variant.name, Change::Low | Change::Expected | Change::High);
        let (mut cases, alternatives): (Vec<_>, Vec<_>) = variants.into_iter().partition(is_case);
        cases.sort_by_key(|case| case.name != Change::Low);
        let kind = proposal.map_or(&question.present, |(_, kind)| kind);
        let mut capacity = Self {
            version: FormatVersion,
            safety: Safety::CannotTell,
            answer: Answer::Unknown,
            verdict: String::new(),
            decision: None,
            findings: understated.into_iter().chain(judge::slips(stated.cluster())).collect(),
            targets: question.targets,
            peak_factor: now.outlook.peak,
            growth: now.outlook.growth,
            throttle: question.throttle,
            proposed_type: proposal.map(|(_, kind)| kind.name.clone()),
            brokers: now.supply.len(),
            partitions: stated.cluster().partitions.len(),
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
            chosen: sizing.iter().find(|one| one.ruled_out.is_none()).map(|one| one.broker_type.clone()),
            sizing,
            cases,
            alternatives,
            drivers: whole.drivers(),
            currency: question.tariff.currency.clone(),
            monthly_cost: whole.meter(kind, question).cost(question.targets.horizon),
            load_changes: now.outlook.changes(),
            assumptions: assumptions::all(now, question, proposal.map(|(workload, _)| workload), &durations),
            durations,
            release: now.cluster().release,
            load_is_unknown: !Resource::ALL.into_iter().all(|resource| now.knows_load(resource)),
        };
        capacity.judge([now, whole], question);
        capacity
    }

    /// The sizing that costs least, or without prices the one with fewest brokers.
    pub fn best_sizing(&self) -> Option<(&Sizing, &Fit)> {
        let sizing = self.sizing.iter().find(|one| one.ruled_out.is_none())?;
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

/// The present type first. With no capacity or no load stated there is nothing to size that by.
fn searches<'a>(whole: &'a Survey<'a>, question: &'a Question) -> Vec<Search<'a>> {
    let (as_it_is, every) = (whole.term(None, question), question.purchase_interval(whole.cluster().partitions.len()));
    let search = |kind, origin| Search { question, demand: whole, as_it_is, kind, origin, every };
    let has_load = |resource| whole.uses(resource) || whole.uses(Resource::NetworkIn);
    let can_size = Resource::ALL.into_iter().any(|one| has_load(one) && survey::states(&whole.supply, one));
    let present = can_size.then(|| search(&question.present, Origin::Kept));
    present.into_iter().chain(question.other_types.iter().map(|kind| search(kind, Origin::Replaced))).collect()
}

/// There are none without a horizon.
fn variants(searches: &[Search], choice: &Choice, progress: &dyn Progress) -> Vec<Variant> {
    let best = choice.best.as_ref().filter(|(at, _)| searches[*at].question.targets.horizon > Time::ZERO);
    best.map_or(Vec::new(), |(at, route)| {
        let present = searches.iter().find(|search| matches!(search.origin, Origin::Kept));
        Chosen { search: &searches[*at], sizing: &choice.sizing[*at], route, present }.variants(progress)
    })
}
