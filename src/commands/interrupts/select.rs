//! Which hosts and adapters a command is about.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use host::Root;
use itertools::Itertools;
use model::irq::Adapter;
use model::text::listed;
use model::{Host, Snapshot};

use crate::source::{ChosenHosts, Source};

#[derive(clap::Args)]
#[group(skip)]
pub struct Hosts {
    #[command(flatten)]
    pub source: Source,

    #[command(flatten)]
    host: ChosenHosts,
}

impl Hosts {
    pub fn read(&self, live: impl FnOnce() -> Host) -> Result<Snapshot> {
        let live = || Ok(Snapshot { hosts: vec![live()], ..Snapshot::default() });
        self.host.keep(self.source.read(live)?)
    }

    /// The hosts whose interrupts are known, of which there must be one.
    pub fn read_interrupts(
        &self,
        devices: &Devices,
        interval: Option<Duration>,
    ) -> Result<Snapshot> {
        let mut snapshot = self.read(|| devices.this_host(interval))?;
        snapshot.hosts.retain(|host| host.interrupts.is_some());
        ensure!(
            !snapshot.hosts.is_empty(),
            "the input holds no interrupts. Give /proc/interrupts, a snapshot, or a folder that \
             holds proc/."
        );
        devices.require_in(&snapshot.hosts)?;
        Ok(snapshot)
    }
}

#[derive(clap::Args, Default)]
#[group(skip)]
pub struct Devices {
    /// Only this adapter: an RDMA device, a network interface or a PCI address. May be repeated
    #[arg(long = "device", short = 'C', alias = "ca", value_name = "NAME", value_delimiter = ',')]
    pub names: Vec<String>,
}

impl Devices {
    /// This machine's interrupts. A device that is asked for by name need not do RDMA itself.
    pub fn this_host(&self, interval: Option<Duration>) -> Host {
        let root = Root::live();
        let mut host = host::read_hardware(&root);
        let named = self.names.iter().filter_map(|name| host::irq::function_called(&root, name));
        host::irq::read_interrupts(&root, &mut host, &named.collect_vec());
        if let Some(interval) = interval {
            let first_read = Instant::now();
            std::thread::sleep(interval);
            host::irq::read_again(&root, &mut host, first_read.elapsed());
        }
        host
    }

    pub fn includes(&self, adapter: &Adapter) -> bool {
        self.names.is_empty() || self.is_named(adapter)
    }

    pub fn is_named(&self, adapter: &Adapter) -> bool {
        self.names.iter().any(|name| adapter.is_called(name))
    }

    pub fn require_in(&self, hosts: &[Host]) -> Result<()> {
        let all = || hosts.iter().flat_map(adapters);
        match self.names.iter().find(|name| !all().any(|adapter| adapter.is_called(name))) {
            Some(name) => {
                let known = or_none(all().map(Adapter::name).unique());
                bail!("no adapter with IRQs is called {name:?}; found {known}.")
            }
            None => Ok(()),
        }
    }
}

pub fn adapters(host: &Host) -> impl Iterator<Item = &Adapter> {
    host.interrupts.iter().flat_map(|interrupts| &interrupts.adapters)
}

/// `node07 mlx5_0`, where the host has to be named.
pub fn on_host(snapshot: &Snapshot, host: Option<&str>, name: &str) -> String {
    host.filter(|_| snapshot.hosts.len() > 1).into_iter().chain([name]).join(" ")
}

pub fn or_none(names: impl Iterator<Item = impl std::fmt::Display>) -> String {
    Some(listed(names, 8)).filter(|names| !names.is_empty()).unwrap_or_else(|| "none".into())
}
