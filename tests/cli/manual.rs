//! Runs the commands and files that the README, the docs and `--help` show. Those that would
//! contact a cluster are left to `.ci/brokers`, and the servers, which run until they are stopped, to their own tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::prelude::*;
use serde_json::Value;

use crate::Folder;

const SERVERS: [&str; 3] = ["studio", "serve", "ctl"];

const CLUSTER: &str = r#"{"brokers": {"count": 6, "racks": 3}, "broker_defaults": {"disk": "1 TB"}, "topics": [
    {"name": "orders", "partition_count": 6, "replication_factor": 2, "size": "6 GB", "write_rate": "10 kB/s"},
    {"name": "test4", "partition_count": 3, "replication_factor": 2}]}"#;

/// Every file that an example names without saying what is in it.
fn folder_for_examples() -> Folder {
    let printed = |name: &str| fs::read(Path::new("tests/data/import/decommission").join(name)).unwrap();
    let scenario = |step: &str| format!(r#"{{"cluster": "cluster.json", "steps": [{step}]}}"#);
    let folder = Folder::new()
        .with("cluster.json", CLUSTER)
        .with("scenario.json", scenario(r#"{"rebalance": {"replication_factor": 3, "throttle": "50 MB/s"}}"#))
        .with("restart.json", scenario(r#"{"rolling_restart": {"downtime": "1m"}}"#))
        .with("month.json", scenario(r#"{"balancer": {"every": "1h", "for": "1h", "throttle": "50 MB/s"}}"#))
        .with("policy.py", fs::read("examples/policy.py").unwrap())
        .with("prices.json", fs::read("prices/amazon-msk.json").unwrap())
        .with("my-lesson.json", fs::read("scenarios/lessons/restart.json").unwrap())
        .with("theirs.json", crate::PLAN)
        .with("their-plan.json", crate::PLAN)
        .with("describe.txt", printed("describe.txt"))
        .with("log-dirs.txt", printed("log-dirs.txt"))
        .with("brokers.txt", printed("api-versions.txt"))
        .with("configs.txt", "Dynamic configs for broker 1 are:\n")
        .with("rates.csv", "topic,write_rate\norders,100 kB/s\n")
        .with("runbook.sh", "kafka-topics.sh --list\n");
    for (name, sample) in [
        ("in.json", "range.json"),
        ("out.json", "out.json"),
        ("state.json", "state.json"),
        ("load.json", "load.json"),
        ("partition_load.json", "partition_load.json"),
    ] {
        fs::copy(Path::new("tests/data/import/around").join(sample), folder.0.path().join(name)).unwrap();
    }
    let topic = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata: {name: new}\n";
    fs::write(folder.0.path().join("strimzi.yaml"), topic).unwrap();
    for shipped in ["scenarios", "reports", "prices", "examples"] {
        std::os::unix::fs::symlink(Path::new(shipped).canonicalize().unwrap(), folder.0.path().join(shipped)).unwrap();
    }
    let answer = folder.run("learn throttle --solution").text();
    folder.with("answer.sh", answer)
}

/// Runs the lines of `text` that call brokersim, in order, and counts them.
fn run_commands(text: &str) -> usize {
    let text = text.replace("\\\n", " ").replace("cargo run --release --", "brokersim");
    let lines = text.lines().map(|line| line.trim().trim_start_matches("$ "));
    let is_command = |line: &&str| {
        line.starts_with("brokersim ")
            && !line.contains("s> ")
            && !line.contains("snapshot")
            && !SERVERS.iter().any(|name| line.starts_with(&format!("brokersim {name}")))
            && !line.contains("--bootstrap-server")
    };
    let commands: Vec<&str> = lines.filter(is_command).collect();
    if commands.is_empty() {
        return 0;
    }
    let folder = folder_for_examples();
    for command in &commands {
        let script = format!("brokersim() {{ \"$BROKERSIM\" \"$@\"; }}\n{command}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).env("BROKERSIM", env!("CARGO_BIN_EXE_brokersim")).current_dir(&folder.0);
        let output = shell.stdin(Stdio::null()).output().unwrap();
        // A lesson that is given no answer ends with its goals unmet.
        let expected =
            i32::from(["0", "1", "my-lesson.json"].contains(&command.trim_start_matches("brokersim learn ")));
        assert_eq!(output.status.code(), Some(expected), "{command}\n{}", String::from_utf8_lossy(&output.stderr));
    }
    commands.len()
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let paths = docs
        .filter(|path| path.extension().is_some_and(|kind| kind == "md"))
        .chain(["README.md".into(), "CHANGELOG.md".into()]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks(languages: &[&str]) -> Vec<String> {
    let of_page = |(_, page): (PathBuf, String)| {
        let fenced = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        fenced.filter(|(language, _)| languages.contains(language)).map(|(_, text)| text.to_owned()).collect::<Vec<_>>()
    };
    pages().into_iter().flat_map(of_page).collect()
}

#[test]
fn every_command_in_the_docs_runs() {
    assert!(blocks(&["sh", "console"]).par_iter().map(|block| run_commands(block)).sum::<usize>() > 20);
}

#[test]
fn every_command_s_help_has_examples_that_run() {
    let overview = Folder::new().run("--help").text();
    let listed = overview.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names: Vec<&str> = names.filter(|name| !["", "help"].contains(name)).collect();
    assert!(names.len() > 10 && run_commands(overview.split_once("Start with:").unwrap().1) > 0);
    names.par_iter().for_each(|&name| {
        let help = Folder::new().run(&format!("{name} --help")).text();
        let (_, examples) = help.split_once("Example").unwrap_or_else(|| panic!("{name} shows no example"));
        assert!(run_commands(examples) > 0 || name == "snapshot" || SERVERS.contains(&name), "{name}");
    });
}

#[test]
fn every_scenario_and_cluster_in_the_docs_is_valid() {
    let is_file =
        |block: &String| block.parse::<Value>().is_ok_and(|json| json.get("cluster").or(json.get("brokers")).is_some());
    let files: Vec<String> = blocks(&["json"]).into_iter().filter(is_file).collect();
    assert!(files.len() >= 4);
    for file in files {
        let command = if file.contains(r#""title""#) { "learn shown.json --solution" } else { "describe shown.json" };
        folder_for_examples().with("shown.json", file).run(command).text();
    }
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let printed = folder_for_examples().run("run scenarios/throttled-move.json").text();
    assert!(blocks(&["text"]).iter().any(|block| block.len() > 100 && printed.starts_with(block)));
}

#[test]
fn every_link_between_files_leads_somewhere() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.starts_with("http")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(file.exists(), "{} links to {target}", path.display());
            let slug = |line: &str| line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
            let has_heading = || fs::read_to_string(&file).unwrap().lines().any(|line| slug(line) == heading);
            assert!(heading.is_empty() || has_heading(), "{} links to {target}", path.display());
        }
    }
}
