//! A run's story: as text, and as one HTML file that plays it.
//!
//! The page's script only shows frames that the engine produced, and slides a bar between two.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::terminal::{printable, section, wrap};
use crate::analysis::RunResult;
use crate::analysis::narration::{Film, Story, Subject, clock};
use crate::cluster::release::Release;
use crate::finding::{Finding, Severity};
use crate::units::{counted, grouped};

const STYLES: [&str; 2] = [include_str!("../page/style.css"), include_str!("player.css")];
const SCRIPT: &str = include_str!("player.js");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

/// Each sentence stays on one line, for `grep`.
pub(crate) fn text(story: &Story) -> String {
    let (result, mut lines, mut last) = (&story.result, String::new(), String::new());
    let width = story.entries.iter().map(|entry| clock(entry.time).len()).max().unwrap_or(0) + 2;
    for entry in &story.entries {
        let before = std::mem::replace(&mut last, clock(entry.time));
        let time = if before == last { "" } else { &last };
        match entry.subject {
            Subject::Printed => {
                let shown = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
                lines.extend(entry.text.lines().map(|line| format!("{time:width$}  | {}\n", shown(line))));
            }
            _ => lines += &format!("{time:>width$}  {}\n", printable(&entry.text)),
        }
    }
    let title = if result.name.is_empty() { String::new() } else { wrap(&result.name, "", "") };
    let warnings = troubles(result).map(|finding| wrap(&finding.message, "  - ", "    ")).collect();
    let assumed = result.assumptions.iter().map(|text| wrap(text, "  ", "    ")).collect();
    let parts =
        [title, lines, wrap(&result.verdict, "", ""), section("Findings", warnings), section("Assumed", assumed)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn troubles(result: &RunResult) -> impl Iterator<Item = &Finding> {
    result.findings.iter().filter(|finding| finding.severity != Severity::Info)
}

/// `command` is the command line that makes the same page again.
pub(crate) fn html(result: &RunResult, film: &Film, command: &str) -> String {
    let title = if result.name.is_empty() { "A run, step by step".into() } else { printable(&result.name) };
    // With no `<` in it, no text can end the element that holds the data.
    let data = serde_json::to_string(film).expect("a film has only JSON's types").replace('<', "\\u003c");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (title) " - brokersim" }
                style { @for style in STYLES { (PreEscaped(style)) } }
            }
            body {
                header { p.kind { "brokersim · Player" } h1 { (title) } p { (printable(&result.verdict)) } (omissions(film)) }
                noscript { p { "The player needs JavaScript. " code { "brokersim explain" } " prints the same story as text." } }
                (controls())
                (stage())
                (footer(result, command))
                script #film type="application/json" { (PreEscaped(data)) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    page.into_string() + "\n"
}

fn omissions(film: &Film) -> Markup {
    let (shown, wanted) = film.shown_of;
    html! {
        @if shown < wanted {
            p.omitted {
                "This shows " (shown) " of " (grouped(wanted)) " partitions, and the arrows carry only those. Choose others with "
                code { "--partition" } "."
            }
        }
        @if let Some(time) = film.cut_at { p.omitted { "The player stops at " (time) ", since the run has too many changes. Choose fewer partitions." } }
    }
}

fn controls() -> Markup {
    html! {
        nav #controls aria-label="Playback" {
            button #first title="To the start (Home)" aria-label="To the start" { "«" }
            button #back title="Previous change (Left)" aria-label="Previous change" { "‹" }
            button #play title="Play or pause (Space)" { "Play" }
            button #next title="Next change (Right)" aria-label="Next change" { "›" }
            button #last title="To the end (End)" aria-label="To the end" { "»" }
            input #scrubber type="range" min="0" step="any" value="0" aria-label="Position in the run";
            output #clock {}
            select #speed aria-label="Speed" {
                @for speed in ["0.5", "1", "2", "4"] { option value=(speed) selected[speed == "1"] { (speed) "×" } }
            }
        }
    }
}

fn stage() -> Markup {
    html! {
        main #player {
            section #cluster aria-label="Brokers" {
                div.scroll { div #stage { svg #arrows {} div #brokers {} } }
                p #key {
                    span.replica.leader { "leader" } span.replica { "in sync" } span.replica.behind { "behind" }
                    span.replica.adding.behind { "being added" } span.replica.removing { "being removed" } "★ preferred leader"
                }
                pre #listing aria-label="kafka-topics --describe" {}
            }
            section #story aria-label="Narration" { ol #lines {} }
        }
    }
}

fn footer(result: &RunResult, command: &str) -> Markup {
    let release = Release { version: result.kafka, controller: result.controller };
    html! {
        footer {
            p { "Space plays and pauses, the arrow keys step, and Home and End jump. Playback gives short and long waits similar lengths, so watch the clock." }
            @if troubles(result).next().is_some() {
                h2 { "Findings" }
                ul { @for finding in troubles(result) { li { (printable(&finding.message)) } } }
            }
            h2 { "Assumed" }
            ul { @for assumption in &result.assumptions { li { (printable(assumption)) } } }
            h2 { "Reproduce" }
            p { (release) ", " (counted(result.brokers.len(), "broker")) ", seed " (result.seed) "." }
            pre { (printable(command)) }
        }
    }
}
