//! What a replication throttle (`ReplicationQuotaManager`) lets through.
//!
//! It does not shape traffic: it passes a whole fetch response whenever the mean rate over its window
//! is under the quota. So its yield depends on the size of those responses, and on how soon a fetcher
//! that was turned away looks again.

use crate::admin::{Margin, Resource};
use crate::cluster::settings::BrokerSettings;

/// The window of the log directory throttle in seconds, which has settings of its own that are not read.
pub(in crate::engine) const LOG_DIR_WINDOW: f64 = 11.5;

/// The fetchers that one throttle holds back.
#[derive(Clone, Copy, Default)]
pub(super) struct Waiters {
    count: u32,
    /// The bytes in a full response: the largest, and all together.
    largest_response: f64,
    responses: f64,
    /// Whether any also fetches replicas that keep up.
    has_in_step: bool,
    /// The bytes a second that are written to the partitions in their requests.
    written: f64,
}

/// Times are in seconds.
#[derive(Clone, Copy)]
pub(super) struct Gate {
    /// The usual age of the meter's oldest sample.
    window: f64,
    /// The mean time from when it opens until a fetcher looks, which the bursts add to the window.
    pause: f64,
    response: f64,
    /// The fetchers that wait at it.
    rivals: u32,
    /// Those that can pass on one reading of the meter, and how often one of them looks while a byte arrives.
    fetchers: u32,
    looks_per_byte: f64,
    /// Whether writes wake them, and not a timer.
    is_busy: bool,
    /// The part of a response that the follower can use.
    useful: f64,
}

impl Waiters {
    pub fn add(&mut self, response: f64, has_in_step: bool, written: f64) {
        self.count += 1;
        self.largest_response = self.largest_response.max(response);
        self.responses += response;
        self.has_in_step |= has_in_step;
        self.written += written;
    }

    /// A request with nothing to send waits at the leader, on average for half of the longest wait. Each
    /// batch that is written to one of its partitions has the leader look sooner (`DelayedFetch.tryComplete`).
    fn wait_at_leader(&self, settings: &BrokerSettings) -> f64 {
        let (wait, batches) = (settings.fetch_wait.seconds() / 2.0, self.written / settings.batch.as_f64());
        wait / (1.0 + wait * batches)
    }

    /// The mean time between one fetcher's requests, which each end with the first batch or the longest wait.
    fn between_requests(&self, settings: &BrokerSettings) -> f64 {
        let (wait, batches) =
            (settings.fetch_wait.seconds(), self.written / settings.batch.as_f64() / f64::from(self.count));
        if batches > 0.0 { -libm::expm1(-wait * batches) / batches } else { wait }
    }
}

impl Gate {
    /// `intake` is the bytes a second at which the broker can take a burst in.
    pub fn new(throttle: Resource, settings: &BrokerSettings, intake: f64, waiters: &Waiters) -> Self {
        let (window, backoff) = (settings.quota_window.seconds(), settings.fetch_backoff.seconds());
        // A leader cuts a partition's part of a response at the byte (`LogSegment.read`). The batch that is cut
        // counts against the throttles, and is sent again in the next. One that is too large to fit is sent whole.
        let (batch, part) = (settings.batch.as_f64(), settings.fetch_partition_bytes.as_f64());
        let useful = if batch < part { 1.0 - batch / 2.0 / part } else { 1.0 };
        let single = |window, pause, response| Self {
            window,
            pause,
            response,
            rivals: waiters.count,
            fetchers: 1,
            looks_per_byte: 0.0,
            is_busy: waiters.written > 0.0,
            useful,
        };
        match throttle {
            // A leader counts bytes as it reads them, so one response closes the gate to the rest.
            Resource::LeaderThrottle => single(window, waiters.wait_at_leader(settings), waiters.largest_response),
            // A follower counts them when they arrive (`ReplicaFetcherThread.processPartitionData`), and its other
            // fetchers may have asked by then. Only one with nothing to ask for backs off (`AbstractFetcherThread.maybeFetch`).
            Resource::FollowerThrottle => {
                let (pause, between_looks) = match waiters.has_in_step {
                    true => (waiters.wait_at_leader(settings), waiters.between_requests(settings)),
                    false => (backoff, backoff),
                };
                let (fetchers, looks_per_byte) =
                    (waiters.count.max(1), 1.0 / (between_looks * intake).max(f64::MIN_POSITIVE));
                Self { fetchers, looks_per_byte, ..single(window, pause, waiters.responses / f64::from(fetchers)) }
            }
            // The thread fetches one partition, and backs off as a follower does (`LocalLeaderEndPoint.buildFetch`).
            _ => single(LOG_DIR_WINDOW, backoff, part),
        }
    }

