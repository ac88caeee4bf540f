//! `irq plan`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use checks::interrupts::{Plan, would_undo};
use checks::{Judgement, Report};
use itertools::Itertools;
use model::irq::Adapter;
use model::text::{count, shell_word};
use model::{CpuSet, Gap, Host, Snapshot};
use schema::irq::{IrqPlan, PlannedIrq};

use super::select::{Devices, Hosts, adapters, on_host};
use crate::output::{FailOn, Output, print_bytes};
use render::irqs::{brief, short_name, vector};
use render::{Page, Table, style};

/// Show which CPU `irq apply` would give each IRQ. It changes nothing
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plan_args: PlanArgs,

    /// Print a systemd unit that applies this plan at every boot
    #[arg(long, conflicts_with = "json")]
    systemd: bool,

    #[command(flatten)]
    output: Output,

    #[command(flatten)]
    fail_on: FailOn,

    #[command(flatten)]
    hosts: Hosts,
}

/// What `plan` and `apply` are both told.
#[derive(clap::Args)]
#[group(skip)]
pub struct PlanArgs {
    #[command(flatten)]
    pub devices: Devices,

    /// Use these CPUs, such as 0-7,16, and not those of each adapter's NUMA node
    #[arg(long, value_name = "LIST")]
    cpus: Option<CpuSet>,
}

impl PlanArgs {
    pub fn plan<'a>(&self, host: &'a Host) -> Result<Plan<'a>> {
        let cpus = &host.interrupts.as_ref().context("the host's interrupts are not known")?.cpus;
        if let Some(chosen) = &self.cpus {
            let absent = chosen.without(&cpus.online);
            ensure!(!chosen.is_empty(), "--cpus names no CPU");
            ensure!(absent.is_empty(), "CPU {absent} is not online; the host has {}", cpus.online);
        }
        let is_left = |a: &&Adapter| a.has_unknown_driver() && !self.devices.is_named(a);
        let (left, known): (Vec<_>, Vec<_>) = adapters(host).partition(is_left);
        // The others are planned too, so that adapters that are applied one by one keep apart.
        let planned = known.into_iter().filter(|a| self.cpus.is_none() || self.devices.includes(a));
        let mut plan = checks::interrupts::plan(&planned.collect_vec(), cpus, self.cpus.as_ref());
        left.into_iter().for_each(|adapter| plan.leave_alone(adapter));
        plan.adapters.retain(|planned| self.devices.includes(planned.adapter));
        Ok(plan)
    }

    /// The arguments that ask for the same again.
    fn arguments(&self) -> Vec<String> {
        let devices = self.devices.names.iter().map(|name| format!("--device={name}"));
        devices.chain(self.cpus.iter().map(|cpus| format!("--cpus={cpus}"))).collect()
    }
}

pub fn judge(host: &Host, plan: &Plan) -> Judgement {
    let irqs = || plan.irqs().map(|(_, irq, _)| irq);
    Judgement {
        findings: host.interrupts.iter().filter_map(|all| would_undo(all, irqs())).collect(),
        not_checked: plan.adapters.iter().filter_map(|planned| planned.gap.clone()).collect(),
    }
}

/// Why the plans move nothing.
pub fn no_irqs<'a, 'h: 'a>(plans: impl IntoIterator<Item = &'a Plan<'h>>) -> String {
    let mut planned = plans.into_iter().flat_map(|plan| &plan.adapters);
    match planned.find_map(|planned| planned.gap.as_ref()) {
        Some(Gap { what, why, how }) => format!("{what}: {why}. {how}"),
        None => "no RDMA adapter has IRQs here. --device takes any network interface.".into(),
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let snapshot = self.hosts.read_interrupts(&self.plan_args.devices, None)?;
        let plans =
            snapshot.named_hosts().map(|(name, host)| Ok((name, self.plan_args.plan(host)?)));
        let plans: Vec<_> = plans.collect::<Result<_>>()?;
        let rows = plans.iter().flat_map(|(host, plan)| {
            plan.irqs().map(|(adapter, irq, cpu)| PlannedIrq {
                host: host.clone(),
                adapter: adapter.name(),
                irq: irq.number,
                name: irq.name.clone(),
                vector: irq.vector,
                from: irq.allowed.clone(),
                cpu,
            })
        });
        let irqs = rows.collect_vec();
        ensure!(!irqs.is_empty(), no_irqs(plans.iter().map(|(_, plan)| plan)));
        if self.systemd {
            let program = std::env::current_exe().context("cannot tell where ibscope is")?;
            print_bytes(
                host::irq::systemd::unit(&program, &self.plan_args.arguments()).as_bytes(),
            )?;
            return Ok(ExitCode::SUCCESS);
        }

        let report = Report::of_hosts(&snapshot, |host, _| {
            self.plan_args.plan(host).map(|plan| judge(host, &plan)).unwrap_or_default()
        });
        let judgement = report.judgement;
        let json = IrqPlan { simulated: snapshot.simulated, irqs, judgement: (&judgement).into() };
        self.output
            .show(&json, |page| self.write(page, &json.irqs, &judgement, &snapshot, &plans))?;
        Ok(self.fail_on.status(&judgement.findings))
    }

    fn write(
        &self,
        page: &mut Page,
        irqs: &[PlannedIrq],
        judgement: &Judgement,
        snapshot: &Snapshot,
        plans: &[(Option<String>, Plan)],
    ) {
        let is_there =
            |row: &&PlannedIrq| row.from.as_ref().is_some_and(|from| from.iter().eq([row.cpu]));
        let moving = irqs.len() - irqs.iter().filter(is_there).count();
        let all = count(irqs.len(), "IRQ");
        page.styled(
            style::STRONG,
            &format!("The plan moves {moving} of {all}. Nothing was changed."),
        );
        page.simulated(snapshot.simulated);
        page.findings(&judgement.findings);
        for (host, plan) in plans {
            for planned in plan.adapters.iter().filter(|planned| !planned.irqs.is_empty()) {
                page.heading(&on_host(snapshot, host.as_deref(), &planned.adapter.name()));
                let mut table = Table::new(&[">Vector", ">IRQ", "Name", "Allowed now", ">New CPU"]);
                for (irq, cpu) in &planned.irqs {
                    let now = Table::cell(irq.allowed.as_ref().map(brief));
                    let (number, name) = (irq.number.to_string(), short_name(irq).to_owned());
                    table.row([vector(irq), number, name, now, cpu.to_string()]);
                }
                page.table(&table);
            }
        }
        page.not_checked(&judgement.not_checked);
        if moving > 0 {
            let arguments = self.plan_args.arguments();
            let arguments = arguments.iter().map(|word| format!(" {}", shell_word(word))).join("");
            page.heading("To do this, on the host");
            page.verbatim(&format!("  $ sudo ibscope irq apply{arguments}"));
        }
    }
}
