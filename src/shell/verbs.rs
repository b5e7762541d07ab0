//! The shell's own commands: their table, and those that act on brokers.

use serde_json::{Map, Value, json};

use super::{Done, Session, filters, status};
use crate::admin::{BrokerState, View};
use crate::analysis::narration::{self, Focus, find_partition};
use crate::cluster::BrokerId;
use crate::input::{Problem, suggest};
use crate::kafka_io::command::Mistake;
use crate::kafka_io::command::syntax::{USE_SERVE, assignment};
use crate::kafka_io::command::tools::{TOOLS, Tool, base_name};
use crate::report::terminal::{section, table, wrap};
use crate::scenario::Step;

pub(super) struct Verb {
    pub name: &'static str,
    usage: &'static str,
    /// Empty for one that `help` leaves out.
    purpose: &'static str,
    run: fn(&mut Session, Call) -> Result<Done, Mistake>,
}

/// A verb with its arguments, and what is piped into it.
pub(super) struct Call<'a> {
    verb: &'static Verb,
    pub arguments: &'a [String],
    pub input: Option<String>,
}

impl Call<'_> {
    pub fn misuse(&self) -> Problem {
        let Verb { name, usage, .. } = self.verb;
        Problem::new(format!("these are not the arguments of `{name}`"), format!("write: {name} {usage}").trim_end())
    }

    pub fn words(&self) -> Vec<&str> {
        self.arguments.iter().map(String::as_str).collect()
    }

    pub fn no_arguments(&self) -> Result<(), Problem> {
        if self.arguments.is_empty() { Ok(()) } else { Err(self.misuse()) }
    }
}

macro_rules! verbs {
    ($($name:literal $usage:literal $purpose:literal => $run:expr,)*) => {
        &[$(Verb { name: $name, usage: $usage, purpose: $purpose, run: $run }),*]
    };
}

const OWN: &[Verb] = verbs! {
    "status" "[TOPIC...]" "a picture of brokers, replicas and copies" => status,
    "why" "TOPIC-PARTITION" "why this broker leads, why this copy is slow, and what comes next" => why,
    "stop" "ID..." "shut brokers down in order" => |session, call| session.operate(&call),
    "crash" "ID..." "kill brokers" => |session, call| session.operate(&call),
    "start" "ID... [--wipe] [--startup TIME]" "start brokers, with empty disks or after a delay"
        => |session, call| session.operate(&call),
    "sleep" "TIME" "let time pass: 90, 5m or 2h"
        => |session, call| session.sleep(&call),
    "wait" "[in_sync|reassigned]" "let time pass until that holds, or until all has settled"
        => |session, call| session.wait(&call),
    "configure" "KEY=VALUE..." "change server.properties on every broker, with no restart" => configure,
    "save" "FILE" "write the session as a scenario for `brokersim run` and `explain`"
        => |session, call| session.save(&call),
    "reset" "" "start again from time 0" => reset,
    "help" "[TOOL]" "this list, or a tool's flags" => help,
    "exit" "" "leave" => exit,
    "quit" "" "" => exit,
    "begin_runbook" "" "" => |session, call| session.begin_runbook(&call),
    "start_batch" "FILE COMMAND..." "" => |session, call| session.run_wrapped(&call, 1),
    "until_complete" "COUNT COMMAND..." "" => |session, call| session.until_complete(&call),
    "run_tool" "COMMAND..." "" => |session, call| session.run_wrapped(&call, 0),
    "end_runbook" "" "" => |session, call| session.end_runbook(&call),
};

const OF_LESSONS: &[Verb] = verbs! {
    "check" "" "which of the lesson's goals are met" => |session, call| session.check(&call),
    "guess" "NUMBER" "make your prediction" => |session, call| session.guess(&call),
    "hint" "" "the next hint" => |session, call| session.hint(&call),
    "solution" "" "one way to do it" => |session, call| session.solution(&call),
    "question" "" "the lesson's text again" => |session, call| session.question(&call),
};

