//! What is asked of a policy, and how a policy says no.

use crate::cluster::{BrokerId, BrokerIndex, Cluster};
use crate::input::{InputError, Problem};
use crate::units::Bytes;

/// What a plan must achieve and may spend. The default asks only for the policy's own goals.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// Brokers that must end with no replicas. They may be down.
    pub remove: Vec<BrokerId>,
    /// The number of replicas that every partition in scope must end with.
    pub replication_factor: Option<usize>,
    /// The only topics that may change, as in Kafka's topics-to-move file. `None` means all.
    pub topics: Option<Vec<String>>,
    /// Topics that must not change.
    pub exclude_topics: Vec<String>,
    /// The most bytes that the plan may copy.
    pub max_bytes: Option<Bytes>,
    /// The most replicas that the plan may copy. Reordering a replica list copies none.
    pub max_moves: Option<usize>,
    /// Kafka's `--broker-list`, for `kafka-generate` alone. `None` means all running brokers.
    pub broker_list: Option<Vec<BrokerId>>,
    /// Kafka's `--disable-rack-aware`, for `kafka-generate` alone.
    pub disable_rack_aware: bool,
    /// The same cluster, request and seed give the same plan.
    pub seed: u64,
}

impl Request {
    /// The brokers to remove.
    pub(crate) fn leaving(&self, cluster: &Cluster) -> Result<Vec<BrokerIndex>, Refusal> {
        Ok(self.remove.iter().map(|&id| cluster.find_broker(id)).collect::<Result<_, _>>()?)
    }

    pub(super) fn refuse_generate_options(&self) -> Result<(), Refusal> {
        if self.broker_list.is_some() {
            let remedy = "name the brokers to remove instead, or use that policy";
            return Err(Refusal::new("only the policy kafka-generate takes a broker list", remedy));
        }
        if self.disable_rack_aware {
            let remedy = "use that policy, or take the racks out of the cluster file";
            return Err(Refusal::new("only the policy kafka-generate can disregard racks", remedy));
        }
        Ok(())
    }

    /// Refuses if a leaving broker holds a topic that may not change.
    pub(super) fn check_removal(&self, cluster: &Cluster, in_scope: &[bool]) -> Result<(), Refusal> {
        let leaving = self.leaving(cluster)?;
        for partition in cluster.partition_indexes().filter(|&at| !in_scope[cluster.partition(at).topic as usize]) {
            if let Some(broker) =
                cluster.partition(partition).state.target().into_iter().find(|held| leaving.contains(held))
            {
                let (id, name) = (cluster.broker(broker).id, cluster.partition_name(partition));
                return Err(Refusal::new(
                    format!("broker {id} cannot be emptied: it holds {name}, whose topic may not change"),
                    "let the topic move, or keep the broker",
                ));
            }
        }
        Ok(())
    }

    /// For each topic, whether it may change.
    pub(crate) fn scope(&self, cluster: &Cluster) -> Result<Vec<bool>, Refusal> {
        let mut in_scope = vec![self.topics.is_none(); cluster.topics.len()];
        for name in self.topics.iter().flatten() {
            in_scope[cluster.find_topic(name)? as usize] = true;
        }
        for name in &self.exclude_topics {
            in_scope[cluster.find_topic(name)? as usize] = false;
        }
        Ok(in_scope)
    }
}

/// Why a policy gives no plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {remedy}")]
pub struct Refusal {
    cause: String,
    remedy: String,
}

impl Refusal {
    /// A refusal. Both parts are clauses in lower case, without a full stop.
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    /// What stands in the way.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        &self.remedy
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::new(problem.cause, problem.remedy)
    }
}

impl From<Refusal> for InputError {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.cause, refusal.remedy)
    }
}
