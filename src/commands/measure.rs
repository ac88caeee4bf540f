//! `measure`: runs perftest between hosts, and explains the result.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use host::output::{Format, OutputFile};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use measure::{Hosts, Launcher, Live, Options, Progress, Simulated};
use model::survey::TestedPort;
use model::{PortNum, Snapshot};
use report::measure::{Measured, write_plan};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::output::{FailOn, Output};
use crate::output_file;
use crate::source::read_files;

/// Run perftest between hosts, and explain the result
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Names or node sets, such as node[01-16]. localhost needs no launcher. Inside a Slurm
    /// allocation, its hosts are the default
    #[arg(value_name = "HOSTS")]
    hosts: Vec<String>,

    /// Run the tests, which load the network. Without this, only the plan is shown
    #[arg(long)]
    apply: bool,

    /// How to reach the hosts [default: srun for an allocation's hosts, otherwise ssh]
    #[arg(long, value_name = "LAUNCHER")]
    #[arg(value_parser = PossibleValuesParser::new(["ssh", "srun"]).map(|it| if it == "ssh" { Launcher::Ssh } else { Launcher::Srun }))]
    via: Option<Launcher>,

    /// Between two hosts, also test read, send and a sweep of message sizes
    #[arg(long)]
    all: bool,

    /// Use the memory of the GPU that is nearest to each adapter, where perftest can
    #[arg(long)]
    gpu: bool,

    /// A snapshot with a fabric, or the output of ibnetdiscover. Hosts are then paired within a
    /// leaf first, and then across leaves
    #[arg(long, value_name = "FILE")]
    topology: Option<PathBuf>,

    /// Only these adapters, such as mlx5_0,mlx5_1 [default: all that have an active port]
    #[arg(short = 'C', long = "ca", alias = "device", value_name = "NAME", value_delimiter = ',')]
    devices: Vec<String>,

    /// Only this port of each adapter
    #[arg(short = 'P', long = "ca-port", value_name = "PORT")]
    port: Option<u8>,

    /// The size of a message [default: 1048576, or 65536 on a software device]
    #[arg(long, value_name = "BYTES", value_parser = value_parser!(u32).range(1..=1 << 30))]
    size: Option<u32>,

    /// Queue pairs [default: 4, 8 on a bond, or 1 on a software device]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..=16_384))]
    qps: Option<u32>,

    /// How long each test sends
    #[arg(long, value_name = "SECONDS", default_value_t = Options::default().seconds)]
    #[arg(value_parser = value_parser!(u64).range(1..=3600))]
    duration: u64,

    /// How long to wait for a host, and how much longer than --duration a command may take
    #[arg(long, value_name = "SECONDS", default_value_t = Options::default().timeout)]
    #[arg(value_parser = value_parser!(u64).range(1..=3600))]
    timeout: u64,

    /// The most connections at once. Half as many pairs run at once
    #[arg(long, value_name = "COUNT", default_value_t = Options::default().fanout as u16)]
    #[arg(value_parser = value_parser!(u16).range(2..=256))]
    fanout: u16,

    /// Among many hosts, how far below the usual result a port may be
    #[arg(long, value_name = "PERCENT", default_value_t = (Options::default().tolerance * 100.0) as u8)]
    #[arg(value_parser = value_parser!(u8).range(1..=90))]
    tolerance: u8,

    /// Save the hosts and the results, for `check` and `compare` to read
    #[arg(short = 'o', long = "output", value_name = "FILE", value_parser = output_file::of(Format::Any))]
    file: Option<OutputFile>,

    /// Also write the report as one self-contained page. It replaces only an HTML file
    #[arg(long, value_name = "FILE", value_parser = output_file::of(Format::Html))]
    html: Option<OutputFile>,

    /// Measure a simulated cluster with planted faults, of the hosts node[01-08]
    #[arg(long, conflicts_with_all = ["via", "topology"])]
    demo: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,

    /// More arguments for both ends of every test, such as --tclass=106
    #[arg(last = true, value_name = "PERFTEST")]
    perftest: Vec<String>,
}

