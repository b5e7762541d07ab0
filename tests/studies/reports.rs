//! The folder that `--out` writes, and CSV files.

use serde_json::{Value, json};

use crate::support::{Desk, cluster, plan, retirement};

#[test]
fn each_report_has_the_answer_charts_the_result_and_its_tables() {
    let desk = Desk::new(&retirement());
    for (command, charts, files) in [
        (
            "compare scenario.json --policies drain,kafka-generate",
            "Cost against balance",
            &["comparison.csv", "timeline.csv"][..],
        ),
        ("sweep scenario.json --seeds 3", "How the figures vary", &["runs.csv", "percentiles.csv"]),
        ("throttle scenario.json", "Time and load against the throttle", &["rates.csv"]),
        (
            "risk scenario.json --moments 3",
            "The worst loss at each moment",
            &["losses.csv", "moments.csv", "worst.json"],
        ),
    ] {
        let result = desk.json(&format!("{command} --out report"));
        assert_eq!(serde_json::from_str::<Value>(&desk.read("report/result.json")).unwrap(), result);
        let page = desk.read("report/report.html");
        assert!(page.split_once(charts).is_some_and(|(_, rest)| rest.contains("<svg")), "{command}");
        assert!(desk.read("report/summary.md").contains(&format!("brokersim {}", &command[..4])), "{command}");
        assert!(files.iter().all(|name| desk.read(&format!("report/{name}")).lines().count() > 2), "{command}");
    }
}

#[test]
fn a_sweep_gives_a_row_for_each_run() {
    let desk =
        Desk::new(&json!({"cluster": cluster(2, &[(&[1], 10.0)]), "steps": [{"reassign": {"plan": plan(&[&[2]])}}]}));
    let flags = "--vary until=50,200 --vary cluster/topics/0/config/retention.ms=-1 --seeds 2";
    let csv = desk.text(&format!("sweep scenario.json {flags} --csv -"));
    let starts: Vec<String> = csv.lines().map(|line| line.split(',').take(9).collect::<Vec<_>>().join(",")).collect();
    assert_eq!(
        starts,
        [
            "until,cluster/topics/0/config/retention.ms,seed,outcome,complete,passed,errors,end_s,copied_bytes",
            "50,-1,1,time_limit,false,true,,,5000000000",
            "50,-1,2,time_limit,false,true,,,5000000000",
            "200,-1,1,settled,true,true,,100.000001,10000000000",
            "200,-1,2,settled,true,true,,100.000001,10000000000",
        ]
    );
    desk.refuses(&format!("sweep scenario.json {flags} --csv - --json"), "two outputs");
}

#[test]
fn the_users_text_stays_text() {
    let mut scenario = json!({"name": "<script>name", "cluster": cluster(2, &[(&[1], 1.0)]), "steps": [{"rebalance": {}, "note": ""}]});
    scenario["cluster"]["brokers"] = json!([{"id": 1, "rack": "=<script>rack"}, {"id": 2, "rack": "b"}]);
    let desk = Desk::new(&scenario).with("=plan&.json", &plan(&[&[2]]));
    for (command, table, cell) in [
        ("compare scenario.json --policies =plan&.json,count", "comparison.csv", "\n'=plan&.json,"),
        ("sweep scenario.json --vary note==<script>1,two", "runs.csv", "\n'=<script>1,"),
        ("risk scenario.json", "losses.csv", ",'=<script>rack,"),
    ] {
        desk.text(&format!("{command} --out report"));
        assert!(!desk.read("report/report.html").contains("<script"), "{command}");
        // An indented line is a block of code.
        assert!(
            desk.read("report/summary.md").lines().all(|line| line.starts_with("    ") || !line.contains("<script"))
        );
        assert!(desk.read(&format!("report/{table}")).contains(cell), "{command}");
    }
}
