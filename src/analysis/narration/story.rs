//! A whole run, told from its start to its end.

use std::collections::{BTreeMap, BTreeSet};

use super::{Entry, Film, Focus, Narrator};
use crate::admin::Change;
use crate::analysis::{Run, RunResult};
use crate::input::Problem;
use crate::scenario::{Outcome, Scenario};
use crate::simulation::Simulation;
use crate::units::Time;

/// A film has a frame at each of this many even times, besides those at which something happens.
const TICKS: u64 = 100;

pub(crate) struct Story {
    pub result: RunResult,
    pub entries: Vec<Entry>,
    pub film: Option<Film>,
}

impl Story {
    /// Tells of the topics and partitions in `names`, or with none of all. The scenario is run
    /// twice, since it takes a first run to learn how long it is and which partitions change.
    pub fn of(scenario: &Scenario, names: &[String], with_film: bool) -> Result<Self, Problem> {
        let mut changed: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        let mut note_hosts = |_: &_, change: &Change| {
            changed.entry(change.partition).or_default().extend(change.decision.state.replicas.iter().copied());
        };
        let run = Run::of(scenario, Some(&mut note_hosts));
        let focus = Focus::of(run.cluster(), names.iter().map(String::as_str))?;
        // A stall is seen only by watching nothing come of it for a while.
        let is_stalled = run.outcome == Outcome::Stalled;
        let end = run.end() + if is_stalled { run.end().divided_by(4).max(Time::SECOND.times(60)) } else { Time::ZERO };

        let mut simulation = Simulation::new(scenario);
        let mut film = with_film.then(|| Film::begin(&run, &simulation, &focus, &changed));
        let mut narrator = Narrator::new(&simulation, focus);
        for tick in (1..=TICKS).map(|tick| if tick == TICKS { end } else { end.divided_by(TICKS).times(tick) }) {
            let mut watch =
                |simulation: &Simulation, told: &[Entry]| film.iter_mut().for_each(|it| it.watch(simulation, told));
            narrator.follow(&mut simulation, tick, &mut watch);
            film.iter_mut().for_each(|film| film.shoot(&simulation, &[]));
        }
        Ok(Self { result: run.result(), entries: narrator.entries, film })
    }
}
