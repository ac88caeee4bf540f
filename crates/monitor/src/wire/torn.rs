//! A cable that drops during a walk silences all that was reached through it. Those nodes have not
//! left, and their links have not gone down.

use std::io;

use fabric::{Detail, Subnet};
use mad::Transport;
use mad::wire::{NodeInfo, PortInfo};
use model::fabric::{Silence, Unreachable};
use model::{Fabric, PortKey};
use rustc_hash::FxHashSet;

use super::Wire;
use crate::{Cost, SweepError};

const MAX_WALKS: usize = 3;

fn silences(fabric: &Fabric) -> impl Iterator<Item = (PortKey, Unreachable)> {
    let unreachable = fabric.walk.iter().flat_map(|walk| &walk.unreachable);
    unreachable.filter_map(|it| Some((fabric.end(it.port).key()?, *it)))
}

impl<T: Transport + 'static> Wire<T> {
    /// Walks the subnet, and again if a route broke meanwhile.
    pub(super) fn discover(&mut self, cost: &mut Cost) -> Result<Subnet, SweepError> {
        let mut known = FxHashSet::from_iter(silences(&self.fabric).map(|(key, _)| key));
        let mut walks = 0;
        loop {
            (cost.discoveries, walks) = (cost.discoveries + 1, walks + 1);
            let subnet =
                self.rediscovering(cost, |wire| fabric::discover(&mut wire.client, Detail::Ports))?;
            let new = silences(&subnet.fabric).filter(|(key, _)| known.insert(*key));
            let new = Vec::from_iter(new.map(|(_, silence)| silence));
            if walks == MAX_WALKS
                || !self.rediscovering(cost, |wire| wire.is_torn(&subnet, &new))?
            {
                return Ok(subnet);
            }
        }
    }

    /// A dead node explains a silence if the port that faces it still answers, and still has a link.
    fn is_torn(&mut self, subnet: &Subnet, silences: &[Unreachable]) -> io::Result<bool> {
        if silences.iter().any(|it| it.silence == Silence::PortInfo) {
            return Ok(true);
        }
        let ports = silences.iter().filter(|it| it.silence == Silence::Peer).map(|it| it.port);
        let near =
            ports.clone().filter_map(|id| Some(((), PortInfo::get(subnet.route_to(id)?, id.port))));
        if !self.client.ask(near)?.iter().all(|it| it.result.as_ref().is_ok_and(PortInfo::has_link))
        {
            return Ok(true);
        }
        let far = ports.filter_map(|id| Some(((), NodeInfo::get(subnet.route_through(id)?))));
        Ok(self.client.ask(far)?.iter().any(|it| it.result.is_ok()))
    }
}
