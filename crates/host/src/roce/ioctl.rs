//! `ethtool -S` and `ethtool -a`. Netlink does not give a driver's own counters. Any user may ask.

use std::io;
use std::os::fd::AsRawFd;

use model::roce::GlobalPause;
use model::roce::counters::Counts;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

// From the kernel's `linux/ethtool.h`.
const GET_PAUSE: u32 = 0x12;
const GET_STRINGS: u32 = 0x1b;
const GET_STATISTICS: u32 = 0x1d;
const STATISTICS_SET: u32 = 1;
const NAME_WORDS: usize = 8;

/// The kernel writes as many entries as the driver has at that moment, whatever room was given,
/// and `ethtool -L` can change that at any time. So the room is far above any driver's number:
/// mlx5 has about 40,000 with 256 channels of 8 classes. Pages that stay unused cost nothing.
const ROOM: usize = 1 << 20;

pub fn global_pause(interface: &str) -> io::Result<GlobalPause> {
    let words = ask(interface, &[GET_PAUSE], 4)?;
    Ok(GlobalPause { rx: words[2] != 0, tx: words[3] != 0 })
}

/// Without the counters of each queue: there are thousands, and RDMA bypasses those queues.
pub fn statistics(interface: &str) -> io::Result<Counts> {
    let names = ask(interface, &[GET_STRINGS, STATISTICS_SET], 3 + ROOM * NAME_WORDS)?;
    let count = names[2];
    let values = ask(interface, &[GET_STATISTICS, count], 2 + ROOM * 2)?;
    if values[1] != count {
        return Err(io::Error::other("its counters changed while they were read"));
    }
    let bytes = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes()));
    let each = names[3..].chunks(NAME_WORDS).zip(values[2..].chunks(2)).take(count as usize);
    let named = each.filter_map(|(name, value)| {
        let name = bytes(name);
        let name = String::from_utf8_lossy(name.split(|byte| *byte == 0).next()?);
        let value = u64::from_ne_bytes(bytes(value).try_into().ok()?);
        (!is_of_a_queue(&name)).then(|| (name.trim().into(), value))
    });
    Ok(named.collect())
}

/// `rx12_bytes`, `ch0_poll`, `[3]: rx_discards`, `tx_queue_0_packets` or `rx-0.bytes`.
fn is_of_a_queue(name: &str) -> bool {
    let starts = ["rx", "tx", "ch", "[", "rx_queue_", "tx_queue_", "rx-", "tx-", "qos_tx"];
    let mut rests = starts.iter().filter_map(|start| name.strip_prefix(start));
    rests.any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// `words` is the most that the kernel writes in answer to this request.
#[allow(unsafe_code, reason = "rustix has no call for SIOCETHTOOL")]
fn ask(interface: &str, request: &[u32], words: usize) -> io::Result<Vec<u32>> {
    let mut buffer = vec![0; words];
    buffer[..request.len()].copy_from_slice(request);
    let mut ifr_name = [0; libc::IFNAMSIZ];
    if interface.len() >= ifr_name.len() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    ifr_name.iter_mut().zip(interface.bytes()).for_each(|(to, byte)| *to = byte as libc::c_char);
    let socket =
        net::socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;

    // SAFETY: all zeros is a valid `ifreq`. It and the buffer outlive the call, and each caller
    // gives room for the whole answer to its request.
    let status = unsafe {
        let mut about = libc::ifreq { ifr_name, ..std::mem::zeroed() };
        about.ifr_ifru.ifru_data = buffer.as_mut_ptr().cast();
        libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut about)
    };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(buffer) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_counters_of_queues_are_left_out() {
        let of_queues = ["rx12_bytes", "ch0_poll", "[3]: rx_discards", "tx_queue_0_packets"];
        let of_ports = ["rx_64_bytes_phy", "rx_prio3_pause", "tx_queue_dropped", "ch_poll"];
        assert!(of_queues.into_iter().all(super::is_of_a_queue));
        assert!(!of_ports.into_iter().any(super::is_of_a_queue));
    }
}
