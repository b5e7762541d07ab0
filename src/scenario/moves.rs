//! How a plan is carried out: its throttles, and how many moves run at once.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::ElectionPace;
use crate::input::{Problem, TextOr};
use crate::units::{Rate, Time, TimeOfDay};

#[derive(Clone, Debug, Default)]
pub(crate) struct Execution {
    pub throttle: Option<Throttle>,
    pub log_dir_throttle: Option<Rate>,
    pub pace: Pace,
    /// The plan goes to the controller as it is, without the checks of Kafka's tool.
    pub is_direct: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Throttle {
    Fixed(Rate),
    /// Each rate holds from its time of day until the next. Never empty.
    Schedule(BTreeMap<TimeOfDay, Rate>),
    Headroom(Headroom),
}

/// A rate for each broker and direction that follows its spare network, as autothrottle's does.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Headroom {
    /// How much of the spare network the throttle takes.
    pub percent: f64,
    pub min_rate: Rate,
    pub every: Time,
}

impl Default for Headroom {
    fn default() -> Self {
        Self { percent: 90.0, min_rate: Rate(10e6), every: Time::SECOND.times(180) }
    }
}

/// By default every move starts at once, as Kafka itself has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Pace {
    /// Start this many partitions, and wait for them all.
    pub batch: Option<NonZeroUsize>,
    /// Keep at most this many moves going to or from each broker.
    pub per_broker: Option<NonZeroUsize>,
    /// Keep at most this many partitions moving between brokers in the whole cluster.
    pub in_cluster: Option<NonZeroUsize>,
    /// Keep at most this many moves going between the log directories of each broker.
    pub between_dirs: Option<NonZeroUsize>,
    /// Elect this many leaders at each poll, in a step that elects after its moves.
    pub elections: Option<NonZeroUsize>,
    /// How often the tool looks for finished moves. At zero it sees them at once.
    pub poll: Time,
    pub order: Order,
    pub one_replica_at_a_time: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Order {
    #[default]
    Plan,
    LargeFirst,
    SmallFirst,
    /// Fewest in-sync replicas above `min.insync.replicas` first.
    AtRiskFirst,
}

impl Pace {
    /// The limits of Cruise Control's executor, at the defaults of its `ExecutorConfig`.
    pub const CRUISE_CONTROL: Self = Self {
        batch: None,
        per_broker: NonZeroUsize::new(5),
        in_cluster: NonZeroUsize::new(1250),
        between_dirs: NonZeroUsize::new(2),
        elections: NonZeroUsize::new(1000),
        poll: Time::SECOND.times(10),
        order: Order::Plan,
        one_replica_at_a_time: false,
    };

    pub fn named(name: &str) -> Option<Self> {
        (name.replace('_', "-") == "cruise-control").then_some(Self::CRUISE_CONTROL)
    }

    /// A step's `pace`: a name, or the limits themselves.
    pub(super) fn of(given: Option<TextOr<Self>>) -> Result<Self, Problem> {
        let pace = match given {
            None => Ok(Self::default()),
            Some(TextOr::Object(pace)) => pace.check().map(|()| pace),
            Some(TextOr::Text(name)) => Self::named(&name).ok_or_else(|| {
                let remedy = r#"write "cruise-control", or limits such as {"per_broker": 5}"#;
                Problem::new(format!("no pace is called `{name}`"), remedy)
            }),
        };
        pace.map_err(|problem| problem.under("pace"))
    }

    pub fn of_elections(&self) -> Option<ElectionPace> {
        self.elections.map(|batch| ElectionPace { batch, every: self.poll })
    }

    /// Whether a move starts as another ends.
    pub fn has_window(&self) -> bool {
        self.per_broker.or(self.in_cluster).or(self.between_dirs).is_some()
    }

