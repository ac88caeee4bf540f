//! `run`.

mod install;
mod reach;

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use model::irq::Adapter;
use model::text::listed;
use model::{CpuSet, Host};
use rustix::fs::{MemfdFlags, SealFlags};
use shim::settings::{List, TURNS, TURNS_SIZE, VECTORS};

use super::select::{Devices, adapters};
use crate::output::tell;

/// Start an unmodified program with its CQs on chosen vectors, and record them for `qp`
#[derive(clap::Args)]
pub struct Args {
    /// The completion vectors that new CQs get in turn: a list such as 3 or 0-3,8; all; or local,
    /// for those whose IRQs are on the adapter's NUMA node. Without it CQs are only recorded
    #[arg(long, value_name = "LIST", value_parser = vectors)]
    vectors: Option<String>,

    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn vectors(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_ascii_lowercase();
    let is_valid = text == "all" || text == "local" || List::parse(&text).is_some();
    is_valid.then_some(text).ok_or("expected all, local, or numbers below 65536 such as 3 or 0-3,8")
}

impl Args {
    /// The program takes this process's place, so its id, signals and exit status are its own.
    pub fn run(self) -> Result<ExitCode> {
        let setting = match self.vectors.as_deref() {
            Some("local") => local_vectors(&Devices::default().this_host(None))?,
            other => other.unwrap_or_default().to_owned(),
        };
        let mut preload = install::shim()?.into_os_string();
        if let Some(others) = std::env::var_os("LD_PRELOAD").filter(|others| !others.is_empty()) {
            preload.extend([":".into(), others]);
        }

        let (program, arguments) = self.command.split_first().context("no command was given")?;
        if let Some(why) = reach::obstacle(program) {
            let program = program.display();
            tell(&format!("{program} will escape the shim and choose its own vectors: {why}."));
        }
        let mut command = Command::new(program);
        command.args(arguments).env("LD_PRELOAD", preload).env(VECTORS, &setting).env_remove(TURNS);
        let takes_turns = !setting.is_empty() && setting.parse::<u32>().is_err();
        let turns = takes_turns.then(shared_turns).transpose().context("cannot share the turns")?;
        command.envs(turns.iter().map(|(_, found_at)| (TURNS, found_at)));
        Err(command.exec()).with_context(|| format!("cannot start {}", program.display()))
    }
}

/// The file of counters that the program's processes inherit, and how the shim finds it.
fn shared_turns() -> std::io::Result<(OwnedFd, String)> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let file = rustix::fs::memfd_create("ibscope-turns", flags)?;
    rustix::fs::ftruncate(&file, TURNS_SIZE as u64)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK)?;
    // Scripts use the descriptors below 10 as they please.
    let inherited = rustix::io::fcntl_dupfd_cloexec(&file, 10)?;
    rustix::io::fcntl_setfd(&inherited, rustix::io::FdFlags::empty())?;
    let found_at = format!("{}:{}", inherited.as_raw_fd(), rustix::fs::fstat(&file)?.st_ino);
    Ok((inherited, found_at))
}

/// Each device's vectors whose IRQs are on its NUMA node, as the shim is told them.
fn local_vectors(host: &Host) -> Result<String> {
    let of_adapter = |adapter: &Adapter| {
        let local = adapter.irqs.iter().filter(|irq| adapter.is_local(irq) == Some(true));
        let vectors: CpuSet = local.filter_map(|irq| irq.vector).collect();
        Some((adapter.device.clone()?, vectors)).filter(|(_, vectors)| !vectors.is_empty())
    };
    let found = adapters(host).filter_map(of_adapter).collect_vec();
    ensure!(
        !found.is_empty(),
        "no vector is known to have its IRQ on its adapter's NUMA node. See `ibscope irq show`, \
         or give --vectors a list."
    );
    let left = host.devices.keys().filter(|name| found.iter().all(|(device, _)| device != *name));
    if let Some(left) = Some(listed(left, 4)).filter(|names| !names.is_empty()) {
        tell(&format!("no vector of {left} is known to be local, so there the program chooses."));
    }
    Ok(found.iter().map(|(device, vectors)| format!("{device}={vectors}")).join(";"))
}

#[cfg(test)]
mod tests {
    use shim::settings::Vectors;

    use super::*;

    #[test]
    fn local_vectors_are_those_whose_irqs_are_on_the_adapters_node() {
        let mut host = demo::snapshot().unwrap().hosts.remove(0);
        for irq in &mut host.interrupts.as_mut().unwrap().adapters[0].irqs[2..15] {
            irq.allowed = "20".parse().ok();
        }
        let setting = local_vectors(&host).unwrap();
        let wanted = List::parse("0-1,15").map(Vectors::List);
        assert_eq!(Vectors::of_device(&setting, "mlx5_0"), wanted, "{setting}");
    }
}
