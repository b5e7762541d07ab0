//! Each broker's use and headroom: now, at peak, with retention full, and after a loss.

use std::cmp::Reverse;

use serde::Serialize;

use super::placement::{Aftermath, Damage, Held};
use super::resource::{Amounts, PerResource, Reading, Resource, Status};
use super::survey::{Survey, total};
use crate::cluster::unknown::Fact;
use crate::cluster::{BrokerId, PartitionIndex};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Condition {
    Now,
    /// Once the stated write rates have filled every retention period.
    FullRetention,
    Peak,
    BrokerLost,
    RackLost,
}

/// The cluster in one condition.
#[derive(Serialize)]
pub(crate) struct Usage {
    pub condition: Condition,
    /// On the stated write rates.
    pub load_factor: f64,
    pub fullest: PerResource<Fullest>,
    /// After a loss, each has the most that any one loss asks of it.
    pub brokers: Vec<BrokerUsage>,
}

#[derive(Serialize)]
pub(crate) struct BrokerUsage {
    pub id: BrokerId,
    pub rack: Option<String>,
    /// The loss that raises its outgoing traffic most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst_loss: Option<String>,
    /// The fullest of several, whose share is that of the disk space.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_dir: Option<String>,
    #[serde(flatten)]
    pub readings: PerResource<Reading>,
}

/// The broker that uses the largest share of a resource, or with no capacities the most of it.
#[derive(Serialize)]
pub(crate) struct Fullest {
    pub broker: BrokerId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worst_loss: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_dir: Option<String>,
    /// Its status is the worst of any broker's.
    #[serde(flatten)]
    pub reading: Reading,
    /// The rule of thumb: the cluster's total, shared equally by the running brokers.
    pub even_load: f64,
}

/// The partitions that one loss takes offline, and the others that it takes under min ISR.
#[derive(Serialize)]
pub(crate) struct Harm {
    /// `broker 3` or `rack a`; `nothing` for the cluster as it is.
    pub lost: String,
    pub offline: Vec<String>,
    pub under_min_isr: Vec<String>,
}

/// A broker's position, what it carries, and after which loss.
type Carried<'a> = (usize, Amounts, Option<&'a str>);

impl Condition {
    /// Whether a resource's use can differ in this condition from its use now.
    pub fn changes(self, resource: Resource) -> bool {
        match self {
            Self::Now => true,
            Self::FullRetention => resource == Resource::DiskSpace,
            Self::Peak | Self::BrokerLost | Self::RackLost => resource.is_traffic(),
        }
    }
}

