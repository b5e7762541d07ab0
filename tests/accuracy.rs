//! Replays the recordings of real brokers, and keeps the results in `docs/accuracy.md` current.
//!
//! `tests/data/recordings/README.md` says what must match. `UPDATE_DOCS=1` has the page written.

#[allow(dead_code, reason = "the model's tests use the rest")]
#[path = "model/support.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use support::{Ran, ids, items, key, number, run, states_before};

const RECORDINGS: &str = "tests/data/recordings";
const PAGE: &str = "docs/accuracy.md";
/// Each has a time outside its tolerance, for a reason that the page gives.
const MISSED_IN_TIME: [&str; 5] = [
    "lab/fan-out-near-throttle",
    "lab/fan-out-near-throttle-random",
    "lab/fan-out-near-throttle-smooth",
    "lab/long-fan-out-near-throttle",
    "lab/stall-after-progress",
];
const MARKS: [&str; 2] = ["<!-- results -->\n", "<!-- end of results -->"];
const HEADER: &str = "\
    | Recording | Kafka | Timed from | Real | Predicted | Size / throttle | Predicted beforehand | Match |\n\
    |---|---|---|--:|--:|--:|--:|---|\n";

struct Recording {
    name: String,
    replay: Ran,
    observed: Value,
    /// What the lab stored before the brokers played it, or null.
    beforehand: Value,
}

/// One phase, in seconds.
#[derive(Clone, Copy)]
struct Timing {
    step: usize,
    real: f64,
    tolerance: f64,
    is_long_and_throttled: bool,
    predicted: f64,
    naive: Option<f64>,
    beforehand: Option<f64>,
}

fn recordings(folder: &Path) -> Vec<Recording> {
    let read = |name| fs::read(folder.join(name)).map_or(Value::Null, |text| serde_json::from_slice(&text).unwrap());
    if let observed @ Value::Object(_) = read("observed.json") {
        let name = folder.strip_prefix(RECORDINGS).unwrap().to_string_lossy().replace('\\', "/");
        return vec![Recording {
            name,
            replay: run(read("scenario.json")),
            observed,
            beforehand: read("predicted.json"),
        }];
    }
    let inner = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let mut all: Vec<_> = inner.flat_map(|path| recordings(&path)).collect();
    all.sort_by_key(|recording| (recording.name.contains('/'), recording.name.clone()));
    all
}

impl Timing {
    fn is_close(&self) -> bool {
        (self.predicted - self.real).abs() <= self.tolerance
    }
}

impl Recording {
    fn steps(&self) -> &[Value] {
        items(&self.replay.scenario["steps"])
    }

    fn start(&self, step: usize) -> f64 {
        self.steps().get(step).map_or(f64::INFINITY, |step| number(&step["at"]))
    }

    fn timing(&self, step: usize) -> Timing {
        // A move between log directories changes no partition, so the end of its step is timed.
        let phase_of = |run: &Value| run["phases"][step].get("log_dirs").unwrap_or(&run["phases"][step]).clone();
        let (from, to) = (self.start(step), self.start(step + 1));
        let end = if self.observed["phases"][step].get("log_dirs").is_some() {
            self.replay.step_end(step)
        } else {
            let times = self.replay.events.iter().map(|event| number(&event["t"]));
            times.filter(|&time| time < to - 1e-6).fold(from, f64::max)
        };
        let phase = phase_of(&self.observed);
        Timing {
            step,
            real: number(&phase["took_s"]),
            tolerance: number(&phase["tolerance_s"]),
            is_long_and_throttled: phase["throttled"] == true,
            predicted: end - from,
            naive: self
                .size_over_throttle(step)
                .filter(|_| phase["took_s"] != 0.0 || self.observed["outcome"] == "stalled"),
            beforehand: phase_of(&self.beforehand)["took_s"].as_f64(),
        }
    }

    fn timings(&self) -> impl Iterator<Item = Timing> {
        (0..self.steps().len()).map(|step| self.timing(step))
    }

