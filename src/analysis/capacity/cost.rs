//! What a cluster costs in a month of 30 days, at the mean load of the horizon, for which it is sized.

use std::collections::BTreeMap;

use serde::Serialize;

use super::question::Question;
use super::resource::Resource;
use super::survey::Survey;
use crate::cluster::unknown::Fact;
use crate::units::{Bytes, Time};

const MONTH: Time = Time::DAY.times(30);

/// Money is in whatever currency the prices were. A part whose price or traffic is unknown is `None`.
#[derive(Clone, Serialize)]
pub(crate) struct Cost {
    /// The date of the traffic.
    #[serde(rename = "at_s")]
    pub at: Time,
    pub cross_rack_replication_bytes: Bytes,
    /// Producers and consumers, taken to be spread evenly over the racks.
    pub cross_rack_client_bytes: Bytes,
    pub brokers: Option<f64>,
    pub cross_rack: Option<f64>,
    /// The sum of the parts that are known, if the brokers' is.
    pub total: Option<f64>,
}

impl Survey<'_> {
    pub fn cost(&self, broker_price: Option<f64>, question: &Question) -> Cost {
        let load = self.outlook.mean * self.outlook.grown(self.targets.horizon);
        let [replication, clients] =
            self.cross_rack_rates(question.fetch_from_follower).map(|rate| rate * load * MONTH.seconds());
        let in_cents = |money: f64| (money * 100.0).round() / 100.0;
        let brokers = broker_price.map(|price| in_cents(price * self.supply.len() as f64));
        let is_known = self.knows_load(Resource::NetworkOut) && !self.gaps.has(Fact::Rack);
        let cross_rack =
            question.cross_rack_price.filter(|_| is_known).map(|price| in_cents(price * (replication + clients) / 1e9));
        Cost {
            at: self.targets.horizon,
            cross_rack_replication_bytes: Bytes::nearest(replication),
            cross_rack_client_bytes: Bytes::nearest(clients),
            brokers,
            cross_rack,
            total: brokers.map(|brokers| in_cents(brokers + cross_rack.unwrap_or(0.0))),
        }
    }

    /// Of replication, and of clients. A broker with no rack is not across from anything.
    fn cross_rack_rates(&self, fetch_from_follower: bool) -> [f64; 2] {
        let cluster = self.cluster();
        let mut numbers: BTreeMap<&str, usize> = BTreeMap::new();
        let mut number = |rack| {
            let next = numbers.len();
            *numbers.entry(rack).or_insert(next)
        };
        let racks: Vec<Option<usize>> =
            cluster.brokers.iter().map(|broker| broker.rack.as_deref().map(&mut number)).collect();
        let elsewhere = |near: usize| 1.0 - near as f64 / numbers.len() as f64;
        let (mut replication, mut clients, mut held) = (0.0, 0.0, Vec::new());
        for partition in &cluster.partitions {
            let Some(home) = partition.state.leader.and_then(|leader| racks[usize::from(leader)]) else { continue };
            held.clear();
            held.extend(partition.state.replicas.iter().filter_map(|&broker| racks[usize::from(broker)]));
            replication += partition.write_rate.0 * held.iter().filter(|&&rack| rack != home).count() as f64;
            held.sort_unstable();
            held.dedup();
            let groups = f64::from(cluster.topics[partition.topic as usize].consumer_groups);
            let read = groups * elsewhere(if fetch_from_follower { held.len() } else { 1 });
            clients += partition.write_rate.0 * (elsewhere(1) + read);
        }
        [replication, clients]
    }
}
