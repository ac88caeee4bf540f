//! `irq show`.

use checks::{Judgement, Report};
use itertools::Itertools;
use model::irq::{Adapter, Irq};
use model::text::{count, grouped};
use model::{Snapshot, Text};
use render::irqs::{brief, on_host, short_name, vector};
use render::{Page, Table, style};
use schema::Lazy;
use serde::Serialize;

pub struct Irqs<'a> {
    snapshot: &'a Snapshot,
    adapters: Vec<AdapterRow<'a>>,
    pub judgement: Judgement,
}

struct AdapterRow<'a> {
    host: Option<String>,
    name: String,
    /// How many the host has online.
    cpus: usize,
    adapter: &'a Adapter,
}

/// A heading, and the cell of an IRQ where it is known.
type Column<'a> = (&'a str, &'a dyn Fn(&Irq) -> Option<String>);

impl<'a> Irqs<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut adapters = Vec::new();
        for (name, host) in snapshot.named_hosts() {
            let Some(interrupts) = &host.interrupts else { continue };
            adapters.extend(interrupts.adapters.iter().map(|adapter| AdapterRow {
                host: name.clone(),
                name: adapter.name(),
                cpus: interrupts.cpus.online.len(),
                adapter,
            }));
        }
        let report = Report::of_hosts(snapshot, |host, _| checks::interrupts::judge_irqs(host));
        Self { snapshot, adapters, judgement: report.judgement }
    }

    pub fn json(&self) -> impl Serialize {
        schema::irq::Report {
            simulated: self.snapshot.simulated,
            adapters: self.adapters.iter().map(AdapterRow::json).collect(),
            irqs: Lazy(|| self.adapters.iter().flat_map(AdapterRow::irqs)),
            judgement: (&self.judgement).into(),
        }
    }

    pub fn write(&self, page: &mut Page) {
        let snapshot = self.snapshot;
        if self.adapters.iter().all(|row| row.adapter.irqs.is_empty()) {
            page.styled(style::STRONG, "No IRQ belongs to an RDMA adapter.");
            return page.paragraph(
                "Soft-RoCE and Soft-iWARP have none; on the host, --device shows those of the \
                 network interface beneath.",
            );
        }
        page.verdict(&self.judgement.findings, "Nothing wrong in where the IRQs are");
        page.simulated(snapshot.simulated);
        page.findings(&self.judgement.findings);
        if snapshot.hosts.len() > 1 {
            let mut table = Table::new(&["Adapter", "Placement", "Busiest"]);
            for row in &self.adapters {
                let name = on_host(snapshot, row.host.as_deref(), &row.name);
                table.row([name, Table::cell(row.adapter.placement()), Table::cell(row.busiest())]);
            }
            page.heading("Add --host NAME to see each IRQ");
            page.table(&table);
        } else {
            self.adapters.iter().for_each(|adapter| adapter.write(page));
        }
        page.not_checked(&self.judgement.not_checked);
    }
}

impl AdapterRow<'_> {
    fn json(&self) -> schema::irq::IrqAdapter {
        schema::irq::IrqAdapter {
            host: self.host.clone(),
            name: self.name.clone(),
            pci: self.adapter.pci,
            driver: self.adapter.driver.clone(),
            numa_node: self.adapter.numa_node,
            local_cpus: self.adapter.local_cpus.clone(),
            cpus: self.cpus,
            placement: self.adapter.placement(),
        }
    }

    fn irqs(&self) -> impl Iterator<Item = schema::irq::Irq> {
        self.adapter.irqs.iter().map(|irq| schema::irq::Irq {
            host: self.host.clone(),
            adapter: self.name.clone(),
            irq: irq.number,
            name: irq.name.clone(),
            control: irq.control,
            vector: irq.vector,
            count: irq.count,
            per_second: irq.per_second,
            busiest_cpu: irq.busiest.map(|busiest| busiest.cpu),
            allowed_cpus: irq.allowed.clone(),
            effective_cpus: irq.effective.clone(),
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
            self.adapter.pci.map(|pci| pci.to_string()).filter(|pci| *pci != self.name),
            self.adapter.driver.as_ref().map(|driver| format!("driver {driver}")),
            self.adapter.numa_node.map(|node| format!("NUMA node {node}")),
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
        match self.adapter.driver.as_ref().map(Text::as_str) {
            Some("bnxt_re" | "hfi1" | "qib") => "This driver does not choose an IRQ by the vector.",
            _ if self.adapter.pci.is_none() => {
                "These names do not give the vectors; `ibscope irq show` on the host may find them."
            }
            _ => "Neither these names nor the kernel give the vectors.",
        }
    }
}
