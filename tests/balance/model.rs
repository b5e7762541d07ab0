//! A plain model of a cluster. It makes test inputs and checks plans, and shares no code with the planner.

use std::collections::{BTreeMap, BTreeSet};

use brokersim::balance::{Refusal, Request, policy};
use brokersim::{Cluster, Plan};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

pub const GB: u64 = 1_000_000_000;

#[derive(Clone, Debug)]
pub struct Broker {
    pub id: u32,
    pub rack: u32,
    pub disk: Option<u64>,
    pub network: u64,
    pub up: bool,
}

#[derive(Clone, Debug)]
pub struct Partition {
    pub topic: String,
    pub number: u32,
    pub replicas: Vec<u32>,
    pub size: u64,
    pub write_rate: u64,
}

#[derive(Clone, Debug)]
pub struct Model {
    /// Each is at the position of its id.
    pub brokers: Vec<Broker>,
    pub partitions: Vec<Partition>,
}

pub fn request(fill: impl FnOnce(&mut Request)) -> Request {
    let mut request = Request::default();
    fill(&mut request);
    request
}

pub fn random(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn lognormal(random: &mut ChaCha8Rng, sigma: f64) -> f64 {
    libm::exp(sigma * ((0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0))
}

impl Model {
    /// One empty broker in each of these racks.
    pub fn new(racks: impl IntoIterator<Item = u32>) -> Self {
        let broker = |(id, rack)| Broker { id, rack, disk: None, network: GB, up: true };
        Self { brokers: (0..).zip(racks).map(broker).collect(), partitions: Vec::new() }
    }

    /// Adds a topic whose partitions have these replicas and sizes in GB.
    pub fn topic(mut self, name: &str, partitions: &[(&[u32], u64)]) -> Self {
        self.partitions.extend((0..).zip(partitions).map(|(number, &(replicas, size))| Partition {
            topic: name.into(),
            number,
            replicas: replicas.to_vec(),
            size: size * GB,
            write_rate: size * 1000,
        }));
        self
    }

    /// Scatters `count` partitions over the first `used` brokers, each across as many racks as it
    /// can. Sizes are lognormal, and write rates are drawn apart from them.
    pub fn scatter(mut self, used: u32, count: usize, factors: &[usize], random: &mut ChaCha8Rng) -> Self {
        while self.partitions.len() < count {
            let topic = format!("t{}", self.partitions.len());
            let factor = *factors.choose(random).unwrap();
            let (size, write_rate) = (1e9 * lognormal(random, 1.0), 1e5 * lognormal(random, 1.0));
            for number in 0..(*[3, 6, 12, 24, 48].choose(random).unwrap()).min(count - self.partitions.len()) as u32 {
                let mut brokers: Vec<u32> = (0..used).collect();
                brokers.shuffle(random);
                let mut seen = BTreeSet::new();
                let (first_of_rack, rest): (Vec<u32>, Vec<u32>) =
                    brokers.iter().partition(|&&id| seen.insert(self.rack(id)));
                self.partitions.push(Partition {
                    topic: topic.clone(),
                    number,
                    replicas: first_of_rack.into_iter().chain(rest).take(factor).collect(),
                    size: (size * lognormal(random, 0.5)) as u64,
                    write_rate: (write_rate * lognormal(random, 0.5)) as u64,
                });
            }
        }
        self
    }

    /// The cluster file. Its logs are compacted, so they keep their sizes.
    pub fn json(&self) -> Value {
        let brokers = self.brokers.iter().map(|broker| {
            json!({"id": broker.id, "rack": format!("r{}", broker.rack), "disk": broker.disk, "network": broker.network,
                   "state": if broker.up { "up" } else { "down" }})
        });
        let partition = |partition: &Partition| {
            let isr: Vec<_> = partition.replicas.iter().filter(|&&id| self.brokers[id as usize].up).collect();
            json!({"partition": partition.number, "replicas": partition.replicas, "leader": isr.first(), "isr": isr,
                   "size": partition.size, "write_rate": partition.write_rate})
        };
        let topics = (self.partitions.chunk_by(|a, b| a.topic == b.topic))
            .map(|topic| json!({"name": topic[0].topic, "partitions": Vec::from_iter(topic.iter().map(partition))}));
        json!({"brokers": Vec::from_iter(brokers), "topics": Vec::from_iter(topics),
               "config": {"log.cleanup.policy": "compact"}})
    }

    pub fn plan(&self, name: &str, request: &Request) -> Result<Plan, Refusal> {
        policy(name).unwrap().plan(&Cluster::from_json(&self.json().to_string()).unwrap(), request)
    }

    /// The cluster after the policy's plan, which must pass [`Model::check`].
    #[track_caller]
    pub fn planned(&self, name: &str, request: &Request) -> Self {
        let after = self.after(&self.plan(name, request).unwrap());
        self.check(&after, request);
        after
    }

    /// The cluster after a plan, which must be one that Kafka's tool takes and list only changes.
    pub fn after(&self, plan: &Plan) -> Self {
        let mut entries: BTreeMap<_, _> =
            plan.partitions.iter().map(|entry| ((entry.topic.clone(), entry.partition), &entry.replicas)).collect();
        assert_eq!(entries.len(), plan.partitions.len(), "a partition is listed twice");
        let mut after = self.clone();
        for partition in &mut after.partitions {
            if let Some(replicas) = entries.remove(&(partition.topic.clone(), partition.number)) {
                assert_ne!(*replicas, partition.replicas, "an unchanged partition is listed");
                assert_eq!(BTreeSet::from_iter(replicas).len(), replicas.len(), "a broker is listed twice");
                partition.replicas = replicas.clone();
            }
        }
        assert!(entries.is_empty(), "unknown partitions: {entries:?}");
        after
    }

    /// The hard constraints of every policy but the baseline.
    pub fn check(&self, after: &Self, request: &Request) {
        let receives = |broker: &&Broker| broker.up && !request.remove.contains(&broker.id);
        let open_racks: BTreeSet<u32> = self.brokers.iter().filter(receives).map(|broker| broker.rack).collect();
        let (mut peaks, ends) = (self.sums(|partition| partition.size), after.sums(|partition| partition.size));
        for (old, new) in self.partitions.iter().zip(&after.partitions) {
            if request.exclude_topics.contains(&old.topic) {
                assert_eq!(new.replicas, old.replicas, "an excluded topic changed");
                continue;
            }
            assert_eq!(new.replicas.len(), request.replication_factor.unwrap_or(old.replicas.len()), "{new:?}");
            assert!(new.replicas.iter().all(|id| !request.remove.contains(id)), "{new:?} is on a leaving broker");
            let kept_spread = self.racks_of(old).min(new.replicas.len()).min(open_racks.len());
            assert!(self.racks_of(new) >= kept_spread, "{old:?} lost rack spread as {new:?}");
            for &id in new.replicas.iter().filter(|id| !old.replicas.contains(id)) {
                let broker = &self.brokers[id as usize];
                peaks[id as usize] += new.size;
                assert!(broker.up, "{new:?} goes to a stopped broker");
                assert!(
                    broker.disk.is_none_or(
                        |disk| peaks[id as usize] <= disk * 95 / 100 && ends[id as usize] <= disk * 85 / 100 + 1
                    ),
                    "{broker:?} overfills"
                );
            }
        }
        assert!(request.max_bytes.is_none_or(|most| self.copied(after, |partition| partition.size) <= most.0));
        assert!(request.max_moves.is_none_or(|most| self.copied(after, |_| 1) <= most as u64));
    }

    fn rack(&self, id: u32) -> u32 {
        self.brokers[id as usize].rack
    }

    pub fn racks_of(&self, partition: &Partition) -> usize {
        partition.replicas.iter().map(|&id| self.rack(id)).collect::<BTreeSet<_>>().len()
    }

    /// The sum of `weight` over the replicas that `after` has and this cluster lacks.
    pub fn copied(&self, after: &Self, weight: impl Fn(&Partition) -> u64) -> u64 {
        let new = |(old, new): (&Partition, &Partition)| {
            weight(old) * new.replicas.iter().filter(|id| !old.replicas.contains(id)).count() as u64
        };
        self.partitions.iter().zip(&after.partitions).map(new).sum()
    }

    /// For each broker, the sum of `weight` over its replicas.
    pub fn sums(&self, weight: impl Fn(&Partition) -> u64) -> Vec<u64> {
        self.sums_of_first(usize::MAX, weight)
    }

    /// For each broker, the sum of `weight` over the partitions that prefer it as leader.
    pub fn led(&self, weight: impl Fn(&Partition) -> u64) -> Vec<u64> {
        self.sums_of_first(1, weight)
    }

    fn sums_of_first(&self, replicas: usize, weight: impl Fn(&Partition) -> u64) -> Vec<u64> {
        let mut sums = vec![0; self.brokers.len()];
        for partition in &self.partitions {
            partition.replicas.iter().take(replicas).for_each(|&id| sums[id as usize] += weight(partition));
        }
        sums
    }

    pub fn topics(&self) -> BTreeSet<&str> {
        self.partitions.iter().map(|partition| partition.topic.as_str()).collect()
    }
}

/// The largest over the mean.
pub fn skew(loads: &[u64]) -> f64 {
    *loads.iter().max().unwrap() as f64 * loads.len() as f64 / loads.iter().sum::<u64>() as f64
}

/// The largest less the smallest.
pub fn range(loads: &[u64]) -> u64 {
    loads.iter().max().unwrap() - loads.iter().min().unwrap()
}
