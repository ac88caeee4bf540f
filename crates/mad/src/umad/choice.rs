//! Which of this machine's ports reaches the subnet, and what stands in the way.

use std::cmp::Reverse;
use std::io;

use model::PortState;

use super::LIBRARY;

/// A port of this machine.
#[derive(Debug, Clone)]
pub struct LocalPort {
    pub adapter: String,
    pub number: u8,
    pub state: Option<PortState>,
    pub is_ethernet: bool,
    /// Whether it can send SMPs.
    pub has_smi: bool,
    pub p_keys: Vec<u16>,
}

impl LocalPort {
    /// Such as `mlx5_0:1`.
    pub fn name(&self) -> String {
        format!("{}:{}", self.adapter, self.number)
    }

    fn is_omni_path(&self) -> bool {
        self.adapter.starts_with("hfi1") || self.adapter.starts_with("opa")
    }

    fn has_link(&self) -> bool {
        // Port 0 is a switch's own, which has no cable.
        self.state > Some(PortState::Down) || self.number == 0
    }
}

/// Of the ports that fit `adapter` and `number`, the first by name that is InfiniBand, has an SMI
/// and is active; or else the first such that has a link.
pub fn choose(
    ports: Vec<LocalPort>,
    adapter: Option<&str>,
    number: Option<u8>,
) -> Result<LocalPort, OpenError> {
    // To infiniband-diags, port 0 means any.
    let number = number.filter(|number| *number != 0);
    let fitting = ports.into_iter().filter(|port| {
        adapter.is_none_or(|name| name == port.adapter) && number.is_none_or(|n| n == port.number)
    });
    let best = fitting.min_by_key(|port| {
        let is_active = port.state == Some(PortState::Active);
        let fitness =
            (!port.is_ethernet, !port.is_omni_path(), port.has_smi, port.has_link(), is_active);
        (Reverse(fitness), port.adapter.clone(), port.number)
    });
    let port = best.ok_or_else(|| match (adapter, number) {
        (None, None) => OpenError::NoPort,
        (Some(adapter), None) => OpenError::NoSuchPort(format!("on {adapter}")),
        (None, Some(number)) => OpenError::NoSuchPort(format!("numbered {number}")),
        (Some(adapter), Some(number)) => OpenError::NoSuchPort(format!("{adapter}:{number}")),
    })?;
    if port.is_ethernet {
        Err(OpenError::Ethernet(port.name()))
    } else if port.is_omni_path() {
        Err(OpenError::OmniPath(port.name()))
    } else if !port.has_smi {
        Err(OpenError::NoSmi(port.name()))
    } else if !port.has_link() {
        Err(OpenError::Down(port.name()))
    } else {
        Ok(port)
    }
}

/// Why the subnet cannot be reached, and what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(
        "cannot load {LIBRARY} ({0}). Install it: the package is libibumad3 on Debian, Ubuntu and \
         SUSE, and libibumad on Red Hat"
    )]
    NoLibrary(String),
    #[error(
        "this machine has no InfiniBand port. Run this on a host of the fabric, give it a saved \
         file, or try --demo"
    )]
    NoPort,
    #[error("this machine has no usable InfiniBand port {0}. `ibstat` lists those for -C and -P")]
    NoSuchPort(String),
    #[error(
        "{0} is an Ethernet port, and RoCE has no subnet to query. If there is an InfiniBand port, \
         choose it with -C and -P"
    )]
    Ethernet(String),
    #[error(
        "{0} is an Omni-Path port. That fabric has its own manager and answers almost no \
         InfiniBand query: use `opareport`. If there is an InfiniBand port, choose it with -C and -P"
    )]
    OmniPath(String),
    #[error("{0} is down. Check its cable, or choose another port with -C and -P")]
    Down(String),
    #[error(
        "no permission to send MADs through {0}. Run as root, or get access to its \
         /dev/infiniband/umad device"
    )]
    NoPermission(String),
    #[error(
        "{0} has no /dev/infiniband/umad device. Run `modprobe ib_umad`; in a container, pass \
         /dev/infiniband in"
    )]
    NoDevice(String),
    #[error(
        "{0} has no SMI (IsSMDisabled), as is usual for a virtual function, so it cannot query the \
         subnet. Run this on the hypervisor, or choose another port with -C and -P"
    )]
    NoSmi(String),
    #[error("{0} does not take management queries ({1}). Choose another port with -C and -P")]
    NoAgent(String, io::Error),
    #[error("another subnet manager runs on {0}. Stop it, or choose another port with -C and -P")]
    ManagerRuns(String),
    #[error("cannot open {0}: {1}")]
    Other(String, io::Error),
}

#[cfg(test)]
mod tests {
    use PortState::*;

    use super::*;

    fn port(adapter: &str, state: PortState) -> LocalPort {
        let (adapter, state) = (adapter.into(), Some(state));
        LocalPort { adapter, number: 1, state, is_ethernet: false, has_smi: true, p_keys: vec![] }
    }

    fn chosen(ports: &[LocalPort], adapter: Option<&str>) -> String {
        choose(ports.to_vec(), adapter, None).map_or_else(|e| e.to_string(), |port| port.name())
    }

    #[test]
    fn the_best_port_is_taken_in_whatever_order_they_are_listed() {
        let mut ports = vec![
            LocalPort { is_ethernet: true, ..port("mlx5_0", Active) },
            port("hfi1_0", Active),
            LocalPort { has_smi: false, ..port("mlx5_1", Active) },
            port("mlx5_2", Down),
            port("mlx5_3", Initialize),
            port("mlx5_5", Active),
            port("mlx5_4", Active),
        ];
        let expected = [
            "mlx5_4:1",
            "mlx5_5:1",
            "mlx5_3:1",
            "mlx5_2:1 is down",
            "mlx5_1:1 has no SMI",
            "hfi1_0:1 is an Omni-Path port",
            "mlx5_0:1 is an Ethernet port",
            "this machine has no InfiniBand port",
        ];
        assert!(chosen(&ports, Some("mlx5_1")).contains("IsSMDisabled"));
        for start in expected {
            assert!(chosen(&ports, None).starts_with(start), "{start}");
            ports.pop();
        }
    }
}
