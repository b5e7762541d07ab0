//! Tries the loss of each broker, and of each rack, at moments throughout a scenario.
//!
//! A loss is a `crash` step added to the scenario, whose other steps go on as written. The run up
//! to each moment is made once, and forked for every loss.

mod damage;
mod moments;
mod replay;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

pub(crate) use damage::Damage;

use super::{Heading, Progress, check_size};
use crate::analysis::findings::sentence;
use crate::analysis::{Run, RunResult, Safety, StepResult, judge};
use crate::cluster::unknown::Fact;
use crate::cluster::{BrokerId, BrokerIndex, Cluster};
use crate::finding::{Code, Finding, Severity};
use crate::input::Problem;
use crate::scenario::{Action, Outcome, Scenario, Start, Step};
use crate::simulation::Simulation;
use crate::units::{Time, counted, grouped};

/// Unless the user says otherwise there are this many moments, or fewer to stay near `USUAL_RUNS`.
const USUAL_MOMENTS: std::ops::RangeInclusive<usize> = 3..=20;
const USUAL_RUNS: usize = 2000;

/// What to try. With neither brokers nor racks named, all of both.
pub(crate) struct Scope {
    pub brokers: Vec<BrokerId>,
    pub racks: Vec<String>,
    pub moments: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct Risk {
    #[serde(flatten)]
    pub heading: Heading,
    #[serde(rename = "moments_s")]
    pub moments: Vec<Time>,
    /// How many losses were simulated.
    pub trials: usize,
    pub without_loss: Damage,
    /// Each broker and rack at its worst moment, the worst first.
    pub losses: Vec<Loss>,
    /// The loss that does most of one kind of damage, at any moment, if any does that kind.
    pub most_offline: Option<Loss>,
    pub most_under_min_isr: Option<Loss>,
    pub most_stuck: Option<Loss>,
    /// For each moment, the worst that the loss of any broker does, and of any rack.
    pub by_moment: Vec<Moment>,
    /// The run of the first of `losses`.
    pub worst_run: RunResult,
    /// The steps of the run without a loss.
    pub steps: Vec<StepResult>,
}

/// What is lost, as a `crash` step names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    Broker(BrokerId),
    Rack(String),
}

#[derive(Clone, Serialize)]
pub(crate) struct Loss {
    #[serde(flatten)]
    pub target: Target,
    #[serde(rename = "at_s")]
    pub at: Time,
    #[serde(flatten)]
    pub damage: Damage,
    #[serde(skip)]
    brokers: Vec<BrokerIndex>,
}

#[derive(Serialize)]
pub(crate) struct Moment {
    #[serde(rename = "at_s")]
    pub at: Time,
    pub broker: Option<Loss>,
    pub rack: Option<Loss>,
}