    pub fn check(&self) -> Result<(), Problem> {
        if self.batch.is_some() && self.has_window() {
            let remedy = "keep `batch`, or else `per_broker`, `in_cluster` and `between_dirs`";
            return Err(Problem::new("moves go either in batches or in a window", remedy));
        }
        if self.order != Order::Plan && self.batch.is_none() && !self.has_window() {
            let cause = "an order means nothing when all moves start at once";
            return Err(Problem::new(cause, "add `batch` or `per_broker`").under("order"));
        }
        if self.elections.is_some() && self.poll == Time::ZERO {
            return Err(Problem::new("nothing parts the rounds of elections", "add `poll`").under("elections"));
        }
        Ok(())
    }
}

impl Throttle {
    /// The scheduled rate at a time of day, and how long it still holds.
    pub fn scheduled(schedule: &BTreeMap<TimeOfDay, Rate>, now: TimeOfDay) -> (Rate, Time) {
        let (&first, _) = schedule.first_key_value().expect("a schedule is never empty");
        let rate =
            schedule.range(..=now).next_back().or(schedule.last_key_value()).map_or(Rate(0.0), |(_, &rate)| rate);
        let next = schedule.keys().find(|&&from| from > now).map_or(first.0 + Time::DAY, |from| from.0);
        (rate, next - now.0)
    }
}

impl fmt::Display for Throttle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fixed(rate) => write!(f, "at {rate}"),
            Self::Schedule(_) => f.write_str("by time of day"),
            Self::Headroom(headroom) => write!(f, "at {}% of the spare network", headroom.percent),
        }
    }
}

impl fmt::Display for Execution {
    /// The end of a step's label, with its leading space or comma.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(throttle) = &self.throttle {
            write!(f, " {throttle}")?;
        }
        match (self.pace.batch, self.pace.per_broker) {
            _ if self.pace == Pace::CRUISE_CONTROL => f.write_str(", at Cruise Control's pace"),
            (Some(batch), _) => write!(f, ", in batches of {batch}"),
            (_, Some(window)) => write!(f, ", {window} per broker"),
            _ => self.pace.in_cluster.map_or(Ok(()), |window| write!(f, ", {window} at a time")),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum VaryingThrottle {
    Schedule(BTreeMap<TimeOfDay, Rate>),
    Headroom(Headroom),
}

impl<'de> Deserialize<'de> for Throttle {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ThrottleVisitor)
    }
}

struct ThrottleVisitor;

impl<'de> de::Visitor<'de> for ThrottleVisitor {
    type Value = Throttle;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a rate such as \"50 MB/s\", or an object with `schedule` or `headroom`")
    }

    fn visit_u64<E: de::Error>(self, rate: u64) -> Result<Throttle, E> {
        self.visit_f64(rate as f64)
    }

    fn visit_f64<E: de::Error>(self, rate: f64) -> Result<Throttle, E> {
        Rate::deserialize(rate.into_deserializer()).map(Throttle::Fixed)
    }

    fn visit_str<E: de::Error>(self, rate: &str) -> Result<Throttle, E> {
        rate.parse().map(Throttle::Fixed).map_err(E::custom)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Throttle, A::Error> {
        let refuse = |message| Err(de::Error::custom(message));
        match VaryingThrottle::deserialize(MapAccessDeserializer::new(map))? {
            VaryingThrottle::Schedule(schedule) if schedule.is_empty() => {
                refuse("the schedule is empty\nwrite {\"22:00\": \"100 MB/s\", \"06:00\": \"20 MB/s\"}")
            }
            VaryingThrottle::Schedule(schedule) => Ok(Throttle::Schedule(schedule)),
            VaryingThrottle::Headroom(Headroom { percent, every, .. })
                if !(1.0..=100.0).contains(&percent) || every < Time::SECOND =>
            {
                refuse(
                    "this headroom cannot be followed\ngive a `percent` from 1 to 100, and an `every` of at least 1s",
                )
            }
            VaryingThrottle::Headroom(headroom) => Ok(Throttle::Headroom(headroom)),
        }
    }
}
