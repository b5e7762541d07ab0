//! The fewest brokers of one type that meet the targets.
//!
//! Each count is judged on a real placement. The search starts where an even load would just fit,
//! since no placement does better, steps up until one passes, and then narrows down.

use std::collections::BTreeSet;

use serde::Serialize;

use super::cost::Cost;
use super::layouts::Layout;
use super::migration::Migration;
use super::question::{BrokerType, Question, Survive};
use super::resource::{Amounts, PerResource, Resource, Supply, exceeds};
use super::survey::{Survey, Tightest, total};
use crate::cluster::Cluster;
use crate::input::Problem;
use crate::units::{counted, grouped};

const MOST_BROKERS: usize = 5000;

/// Below this every count is tried: in a small cluster one more broker can place worse.
const FEW_BROKERS: usize = 24;

#[derive(Serialize)]
pub(crate) struct Sizing {
    pub broker_type: String,
    /// The rule of thumb: the total over one broker's allowance, plus the brokers that may be lost.
    pub even_load_brokers: usize,
    /// The resources that the count takes no account of, or rests on a default for.
    pub unknown: Vec<Resource>,
    #[serde(flatten)]
    pub fit: Option<Fit>,
    /// Why there is no count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Fit {
    pub brokers: usize,
    /// What comes closest to the target, and the fullest broker's share of it.
    pub tightest: Resource,
    pub share: f64,
    /// The most that a loss to be survived still takes offline or under min ISR.
    pub partitions_at_risk: usize,
    pub monthly_cost: Cost,
    /// The moves that lead there; `None` if none are needed.
    pub migration: Option<Migration>,
}

/// One type of broker, and how a cluster of them is made.
pub(super) struct Search<'a> {
    pub question: &'a Question,
    /// A cluster that carries the load.
    pub demand: &'a Survey<'a>,
    pub kind: &'a BrokerType,
    /// What the brokers of any count have. Where they differ, the largest counts for the start.
    pub supply: Vec<PerResource<Supply>>,
    /// Whether the partitions are given, rather than growing in number with the brokers.
    pub has_fixed_partitions: bool,
    pub layout: &'a dyn Fn(usize) -> Result<Layout, Problem>,
}

struct Trial {
    layout: Layout,
    tightest: Tightest,
    partitions_at_risk: usize,
    cost: Cost,
}

impl Sizing {
    /// Whether more brokers may be needed, for a network or disk that is unknown.
    pub fn is_lower_bound(&self) -> bool {
        self.unknown.iter().any(|&resource| resource != Resource::Replicas)
    }

    pub fn migration(&self) -> Option<&Migration> {
        self.fit.as_ref()?.migration.as_ref()
    }
}

