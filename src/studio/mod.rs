//! The studio: the one request handler behind its page, whether that is served or static.
//!
//! The page owns the [`Draft`] that the user works on. This side keeps only recordings of drafts, which it may forget
//! at any time, so stopping the engine loses nothing. No request reads a file or opens a connection.

mod commands;
mod draft;
mod frame;
mod opening;
mod overview;
#[cfg(feature = "cli")]
mod page;
#[cfg(feature = "cli")]
mod player;
mod recording;
#[cfg(feature = "cli")]
pub(crate) mod server;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::narration::{Focus, find_partition, why, why_broker, why_topic};
use crate::cluster::BrokerId;
use crate::input::{InputError, Problem};
use crate::report;
use crate::scenario::Scenario;
use crate::scenario::examples::EXAMPLES;
use crate::shell::lessons::{Lesson, Listed, Standing};
use crate::shell::visit::{Desk, Place};
use crate::units::Time;
pub(crate) use draft::Draft;
use frame::{Frame, Scope};
pub(crate) use opening::Opened;
#[cfg(feature = "cli")]
pub(crate) use player::player;
use recording::Recording;

const MOST_RUNS: usize = 8;
/// Two runs are kept whatever their size, since they may be shown side by side.
const MOST_REPLICAS: usize = 500_000;

/// Answers a page's requests.
#[derive(Default)]
pub struct Studio {
    /// By the page's name for each. The last was used last.
    runs: Vec<(String, Run)>,
}

struct Run {
    draft: Draft,
    lesson: Option<Lesson>,
    recording: Recording,
}

