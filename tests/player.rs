//! The player in a real browser. These need Chromium, so they run only with `--ignored`; see `.ci/player`.

#[path = "browser/chromium.rs"]
mod chromium;

use assert_cmd::cargo::cargo_bin_cmd;
use serde_json::{Value, json};

/// What the tests' scripts use to press keys and to read the page.
const HELPERS: &str = r##"
const all = selector => [...document.querySelectorAll(selector)];
const one = selector => document.querySelector(selector);
const press = key => document.body.dispatchEvent(new window.KeyboardEvent("keydown", {key, bubbles: true}));
const scrub = place => {
  one("#scrubber").value = place;
  one("#scrubber").dispatchEvent(new window.Event("input"));
};
const chip = box => box.querySelector("[data-partition='t-0']");
const role = box => chip(box).className.replace("replica", "").trim();
const note = box => (role(box) === "none" ? "" : chip(box).lastChild.textContent);
const look = () => ({
  clock: one("#clock").value,
  brokers: all("[data-broker]").map(box => `${box.querySelector(".state").textContent}: ${role(box)} ${note(box)}`.replace(/\s+/g, " ").trim()),
  arrows: all("[data-flow]").map(arrow => `${arrow.dataset.flow} ${arrow.querySelector("text").textContent}`),
  row: one("#listing").textContent.split("\n")[1].split("\t").slice(3).join(" "),
  told: all("#lines .now span").map(line => line.textContent).pop() ?? null,
});
"##;

/// Broker 1 stops at 10 s and returns at 20 s. From 30 s, 100 MB move to broker 3 at 10 MB/s.
fn scenario(name: &str) -> Value {
    let plan = json!({"partitions": [{"topic": "t", "partition": 0, "replicas": [3, 1]}]});
    json!({
        "name": name,
        "cluster": {"kafka": "2.3", "broker_defaults": {"network": "10 MB/s", "rack": name}, "brokers": {"count": 3},
                    "topics": [{"name": "t", "partitions": [{"partition": 0, "replicas": [1, 2], "size": "100 MB"}]}]},
        "steps": [{"at": 10, "stop": {"broker": 1}, "note": name}, {"at": 20, "start": {"broker": 1}},
                  {"at": 30, "reassign": {"plan": plan}}]
    })
}

fn play(scenario: &Value, width: u32, script: &str) -> chromium::Visit {
    let folder = tempfile::tempdir().unwrap();
    let mut explain = cargo_bin_cmd!("brokersim");
    explain.args(["explain", "-", "--out"]).arg(folder.path()).write_stdin(scenario.to_string()).assert().success();
    let visit = chromium::visit(&folder.path().join("player.html"), width, Some(&format!("{HELPERS}{script}")));
    assert_eq!(visit.console, [""; 0]);
    visit
}

#[test]
#[ignore = "needs Chromium"]
fn each_step_shows_the_brokers_arrows_listing_and_narration_of_its_instant() {
    let script = r##"
        const seen = [look()];
        for (let step = 0; step < 4; step++) { press("ArrowRight"); seen.push(look()); }
        one("#back").click(); seen.push(look());
        press("Home"); seen.push(look());
        press("End"); seen.push(look());
        all("#lines li")[0].click(); seen.push(look());
        return seen;"##;
    let start = json!({"clock": "0.0s", "brokers": ["leads 1: leader ★", "leads 0:", "leads 0: none"], "arrows": [],
                       "row": "Leader: 1 Replicas: 1,2 Isr: 1,2", "told": null});
    let stopped = json!({"clock": "10.0s", "brokers": ["down: behind ★", "leads 1: leader", "leads 0: none"], "arrows": [],
                         "row": "Leader: 2 Replicas: 1,2 Isr: 2",
                         "told": "broker 2 leads t-0: it is the first replica in [1,2] that is alive and in sync"});
    let back = json!({"clock": "20.0s", "brokers": ["leads 0: ★", "leads 1: leader", "leads 0: none"], "arrows": [],
                      "row": "Leader: 2 Replicas: 1,2 Isr: 2,1",
                      "told": "broker 1 joins the ISR of t-0, now [2,1]: it has caught up. It is the preferred leader, \
                               but only an election hands leadership back"});
    let moving = json!({"clock": "30.0s", "brokers": ["leads 0:", "leads 1: leader removing", "leads 0: behind adding 0%★"],
                        "arrows": ["2>3 10 MB/s"], "row": "Leader: 2 Replicas: 3,1,2 Isr: 2,1",
                        "told": "broker 3 copies t-0 from broker 2 at 10 MB/s: the limit is broker 2's outgoing network of 10 MB/s"});
    let moved = json!({"clock": "40.0s", "brokers": ["leads 0:", "leads 0: none", "leads 1: leader ★"], "arrows": [],
                       "row": "Leader: 3 Replicas: 3,1 Isr: 1,3", "told": "step 3 ends, after 10s"});
    let seen = play(&scenario("A move"), 1300, script).value;
    for (at, expected) in
        [&start, &stopped, &back, &moving, &moved, &moving, &start, &moved, &stopped].iter().enumerate()
    {
        assert_eq!(&seen[at], *expected, "look {at}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn scrubbing_fills_a_replica_and_playing_runs_to_the_end() {
    let script = r##"
        press("End"); press("ArrowLeft");
        const [from, to] = [one("#scrubber").valueAsNumber, Number(one("#scrubber").max)];
        scrub(from + 0.555 * (to - from));
        const scrubbed = [look().clock.slice(0, 2), look().brokers[2], one("#play").textContent];
        // Headless Chromium draws no frames for a page that is only dumped.
        window.requestAnimationFrame = draw => window.setTimeout(draw, 16);
        press(" ");
        const label = one("#play").textContent;
        await new Promise(done => setTimeout(done, 6000));
        return [scrubbed, label, look().clock, one("#play").textContent];"##;
    let seen = play(&scenario("A move"), 1300, script).value;
    assert_eq!(seen, json!([["35", "leads 0: behind adding 55%★", "Play"], "Pause", "40.0s", "Play"]));
}

#[test]
#[ignore = "needs Chromium"]
fn names_stay_text_and_a_phone_needs_no_sideways_scrolling() {
    let name = "</script><img src=x onerror=console.log(1)><!--";
    let script = r#"
        const page = document.documentElement;
        return [one("h1").textContent, one("h3").textContent, all("img").length, page.scrollWidth - page.clientWidth];"#;
    let visit = play(&scenario(name), 360, script);
    assert_eq!(visit.value, json!([name, format!("Broker 1 ({name})"), 0, 0]));
    assert!(visit.dom.contains("step 1: stop broker 1 (&lt;/script&gt;"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_large_run_says_what_it_leaves_out_and_an_empty_one_still_shows() {
    let topics = json!([{"name": "t", "partition_count": 200, "replication_factor": 3, "size": "1 GB"}]);
    let large =
        json!({"cluster": {"brokers": {"count": 8}, "topics": topics}, "steps": [{"decommission": {"brokers": [8]}}]});
    let script = r##"press("End"); return [all("[data-broker='8'] .replica:not(.none)").length, one(".omitted")?.textContent.slice(0, 31)];"##;
    assert_eq!(play(&large, 1300, script).value, json!([0, "This shows 24 of 200 partitions"]));
    let empty = json!({"cluster": {"brokers": {"count": 2}}});
    let script = r##"press("ArrowRight"); press(" "); return [all(".broker.running").length, one("#clock").value];"##;
    assert_eq!(play(&empty, 1300, script).value, json!([2, "0.0s"]));
}
