//! A throttle search: the three rates, what binds each, and how time and load follow the rate.

use super::{Grid, framed, paragraphs};
use crate::analysis::study::throttle::{Answer, ThrottleSearch, Trial, exactly};
use crate::report::terminal::section;

pub(crate) fn terminal(search: &ThrottleSearch) -> String {
    let reasons: Vec<String> =
        search.questions().iter().map(|(question, answer)| format!("{question}: {}", answer.reason)).collect();
    let sections =
        [answers(search).text(), section("Why", paragraphs(&reasons)), section("Other rates", curve(search).text())];
    framed(&search.heading, sections, &format!("seed {}", search.heading.seed))
}

fn answers(search: &ThrottleSearch) -> Grid {
    let row = |(question, answer): (String, &Answer)| {
        let figures = answer.run.as_ref().map_or(["none", "-", "-"].map(String::from), figures);
        let bound = answer.bound_by.map_or("-".into(), |bound| bound.to_string());
        [question].into_iter().chain(figures).chain([bound]).collect()
    };
    Grid::new(["", "throttle", "takes", "peak use", "bound by"], search.questions().into_iter().map(row), [0, 4])
}

fn curve(search: &ThrottleSearch) -> Grid {
    let row = |trial: &Trial| {
        let safety = match (trial.safe, trial.starved_by) {
            (true, _) => "safe",
            (false, None) => "too little headroom",
            (false, Some(_)) => "starves in-sync replicas",
        };
        figures(trial).into_iter().chain([trial.busiest.to_string(), safety.into()]).collect()
    };
    let trials = search.curve.iter().chain([&search.unthrottled]);
    Grid::new(["throttle", "takes", "peak use", "of", ""], trials.map(row), [3, 4])
}

fn figures(trial: &Trial) -> [String; 3] {
    [
        trial.rate.map_or("no throttle".into(), exactly),
        trial.end.map_or("unfinished".into(), |end| end.to_string()),
        format!("{:.0}%", 100.0 * trial.peak_utilisation),
    ]
}
