//! Reports in a real browser. These need Chromium, so they run only with `--ignored`; see `.ci/browser`.

mod chromium;

use serde_json::json;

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
