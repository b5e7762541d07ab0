//! Cases that Apache Kafka's own controller tests assert, restated.
//!
//! A state reads `R<replicas> I<isr> L<leader>`, then any `A<adding> X<removing> E<elr> K<last
//! known leader>`, with one digit to a broker.

use super::*;
use crate::cluster::release::{Controller, Release, Version};
use Trigger::*;

struct Case {
    state: PartitionState,
    rules: Rules,
    unusable: Vec<BrokerIndex>,
    min_isr: usize,
    unclean: bool,
}

fn brokers(digits: &str) -> Brokers {
    digits.chars().filter_map(|c| c.to_digit(10)).map(|digit| digit as BrokerIndex).collect()
}

fn parse(text: &str) -> PartitionState {
    let list = |tag| brokers(text.split(' ').find_map(|part| part.strip_prefix(tag)).unwrap_or(""));
    PartitionState {
        replicas: list('R'),
        isr: list('I'),
        leader: list('L').first().copied(),
        adding: list('A'),
        removing: list('X'),
        moving: text.contains(['A', 'X']),
        elr: list('E'),
        last_known_leader: list('K').first().copied(),
    }
}

fn on(version: Version, controller: Controller, state: &str) -> Case {
    Case {
        state: parse(state),
        rules: Release { version, controller }.rules(),
        unusable: vec![],
        min_isr: 1,
        unclean: false,
    }
}

fn kraft(state: &str) -> Case {
    on(Version(3, 9), Controller::Kraft, state)
}

fn zookeeper(state: &str) -> Case {
    on(Version(3, 9), Controller::Zookeeper, state)
}

fn with_elr(state: &str, min_isr: usize) -> Case {
    Case { min_isr, ..on(Version(4, 1), Controller::Kraft, state) }
}

fn to(target: &str) -> Trigger {
    Reassign(brokers(target))
}

impl Case {
    fn down(mut self, digits: &str) -> Self {
        self.unusable = brokers(digits).to_vec();
        self
    }

    fn unclean(self) -> Self {
        Self { unclean: true, ..self }
    }

    fn decide(&mut self, trigger: &Trigger) -> Result<Decision, Refusal> {
        if let Lost(broker) | Stopping(broker) | UncleanRestart(broker) = trigger {
            self.unusable.push(*broker);
        }
        let context = Context {
            rules: &self.rules,
            usable: &|broker| !self.unusable.contains(&broker),
            min_isr: self.min_isr,
            unclean_election: self.unclean,
            eligible_leaders: self.rules.eligible_leaders == Some(true),
        };
        decide(&self.state, trigger, &context)
    }

    #[track_caller]
    fn then(mut self, trigger: Trigger, expected: &str) -> Self {
        self.state = self.decide(&trigger).unwrap().state;
        assert_eq!(self.state, parse(expected));
        self
    }

    #[track_caller]
    fn refuses(mut self, trigger: Trigger, refusal: Refusal) -> Self {
        assert_eq!(self.decide(&trigger).unwrap_err(), refusal);
        self
    }
}

#[test]
fn a_leader_stays_until_it_leaves_the_isr_or_a_preferred_election_runs() {
    let start = || kraft("R213 I213 L1").down("3");
    start().then(Recheck, "R213 I213 L1").then(PreferredElection, "R213 I213 L2");
    start().then(FellBehind(3), "R213 I21 L1");
    start().then(Lost(1), "R213 I23 L2");
    kraft("R213 I13 L1").down("3").then(Lost(1), "R213 I3");
    kraft("R213 I13 L1").down("3").unclean().then(Lost(1), "R213 I2 L2");
}

#[test]
fn a_fenced_broker_cannot_rejoin_the_isr() {
    let fenced = kraft("R1234 I1234 L1").then(Lost(3), "R1234 I124 L1");
    fenced.refuses(CaughtUp(3), Refusal::IneligibleReplica).down("").then(CaughtUp(3), "R1234 I1243 L1");
}

#[test]
fn the_last_member_stays_in_the_isr_until_an_unclean_election() {
    kraft("R123 I13 L1")
        .down("2")
        .then(Lost(3), "R123 I1 L1")
        .then(Lost(1), "R123 I1")
        .refuses(UncleanElection, Refusal::EligibleLeadersNotAvailable)
        .down("13")
        .then(Recheck, "R123 I1")
        .then(UncleanElection, "R123 I2 L2")
        .refuses(UncleanElection, Refusal::ElectionNotNeeded);
}

#[test]
fn a_preferred_election_is_never_unclean() {
    kraft("R123 I1")
        .down("13")
        .unclean()
        .refuses(PreferredElection, Refusal::PreferredLeaderNotAvailable)
        .then(Recheck, "R123 I2 L2");
    kraft("R123 I23 L2").refuses(PreferredElection, Refusal::PreferredLeaderNotAvailable);
    kraft("R234 I234 L2").refuses(PreferredElection, Refusal::ElectionNotNeeded);
}

#[test]
fn the_elr_holds_those_who_left_below_min_isr() {
    with_elr("R012 I01 L0", 2).then(FellBehind(1), "R012 I0 L0 E1").then(CaughtUp(1), "R012 I01 L0");
    with_elr("R0123 I0123 L0", 3)
        .then(Lost(2), "R0123 I013 L0")
        .then(Lost(3), "R0123 I01 L0 E3")
        .then(Lost(1), "R0123 I0 L0 E13")
        .down("")
        .then(Recheck, "R0123 I0 L0 E13");
}

