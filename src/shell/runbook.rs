//! The functions that the script of `plan --runbook` defines, as verbs. A session is never
//! interrupted, so they have nothing to clean up.

use super::verbs::Call;
use super::{Done, Session};
use crate::kafka_io::capture::pattern;
use crate::kafka_io::command::Mistake;
use crate::kafka_io::runbook::{POLL, Throttles};
use crate::scenario::Action;

impl Session<'_> {
    pub(super) fn begin_runbook(&mut self, call: &Call) -> Result<Done, Mistake> {
        call.no_arguments()?;
        self.earlier_throttles = Throttles::of(self.world.simulation.snapshot(), |_| true);
        Ok(Done::default())
    }

    /// Runs the tool that follows `own` arguments of the verb.
    pub(super) fn run_wrapped(&mut self, call: &Call, own: usize) -> Result<Done, Mistake> {
        self.run_tool(call.arguments.get(own..).filter(|words| !words.is_empty()).ok_or(call.misuse())?)
    }

    pub(super) fn until_complete(&mut self, call: &Call) -> Result<Done, Mistake> {
        let [count, verify @ ..] = call.arguments else { return Err(call.misuse().into()) };
        let expected: usize = count.parse().map_err(|_| call.misuse())?;
        let start = self.world.now();
        if let Err(stuck) = self.wait_for(Some(Action::WaitReassigned)) {
            return Ok(stuck);
        }
        if self.world.now() > start {
            self.world.advance_to(self.world.now().next_tick(start, POLL));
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

    pub(super) fn end_runbook(&mut self, call: &Call) -> Result<Done, Mistake> {
        call.no_arguments()?;
        let now: Vec<_> = Throttles::of(self.world.simulation.snapshot(), |_| true).commands().collect();
        let mut all = Done::default();
        for (kind, name, settings) in
            std::mem::take(&mut self.earlier_throttles).commands().filter(|it| !now.contains(it))
        {
            let words = [
                "kafka-configs.sh",
                "--alter",
                "--entity-type",
                kind,
                "--entity-name",
                &name,
                "--add-config",
                &settings,
            ];
            let done = self.run_tool(&words.map(String::from))?;
            all = Done { printed: all.printed + &done.printed, status: all.status.max(done.status) };
        }
        Ok(all)
    }
}
