//! The performance management agent.

use mad::wire::{
    Attribute, Capabilities, ClassPortInfo, CounterAttribute, Method, PortCounters,
    PortCountersExtended, PortExtendedSpeedsCounters, Status,
};
use mad::{Address, Mad};
use model::Counter;
use model::fabric::{ALL_PORTS, PortId};

use super::reply;
use crate::Subnet;

impl Subnet {
    /// The reply to a performance MAD that came in by `entry`, for the queue pair `qp`.
    pub(crate) fn answer_performance(
        &mut self,
        entry: PortId,
        qp: u32,
        request: &Mad,
    ) -> Option<Mad> {
        let node = &self[entry.node];
        let usual = Address::general_agent(self[self.addressed(entry)].lid);
        match node.redirects_to.unwrap_or(usual.qp) {
            agent if agent == qp => {}
            agent if qp == usual.qp => {
                return Some(redirection(request, Address { qp: agent, ..usual }));
            }
            _ => return None,
        }
        let has_extended = !Capabilities::from(node.counters).extended.is_empty();
        Some(match request.header().attribute {
            ClassPortInfo::ID => reply(request, Ok(node.counters)),
            PortCounters::ID => reply(request, self.counters::<false>(entry, request)),
            PortCountersExtended::ID if has_extended => {
                reply(request, self.counters::<true>(entry, request))
            }
            PortExtendedSpeedsCounters::ID => {
                let port = request.attribute::<PortExtendedSpeedsCounters>().port;
                reply(request, self.fec_counters(PortId { port, ..entry }))
            }
            _ => request.response(Status::UNSUPPORTED),
        })
    }

    fn counters<const WIDE: bool>(
        &mut self,
        entry: PortId,
        request: &Mad,
    ) -> Result<CounterAttribute<WIDE>, Status> {
        let (asked, now) = (request.attribute::<CounterAttribute<WIDE>>(), self.now);
        let node = &mut self[entry.node];
        let can = Capabilities::from(node.counters);
        let ports = match usize::from(asked.port.0) {
            _ if asked.port == ALL_PORTS && can.all_ports => &mut node.ports[..],
            number => node.ports.get_mut(number..=number).ok_or(Status::INVALID_VALUE)?,
        };
        if request.header().is(Method::Set) {
            ports.iter_mut().for_each(|port| port.meter.clear(asked.selected, WIDE, now));
        }
        let sum = |counter| {
            ports
                .iter()
                .map(|port| port.meter.shown(counter, WIDE, now))
                .fold(0, u64::saturating_add)
        };
        // A field that the node does not offer is reserved, and nothing says that it reads zero.
        let kept = if WIDE { can.extended } else { can.basic };
        let values =
            Counter::all().iter().map(|c| (c, if kept.contains(c) { sum(c) } else { 0xbad }));
        Ok(CounterAttribute { values: values.collect(), ..asked })
    }
}

fn redirection(request: &Mad, to: Address) -> Mad {
    let mut reply = request.response(Status::REDIRECT);
    let place = ClassPortInfo {
        redirect_lid: to.lid,
        redirect_qp: to.qp,
        redirect_q_key: to.q_key,
        redirect_p_key: to.p_key,
        ..ClassPortInfo::default()
    };
    place.emit(reply.data_mut());
    reply
}