    /// The usual estimate: what the busiest broker has left to copy at `step`, over the throttle.
    fn size_over_throttle(&self, step: usize) -> Option<f64> {
        let cluster = &self.replay.scenario["cluster"];
        let (mut bytes, mut throttle) = (0.0, cluster["config"]["leader.replication.throttled.rate"].as_f64());
        for (at, action) in self.steps()[..=step].iter().enumerate() {
            bytes -=
                if at == 0 { 0.0 } else { throttle.unwrap_or(f64::INFINITY) * (self.start(at) - self.start(at - 1)) };
            let stated =
                [&action["reassign"]["throttle"], &action["reassign"]["log_dir_throttle"], &action["throttle"]["rate"]];
            throttle = stated.into_iter().find_map(Value::as_f64).or(throttle);
            if action.get("reassign").is_some() || action.get("start").is_some() {
                bytes = self.busiest_broker(at).max(bytes);
            }
        }
        Some(bytes / throttle?).filter(|&seconds| seconds > 0.0)
    }

    /// The most that one broker must send or receive for a plan, or for a broker that returns.
    fn busiest_broker(&self, step: usize) -> f64 {
        let (action, cluster) = (&self.steps()[step], self.replay.cluster_at(self.start(step) - 1e-3));
        let mut copied = BTreeMap::<_, f64>::new();
        for topic in items(&cluster["topics"]) {
            for partition in items(&topic["partitions"]) {
                let name = (topic["name"].as_str().unwrap().to_owned(), partition["partition"].as_u64().unwrap());
                for (broker, bytes) in copies(action, &name, partition) {
                    *copied.entry(("in", Some(broker))).or_default() += bytes;
                    *copied.entry(("out", partition["leader"].as_u64())).or_default() += bytes;
                }
            }
        }
        copied.into_values().fold(0.0, f64::max)
    }

    fn states_match(&self) -> bool {
        let Ran { scenario, events, result } = &self.replay;
        let match_before = |time| {
            states_before(scenario, events, time) == states_before(scenario, items(&self.observed["events"]), time)
        };
        result["outcome"] == self.observed["outcome"]
            && (1..=self.steps().len()).all(|step| match_before(self.start(step)))
    }

    fn verdict(&self) -> &'static str {
        match (self.states_match(), self.timings().all(|timing| timing.is_close())) {
            (true, true) => "yes",
            (true, false) => "**no: time**",
            (false, _) => "**no: state**",
        }
    }

    /// It shows a phase that is missed, or else the longest.
    fn row(&self) -> String {
        let longest = self.timings().reduce(|longest, it| if it.real > longest.real { it } else { longest });
        let timing = self.timings().find(|timing| !timing.is_close()).or(longest).unwrap();
        let cluster = &self.replay.scenario["cluster"];
        let controller = if cluster["controller"] == "zookeeper" { " ZK" } else { "" };
        let action = self.steps()[timing.step].as_object().unwrap().keys().find(|&key| key != "at").unwrap();
        let cell = |seconds: Option<f64>, run: &Value| match seconds {
            Some(0.0) | None if run["outcome"] == "stalled" => "stalls".into(),
            Some(seconds) if run["outcome"] == "stalled" => format!("{seconds:.1} s, then stalls"),
            Some(seconds) if timing.is_long_and_throttled && seconds != timing.real => {
                format!("{seconds:.1} s ({:+.1}%)", 100.0 * (seconds / timing.real - 1.0))
            }
            Some(seconds) => format!("{seconds:.1} s"),
            None => String::new(),
        };
        let cells = [
            cell(Some(timing.real), &self.observed),
            cell(Some(timing.predicted), &self.replay.result),
            cell(timing.naive, &Value::Null),
            cell(timing.beforehand, &self.beforehand),
        ];
        let release = cluster["kafka"].as_str().unwrap();
        format!("| {} | {release}{controller} | `{action}` | {} | {} |\n", self.name, cells.join(" | "), self.verdict())
    }
}

/// The brokers that `action` has copy some of a partition, and how much.
fn copies(action: &Value, name: &(String, u64), partition: &Value) -> Vec<(u64, f64)> {
    let (replicas, size) = (ids(&partition["replicas"]), number(&partition["size"]));
    if let Some(broker) = action["start"]["broker"].as_u64().filter(|broker| replicas.contains(broker)) {
        let lag = partition["lag"][broker.to_string()].as_f64().unwrap_or(0.0);
        return vec![(broker, if action["start"]["wipe"] == true { size } else { lag })];
    }
    let moves = items(&action["reassign"]["plan"]["partitions"]).iter().filter(|entry| key(entry) == *name);
    let targets = moves.flat_map(|entry| {
        (0..).zip(ids(&entry["replicas"])).map(|(at, broker)| (broker, entry["log_dirs"][at].as_str()))
    });
    let new = targets.filter(|(broker, dir)| !replicas.contains(broker) || dir.is_some_and(|dir| dir != "any"));
    new.map(|(broker, _)| (broker, size)).collect()
}