impl Survey<'_> {
    /// The conditions that are known, and in which some broker is left.
    pub fn conditions(&self) -> Vec<Usage> {
        let (steady, held) = (&self.placement.steady, self.placement.held_now());
        let whole = |condition, factor: f64, held: &[Held]| {
            let mut amounts = steady.clone();
            amounts.iter_mut().zip(held).for_each(|(amounts, held)| amounts[Resource::DiskSpace] = held.bytes);
            let carried = amounts.iter().enumerate().map(|(broker, amounts)| (broker, amounts.at_load(factor), None));
            self.usage(condition, factor, carried.collect(), held, total(&amounts), 0)
        };
        let conditions = [
            whole(Condition::Now, 1.0, &held),
            whole(Condition::FullRetention, 1.0, &self.outlook.space_at_retention(&self.placement, 1.0)),
            self.outlook.peak.and_then(|peak| whole(Condition::Peak, peak, &held)),
            self.after(Condition::BrokerLost, &self.broker_losses, &held),
            self.rack_losses.as_ref().and_then(|losses| self.after(Condition::RackLost, losses, &held)),
        ];
        conditions.into_iter().flatten().collect()
    }

    fn after(&self, condition: Condition, aftermath: &Aftermath, held: &[Held]) -> Option<Usage> {
        let factor = self.outlook.highest();
        let carried = aftermath.worst.iter().enumerate().filter_map(|(broker, worst)| {
            worst.map(|(amounts, loss)| (broker, amounts.at_load(factor), Some(aftermath.losses[loss].0.name.as_str())))
        });
        let lost = aftermath.losses.iter().map(|(loss, _)| loss.brokers.len()).max()?;
        self.usage(condition, factor, carried.collect(), held, total(&self.placement.steady), lost)
    }

    fn usage(
        &self,
        condition: Condition,
        factor: f64,
        carried: Vec<Carried>,
        held: &[Held],
        total: Amounts,
        lost: usize,
    ) -> Option<Usage> {
        let knows_loss = condition != Condition::RackLost || !self.gaps.has(Fact::Rack);
        let broker_usage = |(position, amounts, loss): Carried| BrokerUsage {
            id: self.cluster().brokers[position].id,
            rack: self.cluster().brokers[position].rack.clone(),
            worst_loss: loss.map(String::from),
            log_dir: self.dir_path(position, held[position].fullest_dir.map(|(dir, _)| dir)),
            readings: PerResource::from_fn(|resource| {
                let allowance = resource.allowance(self.targets.utilisation);
                let dir = held[position].fullest_dir.filter(|_| resource == Resource::DiskSpace);
                let (used, is_known) = (amounts[resource].max(0.0), knows_loss && self.knows_load(resource));
                self.supply[position][resource].read(used, dir.map(|(_, share)| share), allowance, is_known)
            }),
        };
        let brokers: Vec<BrokerUsage> = carried.into_iter().map(broker_usage).collect();
        let running = self.cluster().broker_indexes().filter(|&broker| self.placement.is_up(broker)).count();
        let sharing =
            |resource: Resource| if resource.is_traffic() { (running - lost).max(1) } else { self.supply.len() };
        let even_load = |resource| (total.at_load(factor)[resource] / sharing(resource) as f64).round();
        (!brokers.is_empty()).then(|| Usage {
            condition,
            load_factor: factor,
            fullest: PerResource::from_fn(|resource| fullest(&brokers, resource, even_load(resource))),
            brokers,
        })
    }

    /// The losses that do any harm, the worst first.
    pub fn harms(&self, aftermath: &Aftermath) -> Vec<Harm> {
        let harmful = aftermath.losses.iter().filter(|(_, damage)| damage.len() > 0);
        let mut harms: Vec<Harm> = harmful.map(|(loss, damage)| self.harm(&loss.name, damage)).collect();
        harms.sort_by_key(|harm| Reverse((harm.offline.len(), harm.under_min_isr.len())));
        harms
    }

    pub fn harm(&self, lost: &str, damage: &Damage) -> Harm {
        let names = |some: &[PartitionIndex]| some.iter().map(|&index| self.cluster().partition_name(index)).collect();
        Harm { lost: lost.into(), offline: names(&damage.offline), under_min_isr: names(&damage.under_min_isr) }
    }
}

fn fullest(brokers: &[BrokerUsage], resource: Resource, even_load: f64) -> Fullest {
    let order = |a: &&BrokerUsage, b: &&BrokerUsage| {
        let (a, b) = (a.readings[resource], b.readings[resource]);
        a.share.unwrap_or(-1.0).total_cmp(&b.share.unwrap_or(-1.0)).then(a.used.total_cmp(&b.used))
    };
    let broker = brokers.iter().rev().max_by(order).expect("a condition has brokers");
    let status = brokers.iter().map(|broker| broker.readings[resource].status).fold(Status::Ok, Status::max);
    Fullest {
        broker: broker.id,
        worst_loss: broker.worst_loss.clone().filter(|_| resource == Resource::NetworkOut),
        log_dir: broker.log_dir.clone().filter(|_| resource == Resource::DiskSpace),
        reading: Reading { status, ..broker.readings[resource] },
        even_load,
    }
}
