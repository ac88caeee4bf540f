//! One row in full: its facts, and the course of its values.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Max};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, RenderDirection, Sparkline};

use super::app::Tab;
use super::sheet::{Course, Gauge, Row, figure};

const LABEL: usize = 9;
/// A chart has a line for its title, and bars of so many lines.
const CHART_LINES: std::ops::RangeInclusive<u16> = 3..=9;
/// The steps in which a value is handed to the chart, which takes whole numbers.
const STEPS: f64 = 10_000.0;

/// The chosen row on a screen of its own. `scroll` is brought within its text.
pub fn draw(frame: &mut Frame, area: Rect, tab: &Tab, scroll: &mut usize) {
    let rows = tab.rows();
    let Some(row) = tab.place(&rows).map(|place| rows[place]) else {
        return frame.render_widget("This row is no longer in the list.", area);
    };
    let lines = facts(row, area.width);
    let least_for_charts = (row.gauges.len() as u16 * CHART_LINES.start()).min(area.height / 2);
    let room = area.height - 2 - least_for_charts;
    let height = lines.len().min(room.into());
    let [title, text, more, below] =
        Layout::vertical([Length(1), Length(height as u16), Length(1), Fill(1)]).areas(area);

    *scroll = (*scroll).min(lines.len() - height);
    if *scroll + height < lines.len() {
        frame.render_widget(format!("{:LABEL$}↓ more", "").dim(), more);
    }
    frame.render_widget(row.title.as_str().bold(), title);
    frame.render_widget(Paragraph::new(lines[*scroll..].to_vec()), text);
    charts(frame, below, tab, row);
}

/// What fits of a row under the table: its charts, or its facts if it has none.
pub fn preview(frame: &mut Frame, area: Rect, tab: &Tab, row: &Row) {
    if row.gauges.is_empty() {
        frame.render_widget(Paragraph::new(facts(row, area.width)), area);
    } else {
        charts(frame, area, tab, row);
    }
}

fn facts(row: &Row, width: u16) -> Vec<Line<'static>> {
    let options = textwrap::Options::new(usize::from(width) - LABEL)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let each = row.facts.iter().flat_map(|(label, fact)| {
        let fact = model::text::printable(fact);
        let labels = [*label].into_iter().chain(std::iter::repeat(""));
        let lines = textwrap::wrap(&fact, &options).into_iter().zip(labels);
        Vec::from_iter(lines.map(|(line, label)| {
            Line::from(vec![format!("{label:LABEL$}").dim(), line.into_owned().into()])
        }))
    });
    each.collect()
}

fn charts(frame: &mut Frame, area: Rect, tab: &Tab, row: &Row) {
    let each = (area.height / row.gauges.len().max(1) as u16).min(*CHART_LINES.end());
    let areas = Layout::vertical(row.gauges.iter().map(|_| Max(each))).split(area);
    for (place, (gauge, area)) in row.gauges.iter().zip(areas.iter()).enumerate() {
        frame.render_widget(chart(gauge, &tab.course(row, place), area.width), *area);
    }
}

/// One column a reading, the newest on the right.
fn chart(gauge: &Gauge, course: &Course, width: u16) -> Sparkline<'static> {
    let shown = course.iter().take(width.into());
    let peak = shown.clone().flatten().copied().reduce(f64::max);
    let full = gauge.full.or(peak).filter(|full| *full > 0.0);
    let steps =
        shown.map(|value| value.map(|value| full.map_or(0.0, |full| value / full * STEPS) as u64));

    let now = gauge.value.map_or("?".into(), figure);
    let title =
        model::text::printable(&format!("{}: {now} {} ", gauge.label, gauge.unit)).into_owned();
    let scale = [("peak", peak), ("of", gauge.full.filter(|_| peak.is_some()))].into_iter();
    let scale: String =
        scale.filter_map(|(word, value)| Some(format!(" {word} {}", figure(value?)))).collect();
    let block = Block::new().borders(Borders::TOP).border_style(Style::new().dim());
    let block = block.title(title.not_dim()).title(Line::from(scale).right_aligned());
    let chart = Sparkline::default().block(block).direction(RenderDirection::RightToLeft);
    chart.data(steps).max(STEPS as u64).cyan()
}
