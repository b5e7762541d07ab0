//! What `brokersim ctl` asks of a served cluster, in place of `systemctl` or `kubectl`.
//!
//! An order goes to the bootstrap address, as JSON in a frame of Kafka's with a key that no request has.

use std::io;
use std::net::{SocketAddr, TcpStream};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Session, Speed, read_frame, write_frame};
use crate::admin::{BrokerState, View};
use crate::analysis::narration::{Focus, Forecast, clock};
use crate::cluster::BrokerId;
use crate::input::Problem;
use crate::report::terminal::wrap;
use crate::scenario::Action;
use crate::shell::picture;
use crate::units::{Time, listed};

const KEY: &[u8] = b"\xff\xff";

#[derive(clap::Subcommand, Deserialize, Serialize)]
pub(crate) enum Order {
    /// Shut brokers down in order, and wait until they are gone
    Stop(Brokers),
    /// Kill brokers
    Crash(Brokers),
    /// Launch brokers. As with systemctl, this does not wait for them
    Start(Launch),
    /// Stop brokers, and launch them again
    Restart(Launch),
    /// Let simulated time pass at once, such as 90, 5m or 2h
    Sleep { time: Time },
    /// Let simulated time pass at once, until something holds
    Wait { until: Goal },
    /// Have the clock run this many times as fast as real time
    Speed { factor: Speed },
    /// Show the time, the brokers, the partitions and the copies
    Status,
}

#[derive(clap::Args, Deserialize, Serialize)]
pub(crate) struct Brokers {
    #[arg(value_name = "ID", required = true, value_delimiter = ',')]
    ids: Vec<BrokerId>,
}

#[derive(clap::Args, Deserialize, Serialize)]
pub(crate) struct Launch {
    #[command(flatten)]
    brokers: Brokers,
    /// With empty disks
    #[arg(long)]
    wipe: bool,
    /// The time from the launch until a broker is usable, log recovery aside
    #[arg(long, value_name = "TIME", default_value = "0")]
    startup: Time,
}

#[derive(Clone, Copy, clap::ValueEnum, Deserialize, Serialize)]
#[value(rename_all = "snake_case")]
pub(crate) enum Goal {
    /// Every replica runs and is in the ISR
    #[value(alias = "in-sync")]
    InSync,
    /// No replica is moving
    Reassigned,
    /// Nothing more will happen
    Settled,
}

#[derive(Deserialize, Serialize)]
pub(crate) enum Told {
    Done(String),
    /// What was waited for will never be.
    Stuck(String),
    Refused {
        cause: String,
        remedy: String,
    },
}

impl Order {
    pub fn send(&self, address: SocketAddr) -> io::Result<Told> {
        let stream = TcpStream::connect(address)?;
        write_frame(&stream, &[KEY, &serde_json::to_vec(self)?].concat())?;
        Ok(serde_json::from_slice(&read_frame(&stream)?)?)
    }

    pub(super) fn decode(frame: &[u8]) -> Option<Self> {
        serde_json::from_slice(frame.strip_prefix(KEY)?).ok()
    }

    /// Whether it tells its giver nothing of the cluster.
    pub(super) fn is_blind(&self) -> bool {
        !matches!(self, Self::Status | Self::Speed { .. })
    }
}

impl Told {
    pub(super) fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("it has only JSON's types")
    }
}

fn is_launched(state: BrokerState) -> bool {
    matches!(state, BrokerState::Starting | BrokerState::Running)
}

