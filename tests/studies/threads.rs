//! No output depends on the number of threads.

use crate::support::{Desk, retirement};

#[test]
fn one_thread_and_several_give_the_same_bytes() {
    let desk = Desk::new(&retirement());
    for command in [
        "compare scenario.json --policies balanced,drain,kafka-generate --leaders auto,elect",
        "sweep scenario.json --vary throttle=1kB/s,5MB/s,50MB/s --seeds 4",
        "throttle scenario.json --deadline 2h",
        "risk scenario.json --moments 4",
    ] {
        let [one, several] = [1, 5].map(|jobs| {
            (desk.text(&format!("{command} --json --out report --jobs {jobs}")), desk.read("report/report.html"))
        });
        assert_eq!(one, several, "{command}");
    }
}
