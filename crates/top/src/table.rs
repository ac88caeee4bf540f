//! A sheet's rows in columns that fit the terminal.

use checks::Severity;
use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{self, Table};
use textwrap::core::display_width;

use super::app::Tab;
use super::sheet::{Cell, Column, Kind, Row};

/// `100%`.
const PERCENTAGE: usize = 4;
const BAR: std::ops::RangeInclusive<usize> = 5..=30;
/// No name is cut shorter than this.
const SHORT_NAME: usize = 10;

/// Draws `rows` from `top` on, with the one at `chosen` marked.
pub fn draw(frame: &mut Frame, area: Rect, tab: &Tab, rows: &[&Row], top: usize, chosen: usize) {
    let columns = tab.view.columns();
    let (widths, gap) = widths(columns, rows, area.width.into());
    let headings = columns.iter().zip(&widths).enumerate().map(|(place, (column, width))| {
        let arrow = if tab.sort.descending { "↓" } else { "↑" };
        let arrow = if place == tab.sort.column { arrow } else { "" };
        match column.kind {
            Kind::Number => format!("{:>width$}", format!("{arrow}{}", column.title)),
            Kind::Share => format!("{:>PERCENTAGE$}", format!("{arrow}{}", column.title)),
            _ => format!("{}{arrow}", column.title),
        }
    });
    let shown = rows.iter().enumerate().skip(top).take(area.height.into()).map(|(place, row)| {
        let cells = row.cells.iter().zip(columns).zip(&widths);
        let cells =
            cells.map(|((cell, column), width)| line(cell, column.kind, *width, place == chosen));
        widgets::Row::new(cells).style(if place == chosen {
            Style::new().reversed()
        } else {
            Style::new()
        })
    });
    let table = Table::new(shown, widths.iter().map(|width| Constraint::Length(*width as u16)));
    frame.render_widget(table.header(widgets::Row::new(headings).bold()).column_spacing(gap), area);
}

/// Each column's width, and the gap between two. Names give way first, and bars take what is left.
fn widths(columns: &[Column], rows: &[&Row], room: usize) -> (Vec<usize>, u16) {
    let wanted = columns.iter().enumerate().map(|(place, column)| {
        let texts = rows.iter().map(|row| display_width(&row.cells[place].text));
        // One more for the arrow, so that sorting moves no column.
        let widest = texts.fold(column.title.len() + 1, usize::max);
        if column.kind == Kind::Share { PERCENTAGE + 1 + BAR.start() } else { widest }
    });
    let mut widths = Vec::from_iter(wanted);
    let total = |widths: &[usize], gap| widths.iter().sum::<usize>() + gap * (widths.len() - 1);
    let gap = if total(&widths, 2) <= room { 2 } else { 1 };
    let of_kind = |kind| (0..columns.len()).filter(move |place| columns[*place].kind == kind);
    let spare = room.saturating_sub(total(&widths, gap));
    of_kind(Kind::Share).for_each(|bar| widths[bar] += spare.min(BAR.end() - BAR.start()));
    while total(&widths, gap) > room {
        let names = of_kind(Kind::Name).filter(|place| widths[*place] > SHORT_NAME);
        let Some(widest) = names.max_by_key(|place| widths[*place]) else { break };
        widths[widest] -= 1;
    }
    if total(&widths, gap) > room {
        of_kind(Kind::Share)
            .for_each(|bar| widths[bar] = PERCENTAGE.max(columns[bar].title.len() + 1));
    }
    // A figure that is cut short would mislead, so whole columns go.
    while total(&widths, gap) > room {
        widths.pop();
    }
    (widths, gap as u16)
}

fn line(cell: &Cell, kind: Kind, width: usize, is_chosen: bool) -> Line<'static> {
    let text = match kind {
        Kind::Name | Kind::Word | Kind::Grade => shortened(&cell.text, width),
        Kind::Number => format!("{:>width$}", cell.text),
        Kind::Share => format!("{:>PERCENTAGE$} ", cell.text),
    };
    let style = cell.severity.filter(|_| !is_chosen).map(colour).unwrap_or_default();
    let mut line = Line::from(Span::styled(text, style));
    if let Some(share) = cell.value.filter(|_| kind == Kind::Share) {
        let length = width.saturating_sub(PERCENTAGE + 1);
        let filled = (share.clamp(0.0, 1.0) * length as f64).round() as usize;
        let (bar, rest) = (Span::from("■".repeat(filled)), Span::from("·".repeat(length - filled)));
        line.extend(if is_chosen { [bar, rest] } else { [bar.cyan(), rest.dim()] });
    }
    line
}

/// Cut before its end, which is the number of a port or a vector.
fn shortened(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.to_owned();
    }
    let fitting = |letters: &mut dyn Iterator<Item = char>, mut room: usize| {
        let fits = |letter: &char| {
            room.checked_sub(display_width(letter.encode_utf8(&mut [0; 4])))
                .map(|left| room = left)
                .is_some()
        };
        Vec::from_iter(letters.take_while(fits))
    };
    let kept = width.saturating_sub(1);
    let last = kept.div_ceil(4);
    let (start, end) =
        (fitting(&mut text.chars(), kept - last), fitting(&mut text.chars().rev(), last));
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}

pub fn colour(severity: Severity) -> Style {
    Style::new().fg(match severity {
        Severity::Note => Color::Cyan,
        Severity::Warning => Color::Yellow,
        Severity::Error => Color::Red,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_both_its_ends() {
        assert_eq!(shortened("MF0;leaf-b:SB7700/U1:17", 12), "MF0;leaf…:17");
        assert_eq!(shortened("计算节点计算节点:1", 9), "计算节…:1");
        assert_eq!(shortened("leaf1:6", 7), "leaf1:6");
    }
}
