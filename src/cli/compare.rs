//! `brokersim compare`.

use super::output::Failure;
use crate::analysis::study::compare::{Alternatives, Comparison, LeaderPolicy, NamedPolicy, Way};
use crate::report::study::compare as view;

/// Run one scenario under several policies, and show them side by side
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("alternatives").required(true).multiple(true), after_help = "\
Every combination of --policies, --leaders and --executions is run.

Examples:
  brokersim compare scenario.json --policies kafka-generate,drain,balanced,their-plan.json
  brokersim compare restart.json --leaders none,auto,elect
  brokersim compare scenario.json --executions all_at_once,batch=10,per_broker=2+order=large_first")]
pub(super) struct Arguments {
    #[command(flatten)]
    study: study::Arguments,
    /// balanced, drain, count, size, traffic, leaders, kafka-generate, or plan files. Each becomes the policy of the
    /// rebalance and decommission steps, or replaces the plan of a sole reassign step
    #[arg(long, value_name = "NAMES", value_delimiter = ',', group = "alternatives")]
    policies: Vec<String>,
    /// Who elects the preferred leaders
    #[arg(long, value_name = "NAMES", value_delimiter = ',', group = "alternatives")]
    leaders: Vec<LeaderPolicy>,
    /// Ways of carrying out the moves. Each is one or more of these, joined by +: all_at_once, batch=N, per_broker=N,
    /// order=large_first|small_first|at_risk_first, poll=TIME, one_replica_at_a_time, throttle=RATE|none
    #[arg(long, value_name = "WAYS", value_delimiter = ',', group = "alternatives")]
    executions: Vec<Way>,
    /// Use this seed in place of the scenario's
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Arguments {
    pub(super) fn run(self) -> Result<(), Failure> {
        let subject = self.study.read(self.seed)?;
        let policies = self.policies.iter().map(|name| NamedPolicy::find(name, &subject.scenario.cluster));
        let alternatives = Alternatives {
            policies: policies.collect::<Result<_, _>>()?,
            leaders: self.leaders,
            ways: self.executions,
        };
        let comparison = self.study.work(|progress| {
            Comparison::of(&subject.scenario, &alternatives, progress).map_err(|problem| subject.locate(problem))
        })?;
        self.study.print(&comparison, view::terminal)
    }
}

/// What `compare`, `sweep`, `throttle` and `risk` share: their flags, threads and progress bar.
pub(super) mod study {
    use std::num::NonZeroU8;
    use std::path::{Path, PathBuf};

    use indicatif::{ProgressBar, ProgressStyle};
    use serde::Serialize;

    use crate::analysis::study::Progress;
    use crate::cli::output::{Failure, print};
    use crate::input::{InputError, Problem, Source};
    use crate::scenario::{Scenario, folder_of};

    #[derive(clap::Args)]
    #[group(skip)]
    pub(in crate::cli) struct Arguments {
        /// The scenario file; - reads standard input
        scenario: PathBuf,
        /// Print the result as JSON
        #[arg(long, display_order = 100)]
        pub json: bool,
        /// Run at most this many simulations at once. The result is the same [default: one for each core]
        #[arg(long, value_name = "N", display_order = 100)]
        jobs: Option<NonZeroU8>,
    }

    /// A scenario, with the text that it was read from.
    pub(in crate::cli) struct Subject<'a> {
        pub scenario: Scenario,
        pub source: Source,
        /// What the paths in it are relative to.
        pub folder: &'a Path,
    }

    impl Arguments {
        pub fn read(&self, seed: Option<u64>) -> Result<Subject<'_>, Failure> {
            let (source, folder) = (Source::read(&self.scenario)?, folder_of(&self.scenario));
            let mut scenario = Scenario::from_source(&source, folder, seed)?;
            scenario.inputs.push(self.scenario.clone());
            Ok(Subject { scenario, source, folder })
        }

        /// Runs `study` on the threads asked for. A bar shows its progress if standard error is a terminal.
        pub fn work<T: Send>(
            &self,
            study: impl FnOnce(&dyn Progress) -> Result<T, InputError> + Send,
        ) -> Result<T, Failure> {
            let threads = self.jobs.map_or(0, |jobs| jobs.get().into());
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            let pool =
                pool.map_err(|error| InputError::new(format!("cannot start threads: {error}"), "use fewer --jobs"))?;
            let style =
                ProgressStyle::with_template("{bar:40} {pos}/{len} runs, {eta} left").expect("the template is valid");
            let bar = ProgressBar::new(0).with_style(style);
            let result = pool.install(|| study(&bar));
            bar.finish_and_clear();
            Ok(result?)
        }

        pub fn print<T: Serialize>(&self, result: &T, terminal: fn(&T) -> String) -> Result<(), Failure> {
            print(&if self.json { json(result) } else { terminal(result) })
        }
    }

    impl Subject<'_> {
        /// Points into the scenario, if the problem has a place there.
        pub fn locate(&self, problem: Problem) -> InputError {
            if problem.pointer.is_empty() {
                InputError::new(problem.cause, problem.remedy)
            } else {
                self.source.locate(problem)
            }
        }
    }

    pub(in crate::cli) fn is_stdout(path: Option<&Path>) -> bool {
        path == Some(Path::new("-"))
    }

    fn json(result: &impl Serialize) -> String {
        serde_json::to_string_pretty(result).expect("a result has only JSON's types") + "\n"
    }

    impl Progress for ProgressBar {
        fn expect(&self, runs: usize) {
            self.inc_length(runs as u64);
        }

        fn run_ended(&self) {
            // A search may take more runs than it expected.
            self.inc_length((Some(self.position()) >= self.length()).into());
            self.inc(1);
        }
    }
}
