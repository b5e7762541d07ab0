//! Charts. Each kind is a builder whose `draw` gives a [`Chart`] for a section of a page.
//!
//! plotters draws the marks, as SVG that stretches to any width. Labels and the values shown on
//! hover are HTML laid over it, so that they stay legible in a narrow window.

mod axis;
mod bars;
mod canvas;
mod crowd;
mod curve;
mod lines;
mod matrix;
mod scatter;
mod strip;

pub(crate) use axis::Unit;
pub(crate) use bars::Bars;
pub(crate) use curve::Line;
pub(crate) use lines::Lines;
pub(crate) use matrix::Matrix;
pub(crate) use scatter::Scatter;
pub(crate) use strip::{Span, Strip};

use maud::{Markup, Render};
use plotters::style::RGBColor;

/// A finished chart, with its title and legend.
pub(crate) struct Chart(Markup);

/// A moment that is marked on a time axis, such as the start of a step.
#[derive(Clone)]
pub(crate) struct Mark {
    pub at: f64,
    /// A number or a short word.
    pub label: String,
}

/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x22, 0x22, 0x22),
];
const GREY: RGBColor = RGBColor(0x56, 0x60, 0x70);

/// The colour of the series at this position. It is the same in every kind of chart.
fn colour(series: usize) -> RGBColor {
    PALETTE[series % PALETTE.len()]
}

impl Render for Chart {
    fn render_to(&self, buffer: &mut String) {
        self.0.render_to(buffer);
    }
}
