//! `events`.

use jiff::tz::TimeZone;
use model::time::shown;
use render::{Page, style};
use schema::api::{Event, Events};

pub fn write(page: &mut Page, found: &Events, is_folded: bool) {
    if found.events.is_empty() {
        page.paragraph(
            "No event is recorded for that. Only a running `ibscope serve` records any.",
        );
    } else if found.next.is_some() {
        page.styled(style::FAINT, "There are earlier events; --limit or --until gives them.");
    }
    list(page, &found.events, is_folded);
}

/// Takes the newest first, and shows it last. Each has one line, for grep.
pub fn list(page: &mut Page, events: &[Event], is_folded: bool) {
    let zone = TimeZone::system();
    for event in events.iter().rev() {
        let headline = event.headline.as_ref().filter(|_| is_folded);
        let said = headline.map_or_else(|| event.sentence(), ToString::to_string);
        page.verbatim(&format!("{}  {said}", shown(event.at, &zone)));
    }
}
