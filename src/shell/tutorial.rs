//! The cluster of the default shell, and the files that the tutorial's commands name.

use super::Setup;
use crate::input::Source;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../scenarios/tutorial/", $name)))),*]
    };
}

/// The cluster comes first.
pub(crate) const FILES: &[(&str, &str)] =
    files!["tutorial_cluster.json", "test4_election.json", "test4_reassign.json", "test5_reassign.json", "tutorial.sh"];

impl Setup {
    pub fn tutorial() -> Self {
        let [(name, cluster), others @ ..] = FILES else { unreachable!("the list is not empty") };
        let setup = Self::of(&Source::new(*name, *cluster)).expect("the tests run the tutorial");
        Self { built_in: others.iter().map(|&(name, text)| (name.into(), text.into())).collect(), ..setup }
    }
}
