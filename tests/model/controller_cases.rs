//! What Apache Kafka's own controller tests assert, wherever a scenario can observe it. Each test
//! names the one that it restates. The rest are in `src/controller/tests.rs`.

use serde_json::{Value, json};

use crate::case::{Case, GB, plan};

fn stop(at: u64, brokers: &[u64]) -> Value {
    json!({"at": at, "stop": {"brokers": brokers}})
}

fn start(at: u64, brokers: &[u64]) -> Value {
    json!({"at": at, "start": {"brokers": brokers}})
}

fn crash(at: u64, brokers: &[u64]) -> Value {
    json!({"at": at, "crash": {"brokers": brokers}})
}

fn elect(at: u64, kind: &str) -> Value {
    json!({"at": at, "elect": {"type": kind}})
}

fn reassign(at: u64, lists: &[&[u64]]) -> Value {
    json!({"at": at, "reassign": {"plan": plan(lists)}})
}

fn kraft() -> Case {
    Case::new(0..=9).kraft("4.0")
}

fn zookeeper() -> Case {
    Case::new(0..=9).zookeeper("3.9")
}

fn with_elr(min_isr: u64, replicas: &[u64]) -> Case {
    kraft().config("eligible.leader.replicas.version", 1).min_isr(min_isr).lists(&[replicas])
}

/// `PartitionChangeBuilderTest.testElectLeader`, `testIsrChangeAndLeaderChange`
#[test]
fn a_leader_changes_only_when_it_goes_or_is_voted_out() {
    let case = kraft().entry(json!({"replicas": [2, 1, 3], "leader": 1}));
    assert_eq!(case.run(json!([stop(0, &[3])])).last(0), "[2,1,3] L1 {1,2}");
    assert_eq!(case.run(json!([elect(0, "preferred")])).last(0), "[2,1,3] L2 {1,2,3}");
    assert_eq!(case.run(json!([stop(0, &[1])])).last(0), "[2,1,3] L2 {2,3}");
}

/// `ReplicationControlManagerTest.testAlterPartitionShouldRejectFencedBrokers`
#[test]
fn a_fenced_broker_rejoins_only_once_it_is_back() {
    let ran = kraft().lists(&[&[1, 2, 3, 4]]).run(json!([crash(0, &[3]), start(30, &[3])]));
    assert_eq!([ran.show(0, 29.0), ran.last(0)], ["[1,2,3,4] L1 {1,2,4}", "[1,2,3,4] L1 {1,2,3,4}"]);
}

/// `testProcessBrokerHeartbeatInControlledShutdown`
#[test]
fn a_stopping_leader_hands_over_in_one_change() {
    let ran = kraft().lists(&[&[0, 1, 2]]).run(json!([stop(0, &[0])]));
    assert_eq!((ran.last(0).as_str(), ran.events.len()), ("[0,1,2] L1 {1,2}", 1));
}

/// `testElectUncleanLeaders_WithoutElr`
#[test]
fn an_unclean_election_needs_a_running_replica_and_leaves_led_partitions_alone() {
    let case = kraft().lists(&[&[1, 2, 3], &[2, 3, 4], &[0, 2, 1]]);
    let ran = case.run(json!([
        crash(0, &[2, 3]),
        crash(20, &[1]),
        elect(40, "unclean"),
        start(50, &[2]),
        elect(60, "unclean"),
    ]));
    assert_eq!([0, 1, 2].map(|at| ran.show(at, 45.0)), ["[1,2,3] L- {1}", "[2,3,4] L4 {4}", "[0,2,1] L0 {0}"]);
    assert_eq!([0, 1, 2].map(|at| ran.last(at)), ["[1,2,3] L2 {2}", "[2,3,4] L4 {2,4}", "[0,2,1] L0 {0,2}"]);
}

/// `testMaybeTriggerUncleanLeaderElectionForLeaderlessPartitions`, `testPreferredElectionDoesNotTriggerUncleanElection`
#[test]
fn unclean_election_switched_on_in_an_outage_waits_for_the_periodic_pass() {
    let offline = |replicas: [u64; 3]| json!({"replicas": replicas, "leader": null, "isr": [4]});
    let case = (0..=4).fold(kraft(), Case::down).entry(offline([1, 2, 4])).entry(offline([1, 3, 4]));
    let beforehand = case.clone().config("unclean.leader.election.enable", true).run(json!([start(0, &[2])]));
    assert_eq!([beforehand.show(0, 0.0), beforehand.last(1)], ["[1,2,4] L2 {2}", "[1,3,4] L- {4}"]);
    let enable = json!({"at": 10, "configure": {"topic": "t", "set": {"unclean.leader.election.enable": true}}});
    let afterwards = case.run(json!([start(0, &[2]), enable, elect(20, "preferred")]));
    assert_eq!((afterwards.changes(0), afterwards.last(0).as_str()), (vec![300.0], "[1,2,4] L2 {2}"));
}

