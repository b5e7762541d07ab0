//! A tool's reply, as it is put together.

use std::fmt::Display;
use std::ops::Deref;

use super::flags::Flags;
use crate::admin::View;
use crate::cluster::BrokerIndex;
use crate::input::Problem;
use crate::kafka_io::brokers::{Kafka, Rejection};
use crate::scenario::Action;

#[derive(Clone, Debug, Default)]
pub(crate) struct Reply {
    /// What the real tool prints, without stack traces.
    pub printed: String,
    /// The real tool's exit status.
    pub status: u8,
    /// What Kafka turned down, in brokersim's words. Any `actions` go ahead all the same.
    pub refusal: Option<Problem>,
    /// What this release does not have, and was simulated anyway.
    pub beyond_release: Vec<Problem>,
    /// What the real tool would leave unsaid.
    pub notes: Vec<String>,
    pub actions: Vec<Action>,
}

/// A tool's last words, and the cause behind them.
pub(super) struct Refused {
    pub printed: String,
    pub status: u8,
    pub problem: Problem,
}

impl Refused {
    pub fn new(printed: impl Into<String>, problem: Problem) -> Self {
        Self { printed: printed.into(), status: 1, problem }
    }
}

/// As `kafka-topics` prints it.
impl From<Rejection> for Refused {
    fn from(rejection: Rejection) -> Self {
        Self::new(rejection.message, rejection.problem)
    }
}

pub(super) struct Answer<'a> {
    kafka: Kafka<'a>,
    /// The words after the tool's name.
    pub arguments: &'a str,
    pub reply: Reply,
}

impl<'a> Deref for Answer<'a> {
    type Target = Kafka<'a>;

    fn deref(&self) -> &Kafka<'a> {
        &self.kafka
    }
}

impl<'a> Answer<'a> {
    pub fn new(live: &'a dyn View, flags: &'a Flags) -> Self {
        let release = live.cluster().release;
        Self {
            kafka: Kafka { through_zookeeper: flags.goes_through_zookeeper(release), ..Kafka::new(live) },
            arguments: &flags.arguments,
            reply: Reply { beyond_release: flags.beyond(release), ..Reply::default() },
        }
    }

    pub fn print(&mut self, text: impl AsRef<str>) {
        self.reply.printed += text.as_ref();
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.print(text);
        self.print("\n");
    }

    pub fn act(&mut self, action: Action) {
        self.reply.actions.push(action);
    }

    pub fn finish(mut self, done: Result<(), Refused>) -> Reply {
        if let Err(Refused { printed, status, problem }) = done {
            self.line(printed);
            (self.reply.status, self.reply.refusal) = (status, Some(problem));
        }
        self.reply
    }

    pub fn warn_of_zookeeper(&mut self) {
        self.line("Warning: --zookeeper is deprecated and will be removed in a future version of Kafka.");
        self.line("Use --bootstrap-server instead to specify a broker to connect to.");
    }

    /// `1,2,3`.
    pub fn ids(&self, brokers: &[BrokerIndex]) -> String {
        joined(self.cluster.ids(brokers), ",")
    }
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The ending of a noun that counts `count` things.
pub(super) fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
