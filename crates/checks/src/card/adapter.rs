//! One adapter and its ports, from whichever sources know of it.

use model::bandwidth::{Range, Wire, WireBudget, WireSetup};
use model::catalogue::Family;
use model::finding::{Device, Part, Subject};
use model::host::{HostPort, RdmaDevice};
use model::pci::PciDevice;
use model::{Gbps, LinkLayer, PciAddress, PortNum, PortState, Text};

/// A PCI function, the RDMA device on it, or both.
#[derive(Clone, Copy)]
pub struct Adapter<'a> {
    pub function: Option<&'a PciDevice>,
    pub device: Option<(&'a Text, &'a RdmaDevice)>,
}

impl<'a> Adapter<'a> {
    pub fn address(&self) -> Option<PciAddress> {
        self.function.and_then(|function| function.address).or_else(|| self.device?.1.pci)
    }

    pub fn family(&self) -> Option<&'static Family> {
        let by_part = || Family::with_id(self.device?.1.part_id?);
        self.function.and_then(PciDevice::family).or_else(by_part)
    }

    pub fn model(&self) -> Option<String> {
        let software = self.device.and_then(|(_, device)| device.software) == Some(true);
        let known = self.family().map(|family| family.name).or(software.then_some("software"));
        known.map(str::to_owned).or_else(|| self.function?.model())
    }

    /// `mlx5_0 (0000:4b:00.0)`, or `ConnectX-5 (0000:4b:00.0)` where no name is known.
    pub fn name(&self) -> String {
        self.subject().to_string()
    }

    pub fn subject(&self) -> Device {
        Device {
            names: Vec::from_iter(self.device.map(|(name, _)| name.clone())),
            pci: self.address(),
            model: self.family().map(|family| family.name.into()),
        }
    }

    /// Whether a user who typed `wanted` means this adapter.
    pub fn is_called(&self, wanted: &str) -> bool {
        let by_name = self.device.is_some_and(|(name, _)| name.eq_ignore_ascii_case(wanted));
        by_name || wanted.parse().is_ok_and(|address| self.address() == Some(address))
    }

    pub fn ports(&self) -> impl Iterator<Item = Port<'a>> + use<'a> {
        self.device.into_iter().flat_map(|(device_name, device)| {
            device.ports.iter().map(move |(&number, facts)| Port {
                device_name,
                device,
                number,
                facts,
            })
        })
    }

    /// What its active ports carry together, in messages of `size` bytes.
    pub fn link_range(&self, size: u32) -> Option<Range> {
        self.ports().filter_map(|port| port.range(size, None)).reduce(|a, b| a + b)
    }
}

#[derive(Clone, Copy)]
pub struct Port<'a> {
    pub device_name: &'a Text,
    pub device: &'a RdmaDevice,
    pub number: PortNum,
    pub facts: &'a HostPort,
}

impl Port<'_> {
    pub fn name(&self) -> String {
        format!("{} port {}", self.device_name, self.number)
    }

    pub fn subject(&self) -> Subject {
        Part::DevicePort { device: self.device_name.clone(), port: self.number }.into()
    }

    pub fn is_active(&self) -> bool {
        self.facts.state == Some(PortState::Active)
    }

    pub fn is_known_inactive(&self) -> bool {
        self.facts.state.is_some() && !self.is_active()
    }

    /// The slowest and fastest wire that it may have. The rate of a port that is down, or of a
    /// software device, means nothing.
    pub fn wires(&self) -> Option<[Wire; 2]> {
        let meaningless =
            self.facts.state == Some(PortState::Down) || self.device.software.is_some();
        Wire::bounds_of(self.facts).filter(|_| !meaningless && self.doubtful_rate().is_none())
    }

    /// Where the rate that it gives need not be what it carries: the least that it does, and why.
    pub fn doubtful_rate(&self) -> Option<(Gbps, &'static str)> {
        let is_ethernet = self.facts.link_layer == Some(LinkLayer::Ethernet);
        let rate = self.facts.nominal_rate.filter(|_| self.facts.effective_rate.is_none())?;
        // These drivers leave the rate to `ib_get_eth_speed`, which knew nothing above 40G in Linux 6.1.
        let rounds_to_100 = ["bnxt", "irdma", "ice", "i40", "hns", "cxgb4", "iw_cxgb4", "iwp"];
        if !is_ethernet || !self.is_active() {
            None
        } else if self.is_bond() {
            Some((rate, "a bond gives the rate of one member"))
        } else if rate == Gbps(100.0) && rounds_to_100.iter().any(|it| self.is_driven_by(it)) {
            Some((Gbps(50.0), "on many kernels this driver gives 100 for every speed above 40"))
        } else {
            None
        }
    }

    pub fn is_bond(&self) -> bool {
        self.device_name.contains("bond")
    }

    pub fn is_omni_path(&self) -> bool {
        self.is_driven_by("hfi1")
    }

    /// Pastes name no driver, but a device is most often called after its own.
    fn is_driven_by(&self, driver: &str) -> bool {
        self.device.driver.as_ref().unwrap_or(self.device_name).starts_with(driver)
    }

    /// `4xEDR`, `100GbE`, or the nominal figure where width and speed were not given.
    pub fn rate(&self) -> Option<String> {
        match (self.wires()?[1], self.facts.width) {
            (Wire::InfiniBand(rate), None) => {
                let layer = if self.facts.link_layer.is_some() { " InfiniBand" } else { "" };
                Some(format!("{:.0}{layer}", rate.nominal()))
            }
            (wire, _) => Some(wire.to_string()),
        }
    }

    /// The worst and the best case of what was not given. `mtu` overrides the port's own.
    pub fn budgets(&self, size: u32, mtu: Option<u16>) -> Option<[WireBudget; 2]> {
        let [slowest, fastest] = self.wires().filter(|_| !self.is_known_inactive())?;
        let usual_least = if matches!(slowest, Wire::Ethernet(_)) { 1024 } else { 2048 };
        let budget = |wire, unless_given| {
            let mtu = mtu.or(self.facts.mtu).unwrap_or(unless_given);
            WireSetup { wire, mtu, extra_headers: 0 }.budget(size)
        };
        Some([budget(slowest, usual_least), budget(fastest, 4096)])
    }

    pub fn range(&self, size: u32, mtu: Option<u16>) -> Option<Range> {
        let [worst, best] = self.budgets(size, mtu)?;
        Some(Range { ceiling: best.range.ceiling, conservative: worst.range.conservative })
    }
}