/// `testElectPreferredLeaders`, `testBalancePartitionLeaders`
#[test]
fn a_preferred_leader_is_elected_only_once_it_is_in_sync() {
    let case = kraft().down(0).down(1).lists(&[&[1, 2, 3], &[2, 3, 4], &[0, 2, 1]]);
    let leaders = |ran: &crate::support::Ran, time| [0, 1, 2].map(|at| ran.partition_at(at, time)["leader"].clone());
    let by_hand = case.run(json!([elect(0, "preferred"), start(10, &[0, 1]), elect(20, "preferred")]));
    assert_eq!([leaders(&by_hand, 15.0), leaders(&by_hand, 20.0)], [[2, 2, 2], [1, 2, 0]]);
    by_hand.says("step_incomplete", &["t-0", "t-2"]);
    let automatic = case.auto_rebalance().run(json!([start(10, &[1]), start(400, &[0])]));
    assert_eq!([leaders(&automatic, 500.0), leaders(&automatic, 600.0)], [[1, 2, 2], [1, 2, 0]]);
}

/// `testEligibleLeaderReplicas_ShrinkAndExpandIsr`, `_BrokerFence`
#[test]
fn replicas_that_leave_under_min_isr_stay_eligible_until_it_is_met_again() {
    let ran = with_elr(3, &[0, 1, 2, 3]).run(json!([stop(0, &[2]), stop(1, &[3]), stop(2, &[1]), start(9, &[1, 2])]));
    let expected = ["[0,1,2,3] L0 {0,1} E3", "[0,1,2,3] L0 {0} E1,3", "[0,1,2,3] L0 {0,1,2}"];
    assert_eq!([1.0, 2.0, 9.0].map(|time| ran.show(0, time)), expected);
}

/// `testEligibleLeaderReplicas_CleanElection`, `_UncleanShutdown`
#[test]
fn an_eligible_replica_leads_unless_it_crashed() {
    let ran = with_elr(3, &[0, 1, 2, 3]).run(json!([
        stop(0, &[1]),
        stop(1, &[2]),
        crash(2, &[3]),
        stop(20, &[0]),
        start(30, &[3]),
        stop(40, &[3]),
        start(50, &[2]),
    ]));
    assert_eq!([ran.show(0, 25.0), ran.show(0, 35.0)], ["[0,1,2,3] L- {} E0,2,3", "[0,1,2,3] L- {} E0,2"]);
    assert_eq!(ran.last(0), "[0,1,2,3] L2 {2} E0");
}

/// `PartitionChangeBuilderTest.testEligibleLeaderReplicas_ElectLastKnownLeader`, `_ElectLastKnownLeaderShouldFail`
#[test]
fn the_last_known_leader_returns_only_when_nobody_is_eligible() {
    let after_return =
        |min_isr| with_elr(min_isr, &[1, 3]).run(json!([stop(0, &[3]), crash(1, &[1]), start(20, &[1])]));
    assert_eq!([after_return(1).last(0), after_return(2).last(0)], ["[1,3] L1 {1}", "[1,3] L- {} E3"]);
}

/// `PartitionReassignmentReplicasTest.testAdditionsAndRemovals`, `testRemovals`, `testRearrangement`
#[test]
fn only_a_move_that_adds_replicas_takes_time() {
    let case = kraft().partition(&[3, 2, 1, 0], GB, 0.0);
    let at_once = |target: &[u64]| case.run(json!([reassign(0, &[target])])).show(0, 0.0);
    assert_eq!(at_once(&[7, 3, 1, 9]), "[7,3,1,9,0,2] L3 {0,1,2,3} A7,9 X0,2");
    assert_eq!(at_once(&[3, 1]), "[3,1] L3 {1,3}");
    assert_eq!(at_once(&[0, 1, 3, 2]), "[0,1,3,2] L3 {0,1,2,3}");
}

/// `testDoesNotCompleteReassignment`, `testDoesCompleteReassignmentAllNewReplicas`, `testIsrEnlargementCompletesReassignment`
#[test]
fn a_move_ends_in_one_change_when_its_last_new_replica_is_in_sync() {
    let case = kraft().broker(5, json!({"network": "1 MB/s"})).partition(&[0, 1, 2], GB, 0.0);
    let ran = case.run(json!([reassign(0, &[&[3, 4, 5]])]));
    assert_eq!(ran.show(0, 999.0), "[3,4,5,0,1,2] L0 {0,1,2,3,4} A3,4,5 X0,1,2");
    assert_eq!((ran.last(0).as_str(), ran.events.len()), ("[3,4,5] L3 {3,4,5}", 4));
}

