//! The interfaces' IPv4 addresses, and the way that the kernel routes from each. No packet is sent.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::net::Ipv4Addr;

use model::Text;
use model::roce::{Address, Interface};

use crate::Root;
use crate::netlink::{Socket, attribute, find, number};

// From the kernel's `linux/rtnetlink.h` and `linux/if_addr.h`.
const IPV4: u8 = 2;
const GET_ADDRESSES: u16 = 22;
const LOCAL: u16 = 2;
const GET_ROUTE: u16 = 26;
const ROUTE_HEADER: usize = 12;
const DESTINATION: u16 = 1;
const SOURCE: u16 = 2;
const OUTPUT: u16 = 4;

pub fn add(root: &Root, interfaces: &mut BTreeMap<Text, Interface>) {
    let Ok(socket) = Socket::route() else { return };
    let Ok(all) = addresses(&socket) else { return };
    let net = root.dir("sys/class/net");
    let index_of = |name: &str| net.dir(name).parse::<u32>("ifindex");
    let names = net.children().into_iter().map(|(name, _)| name);
    let names: HashMap<_, Text> =
        names.filter_map(|name| Some((index_of(&name)?, name.into()))).collect();

    for (name, interface) in interfaces {
        let Some(index) = index_of(name) else { continue };
        let vrf = interface.master.as_deref().and_then(index_of);
        let own = all.iter().filter(|(of, _)| *of == index).map(|(_, address)| {
            let output = peer_of(address, &all).and_then(|to| route(&socket, address.ip, to, vrf));
            Address { routed_by: output.and_then(|it| names.get(&it).cloned()), ..address.clone() }
        });
        interface.addresses = Some(own.collect());
    }
}

/// Each with the index of its interface.
fn addresses(socket: &Socket) -> io::Result<Vec<(u32, Address)>> {
    let address = |message: &[u8]| {
        let (header, attributes) = message.split_first_chunk::<8>()?;
        let ip = Ipv4Addr::from(*find(attributes, LOCAL)?.first_chunk::<4>()?);
        Some((number(&header[4..])?, Address { ip, prefix: header[1], routed_by: None }))
    };
    let mut all = Vec::new();
    socket.dump(GET_ADDRESSES, &[IPV4, 0, 0, 0, 0, 0, 0, 0], |it| all.extend(address(it)))?;
    Ok(all)
}

/// An address of the same subnet that is not this host's.
fn peer_of(address: &Address, own: &[(u32, Address)]) -> Option<Ipv4Addr> {
    let network = address.network();
    let onward = (network.to_bits()..=u32::MAX).skip(1).map(Ipv4Addr::from_bits);
    onward
        .take_while(|ip| Address { ip: *ip, ..address.clone() }.network() == network)
        .find(|ip| own.iter().all(|(_, known)| known.ip != *ip))
}

/// As `ip route get TO from FROM`: the index of the interface that the packet would leave by.
fn route(socket: &Socket, from: Ipv4Addr, to: Ipv4Addr, vrf: Option<u32>) -> Option<u32> {
    let mut request = vec![0; ROUTE_HEADER];
    request[..3].copy_from_slice(&[IPV4, 32, 32]);
    request.extend(attribute(DESTINATION, &to.octets()));
    request.extend(attribute(SOURCE, &from.octets()));
    request.extend(vrf.into_iter().flat_map(|vrf| attribute(OUTPUT, &vrf.to_ne_bytes())));
    let answer = socket.ask(GET_ROUTE, &request).ok()?;
    number(find(answer.get(ROUTE_HEADER..)?, OUTPUT)?)
}
