//! All that the state holds about one link, for a ticket.

use model::PortKey;
use schema::api::EndHistory;
use schema::port_show::LinkHistory;

use super::{About, Result, Store};

const MAX_EVENTS: usize = 50;

impl Store {
    /// `None` if the daemon has not seen the port.
    pub fn link_history(&self, port: PortKey) -> Result<Option<LinkHistory>> {
        let topology = self.topology()?;
        let Some(id) = topology.port(port) else { return Ok(None) };
        let link = topology.fabric.link(id);
        let mut ends = Vec::new();
        for (end, key) in link.ends().filter_map(|end| Some((end, end.key()?))) {
            ends.push(EndHistory {
                name: end.into(),
                points: Vec::new(),
                bursts: self.bursts(key)?,
            });
        }
        // The switch's end stays while hosts are moved and replaced.
        let events =
            self.events(About::Port(link.switch_end().key().unwrap_or(port)), MAX_EVENTS)?;
        let last_peer = link.ends().find(|end| end.id != id).map(Into::into);
        Ok(Some(LinkHistory { last_peer, events, ends }))
    }
}
