//! Single happenings that a finding may need to tell of. A `step` is its position in the scenario.

use crate::cluster::{BrokerIndex, DirIndex, PartitionIndex};
use crate::controller::Election;
use crate::input::Problem;
use crate::scenario::Throttle;
use crate::units::{Rate, Time};

#[derive(Clone, Debug)]
pub(crate) enum Incident {
    Refused {
        step: usize,
        problem: Problem,
    },
    /// The step went ahead, but did less than it was asked to.
    Incomplete {
        step: usize,
        problem: Problem,
    },
    /// A rule of this release changed how the step went.
    ReleaseRule {
        step: usize,
        problem: Problem,
    },
    MovesStarted {
        step: usize,
        summary: Box<MoveSummary>,
    },
    /// A paced step has submitted its moves or elections in this many rounds.
    Paced {
        step: usize,
        rounds: usize,
    },
    /// A rolling restart's gate kept the next broker waiting.
    GateHeld {
        step: usize,
        waited: Time,
    },
    /// This many replica lists were reordered.
    Demoted {
        step: usize,
        partitions: usize,
    },
    RandomFailure {
        step: usize,
        broker: BrokerIndex,
        wiped: bool,
    },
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

/// What a plan asked for, judged when it was submitted.
#[derive(Clone, Debug, Default)]
pub(crate) struct MoveSummary {
    /// New replicas, and copies between log directories.
    pub copies: usize,
    pub bytes: f64,
    /// The most of those that one broker sends or receives.
    pub busiest_bytes: f64,
    pub throttle: Option<Throttle>,
    pub between_dirs: Vec<PartitionIndex>,
    /// Copied from a topic that is tiered, or compacted.
    pub tiered: Vec<PartitionIndex>,
    pub compacted: Vec<PartitionIndex>,
    /// Busy partitions that gain no replica and are throttled all the same.
    pub unmoved: Vec<PartitionIndex>,
    /// The leader of moving partitions that loses most quota to those, and how much.
    pub unmoved_charge: Option<(BrokerIndex, Rate)>,
}
