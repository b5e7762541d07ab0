//! Replays what real brokers did. `tests/data/recordings/README.md` says what must match.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{items, number, run, states_before};

fn recordings_under(folder: &Path) -> Vec<PathBuf> {
    if folder.join("observed.json").exists() {
        return vec![folder.to_owned()];
    }
    let mut folders: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    folders.sort();
    folders.iter().filter(|path| path.is_dir()).flat_map(|path| recordings_under(path)).collect()
}

/// Gives the misses, and the relative error of each long throttled phase.
fn replay(folder: &Path) -> (Vec<String>, Vec<f64>) {
    let read = |name| serde_json::from_slice::<Value>(&std::fs::read(folder.join(name)).unwrap()).unwrap();
    let (ran, observed) = (run(read("scenario.json")), read("observed.json"));
    let (mut misses, mut errors) = (Vec::new(), Vec::new());
    if ran.result["outcome"] != observed["outcome"] {
        misses.push(format!("{}, really {}", ran.result["outcome"], observed["outcome"]));
    }
    let starts: Vec<f64> = items(&ran.scenario["steps"]).iter().map(|step| number(&step["at"])).collect();
    assert_eq!(starts.len(), items(&observed["phases"]).len());
    for (step, phase) in items(&observed["phases"]).iter().enumerate() {
        let (from, to) = (starts[step], starts.get(step + 1).copied().unwrap_or(f64::INFINITY));
        let ours = states_before(&ran.scenario, &ran.events, to);
        let real = states_before(&ran.scenario, items(&observed["events"]), to);
        if let Some((key, state)) = real.iter().find(|&(key, state)| ours.get(key) != Some(state)) {
            misses.push(format!("after step {step}, {key:?} is {:?}, really {state:?}", ours.get(key)));
        }
        let times = ran.events.iter().map(|event| number(&event["t"]));
        let took = times.filter(|time| (from - 1e-6..to - 1e-6).contains(time)).fold(from, f64::max) - from;
        if (took - number(&phase["took_s"])).abs() > number(&phase["tolerance_s"]) {
            misses.push(format!("step {step} settles in {took:.1} s, really {phase}"));
        }
        if phase["throttled"] == true {
            errors.push((took / number(&phase["took_s"]) - 1.0).abs());
        }
    }
    (misses.iter().map(|miss| format!("{}: {miss}", folder.display())).collect(), errors)
}

#[test]
fn every_recording_of_real_brokers_is_reproduced() {
    let folders = recordings_under(Path::new("tests/data/recordings"));
    assert!(folders.len() >= 30, "recordings are missing");
    let (misses, errors): (Vec<_>, Vec<_>) = folders.iter().map(|folder| replay(folder)).unzip();
    assert!(misses.concat().is_empty(), "{}", misses.concat().join("\n"));
    let mut errors = errors.concat();
    errors.sort_by(f64::total_cmp);
    assert!(errors[errors.len() / 2] <= 0.05, "the median of {errors:?} is over 5%");
}
