//! Reads ports' FEC and its counters, and on request their modules. It sends only Gets.

use std::io;
use std::time::Duration;

use mad::Client;
use mad::wire::{
    ClassPortInfo, PortExtendedSpeedsCounters, PortInfo, PortInfoExtended, VendorCableInfo,
};
use model::cable::{BitErrors, Fec, FecCounts, Memory, Span};
use model::fabric::PortId;
use model::{Fabric, Gbps, Lid, PortNum};
use rustc_hash::FxHashSet;

/// A port that counts what its FEC does.
#[derive(Debug, Clone, Copy)]
pub struct FecPort {
    pub id: PortId,
    lid: Lid,
    fec: Fec,
    lanes: u8,
    signal: Gbps,
}

#[derive(Debug, Clone)]
pub struct FecReading {
    pub port: FecPort,
    pub counts: FecCounts,
    at: Duration,
}

impl FecReading {
    pub fn since(&self, earlier: &Self) -> BitErrors {
        let seconds = self.at.saturating_sub(earlier.at).as_secs_f64();
        self.counts.since(&earlier.counts, seconds, self.port.signal, self.port.fec)
    }
}

/// Puts the active FEC into those of `ports` that offer it, and gives those whose counters mean
/// something. A port that does not answer stays unknown.
pub fn read_fec(
    client: &mut Client,
    fabric: &mut Fabric,
    ports: &[(PortId, Lid)],
) -> io::Result<Vec<FecPort>> {
    let offering = ports.iter().filter_map(|&(id, lid)| {
        let owner =
            if fabric[id.node].is_switch() { PortId { port: PortNum(0), ..id } } else { id };
        (fabric.port(owner)?.capability_mask2? & PortInfo::HAS_PORT_INFO_EXTENDED != 0)
            .then_some(())?;
        Some(((id, lid, fabric[id].rate()?), PortInfoExtended::get(lid, id.port)))
    });
    let mut found = Vec::new();
    for answer in client.ask(offering)? {
        let ((id, lid, rate), Some(fec)) =
            (answer.about, answer.result.ok().and_then(|it| it.fec()))
        else {
            continue;
        };
        fabric.port_mut(id).phy.get_or_insert_default().fec = Some(fec);
        found.extend((fec != Fec::Off).then_some(FecPort {
            id,
            lid,
            fec,
            lanes: rate.width.lanes(),
            signal: rate.signal(),
        }));
    }
    let nodes: FxHashSet<Lid> = found.iter().map(|port| port.lid).collect();
    let answers = client.ask(nodes.into_iter().map(|lid| (lid, ClassPortInfo::get(lid))))?;
    let able = answers.into_iter().filter(|it| it.result.is_ok_and(|it| it.has_rs_fec_counters));
    let able: FxHashSet<Lid> = able.map(|it| it.about).collect();
    found.retain(|port| port.fec == Fec::Firecode || able.contains(&port.lid));
    Ok(found)
}

pub fn read_fec_counts(client: &mut Client, ports: &[FecPort]) -> io::Result<Vec<FecReading>> {
    let answers = client.ask(
        ports.iter().map(|port| (*port, PortExtendedSpeedsCounters::get(port.lid, port.id.port))),
    )?;
    let readings = answers.into_iter().filter_map(|answer| {
        let (port, found) = (answer.about, answer.result.ok()?);
        (found.port == port.id.port).then(|| FecReading {
            port,
            counts: found.counts(port.fec, port.lanes),
            at: answer.at,
        })
    });
    Ok(readings.collect())
}

/// Asks Mellanox's nodes for their modules' memory. The attribute has no public specification, so
/// each module is marked as uncertain.
pub fn read_modules(
    client: &mut Client,
    fabric: &mut Fabric,
    ports: &[(PortId, Lid)],
) -> io::Result<()> {
    let known =
        ports.iter().filter(|(id, _)| fabric[id.node].vendor_id == Some(VendorCableInfo::VENDOR));
    let mut modules = Vec::from_iter(known.map(|&(id, lid)| (id, lid, Memory::default())));
    for round in [None].into_iter().chain((0..Memory::ROUNDS).map(Some)) {
        let queries = modules.iter().enumerate().flat_map(|(place, (id, lid, memory))| {
            let spans = round.map_or(&[Span::FIRST][..], |round| memory.wanted(round)).iter();
            let spans = spans.filter(|span| span.page <= VendorCableInfo::LAST_PAGE);
            let pieces = spans.flat_map(|span| span.split(VendorCableInfo::MAX_SIZE));
            pieces.map(move |span| ((place, span), VendorCableInfo::get(*lid, id.port, span)))
        });
        for answer in client.ask(queries)? {
            let ((place, span), Ok(found)) = (answer.about, answer.result) else { continue };
            modules[place].2.put(span, &found.data);
        }
    }
    for (id, _, memory) in modules {
        let Some(mut module) = memory.decode() else { continue };
        module.is_uncertain = Some(true);
        fabric.port_mut(id).phy.get_or_insert_default().module = Some(Box::new(module));
    }
    Ok(())
}
