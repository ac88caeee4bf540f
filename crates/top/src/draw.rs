//! The frame around every view: the title, the tabs, the caption and the keys.

use checks::Severity;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::app::{App, Mode, Tab};
use super::readings::Readings;
use super::views::View;
use super::{detail, table};

const FEWEST_COLUMNS: u16 = 60;
const FEWEST_LINES: u16 = 10;
/// With fewer lines to spare under the table, the chosen row's charts are left out.
const CHART_LINES: u16 = 4;

const KEYS: [(&str, &str); 11] = [
    ("1 to 5, Tab", "Go to a view"),
    ("↑ ↓, k j", "Choose a row, or scroll an open one"),
    ("PgUp PgDn, Home End", "The same, further"),
    ("Enter", "Open the chosen row, or close it"),
    ("← →, s", "Sort by another column"),
    ("r", "Reverse the order"),
    ("/", "Keep the rows that hold the words you type"),
    ("Esc", "Close the row, or drop the filter"),
    ("Ctrl-L", "Draw the screen again"),
    ("Ctrl-Z", "Suspend"),
    ("q, Ctrl-C", "Quit"),
];

pub fn screen(frame: &mut Frame, app: &mut App, readings: &Readings) {
    let whole = frame.area();
    if whole.width < FEWEST_COLUMNS || whole.height < FEWEST_LINES {
        let needed = format!("top needs {FEWEST_COLUMNS}x{FEWEST_LINES} or more. q quits.");
        return frame.render_widget(Paragraph::new(needed).wrap(Wrap { trim: true }), whole);
    }
    let [title, tabs, notice, body, keys] =
        Layout::vertical([Length(1), Length(1), Length(1), Fill(1), Length(1)]).areas(whole);
    frame.render_widget(Line::from(vec!["ibscope top  ".bold(), readings.subject().into()]), title);
    frame.render_widget(verdict(readings).right_aligned(), title);
    frame.render_widget(tab_line(app.view), tabs);
    let problem = readings.problem().unwrap_or_default();
    frame.render_widget(Line::styled(problem, table::colour(Severity::Warning)), notice);

    let tab = &mut app.tabs[app.view as usize];
    match &mut app.mode {
        Mode::Help => frame.render_widget(help(), body),
        Mode::Open(scroll) => detail::draw(frame, body, tab, scroll),
        Mode::List | Mode::Filter => app.page = list(frame, body, tab),
    }
    let line = key_line(app.mode, tab);
    if app.mode == Mode::Filter {
        let typed = line.spans[..2].iter().map(Span::width).sum::<usize>() as u16;
        frame.set_cursor_position((typed.min(keys.width - 1), keys.y));
    }
    frame.render_widget(line, keys);
}

fn verdict(readings: &Readings) -> Line<'static> {
    match readings.verdict() {
        Some((worst, counts)) => {
            Line::from(Span::styled(format!(" {counts}"), table::colour(worst).bold()))
        }
        None => Line::default(),
    }
}

fn tab_line(shown: View) -> Line<'static> {
    let tabs = (1..).zip(View::ALL).map(|(key, view)| {
        let label = Span::from(format!(" {key} {} ", view.title()));
        if view == shown { label.reversed().bold() } else { label }
    });
    tabs.collect()
}

/// The table, its caption, and in the room that is left the chosen row's charts. Gives how many
/// rows fit.
fn list(frame: &mut Frame, area: Rect, tab: &mut Tab) -> usize {
    let rows = tab.rows();
    let room = usize::from(area.height - 2);
    let place = tab.place(&rows).unwrap_or(0);
    let top = tab.top.clamp((place + 1).saturating_sub(room), place);
    let top = top.min(rows.len().saturating_sub(room));

    let [grid, caption, rest] =
        Layout::vertical([Length(1 + rows.len().min(room) as u16), Length(1), Fill(1)]).areas(area);
    let [_, charts] = Layout::vertical([Length(1), Fill(1)]).areas(rest);
    let has_no_match = rows.is_empty() && !tab.filter.is_empty();
    let text = if has_no_match { "Nothing matches the filter." } else { &tab.sheet.caption };
    if rows.len() > room {
        // On the line of keys, which lies under the area.
        let position = Line::from(format!("{}-{} of {}", top + 1, top + room, rows.len()));
        frame.render_widget(position.right_aligned(), Rect { y: area.bottom(), height: 1, ..area });
    }
    if rows.is_empty() {
        frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), area);
    } else {
        table::draw(frame, grid, tab, &rows, top, place);
        frame.render_widget(text.dim(), caption);
    }
    if let Some(row) = rows.get(place).filter(|_| charts.height >= CHART_LINES) {
        detail::preview(frame, charts, tab, row);
    }
    tab.top = top;
    room
}

fn key_line(mode: Mode, tab: &Tab) -> Line<'_> {
    let keys: &[(&str, &str)] = match mode {
        Mode::Filter => &[("Enter", "keep"), ("Esc", "drop")],
        Mode::List if !tab.filter.is_empty() => {
            &[("Esc", "drop"), ("Enter", "open"), ("q", "quit")]
        }
        Mode::List => {
            &[("Enter", "open"), ("←→", "sort"), ("/", "filter"), ("?", "help"), ("q", "quit")]
        }
        Mode::Open(_) => &[("Esc", "back"), ("↑↓", "scroll"), ("?", "help"), ("q", "quit")],
        Mode::Help => &[("Any key", "back")],
    };
    let shows_filter = mode == Mode::Filter || (mode == Mode::List && !tab.filter.is_empty());
    let filter = ["Filter: ".bold(), tab.filter.as_str().into(), "   ".into()];
    let keys = keys.iter().flat_map(|(key, does)| [key.bold(), format!(" {does}  ").into()]);
    filter.into_iter().filter(|_| shows_filter).chain(keys).collect()
}

fn help() -> Paragraph<'static> {
    let lines =
        KEYS.map(|(keys, does)| Line::from(vec![format!("{keys:<22}").bold(), does.into()]));
    let notes = [
        "",
        "A ? stands for a value that could not be read, or not yet.",
        "A chart has a column for each reading, the newest last.",
    ];
    Paragraph::new(Vec::from_iter(lines.into_iter().chain(notes.map(Line::from))))
}
