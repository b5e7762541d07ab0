//! Too many lines to tell apart: a band that holds them all, and the few that stand out.

use std::collections::BTreeSet;

use super::Line;
use super::curve::Extent;

const COLUMNS: u32 = 240;

/// The area between two lines.
pub(super) struct Band {
    pub name: String,
    pub low: Line,
    pub high: Line,
}

/// The band of all `lines`, and that of the middle eight tenths, from 0 to `end`.
pub(super) fn bands(lines: &[Line], all: String, end: f64) -> [Band; 2] {
    let edge = |column: u32| end * f64::from(column) / f64::from(COLUMNS);
    let mut edges = [const { Vec::new() }; 4];
    for column in 0..COLUMNS {
        let extents = lines.iter().filter_map(|line| line.extent(edge(column), edge(column + 1)));
        let (mut lows, mut highs): (Vec<f64>, Vec<f64>) = extents.collect::<Vec<Extent>>().into_iter().unzip();
        let Some(last) = lows.len().checked_sub(1) else { continue };
        lows.sort_by(f64::total_cmp);
        highs.sort_by(f64::total_cmp);
        let tenth = lows.len() / 10;
        for (points, y) in edges.iter_mut().zip([lows[0], highs[last], lows[tenth], highs[last - tenth]]) {
            points.push((edge(column), y));
        }
    }
    let [lowest, highest, low, high] = edges.map(|mut points| {
        points.dedup_by(|later, earlier| later.1 == earlier.1);
        Line::steps("", points, end)
    });
    [Band { name: all, low: lowest, high: highest }, Band { name: "the middle 80%".into(), low, high }]
}

/// The line that peaks highest, and those that rise and fall furthest from where they began.
pub(super) fn outliers(lines: &[Line]) -> Vec<Line> {
    let start = |line: &Line| line.points.first().map_or(0.0, |&(_, y)| y);
    let lowest = |line: &Line| line.points.iter().fold(start(line), |lowest, &(_, y)| lowest.min(y));
    let best = |score: &dyn Fn(&Line) -> f64| {
        let scores = lines.iter().map(score).enumerate().rev().filter(|&(_, score)| score > 0.0);
        scores.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
    };
    let titles = [
        ("highest", best(&Line::peak)),
        ("rises most", best(&|line| line.peak() - start(line))),
        ("falls most", best(&|line| start(line) - lowest(line))),
    ];
    let chosen: BTreeSet<usize> = titles.iter().filter_map(|&(_, at)| at).collect();
    let named = |at: usize| {
        let own: Vec<&str> =
            titles.iter().filter(|&&(_, holder)| holder == Some(at)).map(|&(title, _)| title).collect();
        Line { name: format!("{} ({})", lines[at].name, own.join(", ")), ..lines[at].clone() }
    };
    chosen.into_iter().map(named).collect()
}
