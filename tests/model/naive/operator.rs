//! The naive model's operator. Each step has an `at`, and is asked on every tick whether it is over.

use serde_json::Value;

use super::world::{Replica, TICK, World};
use crate::support::{State, ids, items, number};

pub struct Task {
    step: Value,
    /// What is left: a plan's entries, or the brokers of a roll.
    queue: Vec<Value>,
    /// The moves under way, with the brokers in whose windows they sit.
    moving: Vec<(usize, Vec<u64>)>,
    /// When a broker becomes usable, or a delay ends.
    due: Option<f64>,
    /// How far a roll has got with its current broker.
    phase: u8,
    pub ended: Option<f64>,
}

impl Task {
    pub fn new(step: &Value, world: &World) -> Self {
        let mut queue = items(&step["reassign"]["plan"]["partitions"]).to_vec();
        let size = |entry: &Value| world.partitions[number(&entry["partition"]) as usize].end() as i64;
        match step["reassign"]["pace"]["order"].as_str() {
            Some("small_first") => queue.sort_by_key(size),
            Some("large_first") => queue.sort_by_key(|entry| -size(entry)),
            _ => queue.extend(items(&step["rolling_restart"]["brokers"]).to_vec()),
        }
        Self { step: step.clone(), queue, moving: Vec::new(), due: None, phase: 0, ended: None }
    }

    pub fn advance(&mut self, world: &mut World) {
        let elapsed = world.now - number(&self.step["at"]);
        if self.ended.is_some() || elapsed < -TICK / 2.0 {
            return;
        }
        let (kind, fields) = self.step.as_object().unwrap().iter().find(|&(key, _)| key != "at").unwrap();
        let (kind, fields) = (kind.clone(), fields.clone());
        let (id, lasts) =
            (fields["broker"].as_u64().unwrap_or(0), elapsed < fields["for"].as_f64().unwrap_or(0.0) - 1e-6);
        let mut waits = lasts;
        match kind.as_str() {
            "stop" => world.brokers[id as usize].running = false,
            "crash" => world.crash(id),
            "fail_log_dir" => world.brokers[id as usize].failed_dir = Some(1),
            "slow" => world.brokers[id as usize].slow_network = fields["network"].as_f64().filter(|_| lasts),
            "burst" => world.burst = if lasts { number(&fields["factor"]) } else { 1.0 },
            "elect" => world.elect_preferred(),
            "start" => waits = !self.start(world, id, fields["wipe"] == true),
            "reassign" => waits = !self.reassign(world, &fields, (elapsed / TICK).round() as u64),
            "rolling_restart" => waits = !self.roll(world, &fields),
            other => panic!("the naive model has no step {other}"),
        }
        self.ended = (!waits).then_some(world.now);
    }

    fn has_waited(&mut self, world: &World, seconds: f64) -> bool {
        let over = world.now >= *self.due.get_or_insert(world.now + seconds) - 1e-6;
        self.due = self.due.filter(|_| !over);
        over
    }

    fn start(&mut self, world: &mut World, id: u64, wipe: bool) -> bool {
        let failed_dir = world.brokers[id as usize].failed_dir.take();
        let logs = world.partitions.iter_mut().flat_map(|partition| &mut partition.logs);
        logs.filter(|log| log.broker == id && (wipe || Some(log.dir) == failed_dir)).for_each(|log| log.offset = 0.0);
        let recovery_rate = world.hardware("recovery_rate").filter(|_| world.brokers[id as usize].crashed_at.is_some());
        let usable =
            self.has_waited(world, recovery_rate.map_or(0.0, |rate| world.logs_on(id).iter().sum::<f64>() / rate));
        if usable {
            let broker = &mut world.brokers[id as usize];
            (broker.running, broker.registered, broker.crashed_at, broker.started_at) = (true, true, None, world.now);
        }
        usable
    }

    fn roll(&mut self, world: &mut World, roll: &Value) -> bool {
        let Some(id) = self.queue.first().and_then(Value::as_u64) else { return true };
        let in_sync = world.partitions.iter().all(|partition| partition.state.isr.len() == partition.logs.len());
        let done = match self.phase {
            0 => {
                // A leader is released at its next heartbeat.
                let leads = world.partitions.iter().any(|partition| partition.state.leader == Some(id));
                self.due = Some(world.now + number(&roll["downtime"]) + if leads { 2.0 } else { 0.0 });
                world.brokers[id as usize].running = false;
                true
            }
            1 => self.start(world, id, false),
            _ => roll["gate"].as_f64().map_or(in_sync, |delay| self.has_waited(world, delay)),
        };
        self.phase = (self.phase + u8::from(done)) % 3;
        if done && self.phase == 0 {
            self.queue.remove(0);
            if roll["elect"] == true {
                world.elect_preferred();
            }
            return self.roll(world, roll);
        }
        false
    }

