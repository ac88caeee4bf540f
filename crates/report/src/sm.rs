//! `sm`, and `console sm status`.

use checks::{Finding, Judgement};
use model::text::{count, listed};
use render::{Page, style};
use schema::sm::{Report, State, Status, Tables};
use sm::Outcome;

const MAX_SWEEPS: usize = 10;

pub struct SmReport {
    pub json: Report,
    pub findings: Vec<Finding>,
}

impl SmReport {
    pub fn of(outcome: Outcome, applied: bool, simulated: bool, ignored_keys: Vec<String>) -> Self {
        let judgement = Judgement { findings: outcome.findings(), not_checked: Vec::new() };
        let Outcome { state, fabric, managers, changes, losses, needs_force, .. } = outcome;
        let ports =
            fabric.ports().filter(|(id, it)| it.peer.is_some() && !fabric[id.node].is_switch());
        let json = Report {
            simulated,
            applied,
            state,
            switches: fabric.nodes.iter().filter(|node| node.is_switch()).count(),
            hosts: ports.count(),
            managers,
            changes,
            losses,
            needs_force,
            ignored_keys,
            judgement: (&judgement).into(),
        };
        Self { json, findings: judgement.findings }
    }

    pub fn write(&self, page: &mut Page) {
        let report = &self.json;
        let size =
            format!("{} and {}", count(report.switches, "switch"), count(report.hosts, "host"));
        if report.applied {
            page.verdict(&self.findings, &format!("The subnet is up, with {size}"));
        } else {
            page.styled(style::STRONG, &format!("A dry run on {size}: nothing was changed."));
        }
        if report.simulated {
            page.styled(
                style::FAINT,
                "This is a simulated cluster that has just been switched on.",
            );
        }
        page.paragraph(render::words::MANAGER_UNTRIED);
        page.findings(&self.findings);
        if report.applied {
            page.heading("What was changed");
        } else {
            self.write_managers(page);
            page.heading("What it would change as master");
        }
        self.write_changes(page);
        list(page, "What the fabric would lose", &report.losses);
        list(page, "Why --apply needs --force", &report.needs_force);
        if !report.ignored_keys.is_empty() {
            page.heading("Keys of opensm.conf that are not honoured");
            page.paragraph(&listed(&report.ignored_keys, usize::MAX));
        }
        page.gap();
        page.paragraph(match report.applied {
            true => {
                "No manager runs now: a port that comes up stays in Initialize, and there is no SA."
            }
            false => "`ibscope sm --apply` runs the manager.",
        });
    }

    fn write_managers(&self, page: &mut Page) {
        let Report { managers, state, .. } = &self.json;
        page.heading("Subnet managers");
        for manager in managers {
            page.hanging((style::PLAIN, "  "), &[(style::PLAIN, &manager.sentence())]);
        }
        let master = managers.iter().find(|it| it.state == Some(State::Master));
        let outlook = match (master, state) {
            (None, State::Master) => "No other is master, so this one would be.",
            (Some(_), State::Master) => {
                "This one outranks the master, and would be handed the subnet."
            }
            _ => "This one would stand by, and take over if the master stops.",
        };
        page.hanging((style::PLAIN, "  "), &[(style::PLAIN, outlook)]);
    }

    fn write_changes(&self, page: &mut Page) {
        let changes = &self.json.changes;
        let entries = format!(
            "{}, in {}",
            count(changes.table_entries, "route"),
            count(changes.table_blocks, "block")
        );
        let tables = match changes.tables {
            Some(Tables::Kept) => "kept, since they are sound".into(),
            Some(how) => format!("{how}: {entries}"),
            None => "none".into(),
        };
        let ports = |number| if number == 0 { "none".into() } else { count(number, "port") };
        for (what, how) in [
            ("New LIDs", ports(changes.lids_given)),
            ("Moved LIDs", ports(changes.lids_moved)),
            ("Forwarding tables", tables),
            ("Partitions", ports(changes.p_key_tables)),
            (
                "QoS",
                if changes.qos_tables == 0 {
                    "none".into()
                } else {
                    count(changes.qos_tables, "table")
                },
            ),
            ("Enabled masks", ports(changes.masks)),
            ("Other settings", ports(changes.port_settings)),
            ("Made Active", ports(changes.ports_activated)),
        ] {
            page.hanging((style::FAINT, &format!("  {what:19}")), &[(style::PLAIN, &how)]);
        }
    }
}

fn list(page: &mut Page, title: &str, sentences: &[String]) {
    if !sentences.is_empty() {
        page.heading(title);
    }
    for sentence in sentences {
        page.hanging((style::PLAIN, "  - "), &[(style::PLAIN, sentence)]);
    }
}

pub fn write_status(page: &mut Page, status: &Status, findings: &[Finding]) {
    for (label, text) in render::manager::facts(status) {
        page.hanging((style::FAINT, &format!("{label:18}")), &[(style::PLAIN, &text)]);
    }
    page.findings(findings);
    if !status.sweeps.is_empty() {
        page.heading("The latest sweeps that found or changed something");
    }
    for sweep in status.sweeps.iter().take(MAX_SWEEPS) {
        page.hanging(
            (style::FAINT, &format!("  {:.0} ", sweep.at)),
            &[(style::PLAIN, &sweep.sentence())],
        );
    }
}
