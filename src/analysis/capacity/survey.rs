//! One cluster held against its capacities and the targets.

use super::outlook::Outlook;
use super::placement::{Aftermath, Placement};
use super::question::{Survive, Targets};
use super::resource::{Amounts, PerResource, Resource, Supply};
use crate::cluster::Cluster;

pub(super) struct Survey<'a> {
    pub placement: Placement<'a>,
    /// By broker.
    pub supply: Vec<PerResource<Supply>>,
    pub broker_losses: Aftermath,
    pub rack_losses: Option<Aftermath>,
    pub outlook: Outlook,
    pub targets: Targets,
}

/// The broker and resource that come closest to what is allowed.
#[derive(Clone, Copy)]
pub(super) struct Tightest {
    pub broker: usize,
    pub resource: Resource,
    /// Its use over its capacity.
    pub share: f64,
    /// Its use over what is allowed.
    pub strain: f64,
}

impl<'a> Survey<'a> {
    pub fn of(cluster: &'a Cluster, max_replicas: Option<u32>, outlook: Outlook, targets: Targets) -> Self {
        let placement = Placement::of(cluster);
        Self {
            supply: cluster.brokers.iter().map(|broker| Supply::of(broker, max_replicas)).collect(),
            broker_losses: placement.broker_losses(),
            rack_losses: placement.rack_losses(),
            placement,
            outlook,
            targets,
        }
    }

    pub fn cluster(&self) -> &'a Cluster {
        self.placement.cluster
    }

    /// The losses that the targets must survive. Surviving a rack includes surviving a broker.
    pub fn target_losses(&self) -> impl Iterator<Item = &Aftermath> {
        let brokers = Some(&self.broker_losses).filter(|_| self.targets.survive >= Survive::Broker);
        brokers.into_iter().chain(self.rack_losses.as_ref().filter(|_| self.targets.survive == Survive::Rack))
    }

    /// The most that each broker carries at the stated write rates, over those losses and none.
    pub fn through_losses(&self) -> Vec<Amounts> {
        let mut most = self.placement.steady.clone();
        for aftermath in self.target_losses() {
            for (most, worst) in most.iter_mut().zip(&aftermath.worst) {
                *most = worst.map_or(*most, |(amounts, _)| most.max(amounts));
            }
        }
        most
    }

    /// What the targets are held against: `amounts` at the horizon's peak, with retention full.
    pub fn at_horizon(&self, amounts: &[Amounts]) -> Vec<Amounts> {
        let grown = self.outlook.grown(self.targets.horizon);
        let to_come = |(amounts, space): (&Amounts, f64)| {
            let mut amounts = amounts.at_load(self.outlook.highest() * grown);
            amounts[Resource::DiskSpace] = amounts[Resource::DiskSpace].max(space);
            amounts
        };
        amounts.iter().zip(self.outlook.space_at_retention(&self.placement, grown)).map(to_come).collect()
    }

    /// The first of the brokers that use most of one resource, and its share. `None` if none has a capacity.
    pub fn fullest(&self, resource: Resource, used: impl IntoIterator<Item = f64>) -> Option<(usize, f64)> {
        let shares = used.into_iter().zip(&self.supply).map(|(used, supply)| Some(used / supply[resource].capacity?));
        let known = shares.enumerate().filter_map(|(broker, share)| Some((broker, share?)));
        known.reduce(|most, next| if next.1 > most.1 * (1.0 + 1e-9) { next } else { most })
    }

    /// The targets are met if its strain is at most 1.
    pub fn tightest(&self) -> Tightest {
        let demand = self.at_horizon(&self.through_losses());
        let tightest_of = |resource: Resource| {
            let (broker, share) = self.fullest(resource, demand.iter().map(|amounts| amounts[resource]))?;
            Some(Tightest { broker, resource, share, strain: share / resource.allowance(self.targets.utilisation) })
        };
        let all = Resource::ALL.into_iter().rev().filter_map(tightest_of);
        all.max_by(|a, b| a.strain.total_cmp(&b.strain)).expect("every broker has a network")
    }

    /// The most partitions that one of the target's losses takes offline or under min ISR.
    pub fn partitions_at_risk(&self) -> usize {
        self.target_losses().flat_map(|aftermath| &aftermath.losses).map(|(_, damage)| damage.len()).max().unwrap_or(0)
    }

    /// Whether the cluster says how much of a resource is used. Replicas are always counted.
    pub fn states_load(&self, resource: Resource) -> bool {
        let uses = |resource| self.placement.steady.iter().any(|amounts| amounts[resource] > 0.0);
        resource == Resource::Replicas
            || uses(Resource::NetworkIn)
            || (resource == Resource::DiskSpace && uses(resource))
    }

    /// The resources whose capacity is not stated on every broker, or whose load is not.
    pub fn unknown(&self) -> Vec<Resource> {
        let is_known = |&resource: &Resource| {
            self.states_load(resource) && self.supply.iter().all(|supply| supply[resource].is_stated())
        };
        Resource::ALL.into_iter().filter(|resource| !is_known(resource)).collect()
    }
}

pub(super) fn total(amounts: &[Amounts]) -> Amounts {
    Amounts::from_fn(|resource| amounts.iter().map(|amounts| amounts[resource]).sum())
}
