//! The page's files, built into the program.

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

/// What shows a run, and needs no engine.
pub(super) const VIEWER: &[(&str, &str)] = files![
    "arrows.js",
    "charts.js",
    "clock.js",
    "dom.js",
    "format.js",
    "heat.js",
    "icons.js",
    "listing.js",
    "picture.js",
    "player.js",
    "replica.js",
    "story.js",
    "transport.js",
    "verdict.js",
    "viewer.js",
];

pub(super) const STYLES: &[(&str, &str)] = files!["base.css", "layout.css", "picture.css"];

const STUDIO: &[(&str, &str)] = files![
    "actions.js",
    "engine.js",
    "files.js",
    "header.js",
    "icon.svg",
    "index.html",
    "inspector.js",
    "lesson.js",
    "library.js",
    "link.js",
    "live.js",
    "steps.js",
    "store.js",
    "studio.css",
    "studio.js",
    "terminal.js",
    "workbench.js",
];

/// A file's media type and text.
pub(super) fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let &(_, text) = [VIEWER, STYLES, STUDIO].into_iter().flatten().find(|&&(known, _)| known == name)?;
    let kinds = [(".js", "text/javascript"), (".css", "text/css"), (".html", "text/html"), (".svg", "image/svg+xml")];
    kinds.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, kind)| (kind, text))
}
