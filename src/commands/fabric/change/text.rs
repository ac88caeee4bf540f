//! The plan, each link's outcome as it comes, and the ending, for a terminal.

use changes::{Report, Row, date_text};
use enumset::{EnumSet, EnumSetType};
use fabric::change::{Action, Ending, Outcome};
use itertools::Itertools;
use model::text::{count, grouped, listed};

use render::{Page, Table, style};

/// Text shows this many links of a plan; JSON has them all.
const MAX_ROWS: usize = 100;

/// The rows from `first` on, and the findings that have not been `shown`.
pub fn plan(page: &mut Page, report: &Report, first: usize, shown: usize) {
    let rows = &report.rows[first..];
    match (rows.is_empty(), first) {
        (true, _) if report.left_out > 0 => page.styled(style::WARNING, "Nothing can be changed."),
        (true, _) => page.styled(style::GOOD, "Nothing needs to change."),
        (false, 0) => page.styled(style::STRONG, &format!("Plan: {}.", summary(rows))),
        (false, _) => page.styled(style::STRONG, &format!("Then: {}.", summary(rows))),
    }
    page.simulated(report.simulated && first == 0);
    if let Some(port) = report.local_port.as_ref().filter(|_| first == 0) {
        page.paragraph(&format!("This is the subnet of {port}."));
    }
    if !rows.is_empty() {
        let columns = if report.journal.is_empty() { 4 } else { 5 };
        let mut table = Table::new(&[">Batch", "Link", "Masks", "Then", "Changed"][..columns]);
        for row in rows.iter().take(MAX_ROWS) {
            let batch = row.batch.map(|number| number.to_string()).unwrap_or_default();
            let date = Table::cell(row.changed_at().map(date_text));
            let cells = [batch, row.link.clone(), mask_changes(row), action(row), date];
            table.row(cells.into_iter().take(columns));
        }
        page.gap();
        page.table(&table);
    }
    if let hidden @ 1.. = rows.len().saturating_sub(MAX_ROWS) {
        page.paragraph(&format!("  and {} more, which --json lists", grouped(hidden as u64)));
    }
    if !report.hosts_dropped.is_empty() {
        let stays = rows.iter().any(|row| row.change.action == Action::Disable);
        let how = if stays { "will lose the link" } else { "will drop for a moment" };
        page.heading(&format!("{} {how}", count(report.hosts_dropped.len(), "host")));
        page.hanging((style::PLAIN, "  "), &[(style::PLAIN, &report.hosts_dropped.join(", "))]);
    }
    page.findings(&report.judgement.findings[shown..]);
    page.not_checked(&report.judgement.not_checked);
    if report.applied && !rows.is_empty() {
        page.heading("Applying");
    }
}

fn summary(rows: &[Row]) -> String {
    let writes = |row: &&Row| row.change.writes_masks();
    let doing = |action| rows.iter().filter(|row| row.change.action == action).count();
    let parts = [
        ("write the masks of", rows.iter().filter(writes).count(), "link"),
        ("retrain", doing(Action::Retrain), "link"),
        ("bring up", doing(Action::Enable), "port"),
        ("disable", doing(Action::Disable), "port"),
    ];
    let parts = parts.into_iter().filter(|(_, many, _)| *many > 0);
    listed(parts.map(|(verb, many, noun)| format!("{verb} {}", count(many, noun))), 4)
}

/// `-HDR`, with the port if only one end changes so.
fn mask_changes(row: &Row) -> String {
    fn signed<T: EnumSetType + ToString>(from: EnumSet<T>, to: EnumSet<T>) -> Vec<String> {
        let sign = |value| if to.contains(value) { '+' } else { '-' };
        (from ^ to).iter().map(|value| format!("{}{}", sign(value), value.to_string())).collect()
    }
    let each = row.ends.iter().map(|end| {
        let (from, to) = (end.json.enabled, end.json.new_enabled);
        (end, [signed(from.widths, to.widths), signed(from.speeds, to.speeds)].concat().join(" "))
    });
    each.clone().map(|(_, change)| change).all_equal_value().unwrap_or_else(|_| {
        let changed = each.filter(|(_, change)| !change.is_empty());
        changed.map(|(end, change)| format!("{change} at {}", end.label)).join("; ")
    })
}

fn action(row: &Row) -> String {
    let (rate, port) = (Table::cell(row.rate), &row.ends[0].label);
    match (row.change.action, row.change.expected) {
        (Action::WriteMasks, Some(_)) => format!("stays up at {rate}"),
        (Action::WriteMasks, None) => "stays down".into(),
        (Action::Retrain, Some(to)) if Some(to) != row.rate => {
            format!("retrain from {rate} to {to}")
        }
        (Action::Retrain, _) => "retrain".into(),
        (Action::Enable, _) => format!("bring up {port}"),
        (Action::Disable, _) => format!("disable {port}"),
    }
}

pub fn outcome(page: &mut Page, row: &Row) {
    let (tone, what) = match row.outcome {
        Some(Outcome::Done(None)) if row.change.action == Action::Disable => {
            (style::PLAIN, "disabled".into())
        }
        Some(Outcome::Done(None)) => (style::PLAIN, "written".into()),
        Some(Outcome::Done(Some(rate))) => (style::PLAIN, format!("up at {rate}")),
        Some(Outcome::OtherRate(rate)) => {
            (style::WARNING, format!("up, but at {}", Table::cell(rate)))
        }
        Some(Outcome::NotRetrained) => (style::WARNING, "written, and not retrained".into()),
        Some(Outcome::NoLink) => (style::WARNING, "no active link".into()),
        Some(Outcome::Failed(error)) => (style::ERROR, error.to_string()),
        None => return,
    };
    page.hanging(
        (style::PLAIN, "  "),
        &[(style::PLAIN, &row.link), (style::PLAIN, ": "), (tone, &what)],
    );
}

pub fn ending(page: &mut Page, report: &Report, shown: usize, undo_command: Option<&str>) {
    let findings = &report.judgement.findings[shown..];
    if report.rows.is_empty() && findings.is_empty() {
        return;
    }
    page.verbatim("");
    let done = report.rows.iter().filter(|row| matches!(row.outcome, Some(Outcome::Done(_))));
    let (done, all) = (done.count(), report.rows.len());
    if report.applied && all > 0 {
        let tone = if done == all { style::GOOD } else { style::WARNING };
        page.styled(
            tone,
            &format!("{} of {} made as planned.", grouped(done as u64), count(all, "change")),
        );
        if report.ending == Some(Ending::Interrupted) {
            let left = report.rows.iter().filter(|row| row.outcome.is_none()).count();
            let left = count(left, "change");
            page.styled(style::WARNING, &format!("Interrupted, with {left} not started."));
        }
    } else if all > 0 {
        page.styled(style::STRONG, "Nothing was changed. Add --apply to carry this out.");
    }
    page.findings(findings);
    if let Some(command) = undo_command {
        page.heading("To take back all changes since the last undo");
        page.verbatim(&format!("  $ sudo {command}"));
    }
}
