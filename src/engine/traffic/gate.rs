//! What a replication throttle (`ReplicationQuotaManager`) lets through.
//!
//! It does not shape traffic: it passes a whole fetch response whenever the mean rate over its window
//! is under the quota. So its yield depends on the size of those responses, and on how soon a fetcher
//! that was turned away looks again.

use super::{Limit, Resource};
use crate::cluster::BrokerIndex;
use crate::cluster::settings::BrokerSettings;
use crate::engine::Simulation;

/// The window of the log directory throttle in seconds, which has settings of its own that are not read.
const LOG_DIR_WINDOW: f64 = 11.5;

/// The fetchers that one throttle holds back.
#[derive(Clone, Copy, Default)]
pub(super) struct Waiters {
    /// The bytes in a full response: the largest, and all together.
    largest_response: f64,
    responses: f64,
    /// Whether any also fetches replicas that keep up.
    has_in_step: bool,
    /// The weight of the writes to the partitions in their requests.
    written: f64,
}

/// Times are in seconds.
pub(super) struct Gate {
    /// The usual age of the meter's oldest sample.
    window: f64,
    /// The mean time from when it opens until a fetcher looks, which the bursts add to the window.
    pause: f64,
    /// The bytes that pass on one look at the meter.
    burst: f64,
    /// The part of those that the follower can use.
    useful: f64,
}

impl Waiters {
    pub fn any(&self) -> bool {
        self.responses > 0.0
    }

    /// A request with nothing to send waits at the leader, on average for half of the longest wait. Each
    /// batch that is written to one of its partitions has the leader look sooner (`DelayedFetch.tryComplete`).
    fn wait_at_leader(&self, settings: &BrokerSettings, load_factor: f64) -> f64 {
        let (wait, batches) =
            (settings.fetch_wait.seconds() / 2.0, self.written * load_factor / settings.batch.as_f64());
        wait / (1.0 + wait * batches)
    }
}

impl Gate {
    /// The quota that it takes to copy one byte a second.
    pub fn cost(&self) -> f64 {
        (1.0 + self.pause / self.window) / self.useful
    }

    /// The mean rate that copies get from the quota that in-sync traffic leaves. It overshoots by
    /// half a burst on average, and passes one burst in each window however low it is.
    pub fn yields(&self, spare_quota: f64) -> f64 {
        if spare_quota <= 0.0 {
            return 0.0;
        }
        let leak = self.burst / self.window;
        (leak * self.useful).max((spare_quota + leak / 2.0) / self.cost())
    }
}

/// A leader cuts a partition's part of a response at the byte (`LogSegment.read`). The batch that is cut
/// counts against the throttles, and is sent again in the next. One that is too large to fit is sent whole.
fn useful_part(settings: &BrokerSettings) -> f64 {
    let (batch, part) = (settings.batch.as_f64(), settings.fetch_partition_bytes.as_f64());
    if batch < part { 1.0 - batch / 2.0 / part } else { 1.0 }
}

impl Simulation {
    pub(super) fn gate(&self, limit: Limit) -> Option<Gate> {
        let settings = &self.broker(limit.broker).settings;
        let [outgoing, incoming] = &self.traffic.broker(limit.broker).waiters;
        let (window, backoff) = (self.quota_window(limit.broker), settings.fetch_backoff.seconds());
        let wait = |waiters: &Waiters| waiters.wait_at_leader(settings, self.load.factor);
        let (window, pause, burst) = match limit.resource {
            // A leader counts bytes as it reads them, so one response closes the gate to the rest.
            Resource::LeaderThrottle => (window, wait(outgoing), outgoing.largest_response),
            // A follower counts them when they arrive (`ReplicaFetcherThread.processPartitionData`), and
            // its other fetchers may have asked by then. How many is a matter of timing. Recorded
            // bursts held about half of them, and about one full response where that is less.
            Resource::FollowerThrottle => {
                let together = incoming.largest_response.midpoint(incoming.responses);
                // Only a fetcher with nothing to ask for backs off (`AbstractFetcherThread.maybeFetch`).
                // Those that are not in a burst wake at another time, and look sooner.
                let pause = match () {
                    () if incoming.has_in_step => wait(incoming),
                    () if incoming.any() => backoff * together / incoming.responses,
                    () => backoff,
                };
                (window, pause, together.min(settings.fetch_response_bytes.as_f64()))
            }
            // The thread fetches one partition, and backs off as a follower does (`LocalLeaderEndPoint.buildFetch`).
            Resource::LogDirThrottle => (LOG_DIR_WINDOW, backoff, settings.fetch_partition_bytes.as_f64()),
            _ => return None,
        };
        Some(Gate { window, pause, burst, useful: useful_part(settings) })
    }

    pub(super) fn quota_window(&self, broker: BrokerIndex) -> f64 {
        let settings = &self.broker(broker).settings;
        (f64::from(settings.quota_samples) + 0.5) * settings.quota_sample_length.seconds()
    }

    /// Finds who waits at each throttle, and says whether any throttle applies.
    pub(super) fn count_waiters(&mut self) -> bool {
        for &broker in &self.traffic.touched {
            self.traffic.brokers[usize::from(broker)].waiters = Default::default();
        }
        let mut throttled = false;
        for &id in self.traffic.lanes.open_lanes() {
            let lane = &self.traffic.lanes[id];
            if self.throttles_of(lane).next().is_none() {
                continue;
            }
            throttled = true;
            let response = self.response_size(lane.leader, lane.follower, lane.members);
            let fetcher = &self.traffic.fetchers[lane.fetcher as usize];
            for (side, broker) in lane.listed_ends() {
                let waiters = &mut self.traffic.brokers[usize::from(broker)].waiters[side];
                waiters.largest_response = waiters.largest_response.max(response);
                waiters.responses += response;
                waiters.has_in_step |= fetcher.in_step > 0;
                // A follower leaves the partitions that it throttles out of its request.
                waiters.written += fetcher.weight + if side == 0 { lane.weight } else { 0.0 };
            }
        }
        throttled
    }
}
