//! Discovery, counters and the query engine under them, over the simulator and on virtual time.

extern crate ibscope_fabric as fabric;

mod changes;
mod counters;
mod discovery;
mod engine;
mod nonsense;
mod two_way;

use std::collections::BTreeSet;

use fabric::Detail;
use mad::{Client, Settings, Transport};
use model::Fabric;
use model::fabric::{PortId, Walk};
use sim::Subnet;

fn client<T: Transport>(transport: T) -> Client<T> {
    Client::new(transport, Settings::default())
}

/// Eight hosts under two leaves and two spines, with a subnet manager.
fn managed() -> Subnet {
    let mut subnet = Subnet::fat_tree(2, 2, 4);
    subnet.start_manager();
    subnet
}

fn discover(client: &mut Client) -> Fabric {
    let fabric = fabric::discover(client, Detail::Ports).unwrap().fabric;
    assert!(fabric.is_consistent());
    fabric
}

fn walk(fabric: &Fabric) -> &Walk {
    fabric.walk.as_ref().unwrap()
}

fn port(fabric: &Fabric, name: &str) -> PortId {
    let (node, port) = fabric.select_one(name).unwrap();
    PortId { node, port: port.unwrap() }
}

fn names(fabric: &Fabric, ports: impl IntoIterator<Item = PortId>) -> Vec<String> {
    ports.into_iter().map(|port| fabric.port_name(port)).collect()
}

/// Each cable from each of its ends.
type Cables = BTreeSet<[String; 2]>;

fn cables_found(fabric: &Fabric) -> Cables {
    let cables = fabric.ports().filter_map(|(id, port)| Some([id, port.peer?]));
    cables.map(|ends| ends.map(|end| fabric.port_name(end))).collect()
}

fn cables_built(subnet: &Subnet) -> Cables {
    let name = |id: PortId| format!("{}:{}", subnet[id.node].description, id.port);
    subnet.ports().filter_map(|id| Some([id, subnet[id].peer()?].map(name))).collect()
}
