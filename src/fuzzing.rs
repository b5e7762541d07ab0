//! What the targets in `tests/fuzz` call. Any input must give a result or an error, never a panic.

use std::hint::black_box;
use std::path::{Path, PathBuf};

use crate::input::{InputError, Source};
use crate::kafka_io::{import, plan, wire};
use crate::report::terminal;
use crate::shell::{Console, Options, Session, Setup};
use crate::units::{Bytes, Rate, Time, TimeOfDay};
use crate::{Cluster, Scenario, Simulation};

fn shown<T>(result: Result<T, InputError>) -> Option<T> {
    result.inspect_err(|error| drop(black_box(error.to_string()))).ok()
}

/// What `import` accepts must be a cluster file.
pub fn tool_output(text: &str) {
    let source = Source::new("input", text);
    shown(plan::read_plan(&source, Ok));
    shown(plan::read_election(&source, Ok));
    if let Some(imported) = shown(import::import(&[source], &import::Options::default())) {
        Cluster::from_json(&imported.file.into_json()).expect("an imported file is valid");
    }
}

/// A quantity that is accepted can be shown, and a rate is a finite number.
pub fn quantity(text: &str) {
    black_box(text.parse::<Bytes>().map(|bytes| bytes.to_string()).ok());
    black_box(text.parse::<Time>().map(|time| time.to_string()).ok());
    black_box(text.parse::<TimeOfDay>().map(|time| time.to_string()).ok());
    if let Ok(rate) = text.parse::<Rate>() {
        assert!(rate.0.is_finite() && rate.0 >= 0.0, "{rate}");
    }
}

/// Runs the text as a script in the default shell.
pub fn command_lines(text: &str) {
    struct Nowhere;

    impl Console for Nowhere {
        fn print(&mut self, _: &str) {}

        fn note(&mut self, _: &str) {}

        fn error(&mut self, error: &InputError) {
            black_box(error.to_string());
        }

        fn save(&mut self, _: &Path, _: &str, _: &[PathBuf]) -> Result<(), InputError> {
            Ok(())
        }
    }

    let mut console = Nowhere;
    let mut session = Session::new(Setup::tutorial(), Vec::new(), Options::default(), &mut console);
    session.run_script("script", &mut text.as_bytes()).expect("the script is short");
}

/// The steps that a request comes to must pass their checks, and run.
pub fn request(frame: &[u8]) {
    const CLUSTER: &str =
        r#"{"brokers": {"count": 3}, "topics": [{"name": "t", "partition_count": 2, "replication_factor": 2}]}"#;
    let mut simulation = Simulation::of(Cluster::from_json(CLUSTER).expect("it is valid"));
    let addresses = &[([127, 0, 0, 1], 1).into(); 3];
    let at = wire::Endpoint { broker: 0, addresses, previous: Time::ZERO };
    for step in wire::answer(frame, simulation.look(), at).map(|reply| reply.steps).unwrap_or_default() {
        simulation.apply(&step.to_string()).expect("a broker has taken it");
    }
    black_box(simulation.finish());
}

/// Also runs the first day of a scenario that is small.
pub fn scenario(text: &str) {
    let Some(mut scenario) = shown(Scenario::from_json(text)) else { return };
    if scenario.cluster.partitions.len() <= 100 && scenario.cluster.brokers.len() <= 20 {
        scenario.until = Some(scenario.until.unwrap_or(Time::DAY).min(Time::DAY));
        let result = scenario.run();
        black_box((terminal::run(&result, true), result.to_json()));
    }
}
