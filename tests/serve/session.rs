//! Brokers' addresses, the clock, scripts, and how a rehearsal ends.

use std::io::{BufRead, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use crate::client::{BROKER, Client, description, frame, new_topic};
use crate::{Ended, Served, cluster, codes};

fn scripted(input: &serde_json::Value, flags: &str, script: &str) -> Ended {
    Served::start(input, &[&Vec::from_iter(flags.split(' '))[..], &["--", "sh", "-ec", script]].concat()).wait()
}

#[test]
fn a_broker_with_no_process_refuses_connections_and_comes_back_at_its_address() {
    let mut served = Served::paused(&cluster("4.3", "kraft"));
    let (address, mut open, listed) =
        (served.address_of(1), served.broker(1), || served.client().metadata().brokers.len());
    let is_refused = || TcpStream::connect(&address).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused);
    open.metadata();
    served.ctl("crash 1");
    assert!(
        is_refused() && open.exchange(&frame(&kafka_protocol::messages::ApiVersionsRequest::default(), 0)).is_err()
    );
    assert_eq!((listed(), served.client().states()[0].0), (4, 1), "the controller has yet to notice");
    served.ctl("sleep 10");
    assert_eq!((listed(), served.client().states()[0].0), (3, 2));
    assert_eq!(served.client().metadata().topics[0].partitions[0].offline_replicas, [1]);

    served.ctl("start 1 --startup 1m");
    assert!(is_refused());
    assert_eq!(served.ctl("start 1"), "Nothing to start: broker 1 is already starting.\n");
    served.ctl("wait in_sync");
    assert_eq!(Client::connect(&address).states()[0].2, [1, 2, 3]);
    served.ctl("stop 1 2 3 4");
    assert!(is_refused() && served.ctl("status").contains("2 offline"));
    served.brokersim("ctl wait in_sync").is(1, &["would never end"]);
    served.brokersim("ctl stop 9").is(2, &["unknown broker 9"]);
    served.finish();
    served.brokersim("ctl status").is(3, &["does not answer"]);
}

#[test]
fn a_scenarios_faults_happen_meanwhile_and_its_checks_gate() {
    let steps = json!([{"at": "5m", "crash": {"broker": 2}}, {"after": "1h", "start": {"broker": 2}}]);
    let scenario =
        json!({"cluster": cluster("4.3", "kraft"), "steps": steps, "expect": {"max_under_min_isr_partition_s": 60}});
    let restart = "brokersim ctl restart 3 --startup 2m";
    scripted(&scenario, "--speed 0", restart).is(0, &["2 steps still to come"]);
    scripted(&scenario, "--speed 0", &format!("brokersim ctl sleep 10m; {restart}"))
        .is(1, &["check failed: max_under_min_isr"]);
}

#[test]
fn a_blind_pause_counts_at_its_real_length_and_a_watched_one_at_speed() {
    let away = |between: &str| {
        let script = format!("brokersim ctl crash 4; sleep 0.2; {between} brokersim ctl start 4");
        let result = scripted(&cluster("4.3", "kraft"), "--speed 1000000 --json", &script).is(0, &[]).json();
        result["steps"][1]["start_s"].as_f64().unwrap() - result["steps"][0]["start_s"].as_f64().unwrap()
    };
    assert!((0.2..200_000.0).contains(&away("")));
    assert!(away("brokersim ctl status >/dev/null;") >= 200_000.0);
}

#[test]
fn the_replay_has_each_state_that_the_clients_saw() {
    let mut served = Served::start(&cluster("4.3", "kraft"), &["--speed", "500", "--json", "--out", "out"]);
    let (mut witness, mut seen) = (served.broker(4), Vec::new());
    for (round, order) in
        ["crash 2", "start 2 --wipe", "restart 3", "stop 1", "start 1", "speed 50"].into_iter().enumerate()
    {
        witness.reassign("orders", &[(round as i32 % 2, Some(&[[4, 2, 3], [1, 2, 3], [3, 4, 1]][round % 3]))]);
        served.ctl(order);
        for _ in 0..3 {
            std::thread::sleep(Duration::from_millis(5));
            let states = witness.states();
            let clock = witness.send_as(&description(BROKER, "4", Some(&["brokersim.previous.answer.seconds"])), 4);
            seen.push((clock.results[0].configs[0].value.clone().unwrap().parse::<f64>().unwrap(), states));
        }
    }
    served.finish();
    let scenario = brokersim::Scenario::from_json(&served.read("out/scenario.json")).unwrap();
    assert!(seen.windows(2).filter(|pair| pair[0].1 != pair[1].1).count() >= 4);
    for (time, states) in seen {
        let replayed = scenario.cluster_at(Some(brokersim::Time::from_seconds(time))).unwrap().to_json();
        let replayed: serde_json::Value = replayed.parse().unwrap();
        let partitions = replayed["topics"][0]["partitions"].as_array().unwrap().iter();
        let replayed = Vec::from_iter(
            partitions.map(|it| json!([it["leader"].as_i64().unwrap_or(-1), it["replicas"], it["isr"]])),
        );
        assert_eq!(json!(replayed), json!(states), "at {time}");
    }
}

