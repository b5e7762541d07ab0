//! Single happenings in the cluster that a finding may need to tell of.

use crate::cluster::{BrokerIndex, DirIndex, PartitionIndex};
use crate::controller::Election;
use crate::units::Time;

#[derive(Clone, Debug)]
pub(crate) enum Incident {
    Crashed {
        broker: BrokerIndex,
        noticed_after: Time,
    },
    /// `took` is `None` if the broker states no rate at which logs are read.
    Recovered {
        broker: BrokerIndex,
        bytes: f64,
        took: Option<Time>,
    },
    DataLost {
        partition: PartitionIndex,
        leader: BrokerIndex,
        election: Election,
        bytes: f64,
    },
    DirFailed {
        broker: BrokerIndex,
        dir: DirIndex,
        full: bool,
        halted: bool,
        replicas: usize,
    },
    /// A replica was removed from a broker that was down.
    Stray {
        broker: BrokerIndex,
        bytes: f64,
    },
    AutoRebalanced {
        partitions: usize,
    },
}
