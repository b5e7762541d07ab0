//! Too many lines to tell apart: a band that holds them all, and the few that stand out.

use super::Line;
use super::curve::Extent;

const COLUMNS: u32 = 240;
const HIGHEST_SHOWN: usize = 2;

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

/// The lines with the highest peaks, and the one that ends lowest.
pub(super) fn outliers(mut lines: Vec<Line>) -> Vec<Line> {
    let mut take = |score: &dyn Fn(&Line) -> f64, why: &str| {
        let best = (0..lines.len()).rev().max_by(|&a, &b| score(&lines[a]).total_cmp(&score(&lines[b])))?;
        let line = lines.remove(best);
        Some(Line { name: format!("{} ({why})", line.name), ..line })
    };
    let mut shown: Vec<Line> = (0..HIGHEST_SHOWN).filter_map(|_| take(&Line::peak, "high peak")).collect();
    shown.extend(take(&|line| line.points.last().map_or(0.0, |&(_, y)| -y), "ends lowest"));
    shown
}
