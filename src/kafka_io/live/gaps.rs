//! What the cluster would not say, and why.

use std::collections::{BTreeMap, BTreeSet};

use super::client::Fault;
use crate::cluster::BrokerId;
use crate::kafka_io::import::liveness::named;
use crate::units::listed;

/// By cause, so that one denial on a hundred brokers is one warning.
#[derive(Default)]
pub(super) struct Gaps(BTreeMap<Fault, (BTreeSet<&'static str>, BTreeSet<BrokerId>)>);

impl Gaps {
    pub fn note(&mut self, what: &'static str, broker: Option<BrokerId>, fault: Fault) {
        let (missing, brokers) = self.0.entry(fault).or_default();
        missing.insert(what);
        brokers.extend(broker);
    }

    pub fn warnings(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(Fault { cause, remedy }, (missing, brokers))| {
            let from =
                if brokers.is_empty() { String::new() } else { format!(" from {}", named(&Vec::from_iter(brokers))) };
            format!("THE SNAPSHOT IS PARTIAL: could not read {}{from}: {cause}; {remedy}.", listed(missing))
        })
    }
}
