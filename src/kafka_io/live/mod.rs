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

/// Watches the logs for `interval`. The result shows the cluster at the end of that time.
pub(crate) fn snapshot(
    addresses: &[Address],
    client: Client,
    interval: Duration,
    mut options: Options,
    progress: fn(&str),
) -> Result<Imported, SnapshotError> {
    options.release()?;
    let mut brokers = Brokers::connect(addresses, client).map_err(SnapshotError::Unreachable)?;
    let source = Source::new(brokers.name(), "");
    let place = Place { source: &source, text: &source.text };
    let mut facts = Facts { is_live: true, ..Facts::default() };

    let first = Placement::read(&mut brokers).map_err(|fault| {
        SnapshotError::Unreachable(fault.error(&format!("cannot list the topics at {}", source.name)))
    })?;
    let own_release = settings::read(&mut brokers, &first, &mut facts, place)?;
    release::settle(&brokers.capabilities, own_release, &mut options, &mut facts, place)?;
    let readers = groups::read(&mut brokers, &mut facts.warnings);
    progress(&format!(
        "Watching {} on {} for {}, to measure write rates.",
        counted(first.partitions.len(), "partition"),
        counted(first.live.len(), "broker"),
        Time::from_seconds(interval.as_secs_f64())
    ));
    let watch = logs::Watch::keep(&mut brokers, &first, &facts, interval);
    let last = Placement::read(&mut brokers).unwrap_or_else(|fault| {
        brokers.gaps.note("the partitions again after sampling", None, fault);
        first
    });

    last.add_to(&mut facts, place)?;
    watch.add_to(&last, &mut facts, place);
    for (name, topic) in &mut facts.topics {
        topic.consumer_groups = readers.as_ref().map(|counts| counts.get(name).copied().unwrap_or(0));
    }
    let warnings = brokers.into_warnings().chain(std::mem::take(&mut facts.warnings)).collect();
    Ok(merge(&facts, &options, true, warnings)?)
}
