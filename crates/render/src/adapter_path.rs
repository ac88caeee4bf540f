//! Each adapter's PCIe path and bandwidth waterfall, as `pcie` and the HTML report show them.

use checks::AdapterSummary;
use checks::card::{Adapter, Card};
use itertools::Itertools;
use model::pci::{PciDevice, PcieLink};
use model::{Gbps, Snapshot};

use crate::Waterfall;

pub struct AdapterPath<'a> {
    /// With its host's name, if there are several.
    pub title: String,
    pub summary: AdapterSummary,
    /// From the adapter up to the root port.
    pub hops: Vec<HopSummary<'a>>,
    pub waterfall: Waterfall,
}

pub struct HopSummary<'a> {
    pub link: Option<PcieLink>,
    /// After encoding.
    pub data_gbps: Option<Gbps>,
    pub lower: &'a PciDevice,
    pub upper: Option<&'a PciDevice>,
}

impl<'a> AdapterPath<'a> {
    pub fn all(
        snapshot: &'a Snapshot,
        message_bytes: Option<u32>,
        is_wanted: impl Fn(&Adapter) -> bool,
    ) -> Vec<Self> {
        let mut paths = Vec::new();
        for (name, host) in snapshot.named_hosts() {
            let prefix = name.iter().filter(|_| snapshot.hosts.len() > 1);
            for card in Card::all_of(host) {
                for adapter in card.adapters.iter().filter(|adapter| is_wanted(adapter)) {
                    let title = prefix.clone().cloned().chain([adapter.name()]).join(" ");
                    paths.push(Self::new(title, name.clone(), &card, adapter, message_bytes));
                }
            }
        }
        paths
    }

    fn new(
        title: String,
        host: Option<String>,
        card: &Card<'a>,
        adapter: &Adapter,
        message_bytes: Option<u32>,
    ) -> Self {
        let size = Waterfall::size(message_bytes);
        let pcie = card.tuning().map(|tuning| tuning.budgets(size));
        let links = adapter.ports().filter_map(|port| port.budgets(size, None)).collect_vec();

        let mut assumed = Vec::new();
        if let Some([worst, best]) = &pcie {
            let unsure = worst.setup.max_payload != best.setup.max_payload;
            assumed.extend(unsure.then(|| format!("MaxPayload {}", best.setup.max_payload)));
            let unsure =
                card.function().is_some_and(|function| function.max_read_request.is_none());
            assumed.extend(unsure.then(|| format!("MaxReadReq {}", best.setup.max_read_request)));
        }
        for [worst, best] in &links {
            assumed.extend(
                (worst.setup.wire != best.setup.wire)
                    .then(|| format!("{}, not {}", best.setup.wire, worst.setup.wire)),
            );
            assumed.extend(
                (worst.setup.mtu != best.setup.mtu).then(|| format!("MTU {}", best.setup.mtu)),
            );
        }
        let hops = card.hops.iter().map(|hop| HopSummary {
            link: hop.link(),
            data_gbps: hop.link().map(PcieLink::data),
            lower: hop.lower,
            upper: hop.upper,
        });
        AdapterPath {
            title,
            summary: AdapterSummary {
                ceiling: card.ceiling_at(size, adapter),
                ..AdapterSummary::new(host, card, adapter)
            },
            hops: hops.collect(),
            waterfall: Waterfall {
                message_bytes,
                pcie: pcie.map(|[_, best]| best),
                links: links.into_iter().map(|[_, best]| best).collect(),
                assumed: assumed.into_iter().unique().collect(),
            },
        }
    }
}
