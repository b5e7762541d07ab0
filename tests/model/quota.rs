//! The engine's steady flow against a throttle played fetch by fetch, with a meter that works as Kafka's does.
//!
//! One partition is copied to one new replica, under default settings. The player shares no formula with the engine.

use serde_json::json;

use crate::case::{Case, MB, plan};
use crate::dice::Dice;

const RESPONSE: f64 = 1_048_576.0;
const NETWORK: f64 = 1000.0 * MB;
const BURST_PERIOD: f64 = 12.0;
const RUNS: u64 = 12;

/// Samples of a second, each kept until 11 s after its last record (`SampledStat`, `SimpleRate`).
#[derive(Default)]
struct Meter {
    /// When each began, its last record, and its bytes.
    samples: Vec<(f64, f64, f64)>,
}

impl Meter {
    fn record(&mut self, now: f64, bytes: f64) {
        match self.samples.last_mut() {
            Some((began, last, sum)) if now - *began < 1.0 => (*last, *sum) = (now, *sum + bytes),
            _ => self.samples.push((now, now, bytes)),
        }
    }

    fn is_over(&mut self, now: f64, quota: f64) -> bool {
        self.samples.retain(|&(_, last, _)| now - last < 11.0);
        let age = self.samples.first().map_or(0.0, |&(began, ..)| now - began);
        self.samples.iter().map(|&(.., bytes)| bytes).sum::<f64>() / age.max(1.0) > quota
    }
}

#[derive(Clone, Copy, Debug)]
struct Move {
    size: f64,
    write_rate: f64,
    in_sync_followers: u64,
    batch: f64,
    throttle: f64,
    is_follower_throttled: bool,
    /// When the throttle changes, and to what.
    change: Option<(f64, f64)>,
}

const PLAIN: Move = Move {
    size: 600.0 * MB,
    write_rate: 0.0,
    in_sync_followers: 1,
    batch: 16_384.0,
    throttle: 5.0 * MB,
    is_follower_throttled: true,
    change: None,
};

struct Player {
    copy: Move,
    dice: Dice,
    now: f64,
    lag: f64,
    next_write: f64,
    next_idle_response: f64,
    leader: Meter,
}

impl Player {
    fn fraction(&mut self) -> f64 {
        self.dice.between(1, 1_000_000) as f64 / 1e6
    }

    fn quota(&self) -> f64 {
        self.copy.change.filter(|&(from, _)| self.now >= from).map_or(self.copy.throttle, |(_, rate)| rate)
    }

    /// Producers write at random moments. The followers in the ISR get each batch, or an empty response.
    fn pass_time(&mut self, until: f64) {
        while self.next_write.min(self.next_idle_response) <= until {
            self.now = self.next_write.min(self.next_idle_response);
            let written = if self.now == self.next_write && self.now > 0.0 { self.copy.batch } else { 0.0 };
            if self.now == self.next_write {
                self.next_write -= libm::log(self.fraction()) * self.copy.batch / self.copy.write_rate;
            }
            self.next_idle_response = self.now + 0.502;
            self.lag += written;
            self.leader.record(self.now, written * self.copy.in_sync_followers as f64);
        }
        self.now = until;
    }

    fn is_leader_over(&mut self) -> bool {
        self.leader.is_over(self.now, self.quota())
    }

    /// The seconds until the new replica lacks nothing.
    fn play(copy: Move, seed: u64) -> f64 {
        let (dice, leader, mut follower) = (Dice::new(seed), Meter::default(), Meter::default());
        let mut this =
            Self { copy, dice, now: -20.0, lag: copy.size, next_write: 0.0, next_idle_response: 0.0, leader };
        this.next_idle_response = -20.0 + this.fraction();
        this.next_write = if copy.write_rate > 0.0 { -20.0 } else { f64::INFINITY };
        this.pass_time(0.0);
        while this.lag > 0.0 {
            if copy.is_follower_throttled && follower.is_over(this.now, this.quota()) {
                this.pass_time(this.now + 1.0);
                continue;
            }
            let deadline = this.now + 0.5;
            while this.is_leader_over() && this.now < deadline {
                this.pass_time(this.next_write.min(deadline));
            }
            let sent = if this.is_leader_over() { 0.0 } else { this.lag.min(RESPONSE) };
            // Batches differ in size, so a response is cut anywhere in its last one.
            this.lag -= if sent < this.lag && sent > 0.0 { sent - this.fraction() * copy.batch } else { sent };
            this.leader.record(this.now, sent);
            if this.lag > 0.0 {
                this.pass_time(this.now + 0.001 + sent / NETWORK);
            }
            if sent > 0.0 {
                follower.record(this.now, sent);
            }
        }
        this.now
    }
}

