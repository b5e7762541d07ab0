//! What the controller records about one partition.

use smallvec::SmallVec;

use super::BrokerIndex;

/// A short list of brokers.
pub(crate) type Brokers = SmallVec<[BrokerIndex; 8]>;

/// Kafka's `PartitionRegistration`, without the epochs. Every list is a subset of `replicas`.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct PartitionState {
    /// The first is the preferred leader. During a move: the target, then the removing replicas.
    pub replicas: Brokers,
    pub isr: Brokers,
    pub leader: Option<BrokerIndex>,
    pub adding: Brokers,
    pub removing: Brokers,
    /// Whether a reassignment is in progress. Before 2.4 even a reorder can be.
    pub moving: bool,
    /// Eligible leader replicas (KIP-966): outside the ISR, yet holding every committed record.
    pub elr: Brokers,
    /// The last leader, remembered only while the ISR is empty.
    pub last_known_leader: Option<BrokerIndex>,
}

/// Every decision starts from a copy, and a derived one would copy each list item by item.
impl Clone for PartitionState {
    fn clone(&self) -> Self {
        let copy = |list: &Brokers| Brokers::from_slice(list);
        Self {
            replicas: copy(&self.replicas),
            isr: copy(&self.isr),
            adding: copy(&self.adding),
            removing: copy(&self.removing),
            elr: copy(&self.elr),
            ..*self
        }
    }
}

impl PartitionState {
    pub fn in_isr(&self, broker: BrokerIndex) -> bool {
        has(&self.isr, broker)
    }

    pub fn is_adding(&self, broker: BrokerIndex) -> bool {
        has(&self.adding, broker)
    }

    /// A new partition: the usable replicas are in sync, and the first of them leads.
    pub fn created(replicas: Brokers, usable: impl Fn(BrokerIndex) -> bool) -> Self {
        let isr: Brokers = replicas.iter().copied().filter(|&broker| usable(broker)).collect();
        Self { leader: isr.first().copied(), isr, replicas, ..Self::default() }
    }

    /// The replica list once any move has completed.
    pub fn target(&self) -> Brokers {
        self.replicas.iter().copied().filter(|broker| !self.removing.contains(broker)).collect()
    }

    /// The replica list if any move were cancelled.
    pub fn original(&self) -> Brokers {
        self.replicas.iter().copied().filter(|broker| !self.adding.contains(broker)).collect()
    }

    pub fn preferred_leader(&self) -> BrokerIndex {
        self.replicas[0]
    }
}

#[expect(clippy::manual_contains, reason = "`contains` is tuned for long slices, and these have three items")]
fn has(list: &[BrokerIndex], broker: BrokerIndex) -> bool {
    list.iter().any(|&member| member == broker)
}
