//! One line of a chart, and how it is thinned without losing a peak.

use super::axis::Axis;
use super::canvas::Place;

/// A line is drawn with at most four points in each of this many columns.
const COLUMNS: f64 = 400.0;

/// A named series of (x, y), in order of x.
#[derive(Clone)]
pub(crate) struct Line {
    pub(super) name: String,
    /// Straight lines join these. A step is two points with the same x.
    pub(super) points: Vec<(f64, f64)>,
    pub(super) style: Style,
    pub(super) colour: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    Filled,
    Dotted,
    Limit,
}

/// The least and the most that a line reaches in some stretch.
pub(super) type Extent = (f64, f64);

impl Line {
    /// Straight lines join the points.
    pub fn straight(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().filter(|(x, y)| x.is_finite() && y.is_finite()).collect();
        Self { name: name.into(), points, style: Style::Plain, colour: None }
    }

    /// Each value holds until the next, and the last until `end`.
    pub fn steps(name: impl Into<String>, values: impl IntoIterator<Item = (f64, f64)>, end: f64) -> Self {
        let mut points: Vec<(f64, f64)> = Vec::new();
        for (x, y) in values {
            points.extend(points.last().map(|&(_, before)| (x, before)));
            points.push((x, y));
        }
        points.extend(points.last().map(|&(x, last)| (end.max(x), last)));
        Self::straight(name, points)
    }

    /// One step for each value, from the highest to the lowest.
    pub fn ranked(name: impl Into<String>, mut values: Vec<f64>) -> Self {
        values.sort_by(|a, b| b.total_cmp(a));
        let end = values.len() as f64;
        Self::steps(name, (0..).map(f64::from).zip(values), end)
    }

    /// Shades the area under it.
    pub fn filled(self) -> Self {
        Self { style: Style::Filled, ..self }
    }

    /// Puts a dot on each point.
    pub fn with_dots(self) -> Self {
        Self { style: Style::Dotted, ..self }
    }

    /// Draws it dashed and grey, as a limit that the other lines are held against.
    pub fn dashed(self) -> Self {
        Self { style: Style::Limit, ..self }
    }

    /// Gives it the colour of the series at this position, whatever its own position is.
    pub fn coloured(self, position: usize) -> Self {
        Self { colour: Some(position), ..self }
    }

    pub fn peak(&self) -> f64 {
        self.points.iter().fold(0.0, |peak, &(_, y)| peak.max(y))
    }

    /// `None` if the line does not reach between `from` and `to`.
    pub(super) fn extent(&self, from: f64, to: f64) -> Option<Extent> {
        let (first, last) = (self.points.first()?.0, self.points.last()?.0);
        if to < first || from > last {
            return None;
        }
        let start = self.points.partition_point(|&(x, _)| x < from);
        let inside = self.points[start..].iter().take_while(|&&(x, _)| x <= to).map(|&(_, y)| y);
        let values = inside.chain([from, to].into_iter().filter_map(|x| self.between_points(x)));
        values.map(|y| (y, y)).reduce(|(low, high), (y, _)| (low.min(y), high.max(y)))
    }

    fn between_points(&self, x: f64) -> Option<f64> {
        let next = self.points.partition_point(|&(at, _)| at < x);
        let (&(x0, y0), &(x1, y1)) = (self.points.get(next.checked_sub(1)?)?, self.points.get(next)?);
        Some(y0 + (y1 - y0) * (x - x0) / (x1 - x0))
    }

    /// The places to draw: in each column the first, the lowest, the highest and the last.
    pub(super) fn thinned(&self, x_axis: &Axis, y_axis: &Axis) -> Vec<Place> {
        let places: Vec<Place> = self.points.iter().map(|&(x, y)| (x_axis.part(x), y_axis.part(y))).collect();
        let mut kept = Vec::new();
        for column in places.chunk_by(|a, b| (a.0 * COLUMNS).floor() == (b.0 * COLUMNS).floor()) {
            let by_height = |&a: &usize, &b: &usize| column[a].1.total_cmp(&column[b].1);
            let (lowest, highest) = ((0..column.len()).min_by(by_height), (0..column.len()).max_by(by_height));
            let mut chosen = [0, lowest.unwrap_or(0), highest.unwrap_or(0), column.len() - 1];
            chosen.sort_unstable();
            kept.extend(chosen.map(|at| column[at]));
        }
        kept.dedup();
        kept
    }
}

#[cfg(test)]
mod tests {
    use super::super::Unit;
    use super::*;

    #[test]
    fn one_short_peak_among_many_points_is_drawn_and_shown() {
        let values = (0..100_000).map(|x| (f64::from(x), if x == 54_321 { 100.0 } else { f64::from(x % 2) }));
        let line = Line::steps("", values, 1e5);
        let places = line.thinned(&Axis::ending_at(Unit::Seconds, 1e5), &Axis::ending_at(Unit::Count, 100.0));
        assert!(places.len() <= 4 * 401);
        assert!(places.contains(&(0.54321, 1.0)) || places.contains(&(0.54322, 1.0)));
        assert_eq!(line.extent(54_000.0, 55_000.0), Some((0.0, 100.0)));
    }

    #[test]
    fn a_stretch_between_two_points_is_interpolated() {
        let line = Line::straight("", [(0.0, 0.0), (10.0, 100.0)]);
        assert_eq!(line.extent(2.0, 3.0), Some((20.0, 30.0)));
        assert_eq!(line.extent(11.0, 12.0), None);
    }
}
