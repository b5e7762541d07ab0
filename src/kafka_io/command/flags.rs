//! Reads a tool's flags as its option parser does: one or two dashes, `=` or a space before the
//! value, and any unambiguous start of a name.

use std::str::FromStr;

use super::answer::joined;
use super::tools::{Flag, Role, TOOLS, Tool, ToolKind, base_name};
use crate::cluster::BrokerId;
use crate::cluster::release::{Controller, Release, Version};
use crate::input::{Problem, suggest};
use crate::kafka_io::capture::pattern;

/// Programs that run the rest of their line somewhere else.
const WRAPPERS: &[&str] = &["sudo", "time", "env", "sh", "bash", "docker", "docker-compose", "podman", "kubectl", "oc"];

#[derive(Clone, Debug)]
pub(super) struct Flags {
    pub tool: &'static Tool,
    /// As they were given, with spaces between.
    pub arguments: String,
    /// In the order given. A switch has an empty value.
    given: Vec<(&'static Flag, String)>,
}

impl Flags {
    pub fn parse(words: &[String]) -> Result<Self, Problem> {
        let (tool, arguments) = find_tool(words)?;
        let mut flags = Self { tool, arguments: arguments.join(" "), given: Vec::new() };
        let mut arguments = arguments.iter().peekable();
        while let Some(word) = arguments.next() {
            let (flag, attached) = flags.recognise(word)?;
            let value = match (flag.value, attached) {
                (None, None) => "",
                (None, Some(_)) => return Err(Problem::new(format!("--{} takes no value", flag.name), "remove it")),
                (Some(_), Some(value)) => value,
                (Some(name), None) => arguments.next_if(|next| !next.starts_with("--")).ok_or_else(|| {
                    Problem::new(format!("--{} needs a value", flag.name), format!("write --{} {name}", flag.name))
                })?,
            };
            flags.add(flag, value)?;
        }
        if !flags.has("help") {
            flags.check_action()?;
        }
        Ok(flags)
    }

