//! Each type's schedule, the choice among them, and what rules the others out.

use rayon::prelude::*;
use serde::Serialize;

use super::cost::Cost;
use super::layouts::{Way, plan_for};
use super::migration::{Effort, Migration};
use super::reasons::percent;
use super::resource::Resource;
use super::schedule::{Budget, Route, Row, Use};
use super::search::{Origin, Search};
use crate::analysis::Safety;
use crate::analysis::study::Progress;
use crate::units::{Time, counted};

#[derive(Serialize)]
pub(crate) struct Sizing {
    pub broker_type: String,
    /// The rule of thumb: the total over one broker's allowance, plus the brokers that may be lost.
    pub even_load_brokers: usize,
    /// The resources that the count takes no account of, or rests on a default for.
    pub unknown: Vec<Resource>,
    #[serde(flatten)]
    pub fit: Option<Fit>,
    /// Why there is no count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// Why another type is chosen. `None` for the one that is.
    pub ruled_out: Option<String>,
    /// Empty if there is no count.
    pub schedule: Vec<Row>,
}

/// The cluster at the horizon, and what it takes to get there.
#[derive(Serialize)]
pub(crate) struct Fit {
    pub brokers: usize,
    /// What comes closest to the target, and the fullest broker's share of it.
    pub tightest: Resource,
    pub share: f64,
    /// The most that a loss to be survived still takes offline or under min ISR.
    pub partitions_at_risk: usize,
    pub monthly_cost: Cost,
    /// The moves that lead there at once, today; `None` if none are needed.
    pub migration: Option<Migration>,
    pub budget: Budget,
    #[serde(rename = "use")]
    pub uses: Vec<Use>,
}

/// Every type's answer, in the order asked.
pub(super) struct Choice {
    pub sizing: Vec<Sizing>,
    /// The position of the best, if any has a count.
    pub best: Option<(usize, Route)>,
}

impl Sizing {
    /// Whether more brokers may be needed, for a network or disk that is unknown.
    pub fn is_lower_bound(&self) -> bool {
        self.unknown.iter().any(|&resource| resource != Resource::Replicas)
    }

    pub fn migration(&self) -> Option<&Migration> {
        self.fit.as_ref()?.migration.as_ref()
    }

    /// The first row whose moves are not safe.
    pub fn harmful_row(&self) -> Option<&Row> {
        self.schedule.iter().find(|row| row.migration.as_ref().is_some_and(|way| way.safety == Safety::NotSafe))
    }

    /// What the first move that clients feel does to them.
    pub fn harm_to_clients(&self) -> Option<&'static str> {
        self.schedule.iter().find_map(|row| row.migration.as_ref()?.timed.harm())
    }

    /// Up to the horizon, or with none for a month.
    pub fn cost(&self) -> Option<f64> {
        let fit = self.fit.as_ref()?;
        fit.budget.sum.total().or(fit.monthly_cost.bill.total())
    }
}

impl Choice {
    /// The moves of a schedule are simulated only once it is the best, and it is not if they do harm.
    pub fn among(searches: &[Search], progress: &dyn Progress) -> Self {
        progress.expect(searches.len() + 1);
        let sized = |search: &Search| {
            let sized = search.sized();
            progress.run_ended();
            sized
        };
        let (mut sizing, mut routes): (Vec<_>, Vec<_>) = searches.par_iter().map(sized).unzip();
        let has_list = searches.iter().any(|search| search.question.tariff.origin.is_some());
        let (mut chosen, mut rehearsed) = (best(&sizing, has_list), Vec::new());
        while let Some(at) = chosen.filter(|at| !rehearsed.contains(at)) {
            searches[at].rehearse(&mut sizing[at], routes[at].as_ref().expect("the best has a count"));
            progress.run_ended();
            rehearsed.push(at);
            chosen = best(&sizing, has_list);
        }
        for at in (0..sizing.len()).filter(|&at| Some(at) != chosen) {
            sizing[at].ruled_out = ruled_out(&sizing[at], chosen.map(|best| &sizing[best]));
        }
        Self { sizing, best: chosen.and_then(|at| Some((at, routes[at].take()?))) }
    }
}