impl Search<'_> {
    /// The answer, and the cluster that it stands for.
    pub fn run(&self) -> (Sizing, Option<Cluster>) {
        let needs = self.needs();
        let mut sizing = Sizing {
            broker_type: self.kind.name.clone(),
            even_load_brokers: self.count_for(|resource| self.with_spares(resource, needs[resource])),
            unknown: self.demand.unknown(&self.supply),
            fit: None,
            obstacle: None,
        };
        let found = self.check_partitions().and_then(|()| self.fewest(self.count_for(|resource| needs[resource])));
        let Trial { layout: Layout { cluster, way }, tightest, partitions_at_risk, cost } = match found {
            Ok(trial) => trial,
            Err(obstacle) => return (Sizing { obstacle: Some(obstacle), ..sizing }, None),
        };
        sizing.fit = Some(Fit {
            brokers: cluster.brokers.len(),
            tightest: tightest.resource,
            share: tightest.share,
            partitions_at_risk,
            monthly_cost: cost,
            migration: way.map(|way| way.migration(self.question, self.demand.outlook.highest())),
        });
        (sizing, Some(cluster))
    }

    fn allowed(&self, resource: Resource) -> Option<f64> {
        let largest =
            self.supply.iter().map(|supply| supply[resource].capacity).try_fold(0.0, |most, one| Some(one?.max(most)));
        largest.map(|capacity| capacity * resource.allowance(self.question.targets.utilisation))
    }

    /// How many brokers' worth of each resource the load takes.
    fn needs(&self) -> Amounts {
        let all = total(&self.demand.at_horizon(&self.demand.placement.steady).0);
        let counts = |resource| resource != Resource::Replicas || self.has_fixed_partitions;
        let allowed = |resource| self.allowed(resource).filter(|_| counts(resource));
        Amounts::from_fn(|resource| allowed(resource).map_or(0.0, |allowed| all[resource] / allowed))
    }

    fn with_spares(&self, resource: Resource, brokers: f64) -> f64 {
        let racks =
            self.demand.cluster().brokers.iter().map(|broker| &broker.rack).collect::<BTreeSet<_>>().len() as f64;
        match self.question.targets.survive {
            Survive::Rack if resource.is_traffic() && racks > 1.0 => {
                (brokers + 1.0).max(brokers * racks / (racks - 1.0))
            }
            Survive::Rack | Survive::Broker if resource.is_traffic() => brokers + 1.0,
            _ => brokers,
        }
    }

    /// Enough for every resource, for every replica of a partition, and for one to be left after a loss.
    fn count_for(&self, brokers: impl Fn(Resource) -> f64) -> usize {
        let factors = self.demand.cluster().partitions.iter().map(|partition| partition.state.replicas.len());
        let least = factors.fold(if self.question.targets.survive == Survive::None { 1 } else { 2 }, usize::max);
        Resource::ALL.into_iter().map(|resource| (brokers(resource) - 1e-9).ceil() as usize).fold(least, usize::max)
    }

    /// A partition cannot be split, so one that is too much for a broker defeats every count.
    fn check_partitions(&self) -> Result<(), String> {
        let (cluster, outlook) = (self.demand.cluster(), self.demand.outlook);
        let allowed = PerResource::from_fn(|resource| self.allowed(resource));
        let grown = outlook.grown(outlook.horizon);
        let sizes = outlook.logs_at_retention(&self.demand.placement, grown);
        for ((index, partition), size) in
            (0..).zip(&cluster.partitions).zip(sizes).filter(|_| self.has_fixed_partitions)
        {
            let written = partition.write_rate.0 * outlook.highest() * grown;
            let readers =
                f64::from(cluster.topic_of(index).consumer_groups) + (partition.state.replicas.len() - 1) as f64;
            let asked = [written, written * readers, written, size];
            let is_too_much =
                |&(resource, asked): &(Resource, f64)| allowed[resource].is_some_and(|most| exceeds(asked / most));
            if let Some((resource, _)) = Resource::ALL.into_iter().zip(asked).find(is_too_much) {
                let name = cluster.partition_name(index);
                return Err(format!(
                    "{name} alone is over the target for a broker's {resource}; add partitions, or choose larger brokers"
                ));
            }
        }
        Ok(())
    }

    fn fewest(&self, start: usize) -> Result<Trial, String> {
        let replicas = total(&self.demand.placement.steady)[Resource::Replicas] as usize;
        let most = if self.has_fixed_partitions { replicas.max(start).min(MOST_BROKERS) } else { MOST_BROKERS };
        if start > most {
            return Err(format!("it takes over {} brokers; choose larger ones", grouped(MOST_BROKERS)));
        }
        let (mut failing, mut count, mut stride) = (start - 1, start, 1);
        let mut best = loop {
            let (strain, why) = match self.trial(count) {
                Ok(trial) if !exceeds(trial.tightest.strain) => break trial,
                Ok(Trial { tightest, .. }) => {
                    (tightest.strain, format!("the {} is over the target", tightest.resource))
                }
                Err(problem) => (1.0, problem.cause),
            };
            if count == most {
                return Err(format!("even with {}, {why}", counted(count, "broker")));
            }
            failing = count;
            stride = if count < FEW_BROKERS { 1 } else { 2 * stride };
            let in_proportion = if count < FEW_BROKERS { 0 } else { (count as f64 * strain.min(2.0)).ceil() as usize };
            count = in_proportion.max(count + stride).min(most);
        };
        while count - failing > 1 {
            let middle = (failing + count) / 2;
            match self.trial(middle) {
                Ok(trial) if !exceeds(trial.tightest.strain) => (best, count) = (trial, middle),
                _ => failing = middle,
            }
        }
        Ok(best)
    }

    fn trial(&self, count: usize) -> Result<Trial, Problem> {
        let layout = (self.layout)(count)?;
        let survey = Survey::of(&layout.cluster, self.kind.max_replicas, self.demand.outlook, self.question.targets);
        let (tightest, partitions_at_risk) = (survey.tightest(), survey.partitions_at_risk());
        let cost = survey.cost(self.kind.price, self.question);
        Ok(Trial { layout, tightest, partitions_at_risk, cost })
    }
}
