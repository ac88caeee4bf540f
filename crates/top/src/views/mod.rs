//! The five views, each a sheet made from the latest readings.

mod findings;
mod irqs;
mod links;
mod ports;

use itertools::Itertools;
use model::qp::QueuePair;
use model::text::{count, listed};

pub use links::nodes_of;

use super::readings::Readings;
use super::sheet::{Column, Sheet};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum View {
    Ports,
    Interrupts,
    Busiest,
    Sickest,
    Findings,
}

impl View {
    pub const ALL: [Self; 5] =
        [Self::Ports, Self::Interrupts, Self::Busiest, Self::Sickest, Self::Findings];

    pub fn title(self) -> &'static str {
        ["Ports", "Interrupts", "Busiest", "Sickest", "Findings"][self as usize]
    }

    pub fn columns(self) -> &'static [Column] {
        [ports::COLUMNS, irqs::COLUMNS, links::BUSIEST, links::SICKEST, findings::COLUMNS]
            [self as usize]
    }

    pub fn first_sorted_by(self) -> usize {
        [0, irqs::RATE, links::USE, links::HEALTH, 0][self as usize]
    }

    pub fn is_of_links(self) -> bool {
        matches!(self, Self::Busiest | Self::Sickest)
    }

    /// The daemon filters links, so their sheets hold only what `filter` lets through.
    pub fn sheet(self, readings: &Readings, filter: &str) -> Sheet {
        let waiting = |caption: &str| Sheet { caption: caption.into(), ..Sheet::default() };
        match (self, &readings.host, &readings.fabric) {
            (Self::Ports, Some(host), _) => ports::sheet(host),
            (Self::Interrupts, Some(host), _) => irqs::sheet(&host.host),
            (Self::Findings, Some(_), fabric) => {
                findings::sheet(readings.findings(), fabric.is_some())
            }
            (Self::Ports | Self::Interrupts | Self::Findings, None, _) => {
                waiting("Reading this host…")
            }
            (Self::Busiest, _, Some(fabric)) => links::busiest(fabric, filter),
            (Self::Sickest, _, Some(fabric)) => links::sickest(fabric, filter),
            _ if readings.daemon.is_some() => waiting("The daemon has not answered yet."),
            _ => waiting(
                "The fabric's links come from a daemon. Start `ibscope serve` on one host, and \
                 then `ibscope top --daemon` there, or `--daemon HOST:PORT` elsewhere.",
            ),
        }
    }
}

/// Lines of which the first has the label.
fn labelled<'a>(
    label: &'static str,
    lines: impl IntoIterator<Item = &'a str>,
) -> impl Iterator<Item = (&'static str, String)> {
    [label].into_iter().chain(std::iter::repeat("")).zip(lines.into_iter().map(str::to_owned))
}

/// `storage-server (4711) with 4 QPs and [ib_core] with 1 QP`, the largest first.
fn owners<'a>(queue_pairs: impl Iterator<Item = &'a QueuePair>) -> Option<String> {
    let owners = queue_pairs.filter_map(QueuePair::owner).counts().into_iter();
    let owners = owners.sorted_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
    let owners = owners.map(|(owner, qps)| format!("{owner} with {}", count(qps, "QP")));
    Some(listed(owners, 6)).filter(|owners| !owners.is_empty())
}
