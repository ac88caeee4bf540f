//! PCI configuration space, from sysfs or from `lspci -xxx`.

use model::pci::{Aspm, Generation, PacketSize, PciDevice, PcieLink, Role};

/// All that the kernel lets a user other than root read.
const HEADER_BYTES: usize = 64;
const EXTENDED_START: usize = 0x100;

mod header {
    pub const VENDOR: usize = 0x00;
    pub const DEVICE: usize = 0x02;
    pub const STATUS: usize = 0x06;
    pub const CLASS: usize = 0x0a;
    pub const TYPE: usize = 0x0e;
    pub const SECONDARY_BUS: usize = 0x19;
    pub const CAPABILITIES: usize = 0x34;
}

mod express {
    pub const ID: u32 = 0x10;
    pub const FLAGS: usize = 0x02;
    pub const DEVICE_CAPABILITY: usize = 0x04;
    pub const DEVICE_CONTROL: usize = 0x08;
    pub const LINK_CAPABILITY: usize = 0x0c;
    pub const LINK_CONTROL: usize = 0x10;
    pub const LINK_STATUS: usize = 0x12;
    pub const SLOT_CAPABILITY: usize = 0x14;
    pub const LINK_CONTROL_2: usize = 0x30;
}

mod extended {
    pub const AER_ID: u32 = 0x01;
    pub const AER_CONTROL: usize = 0x18;
    pub const ACS_ID: u32 = 0x0d;
    pub const ACS_CONTROL: usize = 0x06;
}

pub struct Decoded {
    pub device: PciDevice,
    /// Where a list of capabilities loops or points astray. What came before it is decoded.
    pub broken_at: Option<usize>,
}

/// Decodes as much as `config` holds: 64 bytes, 256, 4096, or any part.
pub fn decode(config: &[u8]) -> Decoded {
    let space = Space(config);
    let mut device = PciDevice::default();
    // A function that is powered down or gone reads as all ones.
    if space.u16(header::CLASS) == Some(0xffff) {
        return Decoded { device, broken_at: None };
    }
    // A virtual function leaves its ids to its physical function's SR-IOV capability.
    let id = |offset| space.u16(offset).filter(|id| *id != 0xffff).map(|id| id as u16);
    (device.vendor_id, device.device_id) = (id(header::VENDOR), id(header::DEVICE));
    device.virtual_function = (space.u16(header::VENDOR) == Some(0xffff)).then_some(true);
    device.class = id(header::CLASS);
    let is_bridge = config.get(header::TYPE).is_some_and(|kind| kind & 0x7f == 1);
    device.secondary_bus = config.get(header::SECONDARY_BUS).copied().filter(|_| is_bridge);

    let basic = space.capabilities();
    let Some(at) = basic.find(express::ID) else {
        return Decoded { device, broken_at: basic.broken_at };
    };
    decode_express(space.from(at), &mut device);

    let more = space.extended_capabilities();
    let register = |id, offset| space.u16(more.find(id)? + offset);
    device.ecrc = register(extended::AER_ID, extended::AER_CONTROL).map(|aer| bit(aer, 6));
    device.acs_redirect =
        register(extended::ACS_ID, extended::ACS_CONTROL).map(|acs| bit(acs, 2) || bit(acs, 3));
    Decoded { device, broken_at: basic.broken_at.or(more.broken_at) }
}

