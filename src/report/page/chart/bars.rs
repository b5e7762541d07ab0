//! Horizontal bars: a labelled row for each thing, with a bar for each series.

use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Canvas, Caption};
use super::{Chart, GREY, Unit, colour};

/// In pixels.
const LABEL_HEIGHT: usize = 22;
const BAR_HEIGHT: usize = 13;

/// The axis runs this much past the longest bar, to leave room for its value.
const ROOM: f64 = 1.3;

pub(crate) struct Bars {
    caption: Caption,
    unit: Unit,
    series: Vec<String>,
    rows: Vec<(String, Vec<Option<f64>>)>,
    limit: Option<(String, f64)>,
}

impl Bars {
    /// `series` names the bars of each row. With none, rows have one bar and a colour each.
    pub fn new(title: impl Into<String>, unit: Unit, series: &[&str]) -> Self {
        let (caption, series) = (Caption { title: title.into(), note: String::new() }, series.iter());
        Self { caption, unit, series: series.map(|&name| name.into()).collect(), rows: Vec::new(), limit: None }
    }

    /// A sentence under the title.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.caption.note = note.into();
        self
    }

    /// Each row's label, and its value in each series. `None` draws no bar.
    pub fn rows(mut self, rows: impl IntoIterator<Item = (String, Vec<Option<f64>>)>) -> Self {
        self.rows.extend(rows);
        self
    }

    /// A dashed line, such as a target.
    pub fn limit(self, name: impl Into<String>, level: f64) -> Self {
        Self { limit: Some((name.into(), level)), ..self }
    }

    pub fn draw(self) -> Chart {
        let values = self.rows.iter().flat_map(|(_, values)| values).flatten().filter(|value| value.is_finite());
        let low = Axis::ending_at(self.unit, 0.0).low;
        let ends = values.map(|value| low + (value - low) * ROOM).chain(self.limit.iter().map(|&(_, level)| level));
        let axis = Axis::ending_at(self.unit, ends.fold(low, f64::max));
        let row_height = LABEL_HEIGHT + BAR_HEIGHT * self.series.len().max(1);
        let height = row_height * self.rows.len() + BAR_HEIGHT / 2;
        let down = |pixels: usize| 1.0 - pixels as f64 / height as f64;
        let mut canvas = Canvas::default();
        canvas.x_axis(&axis, "");
        self.series.iter().enumerate().for_each(|(at, name)| canvas.key("area", colour(at), name));
        let mut bars = Vec::new();
        for (row, (label, values)) in self.rows.iter().enumerate() {
            let first = row * row_height + LABEL_HEIGHT;
            canvas.label("row", (0.0, down(first)), label);
            for (at, value) in values.iter().enumerate().filter_map(|(at, value)| Some((at, (*value)?))) {
                let (top, bottom) = (down(first + at * BAR_HEIGHT + 1), down(first + (at + 1) * BAR_HEIGHT));
                let (end, text) = (axis.part(value), self.unit.show(value));
                let ink = colour(if self.series.is_empty() { row } else { at });
                bars.push(Rectangle::new([(0.0, top), (end.max(0.003), bottom)], ink.filled()));
                canvas.label("after", (end, (top + bottom) / 2.0), &text);
                let series = self.series.get(at).map(|name| format!("{name}: ")).unwrap_or_default();
                canvas.hover((0.0, bottom), (end.clamp(0.1, 0.5), top), &[label.clone(), series + &text]);
            }
        }
        canvas.layer("crisp", bars);
        if let Some((name, level)) = &self.limit {
            canvas.path("dashed", vec![(axis.part(*level), 0.0), (axis.part(*level), 1.0)], GREY.stroke_width(1));
            canvas.key("dashed", GREY, name);
        }
        canvas.finish(&self.caption, height)
    }
}
