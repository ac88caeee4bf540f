//! PFC, the DSCP map and the buffers over DCB netlink, as `dcb` and `mlnx_qos` read them.

use std::collections::BTreeMap;
use std::io;

use model::roce::{Buffers, Interface, Priorities, Trust};

use crate::netlink::{Socket, attributes, find, number, string};

// From the kernel's `linux/rtnetlink.h` and `linux/dcbnl.h`.
const GET_DCB: u16 = 78;
const IEEE_GET: u8 = 21;
const HEADER: usize = 4;
const INTERFACE_NAME: u16 = 1;
const IEEE: u16 = 13;
const PFC: u16 = 2;
const APPLICATIONS: u16 = 3;
const PEER_PFC: u16 = 5;
const BUFFERS: u16 = 10;
const SELECTS_DSCP: u8 = 5;

pub fn read(interface: &str, is_mlx5: bool) -> io::Result<Interface> {
    let request = [&[0, IEEE_GET, 0, 0], &string(INTERFACE_NAME, interface)[..]].concat();
    Ok(decode(&Socket::route()?.ask(GET_DCB, &request)?, is_mlx5))
}

fn decode(answer: &[u8], is_mlx5: bool) -> Interface {
    let ieee = answer.get(HEADER..).and_then(|body| find(body, IEEE)).unwrap_or_default();
    let enabled = |kind| find(ieee, kind)?.get(1).copied().map(Priorities);
    let dscp_priorities = find(ieee, APPLICATIONS).map(dscp_priorities);
    // mlx5 trusts the DSCP exactly while it has an entry for one. Other drivers have no such rule.
    let trust = dscp_priorities.as_ref().filter(|_| is_mlx5);
    Interface {
        pfc: enabled(PFC),
        // Drivers give zeros for a peer that has said nothing, and a real one has some classes.
        peer_pfc: enabled(PEER_PFC).filter(|_| find(ieee, PEER_PFC).is_some_and(|it| it[0] > 0)),
        trust: trust.map(|entries| if entries.is_empty() { Trust::Pcp } else { Trust::Dscp }),
        dscp_priorities: dscp_priorities.filter(|entries| !entries.is_empty()),
        buffers: find(ieee, BUFFERS).and_then(buffers),
        ..Interface::default()
    }
}

fn dscp_priorities(table: &[u8]) -> BTreeMap<u8, u8> {
    let entry = |(_, entry): (u16, &[u8])| match *entry {
        [SELECTS_DSCP, priority, first, second] => {
            Some((u16::from_ne_bytes([first, second]).try_into().ok()?, priority))
        }
        _ => None,
    };
    attributes(table).filter_map(entry).collect()
}

fn buffers(bytes: &[u8]) -> Option<Buffers> {
    let (of_priority, sizes) = bytes.split_first_chunk()?;
    let sizes: Vec<u32> = sizes.chunks(4).take(8).filter_map(number).collect();
    Some(Buffers { of_priority: *of_priority, bytes: sizes.try_into().ok()? })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use lab::{Ran, need};
    use proptest::prelude::*;

    use super::*;

    /// What a C program makes of the kernel's own header. No driver at hand answers DCB.
    fn from_the_kernels_header() -> Result<Vec<u8>, lab::Missing> {
        let folder = tempfile::tempdir().unwrap();
        let (source, program) = (lab::project("lab/programs/dcb_reply.c"), folder.path().join("a"));
        Ran::of(lab::tool("cc")?.arg(source).arg("-o").arg(&program)).success();
        Ok(Command::new(program).output().unwrap().stdout)
    }

    #[test]
    fn a_reply_that_is_laid_out_as_the_kernel_does_it_is_decoded() {
        let message = need!(from_the_kernels_header());
        let (header, answer) = message.split_at(16);
        assert_eq!((&header[4..6], answer[1]), (&GET_DCB.to_ne_bytes()[..], IEEE_GET));
        assert_eq!(find(&answer[HEADER..], INTERFACE_NAME), Some(&b"eth0\0"[..]));

        let read = decode(answer, true);
        assert_eq!((read.pfc, read.peer_pfc), (Some(Priorities(1 << 3)), Some(Priorities(1 << 4))));
        assert_eq!(read.dscp_priorities, Some([(26, 3), (48, 6)].into()));
        assert_eq!(read.buffers.unwrap().of(3), Some((1, 262_016)));
        assert_eq!((read.trust, decode(answer, false).trust), (Some(Trust::Dscp), None));

        proptest!(lab::seeded(500), |(bytes in lab::mangle::garbled(answer.to_vec()))| {
            decode(&bytes, true);
        });
    }

    #[test]
    fn mlx5_trusts_the_vlan_tag_while_it_has_no_dscp_entry() {
        use crate::netlink::attribute;
        let answer = [&[0; HEADER][..], &attribute(IEEE, &attribute(APPLICATIONS, &[]))].concat();
        assert_eq!(
            decode(&answer, true),
            Interface { trust: Some(Trust::Pcp), ..Interface::default() }
        );
    }
}
