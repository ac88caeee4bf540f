//! `check`: the main job.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use checks::Report;
use host::output::{Format, OutputFile};
use model::host::Measurement;
use model::{Gap, Gbps, Host, Snapshot};

use crate::gather::{Gather, require_rdma};
use crate::output::{FailOn, Output};
use crate::output_file;
use render::Page;

/// Say why RDMA is slow: ranked findings for the host and the fabric
#[derive(clap::Args)]
pub struct Args {
    /// Judge this measured rate against the ceiling, such as 1336MiB/s or 92Gb/s. Among several
    /// adapters, -C names the one that was measured
    #[arg(long, value_name = "RATE")]
    measured: Option<Gbps>,

    /// Also write the report as one self-contained page, to attach to a ticket. It replaces only
    /// an HTML file. With -, the page is printed instead of the text
    #[arg(long, value_name = "FILE", value_parser = output_file::of(Format::Html))]
    html: Option<OutputFile>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,

    #[command(flatten)]
    gather: Gather,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let prints_html = self.html.as_ref().is_some_and(OutputFile::is_dash);
        ensure!(!(prints_html && self.output.is_json()), "--json cannot be used with --html -");
        let mut snapshot = self.gather.read()?;
        require_rdma(&snapshot, &self.gather.source)?;
        if let Some(rate) = self.measured {
            add_measurement(&mut snapshot, rate, self.gather.access.adapter())?;
        }

        let mut report = Report::of(&snapshot);
        let has_facts = |host: &Host| host.interrupts.is_some() || !host.devices.is_empty();
        let has_ceiling = report.adapters.iter().any(|adapter| adapter.ceiling.range().is_some());
        let has_facts =
            has_ceiling || snapshot.fabric.is_some() || snapshot.hosts.iter().any(has_facts);
        let healthy = render::words::healthy(&report, has_facts);
        if snapshot.fabric.is_none() {
            report.judgement.not_checked.push(Gap::new(
                "The fabric",
                "it is queried only on request",
                "Run `sudo ibscope check --fabric` on one InfiniBand host.",
            ));
        }
        if !prints_html {
            self.output.show(&report, |page| show(page, &report, healthy))?;
        }
        if let Some(file) = &self.html {
            file.save(html::report(&snapshot, &report, healthy).into_string().as_bytes())?;
        }
        Ok(self.fail_on.status(&report.judgement.findings))
    }
}

fn add_measurement(snapshot: &mut Snapshot, rate: Gbps, adapter: Option<&str>) -> Result<()> {
    let hosts = snapshot.host_count();
    let host = snapshot.hosts.first_mut().filter(|_| hosts == 1);
    let host =
        host.with_context(|| format!("--measured is for one host, and the input holds {hosts}"))?;
    host.measurements =
        vec![Measurement { rate, device: adapter.map(Into::into), ..Measurement::default() }];
    Ok(())
}

fn show(page: &mut Page, report: &Report, healthy: &str) {
    page.verdict_on(&report.judgement.findings, healthy, &report.unread);
    page.simulated(report.simulated);
    page.findings(&report.judgement.findings);
    page.adapters(&report.adapters);
    page.not_checked(&report.judgement.not_checked);
    page.not_read(&report.unread);
}
