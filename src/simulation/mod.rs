//! A run under way: an engine and an operator, and the loop that takes them through each instant.

mod progress;

use std::sync::Arc;

pub(crate) use crate::engine::{CopyKind, Diagnosis, SlowCopies, Transfer, record};
pub(crate) use crate::operator::{MoveSummary, Note, Task};

use crate::admin::{Admin, Change, Health, View};
use crate::cluster::{Assumed, BrokerIndex, Cluster, PartitionIndex};
use crate::engine::{self, Engine};
use crate::input::{InputError, Problem, Source};
use crate::operator::{Advance, Operator};
use crate::scenario::{Action, Outcome, Scenario, Start, Step};
use crate::units::{Bytes, Time};
use progress::Progress;

/// Where a run with no `until` stops.
pub(crate) const HORIZON: Time = Time::DAY.times(36_525);

/// Told of each change to a partition, in time order.
pub(crate) type Listener<'a> = Option<&'a mut dyn FnMut(&Cluster, &Change)>;

/// A run that you drive: apply steps, advance the clock, look, and finish into a [`RunResult`](crate::RunResult).
///
/// A clone is a fork: the two go on apart from the same state. This one loses a broker in mid-move, and raises
/// the throttle in a fork to see whether that would be safe:
///
/// ```
/// use brokersim::{Safety, Scenario, Simulation, Time};
///
/// let scenario = Scenario::from_json(r#"{
///     "cluster": {
///         "brokers": {"count": 6},
///         "topics": [{"name": "orders", "partition_count": 12, "replication_factor": 3,
///                     "size": "120 GB", "write_rate": "100 kB/s"}]
///     },
///     "steps": [{"decommission": {"brokers": [6], "throttle": "10 MB/s"}}]
/// }"#)?;
///
/// let mut simulation = Simulation::new(&scenario);
/// simulation.advance_to(Time::from_seconds(60.0));
/// simulation.apply(r#"{"crash": {"broker": 1}}"#)?;
/// // React once the controller has noticed.
/// while simulation.status().under_replicated == 0 {
///     simulation.advance_to_next_change();
/// }
/// simulation.apply(r#"{"after": "2m", "start": {"broker": 1}}"#)?;
///
/// let mut faster = simulation.clone();
/// faster.apply(r#"{"throttle": {"rate": "100 MB/s"}}"#)?;
/// let (slow, fast) = (simulation.finish(), faster.finish());
/// assert!(fast.end < slow.end && fast.safety != Safety::NotSafe);
/// # Ok::<(), brokersim::InputError>(())
/// ```
#[derive(Clone)]
pub struct Simulation {
    /// With every step that has been applied since.
    scenario: Scenario,
    engine: Engine,
    operator: Operator,
    progress: Progress,
}

/// A few figures of a [`Simulation`] at one instant, which cost nothing to read. The counts are of partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// With no running leader.
    pub offline: usize,
    /// Offline, or with too few in-sync replicas for `acks=all`.
    pub under_min_isr: usize,
    /// With fewer in-sync replicas than replicas, adding ones aside.
    pub under_replicated: usize,
    /// Being reassigned.
    pub moving: usize,
    /// What moves still have to copy, those that a paced step has not started included.
    pub bytes_left_to_move: Bytes,
    /// The steps that have not ended.
    pub unfinished_steps: usize,
}

impl Simulation {
    /// The scenario at time 0, before any step has started.
    pub fn new(scenario: &Scenario) -> Self {
        let engine = Engine::new(Cluster::clone(&scenario.cluster), scenario.seed, scenario.start_time, scenario.exact);
        let mut operator = Operator::new(&engine, scenario.start_time);
        scenario.steps.iter().for_each(|step| operator.add(step, Time::ZERO));
        Self { scenario: scenario.clone(), engine, operator, progress: Progress::default() }
    }

    /// A cluster at time 0, with no steps yet.
    pub fn of(cluster: Cluster) -> Self {
        Self::new(&Scenario::of(cluster))
    }

    /// Takes a step, written as in a scenario file. It starts now, `after` so long from now, or `at` a later time.
    /// One that Kafka would refuse then changes nothing, and is a finding of the result.
    ///
    /// # Errors
    /// If the text is not a step for this cluster. `add_brokers` must be in the scenario from the start.
    pub fn apply(&mut self, step: &str) -> Result<(), InputError> {
        let source = Source::new("step", step);
        let step = self.read_step(source.json()?).map_err(|problem| source.locate(problem))?;
        self.add_step(step);
        self.advance_to(self.now());
        Ok(())
    }

