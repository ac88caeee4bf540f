//! How long the rules take on 70,000 ports, which the daemon judges after every sweep.

use std::hint::black_box;

use ibscope_checks::fabric::{Review, judge};
use model::LinkSpeed::*;
use model::LinkWidth::*;
use model::fabric::{LinkPolicy, Masks, Node, NodeKind, Port, PortId};
use model::{Counter, Counters, Fabric, Guid, Lid, PortCounters, PortNum, PortState};

const SWITCHES: u16 = 972;
const HOSTS_EACH: u8 = 36;

fn node(fabric: &mut Fabric, kind: NodeKind, addressed: u8) -> PortId {
    let number = fabric.nodes.len() as u16 + 1;
    let (guid, description) = (Some(Guid(number.into())), Some(format!("{kind}{number}").into()));
    let node = fabric.add(Node { kind: Some(kind), guid, description, ..Node::default() });
    let id = PortId { node, port: PortNum(addressed) };
    let port = fabric.port_mut(id);
    (port.guid, port.lid) = (guid, Some(Lid(number)));
    id
}

fn fabric(fault: impl Fn(&mut Port)) -> Fabric {
    let mut fabric = Fabric::default();
    for _ in 0..SWITCHES {
        let switch = node(&mut fabric, NodeKind::Switch, 0);
        for port in (1..=HOSTS_EACH).map(PortNum) {
            let host = node(&mut fabric, NodeKind::Ca, 1);
            fabric.connect(host, PortId { port, ..switch });
        }
    }
    let masks = Some(Masks { widths: X1 | X4, speeds: Sdr | Qdr | Edr });
    let zeros = Counters::from_iter(Counter::all().iter().map(|counter| (counter, 0)));
    for port in fabric.nodes.iter_mut().flat_map(|node| &mut node.ports) {
        (port.state, port.width, port.speed) = (Some(PortState::Active), Some(X4), Some(Edr));
        (port.enabled, port.supported) = (masks, masks);
        port.counters.insert(Box::new(PortCounters::from(zeros))).advance(zeros, 5.0);
        fault(port);
    }
    fabric
}

fn main() {
    let errors = Counters::from_iter([(Counter::RcvErrors, 9)]);
    for (name, fabric) in [
        ("healthy", fabric(|_| {})),
        ("every link held back", fabric(|port| port.supported.as_mut().unwrap().speeds |= Hdr)),
        ("old errors on every port", fabric(|port| port.counters = Some(Box::new(errors.into())))),
    ] {
        let status = || Review::of(&fabric, &LinkPolicy::default()).port_status(None);
        let [judged, counted] = lab::bench::race(
            9,
            [&mut || drop(black_box(judge(&fabric))), &mut || drop(black_box(status()))],
        );
        println!("{name}: judge {:.0} ms, portstatus {:.0} ms", judged * 1e3, counted * 1e3);
    }
}
