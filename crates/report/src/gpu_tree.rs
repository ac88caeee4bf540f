//! The part of `pcie` about GPUs: their place in the tree, and their distances to the adapters.

use std::collections::BTreeMap;

use checks::card::{Card, Hop};
use checks::host::describe;
use checks::host::gpu::Gpu;
use model::pci::PcieLink;
use model::{Host, PciAddress, Snapshot};
use render::gpus::legend;
use render::{Page, Sheet, Table, style};
use schema::gpu::GpuSummary;

/// A root port, a switch, a GPU or an adapter, by the addresses that lead down to it.
type Tree = BTreeMap<Vec<Option<PciAddress>>, (String, Option<PcieLink>, Option<u32>)>;

pub fn write(page: &mut Page, snapshot: &Snapshot, gpus: &[GpuSummary]) {
    let mut of_hosts = gpus.chunk_by(|one, other| one.host == other.host).peekable();
    for (name, host) in snapshot.named_hosts() {
        let Some(own) = of_hosts.next_if(|own| own[0].host == name) else { continue };
        page.gap();
        let title = name.filter(|_| snapshot.host_count() > 1);
        page.styled(style::NOTE, &title.map_or("== GPUs".into(), |name| format!("== {name} GPUs")));
        if let Some(state) = own[0].gpudirect {
            page.paragraph(&format!("The adapters' access to GPU memory: {state}."));
        }
        write_tree(page, &tree(host));
        page.sheets(&Sheet::of_host(own));
        if let Some(legend) = legend(own) {
            page.gap();
            page.paragraph(&legend);
        }
    }
}

fn tree(host: &Host) -> Tree {
    let (cards, mut tree) = (Card::all_of(host), Tree::new());
    let mut add = |hops: &[Hop], name: String| {
        let Some(top) = hops.last().and_then(|hop| hop.upper) else { return };
        let mut path = vec![top.address];
        tree.insert(path.clone(), (describe(top), None, top.numa_node));
        for (height, hop) in hops.iter().enumerate().rev() {
            path.push(hop.lower.address);
            let switch = || format!("switch {}", Table::cell(hop.lower.address));
            let name = if height == 0 { name.clone() } else { switch() };
            tree.insert(path.clone(), (name, hop.link(), hop.lower.numa_node));
        }
    };
    let gpus = Gpu::all_of(host, &cards);
    if gpus.iter().any(|gpu| !gpu.hops.is_empty()) {
        gpus.iter().for_each(|gpu| add(&gpu.hops, gpu.subject().to_string()));
        cards.iter().for_each(|card| add(&card.hops, card.name()));
    }
    tree
}

fn write_tree(page: &mut Page, tree: &Tree) {
    let mut table = Table::new(&["From the processor down", "Link up", "NUMA"]);
    for (path, (name, link, numa_node)) in tree {
        let link = if path.len() == 1 { String::new() } else { Table::cell(*link) };
        table.row([
            format!("{}{name}", "  ".repeat(path.len() - 1)),
            link,
            Table::cell(*numa_node),
        ]);
    }
    if !tree.is_empty() {
        page.gap();
        page.table(&table);
    }
}
