//! The tables of `check` about what is around the adapters.

use itertools::Itertools;
use schema::roce::RoceInterface;

use super::sheet::{Sheet, by_hosts};
use super::{Table, cables, gpus};

/// Hosts that are alike share a row.
pub fn sheets(report: &checks::Report) -> Vec<Sheet> {
    let of_job = report.job.iter().flat_map(|job| [gpus::connections(job), gpus::tests(job)]);
    let of_hosts = [
        gpus::overview(&report.gpus),
        roce(&report.roce),
        cables::sheet("The cables", &report.cables),
    ];
    of_hosts
        .into_iter()
        .chain(of_job)
        .flatten()
        .map(Sheet::without_unknown)
        .filter(|it| it.headings.len() > 1)
        .collect()
}

fn roce(interfaces: &[RoceInterface]) -> Option<Sheet> {
    let priorities = |list: &Option<Vec<u8>>| {
        Table::cell(
            list.as_ref().map(|it| if it.is_empty() { "off".into() } else { it.iter().join(",") }),
        )
    };
    let rows = interfaces.iter().map(|it| {
        let cells = vec![
            it.name.to_string(),
            Table::cell(it.mtu),
            priorities(&it.pfc_priorities),
            Table::cell(it.trust.as_ref()),
            Table::cell(it.dscp_map.as_ref()),
            Table::cell(it.global_pause.map(|is_on| if is_on { "on" } else { "off" })),
            priorities(&it.ecn_priorities),
        ];
        (it.host.as_deref(), cells)
    });
    let headings =
        ["Hosts", "Interface", ">MTU", "PFC", "Trust", "DSCP to priority", "Global pause", "ECN"];
    Sheet::new("RoCE's interfaces", &headings, by_hosts(rows))
}