    fn recognise<'a>(&self, word: &'a str) -> Result<(&'static Flag, Option<&'a str>), Problem> {
        let tool = self.tool;
        let Some(name) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
            let remedy = "every value follows its flag; put quotes around one that has spaces";
            return Err(Problem::new(format!("`{word}` belongs to no flag"), remedy));
        };
        let (name, value) = name.split_once('=').map_or((name, None), |(name, value)| (name, Some(value)));
        let begun: Vec<&Flag> = tool.flags.iter().filter(|flag| flag.name.starts_with(name)).collect();
        let remedy = match (tool.flag(name), begun.as_slice()) {
            (Some(flag), _) | (None, &[flag]) => return Ok((flag, value)),
            (None, [_, _, ..]) if !name.is_empty() => {
                format!("write one of {}", joined(begun.iter().map(|flag| format!("--{}", flag.name)), ", "))
            }
            _ => match suggest(name, tool.flags.iter().map(|flag| flag.name)) {
                Some(near) => format!("did you mean `--{near}`?"),
                None => format!("`{}.sh --help` lists those that are simulated", tool.name),
            },
        };
        Err(Problem::new(format!("--{name} is not a recognized option of {}", tool.name), remedy))
    }

    fn add(&mut self, flag: &'static Flag, value: &str) -> Result<(), Problem> {
        if self.has(flag.name) && flag.value.is_some() && flag.role != Role::Repeated {
            return Err(Problem::new(format!("--{} is given twice", flag.name), "keep one"));
        }
        let is_read = !matches!(flag.role, Role::Address | Role::Ignored(_));
        if let Some(unset) = pattern!(r"\$\{?([A-Za-z_]\w*)").captures(value).filter(|_| is_read) {
            let name = &unset[1];
            return Err(Problem::new(format!("the variable {name} is not set"), format!("put {name}=... before this")));
        }
        // Nothing reads an address, so a flag that is stuck to it would be lost without a word.
        if !is_read && value.split("--").skip(1).any(|rest| self.tool.flag(rest).is_some()) {
            return Err(Problem::new(format!("`{value}` has a flag stuck to it"), "put a space before the flag"));
        }
        self.given.push((flag, value.to_owned()));
        Ok(())
    }

    fn check_action(&self) -> Result<(), Problem> {
        let all = joined(self.tool.actions().map(|name| format!("--{name}")), ", ");
        let action = match self.tool.actions().filter(|name| self.has(name)).collect::<Vec<_>>()[..] {
            _ if all.is_empty() => return Ok(()),
            [action] => action,
            _ => return Err(Problem::new("the command must include exactly one action", format!("give one of {all}"))),
        };
        let Some((stray, _)) =
            self.given.iter().find(|(flag, _)| !flag.actions.is_empty() && !flag.actions.contains(&action))
        else {
            return Ok(());
        };
        let remedy = match (stray.name, action) {
            ("replication-factor", "alter") => {
                "change it with a reassignment whose replica lists have the new length".into()
            }
            _ => format!("it goes with {}", joined(stray.actions.iter().map(|name| format!("--{name}")), " or ")),
        };
        Err(Problem::new(format!("--{} can't be used with the action --{action}", stray.name), remedy))
    }

    pub fn has(&self, name: &str) -> bool {
        self.value(name).is_some()
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.given.iter().find(|(flag, _)| flag.name == name).map(|(_, value)| value.as_str())
    }

    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.given.iter().filter(move |(flag, _)| flag.name == name).map(|(_, value)| value.as_str())
    }

    pub fn required(&self, name: &str) -> Result<&str, Problem> {
        self.value(name).ok_or_else(|| {
            let value = self.tool.flag(name).and_then(|flag| flag.value).unwrap_or_default();
            Problem::new(format!("the required argument --{name} is missing"), format!("add --{name} {value}"))
        })
    }

    pub fn number<N: FromStr>(&self, name: &str) -> Result<Option<N>, Problem> {
        self.value(name).map(|text| number(name, text)).transpose()
    }

    /// The ids in a value such as `1,2,3`.
    pub fn brokers(&self, name: &str) -> Result<Vec<BrokerId>, Problem> {
        items(self.value(name).unwrap_or_default()).map(|id| number(name, id)).collect()
    }

    pub fn label(&self) -> String {
        let telling = self.given.iter().filter(|(flag, _)| !matches!(flag.role, Role::Address | Role::Ignored(_)));
        let shown = |(flag, value): &(&Flag, String)| match flag.value {
            Some("FILE") => format!(" {value}"),
            Some(_) => format!(" --{} {value}", flag.name),
            None => format!(" --{}", flag.name),
        };
        format!("{}{}", self.tool.name, telling.map(shown).collect::<String>())
    }

    pub fn ignored(&self) -> Vec<String> {
        let sentence = |(flag, _): &(&Flag, String)| match flag.role {
            Role::Ignored(reason) => Some(format!("--{} is ignored: {reason}.", flag.name)),
            _ => None,
        };
        self.given.iter().filter_map(sentence).collect()
    }

    /// With no address, a command goes the way that was usual in its release.
    pub fn goes_through_zookeeper(&self, release: Release) -> bool {
        let could = self.tool.flag("zookeeper").is_some_and(|flag| flag.releases.include(release.version));
        let usual = !self.has("bootstrap-server") && !release.rules().incremental_reassignment;
        could && release.controller == Controller::Zookeeper && (self.has("zookeeper") || usual)
    }

    /// What is in this command and not in `release`.
    pub fn beyond(&self, release: Release) -> Vec<Problem> {
        let (tool, version) = (self.tool, release.version);
        let lacking = |what: String, releases: super::tools::Releases| {
            let remedy = match releases.gone_in {
                _ if version < releases.since => format!("it came with Kafka {}", releases.since),
                Some(gone) if gone > Version::OLDEST => format!("it was removed in Kafka {gone}"),
                _ => "the real tool takes --bootstrap-server".into(),
            };
            Problem::new(format!("Kafka {version} has no {what}, but it is simulated all the same"), remedy)
        };
        if !tool.releases.include(version) {
            return vec![lacking(tool.name.into(), tool.releases)];
        }
        let absent = self.given.iter().filter(|(flag, _)| !flag.releases.include(version));
        let mut problems: Vec<Problem> =
            absent.map(|(flag, _)| lacking(format!("{} --{}", tool.name, flag.name), flag.releases)).collect();
        let needs_zookeeper = match tool.kind {
            ToolKind::Reassign => version < Version(2, 6),
            ToolKind::Configs => version < Version(2, 5) && self.value("entity-type") == Some("topics"),
            _ => false,
        };
        let (cause, remedy) = match (self.has("zookeeper"), self.has("bootstrap-server")) {
            (false, true) if needs_zookeeper => {
                (format!("in Kafka {version} this command needs ZooKeeper"), "--zookeeper")
            }
            (true, _) if release.controller == Controller::Kraft => {
                ("this cluster has no ZooKeeper".into(), "--bootstrap-server")
            }
            _ => return problems,
        };
        if problems.is_empty() {
            problems.push(Problem::new(
                cause + ", but it is simulated all the same",
                format!("the real tool takes {remedy}"),
            ));
        }
        problems
    }
}

/// The tool that `words` run, and its arguments.
fn find_tool(words: &[String]) -> Result<(&'static Tool, &[String]), Problem> {
    let first = words.first().map_or("", |word| base_name(word));
    let reach = if WRAPPERS.contains(&first) { words.len() } else { 1 };
    let found =
        words.iter().take(reach).enumerate().find_map(|(at, word)| Some((Tool::named(word)?, &words[at + 1..])));
    found.ok_or_else(|| {
        let remedy = match suggest(first, TOOLS.iter().map(|tool| tool.name)) {
            Some(near) => format!("did you mean `{near}.sh`?"),
            None if first.starts_with('-') => {
                "if this continues the line before, end that line with a backslash".into()
            }
            None => format!("the tools are {}", joined(TOOLS.iter().map(|tool| tool.name), ", ")),
        };
        Problem::new(format!("`{first}` is not one of the simulated tools"), remedy)
    })
}

pub(super) fn number<N: FromStr>(flag: &str, text: &str) -> Result<N, Problem> {
    text.trim().parse().map_err(|_| {
        let remedy = "as with the real tool, write a whole number in range, with no unit or separators";
        Problem::new(format!("cannot parse the argument `{text}` of --{flag}"), remedy)
    })
}

/// The parts of a list with commas.
pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
