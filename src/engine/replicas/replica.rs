//! One replica: where its log ends, and the one state that says where its bytes come from.

use std::num::NonZeroU64;

use super::Account;
use super::log::Log;
use crate::cluster::{BrokerIndex, DirIndex};
use crate::engine::books::Books;
use crate::engine::clock::{Deadline, Reading};
use crate::engine::sharing::LOG_DIR_WINDOW;
use crate::engine::traffic::{CopyKind, FetcherId, Gates, LaggerId, NewLagger, Route, Traffic};
use crate::engine::world::Subject;
use crate::units::Time;

#[derive(Clone)]
pub(in crate::engine) struct Replica {
    pub broker: BrokerIndex,
    pub dir: DirIndex,
    /// A copy being built in another log directory of the same broker.
    pub future: bool,
    /// It lacked nothing at a new leader epoch, and fetches nothing until its throttle opens.
    pub is_held: bool,
    pub feed: Feed,
    /// Its end offset, as of the last time that it was settled.
    pub(super) position: f64,
}

/// `charged` says that its in-sync traffic counts against its broker's follower throttle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::engine) enum Feed {
    /// Its broker, its leader or its turn is missing. `adding` says that a move waits for it.
    Idle { adding: bool },
    /// It leads; or it is a future copy, and complete.
    Source,
    /// It receives each write as it is made. A saturated resource can make it fall behind.
    InStep { fetcher: FetcherId, charged: bool },
    /// It is in a lane, until it lacks nothing. An in-sync replica stays in one that it cannot gain in. A future
    /// copy of a replica that is itself behind has a `goal`: where that one's log ended when this pass began.
    Behind { lagger: LaggerId, charged: bool, goal: Option<NonZeroU64> },
    /// While its partition is detached: it was behind, and has been since `began`.
    Paused { began: Time },
}

const DETACHED: Feed = Feed::Idle { adding: false };

impl Replica {
    pub(super) fn new(broker: BrokerIndex, dir: DirIndex, future: bool, position: f64) -> Self {
        Self { broker, dir, future, is_held: false, position, feed: DETACHED }
    }

    /// Its end offset now, given the leader's.
    pub fn position(&self, end: f64, traffic: &Traffic, now: Reading) -> f64 {
        match self.feed {
            Feed::Idle { .. } | Feed::Paused { .. } => self.position,
            Feed::Source | Feed::InStep { .. } => end,
            Feed::Behind { lagger, goal, .. } => {
                goal.map_or(end, |it| it.get() as f64) - traffic.lanes.lag(lagger, now)
            }
        }
    }

    /// What it holds now, given where the leader's log starts and ends.
    pub fn bytes(&self, (start, end): (f64, f64), traffic: &Traffic, now: Reading) -> f64 {
        (self.position(end, traffic, now) - start).max(0.0)
    }

    /// Whether what it lacks counts among the bytes left to move.
    pub fn is_to_move(&self, traffic: &Traffic) -> bool {
        match self.feed {
            Feed::Behind { lagger, .. } => traffic.lanes.lane_of(lagger).route.kind == CopyKind::Reassignment,
            feed => feed == Feed::Idle { adding: true },
        }
    }

    /// Brings its position, and what its fetcher has carried, up to now.
    pub(super) fn settle(&mut self, end: f64, traffic: &mut Traffic, now: Reading) {
        let position = self.position(end, traffic, now);
        let received = (position - std::mem::replace(&mut self.position, position)).max(0.0);
        match self.feed {
            Feed::InStep { fetcher, .. } => traffic.book(fetcher, CopyKind::Steady, received),
            Feed::Behind { lagger, .. } => {
                let route = traffic.lanes.lane_of(lagger).route;
                traffic.book(route.fetcher, route.kind, received);
            }
            _ => {}
        }
    }

    /// Takes off the sums exactly what [`Replica::attach`] added.
    pub(super) fn detach(&mut self, account: &Account, end: f64, now: Reading, books: &mut Books) {
        let traffic = &mut books.traffic;
        self.settle(end, traffic, now);
        if self.is_to_move(traffic) {
            let counted = match self.feed {
                Feed::Behind { lagger, .. } => traffic.lanes.balance(lagger, now),
                _ => end - self.position,
            };
            books.record.count_to_move(-1.0, counted, account.weight);
        }
        self.feed = match self.feed {
            Feed::InStep { fetcher, charged } => {
                traffic.add_in_step(fetcher, self.dir, -1, account.weight);
                traffic.charge(fetcher, Gates { leader: account.listed, follower: charged }, -account.weight);
                DETACHED
            }
            Feed::Behind { lagger, charged, .. } => {
                let route = traffic.lanes.lane_of(lagger).route;
                if route.kind == CopyKind::Steady {
                    traffic.charge(route.fetcher, Gates { leader: account.listed, follower: charged }, -account.weight);
                }
                traffic.leave_lane(lagger, now).map_or(DETACHED, |began| Feed::Paused { began })
            }
            _ => DETACHED,
        };
    }

    /// Has a detached replica that lacks nothing keep up once it is attached, or be behind from now.
    pub(super) fn set_keeping_up(&mut self, keeps_up: bool, now: Time) {
        self.feed = if keeps_up { DETACHED } else { Feed::Paused { began: now } };
    }