    fn reassign(&mut self, world: &mut World, step: &Value, ticks: u64) -> bool {
        let (pace, every) = (&step["pace"], |seconds: &Value| (seconds.as_f64().unwrap_or(0.0) / TICK).max(1.0) as u64);
        world.log_dir_throttle = step["log_dir_throttle"].as_f64().unwrap_or(f64::INFINITY);
        if ticks.is_multiple_of(every(&step["throttle"]["headroom"]["every"])) {
            world.set_throttle(&step["throttle"]);
        }
        if !ticks.is_multiple_of(every(&pace["poll"])) {
            return false;
        }
        self.moving.retain(|&(at, _)| {
            world.partitions[at].is_moving() || world.partitions[at].logs.iter().any(|log| log.future.is_some())
        });
        let batch =
            pace["batch"].as_u64().map_or(usize::MAX, |batch| if self.moving.is_empty() { batch as usize } else { 0 });
        let mut started = Vec::new();
        for entry in std::mem::take(&mut self.queue) {
            let (at, target) = (number(&entry["partition"]) as usize, ids(&entry["replicas"]));
            let state = &world.partitions[at].state;
            let seats: Vec<u64> =
                target.iter().copied().filter(|id| !state.replicas.contains(id)).chain(state.leader).collect();
            let taken = |id| self.moving.iter().filter(|(_, seats)| seats.contains(id)).count() as u64;
            if started.len() < batch
                && seats.iter().all(|id| taken(id) < pace["per_broker"].as_u64().unwrap_or(u64::MAX))
            {
                self.moving.push((at, seats));
                started.push((at, target, entry));
            } else {
                self.queue.push(entry);
            }
        }
        // Each round writes the throttle lists anew, from the moves that are under way.
        for partition in world.partitions.iter_mut().filter(|partition| !started.is_empty() && !partition.is_moving()) {
            partition.logs.iter_mut().for_each(|log| log.listed = [false; 2]);
        }
        started.into_iter().for_each(|(at, target, entry)| world.begin_move(at, target, &entry["log_dirs"]));
        self.moving.is_empty()
    }
}

impl World {
    fn elect_preferred(&mut self) {
        for at in 0..self.partitions.len() {
            let state = self.partitions[at].state.clone();
            if state.isr.contains(&state.replicas[0]) && self.brokers[state.replicas[0] as usize].registered {
                self.apply(at, State { leader: Some(state.replicas[0]), ..state });
            }
        }
    }

    fn set_throttle(&mut self, throttle: &Value) {
        let clock = format!("00:{:02}", ((self.now + TICK / 2.0) / 60.0) as u64);
        let scheduled =
            throttle["schedule"].as_object().and_then(|rates| rates.iter().rfind(|&(from, _)| *from <= clock));
        let network = self.hardware("network").unwrap();
        for broker in &mut self.brokers {
            for (rate, traffic) in broker.throttle.iter_mut().zip(broker.traffic) {
                let previous = rate.unwrap_or(0.0);
                let followed = throttle["headroom"]["percent"].as_f64().map(|percent| {
                    let wanted = (network - (traffic - previous).max(0.0)) * percent / 100.0;
                    if (wanted - previous).abs() < previous / 10.0 { previous } else { wanted }
                });
                *rate = throttle.as_f64().or(scheduled.map(|(_, rate)| number(rate))).or(followed);
            }
        }
    }

    fn begin_move(&mut self, at: usize, target: Vec<u64>, dirs: &Value) {
        let partition = &mut self.partitions[at];
        let outside = |these: &[u64], those: &[u64]| {
            let mut ids: Vec<u64> = these.iter().copied().filter(|id| !those.contains(id)).collect();
            ids.sort_unstable();
            ids
        };
        let (adding, removing) =
            (outside(&target, &partition.state.replicas), outside(&partition.state.replicas, &target));
        for log in &mut partition.logs {
            let wanted = target.iter().position(|&id| id == log.broker).and_then(|at| dirs[at].as_str());
            log.listed = [true, false];
            log.future = wanted.filter(|&dir| dir != ["/a", "/b"][log.dir]).map(|_| 0.0);
        }
        partition.logs.extend(adding.iter().map(|&broker| Replica {
            broker,
            listed: [false, true],
            ..Replica::default()
        }));
        let state =
            State { replicas: [target, removing.clone()].concat(), adding, removing, ..partition.state.clone() };
        self.apply(at, state);
    }
}
