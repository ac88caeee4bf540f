//! The table of adapters and what each can reach.

use checks::{AdapterSummary, PortSummary};
use itertools::Itertools;
use model::PortState;

use super::{Page, Table};

impl Page {
    pub fn adapters(&mut self, adapters: &[AdapterSummary]) {
        if adapters.is_empty() {
            return;
        }
        let several_hosts = !adapters.iter().map(|adapter| &adapter.host).all_equal();
        let mut table = Table::new(&["Adapter", "Model", "PCIe", "Ports", ">Ceiling", "Set by"]);
        for adapter in adapters {
            let host = adapter.host.clone().filter(|_| several_hosts);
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

fn port(port: &PortSummary) -> String {
    match (port.state, &port.rate) {
        (Some(PortState::Active) | None, Some(rate)) => rate.clone(),
        (state, _) => Table::cell(state).to_lowercase(),
    }
}