/// Hears the simulated time now and then, and says whether to go on.
type Watch<'a> = &'a mut dyn FnMut(Time) -> bool;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Request {
    Catalogue {},
    /// A plan that comes without a cluster is checked against that of `run`.
    Open {
        files: Vec<opening::File>,
        options: opening::Supplied,
        run: Option<String>,
    },
    Record {
        run: String,
        draft: Draft,
    },
    Ask {
        run: String,
        question: Question,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Question {
    Overview {
        through: Time,
    },
    /// With `told`, only so many entries of the story have happened. `part` is the lesson's.
    Frame {
        time: Time,
        told: Option<usize>,
        focus: Option<String>,
        broker: Option<BrokerId>,
        skip: usize,
        part: usize,
    },
    Why {
        time: Time,
        of: Subject,
    },
    /// Says whether a name is a topic's or a partition's.
    Find {
        name: String,
    },
    Shell {
        time: Time,
        idle: Time,
        text: String,
        desk: Desk,
        standing: Standing,
    },
    Complete {
        time: Time,
        text: String,
        desk: Desk,
    },
    File {
        name: String,
    },
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Subject {
    Broker(BrokerId),
    Topic(String),
    Partition(String),
}

enum Failure {
    Input(InputError),
    /// The run has been forgotten, and must be recorded again.
    Forgotten,
    Cancelled,
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::Input(error)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Input(InputError::new(problem.cause, problem.remedy))
    }
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("an answer has only JSON's types")
}

fn error_answer(error: &InputError) -> String {
    to_json(&json!({"error": {"cause": error.cause(), "remedy": error.remedy(), "text": error.to_string()}}))
}

impl Studio {
    /// Answers one request. Both are JSON on one line. During long work `watch` hears the simulated time in
    /// seconds, and says whether to go on.
    pub fn handle(&mut self, request: &str, watch: &mut dyn FnMut(f64) -> bool) -> String {
        let unknown = |error| InputError::new(format!("the request is not understood: {error}"), "reload the page");
        let request = serde_json::from_str(request).map_err(|error| Failure::Input(unknown(error)));
        match request.and_then(|request| self.answer(request, &mut |time| watch(time.seconds()))) {
            Ok(answer) => format!(r#"{{"ok":{answer}}}"#),
            Err(Failure::Input(error)) => error_answer(&error),
            Err(Failure::Forgotten) => r#"{"forgotten":true}"#.into(),
            Err(Failure::Cancelled) => r#"{"cancelled":true}"#.into(),
        }
    }

    fn answer(&mut self, request: Request, watch: Watch) -> Result<String, Failure> {
        match request {
            Request::Catalogue {} => Ok(catalogue()),
            Request::Open { files, options, run } => {
                let run = run.map(|name| self.recall(&name)).transpose()?;
                Ok(to_json(&Opened::of(files, options, run.map(|run| run.recording.last().cluster()))?))
            }
            Request::Record { run, draft } => {
                let (scenario, lesson) = (draft.scenario()?, draft.lesson()?);
                self.runs.retain(|(name, _)| *name != run);
                self.make_room();
                let recording = Recording::of(&scenario, Focus::default(), watch).ok_or(Failure::Cancelled)?;
                self.runs.push((run, Run { draft, lesson, recording }));
                Ok("null".into())
            }
            Request::Ask { run, question } => self.recall(&run)?.answer(question),
        }
    }

    fn recall(&mut self, name: &str) -> Result<&mut Run, Failure> {
        let at = self.runs.iter().position(|(known, _)| known == name).ok_or(Failure::Forgotten)?;
        self.runs[at..].rotate_left(1);
        Ok(&mut self.runs.last_mut().expect("it has just been found").1)
    }

    fn make_room(&mut self) {
        let replicas = |runs: &[(String, Run)]| runs.iter().map(|(_, run)| run.recording.replicas).sum::<usize>();
        while self.runs.len() >= MOST_RUNS || self.runs.len() > 2 && replicas(&self.runs) > MOST_REPLICAS {
            self.runs.remove(0);
        }
    }
}

fn catalogue() -> String {
    let examples = EXAMPLES.iter().map(|it| json!({"name": it.name, "title": it.question(), "text": it.text}));
    let (lessons, examples) = (Vec::from_iter(Listed::all()), Vec::from_iter(examples));
    to_json(&json!({"lessons": lessons, "examples": examples, "policies": crate::balance::NAMES}))
}

impl Run {
    fn answer(&mut self, question: Question) -> Result<String, Failure> {
        let recording = &mut self.recording;
        Ok(match question {
            Question::Overview { through } => {
                let through = recording.extend(through).max(recording.through);
                to_json(&overview::of(recording, through))
            }
            Question::Frame { time, told, focus, broker, skip, part } => {
                let cluster = recording.last().cluster();
                let focus = Focus::of(cluster, focus.as_deref())?;
                let scope = Scope { focus, broker: broker.map(|id| cluster.find_broker(id)).transpose()?, skip };
                let moment = recording.at(time);
                let marks = self.lesson.as_ref().map(|lesson| lesson.marks(part, moment.simulation));
                to_json(&Frame::of(&moment, told, &scope).with_marks(marks.unwrap_or_default()))
            }
            Question::Why { time, of } => {
                let moment = recording.at(time);
                let (simulation, cluster) = (moment.simulation, moment.simulation.cluster());
                to_json(&match of {
                    Subject::Broker(id) => why_broker(simulation, cluster.find_broker(id)?),
                    Subject::Topic(name) => why_topic(simulation, cluster.find_topic(&name)?),
                    Subject::Partition(name) => why(simulation, find_partition(cluster, &name)?, moment.elections),
                })
            }
            Question::Find { name } => {
                let cluster = recording.last().cluster();
                to_json(&match (cluster.find_topic(&name), name.trim_start_matches("broker").trim().parse()) {
                    (Ok(_), _) => Subject::Topic(name),
                    (_, Ok(id)) => cluster.find_broker(id).map(|_| Subject::Broker(id))?,
                    _ => Focus::of(cluster, [name.as_str()]).map(|_| Subject::Partition(name.clone()))?,
                })
            }
            Question::Shell { time, idle, text, desk, standing } => {
                to_json(&self.place(time, desk, standing).run(&text, idle))
            }
            Question::Complete { time, text, desk } => {
                to_json(&self.place(time, desk, Standing::default()).complete(&text))
            }
            Question::File { name } => to_json(&self.file(&name)?),
        })
    }

    fn place(&mut self, time: Time, desk: Desk, standing: Standing) -> Place<'_> {
        let moment = self.recording.at(time);
        let bare = Scenario { steps: Vec::new(), ..moment.simulation.scenario().clone() };
        let (simulation, elections, lesson) = (moment.simulation.clone(), moment.elections, self.lesson.as_ref());
        Place { simulation, elections, bare, files: &self.draft.files, lesson, standing, desk }
    }

    fn file(&self, name: &str) -> Result<String, Problem> {
        let Recording { result, series, .. } = &self.recording;
        Ok(match name {
            "scenario.json" => self.draft.text(),
            "result.json" => result.to_json(),
            "report.html" => {
                report::run::page(result, series, "brokersim run scenario.json --out report".into()).html()
            }
            _ => commands::file(self.recording.last(), name)
                .ok_or_else(|| Problem::new(format!("this run has no file {name}"), "choose one that it lists"))?,
        })
    }
}
