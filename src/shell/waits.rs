//! The verbs that let time pass.

use super::verbs::Call;
use super::{Done, Session};
use crate::analysis::narration::Forecast;
use crate::engine::HORIZON;
use crate::input::Problem;
use crate::kafka_io::capture::pattern;
use crate::scenario::Action;
use crate::scenario::command::Mistake;
use crate::units::Time;

/// How often the script of `plan --runbook` repeats its `--verify`.
const RUNBOOK_POLL: Time = Time::SECOND.times(10);

impl Session<'_> {
    pub(super) fn sleep(&mut self, call: &Call) -> Result<Done, Mistake> {
        if call.arguments.is_empty() {
            return Err(call.misuse().into());
        }
        let parsed = call.arguments.join(" ").parse::<Time>();
        let until = self.world.now() + parsed.map_err(|error| Problem::new(error.cause, error.remedy))?;
        if until > HORIZON {
            return Err(Problem::new("a session covers at most 100 years", "sleep less, or `reset`").into());
        }
        self.world.advance_to(until);
        if self.world.now() == until {
            return Ok(Done::default());
        }
        self.notes.push(format!(
            "the limit on computing work is reached at {}. Only `reset` goes on from here.",
            self.world.now()
        ));
        Ok(Done { status: 1, ..Done::default() })
    }

    pub(super) fn wait(&mut self, call: &Call) -> Result<Done, Mistake> {
        let words = call.arguments.join("_").replace('-', "_");
        let (goal, state) = match words.trim_start_matches("until_") {
            "" | "settled" => (None, "Settled"),
            "in_sync" => (Some(Action::WaitInSync), "In sync"),
            "reassigned" => (Some(Action::WaitReassigned), "Reassigned"),
            _ => return Err(call.misuse().into()),
        };
        let start = self.world.now();
        Ok(self
            .wait_for(goal)
            .map_or_else(|stuck| stuck, |()| format!("{state} after {}.\n", self.world.now() - start).into()))
    }

    /// If the goal is never reached, the clock stops at the last change on the way.
    fn wait_for(&mut self, goal: Option<Action>) -> Result<(), Done> {
        let forecast = Forecast::of(&self.world.scenario, &self.world.simulation, goal, None);
        self.world.advance_to(forecast.end);
        self.catch_up();
        if forecast.obstacles.is_empty() {
            return Ok(());
        }
        let reasons = forecast.obstacles.iter().map(|text| crate::report::terminal::wrap(text, "  ", "  "));
        Err(Done { printed: format!("This wait would never end.\n{}", reasons.collect::<String>()), status: 1 })
    }

    /// What the function of that name does in the script of `plan --runbook`.
    pub(super) fn until_complete(&mut self, call: &Call) -> Result<Done, Mistake> {
        let [count, verify @ ..] = call.arguments else { return Err(call.misuse().into()) };
        let expected: usize = count.parse().map_err(|_| call.misuse())?;
        let start = self.world.now();
        if let Err(stuck) = self.wait_for(Some(Action::WaitReassigned)) {
            return Ok(stuck);
        }
        if self.world.now() > start {
            self.world.advance_to(self.world.now().next_tick(start, RUNBOOK_POLL));
        }
        let mut done = self.run_tool(verify)?;
        let complete = pattern!(r"(?m)^Reassignment of partition .* (is complete|completed succ)")
            .find_iter(&done.printed)
            .count();
        if complete != expected {
            self.notes.push(format!("{complete} of {expected} partitions are as planned."));
            done.status = 1;
        }
        Ok(done)
    }
}
