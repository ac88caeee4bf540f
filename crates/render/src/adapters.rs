//! The table of adapters and what each can reach.

use checks::{AdapterSummary, PortSummary};
use itertools::Itertools;
use model::{PortState, nodeset};

use super::{Page, Table};

const MAX_UNFOLDED: usize = 200;

impl Page {
    pub fn adapters(&mut self, adapters: &[AdapterSummary]) {
        if adapters.is_empty() {
            return;
        }
        let several_hosts = !adapters.iter().map(|adapter| &adapter.host).all_equal();
        let mut table = Table::new(&["Adapter", "Model", "PCIe", "Ports", ">Ceiling", "Set by"]);
        for (host, adapter) in rows(adapters) {
            let host = host.filter(|_| several_hosts);
            let name = adapter.name.as_ref().map(ToString::to_string);
            let names = [host, name, adapter.pci.map(|address| address.to_string())];
            let ports =
                Some(adapter.ports.iter().map(port).join(", ")).filter(|ports| !ports.is_empty());
            table.row([
                Table::cell(
                    Some(names.into_iter().flatten().join(" ")).filter(|name| !name.is_empty()),
                ),
                Table::cell(adapter.model.as_ref()),
                Table::cell(adapter.pcie_link),
                Table::cell(ports),
                Table::cell(adapter.ceiling.gbps()),
                Table::cell(adapter.ceiling.limited_by()),
            ]);
        }
        self.heading("What each adapter can carry one way (? is unknown)");
        self.table(&table);
    }
}

/// Each adapter with its host. In a long table, hosts that are alike share a row.
fn rows(adapters: &[AdapterSummary]) -> Vec<(Option<String>, &AdapterSummary)> {
    if adapters.len() <= MAX_UNFOLDED {
        return adapters.iter().map(|adapter| (adapter.host.clone(), adapter)).collect();
    }
    let hosts = adapters.chunk_by(|one, other| one.host == other.host).collect_vec();
    let are_alike = |one: &&[AdapterSummary], other: &&[AdapterSummary]| {
        one.len() == other.len() && one.iter().zip(*other).all(|(a, b)| is_same_row(a, b))
    };
    let mut rows = Vec::new();
    for alike in hosts.chunk_by(are_alike) {
        let names = nodeset::fold(alike.iter().filter_map(|host| host[0].host.as_ref()));
        rows.extend(alike[0].iter().map(|adapter| (Some(names.clone()), adapter)));
    }
    rows
}

fn is_same_row(a: &AdapterSummary, b: &AdapterSummary) -> bool {
    let mut ports = a.ports.iter().zip(&b.ports);
    (&a.name, a.pci, &a.model, a.pcie_link) == (&b.name, b.pci, &b.model, b.pcie_link)
        && a.ceiling == b.ceiling
        && a.ports.len() == b.ports.len()
        && ports.all(|(a, b)| a.state == b.state && a.rate == b.rate)
}

fn port(port: &PortSummary) -> String {
    match (port.state, &port.rate) {
        (Some(PortState::Active) | None, Some(rate)) => rate.clone(),
        (state, _) => Table::cell(state).to_lowercase(),
    }
}