const EXAMPLES: &str = "\
Examples:
  ibscope measure node01 node02 --apply
  ibscope measure 'node[001-128]' --topology fabric.txt --apply -o run.json
  salloc -N 16 --exclusive ibscope measure --gpu --apply";

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (hosts, options) = self.choices()?;
        let topology = self.topology.as_ref().map(|file| {
            let fabric = read_files(std::slice::from_ref(file))?.fabric;
            fabric.context("--topology takes a fabric, such as the output of ibnetdiscover")
        });
        let topology = topology.transpose()?;
        if !self.apply {
            let plan = measure::plan(&hosts, &options);
            self.output.show(&plan, |page| write_plan(page, &plan))?;
            return Ok(ExitCode::SUCCESS);
        }
        let files = [&self.file, &self.html].into_iter().flatten();
        let prints_file = files.clone().any(OutputFile::is_dash);
        ensure!(!(prints_file && self.output.is_json()), "--json cannot be used with - for a file");
        // A long run must not end with nowhere to save it.
        for path in files.map(OutputFile::path).filter(|path| !path.exists()) {
            let has_folder = std::path::absolute(path)?.parent().is_some_and(|it| it.is_dir());
            ensure!(has_folder, "cannot write {}: its folder does not exist", path.display());
        }

        let snapshot = if self.demo {
            simulate(&hosts, &options)?
        } else {
            let interrupted = Arc::<AtomicBool>::default();
            for signal in [SIGINT, SIGTERM] {
                signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
                signal_hook::flag::register(signal, interrupted.clone())?;
            }
            let live = Live::new(&hosts, &options, &interrupted);
            let snapshot = measure::run(&live, &hosts, topology.as_ref(), &options, &Bar::new())?;
            Snapshot { taken_at: Some(jiff::Timestamp::now()), ..snapshot }
        };

        // The report is printed even if the file cannot be written, and the other way round.
        let saved = self.file.as_ref().map(|it| it.save(&import::snapshot::write(&snapshot)));
        let measured = Measured::of(&snapshot)?;
        if !prints_file {
            self.output.show(&measured.json(), |page| measured.write(page))?;
        }
        if let Some(file) = &self.html {
            let page = html::report(&snapshot, &measured.report, measured.healthy());
            file.save(page.into_string().as_bytes())?;
        }
        saved.transpose()?;
        ensure!(
            !snapshot.surveys[0].interrupted,
            "interrupted; the report has what had been measured."
        );
        Ok(self.fail_on.status(&measured.report.judgement.findings))
    }

    fn choices(&self) -> Result<(Hosts, Options)> {
        let (sets, launcher) = match std::env::var("SLURM_JOB_NODELIST") {
            _ if !self.hosts.is_empty() => (self.hosts.clone(), Launcher::Ssh),
            _ if self.demo => (vec!["node[01-08]".into()], Launcher::Ssh),
            Ok(allocated) => (vec![allocated], Launcher::Srun),
            Err(_) => {
                anyhow::bail!("name the hosts to measure, or run this inside a Slurm allocation")
            }
        };
        let hosts = Hosts::parse(&sets)?;
        ensure!(!(self.all && hosts.is_fleet()), "--all is for two hosts");
        let options = Options {
            launcher: self.via.unwrap_or(launcher),
            all: self.all,
            gpu: self.gpu,
            devices: self.devices.clone(),
            port: self.port.map(PortNum),
            message_bytes: self.size,
            queue_pairs: self.qps,
            seconds: self.duration,
            timeout: self.timeout,
            fanout: self.fanout.into(),
            tolerance: f64::from(self.tolerance) / 100.0,
            perftest_arguments: self.perftest.clone(),
        };
        Ok((hosts, options))
    }
}

/// Each test gives nearly the lower of its two ceilings.
fn simulate(hosts: &Hosts, options: &Options) -> Result<Snapshot> {
    let demo = demo::snapshot()?;
    let rate =
        |from: &TestedPort, to: &TestedPort| Some(from.ceiling_gbps?.min(to.ceiling_gbps?) * 0.985);
    let cluster = Simulated::new(&demo.hosts, hosts, options, rate);
    Ok(Snapshot {
        simulated: true,
        ..measure::run(&cluster, hosts, demo.fabric.as_ref(), options, &())?
    })
}

struct Bar(ProgressBar);

impl Bar {
    fn new() -> Self {
        let style = ProgressStyle::with_template("{msg} {bar:30} {pos}/{len} {elapsed}");
        let bar = ProgressBar::no_length().with_style(style.expect("the template is well formed"));
        bar.enable_steady_tick(std::time::Duration::from_millis(500));
        Self(bar.with_finish(ProgressFinish::AndClear))
    }
}

impl Progress for Bar {
    fn stage(&self, name: String, steps: usize) {
        self.0.set_message(name);
        self.0.set_length(steps as u64);
        self.0.set_position(0);
    }

    fn step(&self) {
        self.0.inc(1);
    }
}