fn simulate(copy: Move) -> f64 {
    let replicas: Vec<u64> = (1..=copy.in_sync_followers + 1).collect();
    let mut case = Case::new(1..=4).every_broker(json!({"network": NETWORK})).config("batch.size", copy.batch as u64);
    let mut reassign = json!({"plan": plan(&[&[&replicas[..], &[4]].concat()])});
    if copy.is_follower_throttled {
        reassign["throttle"] = copy.throttle.into();
    } else {
        case = case.config("leader.replication.throttled.rate", copy.throttle as u64);
        case = case.topic(json!({"config": {"leader.replication.throttled.replicas": "*"}}));
    }
    let change = copy.change.map(|(at, rate)| json!({"at": at, "throttle": {"rate": rate}}));
    let steps = Vec::from_iter([json!({"reassign": reassign})].into_iter().chain(change));
    case.partition(&replicas, copy.size, copy.write_rate).run(steps.into()).end()
}

/// The seconds fetch by fetch and in the engine. Where a copy ends among the bursts depends on its size, so both are
/// means over a range of sizes.
fn durations(copy: Move) -> (f64, f64) {
    let sized = |run: u64| Move { size: (copy.size * (1.0 + run as f64 / RUNS as f64 / 4.0)).round(), ..copy };
    let played = (0..RUNS).map(|run| Player::play(sized(run), run)).sum::<f64>() / RUNS as f64;
    (played, (0..RUNS).map(|run| simulate(sized(run))).sum::<f64>() / RUNS as f64)
}

fn assert_agreement(copy: Move) {
    let (played, simulated) = durations(copy);
    assert!((simulated / played - 1.0).abs() < 0.03, "{simulated} s, but {played} s fetch by fetch: {copy:?}");
}

/// Where the first and last bursts matter, the engine is off by some seconds however long the copy is.
fn assert_agreement_but_for_a_burst(copy: Move) {
    let (played, simulated) = durations(copy);
    assert!((simulated - played).abs() < BURST_PERIOD, "{simulated} s, but {played} s fetch by fetch: {copy:?}");
    assert_agreement(Move { size: 4.0 * copy.size, ..copy });
}

#[test]
fn a_follower_backs_off_between_bursts() {
    assert_agreement(PLAIN);
}

#[test]
fn a_leader_passes_its_idle_window_at_once() {
    assert_agreement(Move { is_follower_throttled: false, size: 300.0 * MB, ..PLAIN });
    assert_agreement_but_for_a_burst(Move { is_follower_throttled: false, size: 300.0 * MB, write_rate: MB, ..PLAIN });
}

#[test]
fn a_copy_that_barely_outruns_its_writes_ends_on_a_burst() {
    assert_agreement_but_for_a_burst(Move { size: 150.0 * MB, write_rate: 4.0 * MB, throttle: 9.0 * MB, ..PLAIN });
    assert_agreement_but_for_a_burst(Move {
        size: 100.0 * MB,
        write_rate: MB,
        throttle: 4.0 * MB,
        in_sync_followers: 2,
        ..PLAIN
    });
}

#[test]
fn writes_end_a_leaders_wait() {
    assert_agreement(Move { size: 1200.0 * MB, write_rate: 4.0 * MB, throttle: 10.0 * MB, ..PLAIN });
}

#[test]
fn a_cut_throttle_stays_shut_until_its_window_has_drained() {
    assert_agreement_but_for_a_burst(Move {
        size: 700.0 * MB,
        throttle: 20.0 * MB,
        change: Some((30.5, 3.0 * MB)),
        ..PLAIN
    });
}

#[test]
fn the_batch_that_a_response_cuts_is_sent_twice() {
    assert_agreement(Move { batch: 500_000.0, ..PLAIN });
}
