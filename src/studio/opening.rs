//! Turns the files that a user opens into a draft. Each goes to the reader that the terminal would use.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::draft::Draft;
use crate::cluster::Cluster;
use crate::cluster_file::BrokerEntry;
use crate::input::{InputError, Source};
use crate::kafka_io::capture::pattern;
use crate::kafka_io::import::{Options, import};
use crate::kafka_io::plan::read_plan;
use crate::scenario::{Action, Scenario, find_given};
use crate::shell::lessons::{Lesson, Part};
use crate::units::Time;

#[derive(Deserialize)]
pub(super) struct File {
    name: String,
    text: String,
}

/// The flags of `import`, as they were typed.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Supplied {
    kafka: String,
    controller: String,
    network: String,
    disk: String,
    disk_throughput: String,
    consumer_groups: String,
}

#[derive(Default, Serialize)]
pub(crate) struct Opened {
    /// `None` if only a plan was opened.
    pub draft: Option<Draft>,
    /// It is being served, and its steps and its clock can be followed.
    pub live: bool,
    /// Where the clock starts.
    start: Time,
    /// Of a lesson.
    parts: Vec<Part>,
    /// Kafka's JSON, for the page to carry out.
    plan: Option<Value>,
    /// What an import found, and what it had to guess.
    summary: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Lesson,
    Scenario,
    Cluster,
    Plan,
    ToolOutput,
}

impl Kind {
    /// Broken JSON goes by its keys all the same, so that its own reader says what is wrong with it.
    fn of(source: &Source) -> Self {
        let text = source.text.as_str();
        let keys = serde_json::from_str::<BTreeMap<String, IgnoredAny>>(text).ok();
        let is_json = text.trim_start().starts_with('{');
        let has = |key: &str| match &keys {
            Some(keys) => keys.contains_key(key),
            None => is_json && text.contains(&format!("\"{key}\"")),
        };
        // Some tools' JSON has `brokers`, `topics` or `partitions` too.
        let is_listing = || {
            pattern!(r#""(logDirs|originating_broker|isrs|resultType|errorType|(Kafka)?BrokerState)"\s*:"#)
                .is_match(text)
                || pattern!(r#"apiVersion"?\s*:\s*"?kafka\.strimzi\.io/"#).is_match(text)
        };
        if has("parts") || has("title") {
            Self::Lesson
        } else if has("cluster") || has("steps") {
            Self::Scenario
        } else if has("proposals") || has("goalSummary") {
            Self::Plan
        } else if is_listing() {
            Self::ToolOutput
        } else if has("brokers") || has("topics") {
            Self::Cluster
        } else if pattern!(r#""(partitions|proposals)"\s*:"#).is_match(text) {
            Self::Plan
        } else {
            Self::ToolOutput
        }
    }
}

impl Opened {
    /// A plan that comes alone is checked against `present`.
    pub(super) fn of(files: Vec<File>, supplied: Supplied, present: Option<&Cluster>) -> Result<Self, InputError> {
        let mut kinds: BTreeMap<Kind, Vec<Source>> = BTreeMap::new();
        for File { name, text } in files {
            let source = Source::new(name, text);
            kinds.entry(Kind::of(&source)).or_default().push(source);
        }
        let mut take = |kind| kinds.remove(&kind).unwrap_or_default();
        let [lessons, scenarios, clusters, plans, listings] =
            [Kind::Lesson, Kind::Scenario, Kind::Cluster, Kind::Plan, Kind::ToolOutput].map(&mut take);
        if let Some(lesson) = sole(&lessons, [&scenarios, &clusters, &plans, &listings])? {
            return Self::lesson(lesson);
        }
        if let Some(scenario) = sole(&scenarios, [])? {
            return Self::given_scenario(scenario, clusters.into_iter().chain(plans).chain(listings));
        }
        let (opened, cluster) = match sole(&clusters, [&listings])? {
            Some(source) => Self::cluster(source).map(|(opened, cluster)| (opened, Some(cluster)))?,
            None if listings.is_empty() => (Self::default(), None),
            None => {
                let imported = import(&listings, &supplied.check()?)?;
                let (opened, cluster) = Self::cluster(&Source::new("Imported cluster", imported.file.into_json()))?;
                (Self { summary: imported.summary, warnings: imported.warnings, ..opened }, Some(cluster))
            }
        };
        let plan = sole(&plans, [])?.map(|source| check_plan(source, cluster.as_ref().or(present))).transpose()?;
        Ok(Self { plan, ..opened })
    }

    pub(crate) fn is_scenario(source: &Source) -> bool {
        Kind::of(source) == Kind::Scenario
    }

    /// A file that names no other.
    pub(crate) fn sole(Source { name, text }: Source) -> Result<Self, InputError> {
        Self::of(vec![File { name, text }], Supplied::default(), None)
    }

    fn lesson(source: &Source) -> Result<Self, InputError> {
        let lesson = Lesson::read(source)?;
        let draft = Draft {
            base: base([("name", json!(lesson.title).to_string().as_str()), ("cluster", lesson.cluster_file())]),
            steps: lesson.opening().iter().map(Value::to_string).collect(),
            lesson: Some(source.text.clone()),
            ..Draft::default()
        };
        Ok(Self { draft: Some(draft), start: lesson.start(), parts: lesson.parts, ..Self::default() })
    }

    pub(crate) fn cluster(source: &Source) -> Result<(Self, Cluster), InputError> {
        let cluster = Cluster::from_source(source)?;
        let name = json!(file_name(&source.name)).to_string();
        let base = base([("version", "1"), ("name", name.as_str()), ("cluster", source.text.trim())]);
        Ok((Self { draft: Some(Draft { base, ..Draft::default() }), ..Self::default() }, cluster))
    }

    /// A browser gives files without their folders, so two that differ only in those cannot be told apart.
    fn given_scenario(source: &Source, others: impl Iterator<Item = Source>) -> Result<Self, InputError> {
        let ambiguous = |name: &str| {
            source.error(format!("two files are called {name}"), "give each a name of its own, whatever its folder")
        };
        let (mut given, mut paths) = (BTreeMap::new(), BTreeMap::new());
        for Source { name, text } in others {
            if given.insert(name.clone(), text).is_some() {
                return Err(ambiguous(&name));
            }
        }
        let scenario = Scenario::from_given(source, &given)?;
        Self::scenario(source, &scenario, &mut |path| {
            let name = file_name(path);
            match paths.insert(name.to_owned(), path.trim_start_matches("./").to_owned()) {
                Some(other) if other != path.trim_start_matches("./") => Err(ambiguous(name)),
                _ => Ok(find_given(&given, path).cloned()),
            }
        })
    }

    /// `scenario` is `source`, checked. What it names is written into it, but for a policy's plan, which has no such
    /// form. `read` gives the file at a path of the scenario's, if there is one.
    pub(crate) fn scenario(source: &Source, scenario: &Scenario, read: Read) -> Result<Self, InputError> {
        let mut keys: BTreeMap<String, &RawValue> = source.json()?;
        let written = keys.remove("steps").map_or("[]", RawValue::get);
        let written: Vec<Value> = serde_json::from_str(written).expect("the scenario is checked");
        let mut draft = Draft { until: scenario.until, ..Draft::default() };
        for (mut written, step) in written.into_iter().zip(&scenario.steps) {
            write_in(&mut written, &step.action, &mut draft.files, read)?;
            draft.steps.push(written.to_string());
        }
        let cluster = keys.remove("cluster").expect("the scenario is checked").get();
        let file = serde_json::from_str::<String>(cluster).ok().map(|path| read(&path)).transpose()?.flatten();
        let others = keys.iter().map(|(key, value)| (key.as_str(), value.get())).filter(|&(key, _)| key != "until");
        draft.base = base(others.chain([("cluster", file.as_deref().unwrap_or(cluster).trim())]));
        Ok(Self { draft: Some(draft), ..Self::default() })
    }
}

type Read<'a> = &'a mut dyn FnMut(&str) -> Result<Option<String>, InputError>;

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// Replaces each path in a step by what was read from it.
fn write_in(
    step: &mut Value,
    action: &Action,
    files: &mut BTreeMap<String, String>,
    read: Read,
) -> Result<(), InputError> {
    let Some((pointer, contents)) = action.inlined() else {
        let policies = step.as_object().into_iter().flatten().filter_map(|(_, entry)| entry.get("policy")?.as_str());
        for path in policies.filter(|name| !crate::balance::NAMES.contains(name)) {
            files.extend(read(path)?.map(|text| (path.to_owned(), text)));
        }
        return Ok(());
    };
    let Some(place) = step.pointer_mut(pointer) else { return Ok(()) };
    if let Action::Command(_) = action {
        let mut paths = contents.get("files").and_then(Value::as_object).into_iter().flatten();
        paths.try_for_each(|(path, _)| read(path).map(drop))?;
        *place = contents;
    } else if let Some(path) = place.as_str() {
        read(path)?;
        *place = contents;
    }
    Ok(())
}

/// A JSON object of these keys, and these texts as their values.
fn base<'a>(entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let lines: Vec<String> = entries.into_iter().map(|(key, value)| format!("  {}: {value}", json!(key))).collect();
    format!("{{\n{}\n}}", lines.join(",\n"))
}

/// The first of `sources`, which goes with no other of them, and with none of `rivals`.
fn sole<'a, const N: usize>(
    sources: &'a [Source],
    rivals: [&Vec<Source>; N],
) -> Result<Option<&'a Source>, InputError> {
    match (sources.first(), sources.get(1).or(rivals.into_iter().flatten().next())) {
        (Some(first), Some(other)) => {
            let cause = format!("{} and {} do not go together", first.name, other.name);
            Err(InputError::new(cause, "open one of them at a time"))
        }
        (first, _) => Ok(first),
    }
}

