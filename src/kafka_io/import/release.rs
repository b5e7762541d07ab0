//! What the layout of the output suggests about the release, when the user has not named it.

use super::Options;
use super::facts::{Facts, Layout};
use crate::cluster::release::{Controller, Release};

/// The layout follows the tool and not the brokers, so it prompts a warning and decides nothing.
pub(super) fn advise(facts: &Facts, options: &Options, release: Release, warnings: &mut Vec<String>) {
    let suggested = match facts.layout {
        Some(Layout::TightHeader) => Some(("2.3 or older (no space after its header's colons)", "2.3")),
        Some(Layout::NoTopicId) => Some(("2.4 to 2.7 (it has no TopicId)", "2.7")),
        Some(Layout::NoElr) => Some(("3.7 or older (it has no Elr column)", "3.7")),
        Some(Layout::ElrUnavailable) => {
            Some(("3.x, often with ZooKeeper (its Elr column says N/A)", "3.9 --controller zookeeper"))
        }
        Some(Layout::Current) | None => None,
    };
    if let Some((layout, flags)) = suggested.filter(|_| options.kafka.is_none()) {
        warnings.push(format!(
            "the layout of the listing suggests Kafka {layout}, but {release} will be simulated. \
             Give the brokers' release, as in --kafka {flags}."
        ));
    }
    if facts.zookeeper && options.controller.is_none() && release.controller == Controller::Kraft {
        warnings.push(format!(
            "the settings come from a cluster with ZooKeeper, but {release} will be simulated. \
             Give --controller zookeeper and --kafka."
        ));
    }
}