impl Risk {
    pub fn of(scenario: &Scenario, scope: &Scope, progress: &dyn Progress) -> Result<Self, Problem> {
        let targets = targets(&scenario.cluster, scope)?;
        let usual = (USUAL_RUNS / targets.len()).clamp(*USUAL_MOMENTS.start(), *USUAL_MOMENTS.end());
        let count = scope.moments.unwrap_or(usual);
        check_size(count.saturating_mul(targets.len()), "use fewer --moments, or name --brokers or --racks")?;
        let unharmed = Run::of(scenario, None);
        let moments = moments::choose(&unharmed, count);
        progress.expect(moments.len() * targets.len());
        let mut before = Simulation::new(scenario).uncharted();
        let without_loss = Damage::of(&mut before.clone());
        // By moment, then by target.
        let tried: Vec<Vec<Option<Loss>>> = (moments.iter())
            .map(|&at| {
                // What is due then comes before a loss, as it does in a file whose last step is the loss.
                before.advance_to(at);
                targets.par_iter().map(|target| lose(&before, target, at, unharmed.outcome, progress)).collect()
            })
            .collect();
        let all = || tried.iter().flatten().flatten();
        let of_target =
            |target: usize| worst(tried.iter().filter_map(|losses| losses[target].as_ref()), Damage::gravity);
        let mut losses: Vec<Loss> = (0..targets.len()).filter_map(of_target).collect();
        losses.sort_by_key(|loss| std::cmp::Reverse(loss.damage.gravity()));
        let first = losses.first().ok_or_else(|| {
            Problem::new("none of these brokers runs at any of the moments", "name a broker that runs, or start one")
        })?;
        let mut replayed = Scenario { expect: None, ..scenario.clone() };
        replayed.steps.push(crash(&first.brokers, first.at));
        let mut notes = notes(scenario, &moments, all().count(), &without_loss);
        let unharmed = unharmed.result();
        let racks = scenario.cluster.unknown(Fact::Rack).map(|what| judge::cannot_tell(Fact::Rack, &what));
        notes.extend(racks.iter().map(|finding| finding.message.clone()));
        let mut findings: Vec<Finding> = losses.iter().filter_map(Loss::finding).chain(racks).collect();
        findings.extend(unharmed.findings.iter().cloned());
        let narrowed = if scope.is_all() { "" } else { "Only the brokers and racks named were tried. " };
        let mut verdict = format!("{} {narrowed}{}", judge::verdict(&findings), verdict(&losses, &without_loss));
        let is_lost =
            |broker| losses.iter().any(|loss| loss.brokers.contains(broker) && loss.damage.offline_partitions > 0);
        let cluster = &scenario.cluster;
        let exposed = cluster
            .partition_indexes()
            .filter(|&at| matches!(&cluster.partition(at).state.replicas[..], [only] if is_lost(only)));
        verdict.extend(judge::lone_replicas(cluster, exposed).map(|remedy| format!(" {remedy}")));
        let heading = Heading::new(&unharmed, Safety::of(&findings), verdict, notes);
        let most = |count: fn(&Damage) -> usize| worst(all(), count).filter(|loss| count(&loss.damage) > 0);
        Ok(Self {
            heading,
            trials: all().count(),
            without_loss,
            most_offline: most(|damage| damage.offline_partitions),
            most_under_min_isr: most(|damage| damage.under_min_isr_partitions),
            most_stuck: most(|damage| damage.stuck_moves),
            by_moment: moments.iter().zip(&tried).map(|(&at, losses)| Moment::new(at, losses)).collect(),
            worst_run: replayed.run(),
            steps: unharmed.steps,
            moments,
            losses,
        })
    }
}

impl Scope {
    fn is_all(&self) -> bool {
        self.brokers.is_empty() && self.racks.is_empty()
    }
}

impl Loss {
    pub fn is_rack(&self) -> bool {
        matches!(self.target, Target::Rack(_))
    }

    /// What the judge is told of it. Few clusters are built to lose a whole rack, so that is a warning.
    fn finding(&self) -> Option<Finding> {
        let (code, severity, gist) = match (self.damage.harms().is_empty(), self.is_rack()) {
            (false, false) => (Code::PartitionsOffline, Severity::Error, "the loss of a broker does harm"),
            (false, true) => (Code::RackLost, Severity::Warning, "the loss of a rack does harm"),
            _ if self.damage.delays().is_empty() => return None,
            _ => (Code::WaitingForBroker, Severity::Warning, "a loss can hold the change up"),
        };
        Some(Finding::new(code, severity, sentence(gist)).with_gist(gist))
    }
}

impl Moment {
    fn new(at: Time, losses: &[Option<Loss>]) -> Self {
        let of_kind = |racks| worst(losses.iter().flatten().filter(|loss| loss.is_rack() == racks), Damage::gravity);
        Self { at, broker: of_kind(false), rack: of_kind(true) }
    }
}

/// Of several as bad, the first.
fn worst<'a, Measure: Ord>(
    losses: impl Iterator<Item = &'a Loss>,
    measure: impl Fn(&Damage) -> Measure,
) -> Option<Loss> {
    losses.min_by_key(|loss| std::cmp::Reverse(measure(&loss.damage))).cloned()
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Broker(id) => write!(f, "broker {id}"),
            Self::Rack(name) => write!(f, "rack {name}"),
        }
    }
}

