//! The folder that `--out` names.

use std::fs;

use crate::scratch::{Scratch, cluster, eventful};

fn names(scratch: &Scratch, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(scratch.path(folder)).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn the_bytes_do_not_depend_on_the_folder_or_on_flags_for_other_outputs() {
    for (command, input, flags) in [("run", eventful(3, 2), "--json --events e"), ("capacity", cluster(3, 2), "--json")]
    {
        let scratch = Scratch::report(&input, command);
        let printed = scratch.brokersim(&format!("{command} --out=deep/other input.json {flags}")).stdout;
        assert_eq!(printed, scratch.read("out/result.json").as_bytes());
        assert_eq!(names(&scratch, "out"), names(&scratch, "deep/other"));
        for name in names(&scratch, "out") {
            assert!(scratch.read(&format!("out/{name}")) == scratch.read(&format!("deep/other/{name}")), "{name}");
        }
    }
}

#[test]
fn the_footers_command_writes_the_same_page() {
    let scratch = Scratch::report(&eventful(3, 2), "run --seed 7");
    let summary = scratch.read("out/summary.md");
    assert!(summary.contains("with seed 7."));
    let command = summary.lines().last().unwrap().strip_prefix("    brokersim ").unwrap();
    assert!(scratch.brokersim(command).status.success());
    assert!(scratch.read("report/report.html") == scratch.read("out/report.html"));
}

#[test]
fn no_input_is_replaced_and_a_refusal_writes_nothing() {
    let scratch = Scratch::with(&eventful(3, 2));
    fs::create_dir(scratch.path("out")).unwrap();
    fs::copy(scratch.path("input.json"), scratch.path("out/result.json")).unwrap();
    let cases = [
        ("run out/result.json --out out", 2, "is one of the inputs"),
        ("run input.json --out out --events out/../out/steps.csv", 2, "is one of the report's files"),
        ("run input.json --out -", 2, "cannot be `-`"),
        ("run input.json --out input.json", 3, "cannot write input.json"),
    ];
    for (arguments, status, words) in cases {
        let output = scratch.brokersim(arguments);
        assert_eq!(output.status.code(), Some(status), "{arguments}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{arguments}");
        assert_eq!(names(&scratch, "out"), ["result.json"]);
        assert_eq!(scratch.read("out/result.json"), scratch.read("input.json"));
    }
}

#[test]
fn a_run_whose_checks_fail_still_gets_its_report() {
    let mut scenario = eventful(3, 2);
    scenario["steps"] = serde_json::json!([{"stop": {"broker": 1}}]);
    scenario["expect"] = serde_json::json!({"max_leader_changes": 0});
    let scratch = Scratch::with(&scenario);
    assert_eq!(scratch.brokersim("run input.json --out out").status.code(), Some(1));
    assert!(scratch.read("out/summary.md").contains("**Fails its checks.**"));
}
