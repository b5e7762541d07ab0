//! The tools that are simulated: their flags, and the releases that have each.

use crate::cluster::release::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ToolKind {
    Topics,
    Reassign,
    LeaderElection,
    PreferredElection,
    Configs,
    LogDirs,
}

#[derive(Debug)]
pub(crate) struct Tool {
    pub name: &'static str,
    pub purpose: &'static str,
    pub(super) kind: ToolKind,
    pub(super) releases: Releases,
    pub flags: &'static [Flag],
}

#[derive(Debug)]
pub(crate) struct Flag {
    pub name: &'static str,
    /// What its value is called. A flag with none takes no value.
    pub value: Option<&'static str>,
    pub(super) role: Role,
    /// The actions that it goes with; none is all.
    pub(super) actions: &'static [&'static str],
    pub(super) releases: Releases,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A tool that has actions takes exactly one.
    Action,
    Address,
    Option,
    Repeated,
    /// It has no effect, for this reason.
    Ignored(&'static str),
}

/// From the first release that has something, to the first that no longer has it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Releases {
    pub since: Version,
    pub gone_in: Option<Version>,
}

const ALWAYS: Releases = Releases { since: Version::OLDEST, gone_in: None };

impl Releases {
    pub fn include(self, version: Version) -> bool {
        self.since <= version && self.gone_in.is_none_or(|gone| version < gone)
    }
}

const fn switch(name: &'static str, actions: &'static [&'static str]) -> Flag {
    Flag { name, value: None, role: Role::Option, actions, releases: ALWAYS }
}

const fn option(name: &'static str, value: &'static str, actions: &'static [&'static str]) -> Flag {
    Flag { value: Some(value), ..switch(name, actions) }
}

const fn action(name: &'static str) -> Flag {
    switch(name, &[]).role(Role::Action)
}

const fn address(name: &'static str) -> Flag {
    option(name, "HOST:PORT", &[]).role(Role::Address)
}

const fn client_settings(name: &'static str) -> Flag {
    option(name, "FILE", &[]).role(Role::Ignored("nothing is contacted"))
}

impl Flag {
    const fn role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    const fn since(self, major: u8, minor: u8) -> Self {
        Self { releases: Releases { since: Version(major, minor), ..self.releases }, ..self }
    }

    const fn gone_in(self, major: u8, minor: u8) -> Self {
        Self { releases: Releases { gone_in: Some(Version(major, minor)), ..self.releases }, ..self }
    }
}

const HELP: Flag = switch("help", &[]);
const FORCE: Flag = switch("force", &[]).role(Role::Ignored("nothing asks for confirmation"));

const TOPICS: &[Flag] = &[
    action("list"),
    action("describe"),
    action("create"),
    action("alter"),
    action("delete"),
    address("bootstrap-server"),
    address("zookeeper").gone_in(3, 0),
    option("topic", "TOPIC", &[]),
    option("topic-id", "ID", &["describe"]).since(3, 1),
    switch("exclude-internal", &["list", "describe"]),
    switch("under-replicated-partitions", &["describe"]),
    switch("unavailable-partitions", &["describe"]),
    switch("under-min-isr-partitions", &["describe"]),
    switch("at-min-isr-partitions", &["describe"]),
    switch("topics-with-overrides", &["describe"]),
    option("partitions", "N", &["create", "alter"]),
    option("replication-factor", "N", &["create"]),
    option("replica-assignment", "1:2,2:3", &["create", "alter"]),
    option("config", "KEY=VALUE", &["create", "alter"]).role(Role::Repeated),
    option("delete-config", "KEY", &["alter"]).role(Role::Repeated),
    switch("if-exists", &["describe", "alter", "delete"]),
    switch("if-not-exists", &["create"]),
    switch("disable-rack-aware", &["create"]).role(Role::Ignored("new topics are spread over the racks")),
    client_settings("command-config"),
    FORCE,
    HELP,
];

const REASSIGN: &[Flag] = &[
    action("generate"),
    action("execute"),
    action("verify"),
    action("cancel").since(2, 6),
    action("list").since(2, 6),
    address("bootstrap-server"),
    address("zookeeper").gone_in(3, 0),
    address("bootstrap-controller").since(4, 0),
    option("topics-to-move-json-file", "FILE", &["generate"]),
    option("broker-list", "IDS", &["generate"]),
    switch("disable-rack-aware", &["generate"]),
    option("reassignment-json-file", "FILE", &["execute", "verify", "cancel"]),
    option("throttle", "BYTES_PER_SECOND", &["execute"]),
    option("replica-alter-log-dirs-throttle", "BYTES_PER_SECOND", &["execute"]),
    switch("additional", &["execute"]).since(2, 6),
    switch("disallow-replication-factor-change", &["execute"]).since(4, 1),
    switch("preserve-throttles", &["verify", "cancel"]).since(2, 6),
    option("timeout", "MS", &["execute", "cancel"]).role(Role::Ignored("moves between log directories start at once")),
    client_settings("command-config"),
    HELP,
];

