//! What held when: rows of coloured spans on a time axis.

use plotters::prelude::*;

use super::axis::Axis;
use super::canvas::{Canvas, Caption};
use super::{Chart, Mark, Unit, colour};
use crate::units::listed;

const ROW_HEIGHT: usize = 26;

/// A row is drawn in this many columns, each in the colour of the kind that fills most of it.
const COLUMNS: usize = 400;
const COLUMNS_PER_HOVER: usize = 5;

/// A stretch of seconds in which something held.
pub(crate) struct Span {
    pub from: f64,
    pub to: f64,
    /// A position among the strip's kinds.
    pub kind: usize,
    /// Shown on hover.
    pub detail: String,
}

pub(crate) struct Strip {
    caption: Caption,
    axis: Axis,
    kinds: Vec<String>,
    rows: Vec<(&'static str, Vec<Span>)>,
    marks: Vec<Mark>,
}

impl Strip {
    /// The legend names those of `kinds` that occur.
    pub fn new(
        title: impl Into<String>,
        note: impl Into<String>,
        end: f64,
        kinds: Vec<String>,
        marks: &[Mark],
    ) -> Self {
        let (caption, axis) = (Caption { title: title.into(), note: note.into() }, Axis::ending_at(Unit::Seconds, end));
        Self { caption, axis, kinds, rows: Vec::new(), marks: marks.to_vec() }
    }

    /// Adds a row, unless it has no spans.
    pub fn row(mut self, label: &'static str, spans: Vec<Span>) -> Self {
        self.rows.extend((!spans.is_empty()).then_some((label, spans)));
        self
    }

    /// `None` if it has no rows.
    pub fn draw(self) -> Option<Chart> {
        let mut canvas = Canvas::default();
        canvas.x_axis(&self.axis, "");
        let down = |rows: f64| 1.0 - rows / self.rows.len() as f64;
        for (row, (label, spans)) in self.rows.iter().enumerate() {
            canvas.label("y", (0.0, down(row as f64 + 0.5)), label);
            self.draw_row(&mut canvas, spans, down(row as f64 + 0.85), down(row as f64 + 0.15));
        }
        for (kind, name) in self.kinds.iter().enumerate() {
            if self.rows.iter().flat_map(|(_, spans)| spans).any(|span| span.kind == kind) {
                canvas.key("area", colour(kind), name);
            }
        }
        canvas.marks(&self.axis, &self.marks);
        (!self.rows.is_empty()).then(|| canvas.finish(&self.caption, ROW_HEIGHT * self.rows.len()))
    }

    fn draw_row(&self, canvas: &mut Canvas, spans: &[Span], bottom: f64, top: f64) {
        let columns: Vec<(usize, Option<&Span>)> = self.longest_by_column(spans).into_iter().enumerate().collect();
        let edges = |part: &[(usize, Option<&Span>)]| {
            [part[0].0, part[0].0 + part.len()].map(|column| column as f64 / COLUMNS as f64)
        };
        let runs = columns.chunk_by(|a, b| a.1.map(|span| span.kind) == b.1.map(|span| span.kind));
        let rectangle = |run: &[(usize, Option<&Span>)]| {
            let [left, right] = edges(run);
            Some(Rectangle::new([(left, top), (right, bottom)], colour(run[0].1?.kind).filled()))
        };
        canvas.layer("crisp", runs.filter_map(rectangle));
        for part in columns.chunks(COLUMNS_PER_HOVER) {
            let mut details: Vec<&str> = part.iter().filter_map(|(_, span)| Some((*span)?.detail.as_str())).collect();
            details.dedup();
            let [left, right] = edges(part);
            let [from, to] = [left, right].map(|edge| Unit::Seconds.show(self.axis.value(edge)));
            if !details.is_empty() {
                canvas.hover((left, bottom), (right, top), &[format!("{from} to {to}"), listed(details)]);
            }
        }
    }

    /// For each column, the longest span of the kind that fills most of it. However short a span
    /// is, its column is not left empty.
    fn longest_by_column<'a>(&self, spans: &'a [Span]) -> Vec<Option<&'a Span>> {
        let mut columns: Vec<Vec<(f64, &Span)>> = vec![Vec::new(); COLUMNS];
        for span in spans {
            let [from, to] = [span.from, span.to].map(|time| self.axis.part(time) * COLUMNS as f64);
            let first = (from as usize).min(COLUMNS - 1);
            for (at, column) in columns.iter_mut().enumerate().take((to.ceil() as usize).max(first + 1)).skip(first) {
                column.push((to.min(at as f64 + 1.0) - from.max(at as f64), span));
            }
        }
        let longest = |column: Vec<(f64, &'a Span)>| {
            let mut filled = vec![0.0; self.kinds.len()];
            column.iter().for_each(|&(length, span)| filled[span.kind] += length);
            let order = |a: &(f64, &Span), b: &(f64, &Span)| {
                f64::total_cmp(&filled[a.1.kind], &filled[b.1.kind]).then(a.0.total_cmp(&b.0))
            };
            column.into_iter().max_by(order).map(|(_, span)| span)
        };
        columns.into_iter().map(longest).collect()
    }
}
