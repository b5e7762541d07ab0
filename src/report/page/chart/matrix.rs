//! Bytes from each broker to each other, as a grid of shaded cells.

use plotters::prelude::*;

use super::canvas::{Canvas, Caption};
use super::{Chart, Unit};
use crate::cluster::BrokerId;

const HEIGHT: usize = 260;

/// With more brokers than this, neighbours share a row and a column.
const MOST_CELLS: usize = 32;

/// From the least to the most. They differ in lightness, so they need no colour vision.
const SHADES: [RGBColor; 5] = [
    RGBColor(0xd4, 0xe6, 0xf4),
    RGBColor(0x9e, 0xca, 0xe1),
    RGBColor(0x59, 0xa1, 0xcf),
    RGBColor(0x21, 0x71, 0xb5),
    RGBColor(0x08, 0x30, 0x6b),
];

pub(crate) struct Matrix<'a> {
    pub title: &'a str,
    pub brokers: &'a [BrokerId],
    /// The sender's and the receiver's positions in `brokers`, and the bytes. No pair occurs twice.
    pub flows: Vec<(usize, usize, f64)>,
}

impl Matrix<'_> {
    /// `None` if nothing was sent.
    pub fn draw(self) -> Option<Chart> {
        let most = self.flows.iter().map(|flow| flow.2).reduce(f64::max).filter(|&most| most >= 1.0)?;
        let group = self.brokers.len().div_ceil(MOST_CELLS);
        let side = self.brokers.len().div_ceil(group);
        let mut cells = vec![(0, 0, 0.0); side * side];
        for &flow in &self.flows {
            let cell = &mut cells[flow.0 / group * side + flow.1 / group];
            *cell = if flow.2 > cell.2 { flow } else { *cell };
        }
        let mut canvas = Canvas::default();
        let edge = |position: usize| position as f64 / side as f64;
        let mut rectangles = vec![Rectangle::new([(0.0, 1.0), (1.0, 0.0)], RGBColor(0xf5, 0xf6, 0xf8).filled())];
        for (from, to, bytes) in cells.into_iter().filter(|cell| cell.2 >= 1.0) {
            let (left, right) = (edge(to / group), edge(to / group + 1));
            let (top, bottom) = (1.0 - edge(from / group), 1.0 - edge(from / group + 1));
            let shade = SHADES[((bytes / most * SHADES.len() as f64) as usize).min(SHADES.len() - 1)];
            rectangles.push(Rectangle::new([(left, top), (right, bottom)], shade.filled()));
            let tip = format!("broker {} to {}: {}", self.brokers[from], self.brokers[to], Unit::Bytes.show(bytes));
            canvas.hover((left, bottom), (right, top), &[tip]);
        }
        canvas.layer("crisp", rectangles);
        self.add_labels(&mut canvas, group, side);
        for (at, shade) in SHADES.into_iter().enumerate() {
            canvas.key("area", shade, &format!("≤ {}", Unit::Bytes.show(most * (at + 1) as f64 / SHADES.len() as f64)));
        }
        let grouping = format!(" Each row and column is {group} brokers, and a cell shows its busiest pair.");
        let note = format!("Each row is a sender.{}", if group > 1 { &grouping } else { "" });
        Some(canvas.finish(&Caption { title: self.title.into(), note }, HEIGHT))
    }

    fn add_labels(&self, canvas: &mut Canvas, group: usize, side: usize) {
        let name = |position: usize| self.brokers[position * group].to_string();
        let middle = |position: usize| (position as f64 + 0.5) / side as f64;
        for row in (0..side).step_by(side.div_ceil(16)) {
            canvas.label("y", (0.0, 1.0 - middle(row)), &name(row));
        }
        // About 27 digits fit side by side in the narrowest plot.
        let fitting = 27 / (name(side - 1).len() + 1);
        for column in (0..side).step_by(side.div_ceil(fitting)) {
            canvas.label("x", (middle(column), 0.0), &name(column));
        }
        canvas.x_title("receiver");
    }
}
