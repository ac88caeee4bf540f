//! The tables of GPUs and of an NCCL job, which the terminal and the HTML report show alike.

use itertools::Itertools;
use model::gpu::Distance;
use model::text::{count, grouped, listed, size};
use model::{Text, nodeset};
use schema::gpu::{GpuSummary, JobHost, JobSummary};

use super::Table;
use super::sheet::{Sheet, by_hosts};

/// As many adapters as fit beside the GPUs' names.
const MAX_COLUMNS: usize = 8;

impl Sheet {
    /// One host's GPUs, and their distances to its adapters.
    pub fn of_host(gpus: &[GpuSummary]) -> Vec<Self> {
        let each = |cells: &dyn Fn(&GpuSummary) -> Vec<String>| {
            gpus.iter().map(|gpu| [vec![name(gpu)], cells(gpu)].concat()).collect()
        };
        let links = each(&|gpu| {
            let links = [gpu.pcie_link, gpu.pcie_link_under_load, gpu.pcie_capability];
            let about = [Table::cell(gpu.model.as_ref()), Table::cell(gpu.numa_node)];
            about.into_iter().chain(links.map(Table::cell)).collect()
        });
        let headings = ["GPU", "Model", "NUMA", "Link now", "Under load", "Can do"];
        let mut sheets = Vec::from_iter(Self::new("", &headings, links));
        let adapters = gpus.iter().flat_map(|gpu| &gpu.adapters).unique_by(|it| &it.name);
        for columns in adapters.collect_vec().chunks(MAX_COLUMNS) {
            let rows = each(&|gpu| {
                let to = |name: &Text| {
                    gpu.adapters.iter().find(|it| it.name == *name).map(|it| it.distance)
                };
                columns.iter().map(|adapter| Table::cell(to(&adapter.name))).collect()
            });
            let names = columns
                .iter()
                .map(|it| format!("{}{}", short(&it.name), if it.down { " (down)" } else { "" }));
            let headings = ["GPU".into()].into_iter().chain(names).collect();
            sheets.push(Self { title: String::new(), headings, rows });
        }
        sheets
    }
}

/// What the distances in [`Sheet::of_host`] mean.
pub fn legend(gpus: &[GpuSummary]) -> Option<String> {
    let used = gpus.iter().flat_map(|gpu| &gpu.adapters).map(|it| it.distance).sorted().dedup();
    let meanings = used.map(|it: Distance| format!("{it}: {}", it.meaning())).join("; ");
    (!meanings.is_empty()).then(|| format!("{meanings}. NCCL uses GPUDirect RDMA up to PXB."))
}

fn short(name: &str) -> &str {
    name.strip_prefix("0000:").unwrap_or(name)
}

fn name(gpu: &GpuSummary) -> String {
    let parts =
        [gpu.index.map(|it| it.to_string()), gpu.pci.map(|it| short(&it.to_string()).into())];
    parts.into_iter().flatten().join(" ")
}

/// `PIX`, or `7 PIX, 1 SYS`.
fn tally<T: Ord + ToString>(values: impl Iterator<Item = Option<T>>) -> String {
    let counts = values.sorted().dedup_with_count().collect_vec();
    let is_one = counts.len() == 1;
    let mut each = counts.into_iter().map(|(many, value)| match is_one {
        true => Table::cell(value),
        false => format!("{many} {}", Table::cell(value)),
    });
    each.join(", ")
}

pub(crate) fn overview(gpus: &[GpuSummary]) -> Option<Sheet> {
    let rows = gpus.chunk_by(|one, other| one.host == other.host).map(|own| {
        let nearest = |gpu: &GpuSummary| {
            gpu.adapters.iter().filter(|it| !it.down).map(|it| it.distance).min()
        };
        let cells = vec![
            own.len().to_string(),
            tally(own.iter().map(|gpu| gpu.model.as_ref())),
            tally(own.iter().map(|gpu| gpu.pcie_link_under_load.map(|link| link.to_string()))),
            tally(own.iter().map(nearest)),
            Table::cell(own[0].gpudirect),
        ];
        (own[0].host.as_deref(), cells)
    });
    let headings = ["Hosts", ">GPUs", "Model", "PCIe", "Nearest adapter", "GPUDirect"];
    Sheet::new("The GPUs", &headings, by_hosts(rows))
}

pub(crate) fn connections(job: &JobSummary) -> Option<Sheet> {
    let cells = |host: &JobHost| {
        let listed_ones = Some(host.adapters.len()).filter(|all| *all > 0);
        let gpudirect = match (host.gpudirect_connections, host.connections) {
            (_, 0) => "?",
            (0, _) => "none",
            (direct, all) if direct == all => "all",
            _ => "some",
        };
        vec![
            Table::cell(Some(listed(&host.networks, 3)).filter(|it| !it.is_empty())),
            Table::cell(listed_ones),
            Table::cell(
                host.used_adapters
                    .as_ref()
                    .map(|used| nodeset::fold(used.iter().map(Text::as_str))),
            ),
            gpudirect.into(),
        ]
    };
    let about = [
        (!job.versions.is_empty()).then(|| format!("version {}", listed(&job.versions, 3))),
        job.ranks.map(|ranks| count(ranks as usize, "rank")),
        job.printed_busbw_gbps
            .map(|[least, most]| format!("own busbw {:.1} to {most:.1}", least.0)),
    ];
    let title = ["The NCCL job".into()].into_iter().chain(about.into_iter().flatten()).join(", ");
    let rows = job.hosts.iter().map(|host| (host.host.as_deref(), cells(host)));
    Sheet::new(title, &["Hosts", "Network", ">Adapters", "In use", "GPUDirect"], by_hosts(rows))
}

pub(crate) fn tests(job: &JobSummary) -> Option<Sheet> {
    let rows = job.tests.iter().map(|test| {
        let hosts = nodeset::fold(test.hosts.iter().map(Text::as_str));
        vec![
            Table::cell(test.collective),
            Table::cell(Some(hosts).filter(|hosts| !hosts.is_empty())),
            Table::cell(test.ranks.map(|ranks| grouped(ranks.into()))),
            size(test.largest_bytes),
            format!("{:.2}", test.busbw_gbps.bytes_per_second() / 1e9),
        ]
    });
    let headings = ["Collective", "Hosts", ">Ranks", ">Size", ">busbw, GB/s"];
    Sheet::new("nccl-tests, at the largest size", &headings, rows.collect())
}
