//! Which new brokers replace which leaving ones.
//!
//! Empty brokers replace those that leave their rack, if they are at least as many. Those left over
//! in other racks do likewise. Fewer new brokers are a smaller cluster, whose load all must share.

use std::collections::BTreeMap;

use super::layout::{Layout, Role};
use crate::cluster::BrokerIndex;

/// Who takes one leaving broker's replicas.
pub(super) struct Heirs {
    /// Its own replacement, where there is exactly one for each broker that leaves.
    pub own: Option<BrokerIndex>,
    pub all: Vec<BrokerIndex>,
}

impl Layout<'_> {
    /// By leaving broker.
    pub fn heirs(&self) -> BTreeMap<BrokerIndex, Heirs> {
        let mut by_rack = vec![(Vec::new(), Vec::new()); self.racks.len()];
        for (broker, site) in (0..).zip(&self.sites) {
            match (site.role, site.is_empty) {
                (Role::Leaving, false) => by_rack[site.rack].0.push(broker),
                (Role::Member, true) => by_rack[site.rack].1.push(broker),
                _ => {}
            }
        }
        let (mut groups, mut across_racks) = (Vec::new(), (Vec::new(), Vec::new()));
        for (leaving, new) in by_rack {
            if leaving.is_empty() || new.is_empty() {
                across_racks.0.extend(leaving);
                across_racks.1.extend(new);
            } else {
                groups.push((leaving, new));
            }
        }
        groups.push(across_racks);
        let mut heirs = BTreeMap::new();
        for (leaving, new) in groups.iter().filter(|(leaving, new)| new.len() >= leaving.len()) {
            for (&old, &own) in leaving.iter().zip(new) {
                heirs.insert(old, Heirs { own: (new.len() == leaving.len()).then_some(own), all: new.clone() });
            }
        }
        heirs
    }
}
