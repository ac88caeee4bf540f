//! What carries MADs: libibumad, or a simulation.

use std::io;
use std::time::Duration;

use model::Lid;

use crate::Mad;
use crate::wire::{Class, ClassPortInfo, Method};

/// A transport keeps the clock too, so that a simulation runs on virtual time.
pub trait Transport {
    /// The time since some fixed moment.
    fn now(&self) -> Duration;

    /// Sends a MAD once. A reply that takes longer than `timeout` may be thrown away. With a
    /// timeout of zero no reply is expected, as for a MAD that is itself a reply.
    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()>;

    /// The next arrival, or `None` once it is `deadline` and nothing has come.
    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>>;

    /// Sets the port's IsSM until this is dropped. Requests come from then on, so the port must
    /// have been opened for [`Registration::SUBNET_MANAGER`].
    fn claim_as_manager(&mut self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl<T: Transport + ?Sized> Transport for Box<T> {
    fn now(&self) -> Duration {
        (**self).now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        (**self).send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        (**self).receive(deadline)
    }

    fn claim_as_manager(&mut self) -> io::Result<()> {
        (**self).claim_as_manager()
    }
}

/// A class that a port is opened for, and the requests of that class that it takes from others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Registration {
    pub class: Class,
    pub class_version: u8,
    pub methods: &'static [Method],
    /// Whether messages of any length are carried, by RMPP.
    pub rmpp: bool,
}

impl Registration {
    /// For asking nodes, and taking nothing but their replies.
    pub const REQUESTER: &[Self] =
        &[Self::smps(Class::LidRouted, &[]), Self::smps(Class::Directed, &[]), Self::PERFORMANCE];

    /// For asking the SA too.
    pub const SA_CLIENT: &[Self] =
        &[Self::REQUESTER[0], Self::REQUESTER[1], Self::PERFORMANCE, Self::administration(&[])];

    pub const SUBNET_MANAGER: &[Self] = {
        use Method::*;
        &[
            Self::smps(Class::LidRouted, &[Get, Set, Trap, TrapRepress]),
            Self::smps(Class::Directed, &[Get, Set]),
            Self::PERFORMANCE,
            Self::administration(&[Get, Set, GetTable, GetTraceTable, GetMulti, Delete]),
        ]
    };

    const PERFORMANCE: Self =
        Self { class: Class::Performance, class_version: 1, methods: &[], rmpp: false };

    /// With no methods, for a client of the SA.
    pub const fn administration(methods: &'static [Method]) -> Self {
        Self { class: Class::Administration, class_version: 2, methods, rmpp: true }
    }

    const fn smps(class: Class, methods: &'static [Method]) -> Self {
        Self { class, class_version: 1, methods, rmpp: false }
    }
}

/// A request or a trap from another port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Incoming {
    /// Where the reply goes.
    pub from: Address,
    pub mad: Mad,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Arrival {
    Reply(Mad),
    /// A request, handed back because no reply came. Not every loss is reported.
    Lost(Mad),
    Request(Incoming),
}

/// The queue pair that a MAD is sent to, or came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub lid: Lid,
    pub qp: u32,
    pub q_key: u32,
    pub service_level: u8,
    pub p_key: u16,
    /// The place in the local port's table by which a request came in. It goes before `p_key`.
    pub p_key_index: Option<u16>,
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
            p_key_index: None,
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
            p_key_index: None,
            gid: Some(to.redirect_gid).filter(|gid| *gid != [0; 16]),
            traffic_class: to.redirect_traffic_class,
            flow_label: to.redirect_flow_label,
        })
    }
}
