//! What `fabric enforce`, `fabric undo` and `port` share: a plan first, and writes only on request.

mod findings;
mod journal_file;
mod report;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use fabric::Detail;
use fabric::change::{ApplyOptions, Journal, LinkChange, Outcome, Plan, Witness};
use mad::Client;
use model::Fabric;
use model::fabric::LinkPolicy;
use model::text::shell_word;

use self::journal_file::JournalFile;
use self::report::Report;
use crate::output::{FailOn, Output, seconds};
use crate::subnet::Access;

const STATE: &str = "/var/lib/ibscope";

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Make the changes. Without this, only the plan is shown
    #[arg(long)]
    pub apply: bool,
    /// Also take down this machine's own link, the only link between switches, or links that no
    /// subnet manager would bring back
    #[arg(long)]
    force: bool,
    /// Take down at most this many links at a time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    batch: u8,
    /// Give a link this long to come back
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    wait: Duration,
    /// Keep the undo journal in this folder
    #[arg(long, value_name = "DIR", default_value = STATE)]
    state: PathBuf,
    /// Work on a simulated cluster with planted faults, which is forgotten at exit
    #[arg(long)]
    pub demo: bool,
    #[command(flatten)]
    pub output: Output,
    #[command(flatten)]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub access: Access,
}

impl Options {
    /// Shows the plan that `planner` makes, and carries it out if asked to. `manager` is what the
    /// subnet manager is taken to write.
    pub fn run(
        &self,
        manager: LinkPolicy,
        planner: impl FnOnce(&Fabric, ApplyOptions) -> Result<Plan>,
    ) -> Result<ExitCode> {
        let mut client = self.access.connect_unless_demo(self.demo)?;
        let mut session = self.session(manager)?;
        let fabric = self.discover(&mut client)?;
        let plan = planner(&fabric, self.care())?;
        if self.apply && !plan.batches.is_empty() {
            let journal = session.file.read()?;
            fabric::change::apply(&mut client, &fabric, &plan, self.care(), journal, &mut session)?;
        } else {
            session.starting(&fabric, &plan);
        }
        let can_be_undone = self.apply && !self.demo && !session.file.read()?.is_empty();
        session.end(can_be_undone.then(|| self.undo_command()))
    }

    pub fn undo(&self) -> Result<ExitCode> {
        let mut session = self.session(LinkPolicy::default())?;
        let mut journal = session.file.read()?;
        if journal.is_empty() && !self.demo {
            self.output.show(&session.report, |page| page.paragraph("Nothing to undo."))?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut client = self.access.connect_unless_demo(self.demo)?;
        if self.demo {
            journal = demo::subnet::hold_a_link_back(&mut client)?;
        }
        let fabric = self.discover(&mut client)?;
        if self.apply {
            let left =
                fabric::change::undo(&mut client, fabric, self.care(), journal, &mut session)?;
            session.report.is_unfinished = !left.is_empty();
            session.report.add(findings::not_restored(left.entries(), &session.file.path));
        } else {
            session.starting(&fabric, &Plan::undo(&fabric, &journal, self.care()));
            session.report.add(findings::not_restored(journal.unseen(&fabric), &session.file.path));
        }
        session.end(None)
    }

    fn care(&self) -> ApplyOptions {
        ApplyOptions { batch: self.batch.into(), wait: self.wait, force: self.force }
    }

    fn session(&self, manager: LinkPolicy) -> Result<Session<'_>> {
        let file = match (self.demo, self.apply) {
            (true, _) => JournalFile::nowhere(),
            (false, true) => JournalFile::locked(&self.state)?,
            (false, false) => JournalFile::in_folder(&self.state),
        };
        let report = Report::new(self.demo, self.apply);
        Ok(Session { options: self, manager, file, report, findings_shown: 0 })
    }

    fn discover(&self, client: &mut Client) -> Result<Fabric> {
        let mut fabric = fabric::discover(client, Detail::Masks)?.fabric;
        // This ends the progress line, which would run into the plan.
        client.watch(|_| {});
        self.access.name_nodes(&mut fabric)?;
        Ok(fabric)
    }

    fn undo_command(&self) -> String {
        let state = (self.state.as_os_str() != STATE)
            .then(|| format!(" --state {}", shell_word(&self.state.to_string_lossy())));
        format!(
            "ibscope fabric undo{}{} --apply",
            self.access.port_flags(),
            state.unwrap_or_default()
        )
    }
}

struct Session<'a> {
    options: &'a Options,
    manager: LinkPolicy,
    file: JournalFile,
    report: Report,
    findings_shown: usize,
}

/// Output that cannot be written must not stop a link half way; [`Session::end`] reports it.
impl Witness for Session<'_> {
    fn save(&mut self, journal: &Journal) -> std::io::Result<()> {
        self.file.save(journal)
    }

    fn starting(&mut self, fabric: &Fabric, plan: &Plan) {
        let first = self.report.changes.len();
        self.report.plan(fabric, plan);
        self.report.add(findings::about_plan(fabric, plan, &self.manager, self.options));
        let _ = self.options.output.meanwhile(|page| {
            text::plan(page, &self.report, first, self.findings_shown);
        });
        self.findings_shown = self.report.judgement.findings.len();
    }

    fn finished(&mut self, change: &LinkChange, outcome: Outcome) {
        let row = self.report.finish(change, outcome);
        let _ = self.options.output.meanwhile(|page| text::outcome(page, row));
    }
}

impl Session<'_> {
    fn end(mut self, undo_command: Option<String>) -> Result<ExitCode> {
        self.report.add(findings::about_outcomes(&self.report.changes));
        let report = &self.report;
        self.options.output.show(report, |page| {
            text::ending(page, report, self.findings_shown, undo_command.as_deref());
        })?;
        if let Some(failed) = report.changes.iter().find(|row| row.has_failed()) {
            bail!("stopped at {}.", failed.link);
        }
        ensure!(!report.is_unfinished, "not every port was restored.");
        ensure!(
            !(report.applied && report.changes.is_empty() && report.left_out > 0),
            "nothing was changed."
        );
        Ok(self.options.fail_on.status(&report.judgement.findings))
    }
}
