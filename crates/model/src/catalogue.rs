//! The adapters that ibscope knows by their PCI id or their name.

use crate::Gbps;
use crate::pci::PciDevice;

const MELLANOX: u16 = 0x15b3;

/// A generation of Mellanox adapter.
#[derive(Debug, PartialEq)]
pub struct Family {
    /// As the PCI id database gives it, in brackets.
    pub name: &'static str,
    device_ids: &'static [u16],
    /// The nominal InfiniBand rate of the slowest card sold with this chip. Cards with one PCI id
    /// come at several rates, so only a port below this one is surely below its card's ability.
    pub least_top_rate: Option<Gbps>,
}

const fn family(name: &'static str, device_ids: &'static [u16], rate: Option<f64>) -> Family {
    let least_top_rate = if let Some(rate) = rate { Some(Gbps(rate)) } else { None };
    Family { name, device_ids, least_top_rate }
}

static FAMILIES: &[Family] = &[
    family("InfiniHost", &[0x5a44], Some(10.0)),
    family("InfiniHost III Lx HCA", &[0x5e8c, 0x6274], Some(10.0)),
    family("InfiniHost III Ex", &[0x6278, 0x6282], Some(10.0)),
    family("ConnectX or ConnectX-2", &[0x6340, 0x634a, 0x6732, 0x673c, 0x6746], Some(10.0)),
    family("ConnectX-3", &[0x1003], Some(40.0)),
    family("ConnectX-3 Pro", &[0x1007], Some(40.0)),
    family("Connect-IB", &[0x1011], Some(40.0)),
    family("ConnectX-4", &[0x1013], Some(56.0)),
    family("ConnectX-4 Lx", &[0x1015], None),
    family("ConnectX-5", &[0x1017], Some(56.0)),
    family("ConnectX-5 Ex", &[0x1019], Some(100.0)),
    family("ConnectX-6", &[0x101b], Some(100.0)),
    family("ConnectX-6 Dx", &[0x101d], None),
    family("ConnectX-6 Lx", &[0x101f], None),
    family("ConnectX-7", &[0x1021], Some(100.0)),
    family("ConnectX-8", &[0x1023], Some(200.0)),
    family("BlueField-2", &[0xa2d6], Some(100.0)),
    family("BlueField-3", &[0xa2dc], Some(100.0)),
];

const MELLANOX_VIRTUAL_FUNCTIONS: &[u16] =
    &[0x1002, 0x1004, 0x1012, 0x1014, 0x1016, 0x1018, 0x101a, 0x101c, 0x101e];

/// Parts of the names of other makers' Ethernet adapters that can do RDMA.
const OTHER_RDMA_ETHERNET: &[&str] = &[
    "E810",
    "E830",
    "X722",
    "NetXtreme-E",
    "BCM574",
    "BCM575",
    "BCM576",
    "Pensando",
    "FastLinQ",
    "Chelsio",
    "Elastic Fabric Adapter",
];

impl Family {
    pub fn with_id(device_id: u16) -> Option<&'static Self> {
        FAMILIES.iter().find(|family| family.device_ids.contains(&device_id))
    }
}

impl PciDevice {
    pub fn family(&self) -> Option<&'static Family> {
        let by_name = || {
            let name = self.name.as_ref()?;
            // `MT26428 [ConnectX VPI …]` holds its id in decimal; `MT27800 Family` does not.
            let number = name.split(' ').find_map(|word| word.strip_prefix("MT")?.parse().ok());
            let named = FAMILIES.iter().find(|family| name.contains(&format!("[{}]", family.name)));
            named.or_else(|| Family::with_id(number?))
        };
        self.is_mellanox().then(|| self.device_id.map_or_else(by_name, Family::with_id)).flatten()
    }

    fn is_mellanox(&self) -> bool {
        self.is_made_by(MELLANOX, "Mellanox")
    }

    /// InfiniBand and Omni-Path adapters of any make, and every network function of Mellanox's.
    pub fn is_rdma_adapter(&self) -> bool {
        match self.class {
            Some(0x0207 | 0x0208 | 0x0c06) => true,
            Some(0x0200..=0x0280) => self.is_mellanox(),
            _ => false,
        }
    }

    /// An Ethernet adapter that can do RDMA, and most often does not.
    pub fn may_be_rdma_adapter(&self) -> bool {
        self.name
            .as_ref()
            .is_some_and(|name| OTHER_RDMA_ETHERNET.iter().any(|part| name.contains(part)))
    }

    pub fn is_virtual_function(&self) -> bool {
        let by_id = self.device_id.is_some_and(|id| MELLANOX_VIRTUAL_FUNCTIONS.contains(&id));
        self.virtual_function == Some(true) || (by_id && self.is_mellanox())
    }

    /// A GPU or another accelerator, and not a server's management display.
    pub fn is_gpu(&self) -> bool {
        match self.class {
            Some(0x0302 | 0x1200) => true,
            Some(0x0300 | 0x0380) => {
                self.is_made_by(0x10de, "NVIDIA") || self.is_made_by(0x1002, "AMD/ATI")
            }
            _ => false,
        }
    }

    /// A hypervisor's bridge, whose speed and width are made up.
    pub fn is_emulated(&self) -> bool {
        let qemu_switch =
            matches!((self.vendor_id, self.device_id), (Some(0x104c), Some(0x8232 | 0x8233)));
        let named_so = self.name.as_ref().is_some_and(|name| name.contains("XIO3130"));
        qemu_switch
            || named_so
            || self.is_made_by(0x1b36, "Red Hat")
            || self.is_made_by(0x15ad, "VMware")
    }
}
