//! `irq show`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use checks::{Judgement, Report};
use itertools::Itertools;
use model::irq::{Adapter, Irq};
use model::text::{count, grouped};
use model::{CpuSet, PciAddress, Snapshot, Text};
use serde::Serialize;

use super::select::{Devices, Hosts, adapters, on_host};
use crate::gather::no_adapter;
use crate::output::{FailOn, Output, seconds};
use render::irqs::{brief, short_name, vector};
use render::{Page, Table, style};

/// List each adapter's IRQs: vector, count, and the CPUs that serve them
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    devices: Devices,

    /// Read the counts twice, this many seconds apart, and show rates
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "files")]
    interval: Option<Duration>,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,

    #[command(flatten)]
    hosts: Hosts,
}

#[derive(Serialize)]
struct Shown<'a> {
    simulated: bool,
    adapters: Vec<AdapterRow<'a>>,
    irqs: Vec<IrqRow<'a>>,
    #[serde(flatten)]
    judgement: Judgement,
}

#[derive(Serialize)]
struct AdapterRow<'a> {
    host: Option<String>,
    name: String,
    pci: Option<PciAddress>,
    driver: Option<&'a Text>,
    numa_node: Option<u32>,
    local_cpus: Option<&'a CpuSet>,
    /// How many the host has online.
    cpus: usize,
    placement: Option<String>,
    #[serde(skip)]
    adapter: &'a Adapter,
}

#[derive(Serialize)]
struct IrqRow<'a> {
    host: Option<String>,
    adapter: String,
    irq: u32,
    name: &'a Text,
    control: bool,
    vector: Option<u32>,
    count: u64,
    per_second: Option<u64>,
    busiest_cpu: Option<u32>,
    allowed_cpus: Option<&'a CpuSet>,
    effective_cpus: Option<&'a CpuSet>,
    pending: bool,
    local: Option<bool>,
}

/// A heading, and the cell of an IRQ where it is known.
type Column<'a> = (&'a str, &'a dyn Fn(&Irq) -> Option<String>);

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let mut snapshot = self.hosts.read_interrupts(&self.devices, self.interval)?;
        for interrupts in snapshot.hosts.iter_mut().flat_map(|host| &mut host.interrupts) {
            interrupts.adapters.retain(|adapter| self.devices.includes(adapter));
        }
        let has_rdma = |host| adapters(host).next().is_some() || !host.devices.is_empty();
        ensure!(snapshot.hosts.iter().any(has_rdma), no_adapter(&self.hosts.source));

        let shown = Shown::of(&snapshot);
        self.output.show(&shown, |page| shown.write(page, &snapshot))?;
        Ok(self.fail_on.status(&shown.judgement.findings))
    }
}

impl<'a> Shown<'a> {
    fn of(snapshot: &'a Snapshot) -> Self {
        let rows = snapshot.named_hosts().flat_map(|(name, host)| {
            let cpus = host.interrupts.as_ref().map_or(0, |all| all.cpus.online.len());
            adapters(host).map(move |adapter| AdapterRow {
                host: name.clone(),
                name: adapter.name(),
                pci: adapter.pci,
                driver: adapter.driver.as_ref(),
                numa_node: adapter.numa_node,
                local_cpus: adapter.local_cpus.as_ref(),
                cpus,
                placement: adapter.placement(),
                adapter,
            })
        });
        let adapters = rows.collect_vec();
        let irqs = adapters.iter().flat_map(AdapterRow::irqs).collect();
        let report = Report::of_hosts(snapshot, |host, _| checks::interrupts::judge_irqs(host));
        Self { simulated: snapshot.simulated, adapters, irqs, judgement: report.judgement }
    }

    fn write(&self, page: &mut Page, snapshot: &Snapshot) {
        if self.irqs.is_empty() {
            page.styled(style::STRONG, "No IRQ belongs to an RDMA adapter.");
            return page.paragraph(
                "Soft-RoCE and Soft-iWARP have none; on the host, --device shows those of the \
                 network interface beneath.",
            );
        }
        page.verdict(&self.judgement.findings, "Nothing wrong in where the IRQs are");
        page.simulated(self.simulated);
        page.findings(&self.judgement.findings);
        if snapshot.hosts.len() > 1 {
            let mut table = Table::new(&["Adapter", "Placement", "Busiest"]);
            for row in &self.adapters {
                let name = on_host(snapshot, row.host.as_deref(), &row.name);
                table.row([name, Table::cell(row.placement.as_ref()), Table::cell(row.busiest())]);
            }
            page.heading("Add --host NAME to see each IRQ");
            page.table(&table);
        } else {
            self.adapters.iter().for_each(|adapter| adapter.write(page));
        }
        page.not_checked(&self.judgement.not_checked);
    }
}