const OF_SH: &[Verb] = verbs! {
    "cat" "[FILE...]" "" => filters::cat,
    "echo" "[-n] TEXT" "" => filters::echo,
    "grep" "[-vicqEF] PATTERN [FILE]" "" => filters::grep,
    "head" "[-n N] [FILE]" "" => |session, call| filters::cut(session, call, true),
    "tail" "[-n N] [FILE]" "" => |session, call| filters::cut(session, call, false),
    "wc" "-l [FILE]" "" => filters::count_lines,
    "tee" "[-a] FILE" "" => filters::tee,
    "ls" "" "" => filters::list,
    "cd" "FOLDER" "" => filters::change_folder,
    "export" "NAME=VALUE..." "" => |session, call| {
        session.assign(call.arguments);
        Ok(Done::default())
    },
    "set" "-e" "" => set,
    "true" "" "" => |_, _| Ok(Done::default()),
    ":" "" "" => |_, _| Ok(Done::default()),
};

pub(super) fn all(in_lesson: bool) -> impl Iterator<Item = &'static Verb> {
    OWN.iter().chain(OF_LESSONS.iter().filter(move |_| in_lesson)).chain(OF_SH)
}

/// Whether a line with no prompt, among lines that have one, is a command and not their output.
pub(super) fn begins_command(line: &str) -> bool {
    let first = line.split_whitespace().next().unwrap_or_default();
    let is_assignment = assignment(line).is_some_and(|(name, _)| name == name.to_uppercase());
    let is_tool = TOOLS.iter().any(|tool| base_name(first).starts_with(tool.name));
    is_assignment || is_tool || first == "```" || all(true).any(|verb| verb.name == first)
}

impl Session<'_> {
    pub(super) fn run_words(&mut self, words: &[String], input: Option<String>) -> Result<Done, Mistake> {
        let (first, known) = (words[0].as_str(), || all(self.lesson.is_some()));
        if let Some(verb) = known().find(|verb| verb.name == first) {
            return (verb.run)(self, Call { verb, arguments: &words[1..], input });
        }
        let has_tool = words.iter().any(|word| TOOLS.iter().any(|tool| word.contains(tool.name)));
        let remedy = match base_name(first) {
            _ if has_tool => return self.run_tool(words),
            "kafka-server-stop" | "kafka-server-start" | "systemctl" | "service" | "kill" | "docker" | "kubectl" => {
                "to act on a broker, write `stop ID`, `crash ID` or `start ID`".into()
            }
            name if name.starts_with("kafka-console") || name.ends_with("perf-test") => {
                "clients are not simulated: a topic's `size` and `write_rate` in the cluster file stand for them".into()
            }
            name if name.starts_with('-') || suggest(name, TOOLS.iter().map(|tool| tool.name)).is_some() => {
                return self.run_tool(words);
            }
            name => match suggest(name, known().map(|verb| verb.name)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("`help` lists the commands that this shell has; {USE_SERVE}"),
            },
        };
        Err(Problem::new(format!("`{first}` is not a command here"), remedy).into())
    }

    /// Starts a step that is written as in a scenario file.
    fn take_step(&mut self, written: Value) -> Result<Done, Mistake> {
        let step = Step::from_value(written.clone(), self.world.cluster())?;
        self.world.take(step.action, written);
        Ok(Done::default())
    }

    /// `stop`, `crash` and `start`. None of them waits: a shutdown takes its time as the clock moves.
    fn operate(&mut self, call: &Call) -> Result<Done, Mistake> {
        let (verb, mut entry, mut ids) = (call.verb.name, Map::new(), Vec::<BrokerId>::new());
        let mut words = call.arguments.iter().flat_map(|word| word.split(',')).filter(|word| !word.is_empty());
        while let Some(word) = words.next() {
            match (word, verb) {
                ("broker" | "brokers", _) => {}
                ("--wipe", "start") => _ = entry.insert("wipe".into(), true.into()),
                ("--startup", "start") => _ = entry.insert("startup".into(), words.next().ok_or(call.misuse())?.into()),
                _ => ids.push(word.parse().map_err(|_| call.misuse())?),
            }
        }
        for &id in &ids {
            let state = self.world.simulation.look().broker_state(self.world.cluster().find_broker(id)?);
            let is_pointless = match state {
                BrokerState::Running | BrokerState::Starting => verb == "start",
                BrokerState::Stopping => verb == "stop",
                _ => verb != "start",
            };
            if is_pointless {
                self.notes.push(format!("broker {id} is already {state}, so nothing was done."));
                return Ok(Done { status: 1, ..Done::default() });
            }
        }
        match ids[..] {
            [] => return Err(call.misuse().into()),
            [id] => entry.insert("broker".into(), id.into()),
            _ => entry.insert("brokers".into(), ids.into()),
        };
        self.take_step(json!({ verb: entry }))
    }
}

