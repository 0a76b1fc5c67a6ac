//! A grid of line charts, drawn by plotters, which also escapes all their text.

use std::io;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::Axis;
use crate::parameter_spec::Number;

const PANEL_WIDTH: u32 = 440;
const PANEL_HEIGHT: u32 = 280;
const HEADER_HEIGHT: u32 = 64;
/// The width of a digit in the widest font that a viewer is likely to choose.
const DIGIT_WIDTH: u32 = 8;

const FONT: &str = "Helvetica, Arial, 'DejaVu Sans', sans-serif";
const TEXT: RGBColor = RGBColor(0x22, 0x22, 0x22);
const LINE: RGBColor = RGBColor(0x1f, 0x5f, 0xa8);
const WARNED: RGBColor = RGBColor(0xc2, 0x41, 0x0c);
const GRID: RGBColor = RGBColor(0xdd, 0xdd, 0xdd);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn<T> = Result<T, DrawingAreaErrorKind<io::Error>>;

pub(super) struct Panel<'a> {
    pub(super) title: &'a str,
    pub(super) unit: &'a str,
    /// In rising order of x.
    pub(super) points: Vec<Point>,
}

pub(super) struct Point {
    pub(super) x: f64,
    pub(super) y: Option<f64>,
    pub(super) warned: bool,
}

impl Point {
    /// `None` leaves a gap in the line.
    fn finite(&self) -> Option<(f64, f64)> {
        self.y.filter(|y| self.x.is_finite() && y.is_finite()).map(|y| (self.x, y))
    }
}

