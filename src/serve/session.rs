//! A served cluster, and the scenario that its clients write.
//!
//! Whatever changes the cluster is a step, at an instant that it shares with no earlier step. So a run of the scenario
//! goes as the session did.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::clock::{Clock, Speed};
use super::orders::Order;
use super::ports::Ports;
use crate::admin::{BrokerState, View};
use crate::analysis::Run;
use crate::cluster::BrokerIndex;
use crate::input::{InputError, Problem};
use crate::kafka_io::wire::{self, Endpoint};
use crate::report::terminal::printable;
use crate::scenario::{Scenario, Step};
use crate::simulation::{HORIZON, Simulation};
use crate::studio::Draft;
use crate::units::Time;

/// No client waits longer for the simulation to catch up with the clock. The clock falls back instead.
const LONGEST_CATCH_UP: Duration = Duration::from_millis(250);
const MOST_NOTES: usize = 100;
const BETWEEN_STEPS: Time = Time::from_millis(1);

pub(crate) struct Session {
    pub(super) simulation: Simulation,
    pub(super) clock: Clock,
    pub(super) ports: Ports,
    draft: Draft,
    /// How many of its steps the scenario came with.
    given_steps: usize,
    /// Nothing is answered before this.
    earliest: Time,
    is_used: bool,
    is_ended: bool,
    tell: fn(&str),
    told: BTreeSet<String>,
}

fn is_listening(state: BrokerState) -> bool {
    matches!(state, BrokerState::Running | BrokerState::Stopping)
}

impl Session {
    pub(super) fn new(draft: Draft, scenario: &Scenario, ports: Ports, speed: Speed, tell: fn(&str)) -> Self {
        let (mut simulation, given_steps) = (Simulation::new(scenario), draft.steps.len());
        simulation.advance_to(Time::ZERO);
        let (clock, (is_used, is_ended, told)) = (Clock::new(speed, Instant::now()), Default::default());
        let mut session = Self {
            simulation,
            clock,
            ports,
            draft,
            given_steps,
            earliest: BETWEEN_STEPS,
            is_used,
            is_ended,
            tell,
            told,
        };
        session.keep_time();
        session
    }

    pub fn now(&self) -> Time {
        self.simulation.now()
    }

    /// Whether any client or order has come.
    pub fn is_used(&self) -> bool {
        self.is_used
    }

    /// Those that clients and orders have made, as a scenario file has them.
    pub fn steps(&self) -> &[String] {
        &self.draft.steps[self.given_steps..]
    }

    pub(super) fn limit(&self) -> Time {
        self.draft.until.unwrap_or(HORIZON)
    }