impl Session {
    pub(super) fn obey(&mut self, order: Order) -> Told {
        let is_blind = order.is_blind();
        let told = match order {
            Order::Stop(brokers) => self.stop(&brokers).map(Told::Done),
            Order::Crash(brokers) => {
                self.operate("crash", &brokers, json!({}), BrokerState::has_process).map(Told::Done)
            }
            Order::Start(launch) => self.start(&launch).map(Told::Done),
            Order::Restart(launch) => self.stop(&launch.brokers).and_then(|_| self.start(&launch)).map(Told::Done),
            Order::Sleep { time } => Ok(self.pass_to(self.now() + time, String::new())),
            Order::Wait { until } => Ok(self.wait(until)),
            Order::Speed { factor } => {
                self.clock.speed = factor;
                Ok(Told::Done(String::new()))
            }
            Order::Status => Ok(Told::Done(picture(&self.simulation, &Focus::default()))),
        };
        self.hold_clock();
        self.clock.is_unwatched = is_blind;
        self.keep_time();
        told.unwrap_or_else(|Problem { cause, remedy, .. }| Told::Refused { cause, remedy })
    }

    /// Takes the step `verb` for those of the brokers that it `applies` to. As with systemctl, the others are no fault.
    fn operate(
        &mut self,
        verb: &str,
        Brokers { ids }: &Brokers,
        mut entry: serde_json::Value,
        applies: fn(BrokerState) -> bool,
    ) -> Result<String, Problem> {
        let (mut taken, mut passed) = (std::collections::BTreeSet::new(), Vec::new());
        for &id in ids {
            match self.simulation.look().broker_state(self.simulation.cluster().find_broker(id)?) {
                BrokerState::Planned => {
                    return Err(Problem::new(
                        format!("broker {id} has not been added yet"),
                        "wait for the scenario's `add_brokers`",
                    ));
                }
                state if applies(state) => _ = taken.insert(id),
                state => passed.push(format!("broker {id} is already {state}")),
            }
        }
        entry["brokers"] = json!(taken);
        self.take(Vec::from_iter((!taken.is_empty()).then(|| json!({verb: entry}))))?;
        Ok(if passed.is_empty() { String::new() } else { format!("Nothing to {verb}: {}.\n", listed(passed)) })
    }

    fn stop(&mut self, brokers: &Brokers) -> Result<String, Problem> {
        let said = self.operate("stop", brokers, json!({}), is_launched)?;
        let (limit, simulation) = (self.limit(), &mut self.simulation);
        let named = Vec::from_iter(brokers.ids.iter().filter_map(|&id| simulation.cluster().find_broker(id).ok()));
        while named.iter().any(|&broker| simulation.look().broker_state(broker) == BrokerState::Stopping)
            && simulation.next_instant(limit, None)
        {}
        self.hold_clock();
        self.keep_time();
        Ok(said)
    }

    fn start(&mut self, Launch { brokers, wipe, startup }: &Launch) -> Result<String, Problem> {
        let mut entry = json!({});
        wipe.then(|| entry["wipe"] = json!(true));
        (*startup > Time::ZERO).then(|| entry["startup"] = json!(startup));
        self.operate("start", brokers, entry, |state| !is_launched(state))
    }

    fn pass_to(&mut self, time: Time, said: String) -> Told {
        self.simulation.advance_to(time.min(self.limit()));
        match self.obstacle() {
            Some(obstacle) => Told::Stuck(format!("At {}, {obstacle}.\n", clock(self.now()))),
            None => Told::Done(said),
        }
    }

    /// If the goal is never reached, the clock stops at the last change on the way.
    fn wait(&mut self, goal: Goal) -> Told {
        let (action, state) = match goal {
            Goal::InSync => (Some(Action::WaitInSync), "In sync"),
            Goal::Reassigned => (Some(Action::WaitReassigned), "Reassigned"),
            Goal::Settled => (None, "Settled"),
        };
        let Forecast { end, obstacles, .. } = Forecast::of(&self.simulation, action, None);
        let told = self.pass_to(end, format!("{state} after {}.\n", end - self.now()));
        match Vec::from_iter(obstacles.iter().map(|text| wrap(text, "  ", "  "))) {
            reasons if reasons.is_empty() => told,
            reasons => Told::Stuck(format!("This wait would never end.\n{}", reasons.concat())),
        }
    }
}