    /// A future copy is swapped in when it is level with its broker's replica, however far behind that one is
    /// (`Partition.runCallbackIfFutureReplicaCaughtUp`). Once it has made a pass, these bytes are one burst away.
    fn last_stretch(&self, of: Subject, log: &Log) -> f64 {
        let settings = &of.world.hosts[self.broker].settings;
        let burst = settings.log_dir_throttle.map_or(0.0, |rate| rate.0 * LOG_DIR_WINDOW);
        let has_begun = self.position > log.start(&of.world.clock, &of.topic.settings.retention);
        if has_begun { burst.max(settings.fetch_response_bytes.as_f64()) } else { 1.0 }
    }

    /// Works out its feed, and adds that to the sums. `own` is the broker's replica, for a future copy to read.
    pub(super) fn attach(
        &mut self,
        of: Subject,
        account: &Account,
        log: &Log,
        own: Option<(f64, DirIndex)>,
        books: &mut Books,
    ) {
        let (world, now, id) = (of.world, of.world.now(), (of.index, self.broker));
        let (end, host, state) = (log.end(now.integral), &world.hosts[self.broker], &of.spec.state);
        if self.position < end {
            self.position = self.position.max(log.start(&world.clock, &of.topic.settings.retention)).min(end);
        }
        let in_isr = !self.future && state.in_isr(self.broker);
        if self.is_held {
            // Outside the ISR, one that lacks something is held back as any copy is.
            let follows = host.fetches(self.dir) && account.server.is_some_and(|leader| leader != self.broker);
            self.is_held = follows
                && of.is_listed_follower(self.broker)
                && (in_isr || account.weight == 0.0 && self.position >= end);
            books.holds.set(id, self.is_held);
        }
        let kind = match () {
            () if self.future => CopyKind::LogDir,
            () if in_isr => CopyKind::Steady,
            () if state.is_adding(self.broker) => CopyKind::Reassignment,
            () => CopyKind::CatchUp,
        };
        let began = if let Feed::Paused { began } = self.feed { Some(began) } else { None };
        let goal = own.map(|(position, _)| position.ceil()).filter(|&position| position < end);
        let is_behind = match goal {
            Some(goal) => self.position + self.last_stretch(of, log) < goal,
            None => self.position < end || began.is_some() && in_isr && account.weight > 0.0,
        };
        // A future copy waits for its turn.
        let readable = || own.is_some_and(|(_, dir)| host.fetches(dir));
        let source = match self.future {
            true => books.dir_moves.thread_running(id).filter(|_| readable()).map(|thread| (self.broker, thread)),
            false => account.server.map(|leader| (leader, of.thread(host.settings.replica_fetchers))),
        };
        self.feed = match source {
            _ if !self.future && account.server == Some(self.broker) => Feed::Source,
            Some(_) if self.is_held || !host.fetches(self.dir) => Feed::Idle { adding: kind == CopyKind::Reassignment },
            None => Feed::Idle { adding: kind == CopyKind::Reassignment },
            Some(_) if self.future && !is_behind => {
                books.dir_moves.review(id);
                Feed::Source
            }
            Some((leader, thread)) => {
                let fetcher = books.traffic.find_fetcher(leader, self.broker, thread);
                let charged = of.is_listed_follower(self.broker);
                let gates = Gates { leader: account.listed, follower: charged };
                // In-sync traffic counts against a throttle, but is never held back by it.
                if in_isr || !is_behind {
                    books.traffic.charge(fetcher, gates, account.weight);
                }
                if is_behind {
                    let deletion = || log.deletion_of(self.position, &world.clock, &of.topic.settings.retention);
                    let (target, weight, deletion) =
                        goal.map_or_else(|| (end, account.weight, deletion()), |goal| (goal, 0.0, Deadline::NEVER));
                    let (partition, topic, began) = (of.index, of.spec.topic, began.unwrap_or(now.time));
                    let lagger = NewLagger { partition, topic, lag: target - self.position, weight, deletion, began };
                    let gates = if in_isr || self.future { Gates::default() } else { gates };
                    let dirs = [own.map_or(account.dir, |(_, dir)| host.limited_dir(dir)), host.limited_dir(self.dir)];
                    let route = Route { fetcher, leader, follower: self.broker, gates, kind, dirs };
                    let goal = goal.and_then(|goal| NonZeroU64::new(goal as u64));
                    Feed::Behind { lagger: books.traffic.join_lane(route, &lagger, now), charged, goal }
                } else {
                    books.caught_up.extend((!in_isr).then_some(id));
                    books.traffic.add_in_step(fetcher, self.dir, 1, account.weight);
                    Feed::InStep { fetcher, charged }
                }
            }
        };
        if kind == CopyKind::Reassignment && matches!(self.feed, Feed::Idle { .. } | Feed::Behind { .. }) {
            books.record.count_to_move(1.0, end - self.position, account.weight);
        }
        let falls_behind = matches!(self.feed, Feed::Behind { .. })
            || matches!(self.feed, Feed::Idle { .. }) && (account.weight > 0.0 || self.is_held);
        match account.server.filter(|_| in_isr && falls_behind) {
            Some(leader) => books.evictions.watch(id, &world.hosts[leader], now.time),
            None if !self.future => books.evictions.forget(id),
            None => {}
        }
    }
}
