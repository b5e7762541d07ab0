//! Lines over time, or over any other quantity.

use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Canvas, Caption};
use super::crowd::{self, Band};
use super::curve::{Extent, Style};
use super::{Chart, GREY, Line, Mark, PALETTE, Unit, colour};
use crate::units::counted;

const HEIGHT: usize = 150;

/// The values are given on hover for this many equal stretches.
const HOVER_COLUMNS: u32 = 80;

/// Lines that share their axes. They take the palette's colours in the order added.
pub(crate) struct Lines {
    caption: Caption,
    x: Axis,
    x_title: String,
    y: Unit,
    lines: Vec<Line>,
    bands: Vec<Band>,
    marks: Vec<Mark>,
}

impl Lines {
    /// A chart whose x axis is seconds, from 0 to `end`.
    pub fn over_time(title: impl Into<String>, end: f64, y: Unit) -> Self {
        Self::over(title, "", Unit::Seconds, end, y)
    }

    /// A chart whose x axis is `x_title`, from 0 to `end`.
    pub fn over(title: impl Into<String>, x_title: impl Into<String>, x: Unit, end: f64, y: Unit) -> Self {
        let (caption, x) = (Caption { title: title.into(), note: String::new() }, Axis::ending_at(x, end));
        Self { caption, x, x_title: x_title.into(), y, lines: Vec::new(), bands: Vec::new(), marks: Vec::new() }
    }

    /// A sentence under the title.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.caption.note = note.into();
        self
    }

    pub fn lines(mut self, lines: impl IntoIterator<Item = Line>) -> Self {
        self.lines.extend(lines);
        self
    }

    /// A dashed level, such as a capacity.
    pub fn limit(self, name: impl Into<String>, level: f64) -> Self {
        let line = Line::straight(name, [(self.x.low, level), (self.x.high, level)]);
        self.lines([line.dashed()])
    }

    /// One line for each `noun`. Where they outnumber the colours: bands, and the few that stand out.
    pub fn crowd(mut self, noun: &str, lines: Vec<Line>) -> Self {
        if lines.len() <= PALETTE.len() {
            return self.lines(lines);
        }
        let bands = crowd::bands(&lines, format!("all {}", counted(lines.len(), noun)), self.x.high);
        self.bands.extend(bands.into_iter().take(if lines.len() < 20 { 1 } else { 2 }));
        self.lines(crowd::outliers(lines))
    }

    pub fn marks(mut self, marks: &[Mark]) -> Self {
        self.marks.extend_from_slice(marks);
        self
    }

    pub fn draw(self) -> Chart {
        let y = Axis::covering(self.y, self.bands.iter().map(|band| &band.high).chain(&self.lines).map(Line::peak));
        let mut canvas = Canvas::default();
        canvas.y_axis(&y);
        canvas.x_axis(&self.x, &self.x_title);
        for (band, strength) in self.bands.iter().zip([0.18, 0.36].into_iter().cycle()) {
            let outline =
                band.high.thinned(&self.x, &y).into_iter().chain(band.low.thinned(&self.x, &y).into_iter().rev());
            canvas.layer("", [Polygon::new(outline.collect::<Vec<_>>(), GREY.mix(0.2))]);
            canvas.key("area", GREY.mix(strength), &band.name);
        }
        canvas.marks(&self.x, &self.marks);
        for (position, line) in self.lines.iter().enumerate() {
            self.draw_line(&mut canvas, line, line.colour.unwrap_or(position), &y);
        }
        self.add_hover(&mut canvas);
        canvas.finish(&self.caption, HEIGHT)
    }

    fn draw_line(&self, canvas: &mut Canvas, line: &Line, position: usize, y: &Axis) {
        let places = line.thinned(&self.x, y);
        let ink = if line.style == Style::Limit && line.colour.is_none() { GREY } else { colour(position) };
        match (line.style, places.first().zip(places.last())) {
            (Style::Filled, Some((first, last))) => {
                let outline = [places.as_slice(), &[(last.0, 0.0), (first.0, 0.0)]].concat();
                canvas.layer("", [Polygon::new(outline, ink.mix(0.12))]);
            }
            (Style::Dotted, _) => canvas.dots(places.iter().copied(), ink.stroke_width(7)),
            _ => {}
        }
        // Once the colours have run out, dashes tell the second round from the first.
        let class = if line.style == Style::Limit || position >= PALETTE.len() { "dashed" } else { "" };
        canvas.path(class, places, ink.stroke_width(2));
        canvas.key(class, ink, &line.name);
    }

    fn add_hover(&self, canvas: &mut Canvas) {
        for column in 0..HOVER_COLUMNS {
            let [left, right] = [column, column + 1].map(|edge| f64::from(edge) / f64::from(HOVER_COLUMNS));
            let (from, to) = (self.x.value(left), self.x.value(right));
            let of_band = |band: &Band| Some((band.low.extent(from, to)?.0, band.high.extent(from, to)?.1));
            let bands = self.bands.iter().map(|band| (&band.name, of_band(band)));
            let values = bands.chain(self.lines.iter().map(|line| (&line.name, line.extent(from, to))));
            let values = values.filter_map(|(name, extent)| Some(format!("{name}: {}", range(self.y, extent?))));
            let stretch = if self.x.unit == Unit::Count { (from.round(), to.round()) } else { (from, to) };
            let lines: Vec<String> = [range(self.x.unit, stretch)].into_iter().chain(values).collect();
            canvas.hover((left, 0.0), (right, 1.0), &lines);
        }
    }
}

fn range(unit: Unit, (low, high): Extent) -> String {
    let (low, high) = (unit.show(low), unit.show(high));
    if low == high { low } else { format!("{low} to {high}") }
}
