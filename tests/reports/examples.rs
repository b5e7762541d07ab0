//! The reports under `reports/` are what this build writes.

use std::path::Path;
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn check(name: &str, arguments: &str) {
    let fresh = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_brokersim"));
    let output = command
        .current_dir(ROOT)
        .args(shlex::split(arguments).unwrap())
        .arg("--out")
        .arg(fresh.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let folder = Path::new(ROOT).join("reports").join(name);
    for file in ["report.html", "summary.md"] {
        if std::env::var_os("UPDATE_REPORTS").is_some() {
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::copy(fresh.path().join(file), folder.join(file)).unwrap();
        }
        // Git may have changed the line ends.
        let [kept, written] =
            [&folder, fresh.path()].map(|at| std::fs::read_to_string(at.join(file)).unwrap().replace('\r', ""));
        assert!(
            kept == written,
            "reports/{name}/{file} is out of date; run: UPDATE_REPORTS=1 cargo test --test reports examples"
        );
    }
}

#[test]
fn the_decommission_is_current() {
    check("decommission", "run reports/inputs/decommission.json");
}

#[test]
fn the_policy_comparison_is_current() {
    check("policies", "compare reports/inputs/add-brokers.json --policies kafka-generate,count,size,balanced");
}

#[test]
fn the_capacity_plan_is_current() {
    check(
        "capacity",
        "capacity reports/inputs/production.json --demand reports/inputs/demand.json --peak-factor 1.5 --horizon 3y \
         --lead-time 14d --buy-every 180d --prices prices/amazon-msk.json --current-type kafka.m7g.xlarge",
    );
}

#[test]
#[ignore = "it simulates 15 months, which takes some minutes in a release build"]
fn the_month_of_balancing_is_current() {
    check(
        "balancers",
        "compare reports/inputs/month.json --policies none,leaders,size,balanced,python \
         --policy-command 'python=python3 examples/policy.py' --seeds 5",
    );
}
