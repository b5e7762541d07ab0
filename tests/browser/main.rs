//! Reports in a real browser. These need Chromium, so they run only with `--ignored`; see `.ci/browser`.

mod chromium;
#[path = "../reports/scratch.rs"]
#[allow(dead_code, reason = "shared with the tests of reports")]
mod scratch;

use std::path::Path;

use scratch::{Scratch, cluster, eventful, hostile};
use serde_json::json;

const LAYOUT_FAULTS: &str = concat!(include_str!("layout.js"), "return layoutFaults(window, document);");

/// A phone and a desktop.
const WIDTHS: [u32; 2] = [360, 1200];

#[track_caller]
fn assert_reads_well(page: &Path) {
    for width in WIDTHS {
        let visit = chromium::visit(page, width, Some(LAYOUT_FAULTS));
        assert_eq!(visit.console, [""; 0], "{} at {width} pixels", page.display());
        assert_eq!(visit.value, json!([]), "{} at {width} pixels", page.display());
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_run_reads_well_at_every_size() {
    for (brokers, partitions) in [(3, 8), (30, 8), (1000, 1)] {
        assert_reads_well(&Scratch::report(&eventful(brokers, partitions), "run").path("out/report.html"));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_capacity_plan_reads_well_at_every_size() {
    // In three years one partition outgrows a broker, which spares the largest cluster a long search.
    for (brokers, partitions, horizon) in [(3, 8, "1y"), (30, 8, "1y"), (1000, 1, "3y")] {
        let command = format!("capacity --growth 10%/30d --horizon {horizon} --price 500 --cross-rack-price 0.02");
        assert_reads_well(&Scratch::report(&cluster(brokers, partitions), &command).path("out/report.html"));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_examples_read_well() {
    for name in ["decommission", "policies", "capacity"] {
        assert_reads_well(&Path::new(env!("CARGO_MANIFEST_DIR")).join("reports").join(name).join("report.html"));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_studies_read_well() {
    for command in ["throttle --deadline 2h", "risk", "sweep --seeds 3"] {
        assert_reads_well(&Scratch::report(&eventful(6, 4), command).path("out/report.html"));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn what_users_write_runs_nothing_and_breaks_nothing() {
    let scratch = Scratch::report(&hostile(), "run");
    let page = scratch.path("out/report.html");
    assert_reads_well(&page);
    let found = chromium::visit(
        &page,
        800,
        Some("return [document.querySelector('h1').textContent, document.querySelector('script, img')];"),
    );
    assert_eq!(found.value, json!([scratch::HOSTILE.replace('\n', " "), null]));
}

#[test]
#[ignore = "needs Chromium"]
fn the_layout_check_sees_labels_that_collide() {
    let scratch = Scratch::report(&eventful(3, 2), "run");
    let squeezed = scratch.read("out/report.html").replace("height:150px", "height:15px");
    std::fs::write(scratch.path("squeezed.html"), squeezed).unwrap();
    assert!(
        chromium::visit(&scratch.path("squeezed.html"), 800, Some(LAYOUT_FAULTS))
            .value
            .to_string()
            .contains("overlaps")
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_harness_sees_the_page_its_errors_and_a_scripts_value() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("broken.html");
    std::fs::write(&page, "<!DOCTYPE html><p>a &amp; b</p><script>missing()</script>").unwrap();
    let visit = chromium::visit(&page, 360, Some("document.body.id = 'seen'; return [window.innerWidth];"));
    assert!(visit.dom.contains(r#"<body id="seen"><p>a &amp; b</p>"#), "{}", visit.dom);
    assert!(matches!(&visit.console[..], [error] if error.contains("missing is not defined")), "{:?}", visit.console);
    assert_eq!(visit.value, json!([360]));
}