/// `ReplicationControlManagerTest.testReassignPartitions`, `testCancelReassignPartitions`
#[test]
fn cancelling_keeps_the_order_of_the_move() {
    let cancel = json!({"at": 1, "cancel": {}});
    let ran = kraft().partition(&[3, 2, 1], GB, 0.0).run(json!([reassign(0, &[&[0, 2, 1]]), cancel]));
    assert_eq!([ran.show(0, 0.5), ran.last(0)], ["[0,2,1,3] L3 {1,2,3} A0 X3", "[2,1,3] L3 {1,2,3}"]);
    let shrunk = kraft().down(3).lists(&[&[1, 2, 3, 4]]).run(json!([reassign(0, &[&[1, 2, 4]])]));
    assert_eq!(shrunk.last(0), "[1,2,4] L1 {1,2,4}");
}

/// `PartitionReassignmentRevertTest.testIsrSpecialCase`
#[test]
fn a_move_cannot_be_cancelled_while_only_its_new_replicas_are_in_sync() {
    let moving = json!({"replicas": [4, 5, 3, 1, 2], "adding": [4, 5], "removing": [2], "isr": [4, 5], "leader": 4});
    let ran = kraft().down(1).down(2).down(3).entry(moving).run(json!([{"cancel": {}}]));
    assert_eq!(ran.last(0), "[4,5,3,1,2] L4 {4,5} A4,5 X2");
    ran.says("step_incomplete", &["lose data"]);
}

/// `testReassignPartitionsHandlesNewReassignmentThatRemovesPreviouslyAddingReplicas`, `ControllerContextTest.testReassignTo`
#[test]
fn a_new_target_keeps_the_abandoned_replicas_only_under_kraft() {
    let retarget =
        |case: Case| case.partition(&[0, 1], GB, 0.0).run(json!([reassign(0, &[&[2, 3]]), reassign(1, &[&[4, 5]])]));
    assert_eq!(retarget(kraft()).show(0, 1.0), "[4,5,0,1,2,3] L0 {0,1} A4,5 X0,1,2,3");
    assert_eq!(retarget(zookeeper()).show(0, 1.0), "[4,5,0,1] L0 {0,1} A4,5 X0,1");
    assert_eq!([retarget(kraft()).last(0), retarget(zookeeper()).last(0)], ["[4,5] L4 {4,5}"; 2]);
}

/// `ControllerIntegrationTest.testControlledShutdown`, `testLeaderAndIsrWhenEntireIsrOfflineAndUncleanLeaderElectionDisabled`
#[test]
fn under_zookeeper_the_last_leader_leads_until_it_gives_up_asking() {
    let ran = zookeeper().lists(&[&[0, 1, 2]]).run(json!([stop(0, &[2]), stop(1, &[1]), stop(2, &[0])]));
    // Three attempts, 5 s apart.
    assert_eq!([ran.show(0, 11.0), ran.show(0, 12.0)], ["[0,1,2] L0 {0}", "[0,1,2] L- {0}"]);
}

/// `testAutoPreferredReplicaLeaderElection`, `...WithSamePartitionBeingReassigned`
#[test]
fn under_zookeeper_the_automatic_pass_also_elects_in_mid_move() {
    let case = zookeeper().auto_rebalance();
    let restarted = case.clone().lists(&[&[1, 0]]).run(json!([stop(0, &[1]), start(10, &[1])]));
    assert_eq!([restarted.show(0, 299.0), restarted.last(0)], ["[1,0] L0 {0,1}", "[1,0] L1 {0,1}"]);
    let ran =
        case.partition(&[0, 1], GB, 0.0).run(json!([reassign(0, &[&[1, 0, 2]]), stop(1, &[2]), start(400, &[2])]));
    assert_eq!([ran.show(0, 350.0), ran.last(0)], ["[1,0,2] L1 {0,1} A2", "[1,0,2] L1 {0,1,2}"]);
}

/// `testPartitionReassignmentResumesAfterReplicaComesOnline`
#[test]
fn a_move_resumes_when_its_target_returns() {
    let ran = zookeeper().partition(&[0], GB, 0.0).run(json!([reassign(0, &[&[1]]), stop(4, &[1]), start(100, &[1])]));
    assert_eq!((ran.show(0, 99.0).as_str(), ran.end().round()), ("[1,0] L0 {0} A1 X0", 106.0));
    assert_eq!(ran.last(0), "[1] L1 {1}");
}
