//! `check`: the main job.

use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, ensure};
use checks::{Expectations, Report};
use host::output::{Format, OutputFile};
use jiff::Timestamp;
use model::host::Measurement;
use model::{Baseline, Gap, Gbps, Host, Snapshot};

use super::console::USUAL_STATE;
use crate::expected::Expected;
use crate::gather::{Gather, require_rdma};
use crate::output::{FailOn, Output, print_bytes};
use crate::output_file;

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
    expected: Expected,

    /// Print one line, and exit as Nagios expects: 0 OK, 1 warning, 2 error, 3 could not check
    #[arg(long, conflicts_with = "json")]
    nagios: bool,

    /// Of the error counters, judge only what has risen since the last run with this flag
    #[arg(long, conflicts_with_all = ["interval", "demo"])]
    since_last: bool,

    /// Where --since-last keeps its last reading
    #[arg(long, value_name = "DIR", default_value = USUAL_STATE)]
    state: PathBuf,

    /// Also write the findings for node_exporter's textfile collector. With -, they are printed
    /// instead of the text
    #[arg(long, value_name = "FILE", value_parser = output_file::of(Format::Metrics))]
    prometheus: Option<OutputFile>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,

    #[command(flatten)]
    gather: Gather,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let prints_file = self.html.iter().chain(&self.prometheus).any(OutputFile::is_dash);
        let flag = if self.html.as_ref().is_some_and(OutputFile::is_dash) {
            "--html"
        } else {
            "--prometheus"
        };
        ensure!(!(prints_file && self.output.is_json()), "--json cannot be used with {flag} -");
        ensure!(!(prints_file && self.nagios), "--nagios cannot be used with {flag} -");
        let judged = self.judge();
        if let Some(file) = &self.prometheus {
            let found =
                judged.as_ref().ok().map(|(snapshot, report)| (report, snapshot.fabric.as_ref()));
            file.save(report::check::prometheus(found, Timestamp::now()).as_bytes())?;
        }
        let (snapshot, mut report) = judged?;

        let has_facts = |host: &Host| {
            host.interrupts.is_some() || !host.devices.is_empty() || host.has_surroundings()
        };
        let has_ceiling = report.adapters.iter().any(|adapter| adapter.ceiling.range().is_some());
        let has_facts = has_ceiling
            || snapshot.fabric.is_some()
            || !snapshot.job.hosts.is_empty()
            || snapshot.hosts.iter().any(has_facts);
        let healthy = render::words::healthy(&report, has_facts);
        if snapshot.fabric.is_none() {
            report.judgement.not_checked.push(Gap::new(
                "The fabric",
                "it is queried only on request",
                "Run `sudo ibscope check --fabric` on one InfiniBand host.",
            ));
        }
        if !prints_file && !self.nagios {
            self.output.show(&report, |page| report::check::write(page, &report, healthy))?;
        }
        if let Some(file) = &self.html {
            file.save(html::report(&snapshot, &report, healthy).into_string().as_bytes())?;
        }
        if self.nagios {
            let (line, status) = report::check::nagios(&report, healthy, self.fail_on.severity());
            return print_bytes(line.as_bytes()).map(|()| status.into());
        }
        Ok(self.fail_on.status(&report.judgement.findings))
    }

    fn judge(&self) -> Result<(Snapshot, Report)> {
        let mut ignores = self.expected.ignores()?;
        ignores.retain(|ignore| !ignore.has_ended(Timestamp::now()));
        // A baseline can take as long to read as the input.
        let (snapshot, baseline) = thread::scope(|scope| {
            let baseline = scope.spawn(|| self.expected.baseline());
            (self.gather.read(), baseline.join().unwrap_or_else(|it| std::panic::resume_unwind(it)))
        });
        let (baseline, mut snapshot) = (baseline?, snapshot?);
        let scope = self.gather.hosts.narrow(&mut snapshot, &baseline)?;
        // A host that has lost its only adapter is a finding, if a baseline says that it had one.
        if baseline.hosts.is_empty() || snapshot.hosts.is_empty() {
            require_rdma(&snapshot, &self.gather.source)?;
        }
        if let Some(rate) = self.measured {
            add_measurement(&mut snapshot, rate, self.gather.access.adapter())?;
        }
        if self.since_last {
            host::keep_rise_since_last(&mut snapshot, &self.state)?;
        }
        let expected =
            Expectations { baseline: baseline.into(), ignores, ..Expectations::default() };
        let report = Report::within(&snapshot, &expected, &scope);
        require_use_of(&expected.baseline, &snapshot, &report)?;
        Ok((snapshot, report))
    }
}

/// A baseline that nothing was held to must not pass for one that holds.
fn require_use_of(baseline: &Baseline, snapshot: &Snapshot, report: &Report) -> Result<()> {
    let is_used = (snapshot.fabric.is_some() && !baseline.plans.is_empty())
        || (!snapshot.hosts.is_empty() && !baseline.hosts.is_empty())
        || report.judgement.findings.iter().any(|finding| finding.id.starts_with("baseline."));
    ensure!(
        is_used || baseline.plans.is_empty(),
        "the baseline is of a fabric, and none was read. Add --fabric, or give a topology."
    );
    ensure!(is_used || baseline.hosts.is_empty(), "the baseline is of a host, and none was read.");
    Ok(())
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
