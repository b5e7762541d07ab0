//! What the Tab key offers: commands, a tool's flags, and the cluster's own names as their values.

use super::{Session, verbs};
use crate::kafka_io::command::tools::{TOOLS, Tool};

/// The names that can be completed at one moment.
#[derive(Default)]
pub(super) struct Names {
    commands: Vec<String>,
    /// Each with its partitions' numbers.
    topics: Vec<(String, Vec<u32>)>,
    brokers: Vec<String>,
    files: Vec<String>,
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

impl Names {
    pub fn of(session: &Session) -> Self {
        let cluster = session.world.cluster();
        let verbs = verbs::all(session.lesson.is_some()).map(|verb| verb.name.to_owned());
        let numbers = |topic: &crate::cluster::Topic| {
            topic.partitions.iter().map(|&index| cluster.partition(index).number).collect()
        };
        Self {
            commands: TOOLS.iter().map(|tool| format!("{}.sh", tool.name)).chain(verbs).collect(),
            topics: cluster.topics.iter().map(|topic| (topic.name.clone(), numbers(topic))).collect(),
            brokers: cluster.brokers.iter().map(|broker| broker.id.to_string()).collect(),
            files: session.files.names(),
        }
    }

    /// Where the word that ends `typed` starts, and what it could become.
    pub fn complete(&self, typed: &str) -> (usize, Vec<String>) {
        let start = typed.rfind(|letter: char| letter.is_ascii_whitespace()).map_or(0, |at| at + 1);
        let command = typed[..start].rsplit(['|', ';', '&']).next().unwrap_or_default();
        let mut offered = self.candidates(&command.split_whitespace().collect::<Vec<_>>());
        offered.retain(|word| word.starts_with(&typed[start..]));
        offered.sort();
        (start, offered)
    }

    fn candidates(&self, before: &[&str]) -> Vec<String> {
        let topics = || self.topics.iter().map(|(name, _)| name.clone()).collect();
        match *before {
            [] | ["help"] => self.commands.clone(),
            [.., ">" | ">>" | "<"] | ["cat" | "save" | "head" | "tail", ..] => self.files.clone(),
            ["stop" | "crash" | "start", ..] | [.., "--broker" | "--broker-list"] => self.brokers.clone(),
            ["wait"] => owned(&["in_sync", "reassigned"]),
            ["why"] => self
                .topics
                .iter()
                .flat_map(|(name, numbers)| numbers.iter().map(move |it| format!("{name}-{it}")))
                .collect(),
            [.., "--entity-name"] if before.contains(&"brokers") => self.brokers.clone(),
            ["status", ..] | [.., "--topic" | "--topic-list" | "--entity-name"] => topics(),
            [first, ..] => {
                Tool::named(first).map(|tool| self.after(tool, before[before.len() - 1])).unwrap_or_default()
            }
        }
    }

    fn after(&self, tool: &Tool, previous: &str) -> Vec<String> {
        match previous.strip_prefix("--").and_then(|name| tool.flag(name)?.value) {
            Some("FILE") => self.files.clone(),
            Some("HOST:PORT") => owned(&[if previous == "--zookeeper" { "localhost:2181" } else { "localhost:9092" }]),
            Some(choices) if choices.contains('|') => choices.split('|').map(str::to_owned).collect(),
            Some(_) => Vec::new(),
            None => tool.flags.iter().map(|flag| format!("--{}", flag.name)).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_in_a_line_offers_its_own_kind_of_name() {
        let names = Names {
            commands: owned(&["kafka-topics.sh", "status", "stop"]),
            topics: vec![("test4".into(), vec![0, 1])],
            brokers: owned(&["1", "2"]),
            files: owned(&["plan.json"]),
        };
        for (typed, start, offered) in [
            ("st", 0, "status stop"),
            ("sleep 5; k", 9, "kafka-topics.sh"),
            ("bin/kafka-topics.sh --under", 20, "--under-min-isr-partitions --under-replicated-partitions"),
            ("kafka-topics --topic t", 21, "test4"),
            ("kafka-topics --partitions ", 26, ""),
            ("kafka-leader-election --election-type ", 38, "preferred unclean"),
            ("kafka-configs --entity-type brokers --entity-name ", 50, "1 2"),
            ("kafka-reassign-partitions --reassignment-json-file ", 51, "plan.json"),
            ("why te", 4, "test4-0 test4-1"),
        ] {
            let found = names.complete(typed);
            assert_eq!((found.0, found.1.join(" ").as_str()), (start, offered), "{typed}");
        }
    }
}