const LEADER_ELECTION: &[Flag] = &[
    address("bootstrap-server"),
    address("zookeeper").gone_in(0, 0),
    option("election-type", "preferred|unclean", &[]),
    switch("all-topic-partitions", &[]),
    option("topic", "TOPIC", &[]),
    option("partition", "N", &[]),
    option("path-to-json-file", "FILE", &[]),
    client_settings("admin.config"),
    client_settings("command-config").since(4, 2),
    HELP,
];

const PREFERRED_ELECTION: &[Flag] = &[
    address("bootstrap-server"),
    address("zookeeper"),
    option("path-to-json-file", "FILE", &[]),
    client_settings("admin.config"),
    HELP,
];

const CONFIGS: &[Flag] = &[
    action("describe"),
    action("alter"),
    address("bootstrap-server"),
    address("zookeeper").gone_in(4, 0),
    address("bootstrap-controller").since(3, 7),
    option("entity-type", "topics|brokers", &[]),
    option("entity-name", "NAME", &[]),
    switch("entity-default", &[]),
    option("topic", "TOPIC", &[]).since(2, 5),
    option("broker", "ID", &[]).since(2, 5),
    switch("broker-defaults", &[]).since(2, 5),
    switch("all", &["describe"]).since(2, 5),
    option("add-config", "KEY=VALUE,...", &["alter"]),
    option("delete-config", "KEY,...", &["alter"]).role(Role::Repeated),
    client_settings("command-config"),
    FORCE,
    HELP,
];

const LOG_DIRS: &[Flag] = &[
    action("describe"),
    address("bootstrap-server"),
    address("zookeeper").gone_in(0, 0),
    option("broker-list", "IDS", &[]),
    option("topic-list", "TOPICS", &[]),
    client_settings("command-config"),
    HELP,
];

pub(crate) const TOOLS: &[Tool] = &[
    Tool {
        name: "kafka-topics",
        purpose: "list, describe, create and grow topics",
        kind: ToolKind::Topics,
        releases: ALWAYS,
        flags: TOPICS,
    },
    Tool {
        name: "kafka-reassign-partitions",
        purpose: "plan, start, follow and cancel moves of replicas",
        kind: ToolKind::Reassign,
        releases: ALWAYS,
        flags: REASSIGN,
    },
    Tool {
        name: "kafka-leader-election",
        purpose: "run a preferred or an unclean election",
        kind: ToolKind::LeaderElection,
        releases: Releases { since: Version(2, 4), gone_in: None },
        flags: LEADER_ELECTION,
    },
    Tool {
        name: "kafka-preferred-replica-election",
        purpose: "run a preferred election, in releases before 3.0",
        kind: ToolKind::PreferredElection,
        releases: Releases { since: Version::OLDEST, gone_in: Some(Version(3, 0)) },
        flags: PREFERRED_ELECTION,
    },
    Tool {
        name: "kafka-configs",
        purpose: "show and change throttles and other settings",
        kind: ToolKind::Configs,
        releases: ALWAYS,
        flags: CONFIGS,
    },
    Tool {
        name: "kafka-log-dirs",
        purpose: "show the size and directory of each replica",
        kind: ToolKind::LogDirs,
        releases: ALWAYS,
        flags: LOG_DIRS,
    },
];

impl Tool {
    /// The tool that a word runs, with or without a folder and `.sh` or `.bat`.
    pub fn named(word: &str) -> Option<&'static Self> {
        let name = base_name(word);
        // The backslashes of a Windows path have been read as escapes, which glues it to the name.
        TOOLS.iter().find(|tool| tool.name == name || word.ends_with(".bat") && name.ends_with(tool.name))
    }

    pub fn flag(&self, name: &str) -> Option<&'static Flag> {
        self.flags.iter().find(|flag| flag.name == name)
    }

    pub(super) fn actions(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.flags.iter().filter(|flag| flag.role == Role::Action).map(|flag| flag.name)
    }

    /// The flags that are taken, grouped by action.
    pub fn usage(&self) -> String {
        let group = |heading: &str, belongs: &dyn Fn(&Flag) -> bool| {
            let shown = |flag: &Flag| format!("    --{} {}", flag.name, flag.value.unwrap_or_default());
            let lines = self.flags.iter().filter(|flag| belongs(flag)).map(|flag| shown(flag).trim_end().to_owned());
            std::iter::once(format!("  {heading}")).chain(lines).map(|line| line + "\n").collect::<String>()
        };
        let actions: String =
            self.actions().map(|name| group(&format!("--{name}"), &|flag| flag.actions.contains(&name))).collect();
        let heading = if actions.is_empty() { "Flags" } else { "With any action" };
        let common = group(heading, &|flag| flag.actions.is_empty() && flag.role != Role::Action);
        format!("{}.sh: {}\n{actions}{common}", self.name, self.purpose)
    }
}

/// A program's name without its folder and ending.
pub(crate) fn base_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.strip_suffix(".sh").or(name.strip_suffix(".bat")).unwrap_or(name)
}