    fn read_step(&mut self, written: serde_json::Value) -> Result<Step, Problem> {
        if written.get("add_brokers").is_some() {
            let remedy = "put this step in the scenario, or give the cluster a broker that is down and start it";
            return Err(Problem::new("a run under way has no place for another broker", remedy).under("add_brokers"));
        }
        let step = Step::from_value(written, self.cluster())?;
        let start = match step.start {
            Start::At(time) => time,
            Start::After(delay) => self.now() + delay,
        };
        if start < self.now() {
            let cause = format!("the clock is at {} already", self.now());
            return Err(Problem::new(cause, "give a later time, or none").under("at"));
        }
        if let Action::Command(command) = &step.action {
            let ignored = command.ignored().into_iter().map(|text| (Assumed::Start, text));
            Arc::make_mut(&mut self.scenario.cluster).assumed.extend(ignored);
        }
        Ok(Step { start: Start::At(start), ..step })
    }

    /// The simulated time.
    pub fn now(&self) -> Time {
        self.engine.now()
    }

    /// Runs to `time`, whether or not anything is left to happen: logs go on growing. It stops short only at the limit on work.
    pub fn advance_to(&mut self, time: Time) {
        self.advance_telling(time, None);
    }

    /// Runs until a partition changes or a step ends, and says whether one did before the run was over.
    pub fn advance_to_next_change(&mut self) -> bool {
        let marks = |this: &Self| (this.record().changes, this.status().unfinished_steps);
        let before = marks(self);
        self.run_until(None, |this| marks(this) != before);
        marks(self) != before
    }

    /// The figures of this instant.
    pub fn status(&self) -> Status {
        Status {
            offline: self.engine.count(Health::OFFLINE),
            under_min_isr: self.engine.count(Health::UNDER_MIN_ISR),
            under_replicated: self.engine.count(Health::UNDER_REPLICATED),
            moving: self.engine.count(Health::MOVING),
            bytes_left_to_move: Bytes::nearest(self.record().bytes_left_to_move()),
            unfinished_steps: self.operator.unfinished(),
        }
    }

    /// The whole cluster as it is now: states, sizes, lags, directories and throttles.
    pub fn snapshot(&mut self) -> &Cluster {
        self.engine.describe()
    }

    /// Runs to the end as [`Simulation::finish`] does, and after each instant has the engine's sums rebuilt and compared.
    ///
    /// # Errors
    /// The first that differs, which is a fault of brokersim's.
    #[doc(hidden)]
    pub fn run_audited(&mut self) -> Result<(), String> {
        let mut audited = Ok(());
        self.run_until(None, |this| {
            audited = engine::audit(&this.engine).map_err(|fault| format!("at {:?}: {fault}", this.now()));
            audited.is_err()
        });
        audited
    }

    /// For a run that is only judged. It is quicker, and finds the same harm, but has no disk curves to draw.
    pub(crate) fn uncharted(mut self) -> Self {
        self.engine.skip_low_disk_peaks();
        self
    }

    /// Appends a step, and gives its position.
    pub(crate) fn add_step(&mut self, step: Step) -> usize {
        self.operator.add(&step, self.now());
        self.scenario.steps.push(step);
        self.scenario.steps.len() - 1
    }

    /// Runs to the moment before the first of the `wanted` steps acts, and names it. Forks can then differ
    /// in those steps. It runs to the end if none acts.
    pub(crate) fn advance_to_step(&mut self, wanted: impl Fn(&Action) -> bool) -> Option<usize> {
        let steps = (0..).zip(&self.scenario.steps);
        self.operator.hold(steps.filter(|(_, step)| wanted(&step.action)).map(|(at, _)| at).collect());
        self.run_until(None, |_| false);
        self.operator.release()
    }

    /// A fork that goes on as `variant`, which differs only in `until`, and in the actions of steps that have not acted.
    pub(crate) fn fork(&self, variant: Scenario) -> Self {
        let mut operator = self.operator.clone();
        variant.steps.iter().enumerate().for_each(|(at, step)| operator.replace(at, &step.action));
        Self { scenario: variant, engine: self.engine.clone(), operator, progress: self.progress.clone() }
    }

