//! What all charts share: layers that plotters draws, labels, hover zones and the caption.
//!
//! Places are parts of the plot, from (0, 0) at the bottom left to (1, 1) at the top right.

use maud::{Markup, PreEscaped, html};
use plotters::coord::types::RangedCoordf64;
use plotters::element::{Drawable, PointCollection};
use plotters::prelude::*;

use super::axis::Axis;
use super::{Chart, GREY, Mark};
use crate::report::page::printable;

/// The plot's own grid. plotters rounds every place to it.
const SIZE: (u32, u32) = (1000, 500);
const GRID: RGBColor = RGBColor(0xe4, 0xe7, 0xec);

/// The labels of marks that are closer than this part of the axis are joined.
const MARK_SPACING: f64 = 0.12;

pub(super) type Place = (f64, f64);

/// A chart's title, and the sentence under it.
#[derive(Default)]
pub(super) struct Caption {
    pub title: String,
    pub note: String,
}

/// The classes that the style sheet knows are listed at each method.
#[derive(Default)]
pub(super) struct Canvas {
    layers: Vec<Markup>,
    overlay: Vec<Markup>,
    legend: Vec<Markup>,
    has_y_labels: bool,
    has_x_title: bool,
}

impl Canvas {
    /// Draws over what is there. `class` is empty, `dashed`, `dotted`, `round` or `crisp`.
    pub fn layer<E>(&mut self, class: &str, elements: impl IntoIterator<Item = E>)
    where
        for<'a> &'a E: PointCollection<'a, Place>,
        E: for<'b> Drawable<SVGBackend<'b>>,
    {
        let mut svg = String::new();
        {
            let pixels = (0..SIZE.0 as i32, SIZE.1 as i32..0);
            let parts = Cartesian2d::<RangedCoordf64, RangedCoordf64>::new(0.0..1.0, 0.0..1.0, pixels);
            let area = SVGBackend::with_string(&mut svg, (SIZE.0 + 1, SIZE.1 + 1)).into_drawing_area();
            let area = area.apply_coord_spec(parts);
            elements.into_iter().for_each(|element| area.draw(&element).expect("drawing into a string cannot fail"));
        }
        // Inside HTML an SVG needs no namespace, and a page with no address in it plainly loads nothing.
        let svg = svg.replacen(r#" xmlns="http://www.w3.org/2000/svg""#, "", 1);
        self.layers.push(html! { g class=[Some(class).filter(|class| !class.is_empty())] { (PreEscaped(svg)) } });
    }

    pub fn path(&mut self, class: &str, places: Vec<Place>, style: ShapeStyle) {
        self.layer(class, [PathElement::new(places, style)]);
    }

    /// Round dots. They are strokes of no length, which keep their shape when the plot stretches.
    pub fn dots(&mut self, places: impl Iterator<Item = Place>, style: ShapeStyle) {
        self.layer("round", places.map(|place| PathElement::new([place, place], style)));
    }

    /// Text at a place. `class` is `x`, `y`, `mark`, `before`, `after` or `row`, and may add `minor`.
    pub fn label(&mut self, class: &str, (x, y): Place, text: &str) {
        self.has_y_labels |= class.starts_with('y');
        let style = format!("left:{};top:{}", percent(x), percent(1.0 - y));
        self.overlay.push(html! { span class=(class) style=(style) { (printable(text)) } });
    }

    /// A rectangle that shows `lines` while the pointer is over it.
    pub fn hover(&mut self, (left, bottom): Place, (right, top): Place, lines: &[String]) {
        let [x, y, width, height] = [left, 1.0 - top, right - left, top - bottom].map(percent);
        let style = format!("left:{x};top:{y};width:{width};height:{height}");
        let tip = lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
        self.overlay.push(html! { i class=[(left + right > 1.0).then_some("far")] style=(style) data-tip=(tip) {} });
    }

    /// An entry of the legend. `class` is empty for a line, or `dashed`, `area` or `dot`.
    pub fn key(&mut self, class: &str, colour: impl Color, name: &str) {
        let RGBAColor(red, green, blue, alpha) = colour.to_rgba();
        let style = format!("color:rgb({red} {green} {blue}/{alpha})");
        self.legend.push(html! { span { i class=(class) style=(style) {} (printable(name)) } });
    }

    pub fn x_axis(&mut self, axis: &Axis, title: &str) {
        self.grid(axis.ticks().map(|(x, _)| [(x, 0.0), (x, 1.0)]));
        self.path("crisp", vec![(0.0, 0.0), (1.0, 0.0)], GREY.mix(0.6).into());
        let is_crowded = axis.ticks().count() > 4;
        for (tick, (x, text)) in axis.ticks().enumerate() {
            self.label(if is_crowded && tick % 2 == 1 { "x minor" } else { "x" }, (x, 0.0), &text);
        }
        self.x_title(title);
    }

    pub fn x_title(&mut self, title: &str) {
        if !title.is_empty() {
            self.has_x_title = true;
            self.label("x-title", (0.5, 0.0), title);
        }
    }

    pub fn y_axis(&mut self, axis: &Axis) {
        self.grid(axis.ticks().map(|(y, _)| [(0.0, y), (1.0, y)]));
        axis.ticks().for_each(|(y, text)| self.label("y", (0.0, y), &text));
    }

    fn grid(&mut self, lines: impl Iterator<Item = [Place; 2]>) {
        self.layer("crisp", lines.map(|ends| PathElement::new(ends, GRID)));
    }

    /// A dotted line at each mark, with its label on top. Close marks share a label: `2–4`.
    pub fn marks(&mut self, axis: &Axis, marks: &[Mark]) {
        let mut places: Vec<(f64, &str)> = marks.iter().map(|mark| (axis.part(mark.at), mark.label.as_str())).collect();
        places.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut rest = places.as_slice();
        while let Some(&(x, first)) = rest.first() {
            let (close, later) = rest.split_at(rest.partition_point(|&(other, _)| other < x + MARK_SPACING));
            let text = if let [_, .., (_, last)] = close { format!("{first}–{last}") } else { first.into() };
            self.label("mark", (x, 1.0), &text);
            rest = later;
        }
        places.dedup_by(|later, earlier| later.0 - earlier.0 < 0.01);
        self.layer("dotted", places.iter().map(|&(x, _)| PathElement::new([(x, 0.0), (x, 1.0)], GREY.mix(0.7))));
    }

    /// The chart, with a plot that is `height` pixels high.
    pub fn finish(self, caption: &Caption, height: usize) -> Chart {
        Chart(html! {
            figure {
                figcaption {
                    b { (printable(&caption.title)) }
                    (printable(&caption.note))
                    @if !self.legend.is_empty() { div.legend { @for key in &self.legend { (key) } } }
                }
                div.plot.wide[!self.has_y_labels].titled[self.has_x_title] style={ "height:" (height) "px" } {
                    svg viewBox={ "0 0 " (SIZE.0) " " (SIZE.1) } preserveAspectRatio="none" role="img"
                        aria-label=(printable(&caption.title)) {
                        @for layer in &self.layers { (layer) }
                    }
                    @for part in &self.overlay { (part) }
                }
            }
        })
    }
}

fn percent(part: f64) -> String {
    format!("{}%", (part * 1e4).round() / 100.0)
}
