//! Reads a running cluster into the facts that [`import`](super::import) merges.
//!
//! Only reaching the cluster and listing its partitions can fail. Whatever else goes unanswered is
//! left out, with a warning that gives the cause.

mod brokers;
mod client;
mod gaps;
mod groups;
mod logs;
mod placement;
mod release;
mod settings;
mod write_rate;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use client::{Address, Client};

use super::import::facts::{Facts, Place};
use super::import::{Imported, Options, merge};
use crate::input::{InputError, Source};
use crate::units::{Time, counted};
use brokers::Brokers;
use placement::Placement;

pub(crate) enum SnapshotError {
    Input(InputError),
    Unreachable(InputError),
}

impl From<InputError> for SnapshotError {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

/// A running cluster, which can be looked at again and again.
pub(crate) struct Observer {
    brokers: Brokers,
    options: Options,
    watch: logs::Watch,
    /// How many groups read each topic. It takes a request for each group, so it is asked until it is known.
    readers: Option<BTreeMap<String, u32>>,
}

/// The cluster at one moment.
pub(crate) struct Seen {
    pub imported: Imported,
    /// When its sizes were read, by its own clock.
    pub at: Time,
    /// Whether it listed its moves in progress.
    pub shows_moves: bool,
}

impl Observer {
    pub fn connect(addresses: &[Address], client: Client, options: Options) -> Result<Self, SnapshotError> {
        options.release()?;
        let brokers = Brokers::connect(addresses, client).map_err(SnapshotError::Unreachable)?;
        Ok(Self { brokers, options, watch: logs::Watch::default(), readers: None })
    }

    /// Watches the logs for `interval`. The result shows the cluster at the end of that time, with the write
    /// rates of the last few looks.
    pub fn look(&mut self, interval: Duration, progress: fn(&str)) -> Result<Seen, SnapshotError> {
        let seen = self.read(interval, progress);
        self.brokers.try_again();
        seen
    }

    fn read(&mut self, interval: Duration, progress: fn(&str)) -> Result<Seen, SnapshotError> {
        let (brokers, mut options) = (&mut self.brokers, self.options.clone());
        let source = Source::new(brokers.name(), "");
        let place = Place { source: &source, text: &source.text };
        let mut facts = Facts { is_live: true, ..Facts::default() };

        let first = Placement::read(brokers).map_err(|fault| {
            SnapshotError::Unreachable(fault.error(&format!("cannot list the topics at {}", source.name)))
        })?;
        let own_release = settings::read(brokers, &first, &mut facts, place)?;
        release::settle(&brokers.capabilities, own_release, &mut options, &mut facts, place)?;
        if self.readers.is_none() {
            self.readers = groups::read(brokers, &mut facts.warnings);
        }
        progress(&format!(
            "Watching {} on {} for {}, to measure write rates.",
            counted(first.partitions.len(), "partition"),
            counted(first.live.len(), "broker"),
            Time::from_seconds(interval.as_secs_f64())
        ));
        let at = self.watch.keep(brokers, &first, &facts, interval);
        let last = Placement::read(brokers).unwrap_or_else(|fault| {
            brokers.gaps.note("the partitions again after sampling", None, fault);
            first
        });

        last.add_to(&mut facts, place)?;
        self.watch.add_to(&last, &mut facts, place);
        for (name, topic) in &mut facts.topics {
            topic.consumer_groups = self.readers.as_ref().map(|counts| counts.get(name).copied().unwrap_or(0));
        }
        let warnings = brokers.take_warnings().chain(std::mem::take(&mut facts.warnings)).collect();
        Ok(Seen { imported: merge(&facts, &options, true, warnings)?, at, shows_moves: facts.shows_moves })
    }
}
