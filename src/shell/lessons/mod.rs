//! Lessons: a question, a cluster to try it on, and goals that are checked against that cluster.
//!
//! Each is a file under `scenarios/lessons/`, built into the program.

mod goals;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::verbs::Call;
use super::{Console, Done, Options, Session, Setup};
use crate::input::{InputError, Source, suggest};
use crate::kafka_io::command::Mistake;
use crate::report::terminal::{section, wrap};
use goals::Goal;

macro_rules! lessons {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../scenarios/lessons/", $name, ".json")))),*]
    };
}

/// In the order of their numbers.
const FILES: &[(&str, &str)] = lessons![
    "replicas",
    "restart",
    "auto-rebalance",
    "election",
    "retire",
    "add-broker",
    "throttle",
    "forgotten-throttle",
    "replication-factor",
    "rolling-restart",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lesson {
    #[serde(skip)]
    pub number: usize,
    #[serde(skip)]
    pub name: &'static str,
    pub title: String,
    /// Paragraphs. One that starts with `$ ` is a command, and is not wrapped.
    question: Vec<String>,
    cluster: Box<RawValue>,
    #[serde(default)]
    files: BTreeMap<String, Box<RawValue>>,
    /// What has been done to the cluster before the learner arrives. These lines have no quotes.
    #[serde(default)]
    opening: Vec<String>,
    goals: Vec<Goal>,
    hints: Vec<String>,
    solution: Vec<String>,
    /// Paragraphs that are shown once the goals are met.
    takeaway: Vec<String>,
}

pub(super) struct Progress {
    lesson: Lesson,
    hints_given: usize,
    was_praised: bool,
}

fn paragraphs(texts: &[String]) -> String {
    let show = |text: &String| {
        text.strip_prefix("$ ").map_or_else(|| wrap(text, "", ""), |command| format!("    {command}\n"))
    };
    texts.iter().map(show).collect::<Vec<_>>().join("\n")
}

impl Lesson {
    pub fn all() -> impl Iterator<Item = Self> {
        let read = |(number, &(name, text))| Self {
            number,
            name,
            ..serde_json::from_str(text).expect("the tests run every lesson")
        };
        (1..).zip(FILES).map(read)
    }

    /// The lesson with this number or name.
    pub fn find(wanted: &str) -> Result<Self, InputError> {
        Self::all().find(|lesson| lesson.name == wanted || wanted.parse() == Ok(lesson.number)).ok_or_else(|| {
            let remedy = match suggest(wanted, FILES.iter().map(|&(name, _)| name)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("give a number from 1 to {}; `brokersim learn` lists them", FILES.len()),
            };
            InputError::new(format!("there is no lesson `{wanted}`"), remedy)
        })
    }

    /// The solution as a script.
    pub fn solution(&self) -> String {
        self.solution.iter().flat_map(|line| [line, "\n"]).collect()
    }

    fn question(&self) -> String {
        let goals = self.goals.iter().map(|goal| wrap(&goal.text, "  - ", "    ")).collect();
        let advice = "Type `check` to see how far you are, `hint` if you are stuck, and `help` for every command.\n";
        let heading = format!("Lesson {}: {}\n", self.number, self.title);
        [heading, paragraphs(&self.question), section("Goals", goals), advice.into()].join("\n")
    }

    fn takeaway(&self) -> String {
        let next = FILES
            .get(self.number)
            .map(|_| format!("\nNext: leave with `exit`, then run `brokersim learn {}`.\n", self.number + 1));
        format!("\nSolved.\n\n{}{}", paragraphs(&self.takeaway), next.unwrap_or_default())
    }

    /// A session on the lesson's cluster, which has shown the question.
    pub fn begin(self, options: Options, console: &mut dyn Console) -> Session<'_> {
        let setup = Setup::of(&Source::new(self.name, self.cluster.get())).expect("the tests run every lesson");
        let built_in = self
            .files
            .iter()
            .map(|(name, json)| (name.clone(), format!("{}\n", json.get().replace("\n    ", "\n"))))
            .collect();
        console.print(&self.question());
        let mut session = Session::new(
            Setup { built_in, opening: self.opening.clone(), prefers_disk: false, ..setup },
            Vec::new(),
            options,
            console,
        );
        session.lesson = Some(Progress { lesson: self, hints_given: 0, was_praised: false });
        session
    }
}

impl Session<'_> {
    fn progress(&mut self) -> &mut Progress {
        self.lesson.as_mut().expect("only a lesson has these verbs")
    }

    /// Each goal with its mark, and whether all are met.
    fn verdict(&self) -> (String, bool) {
        let goals = self.lesson.iter().flat_map(|progress| &progress.lesson.goals);
        let results: Vec<_> = goals.map(|goal| (&goal.text, goal.check(&self.world))).collect();
        let line = |(text, result): &(&String, Result<(), String>)| match result {
            Ok(()) => wrap(text, "  [x] ", "      "),
            Err(why) => wrap(&format!("{text} Not yet: {why}."), "  [ ] ", "      "),
        };
        (results.iter().map(line).collect(), !results.is_empty() && results.iter().all(|(_, result)| result.is_ok()))
    }

    /// The goals with their marks, then the takeaway if they have just been met.
    fn assess(&mut self) -> Done {
        let (mut printed, is_solved) = self.verdict();
        let progress = self.progress();
        if is_solved && !std::mem::replace(&mut progress.was_praised, true) {
            printed += &progress.lesson.takeaway();
        }
        Done { printed, status: u8::from(!is_solved) }
    }

    /// Shows the goals as they stand, and says whether all are met.
    pub fn conclude(&mut self) -> bool {
        let Done { printed, status } = self.assess();
        self.console.print(&format!("\n{printed}"));
        status == 0
    }

    pub(super) fn praise_if_solved(&mut self) {
        if self.lesson.as_ref().is_some_and(|progress| !progress.was_praised) && self.verdict().1 {
            self.conclude();
        }
    }

    pub(super) fn check(&mut self, call: &Call) -> Result<Done, Mistake> {
        call.no_arguments()?;
        Ok(self.assess())
    }

    pub(super) fn hint(&mut self, call: &Call) -> Result<Done, Mistake> {
        call.no_arguments()?;
        let progress = self.progress();
        progress.hints_given += 1;
        let (number, hints) = (progress.hints_given, &progress.lesson.hints);
        Ok(Done::from(match hints.get(number - 1) {
            Some(hint) => wrap(&format!("Hint {number} of {}: {hint}", hints.len()), "", ""),
            None => "There are no more hints. `solution` shows one way to do it.\n".into(),
        }))
    }

    pub(super) fn solution(&mut self, call: &Call) -> Result<Done, Mistake> {
        call.no_arguments()?;
        Ok(format!("# From the start, or after `reset`:\n{}", self.progress().lesson.solution()).into())
    }

    pub(super) fn question(&mut self, call: &Call) -> Result<Done, Mistake> {
        call.no_arguments()?;
        Ok(self.progress().lesson.question().into())
    }
}
