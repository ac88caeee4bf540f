//! What carries MADs: libibumad, or a simulation.

use std::io;
use std::time::Duration;

use model::Lid;

use crate::Mad;
use crate::wire::ClassPortInfo;

/// A transport keeps the clock too, so that a simulation runs on virtual time.
pub trait Transport {
    /// The time since some fixed moment.
    fn now(&self) -> Duration;

    /// Sends a request once. A reply that takes longer than `timeout` may be thrown away.
    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()>;

    /// The next arrival, or `None` once it is `deadline` and nothing has come.
    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>>;
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Arrival {
    Reply(Mad),
    /// A request, handed back because no reply came. Not every loss is reported.
    Lost(Mad),
}

/// The queue pair that a MAD is sent to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Address {
    pub lid: Lid,
    pub qp: u32,
    pub q_key: u32,
    pub service_level: u8,
    pub p_key: u16,
    /// With a GID, the packet gets a global route header, which holds the next two as well.
    pub gid: Option<[u8; 16]>,
    pub traffic_class: u8,
    pub flow_label: u32,
}

impl Address {
    const DEFAULT_P_KEY: u16 = 0xffff;

    /// QP 0, where SMPs go.
    pub fn subnet_agent(lid: Lid) -> Self {
        Self {
            lid,
            qp: 0,
            q_key: 0,
            service_level: 0,
            p_key: Self::DEFAULT_P_KEY,
            gid: None,
            traffic_class: 0,
            flow_label: 0,
        }
    }

    /// QP 1, where every other MAD goes at first.
    pub fn general_agent(lid: Lid) -> Self {
        Self { qp: 1, q_key: 0x8001_0000, ..Self::subnet_agent(lid) }
    }

    /// Where a redirection points; `None` if it gives no LID, or names the queue pair of SMPs.
    pub fn redirected(to: &ClassPortInfo) -> Option<Self> {
        (to.redirect_lid.is_assigned() && to.redirect_qp != 0).then_some(Self {
            lid: to.redirect_lid,
            qp: to.redirect_qp,
            q_key: to.redirect_q_key,
            service_level: to.redirect_service_level,
            p_key: to.redirect_p_key,
            gid: Some(to.redirect_gid).filter(|gid| *gid != [0; 16]),
            traffic_class: to.redirect_traffic_class,
            flow_label: to.redirect_flow_label,
        })
    }
}