impl<'a> AdapterRow<'a> {
    fn irqs(&self) -> impl Iterator<Item = IrqRow<'a>> {
        self.adapter.irqs.iter().map(|irq| IrqRow {
            host: self.host.clone(),
            adapter: self.name.clone(),
            irq: irq.number,
            name: &irq.name,
            control: irq.control,
            vector: irq.vector,
            count: irq.count,
            per_second: irq.per_second,
            busiest_cpu: irq.busiest.map(|busiest| busiest.cpu),
            allowed_cpus: irq.allowed.as_ref(),
            effective_cpus: irq.effective.as_ref(),
            pending: irq.is_moving(),
            local: self.adapter.is_local(irq),
        })
    }

    /// `IRQ 155, ens1-0, on CPU 18`.
    fn busiest(&self) -> Option<String> {
        let irqs = self.adapter.irqs.iter().filter(|irq| irq.count > 0);
        let irq = irqs.max_by_key(|irq| (irq.per_second, irq.count))?;
        let place = match (irq.cpu(), irq.busiest.map(|busiest| busiest.cpu)) {
            (Some(now), Some(most)) if now != most => format!("most on CPU {most}, now on {now}"),
            (now, most) => format!("on CPU {}", now.or(most)?),
        };
        Some(format!("IRQ {}, {}, {place}", irq.number, short_name(irq)))
    }

    fn write(&self, page: &mut Page) {
        let about = [
            self.pci.map(|pci| pci.to_string()).filter(|pci| *pci != self.name),
            self.driver.map(|driver| format!("driver {driver}")),
            self.numa_node.map(|node| format!("NUMA node {node}")),
        ];
        page.heading(
            &[self.name.clone()].into_iter().chain(about.into_iter().flatten()).join(", "),
        );
        let irqs = &self.adapter.irqs;
        let busiest =
            self.busiest().map(|irq| format!(" The busiest is {irq}.")).unwrap_or_default();
        let (all, cpus) = (count(irqs.len(), "IRQ"), count(self.cpus, "CPU"));
        page.paragraph(&format!("{all} over {cpus}.{busiest}"));

        let columns: [Column; 9] = [
            (">Vector", &|irq| Some(vector(irq))),
            (">IRQ", &|irq| Some(irq.number.to_string())),
            ("Name", &|irq| Some(short_name(irq).into())),
            (">Count", &|irq| Some(grouped(irq.count))),
            (">A second", &|irq| irq.per_second.map(grouped)),
            (">Most on", &|irq| Some(irq.busiest.map_or("-".into(), |b| format!("CPU {}", b.cpu)))),
            ("Allowed", &|irq| irq.allowed.as_ref().map(brief)),
            ("Effective", &|irq| {
                let moving = if irq.is_moving() { ", moving" } else { "" };
                irq.effective.as_ref().map(|cpus| format!("{}{moving}", brief(cpus)))
            }),
            ("NUMA", &|irq| {
                Some(if self.adapter.is_local(irq)? { "local" } else { "remote" }.into())
            }),
        ];
        let known = columns.iter().filter(|(_, cell)| irqs.iter().any(|irq| cell(irq).is_some()));
        let mut table = Table::new(&known.clone().map(|(heading, _)| *heading).collect_vec());
        for irq in irqs {
            table.row(known.clone().map(|(_, cell)| Table::cell(cell(irq))));
        }
        page.table(&table);
        if self.adapter.completion_irqs().all(|irq| irq.vector.is_none()) {
            page.styled(style::FAINT, self.why_no_vectors());
        }
    }

    fn why_no_vectors(&self) -> &'static str {
        match self.driver.map(Text::as_str) {
            Some("bnxt_re" | "hfi1" | "qib") => "This driver does not choose an IRQ by the vector.",
            _ if self.pci.is_none() => {
                "These names do not give the vectors; `ibscope irq show` on the host may find them."
            }
            _ => "Neither these names nor the kernel give the vectors.",
        }
    }
}