/// How many of `timings` have this estimate, and its median and worst relative error.
fn errors(timings: &[Timing], estimate: fn(&Timing) -> Option<f64>) -> (usize, f64, f64) {
    let long = timings.iter().filter(|timing| timing.is_long_and_throttled);
    let mut errors: Vec<f64> = long.filter_map(|timing| Some((estimate(timing)? / timing.real - 1.0).abs())).collect();
    errors.sort_by(f64::total_cmp);
    let count = errors.len();
    (count, (errors[(count - 1) / 2] + errors[count / 2]) / 2.0, errors[count - 1])
}

fn results(recordings: &[Recording]) -> String {
    let timings: Vec<Timing> = recordings.iter().flat_map(Recording::timings).collect();
    let count = |holds: fn(&Recording) -> bool| recordings.iter().filter(|it| holds(it)).count();
    let mut text = format!(
        "Of {} recordings, {} match in outcome and in every leader, replica list and ISR, and {} in time as well.\n\
         The real brokers stalled in {}; brokersim calls {} of those, and {} that did not happen.\n\
         Of {} predictions made beforehand, {} had the right outcome.\n\n\
         | Throttled copies of 90 s or more | Count | Median error | Worst error |\n|---|--:|--:|--:|\n",
        recordings.len(),
        count(Recording::states_match),
        count(|it| it.verdict() == "yes"),
        count(|it| it.observed["outcome"] == "stalled"),
        count(|it| it.observed["outcome"] == "stalled" && it.replay.outcome() == "stalled"),
        count(|it| it.observed["outcome"] != "stalled" && it.replay.outcome() == "stalled"),
        count(|it| !it.beforehand.is_null()),
        count(|it| it.beforehand["outcome"] == it.observed["outcome"]),
    );
    for (name, (count, median, worst)) in [
        ("Predicted", errors(&timings, |timing| Some(timing.predicted))),
        ("Size / throttle", errors(&timings, |timing| timing.naive)),
        ("Predicted beforehand", errors(&timings, |timing| timing.beforehand)),
    ] {
        text += &format!("| {name} | {count} | {:.1}% | {:.1}% |\n", 100.0 * median, 100.0 * worst);
    }
    text + "\n" + HEADER + &String::from_iter(recordings.iter().map(Recording::row))
}

#[test]
fn recordings_are_reproduced_but_for_the_known_misses() {
    let recordings = recordings(Path::new(RECORDINGS));
    assert!(recordings.len() >= 40, "recordings are missing");
    let misses = || recordings.iter().filter(|it| it.verdict() != "yes");
    let rows = String::from_iter(misses().map(Recording::row));
    assert!(misses().all(Recording::states_match), "\n{HEADER}{rows}");
    assert_eq!(Vec::from_iter(misses().map(|it| &it.name)), MISSED_IN_TIME, "\n{HEADER}{rows}");
    let timings: Vec<Timing> = recordings.iter().flat_map(Recording::timings).collect();
    let (_, median, _) = errors(&timings, |timing| Some(timing.predicted));
    assert!(median <= 0.05, "the median error is {median}");
}

#[test]
fn the_page_shows_what_every_recording_gives() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (before, rest) = page.split_once(MARKS[0]).unwrap();
    let (shown, after) = rest.split_once(MARKS[1]).unwrap();
    let results = results(&recordings(Path::new(RECORDINGS)));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, [before, MARKS[0], &results, MARKS[1], after].concat()).unwrap();
    } else {
        assert!(shown == results, "{PAGE} is out of date; run this test with UPDATE_DOCS=1 to get:\n{results}");
    }
}

#[test]
fn every_case_of_the_lab_has_a_recording_with_its_prediction() {
    let cases: Vec<_> = Path::new("lab/cases").read_dir().unwrap().map(|case| case.unwrap().path()).collect();
    assert!(cases.len() >= 10);
    for case in cases {
        brokersim::Scenario::from_json(&fs::read_to_string(&case).unwrap()).unwrap();
        let folder = Path::new(RECORDINGS).join("lab").join(case.file_stem().unwrap());
        assert!(["observed.json", "predicted.json"].iter().all(|name| folder.join(name).exists()), "{case:?}");
    }
}
