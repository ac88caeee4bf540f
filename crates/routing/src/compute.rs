//! Whole tables: spread the routes by formula, and then balance what is crowded.

use model::fabric::Graph;
use rayon::prelude::*;

use crate::balance::{balance, busiest, limits};
use crate::column::{self, Column, NO_ROUTE};
use crate::net::Net;
use crate::ranking::Ranking;
use crate::ways::Ways;
use crate::{Routes, choose};

/// The entries that the tables of all rankings tried may have together.
const MAX_ENTRIES: usize = 2_000_000;
const MAX_RANKINGS: usize = 6;

/// Columns are made for so many switches' targets at a time, and then copied into the rows.
const SWITCHES_AT_ONCE: usize = 64;

pub fn compute(net: Net, graph: &Graph) -> Routes {
    let spread_by = |ranking: &Ranking| {
        let mut rows = vec![vec![NO_ROUTE; usize::from(net.top) + 1]; net.len()];
        let loads = spread(&net, ranking, &mut rows);
        (rows, loads)
    };
    let first = Ranking::of(&net, graph);
    let (rows, loads) = spread_by(&first);
    let is_even = loads.iter().zip(limits(&net, &first, &loads)).all(|(load, most)| *load <= most);
    if is_even {
        return Routes { net, rows, ranking: first, loads: Some(loads) };
    }

    let tries = (MAX_ENTRIES / (net.len() * net.owners.len())).clamp(1, MAX_RANKINGS);
    let mut made = Some((rows, loads));
    let tried =
        choose::rankings(&net, vec![first.clone()]).into_iter().take(tries).map(|ranking| {
            let made = made.take().filter(|_| ranking.ranks == first.ranks);
            let (mut rows, mut loads) = made.unwrap_or_else(|| spread_by(&ranking));
            balance(&net, &ranking, &mut rows, &mut loads);
            (busiest(&net, &loads), ranking, rows, loads)
        });
    let best = tried.min_by(|one, other| one.0.total_cmp(&other.0));
    let (_, ranking, rows, loads) = best.expect("the first ranking is always a candidate");
    Routes { net, rows, ranking, loads: Some(loads) }
}

/// Replaces each entry that is no shortest legal way, and returns the loads.
pub fn spread(net: &Net, ranking: &Ranking, rows: &mut [Vec<u8>]) -> Vec<i64> {
    for start in net.all().step_by(SWITCHES_AT_ONCE) {
        let some = (start..net.len().min(start + SWITCHES_AT_ONCE)).into_par_iter();
        let columns = some.with_min_len(4).map_init(
            || (Ways::new(net, ranking), Column::new(net)),
            |(ways, column), last| {
                let mut made = Vec::new();
                for target in net.targets_of(last) {
                    for lid in net.lids_of(target) {
                        column.read(net, rows, lid);
                        ways.spread(column, target, lid);
                        made.push((usize::from(lid), column.ports.clone()));
                    }
                }
                made
            },
        );
        let columns: Vec<_> = columns.flatten_iter().collect();
        rows.par_iter_mut().enumerate().with_min_len(64).for_each(|(switch, row)| {
            columns.iter().for_each(|(lid, ports)| row[*lid] = ports[switch]);
        });
    }
    column::loads(net, rows)
}
