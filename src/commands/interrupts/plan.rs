//! `irq plan`.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use checks::interrupts::{Plan, would_undo};
use checks::{Judgement, Report};
use itertools::Itertools;
use model::text::{count, shell_word};
use model::{CpuSet, Host, Snapshot, Text};
use serde::Serialize;

use super::select::{Devices, Hosts, adapters, on_host};
use crate::output::{FailOn, Output, print_bytes};
use render::irqs::{brief, short_name, vector};
use render::{Page, Table, style};

/// Show which CPU `irq apply` would give each IRQ. It changes nothing
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    wish: PlanArgs,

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
        // The others are planned too, so that adapters that are applied one by one keep apart.
        let planned = adapters(host).filter(|a| self.cpus.is_none() || self.devices.includes(a));
        let mut plan = checks::interrupts::plan(&planned.collect_vec(), cpus, self.cpus.as_ref());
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

pub const NO_IRQS: &str = "no RDMA adapter has IRQs here. --device takes any network interface.";

#[derive(Serialize)]
struct Planned<'a> {
    simulated: bool,
    irqs: Vec<Row<'a>>,
    #[serde(flatten)]
    judgement: Judgement,
}

#[derive(Serialize)]
struct Row<'a> {
    host: Option<String>,
    adapter: String,
    irq: u32,
    name: &'a Text,
    vector: Option<u32>,
    from: Option<&'a CpuSet>,
    cpu: u32,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let snapshot = self.hosts.read_interrupts(&self.wish.devices, None)?;
        let plans = snapshot.named_hosts().map(|(name, host)| Ok((name, self.wish.plan(host)?)));
        let plans: Vec<_> = plans.collect::<Result<_>>()?;
        let rows = plans.iter().flat_map(|(host, plan)| {
            plan.irqs().map(|(adapter, irq, cpu)| Row {
                host: host.clone(),
                adapter: adapter.name(),
                irq: irq.number,
                name: &irq.name,
                vector: irq.vector,
                from: irq.allowed.as_ref(),
                cpu,
            })
        });
        let irqs = rows.collect_vec();
        ensure!(!irqs.is_empty(), NO_IRQS);
        if self.systemd {
            print_bytes(self.unit()?.as_bytes())?;
            return Ok(ExitCode::SUCCESS);
        }

        let report = Report::of_hosts(&snapshot, |host, _| {
            self.wish.plan(host).map(|plan| judge(host, &plan)).unwrap_or_default()
        });
        let planned = Planned { simulated: snapshot.simulated, irqs, judgement: report.judgement };
        self.output.show(&planned, |page| self.write(page, &planned, &snapshot, &plans))?;
        Ok(self.fail_on.status(&planned.judgement.findings))
    }

    fn write(
        &self,
        page: &mut Page,
        planned: &Planned,
        snapshot: &Snapshot,
        plans: &[(Option<String>, Plan)],
    ) {
        let is_there = |row: &&Row| row.from.is_some_and(|from| from.iter().eq([row.cpu]));
        let moving = planned.irqs.len() - planned.irqs.iter().filter(is_there).count();
        let all = count(planned.irqs.len(), "IRQ");
        page.styled(
            style::STRONG,
            &format!("The plan moves {moving} of {all}. Nothing was changed."),
        );
        page.simulated(planned.simulated);
        page.findings(&planned.judgement.findings);
        for (host, plan) in plans {
            for planned in &plan.adapters {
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
        page.not_checked(&planned.judgement.not_checked);
        if moving > 0 {
            let arguments = self.wish.arguments();
            let arguments = arguments.iter().map(|word| format!(" {}", shell_word(word))).join("");
            page.heading("To do this, on the host");
            page.verbatim(&format!("  $ sudo ibscope irq apply{arguments}"));
        }
    }

    /// It plans afresh at each boot, since IRQ numbers do not last.
    fn unit(&self) -> Result<String> {
        let program = std::env::current_exe().context("cannot tell where ibscope is installed")?;
        let program = unit_word(&program.to_string_lossy());
        let arguments =
            self.wish.arguments().iter().map(|word| format!(" {}", unit_word(word))).join("");
        Ok(format!(
            "# Save as /etc/systemd/system/ibscope-irq.service, then: systemctl enable ibscope-irq\n\
             # irqbalance undoes this unless it is stopped, or bans these IRQs.\n\
             [Unit]\n\
             Description=Give each RDMA interrupt its CPU\n\
             Wants=network-online.target\n\
             After=network-online.target rdma-hw.target openibd.service irqbalance.service\n\
             \n\
             [Service]\n\
             Type=oneshot\n\
             RemainAfterExit=yes\n\
             ExecStart={program} irq apply{arguments} --fail-on=error\n\
             \n\
             [Install]\n\
             WantedBy=multi-user.target\n"
        ))
    }
}

/// One word of a unit's command line, whose rules are not the shell's.
fn unit_word(word: &str) -> String {
    let word = model::text::printable(word).replace('%', "%%").replace('$', "$$");
    if shell_word(&word) == word {
        word
    } else {
        format!("\"{}\"", word.replace('\\', r"\\").replace('"', "\\\""))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_word_in_a_unit_stays_one_word() {
        assert_eq!(super::unit_word("--cpus=0-3,8"), "--cpus=0-3,8");
        assert_eq!(super::unit_word("/my \"bin\"/%h$A\nB"), "\"/my \\\"bin\\\"/%%h$$A\u{fffd}B\"");
    }
}
