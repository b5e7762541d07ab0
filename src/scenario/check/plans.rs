//! Checks the steps that take a plan, a policy or an election file.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Checker, Fault};
use crate::balance::{Measure, Request};
use crate::cluster::plan::{Plan, TopicPartition};
use crate::cluster::{Cluster, Presence};
use crate::input::{Problem, TextOr};
use crate::kafka_io::plan::{PlanFile, check_election, check_fresh, read_election, read_plan};
use crate::scenario::file::{
    BalancerEntry, ElectEntry, LogDirMove, MoveLogDirsEntry, Partitions, Planning, ReassignEntry, RebalanceEntry,
};
use crate::scenario::{Action, Elect, Execution, Pace, Planner, Rebalance, Service};
use crate::units::counted;

impl Checker<'_> {
    pub(super) fn elect(&mut self, entry: ElectEntry) -> Result<Action, Fault> {
        let partitions = entry
            .partitions
            .map(|given| self.election(given).map_err(|fault| fault.under("partitions")))
            .transpose()?;
        Ok(Action::Elect(Elect { kind: entry.kind, partitions, pace: entry.pace }))
    }

    fn election(&mut self, given: Partitions) -> Result<Vec<TopicPartition>, Fault> {
        let cluster = &self.cluster;
        let known = |list: Vec<TopicPartition>| {
            for (at, one) in list.iter().enumerate() {
                cluster.find_partition(&one.topic, one.partition).map_err(|problem| problem.under(at))?;
            }
            Ok::<_, Problem>(list)
        };
        let known_in_file = |list| known(list).map_err(|problem| problem.under("partitions"));
        Ok(match given {
            Partitions::List(entries) => known(check_election(entries)?)?,
            Partitions::Inline(file) => known_in_file(file.check()?)?,
            Partitions::Path(path) => read_election(&self.files.read(&path)?, known_in_file)?,
        })
    }

    fn plan(&mut self, given: TextOr<PlanFile>) -> Result<Arc<Plan>, Fault> {
        let known = |plan| {
            let plan = known_plan(&self.cluster, plan)?;
            // Where replicas are after an earlier move is not known before the run.
            if self.replicas_changed { Ok(plan) } else { check_fresh(&plan, &self.cluster).map(|()| plan) }
        };
        Ok(match given {
            TextOr::Object(inline) => known(inline.check()?)?,
            TextOr::Text(path) => read_plan(&self.files.read(&path)?, known)?,
        })
    }

    pub(super) fn optional_plan(&mut self, given: Option<TextOr<PlanFile>>) -> Result<Option<Arc<Plan>>, Fault> {
        given.map(|given| self.plan(given).map_err(|fault| fault.under("plan"))).transpose()
    }

    pub(super) fn reassign(&mut self, entry: ReassignEntry) -> Result<Action, Fault> {
        let ReassignEntry { plan, throttle, log_dir_throttle, pace, direct: is_direct } = entry;
        is_direct.then(|| self.require_requests()).transpose().map_err(|problem| problem.under("direct"))?;
        if matches!(pace, Some(TextOr::Object(Pace { elections: Some(_), .. }))) {
            let problem = Problem::new("a `reassign` step elects no leader", "give a `pace` to an `elect` step");
            return Err(problem.under("pace/elections").into());
        }
        let pace = Pace::of(pace)?;
        let plan = self.plan(plan).map_err(|fault| fault.under("plan"))?;
        self.replicas_changed = true;
        Ok(Action::Reassign { plan, execution: Execution { throttle, log_dir_throttle, pace, is_direct } })
    }

    fn require_requests(&self) -> Result<(), Problem> {
        let cause = || format!("{} takes no request to move or cancel", self.cluster.release);
        let refusal = || Problem::new(cause(), "use a plain `reassign` step, which goes through ZooKeeper");
        self.cluster.rules.incremental_reassignment.then_some(()).ok_or_else(refusal)
    }

    pub(super) fn cancel_moves(&mut self, given: Partitions) -> Result<Action, Fault> {
        self.require_requests()?;
        self.election(given).map(Action::CancelDirectly)
    }

    pub(super) fn move_log_dirs(&self, entry: MoveLogDirsEntry) -> Result<Action, Problem> {
        let broker = self.broker(entry.broker).map_err(|problem| problem.under("broker"))?;
        let mut partitions = BTreeMap::new();
        for (at, LogDirMove { topic, partition, path }) in entry.partitions.into_iter().enumerate() {
            let here = |problem: Problem| problem.under(format!("partitions/{at}"));
            self.cluster.find_partition(&topic, partition).map_err(here)?;
            let dir = self.cluster.broker(broker).find_log_dir(&path).map_err(|problem| here(problem.under("path")))?;
            if partitions.insert(TopicPartition { topic, partition }, dir).is_some() {
                return Err(here(Problem::new("this partition is listed twice", "keep one entry")));
            }
        }
        Ok(Action::MoveLogDirs { broker, partitions: partitions.into_iter().collect() })
    }

    pub(super) fn rebalance(&mut self, entry: RebalanceEntry) -> Result<Action, Fault> {
        if entry.brokers.is_some() {
            return Err(Problem::new(
                "a rebalance uses every running broker",
                "to empty brokers, use the step `decommission`",
            )
            .under("brokers")
            .into());
        }
        self.planned(entry.into(), "balanced").map(Action::Rebalance)
    }

    pub(super) fn balancer(&mut self, entry: BalancerEntry) -> Result<Action, Fault> {
        let of_all = entry.threshold.into_iter().flat_map(|skew| Measure::ALL.map(|measure| (measure, skew)));
        let service = Service {
            every: entry.every,
            duration: entry.duration,
            thresholds: of_all.chain(entry.thresholds.clone()).collect(),
            budget: entry.budget,
            grace: entry.grace.unwrap_or(Service::GRACE),
            heals: entry.heal,
            exact: self.exact,
        };
        service.check()?;
        let rebalance = self.planned(entry.into(), "balanced")?;
        Ok(Action::Rebalance(Rebalance { service: Some(Arc::new(service)), ..rebalance }))
    }

    pub(super) fn decommission(&mut self, entry: RebalanceEntry) -> Result<Action, Fault> {
        let missing = || Problem::new("the key `brokers` is missing", "list the brokers that leave");
        let (ids, entry) = (entry.brokers.clone().ok_or_else(missing)?, Planning::from(entry));
        let leaving = self.brokers(&ids).map_err(|problem| problem.under("brokers"))?;
        let (cluster, staying) = (&self.cluster, self.cluster.brokers.len() - leaving.len());
        // Dead brokers are emptied as far as they can be.
        let is_demand = !self.replicas_changed && leaving.iter().any(|&at| cluster.broker(at).presence == Presence::Up);
        let factor = |index| entry.replication_factor.unwrap_or_else(|| cluster.partition(index).state.target().len());
        if let Some(index) = cluster.partition_indexes().find(|&index| factor(index) > staying).filter(|_| is_demand) {
            let (name, replicas) = (cluster.partition_name(index), counted(factor(index), "replica"));
            let cause = format!("{name} needs {replicas}, and only {} would be left", counted(staying, "broker"));
            return Err(Problem::new(cause, "add a broker, or lower the replication factor first")
                .under("brokers")
                .into());
        }
        let mut rebalance = self.planned(entry, "drain")?;
        rebalance.request.remove = ids;
        Ok(Action::Rebalance(rebalance))
    }

    fn planned(&mut self, entry: Planning, default_policy: &str) -> Result<Rebalance, Fault> {
        let pace = Pace::of(entry.pace)?;
        self.topics("exclude_topics", &entry.exclude_topics)?;
        let planner =
            self.planner(entry.policy.as_deref().unwrap_or(default_policy)).map_err(|fault| fault.under("policy"))?;
        self.replicas_changed = true;
        let shapes_plan = entry.replication_factor.or(entry.max_moves).is_some()
            || entry.max_bytes.is_some()
            || entry.disk_ceiling.is_some()
            || !entry.exclude_topics.is_empty();
        if shapes_plan && matches!(planner, Planner::File(_)) {
            return Err(Problem::new(
                "a plan file is carried out as it is",
                "remove the budget, disk ceiling, exclusions and replication factor, or name a policy",
            )
            .under("policy")
            .into());
        }
        let request = Request {
            replication_factor: entry.replication_factor,
            exclude_topics: entry.exclude_topics,
            max_bytes: entry.max_bytes,
            max_moves: entry.max_moves,
            disk_ceiling: entry.disk_ceiling,
            disable_rack_aware: entry.disable_rack_aware,
            seed: self.seed,
            ..Request::default()
        };
        request.check().map_err(|refusal| Problem::new(refusal.cause(), refusal.remedy()).under("disk_ceiling"))?;
        let execution =
            Execution { throttle: entry.throttle, log_dir_throttle: entry.log_dir_throttle, pace, is_direct: false };
        Ok(Rebalance { planner, request, execution, elect: true, service: None })
    }

    fn planner(&mut self, name: &str) -> Result<Planner, Fault> {
        if let Some(planner) = self.policies.named(name) {
            return Ok(planner);
        }
        if self.files.has(name) {
            return self.plan(TextOr::Text(name.to_owned())).map(Planner::File);
        }
        Err(self.policies.unknown(name).into())
    }
}

/// The plan, if every partition, broker and log directory that it names exists.
fn known_plan(cluster: &Cluster, plan: Plan) -> Result<Arc<Plan>, Problem> {
    for (at, entry) in plan.partitions.iter().enumerate() {
        cluster.resolve_move(entry).map_err(|problem| problem.under(format!("partitions/{at}")))?;
    }
    Ok(Arc::new(plan))
}
