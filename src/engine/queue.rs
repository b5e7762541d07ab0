//! Future events, ordered by time, then phase, then the order in which they were scheduled.

use std::collections::BTreeMap;

use crate::cluster::BrokerIndex;
use crate::units::Time;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// Time 0: the controller reacts to the state that the cluster file describes.
    Begin,
    LoadStep,
    /// The controller notices that the broker is gone.
    Fence(BrokerIndex),
    RetryShutdown {
        broker: BrokerIndex,
        attempt: u32,
    },
    Exit(BrokerIndex),
    Ready(BrokerIndex),
    CheckDisk(BrokerIndex),
    Erase(BrokerIndex),
    /// The last of some topics' starting bytes expire, so their log start changes pace.
    RetentionTurns,
    StartStep(usize),
    /// A step that is waiting for this time may go on.
    Wake,
    AdjustThrottle,
    AutoRebalance,
    UncleanElections,
    /// The daily look at whether any copy is gaining.
    CheckGround,
}

impl Event {
    /// Whether the run must go on until this event. The others happen only if it does anyway.
    pub fn prolongs_run(&self) -> bool {
        use Event::*;
        matches!(
            self,
            Begin | Fence(_) | RetryShutdown { .. } | Exit(_) | Ready(_) | StartStep(_) | Wake | UncleanElections
        )
    }

    /// At one instant the cluster acts first, then the operator, then the periodic checks.
    fn phase(&self) -> u8 {
        match self {
            Self::StartStep(_) | Self::Wake | Self::AdjustThrottle => 1,
            Self::AutoRebalance | Self::UncleanElections | Self::CheckGround => 2,
            _ => 0,
        }
    }
}

/// A scheduled event's place in the queue, by which it can be cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    pub time: Time,
    phase: u8,
    sequence: u64,
}

#[derive(Clone, Default)]
pub(super) struct Queue {
    events: BTreeMap<Ticket, Event>,
    scheduled: u64,
    prolonging: usize,
}

impl Queue {
    pub fn push(&mut self, time: Time, event: Event) -> Ticket {
        self.scheduled += 1;
        self.prolonging += usize::from(event.prolongs_run());
        let ticket = Ticket { time, phase: event.phase(), sequence: self.scheduled };
        self.events.insert(ticket, event);
        ticket
    }

    /// Cancels an event, if there is one and it has not happened yet.
    pub fn cancel(&mut self, ticket: Option<Ticket>) -> Option<Event> {
        let event = self.events.remove(&ticket?)?;
        self.prolonging -= usize::from(event.prolongs_run());
        Some(event)
    }

    pub fn pop_due(&mut self, now: Time) -> Option<Event> {
        self.cancel(self.events.first_key_value().map(|(&ticket, _)| ticket).filter(|ticket| ticket.time <= now))
    }

    pub fn next_time(&self) -> Time {
        self.events.first_key_value().map_or(Time::NEVER, |(ticket, _)| ticket.time)
    }

    pub fn prolongs_run(&self) -> bool {
        self.prolonging > 0
    }
}