    /// The quota that it takes to copy one byte a second.
    pub fn cost(&self) -> f64 {
        (1.0 + self.pause / self.window) / self.useful
    }

    /// How many responses are under way when the gate shuts.
    fn in_flight(&self, spare_quota: f64) -> f64 {
        if self.fetchers == 1 {
            return 1.0;
        }
        // It is open until a window's bytes, and one response more, have arrived. Whoever looks by then is in.
        let (all, open) = (f64::from(self.fetchers), spare_quota * self.window + self.response);
        let by_chance = 1.0 - (all - 1.0) * libm::expm1(-open * self.looks_per_byte);
        // Those that one burst turned away wake scattered over the time that it took. The next lasts for as long as
        // one wakes before the link has drained, and this is the mean length of such a run.
        let chances = (0..self.fetchers).scan(1.0, |chance, earlier| {
            *chance *= 1.0 - f64::from(earlier) / all;
            Some(*chance).filter(|&chance| chance > 1e-6)
        });
        by_chance.max(chances.sum())
    }

    /// How far off the yield may be for a whole copy, of which `gain` is left after the writes. Timing tends to
    /// repeat itself, so the responses in flight may be half or twice their mean, and the pause half more or less.
    /// Batches of one size are cut at the same place each time, which wastes anything up to a whole one.
    pub fn margin(&self, spare_quota: f64, charged: f64, gain: f64) -> Margin {
        let (mean, in_flight) = (self.yields(spare_quota).max(1.0), self.in_flight(spare_quota));
        let with = |responses: f64, pause: f64, waste: f64| {
            let gate = Self { pause: pause * self.pause, useful: 1.0 - waste * (1.0 - self.useful), ..*self };
            gate.yields_with(spare_quota, (responses * in_flight).clamp(1.0, self.fetchers.into())) / mean
        };
        // A response may take far longer to arrive than the link needs, and then every busy fetcher is in.
        let most = if self.is_busy { f64::INFINITY } else { 2.0 };
        let [more, less] = [with(most, 0.5, 0.0) - 1.0, 1.0 - with(0.5, 1.5, 2.0)].map(|part| part.max(0.0));
        Margin { gain, more: more + self.unequal_shares(charged / mean, gain), less }
    }

    /// What copies gain if their fetchers are served so unequally that they end in turn. A move that ends early
    /// drops its old replica, whose writes were among what is `charged` to the throttle.
    fn unequal_shares(&self, charged: f64, gain: f64) -> f64 {
        if self.rivals < 2 || gain <= 0.0 {
            return 0.0;
        }
        let freed = |ended: u32| charged.min(1.0 - gain) * f64::from(ended) / f64::from(self.rivals);
        f64::from(self.rivals) / (0..self.rivals).map(|ended| 1.0 / (gain + freed(ended))).sum::<f64>() - gain
    }

    /// The mean rate that copies get from the quota that in-sync traffic leaves.
    pub fn yields(&self, spare_quota: f64) -> f64 {
        self.yields_with(spare_quota, self.in_flight(spare_quota))
    }

    /// It overshoots by half a burst on average, and passes one burst in each window however low it is.
    fn yields_with(&self, spare_quota: f64, in_flight: f64) -> f64 {
        if spare_quota <= 0.0 {
            return 0.0;
        }
        let leak = in_flight * self.response / self.window;
        (leak * self.useful).max((spare_quota + leak / 2.0) / self.cost())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GATE: Gate = Gate {
        window: 10.0,
        pause: 1.0,
        response: 1e6,
        rivals: 1,
        fetchers: 1,
        looks_per_byte: 0.0,
        is_busy: false,
        useful: 1.0,
    };

    #[test]
    fn a_high_throttle_loses_its_pauses_and_a_low_one_leaks() {
        assert_eq!([0.0, 1.0, 1.1e9 - 5e4].map(|quota| GATE.yields(quota).round()), [0.0, 1e5, 1e9]);
    }

    #[test]
    fn fetchers_that_look_often_all_pass_and_sleeping_ones_only_in_runs() {
        let leak = |fetchers, looks_per_byte| Gate { fetchers, looks_per_byte, ..GATE }.yields(1.0).round();
        assert_eq!([leak(2, 0.0), leak(4, 0.0), leak(40, 1.0)], [150_000.0, 221_875.0, 4e6]);
    }
}