fn targets(cluster: &Cluster, scope: &Scope) -> Result<Vec<(Target, Vec<BrokerIndex>)>, Problem> {
    let mut racks: BTreeMap<&String, Vec<BrokerIndex>> = BTreeMap::new();
    for (index, broker) in cluster.broker_indexes().zip(&cluster.brokers) {
        broker.rack.iter().for_each(|rack| racks.entry(rack).or_default().push(index));
    }
    if let Some(unknown) = scope.racks.iter().find(|rack| !racks.contains_key(rack)) {
        let remedy = match racks.is_empty() {
            true => "give the brokers a `rack` in the cluster file".into(),
            false => format!("the racks are {}", crate::units::listed(racks.keys())),
        };
        return Err(Problem::new(format!("unknown rack `{unknown}`"), remedy));
    }
    let named = scope.brokers.iter().map(|&id| cluster.find_broker(id)).collect::<Result<Vec<_>, _>>()?;
    let all = scope.is_all();
    // Losing the only rack is losing the cluster.
    let several = racks.len() > 1;
    racks.retain(|rack, _| all && several || scope.racks.contains(rack));
    let brokers = cluster.broker_indexes().filter(|broker| all || named.contains(broker));
    let brokers = brokers.map(|broker| (Target::Broker(cluster.broker(broker).id), vec![broker]));
    Ok(brokers.chain(racks.into_iter().map(|(rack, brokers)| (Target::Rack(rack.clone()), brokers))).collect())
}

fn crash(brokers: &[BrokerIndex], at: Time) -> Step {
    Step { start: Start::At(at), note: None, action: Action::Crash(brokers.to_vec()) }
}

/// `None` if the target is not running then.
fn lose(
    before: &Simulation,
    (target, brokers): &(Target, Vec<BrokerIndex>),
    at: Time,
    without_loss: Outcome,
    progress: &dyn Progress,
) -> Option<Loss> {
    let damage = Damage::of_loss(before.clone(), crash(brokers, at), brokers, without_loss);
    progress.run_ended();
    Some(Loss { target: target.clone(), at, damage: damage?, brokers: brokers.clone() })
}

fn verdict(losses: &[Loss], without_loss: &Damage) -> String {
    let of_worst = |(racks, kind): (bool, &str)| {
        let of_kind: Vec<&Loss> = losses.iter().filter(|loss| loss.is_rack() == racks).collect();
        let worst = of_kind.first()?;
        let harm = match (worst.damage.harms(), worst.damage.delays()) {
            (harms, delays) if harms.is_empty() && delays.is_empty() => {
                return Some(format!("The loss of any {kind} that was tried does no harm beyond the failover."));
            }
            (harms, delays) if harms.is_empty() => {
                format!("no partition stays offline or under min ISR, but {}", crate::units::listed(delays))
            }
            (harms, delays) => crate::units::listed(harms.into_iter().chain(delays)),
        };
        Some(format!("The worst {kind} to lose is {}, at {}: {harm}.", worst.target, worst.at))
    };
    let already = Some(without_loss.harms()).filter(|harms| !harms.is_empty());
    let already = already.map(|harms| format!("Even with no loss, {}.", crate::units::listed(harms)));
    let waits = losses.iter().any(|loss| loss.damage.waits_for_return);
    let waits = waits.then(|| "The steps wait, as they should, until a lost broker is back in sync.".to_owned());
    [(false, "broker"), (true, "rack")]
        .into_iter()
        .filter_map(of_worst)
        .chain(already)
        .chain(waits)
        .collect::<Vec<_>>()
        .join(" ")
}

fn notes(scenario: &Scenario, moments: &[Time], trials: usize, without_loss: &Damage) -> Vec<String> {
    let mut notes = vec![
        format!(
            "Losses tried: {}, at {} from 0s to {}. A worse moment may lie between two of them.",
            grouped(trials),
            counted(moments.len(), "moment"),
            moments.last().copied().unwrap_or_default()
        ),
        "A lost broker's partitions are offline until the controller notices the crash. That failover is not counted; what remains after it is.".into(),
    ];
    let restarts = |step: &Step| matches!(step.action, Action::Start { .. } | Action::RollingRestart(_));
    if scenario.steps.iter().any(restarts) {
        notes.push("A lost broker stays down unless one of the scenario's own steps starts it.".into());
    }
    notes.extend(
        Some(without_loss.delays())
            .filter(|delays| !delays.is_empty())
            .map(|delays| format!("Even with no loss, {}.", crate::units::listed(delays))),
    );
    notes
}