    /// Runs until the cluster has settled or stalled, or else to the scenario's `until`. `None` if `stop` holds after an
    /// instant first, or a step is held.
    pub(crate) fn run_until(&mut self, mut listener: Listener, mut stop: impl FnMut(&Self) -> bool) -> Option<Outcome> {
        while self.complete_instant(&mut listener) && !stop(self) {
            match self.progress.outcome(&mut self.engine, &self.operator) {
                None if self.move_on(self.scenario.until.unwrap_or(HORIZON)) => {}
                outcome => return outcome.or(Some(Outcome::TimeLimit)),
            }
        }
        None
    }

    pub(crate) fn run(&mut self, listener: Listener) -> Outcome {
        self.run_until(listener, |_| false).expect("nothing stops it")
    }

    pub(crate) fn advance_telling(&mut self, until: Time, mut listener: Listener) {
        while self.complete_instant(&mut listener) && self.move_on(until) {}
    }

    /// Completes the next instant at which something is due, and says whether there is one by `until`. If not,
    /// the clock goes to `until`. The present instant must be complete.
    pub(crate) fn next_instant(&mut self, until: Time, mut listener: Listener) -> bool {
        self.move_on(until) && self.complete_instant(&mut listener)
    }

    fn move_on(&mut self, until: Time) -> bool {
        if self.is_over_work_limit() {
            return false;
        }
        let next = self
            .engine
            .next_time()
            .min(self.operator.next_wake())
            .min(self.operator.next_adjustment())
            .min(self.progress.next_look());
        self.engine.move_clock(next.min(until).max(self.now()));
        next <= until
    }

    /// The cluster acts first, then the operator, and bandwidth is shared once both are done. Says whether
    /// the instant is complete, which it is unless a step is held.
    fn complete_instant(&mut self, listener: &mut Listener) -> bool {
        self.engine.begin_instant(listener.is_some());
        loop {
            self.engine.react();
            match self.operator.advance(&mut self.engine) {
                Advance::Held => return false,
                Advance::Idle if !self.engine.share_if_due() => break,
                Advance::Idle | Advance::Acted => {}
            }
        }
        self.progress.watch(&mut self.engine, &self.operator);
        let changes = self.engine.end_instant(self.operator.queued_bytes());
        listener
            .iter_mut()
            .for_each(|listener| changes.iter().for_each(|change| listener(self.engine.cluster(), change)));
        true
    }

    /// Brings every total, and the snapshot, up to now.
    pub(crate) fn close_books(&mut self) {
        self.engine.close_books();
        self.engine.end_instant(self.operator.queued_bytes());
        self.snapshot();
    }

    pub(crate) fn scenario(&self) -> &Scenario {
        &self.scenario
    }

    pub(crate) fn look(&self) -> &impl View {
        &self.engine
    }

    /// With current partition states, and the rest as of the last [`Simulation::snapshot`].
    pub(crate) fn cluster(&self) -> &Cluster {
        self.engine.cluster()
    }

    pub(crate) fn record(&self) -> &record::Record {
        self.engine.record()
    }

    /// What has become of each step.
    pub(crate) fn tasks(&self) -> &[Task] {
        self.operator.tasks()
    }

    /// When each step started and ended, if it has.
    pub(crate) fn step_times(&self) -> impl Iterator<Item = (Option<Time>, Option<Time>)> {
        self.tasks().iter().map(|task| (task.started, task.ended))
    }

    pub(crate) fn notes(&self) -> &[(Time, Note)] {
        self.operator.notes()
    }

    /// What each fetcher had carried at the last [`Simulation::close_books`].
    pub(crate) fn transfers(&self) -> impl Iterator<Item = Transfer> {
        self.engine.transfers()
    }

    pub(crate) fn bytes_kept_on(&self, broker: BrokerIndex) -> f64 {
        self.engine.bytes_kept_on(broker)
    }

    /// The partitions whose consumers are behind for want of bandwidth.
    pub(crate) fn consumers_behind(&self) -> impl Iterator<Item = PartitionIndex> {
        self.engine.consumers_behind()
    }

    pub(crate) fn diagnose(&self) -> Diagnosis {
        engine::diagnose(&self.engine, &self.operator.awaited(&self.engine))
    }

    pub(crate) fn is_over_work_limit(&self) -> bool {
        progress::is_over_work_limit(&self.engine, &self.operator)
    }
}
