//! All that `check` and `snapshot` take in: a host, and on request the fabric.

use std::time::Duration;

use anyhow::{Result, ensure};
use checks::card::Card;
use host::Root;
use model::Snapshot;

use crate::output::seconds;
use crate::source::{ChosenHosts, Source, WHAT_IS_READ};
use crate::subnet::{Access, add_routes};
use fabric::Depth;

#[derive(clap::Args)]
#[group(skip)]
pub struct Gather {
    #[command(flatten)]
    pub source: Source,

    #[command(flatten)]
    pub hosts: ChosenHosts,

    /// Also query the InfiniBand fabric. Do this from one host, not from all at once
    #[arg(long)]
    fabric: bool,

    /// Read live counters twice, this many seconds apart, to see which are rising
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with = "files")]
    interval: Option<Duration>,

    /// With --fabric, also read every switch's forwarding table, to judge the routing and so that
    /// `path` works from a snapshot
    #[arg(long, requires = "fabric", conflicts_with = "files")]
    routes: bool,
    /// With --fabric, also read the modules' memory, by a Get that only Mellanox's nodes know
    #[arg(long, requires = "fabric", conflicts_with = "files")]
    read_modules: bool,
    #[command(flatten)]
    pub access: Access,
}

impl Gather {
    /// With all its hosts, chosen or not.
    pub fn read(&self) -> Result<Snapshot> {
        let mut snapshot = self.source.read_quietly(|| Ok(this_host(self.interval)))?;
        if let Some(name) = self.access.adapter().filter(|_| !self.fabric) {
            let cards = snapshot.hosts.iter().flat_map(Card::all_of);
            let is_known = cards.flat_map(|card| card.adapters).any(|it| it.is_called(name));
            ensure!(is_known, "no adapter has the name or PCI address {name:?}");
        }
        let mut client = None;
        if self.fabric && snapshot.fabric.is_none() {
            let depth = if self.read_modules { Depth::Modules } else { Depth::Counters };
            let client = client.insert(self.access.connect()?);
            snapshot.fabric = Some(depth(self.interval).read(client)?);
        }
        if let Some(fabric) = &mut snapshot.fabric {
            self.access.name_nodes(fabric)?;
            if self.routes {
                let connect = || self.access.connect_unless_demo(self.source.is_demo());
                add_routes(&mut *client.map_or_else(connect, Ok)?, fabric)?;
            }
            fabric.name_adapters(&snapshot.hosts);
        }
        Ok(snapshot)
    }
}

pub fn this_host(interval: Option<Duration>) -> Snapshot {
    Snapshot { hosts: vec![host::read(&Root::live(), interval)], ..Snapshot::default() }
}

/// Fails unless the snapshot holds something about RDMA.
pub fn require_rdma(snapshot: &Snapshot, source: &Source) -> Result<()> {
    let about_rdma = snapshot.hosts.iter().any(|host| {
        let has_interrupts = host.interrupts.as_ref().is_some_and(|irqs| !irqs.adapters.is_empty());
        let is_only_acs = matches!(&host.pci[..], [only] if only.acs_redirect == Some(true));
        has_interrupts
            || host.has_runs()
            || is_only_acs
            || (host.has_surroundings() && !(source.is_live() && host.kernel_log.is_none()))
            || !Card::all_of(host).is_empty()
    });
    let rest = crate::source::what_was_not_read(snapshot);
    ensure!(
        about_rdma || snapshot.fabric.is_some() || !snapshot.job.is_empty(),
        "{}{rest}",
        no_adapter(source)
    );
    Ok(())
}

pub fn no_adapter(source: &Source) -> String {
    if source.is_live() {
        format!(
            "this machine has no RDMA adapter. Give a file from one that has, or try --demo.\n{WHAT_IS_READ}"
        )
    } else {
        format!("the input shows no RDMA adapter.\n{WHAT_IS_READ}")
    }
}