fn decode_express(registers: Space, device: &mut PciDevice) -> Option<()> {
    let flags = registers.u16(express::FLAGS)?;
    let port_type = bits(flags, 4, 4);
    let role = match port_type {
        0 | 1 => Role::Endpoint,
        4 => Role::RootPort,
        5 => Role::UpstreamPort,
        6 => Role::DownstreamPort,
        _ => Role::Other,
    };
    device.role = Some(role);

    let capability = registers.u16(express::DEVICE_CAPABILITY)?;
    device.payload_capability = PacketSize::from_code(bits(capability, 0, 3));
    let control = registers.u16(express::DEVICE_CONTROL)?;
    device.relaxed_ordering = Some(bit(control, 4));
    device.max_payload = PacketSize::from_code(bits(control, 5, 3));
    device.extended_tags = Some(bit(control, 8));
    device.max_read_request = PacketSize::from_code(bits(control, 12, 3));

    let inside_root_complex = matches!(port_type, 9 | 10);
    (!inside_root_complex).then_some(())?;
    let generation = |register| Generation::from_repr(bits(register, 0, 4) as u8);
    let link = |register| PcieLink::new(generation(register)?, bits(register, 4, 6) as u8);
    device.link_capability = link(registers.u16(express::LINK_CAPABILITY)?);
    let control = registers.u16(express::LINK_CONTROL)?;
    device.aspm = Some(Aspm::from_states(bit(control, 0), bit(control, 1)));
    if !matches!(role, Role::UpstreamPort | Role::DownstreamPort) {
        device.completion_boundary = Some(if bit(control, 3) { 128 } else { 64 });
    }
    device.link = link(registers.u16(express::LINK_STATUS)?);
    if role.faces_down() && bit(flags, 8) {
        device.hot_plug = bit(registers.u16(express::SLOT_CAPABILITY)?, 6).then_some(true);
    }
    if role.faces_down() && bits(flags, 0, 4) >= 2 {
        // A port that can only do 2.5 GT/s may leave the field at zero.
        let target = registers.u16(express::LINK_CONTROL_2)?;
        device.target_speed = generation(target | u32::from(bits(target, 0, 4) == 0));
    }
    Some(())
}

fn bits(register: u32, lowest: u32, count: u32) -> u32 {
    register >> lowest & ((1 << count) - 1)
}

fn bit(register: u32, number: u32) -> bool {
    bits(register, number, 1) == 1
}

#[derive(Clone, Copy)]
struct Space<'a>(&'a [u8]);

impl Space<'_> {
    fn from(self, offset: usize) -> Self {
        Self(self.0.get(offset..).unwrap_or_default())
    }

    fn u16(self, offset: usize) -> Option<u32> {
        Some(u16::from_le_bytes(*self.from(offset).0.first_chunk()?).into())
    }

    fn capabilities(self) -> Chain {
        let listed = self.u16(header::STATUS).is_some_and(|status| bit(status, 4));
        let first = self.0.get(header::CAPABILITIES).filter(|_| listed).map_or(0, |at| *at);
        Chain::follow(first.into(), HEADER_BYTES, |at| {
            self.u16(at).map(|entry| (bits(entry, 0, 8), bits(entry, 8, 8)))
        })
    }

    fn extended_capabilities(self) -> Chain {
        Chain::follow(EXTENDED_START as u32, EXTENDED_START, |at| {
            let id = self.u16(at).filter(|id| *id != 0xffff)?;
            Some((id, self.u16(at + 2)? >> 4))
        })
    }
}

/// A linked list of capabilities, as ids and offsets.
struct Chain {
    entries: Vec<(u32, usize)>,
    broken_at: Option<usize>,
}

impl Chain {
    /// `entry` gives the id and the next pointer at an offset, or `None` past the end of the dump.
    fn follow(first: u32, lowest: usize, entry: impl Fn(usize) -> Option<(u32, u32)>) -> Self {
        let mut entries = Vec::new();
        let mut at = first as usize & !3;
        while at != 0 {
            if at < lowest || entries.iter().any(|(_, seen)| *seen == at) {
                return Self { entries, broken_at: Some(at) };
            }
            let Some((id, next)) = entry(at) else { break };
            entries.push((id, at));
            at = next as usize & !3;
        }
        Self { entries, broken_at: None }
    }

    fn find(&self, id: u32) -> Option<usize> {
        self.entries.iter().find(|(found, _)| *found == id).map(|(_, at)| *at)
    }
}

impl Decoded {
    /// The entry for "not checked", if the capability list is broken.
    pub fn gap(&self, function: &str) -> Option<model::Gap> {
        Some(model::Gap::new(
            format!("Some PCI capabilities of {function}"),
            format!("their list is broken at offset {:#x}", self.broken_at?),
            "Those before it were read.",
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_looping_list_is_named_and_what_came_before_it_is_kept() {
        let mut config = [0; 256];
        config[header::STATUS] = 0x10;
        config[header::CAPABILITIES] = 0x40;
        config[0x40..0x44].copy_from_slice(&[0x10, 0x40, 0x02, 0x00]);
        config[0x40 + express::LINK_STATUS] = 0x83;

        let decoded = decode(&config);
        assert_eq!(decoded.broken_at, Some(0x40));
        assert_eq!(decoded.device.link.unwrap().to_string(), "gen3 x8");
        assert_eq!(decode(&config[..64]).broken_at, None);
        assert_eq!(decode(&[0xff; 4096]).device, PciDevice::default());
    }
}
