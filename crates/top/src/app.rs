//! What is on the screen, and how keys change it.

use std::collections::HashMap;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::sheet::{Course, Gauge, Kind, Row, Sheet};
use super::views::View;

/// Readings kept for each chart, which is enough for a wide terminal.
const HISTORY: usize = 320;
const LONGEST_FILTER: usize = 64;

pub struct App {
    pub tabs: [Tab; View::ALL.len()],
    pub view: View,
    pub mode: Mode,
    /// How many rows the table had room for when it was last drawn.
    pub page: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    List,
    Filter,
    /// The chosen row is open, and its text is scrolled by this many lines.
    Open(usize),
    Help,
}

pub struct Tab {
    pub view: View,
    pub sheet: Sheet,
    pub sort: Sort,
    pub filter: String,
    /// The first row on the screen.
    pub top: usize,
    /// The key of the chosen row. With none the choice stays on top, whichever row is there.
    pub chosen: Option<String>,
    courses: HashMap<String, Vec<Course>>,
}

#[derive(Clone, Copy)]
pub struct Sort {
    pub column: usize,
    pub descending: bool,
}

impl Sort {
    /// Names start from the first and figures from the highest.
    fn by(view: View, column: usize) -> Self {
        let kind = view.columns()[column].kind;
        Self { column, descending: !matches!(kind, Kind::Name | Kind::Word) }
    }
}

impl Tab {
    fn new(view: View) -> Self {
        Self {
            view,
            sheet: Sheet::default(),
            sort: Sort::by(view, view.first_sorted_by()),
            filter: String::new(),
            top: 0,
            chosen: None,
            courses: HashMap::new(),
        }
    }

    /// Adds the sheet's values to the charts. A row that has gone takes its past with it.
    pub fn chart(&mut self) {
        let mut earlier = std::mem::take(&mut self.courses);
        for row in &self.sheet.rows {
            let mut courses = earlier.remove(&row.key).unwrap_or_default();
            courses.resize_with(row.gauges.len(), Course::new);
            for (course, gauge) in courses.iter_mut().zip(&row.gauges) {
                course.push_front(gauge.value);
                course.truncate(HISTORY);
            }
            self.courses.insert(row.key.clone(), courses);
        }
    }

    /// Of one of the row's gauges.
    pub fn course(&self, row: &Row, gauge: usize) -> Course {
        let Gauge { past, value, .. } = &row.gauges[gauge];
        let seen = || self.courses.get(&row.key)?.get(gauge);
        past.as_ref().or_else(seen).cloned().unwrap_or_else(|| [*value].into())
    }

    /// The rows that pass the filter, in order.
    pub fn rows(&self) -> Vec<&Row> {
        let Sort { column, descending } = self.sort;
        let mut rows = Vec::from_iter(
            self.sheet
                .rows
                .iter()
                .filter(|row| self.view.is_of_links() || row.matches(&self.filter)),
        );
        rows.sort_by(|a, b| a.cells[column].order(&b.cells[column], descending));
        rows
    }

    /// Where the chosen row is among `rows`; `None` if it has gone.
    pub fn place(&self, rows: &[&Row]) -> Option<usize> {
        rows.iter().position(|row| self.chosen.as_ref().is_none_or(|key| *key == row.key))
    }

    fn step(&mut self, by: isize) {
        let rows = self.rows();
        let place = self.place(&rows).unwrap_or(0).saturating_add_signed(by);
        self.chosen = rows.get(place).or(rows.last()).map(|row| row.key.clone());
    }

    fn sort_by_next(&mut self, by: isize) {
        let columns = self.view.columns().len() as isize;
        self.sort =
            Sort::by(self.view, (self.sort.column as isize + by).rem_euclid(columns) as usize);
        self.chosen = None;
    }
}

/// What a key asks of the program, beyond a change on the screen.
#[derive(PartialEq, Eq)]
pub enum Request {
    Quit,
    Signal(i32),
    Redraw,
}

impl App {
    pub fn new(view: View) -> Self {
        Self { tabs: View::ALL.map(Tab::new), view, mode: Mode::List, page: 1 }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Request> {
        match (key.code, self.mode) {
            (KeyCode::Char(letter), _) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return match letter {
                    'c' => Some(Request::Quit),
                    'z' => Some(Request::Signal(signal_hook::consts::SIGTSTP)),
                    'l' => Some(Request::Redraw),
                    // What some terminals send for Backspace.
                    'h' => self.press(KeyCode::Backspace.into()),
                    _ => None,
                };
            }
            (code, Mode::Filter) => self.edit_filter(code),
            (_, Mode::Help) => self.mode = Mode::List,
            (KeyCode::Char('q'), _) => return Some(Request::Quit),
            (KeyCode::Char('?' | 'h') | KeyCode::F(1), _) => self.mode = Mode::Help,
            (KeyCode::Char(digit @ '1'..='5'), _) => self.show(digit as usize - '1' as usize),
            (KeyCode::Tab, _) => self.show(self.view as usize + 1),
            (KeyCode::BackTab, _) => self.show(self.view as usize + View::ALL.len() - 1),
            (KeyCode::Esc | KeyCode::Enter | KeyCode::Backspace, Mode::Open(_)) => {
                self.mode = Mode::List
            }
            (code, Mode::Open(scroll)) => {
                self.mode =
                    Mode::Open(scroll.saturating_add_signed(self.distance(code).unwrap_or(0)));
            }
            (code, Mode::List) => self.work_list(code),
        }
        None
    }

    fn show(&mut self, place: usize) {
        (self.view, self.mode) = (View::ALL[place % View::ALL.len()], Mode::List);
    }

    fn distance(&self, code: KeyCode) -> Option<isize> {
        Some(match code {
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -(self.page as isize),
            KeyCode::PageDown => self.page as isize,
            KeyCode::Home | KeyCode::Char('g') => isize::MIN,
            KeyCode::End | KeyCode::Char('G') => isize::MAX,
            _ => return None,
        })
    }

    fn work_list(&mut self, code: KeyCode) {
        let (distance, tab) = (self.distance(code), &mut self.tabs[self.view as usize]);
        match code {
            KeyCode::Right | KeyCode::Char('s' | '>') => tab.sort_by_next(1),
            KeyCode::Left | KeyCode::Char('<') => tab.sort_by_next(-1),
            KeyCode::Char('r') => (tab.sort.descending, tab.chosen) = (!tab.sort.descending, None),
            KeyCode::Char('/') => self.mode = Mode::Filter,
            KeyCode::Esc => (tab.filter, tab.chosen) = (String::new(), None),
            KeyCode::Enter if !tab.rows().is_empty() => {
                tab.step(0);
                self.mode = Mode::Open(0);
            }
            _ => distance.into_iter().for_each(|by| tab.step(by)),
        }
    }

    fn edit_filter(&mut self, code: KeyCode) {
        let tab = &mut self.tabs[self.view as usize];
        tab.chosen = None;
        match code {
            KeyCode::Char(letter) if tab.filter.len() < LONGEST_FILTER => tab.filter.push(letter),
            KeyCode::Backspace => drop(tab.filter.pop()),
            KeyCode::Enter => self.mode = Mode::List,
            KeyCode::Esc => (tab.filter, self.mode) = (String::new(), Mode::List),
            _ => {}
        }
    }
}
