//! What `fabric enforce`, `fabric undo` and `port` share: a plan first, and writes only on request.

mod printer;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use changes::{JournalFile, Report};
use fabric::Detail;
use fabric::change::{ApplyOptions, Ending, Journal, JournalStore, Outcome, Plan, Progress};
use mad::Client;
use model::Fabric;
use model::fabric::LinkPolicy;
use model::text::shell_word;

use self::printer::Printer;
use super::Intent;
use crate::output::{FailOn, Output, seconds};
use crate::subnet::Access;

const STATE: &str = "/var/lib/ibscope";

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Make the changes. Without this, only the plan is shown
    #[arg(long)]
    pub apply: bool,
    /// Also take down the link of this machine or of the subnet manager, the only link between
    /// switches, or links that no subnet manager would bring back; and undo ports that were recabled
    #[arg(long)]
    force: bool,
    /// Take down at most this many links at a time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    batch: u8,
    /// Give a link this long to come back, and the subnet manager to end its sweep
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    wait: Duration,
    /// Keep the undo journal in this folder
    #[arg(long, value_name = "DIR", default_value = STATE)]
    pub state: PathBuf,
    #[command(flatten)]
    pub intent: Intent,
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
    /// Shows the plan that `planner` makes, and carries it out if asked to. `planner` is given the
    /// policy of `--opensm-conf`.
    pub fn run(
        mut self,
        planner: impl FnOnce(&Fabric, Option<LinkPolicy>, ApplyOptions) -> Result<Plan>,
    ) -> Result<ExitCode> {
        let policy = self.intent.policy_for_changes(&mut self.access)?;
        let mut client = self.access.connect_unless_demo(self.demo)?;
        let mut store = self.store()?;
        let mut printer = self.printer(policy);
        let fabric = self.discover(&mut client, &mut printer)?;
        let options = self.apply_options();
        let plan = planner(&fabric, policy, options)?;
        if self.apply && !plan.batches.is_empty() {
            printer.catch_interrupts()?;
            let (client, store) = (&mut *client, &mut *store);
            let ending =
                fabric::change::apply(client, &fabric, &plan, options, store, &mut printer)?;
            printer.report.end(ending);
        } else {
            printer.starting(&fabric, &plan);
        }
        let can_be_undone = self.apply && !self.demo && !store.load()?.is_empty();
        let report = printer.end(can_be_undone.then(|| self.undo_command()))?;
        self.status(&report, true)
    }

    pub fn undo(mut self) -> Result<ExitCode> {
        let policy = self.intent.policy_for_changes(&mut self.access)?;
        // The usual folder is missing until the first change. Any other was probably mistyped.
        let has_folder = self.demo || self.state.try_exists()?;
        ensure!(
            has_folder || self.state.as_os_str() == STATE,
            "the folder {} does not exist. Give the --state that the changes were made with.",
            self.state.display()
        );
        let mut store = if has_folder { self.store()? } else { Box::new(Journal::default()) };
        let mut printer = self.printer(policy);
        if store.load()?.is_empty() && !self.demo {
            self.output.show(&printer.report.json(), |page| page.paragraph("Nothing to undo."))?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut client = self.access.connect_unless_demo(self.demo)?;
        if self.demo {
            store.save(&demo::subnet::hold_a_link_back(&mut client)?)?;
        }
        let journal = store.load()?;
        printer.report.journal = journal.clone();
        let fabric = self.discover(&mut client, &mut printer)?;
        let options = self.apply_options();
        let file = (!self.demo).then(|| JournalFile::path_in(&self.state));
        let mut is_complete = true;
        if self.apply {
            printer.catch_interrupts()?;
            let ending =
                fabric::change::undo(&mut client, fabric, options, &mut *store, &mut printer)?;
            printer.report.end(ending);
            let left = store.load()?;
            printer.report.add_not_restored(left.entries(), file.as_deref());
            is_complete = left.is_empty();
        } else {
            printer.starting(&fabric, &Plan::undo(&fabric, &journal, options));
            printer.report.add_not_restored(journal.unseen(&fabric), file.as_deref());
        }
        self.status(&printer.end(None)?, is_complete)
    }

    fn apply_options(&self) -> ApplyOptions {
        let date = Some(jiff::Timestamp::now());
        ApplyOptions { batch: self.batch.into(), wait: self.wait, force: self.force, date }
    }

    fn store(&self) -> Result<Box<dyn JournalStore>> {
        Ok(match (self.demo, self.apply) {
            (true, _) => Box::new(Journal::default()),
            (false, true) => Box::new(JournalFile::locked(&self.state)?),
            (false, false) => Box::new(JournalFile::in_folder(&self.state)),
        })
    }

    fn printer(&self, policy: Option<LinkPolicy>) -> Printer<'_> {
        let mut report = Report::default();
        (report.simulated, report.applied, report.forced) = (self.demo, self.apply, self.force);
        report.manager_policy = policy.unwrap_or(LinkPolicy::OPENSM_DEFAULT);
        Printer::new(&self.output, report)
    }

    fn discover(&self, client: &mut Client, printer: &mut Printer) -> Result<Fabric> {
        let mut fabric = fabric::discover(client, Detail::Masks)?.fabric;
        printer.report.local_port = client.port_name.as_deref().map(Into::into);
        // This ends the progress line, which would run into the plan.
        client.watch(|_| {});
        self.access.name_nodes(&mut fabric)?;
        printer.report.judgement.not_checked = report::discover::gaps(&fabric);
        Ok(fabric)
    }

    fn status(&self, report: &Report, is_complete: bool) -> Result<ExitCode> {
        if let Some(row) = report.first_failure()
            && let Some(Outcome::Failed(error)) = row.outcome
        {
            bail!("{} {error}.", row.link);
        }
        ensure!(report.ending != Some(Ending::Interrupted), "interrupted.");
        ensure!(is_complete, "not every port was restored.");
        let is_all_refused = report.rows.is_empty() && report.left_out > 0;
        ensure!(!(self.apply && is_all_refused), "nothing was changed.");
        Ok(self.fail_on.status(&report.judgement.findings))
    }

    fn undo_command(&self) -> String {
        let flag =
            |name, path: &PathBuf| format!(" {name} {}", shell_word(&path.to_string_lossy()));
        let state = (self.state.as_os_str() != STATE).then(|| flag("--state", &self.state));
        let conf = self.intent.opensm_conf.as_ref().map(|file| flag("--opensm-conf", file));
        let flags = String::from_iter(conf.into_iter().chain(state));
        format!("ibscope fabric undo{}{flags} --apply", self.access.port_flags())
    }
}