fn configure(session: &mut Session, call: Call) -> Result<Done, Mistake> {
    let pairs =
        call.arguments.iter().map(|word| word.split_once('=').map(|(key, value)| (key.to_owned(), value.into())));
    let set: Map<String, Value> =
        pairs.collect::<Option<_>>().filter(|set: &Map<_, _>| !set.is_empty()).ok_or(call.misuse())?;
    let done = session.take_step(json!({"configure": {"set": set}}))?;
    let cluster = session.world.cluster();
    let ignored = cluster.config.ignored(crate::cluster::config::Scope::Cluster, &cluster.rules);
    let notes = ignored
        .filter(|(key, _)| set.contains_key(*key))
        .map(|(key, why)| format!("{key} is ignored, as it is {why}."));
    session.notes.extend(notes);
    Ok(done)
}

fn status(session: &mut Session, call: Call) -> Result<Done, Mistake> {
    let focus = Focus::of(session.world.cluster(), call.words())?;
    Ok(status::picture(&session.world.simulation, &focus).into())
}

fn why(session: &mut Session, call: Call) -> Result<Done, Mistake> {
    let world = &session.world;
    let name = match call.words()[..] {
        [name] => name.to_owned(),
        [topic, number] => format!("{topic}-{number}"),
        _ => return Err(call.misuse().into()),
    };
    let paragraphs =
        narration::why(&world.simulation, find_partition(world.cluster(), &name)?, &world.narrator.elections);
    Ok(paragraphs.iter().map(|paragraph| wrap(paragraph, "", "  ")).collect::<String>().into())
}

fn reset(session: &mut Session, call: Call) -> Result<Done, Mistake> {
    call.no_arguments()?;
    session.reset();
    session.notes.push("the cluster is as it was at the start. Your files and variables are kept.".into());
    Ok(Done::default())
}

fn exit(session: &mut Session, call: Call) -> Result<Done, Mistake> {
    let status = match call.words()[..] {
        [] => 0,
        [status] => status.parse().map_err(|_| call.misuse())?,
        _ => return Err(call.misuse().into()),
    };
    session.has_ended = true;
    Ok(Done { status, ..Done::default() })
}

/// Of the options of `sh`, `-e` and `-x` have their effect. `-u` and `pipefail` always hold.
fn set(session: &mut Session, call: Call) -> Result<Done, Mistake> {
    for word in call.words().into_iter().filter(|&word| word != "pipefail") {
        let letters =
            word.strip_prefix(['-', '+']).filter(|letters| letters.chars().all(|letter| "euxo".contains(letter)));
        for letter in letters.ok_or(call.misuse())?.chars() {
            match letter {
                'e' => session.options.stop_at_failure = word.starts_with('-'),
                'x' => session.options.echo = word.starts_with('-'),
                _ => {}
            }
        }
    }
    Ok(Done::default())
}

fn help(session: &mut Session, call: Call) -> Result<Done, Mistake> {
    if let Some(tool) = call.arguments.first().and_then(|name| Tool::named(name)) {
        return Ok(tool.usage().into());
    }
    let rows = |verbs: &[Verb]| {
        let listed = verbs.iter().filter(|verb| !verb.purpose.is_empty());
        table(&[], listed.map(|verb| vec![format!("{} {}", verb.name, verb.usage), verb.purpose.into()]), &[0, 1])
    };
    let tools = TOOLS.iter().map(|tool| vec![format!("{}.sh", tool.name), tool.purpose.into()]);
    let sections = [
        section("Kafka's tools. Any address will do, or none: nothing is contacted.", table(&[], tools, &[0, 1])),
        section("The cluster and the clock", rows(OWN)),
        section("The lesson", if session.lesson.is_some() { rows(OF_LESSONS) } else { String::new() }),
        section(
            "As in sh",
            "  variables, | > >> <<EOF && || ; and cat, echo, grep, head, tail, wc -l, tee, ls, cd, set -e\n".into(),
        ),
    ];
    Ok(sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n").into())
}