/// The image of one or more panels, which share the name of their x axis.
pub(super) fn svg(title: &str, x_name: &str, panels: &[Panel<'_>]) -> String {
    let columns = if panels.len() == 4 { 2 } else { panels.len().min(3) };
    let rows = panels.len().div_ceil(columns);
    let size = (columns as u32 * PANEL_WIDTH, HEADER_HEIGHT + rows as u32 * PANEL_HEIGHT);

    let (mut svg, mut tooltips) = (String::new(), String::new());
    let mut draw = || -> Drawn<()> {
        let image = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        image.fill(&WHITE)?;
        let (header, grid) = image.split_vertically(HEADER_HEIGHT);
        header.draw_text(title, &font(15, FontStyle::Bold), (16, 16))?;
        if panels.iter().flat_map(|panel| &panel.points).any(|point| point.warned) {
            marker(true)
                .iter()
                .try_for_each(|&style| header.draw(&Circle::new((21, 46), 3, style)))?;
            let legend = "The set has a warning at this value";
            header.draw_text(legend, &font(12, FontStyle::Normal), (32, 41))?;
        }
        for (panel, area) in panels.iter().zip(grid.split_evenly((rows, columns))) {
            tooltips += &chart(&area, panel, x_name)?;
        }
        image.present()
    };
    draw().expect("drawing to a string cannot fail");
    svg.replace("</svg>", &format!("{tooltips}</svg>"))
}

/// Draws one panel, and gives the tooltips of its points.
fn chart(area: &Area<'_>, panel: &Panel<'_>, x_name: &str) -> Drawn<String> {
    let centred = Pos::new(HPos::Center, VPos::Center);
    let (middle, plain) = (PANEL_WIDTH as i32 / 2, font(12, FontStyle::Normal));
    area.draw_text(panel.title, &font(12, FontStyle::Bold).pos(centred), (middle, 16))?;

    let xs: Vec<_> = panel.points.iter().map(|point| point.x).filter(|x| x.is_finite()).collect();
    let ys = panel.points.iter().filter_map(Point::finite).map(|(_, y)| y);
    let (Some(x_axis), Some(y_axis)) = (Axis::fitted(&xs), Axis::linear(ys)) else {
        let centre = (middle, PANEL_HEIGHT as i32 / 2);
        area.draw_text("No value anywhere in this sweep", &plain.pos(centred), centre)?;
        return Ok(String::new());
    };

    let left = 32 + DIGIT_WIDTH * y_axis.label_len().max(5) as u32;
    let right = DIGIT_WIDTH * x_axis.label_len().max(6) as u32 / 2;
    let x_axis = x_axis.thinned(((PANEL_WIDTH - left - right) / DIGIT_WIDTH) as usize);
    let scale = if x_axis.is_logarithmic() { " (log scale)" } else { "" };
    let mut chart = ChartBuilder::on(area)
        .margin(8)
        .margin_top(34)
        .margin_right(right)
        .x_label_area_size(44)
        .y_label_area_size(left)
        .build_cartesian_2d(x_axis, y_axis)?;
    chart
        .configure_mesh()
        .bold_line_style(GRID)
        .axis_style(GRID)
        .label_style(plain)
        .x_desc(format!("{x_name}{scale}"))
        .y_desc(panel.unit)
        .draw()?;

    for run in panel.points.split(|point| point.finite().is_none()) {
        chart.draw_series(LineSeries::new(
            run.iter().filter_map(Point::finite),
            LINE.stroke_width(2),
        ))?;
    }
    let mut tooltips = String::new();
    for point in &panel.points {
        let Some(at) = point.finite() else { continue };
        chart.draw_series(marker(point.warned).map(|style| Circle::new(at, 3, style)))?;
        tooltips += &tooltip(chart.backend_coord(&at), at);
    }
    Ok(tooltips)
}

/// A marker's inside and its edge. A warning is hollow as well as coloured, so it shows in grey too.
fn marker(warned: bool) -> [ShapeStyle; 2] {
    let (inside, edge) = if warned { (WHITE, WARNED) } else { (LINE, LINE) };
    [inside.filled(), edge.stroke_width(2)]
}

/// plotters has no tooltips. This one holds only numbers, which need no escaping.
fn tooltip((left, top): (i32, i32), (x, y): (f64, f64)) -> String {
    let title = format!("<title>{}: {}</title>", Number(x), Number(y));
    format!("<circle cx=\"{left}\" cy=\"{top}\" r=\"6\" fill-opacity=\"0\">{title}</circle>\n")
}

fn font(pixels: u32, style: FontStyle) -> TextStyle<'static> {
    // The SVG back end divides every size by this factor.
    FontDesc::new(FONT.into(), 1.24 * f64::from(pixels), style).color(&TEXT)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plot(text: &str, points: &[(f64, f64)]) -> String {
        let points = points.iter().map(|&(x, y)| Point { x, y: Some(y), warned: false }).collect();
        svg(text, text, &[Panel { title: text, unit: text, points }])
    }

    /// The centres of the markers.
    fn markers(svg: &str) -> Vec<[u32; 2]> {
        let tooltips = svg.lines().filter(|line| line.contains("<title>"));
        tooltips
            .map(|line| [1, 3].map(|at| line.split('"').nth(at).unwrap().parse().unwrap()))
            .collect()
    }

    /// plotters puts each text on a line of its own.
    fn texts(svg: &str) -> Vec<&str> {
        svg.lines().filter(|line| !line.starts_with('<')).collect()
    }

    #[test]
    fn text_stays_text() {
        let svg = plot("</svg><a b=\"&\">", &[(1.0, 1.0)]);
        assert_eq!(svg.matches("&lt;/svg&gt;&lt;a b=&quot;&amp;&quot;&gt;").count(), 4);
        assert_eq!((svg.matches("</svg>").count(), markers(&svg).len()), (1, 1));
    }

    #[test]
    fn any_numbers_give_markers_inside_the_panel_and_finite_labels() {
        let sizes = [0.0, 5e-324, f64::MIN_POSITIVE, 1e-38, 1.0, 1f64.next_up(), 1.0 + 2e-8, 1e300];
        let sizes = sizes.into_iter().chain([f64::MAX, f64::INFINITY, f64::NAN]);
        let mut values: Vec<_> = sizes.flat_map(|size| [size, -size]).collect();
        values.sort_by(f64::total_cmp);
        let pairs = (0..values.len()).flat_map(|high| (0..=high).map(move |low| (low, high)));
        for (low, high) in pairs {
            for values in [&[values[low], values[high]], &values[low..=high]] {
                let svg = plot("t", &Vec::from_iter(values.iter().map(|&v| (v, v))));
                let (markers, texts) = (markers(&svg), texts(&svg));
                assert_eq!(markers.len(), values.iter().filter(|v| v.is_finite()).count());
                for [x, y] in &markers {
                    assert!((80..PANEL_WIDTH).contains(x), "{values:?}");
                    assert!(
                        (HEADER_HEIGHT..HEADER_HEIGHT + PANEL_HEIGHT).contains(y),
                        "{values:?}"
                    );
                }
                // Four names, and a label or more on each axis.
                assert!(markers.is_empty() || texts.len() >= 6, "{values:?}: {texts:?}");
                assert!(!svg.contains("NaN") && !svg.contains("inf"), "{values:?}: {texts:?}");
            }
        }
    }

    #[test]
    fn the_line_breaks_at_a_gap() {
        let points = [(1.0, 1.0), (2.0, 2.0), (3.0, f64::INFINITY), (4.0, 1.0), (5.0, 2.0)];
        let svg = plot("t", &points);
        let lines =
            svg.lines().filter(|line| line.contains("<polyline") && line.contains("#1F5FA8"));
        assert_eq!(Vec::from_iter(lines.map(|line| line.matches(',').count())), [2, 2]);
    }

    #[test]
    fn doubling_values_are_evenly_spaced_and_tiny_ones_are_labelled() {
        let svg = plot(
            "t",
            &[(1024.0, 1e-18), (2048.0, 2e-18), (4096.0, 3e-18), (8192.0, 4e-18), (16384.0, 5e-18)],
        );
        let markers = markers(&svg);
        let steps = Vec::from_iter(markers.windows(2).map(|pair| pair[1][0] - pair[0][0]));
        assert!(steps.iter().all(|step| step.abs_diff(steps[0]) <= 1), "{steps:?}");
        for label in ["t (log scale)", "1024", "2^14", "1e-18", "5e-18"] {
            assert!(texts(&svg).contains(&label), "{label} in {:?}", texts(&svg));
        }
    }
}