    /// Why the clock can go no further, if it cannot.
    pub fn obstacle(&self) -> Option<&'static str> {
        match self.draft.until {
            _ if self.simulation.is_over_work_limit() => Some("the limit on computing work is reached"),
            _ if self.now() < self.limit() => None,
            Some(_) => Some("the scenario's `until` is reached"),
            None => Some("a rehearsal covers at most 100 years"),
        }
    }

    fn note(&mut self, text: &str) {
        let text = printable(&text.chars().take(400).collect::<String>());
        if self.told.len() < MOST_NOTES && self.told.insert(text.clone()) {
            (self.tell)(&text);
        }
    }

    /// Brings the cluster up to the clock, and the ports up to the cluster.
    pub(super) fn keep_time(&mut self) {
        let started = Instant::now();
        let due = self.clock.at(started).max(self.earliest).min(self.limit());
        while !self.is_ended && self.simulation.next_instant(due, None) {
            if started.elapsed() > LONGEST_CATCH_UP && self.now() >= self.earliest {
                self.hold_clock();
                self.note("at times the simulation cannot keep up with --speed, and the clock is then slower.");
                self.simulation.advance_to(self.earliest.min(self.limit()));
                break;
            }
        }
        for broker in self.simulation.cluster().broker_indexes() {
            let is_open = is_listening(self.simulation.look().broker_state(broker));
            if let Err(error) = self.ports.set_open(broker, is_open) {
                self.note(&format!(
                    "cannot keep the port of {}: {error}.",
                    self.simulation.cluster().name_brokers(&[broker])
                ));
            }
        }
    }

    /// The clock goes on from the simulation's time, just after the present instant.
    pub(super) fn hold_clock(&mut self) {
        self.clock.set(Instant::now(), self.now());
        self.earliest = self.now() + BETWEEN_STEPS;
    }

    /// `None` closes the connection. `previous` is when it was last answered.
    pub(super) fn answer(&mut self, frame: &[u8], broker: Option<BrokerIndex>, previous: &mut Time) -> Option<Vec<u8>> {
        let order = Order::decode(frame);
        self.clock.is_unwatched &= order.as_ref().is_some_and(Order::is_blind);
        self.keep_time();
        if self.is_ended || self.obstacle().is_some() {
            return None;
        }
        if let Some(order) = order {
            self.is_used = true;
            return Some(self.obey(order).encode());
        }
        let live = self.simulation.look();
        let broker = broker.or_else(|| wire::first_broker(live)).filter(|&it| is_listening(live.broker_state(it)))?;
        let reply = match wire::answer(
            frame,
            live,
            Endpoint { broker, addresses: self.ports.addresses(), previous: *previous },
        ) {
            Ok(reply) => reply,
            Err(cause) => return self.hang_up(&cause),
        };
        (self.is_used, *previous) = (true, self.now());
        reply.notes.iter().for_each(|note| self.note(note));
        match self.take(reply.steps) {
            Ok(()) => Some(reply.response),
            Err(problem) => self.hang_up(&format!("its request cannot be simulated: {}", problem.cause)),
        }
    }

    pub(super) fn hang_up(&mut self, cause: &str) -> Option<Vec<u8>> {
        self.note(&format!("closed a client's connection, since {cause}."));
        None
    }

    /// Starts steps now, or none of them.
    pub(super) fn take(&mut self, mut written: Vec<Value>) -> Result<(), Problem> {
        if written.is_empty() {
            return Ok(());
        }
        let (now, before) = (self.now(), self.draft.steps.len());
        written.iter_mut().for_each(|step| step["at"] = json!(now));
        let adds_topics = written.iter().any(|step| step.get("create_topic").or(step.get("add_partitions")).is_some());
        self.draft.steps.extend(written.iter().map(Value::to_string));
        // The scenario's own steps may add the same ones later.
        let clash = (adds_topics && self.given_steps > 0).then(|| self.draft.scenario().err()).flatten();
        let steps = match clash {
            Some(error) => Err(Problem::new(error.cause(), error.remedy())),
            None => Step::from_values(written, self.simulation.cluster()),
        };
        for step in steps.inspect_err(|_| self.draft.steps.truncate(before))? {
            self.simulation.add_step(step);
        }
        self.simulation.advance_to(now);
        self.earliest = now + BETWEEN_STEPS;
        Ok(())
    }

    /// Answers no more, and runs the scenario to its end.
    pub fn end(&mut self) -> Result<(&Draft, Run), InputError> {
        self.is_ended = true;
        let (seen, mut run) = (self.simulation.record().last_change, Run::of(&self.draft.scenario()?, None));
        // Growing logs do not prolong a run, so it may end before a disk that the clients saw fill.
        if run.end() < seen {
            let last =
                json!({"at": seen, "verify": {"preserve_throttles": true}, "note": "the last change that was seen"});
            self.draft.steps.push(last.to_string());
            run = Run::of(&self.draft.scenario()?, None);
        }
        Ok((&self.draft, run))
    }

    /// How many of the scenario's own steps have yet to start.
    pub fn steps_to_come(&self) -> usize {
        self.simulation.step_times().take(self.given_steps).filter(|(start, _)| start.is_none()).count()
    }
}
