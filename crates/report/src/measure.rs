//! `measure`: its plan, and what it found.

use anyhow::{Context, Result};
use model::survey::Survey;
use model::text::{count, listed};
use model::{Snapshot, nodeset};
use render::{Page, survey, words};
use schema::measure::{Plan, Report};

use crate::compare::{Compared, Group, Hosts, Named};

/// The plan's text shows this many hosts' shells, and this many pairs.
const MAX_SHELLS: usize = 2;
const MAX_PAIRS: usize = 8;

pub struct Measured<'a> {
    snapshot: &'a Snapshot,
    survey: &'a Survey,
    pub report: checks::Report,
    compared: Option<Compared>,
}

impl<'a> Measured<'a> {
    /// It judges the snapshot alone, so that `check` and `compare` say the same of the saved file.
    pub fn of(snapshot: &'a Snapshot) -> Result<Self> {
        let survey = snapshot.surveys.last().context("nothing was measured")?;
        let compare = || {
            let mut hosts = Hosts::default();
            hosts.add(snapshot.clone(), "measure", "measure", Group::Unsorted);
            Compared::of(hosts.completed(), Named { good: false, bad: false }, "")
        };
        let compared = (!survey.slow_ports.is_empty()).then(compare).transpose()?;
        Ok(Self { snapshot, survey, report: checks::Report::of(snapshot), compared })
    }

    pub fn healthy(&self) -> &'static str {
        words::healthy(&self.report, true)
    }

    pub fn json(&self) -> Report<&checks::Report> {
        Report {
            check: &self.report,
            survey: self.survey.clone(),
            rises: survey::rises(self.survey, self.snapshot),
            comparison: self.compared.as_ref().map(Compared::json),
        }
    }

    pub fn write(&self, page: &mut Page) {
        let judgement = &self.report.judgement;
        page.verdict(&judgement.findings, self.healthy());
        page.simulated(self.report.simulated);
        page.paragraph(&survey::summary(self.survey));
        page.sheets(&survey::sheets(self.survey, self.snapshot));
        page.findings(&judgement.findings);
        page.not_checked(&judgement.not_checked);
        if let Some(compared) = &self.compared {
            page.heading("The slow hosts beside the others");
            compared.write(page);
        }
    }
}

pub fn write_plan(page: &mut Page, plan: &Plan) {
    let hosts = nodeset::fold(plan.hosts.iter().map(|host| &host.name));
    let time = match plan.seconds {
        seconds @ ..120 => format!("{seconds} s"),
        seconds => format!("{} minutes", seconds.div_ceil(60)),
    };
    page.styled(
        render::style::STRONG,
        &format!("This would load the network of {hosts} for about {time} on each rail."),
    );
    page.paragraph("Nothing was started. Add --apply to run it.");

    page.heading("1. Start a shell on each host, and read the host");
    for host in plan.hosts.iter().take(MAX_SHELLS) {
        page.verbatim(&format!("  $ {}", host.shell));
    }
    page.paragraph(&format!(
        "At most {} are open at once. Each lists the RDMA ports in sysfs, and runs `ib_write_bw \
         --version` and `ibscope snapshot`, or else lspci and ibv_devinfo. --json has the script.",
        count(plan.max_connections, "shell")
    ));

    page.heading("2. Test each pair of matching ports");
    for test in &plan.tests {
        page.verbatim(&format!("  {}$ {}", test.server, test.server_command));
        page.verbatim(&format!("  {}$ {}", test.client, test.client_command));
    }
    page.paragraph(&format!(
        "Words in capitals are chosen once the hosts are read. Each command is ended on its own \
         host after {} s at the latest.",
        plan.limit_seconds
    ));
    if plan.max_rounds > 1 {
        let pairs =
            listed(plan.pairs.iter().map(|[one, other]| format!("{one} with {other}")), MAX_PAIRS);
        page.paragraph(&format!(
            "The first round pairs {pairs}; a topology keeps these pairs within a leaf. Slow pairs \
             are tried again with good partners, which takes more time, in at most {} rounds.",
            plan.max_rounds
        ));
    }
    page.heading("3. Read each host again, to see which counters rose");
}