fn check_plan(source: &Source, cluster: Option<&Cluster>) -> Result<Value, InputError> {
    let cluster =
        cluster.ok_or_else(|| source.error("a plan needs a cluster", "open the cluster first, or with it"))?;
    read_plan(source, |plan| {
        for (at, entry) in plan.partitions.iter().enumerate() {
            cluster.resolve_move(entry).map_err(|problem| problem.under(format!("partitions/{at}")))?;
        }
        Ok(json!(plan))
    })
}

impl Supplied {
    fn check(self) -> Result<Options, InputError> {
        fn field<T: serde::de::DeserializeOwned>(name: &str, typed: &str) -> Result<Option<T>, InputError> {
            let typed = typed.trim();
            let value = if name == "consumer groups" { typed.parse().unwrap_or(json!(typed)) } else { json!(typed) };
            let parsed = (!typed.is_empty()).then(|| Source::new(name, value.to_string()).json());
            parsed.transpose().map_err(|error| InputError::new(format!("{name}: {}", error.cause()), error.remedy()))
        }
        let broker_defaults = BrokerEntry {
            network: field("network", &self.network)?,
            disk: field("disk", &self.disk)?,
            disk_throughput: field("disk throughput", &self.disk_throughput)?,
            ..BrokerEntry::default()
        };
        let (kafka, controller) = (field("Kafka release", &self.kafka)?, field("controller", &self.controller)?);
        Ok(Options {
            kafka,
            controller,
            broker_defaults,
            consumer_groups: field("consumer groups", &self.consumer_groups)?,
            ..Options::default()
        })
    }
}