impl Search<'_> {
    fn sized(&self) -> (Sizing, Option<Route>) {
        let mut sizing = Sizing {
            broker_type: self.kind.name.clone(),
            even_load_brokers: self.even_load_brokers(),
            unknown: self.demand.unknown(&self.supply()),
            fit: None,
            obstacle: None,
            ruled_out: None,
            schedule: Vec::new(),
        };
        let route = match self.route() {
            Ok(route) => route,
            Err(obstacle) => return (Sizing { obstacle: Some(obstacle), ..sizing }, None),
        };
        let migration = if route.moves_once() {
            sizing.schedule = self.rows(&route, Effort::BRIEF, None);
            sizing.schedule[0].migration.clone()
        } else {
            sizing.schedule = self.rows(&route, Effort::ESTIMATE, None);
            self.at_once(&route)
        };
        let last = &route.stages[route.stages.len() - 1];
        sizing.fit = Some(Fit {
            brokers: last.brokers.len(),
            tightest: last.tightest.resource,
            share: last.tightest.share,
            partitions_at_risk: last.partitions_at_risk,
            monthly_cost: last.meter.cost(self.question.targets.horizon),
            migration,
            budget: self.budget(&route, &sizing.schedule),
            uses: route.stages.iter().flat_map(|stage| stage.uses.clone()).collect(),
        });
        (sizing, Some(route))
    }

    /// The moves from the present cluster straight to the last stage's brokers.
    fn at_once(&self, route: &Route) -> Option<Migration> {
        let (brokers, outlook) = (&route.last.brokers, self.demand.outlook);
        let plan = match self.origin {
            Origin::New(_) => return None,
            Origin::Kept => self.layout(None, brokers.len(), outlook.horizon).ok()?.plan?,
            // Every replica moves, whatever the plan.
            Origin::Replaced => plan_for(&route.last),
        };
        Some(Way::between(self.demand.cluster(), brokers, plan).migration(
            self.question,
            outlook,
            Time::ZERO,
            Effort::BRIEF,
        ))
    }

    fn rehearse(&self, sizing: &mut Sizing, route: &Route) {
        let first = sizing.schedule[0].migration.take().filter(|way| !way.timed.estimated);
        sizing.schedule = self.rows(route, Effort::FULL, first);
        let Some(fit) = &mut sizing.fit else { return };
        fit.budget = self.budget(route, &sizing.schedule);
        if route.moves_once() {
            fit.migration.clone_from(&sizing.schedule[0].migration);
        }
    }
}

/// Moves that are not safe come last, and next those that clients feel. With a price list, so does
/// one with no price; without, prices decide
/// only if every type has one.
fn best(sizing: &[Sizing], has_list: bool) -> Option<usize> {
    let fits = || sizing.iter().enumerate().filter_map(|(at, one)| Some((at, one, one.fit.as_ref()?.brokers)));
    let is_priced = has_list || fits().all(|(_, one, _)| one.cost().is_some());
    let rank = |&(_, one, brokers): &(usize, &Sizing, usize)| {
        let cents = one.cost().filter(|_| is_priced).map_or(u64::MAX, |cost| (100.0 * cost) as u64);
        (one.harmful_row().is_some(), one.harm_to_clients().is_some(), cents, brokers)
    };
    fits().min_by_key(rank).map(|(at, ..)| at)
}

fn ruled_out(sizing: &Sizing, best: Option<&Sizing>) -> Option<String> {
    let Some((fit, best)) = sizing.fit.as_ref().zip(best) else { return sizing.obstacle.clone() };
    if sizing.harmful_row().is_some() && best.harmful_row().is_none() {
        return Some("no safe way to it was found".into());
    }
    if let Some(harm) = sizing.harm_to_clients().filter(|_| best.harm_to_clients().is_none()) {
        return Some(format!("a move {harm}"));
    }
    let brokers = counted(fit.brokers, "broker");
    Some(match (sizing.cost(), best.cost()) {
        (Some(cost), Some(least)) if cost > least && least > 0.0 => {
            let more = if cost < 1.005 * least { "under 1%".into() } else { percent(cost / least - 1.0) };
            format!("costs {more} more")
        }
        (Some(cost), Some(least)) if cost >= least => "costs no less".into(),
        (None, Some(_)) => format!("has no price, and takes {brokers}"),
        _ => format!("takes {brokers}"),
    })
}