#[test]
fn an_eligible_replica_is_elected_once_the_isr_is_empty() {
    with_elr("R0123 I0 L0 E23", 3).down("13").then(Lost(0), "R0123 I2 L2 E03");
    with_elr("R1234 I1 L1 E234", 3).down("234").then(Lost(1), "R1234 I E1234 K1");
}

#[test]
fn an_unclean_restart_forfeits_eligibility() {
    with_elr("R0123 I0 L0 E23", 3)
        .down("123")
        .then(UncleanRestart(3), "R0123 I0 L0 E2")
        .then(UncleanRestart(0), "R0123 I E2 K0");
}

#[test]
fn the_last_known_leader_is_elected_only_when_the_elr_is_empty() {
    with_elr("R1234 I K1", 3).then(Recheck, "R1234 I1 L1");
    with_elr("R1234 I E3 K1", 3).down("3").then(Recheck, "R1234 I E3 K1");
}

#[test]
fn a_move_lists_the_target_then_the_removing_replicas() {
    kraft("R3210 I3210 L3").then(to("7319"), "R731902 I3210 L3 A79 X02");
    kraft("R3210 I32 L3").then(to("31"), "R3102 I32 L3 X02");
    kraft("R3210 I3210 L3").then(to("0132"), "R0132 I3210 L3");
}

#[test]
fn completion_drops_the_old_replicas_and_elects_in_one_change() {
    kraft("R345012 I0123 L0 A345 X012")
        .then(CaughtUp(4), "R345012 I01234 L0 A345 X012")
        .then(CaughtUp(5), "R345 I345 L3");
    kraft("R2341 I123 L1 A4 X1").then(CaughtUp(4), "R234 I234 L2");
    kraft("R213 I213 L1").then(to("12"), "R12 I21 L1");
    kraft("R1234 I124 L1").down("3").then(to("124"), "R124 I124 L1");
}

#[test]
fn whether_a_kept_replica_must_be_in_sync_depends_on_the_release() {
    let (before, waiting, done) = ("R0132 I0 L0 A3 X2", "R0132 I03 L0 A3 X2", "R013 I03 L0");
    on(Version(3, 7), Controller::Kraft, before).then(CaughtUp(3), done);
    on(Version(3, 7), Controller::Zookeeper, before).then(CaughtUp(3), waiting);
    on(Version(3, 8), Controller::Kraft, before).then(CaughtUp(3), waiting);
    on(Version(4, 3), Controller::Kraft, before).then(CaughtUp(3), done);
    on(Version(4, 3), Controller::Kraft, "R012 I02 L0").then(to("01"), "R012 I02 L0 X2");
}

#[test]
fn cancelling_does_not_restore_the_order() {
    kraft("R321 I321 L3")
        .then(to("021"), "R0213 I321 L3 A0 X3")
        .then(Cancel, "R213 I321 L3")
        .refuses(Cancel, Refusal::NoReassignmentInProgress);
    kraft("R432 I42 L4")
        .down("3")
        .then(to("12340"), "R12340 I42 L4 A01")
        .then(CaughtUp(1), "R12340 I421 L4 A01")
        .then(Cancel, "R234 I42 L4");
}

#[test]
fn cancelling_with_only_adding_replicas_in_sync_needs_an_unclean_election() {
    kraft("R45321 I452 L4 A45 X2").then(Cancel, "R321 I2 L2");
    kraft("R45321 I45 L4 A45 X2")
        .refuses(Cancel, Refusal::InvalidReplicaAssignment)
        .unclean()
        .then(Cancel, "R321 I3 L3");
    zookeeper("R45321 I45 L4 A45 X2").then(Cancel, "R321 I");
}

#[test]
fn kraft_keeps_abandoned_replicas_until_the_new_move_ends() {
    kraft("R01 I01 L0")
        .then(to("23"), "R2301 I01 L0 A23 X01")
        .then(CaughtUp(2), "R2301 I012 L0 A23 X01")
        .then(PreferredElection, "R2301 I012 L2 A23 X01")
        .then(to("45"), "R450123 I012 L2 A45 X0123")
        .then(CaughtUp(5), "R450123 I0125 L2 A45 X0123")
        .then(CaughtUp(4), "R45 I54 L4");
    kraft("R0132 I012 L0 A3 X2").then(to("0123"), "R0123 I012 L0 A3 X2").then(CaughtUp(3), "R013 I013 L0");
}

#[test]
fn zookeeper_recomputes_a_new_target_from_the_original_replicas() {
    let moving = || zookeeper("R123 I123 L1").then(to("456"), "R456123 I123 L1 A456 X123");
    moving().then(to("789"), "R789123 I123 L1 A789 X123");
    moving().then(to("123"), "R123 I123 L1");
}

#[test]
fn a_stopping_leader_with_no_successor_stays_only_under_zookeeper() {
    zookeeper("R012 I012 L0")
        .then(Stopping(2), "R012 I01 L0")
        .then(Stopping(1), "R012 I0 L0")
        .then(Stopping(0), "R012 I0 L0")
        .then(Lost(0), "R012 I0");
    zookeeper("R24 I24 L2").then(Stopping(2), "R24 I4 L4");
    zookeeper("R24 I24 L2").down("4").then(Stopping(2), "R24 I24 L2");
    zookeeper("R24 I2 L2").unclean().then(Stopping(2), "R24 I2 L2").then(Lost(2), "R24 I4 L4");
    kraft("R012 I012 L0").then(Stopping(0), "R012 I12 L1");
    kraft("R24 I2 L2").then(Stopping(2), "R24 I2");
    kraft("R24 I2 L2").unclean().then(Stopping(2), "R24 I4 L4");
}