#[test]
fn a_disk_that_fills_while_nothing_is_done_is_in_the_result() {
    let topic =
        json!({"name": "t", "partition_count": 1, "replication_factor": 1, "size": "1 GB", "write_rate": "1 MB/s"});
    let mut served = Served::paused(&json!({"brokers": [{"id": 1, "disk": "2 GB"}], "topics": [topic]}));
    served.ctl("sleep 1h");
    assert!(codes(&served.finish()).contains(&"disk_full"));
}

#[test]
fn a_topic_that_the_scenario_will_create_cannot_spoil_the_saved_one() {
    let later = json!({"at": "1h", "create_topic": {"name": "t", "partition_count": 1, "replication_factor": 1}});
    let mut served = Served::paused(&json!({"cluster": cluster("4.3", "kraft"), "steps": [later]}));
    assert!(served.client().exchange(&frame(&new_topic("t", 1, 1, &[]), 7)).is_err());
    assert_eq!(served.finish()["steps"].as_array().unwrap().len(), 1);
}

#[test]
fn a_script_that_fails_or_asks_nothing_does_not_pass() {
    let input = cluster("4.3", "kraft");
    scripted(&input, "--speed 0", "brokersim ctl restart 1; exit 7")
        .is(1, &["did not succeed (exit status: 7)", "stop broker 1"]);
    assert_eq!(scripted(&input, "--speed 0", "true").is(2, &["never asked the simulated cluster"]).stdout, "");
    scripted(&input, "--fail-on error", "brokersim ctl stop 1,2").is(1, &["check failed"]);
    let limited = json!({"cluster": input, "until": "1h", "steps": [{"at": "2h", "stop": {"broker": 1}}]});
    scripted(&limited, "--speed 0", "brokersim ctl sleep 5h || sleep 600").is(1, &["`until` is reached"]);
    Served::start(&input, &["--", "./absent.sh"]).wait().is(2, &["cannot run ./absent.sh"]);
}

#[test]
fn a_script_with_another_clusters_address_is_not_run() {
    for line in
        ["tool --bootstrap-server kafka.example:9092", "BROKERS='127.0.0.1:1'", "tool --zookeeper=zk.example:2181"]
    {
        let mut served = Served::start(&cluster("4.3", "kraft"), &["--", "sh", "-c", &format!("touch ran; : {line}")]);
        served.wait().is(2, &["would act on the cluster at", "$BOOTSTRAP_SERVER"]);
        assert!(!served.folder.path().join("ran").exists());
    }
}

#[test]
fn an_interrupted_script_can_still_clean_up() {
    let script =
        "trap 'brokersim ctl start 1; exit 0' INT; brokersim ctl stop 1; echo ready; while :; do sleep 0.05 || :; done";
    let mut served = Served::start(&cluster("4.3", "kraft"), &["--speed", "0", "--", "sh", "-c", script]);
    served.stdout.read_line(&mut String::new()).unwrap();
    served.interrupt();
    served.wait().is(0, &["after 2 changes", "start broker 1"]);
}

#[test]
fn bad_input_is_refused_before_anything_listens() {
    let (input, taken) = (cluster("4.3", "kraft"), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port().to_string();
    for (input, flags, phrase) in [
        (&input, &["--port", &port][..], "cannot listen on port"),
        (&input, &["--speed", "fast"], "give a number from 0"),
        (&input, &["--save-scenario", "input.json"], "is one of the inputs"),
        (&json!({"brokers": {"count": 1}, "topic": []}), &[], "input.json"),
    ] {
        let mut served = Served::start(input, flags);
        served.wait().is(2, &[phrase]);
        assert_eq!(served.address, "");
        served.brokersim("ctl --server kafka.example:9092 status").is(2, &["not a port on loopback"]);
    }
}
