//! Nodes that answer with arbitrary bytes.

use std::io;
use std::time::Duration;

use fabric::{Detail, DiscoverError, Scope};
use mad::wire::*;
use mad::{Address, Arrival, Transport};
use model::{Guid, PortNum};
use proptest::prelude::*;

use crate::{client, managed};

/// Changes the replies that pass through it.
struct Tampering<T, F>(T, F);

impl<T: Transport, F: FnMut(&mut Mad)> Transport for Tampering<T, F> {
    fn now(&self) -> Duration {
        self.0.now()
    }

    fn send(&mut self, to: &Address, mad: &Mad, timeout: Duration) -> io::Result<()> {
        self.0.send(to, mad, timeout)
    }

    fn receive(&mut self, deadline: Duration) -> io::Result<Option<Arrival>> {
        let arrival = self.0.receive(deadline)?;
        let Some(Arrival::Reply(mut mad) | Arrival::Lost(mut mad)) = arrival else {
            return Ok(arrival);
        };
        self.1(&mut mad);
        Ok(Some(Arrival::Reply(mad)))
    }
}

/// Whether what is read, written onto zeros, reads the same; and onto itself, changes no bit.
fn survives_a_round_trip<A: Attribute + PartialEq>(mad: &Mad) -> bool {
    let value = mad.attribute::<A>();
    let on_zeros = Mad::new(&mad.header()).carrying(&value);
    on_zeros.attribute::<A>() == value && mad.clone().carrying(&value) == *mad
}

#[test]
fn a_subnet_without_end_is_refused() {
    let mut guid = 0;
    let ever_more_switches = move |mad: &mut Mad| {
        *mad = mad.response(Status::OK);
        guid += 1;
        let switch = NodeInfo::of_kind(model::fabric::NodeKind::Switch);
        match mad.header().attribute {
            NodeInfo::ID => {
                NodeInfo { guid: Guid(guid), port_count: 254, local_port: PortNum(1), ..switch }
                    .emit(mad.data_mut())
            }
            _ => PortInfo { state: 4, ..PortInfo::default() }.emit(mad.data_mut()),
        }
    };
    let endless = Tampering(managed(), ever_more_switches);
    let mut client = client(endless);
    let result = fabric::discover(&mut client, Detail::Topology);
    assert!(matches!(result, Err(DiscoverError::TooLarge)));
}

proptest! {
    #![proptest_config(lab::seeded(300))]

    #[test]
    fn any_bytes_decode_and_are_written_back_as_they_were(bytes: [u8; 256]) {
        decode_all(&bytes);
        let mad = Mad::from_bytes(&bytes);
        prop_assert_eq!(mad.route().is_some(), mad.get::<DirectedHeader>().hop_count <= 63);
        prop_assert!(survives_a_round_trip::<NodeInfo>(&mad));
        prop_assert!(survives_a_round_trip::<SwitchInfo>(&mad));
        prop_assert!(survives_a_round_trip::<SmInfo>(&mad));
        prop_assert!(survives_a_round_trip::<ForwardingBlock>(&mad));
        prop_assert!(survives_a_round_trip::<VendorPortInfo>(&mad));
        prop_assert!(survives_a_round_trip::<ClassPortInfo>(&mad));
        prop_assert!(survives_a_round_trip::<PortCounters>(&mad));
        prop_assert!(survives_a_round_trip::<PortCountersExtended>(&mad));
        prop_assert!(!mad.attribute::<NodeDescription>().text().contains(char::is_control));

        let (port, mut blank) = (mad.attribute::<PortInfo>(), [0; 192]);
        port.emit(&mut blank);
        prop_assert_eq!(&blank[..64], &mad.payload()[..64]);
        let speeds = port.enabled(&port).speeds | port.supported(&port).speeds;
        prop_assert!(port.has_extended_speeds() || speeds.iter().chain(port.speed(&port)).all(|s| s <= model::LinkSpeed::Qdr));
    }

    #[test]
    fn a_message_of_any_length_decodes(bytes in prop::collection::vec(any::<u8>(), 0..600)) {
        decode_all(&bytes);
        let mad = Mad::from_bytes(&bytes);
        prop_assert_eq!(mad.bytes(), &bytes[..]);
    }

    #[test]
    fn a_sweep_of_garbled_replies_ends_with_a_consistent_fabric(
        edits in prop::collection::vec(prop::option::weighted(0.3, (0..128_usize, any::<u8>())), 1..60),
    ) {
        // The first three replies, which lead to the first switch, are left whole.
        let mut edits = [None; 3].into_iter().chain(edits.into_iter().cycle());
        let garble = move |mad: &mut Mad| edits.next().flatten().into_iter().for_each(|(at, byte)| mad.bytes_mut()[at] = byte);
        let mut client = client(Tampering(managed(), garble));
        let mut fabric = fabric::discover(&mut client, Detail::Ports).unwrap().fabric;
        let ports = fabric::counted_ports(&fabric);
        for scope in [Scope::Errors, Scope::Everything] {
            fabric::read_counters(&mut client, &mut fabric, &ports, scope, Some(Duration::from_secs(1))).unwrap();
        }
        prop_assert!(fabric.is_consistent() && fabric.nodes.len() > 1);
    }
}
